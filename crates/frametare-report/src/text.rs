//! A summary for a terminal, in 80 columns.

use itertools::Itertools;
use std::fmt;

use crate::{Summary, findings::Severity, format::wrapped};

/// The findings and the main tables. With `{:#}`, every table.
impl fmt::Display for Summary {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let mut tags = self.tags.iter().map(|(name, value)| format!("{name}={value}"));
        let tags = (!self.tags.is_empty()).then(|| format!("Tags: {}", tags.join(", ")));
        let end = self.details.get("end").map(|end| format!(". It ended because {end}."));
        let headline = self.headline() + &end.unwrap_or_default();
        for line in [self.subject().map(String::from), Some(headline), tags].into_iter().flatten() {
            writeln!(out, "{}", wrapped(&line, ""))?;
        }
        writeln!(out)?;
        for finding in &self.findings {
            let label =
                if finding.severity == Severity::Problem { "Problem: " } else { "Note:    " };
            writeln!(out, "{}", wrapped(&finding.text, label))?;
        }
        let tables = if out.alternate() { self.tables() } else { self.main_tables() };
        tables.iter().try_for_each(|table| write!(out, "\n{}", table.fitted()))?;

        let warnings = [self.warnings.clone(), Vec::from_iter(self.choice_of_program())].concat();
        if !warnings.is_empty() {
            writeln!(out)?;
        }
        warnings.iter().try_for_each(|warning| {
            writeln!(out, "{}", wrapped(&format!("{warning}."), "Warning: "))
        })?;
        if !out.alternate() {
            writeln!(out, "\n`frametare summary --all` prints every table.")?;
        }
        Ok(())
    }
}
