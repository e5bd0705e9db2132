//! What has to be known of a whole PresentMon log before its first row can be read.

use std::{collections::HashMap, time::Duration};

use frametare_core::Timing;

use super::dialect::Dialect;
use crate::logs::{
    clock::{self, Step},
    table::{TableRow, TableRows},
};

/// The clock's unit is told from so many rows.
const CLOCK_ROWS: usize = 2000;
const CHECKED_ROWS: usize = 200;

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

    /// A counter's ticks are no time that anyone could search for.
    pub fn has_clock_of_times(&self) -> bool {
        self.clock_unit_s >= Some(1e-3)
    }

    /// Reads the first rows, and on until one has a display time. A bad row ends it, and is reported later.
    pub fn read(rows: &mut TableRows) -> Self {
        let Some(dialect) = Dialect::from_columns(rows.columns()) else { return Self::default() };
        let mut prescan = Self::default();
        let mut steps = ClockSteps::default();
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
            steps.push(&dialect, &row);
        }
        match dialect
            .clock
            .map_or(Ok(None), |(_, named_unit_s)| clock::unit_s(&steps.all, named_unit_s))
        {
            Ok(unit_s) => prescan.clock_unit_s = unit_s,
            Err(warning) => prescan.warning = Some(warning),
        }
        prescan
    }
}

/// Whether the first rows' frame times agree with their clock, and their parts with their sum.
pub(super) fn is_consistent(rows: &mut TableRows) -> bool {
    let Some(dialect) = Dialect::from_columns(rows.columns()) else { return false };
    let [whole, busy, wait] =
        ["MsBetweenAppStart", "MsCPUBusy", "MsCPUWait"].map(|name| rows.columns().find(name));
    let (mut steps, mut row_count, mut added_up) = (ClockSteps::default(), 0, 0);
    while row_count < CHECKED_ROWS
        && let Ok(Some(row)) = rows.next()
    {
        steps.push(&dialect, &row);
        let ms =
            |column: Option<usize>| Some(row.number(column?).ok().flatten().unwrap_or(f64::NAN));
        let difference_ms = || Some(ms(whole)? - ms(busy)? - ms(wait)?);
        added_up += usize::from(difference_ms().is_none_or(|ms| ms.abs() < 0.01));
        row_count += 1;
    }
    let unit_s =
        dialect.clock.and_then(|(_, named_unit_s)| clock::unit_s(&steps.all, named_unit_s).ok()?);
    unit_s.is_some_and(|unit_s| clock::confirms(&steps.all, unit_s)) && 2 * added_up > row_count
}

#[derive(Default)]
struct ClockSteps {
    all: Vec<Step>,
    /// Each swapchain's latest clock and frame time.
    latest: HashMap<String, (f64, Duration)>,
}

impl ClockSteps {
    fn push(&mut self, dialect: &Dialect, row: &TableRow) {
        if let Some(ticks) = dialect.clock.and_then(|(column, _)| row.ticks(column))
            && let Ok(Some(time)) = dialect.frame_time(row)
            && let Ok(identity) = dialect.identity(row)
            && !dialect.is_generated(row).unwrap_or(time.is_zero())
            && let Some((last_ticks, last_time)) =
                self.latest.insert(identity.join(" "), (ticks, time))
        {
            let time = if dialect.timing == Timing::BetweenFrameStarts { last_time } else { time };
            self.all.push(Step { ticks: ticks - last_ticks, frame_time_s: time.as_secs_f64() });
        }
    }
}
