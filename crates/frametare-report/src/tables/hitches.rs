//! The tables that say where frames' time went, and why they hitched.

use frametare_core::Origin;
use itertools::Itertools;

use crate::{
    Summary, Table,
    culprit::{Culprit, describe},
    format::{UNKNOWN, fixed, ms, without_folder},
    table::or_unknown,
};

impl Summary {
    pub(super) fn hitches_table(&self) -> Option<Table> {
        let keys = ["hitches", "hitch_ms_per_s", "low01_fps", "p999_ms"];
        let meaning =
            "A hitch takes over twice as long as the frames around it, and at least 8 ms more.";
        let footnotes = [Some(meaning.into()), self.remark_on_causes(), self.remark_on_stacks()];
        self.streams_table(&keys, footnotes.into_iter().flatten().collect())
    }

    pub(super) fn timeline_table(&self) -> Option<Table> {
        let keys = ["first_s", "startup_s", "idle_s", "frozen_s", "unknown_s", "max_gap_s"];
        let meaning = "Over 2 s with no frame is frozen, or unknown if the source cannot tell. The longest gap leaves idle time out.";
        self.streams_table(&keys, vec![meaning.into()])
    }

    fn remark_on_causes(&self) -> Option<String> {
        let main = self.frames.first().filter(|main| !main.hitch_causes.is_empty())?;
        let mut counts = main.hitch_causes.iter().map(|(cause, count)| format!("{cause} {count}"));
        Some(format!("Hitches of {} by cause: {}.", main.name, counts.join(", ")))
    }

    fn remark_on_stacks(&self) -> Option<String> {
        if let Some(stacks) = &self.stacks {
            let held_ms = fixed(stacks.held_ms, 2);
            return Some(format!(
                "{} samples of stacks stopped the app for {held_ms} ms in all.",
                stacks.samples
            ));
        }
        let has_hitches = self.frames.iter().any(|stream| stream.hitches > Some(0));
        (has_hitches && self.origin == Origin::Desktop).then(|| {
            "On Linux, `frametare record --stacks` would name the function behind each hitch."
                .into()
        })
    }

    pub(super) fn time_split_table(&self) -> Option<Table> {
        let keys = [
            "cpu_mean_ms",
            "gpu_wait_mean_ms",
            "blocked_mean_ms",
            "core_wait_mean_ms",
            "gpu_mean_ms",
            "gpu_bound_pct",
        ];
        let footnotes = [
            (
                self.frames.iter().any(|stream| stream.cpu_mean_ms.is_some()),
                "The presenting thread's mean ms in a frame: running, waiting for the GPU or display, blocked on something else, and waiting for a core.",
            ),
            (
                self.frames.iter().any(|stream| stream.gpu_mean_ms.is_some()),
                "GPU is the GPU's mean busy ms in a frame. A frame is GPU-bound if that is 90% of its time or more.",
            ),
            (
                self.frames.iter().any(|stream| stream.software_rendering),
                "This is software rendering: the CPU does the GPU's work, so waits for the GPU say nothing of a real one.",
            ),
        ];
        let footnotes =
            footnotes.into_iter().filter(|(applies, _)| *applies).map(|(_, text)| text.into());
        self.streams_table(&keys, footnotes.collect()).filter(|table| table.heads.len() > 1)
    }

    /// The short form of the next table, where it says more than the findings do.
    pub(super) fn causes_of_worst_frames_table(&self) -> Option<Table> {
        const MAX_ROWS: usize = 6;
        let frames = self.worst_frames.iter().take(MAX_ROWS);
        let rows = frames.clone().map(|frame| {
            let cause = or_unknown(frame.cause.as_ref(), ToString::to_string);
            let place = or_unknown(short_place_of(&frame.culprit), |place| place);
            let thread = frame.culprit.thread.clone().filter(|_| frame.is_on_other_thread);
            let [zone, thread] =
                [frame.culprit.zone.clone(), thread].map(|name| name.unwrap_or(UNKNOWN.into()));
            vec![cause, place, zone, thread, fixed(frame.at_s, 2) + " s", ms(frame.ms)]
        });
        let table = Table::new(
            &["worst frames", "function", "zone", "thread", "at", "took"],
            rows.collect(),
            vec![],
        )?;
        let names = table.heads.len() - 2;
        (frames.filter(|frame| frame.cause.is_some() || frame.culprit.zone.is_some()).count() > 1)
            .then(|| table.with_names(names))
    }

    pub(super) fn worst_frames_table(&self) -> Option<Table> {
        const MAX_ROWS: usize = 10;
        let text = |text: &Option<String>| or_unknown(text.as_ref(), String::clone);
        let rows = self.worst_frames.iter().take(MAX_ROWS).map(|frame| {
            vec![
                frame.stream.clone(),
                or_unknown(frame.cause.as_ref(), ToString::to_string),
                text(&frame.culprit.place().map(describe)),
                text(&frame.culprit.thread),
                text(&frame.culprit.zone),
                text(&frame.culprit.call),
                text(&frame.culprit.busy_thread),
                fixed(frame.at_s, 2) + " s",
                ms(frame.ms),
                or_unknown(frame.core_wait_ms, ms),
                or_unknown(frame.log_time_s, |time_s| format!("{time_s} s")),
                or_unknown(frame.log_line, |line| line.to_string()),
            ]
        });
        let heads = [
            "worst frames",
            "cause",
            "function",
            "thread",
            "zone",
            "blocked in",
            "busy thread",
            "at",
            "took",
            "core wait",
            "time in the log",
            "line",
        ];
        let table = Table::new(&heads, rows.collect(), vec![])?;
        let names = table.heads.iter().position(|head| *head == "at")?;
        Some(table.with_names(names))
    }
}

fn short_place_of(culprit: &Culprit) -> Option<String> {
    let (Some(function), Some(location)) = (&culprit.function, &culprit.location) else {
        return culprit.place().map(describe);
    };
    Some(format!("{function} ({})", without_folder(location)))
}
