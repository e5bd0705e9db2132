//! A comparison for a terminal and for the report.

use std::{collections::BTreeSet, fmt};

use frametare_report::{Bar, Dimension, Section, Table, format::printable};

use super::{Change, Comparison, Direction};

/// The most reasons that are written out. JSON has all.
const MAX_REASONS: usize = 5;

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
        let decimals = if self.dimension == Dimension::Seconds { 3 } else { 2 };
        let words = |value| self.dimension.words(value, Some(decimals)).0;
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

fn table_of(changes: &[Change], notes: Vec<String>) -> Option<Table> {
    let heads = ["figure", "verdict", "base", "new", "change", "relative", "95% interval"];
    Some(Table::new(&heads, changes.iter().map(Change::row).collect(), notes)?.with_names(2))
}

impl Comparison {
    fn tables(&self) -> impl Iterator<Item = Table> {
        let names = |side: &[Option<String>]| {
            let names =
                BTreeSet::from_iter(side.iter().map(|name| name.as_deref().unwrap_or("(none)")));
            let more = (names.len() > 2).then_some("…");
            Vec::from_iter(names.into_iter().take(2).chain(more)).join(", ")
        };
        let streams =
            self.streams.iter().map(|it| vec![it.figures.clone(), names(&it.base), names(&it.new)]);
        let streams =
            Table::new(&["compared as", "base stream", "new stream"], streams.collect(), vec![]);
        table_of(&self.figures, self.notes.clone())
            .into_iter()
            .chain(streams.map(|it| it.with_names(3)))
    }

    /// The table of [`Comparison::other_figures`].
    pub fn other_table(&self) -> Option<Table> {
        table_of(&self.other_figures, vec!["These figures are not in the verdict.".into()])
    }

    fn headline(&self) -> String {
        let reasons =
            self.reasons.iter().take(MAX_REASONS).map(|it| format!("Note: {}.\n", printable(it)));
        let verdict =
            format!("Over all figures, allowing for their number: {}.", self.verdict.words());
        reasons.chain([verdict]).collect()
    }

    /// For the top of a report.
    pub fn section(&self) -> Section {
        Section {
            title: format!("{} against {}", self.new.join(", "), self.base.join(", ")),
            headline: self.headline(),
            warnings: self.warnings.clone(),
            tables: self.tables().collect(),
            bars: self.figures.iter().filter_map(Change::bar).collect(),
        }
    }
}

impl fmt::Display for Comparison {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.tables().try_for_each(|table| writeln!(out, "{table}"))?;
        writeln!(out, "{}", self.headline())
    }
}
