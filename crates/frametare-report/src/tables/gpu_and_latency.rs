//! The tables of what follows a present: the GPU's work, the display, and the answer to an input.

use frametare_core::catalogue::{GPU_TIME_KEY, LATENCY_KEY};
use itertools::Itertools;

use crate::{StreamSummary, Summary, Table, format::fixed, table::or_unknown};

impl Summary {
    pub(super) fn gpu_table(&self) -> Option<Table> {
        let keys = ["gpu_mean_ms", "gpu_bound_pct", "gpu_after_present_mean_ms"];
        let footnote = "The GPU's mean ms of work in a frame, and from the present call until it was done. OpenGL gives only the second.";
        let is_asked_for = self.details.contains_key(GPU_TIME_KEY) && !self.frames.is_empty();
        let is_timed = |stream: &StreamSummary| {
            stream.gpu_after_present_mean_ms.is_some()
                || (is_asked_for && stream.gpu_mean_ms.is_some())
        };
        if !self.frames.iter().any(is_timed) {
            let remark = "There are no GPU times. They need Vulkan with timestamps and at most 2,048 batches in a frame, OpenGL 3.3, or OpenGL ES 3 with timer queries.";
            return is_asked_for.then(|| Table::remark(remark));
        }
        self.streams_table(&keys, vec![footnote.into()])
    }

    pub(super) fn latency_table(&self) -> Option<Table> {
        let rows = self.frames.iter().flat_map(|stream| {
            let latency = &stream.latency;
            let rows = [
                (
                    "present to display",
                    [latency.until_displayed_p50_ms, latency.until_displayed_p95_ms, None],
                ),
                (
                    "input to frame",
                    [
                        latency.input_to_frame_p50_ms,
                        latency.input_to_frame_p95_ms,
                        latency.input_to_frame_max_ms,
                    ],
                ),
                (
                    "input to display",
                    [
                        latency.input_to_display_p50_ms,
                        latency.input_to_display_p95_ms,
                        latency.input_to_display_max_ms,
                    ],
                ),
            ];
            rows.into_iter().filter(|(_, times_ms)| times_ms[0].is_some()).map(
                |(name, times_ms)| {
                    let cells = times_ms.map(|time_ms| or_unknown(time_ms, |ms| fixed(ms, 1)));
                    [&[stream.name.clone(), name.into()][..], &cells].concat()
                },
            )
        });
        let lacks = |read: fn(&StreamSummary) -> bool| {
            self.details.contains_key(LATENCY_KEY)
                && !self.frames.is_empty()
                && !self.frames.iter().any(read)
        };
        let has_input = self.frames.iter().any(|stream| stream.latency.inputs.is_some());
        let remarks = [
            (
                has_input,
                "An engine that works on several frames at once shows an input later than this.",
            ),
            (
                lacks(|stream| stream.latency.inputs.is_some()),
                "No frame answered a key press or a click.",
            ),
            (
                lacks(|stream| stream.not_displayed.is_some()),
                "The display gave no times. Wayland gives them, and X11 only with a driver that uses Present.",
            ),
        ];
        let remarks =
            remarks.iter().filter(|(applies, _)| *applies).map(|(_, text)| text).join(" ");
        let footnote = format!("Latencies are in ms. {remarks}").trim_end().into();
        let table =
            Table::new(&["frames", "latency", "p50", "p95", "max"], rows.collect(), vec![footnote]);
        table
            .map(|table| table.with_names(2))
            .or_else(|| (!remarks.is_empty()).then(|| Table::remark(&remarks)))
    }
}
