//! What has to be known of a whole PresentMon log before its first row can be read.

use std::{collections::HashMap, io::Read};

use frametare_core::Timing;

use super::dialect::Dialect;
use crate::{
    clock::{self, ROWS_TO_SURVEY, Step},
    table::{Layout, Rows},
};

#[derive(Clone, Default)]
pub(crate) struct Survey {
    /// Whether any frame has a display time. If none has, the display was not tracked.
    pub(super) has_display_times: bool,
    /// The length of a tick of the clock, if the clock can be used.
    pub(super) clock_unit_s: Option<f64>,
    pub(super) warning: Option<&'static str>,
}

impl Survey {
    /// The recorder starts PresentMon itself, and never turns its tracking of the display off.
    pub fn of_live_output() -> Self {
        Self { has_display_times: true, ..Self::default() }
    }

    /// Reads the first rows, and on until one has a display time. A bad row ends it, and is reported later.
    pub fn of(layout: &Layout, rows: &mut Rows<impl Read>) -> Self {
        let Some(dialect) = Dialect::of(&layout.columns) else { return Self::default() };
        let mut survey = Self::default();
        let mut steps = Vec::new();
        // Each swapchain's latest clock and frame time.
        let mut latest = HashMap::new();
        let mut row_count = 0;
        while let Ok(Some(row)) = rows.next() {
            row_count += 1;
            survey.has_display_times |=
                dialect.display_sign.and_then(|column| row.positive(column)).is_some();
            if row_count > ROWS_TO_SURVEY {
                if survey.has_display_times || dialect.display_sign.is_none() {
                    break;
                }
                continue;
            }
            if let Some(ticks) = dialect.clock.and_then(|(column, _)| row.ticks(column))
                && let Ok(Some(time)) = dialect.frame_time(&row)
                && let Ok(identity) = dialect.identity(&row)
                && !dialect.is_generated(&row).unwrap_or(time.is_zero())
                && let Some((last_ticks, last_time)) =
                    latest.insert(identity.join(" "), (ticks, time))
            {
                let time =
                    if dialect.timing == Timing::BetweenFrameStarts { last_time } else { time };
                steps.push(Step { ticks: ticks - last_ticks, frame_time_s: time.as_secs_f64() });
            }
        }
        match dialect
            .clock
            .map_or(Ok(None), |(_, named_unit_s)| clock::unit_s(&steps, named_unit_s))
        {
            Ok(unit_s) => survey.clock_unit_s = unit_s,
            Err(warning) => survey.warning = Some(warning),
        }
        survey
    }
}
