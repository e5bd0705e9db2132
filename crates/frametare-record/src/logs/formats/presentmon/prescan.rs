//! What has to be known of a whole PresentMon log before its first row can be read.

use std::collections::HashMap;

use frametare_core::Timing;

use super::dialect::Dialect;
use crate::logs::{
    clock::{self, Step},
    table::TableRows,
};

/// The clock's unit is told from so many rows.
const CLOCK_ROWS: usize = 2000;

#[derive(Clone, Default)]
pub(super) struct Prescan {
    /// Whether any frame has a display time. If none has, the display was not tracked.
    pub has_display_times: bool,
    /// The length of a tick of the clock, if the clock can be used.
    pub clock_unit_s: Option<f64>,
    pub warning: Option<&'static str>,
}

impl Prescan {
    /// The recorder starts PresentMon itself, and never turns its tracking of the display off.
    pub fn for_live_output() -> Self {
        Self { has_display_times: true, ..Self::default() }
    }

    /// Reads the first rows, and on until one has a display time. A bad row ends it, and is reported later.
    pub fn read(rows: &mut TableRows) -> Self {
        let Some(dialect) = Dialect::from_columns(rows.columns()) else { return Self::default() };
        let mut prescan = Self::default();
        let mut steps = Vec::new();
        // Each swapchain's latest clock and frame time.
        let mut latest = HashMap::new();
        let mut row_count = 0;
        while let Ok(Some(row)) = rows.next() {
            row_count += 1;
            prescan.has_display_times |=
                dialect.display_sign.and_then(|column| row.positive(column)).is_some();
            if row_count > CLOCK_ROWS {
                if prescan.has_display_times || dialect.display_sign.is_none() {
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
            Ok(unit_s) => prescan.clock_unit_s = unit_s,
            Err(warning) => prescan.warning = Some(warning),
        }
        prescan
    }
}
