//! A summary for a terminal.

use std::fmt;

use crate::{Summary, format::printable, tables::Table};

impl fmt::Display for Summary {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        if let Some(subject) =
            ["command", "process", "log", "device"].iter().find_map(|key| self.details.get(*key))
        {
            writeln!(out, "{}", printable(subject))?;
        }
        writeln!(out, "{}", self.headline())?;
        if let Some(end) = self.details.get("end") {
            writeln!(out, "Ended because {}.", printable(end))?;
        }
        self.tables().iter().try_for_each(|table| write!(out, "\n{table}"))?;
        if !self.warnings.is_empty() {
            writeln!(out)?;
        }
        self.warnings
            .iter()
            .try_for_each(|warning| writeln!(out, "Warning: {}.", printable(warning)))
    }
}

impl fmt::Display for Table {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        if self.rows.is_empty() {
            return self.footnotes.iter().try_for_each(|remark| writeln!(out, "{remark}"));
        }
        let heads = self.heads.iter().map(|head| (*head).to_owned()).collect();
        let lines: Vec<Vec<String>> = [heads]
            .into_iter()
            .chain(self.rows.iter().map(|row| row.iter().map(|cell| printable(cell)).collect()))
            .collect();
        // One very long name does not push every row out of the window.
        let width_of = |column: usize| {
            lines.iter().map(|cells| cells[column].chars().count()).max().unwrap_or(0).min(90)
        };
        let widths: Vec<usize> = (0..self.heads.len()).map(width_of).collect();
        for cells in &lines {
            for (column, (cell, width)) in cells.iter().zip(&widths).enumerate() {
                let gap = if column == 0 { "" } else { "  " };
                if column < self.names {
                    write!(out, "{gap}{cell:width$}")?;
                } else {
                    write!(out, "{gap}{cell:>width$}")?;
                }
            }
            writeln!(out)?;
        }
        self.footnotes.iter().try_for_each(|footnote| writeln!(out, "  {}", printable(footnote)))
    }
}
