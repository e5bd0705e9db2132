//! A comparison for a terminal and for the report.

use std::fmt;

use frametare_report::{Bar, Section, Table};

use super::{Change, Comparison, Direction};
use crate::figure::Dimension;

impl Direction {
    fn words(self) -> &'static str {
        match self {
            Self::Better => "better",
            Self::Worse => "worse",
            Self::NotDistinguishable => "not distinguishable",
            Self::Higher => "higher",
            Self::Lower => "lower",
            Self::Unknown => "unknown",
        }
    }
}

impl Change {
    fn row(&self) -> Vec<String> {
        let words = |value| self.dimension.words(value, Some(2)).0;
        // A difference of percentages is in points, and must not read as a relative change.
        let signed = |value: f64| {
            let words = if self.dimension == Dimension::Percent {
                words(value).replace('%', " pt")
            } else {
                words(value)
            };
            if value > 0.0 { format!("+{words}") } else { words }
        };
        let cells = [
            self.base.map(words),
            self.new.map(words),
            self.change.map(signed),
            self.change_pct.map(|percent| format!("{percent:+.1}%")),
            self.interval.map(|(low, high)| format!("{} to {}", signed(low), signed(high))),
        ];
        [self.figure.clone(), self.verdict.words().into()]
            .into_iter()
            .chain(cells.map(|cell| cell.unwrap_or("-".into())))
            .collect()
    }

    fn bar(&self) -> Option<Bar> {
        let ((low, high), base) = (self.interval?, self.base.filter(|base| *base != 0.0)?.abs());
        Some(Bar {
            name: self.figure.clone(),
            percents: [100.0 * low / base, self.change_pct?, 100.0 * high / base],
            verdict: self.verdict.words(),
        })
    }
}

impl Comparison {
    fn table(&self) -> Option<Table> {
        let heads = ["figure", "verdict", "base", "new", "change", "relative", "95% interval"];
        Some(
            Table::new(&heads, self.figures.iter().map(Change::row).collect(), self.notes.clone())?
                .with_names(2),
        )
    }

    fn headline(&self) -> String {
        format!("Over all figures, allowing for their number: {}.", self.verdict.words())
    }

    /// For the top of a report.
    pub fn section(&self) -> Section {
        Section {
            title: format!("{} against {}", self.new.join(", "), self.base.join(", ")),
            headline: self.headline(),
            warnings: self.warnings.clone(),
            tables: self.table().into_iter().collect(),
            bars: self.figures.iter().filter_map(Change::bar).collect(),
        }
    }
}

impl fmt::Display for Comparison {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.table().iter().try_for_each(|table| writeln!(out, "{table}"))?;
        writeln!(out, "{}", self.headline())
    }
}
