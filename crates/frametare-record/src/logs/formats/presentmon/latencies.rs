//! PresentMon's latencies. Its v2 columns count from the frame's start, and the others from its present call.

use std::sync::Arc;

use frametare_core::{
    FrameField,
    frame_field::{GPU_AFTER_PRESENT, INPUT_TO_DISPLAY, INPUT_TO_FRAME, UNTIL_DISPLAYED},
};

use crate::logs::table::{Columns, TableRow};

pub(super) struct Latencies {
    gpu_after_present: Option<usize>,
    until_displayed: Option<usize>,
    /// The columns of the times from the frame's start to the display, and to its present.
    from_start: Option<(usize, usize)>,
    input_to_display: Option<usize>,
    /// Version 1 counts from the input to the present.
    input_to_frame: Option<usize>,
    fields: [Arc<FrameField>; 4],
}

impl Latencies {
    pub fn new(columns: &Columns) -> Self {
        let first_of = |names: &[&str]| names.iter().find_map(|name| columns.find(name));
        Self {
            gpu_after_present: first_of(&["MsRenderPresentLatency", "MsUntilRenderComplete"]),
            until_displayed: columns.find("MsUntilDisplayed"),
            from_start: columns.find("DisplayLatency").zip(columns.find("CPUBusy")),
            input_to_display: first_of(&[
                "MsAllInputToPhotonLatency",
                "AllInputToPhotonLatency",
                "MsClickToPhotonLatency",
                "ClickToPhotonLatency",
            ]),
            input_to_frame: columns.find("msSinceInput"),
            fields: [GPU_AFTER_PRESENT, UNTIL_DISPLAYED, INPUT_TO_FRAME, INPUT_TO_DISPLAY]
                .map(Arc::new),
        }
    }

    /// Adds those that the row has. A time of 0 is one that was not tracked.
    #[inline]
    pub fn read(
        &self,
        row: &TableRow,
        displayed: Option<bool>,
        values: &mut Vec<(Arc<FrameField>, f64)>,
    ) {
        let time_ms = |column: Option<usize>| row.positive(column?);
        let of_v2 = || {
            let (to_display, to_present) = self.from_start?;
            Some(row.positive(to_display)? - row.number(to_present).ok()??)
        };
        let until_displayed =
            time_ms(self.until_displayed).or_else(of_v2).filter(|_| displayed != Some(false));
        // A GPU that was done before the present has a negative time.
        let gpu_ms = self.gpu_after_present.and_then(|column| row.number(column).ok()?);
        let (to_frame, to_display) = (time_ms(self.input_to_frame), time_ms(self.input_to_display));
        let times_ms = [
            gpu_ms.filter(|ms| *ms != 0.0).map(|ms| ms.max(0.0)),
            until_displayed,
            to_frame.or_else(|| Some(to_display? - until_displayed?)),
            to_display.or_else(|| Some(to_frame? + until_displayed?)),
        ];
        let known = self
            .fields
            .iter()
            .zip(times_ms)
            .filter_map(|(field, ms)| Some((field, ms.filter(|ms| *ms >= 0.0)?)));
        values.extend(known.map(|(field, ms)| (field.clone(), ms)));
    }
}
