//! A summary for a terminal.

use std::fmt;

use crate::{Summary, format::printable};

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
        self.tables(self.worst_frames_table())
            .iter()
            .try_for_each(|table| write!(out, "\n{table}"))?;
        let warnings = [self.warnings.clone(), Vec::from_iter(self.choice_of_program())].concat();
        if !warnings.is_empty() {
            writeln!(out)?;
        }
        warnings.iter().try_for_each(|warning| writeln!(out, "Warning: {}.", printable(warning)))
    }
}
