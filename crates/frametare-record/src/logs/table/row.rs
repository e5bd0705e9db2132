//! The cells of one row, as names, numbers and times.

use std::time::Duration;

use super::{cells::Cells, layout::Layout, number::DecimalMark};
use crate::logs::{
    error::ImportError,
    time_axis::{ClockReading, LONGEST_TIME},
};

const MAX_NAME_BYTES: usize = 1024;

pub(crate) struct TableRow<'a> {
    pub(super) cells: &'a Cells,
    pub(super) layout: &'a Layout,
}

impl TableRow<'_> {
    /// The number of the line on which it starts.
    pub fn line(&self) -> u64 {
        self.cells.line
    }

    pub fn text(&self, column: usize) -> &str {
        self.cells.get(column)
    }

    /// A name, which every exported row will repeat.
    #[inline]
    pub fn name(&self, column: usize) -> Result<&str, ImportError> {
        match self.text(column) {
            name if self.cells.has_quote && name.contains('\n') => {
                Err(self.bad_cell(column, "a name on one line, so it has a stray quote"))
            }
            name if name.len() > MAX_NAME_BYTES => {
                Err(self.bad_cell(column, "a name of at most 1 KiB"))
            }
            name => Ok(name),
        }
    }

    /// `None` where the tool did not know: that is never zero.
    pub fn number(&self, column: usize) -> Result<Option<f64>, ImportError> {
        let cell = self.text(column);
        match self.layout.marks[column].parse(cell) {
            Some(number) => Ok(Some(number)),
            None if ["", "NA", "N/A", "#N/A", "NaN", "-"]
                .iter()
                .any(|unknown| cell.eq_ignore_ascii_case(unknown)) =>
            {
                Ok(None)
            }
            None => Err(self.bad_cell(column, "a number")),
        }
    }

    /// A number above 0. Tools write 0 or `NA` for a time that they did not measure.
    #[inline]
    pub fn positive(&self, column: usize) -> Option<f64> {
        self.layout.marks[column].parse(self.text(column)).filter(|number| *number > 0.0)
    }

    /// As [`Self::positive`], in a unit of which there are hundreds or thousands, such as MHz. There `1,800` is no fraction.
    pub fn large_positive(&self, column: usize) -> Option<f64> {
        let cell = self.text(column);
        if !self.layout.is_mark_certain[column] && DecimalMark::may_be_thousands(cell) {
            return cell.replace(['.', ','], "").parse().ok().filter(|number| *number > 0.0);
        }
        self.positive(column)
    }

    /// A clock's cell as a number. Of a date and time, that is the seconds since midnight.
    #[inline]
    pub fn ticks(&self, column: usize) -> Option<f64> {
        let (mark, cell) = (self.layout.marks[column], self.text(column));
        mark.parse(cell).or_else(|| {
            let [hours, minutes, seconds] = Vec::from_iter(cell.rsplit(' ').next()?.split(':'))[..]
            else {
                return None;
            };
            Some(
                3600.0 * mark.parse(hours)?
                    + 60.0 * mark.parse(minutes)?
                    + DecimalMark::Either.parse(seconds)?,
            )
        })
    }

    /// A reading of a clock whose tick is `unit_s` long. `None` if the cell has none.
    #[inline]
    pub fn clock(&self, column: usize, unit_s: f64) -> Option<ClockReading> {
        let (mark, cell) = (self.layout.marks[column], self.text(column));
        let time_s = Some(self.ticks(column)? * unit_s).filter(|time_s| time_s.abs() < 1e10)?;
        Some(ClockReading { time_s, precision_s: mark.precision(cell) * unit_s })
    }

    /// A time in units of `unit_ns`.
    pub fn time(&self, column: usize, unit_ns: f64) -> Result<Option<Duration>, ImportError> {
        let Some(ns) = self.number(column)?.map(|number| number * unit_ns) else { return Ok(None) };
        if !(0.0..=LONGEST_TIME.as_nanos() as f64).contains(&ns) {
            return Err(self.bad_cell(column, "a time from zero to a year"));
        }
        Ok(Some(Duration::from_nanos(ns.round() as u64)))
    }

    pub fn bad_cell(&self, column: usize, expected: &'static str) -> ImportError {
        let value = self.text(column).chars().take(40).collect();
        ImportError::BadCell {
            line: self.cells.line,
            column: self.layout.columns.name(column).into(),
            value,
            expected,
        }
    }
}
