//! A comparison for a terminal and for the report.

use std::{collections::BTreeSet, fmt};

use frametare_report::{Bar, Dimension, Report, Section, Table, Tone, format::printable};
use itertools::{Itertools, chain};

use super::{BenchRecord, Change, Comparison, Direction, MatchedStream, costs};

/// The most reasons that are written out. JSON has all.
const MAX_REASONS: usize = 5;

impl Direction {
    pub(crate) fn words(self) -> &'static str {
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
    pub(super) fn row(&self) -> Vec<String> {
        let decimals = if self.dimension == Dimension::Seconds { 3 } else { 2 };
        let words = |value| self.dimension.format(value, Some(decimals)).0;
        // A difference of percentages is in points, and must not read as a relative change.
        let signed = |value: f64| {
            let words = match self.dimension {
                Dimension::Percent => words(value).replace('%', " pt"),
                _ => words(value),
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
        let cells = cells.map(|cell| cell.unwrap_or("-".into()));
        chain([self.figure.clone(), self.verdict.words().into()], cells).collect()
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
            names.into_iter().take(2).chain(more).join(", ")
        };
        let row = |stream: &MatchedStream| {
            vec![stream.figures.clone(), names(&stream.base), names(&stream.new)]
        };
        let heads = ["compared as", "base stream", "new stream"];
        let streams = Table::new(&heads, self.streams.iter().map(row).collect(), vec![]);
        chain(table_of(&self.figures, self.notes.clone()), streams.map(|table| table.with_names(3)))
    }

    /// The functions and the zones that changed.
    pub(super) fn cost_tables(&self) -> impl Iterator<Item = Table> {
        chain(costs::table("function", &self.functions), costs::table("zone", &self.zones))
    }

    /// The table of [`Comparison::other_figures`].
    pub fn other_table(&self) -> Option<Table> {
        table_of(&self.other_figures, vec!["These figures are not in the verdict.".into()])
    }

    /// What there is to say beside the verdict, in sentences.
    fn remarks(&self) -> Vec<String> {
        let reasons = self.first_reasons().map(|reason| format!("Note: {reason}."));
        reasons.chain(self.remarks_naming(str::to_owned)).collect()
    }

    pub(super) fn first_reasons(&self) -> impl Iterator<Item = &String> {
        self.reasons.iter().take(MAX_REASONS)
    }

    /// The remarks other than the reasons, in which `name_of` names a figure.
    pub(super) fn remarks_naming(&self, name_of: impl Fn(&str) -> String) -> Vec<String> {
        let span =
            self.span.iter().map(|span| format!("Only a part of each run was compared: {span}."));
        let detectable = self.least_detectable.iter().map(|change| {
            format!(
                "These runs could have found a change of {:.1}% in {}. More or longer runs find smaller ones.",
                change.change_pct, name_of(&change.figure)
            )
        });
        let of_bench = self.bench.iter().flat_map(BenchRecord::remarks);
        span.chain(of_bench).chain(detectable).collect()
    }

    fn overall(&self) -> String {
        format!("Overall: {}.", self.verdict.words())
    }

    /// For the top of a report.
    pub fn section(&self) -> Section {
        Section {
            title: format!("{} (base) against {} (new)", self.base.join(", "), self.new.join(", ")),
            headline: [vec![self.overall()], self.remarks()].concat().join(" "),
            warnings: self.warnings.clone(),
            leading_tables: self.cost_tables().collect(),
            tables: self.tables().collect(),
            bars: self.figures.iter().filter_map(Change::bar).collect(),
        }
    }

    /// The page of the runs in `report`, which leads with this verdict.
    pub fn to_html(&self, mut report: Report) -> String {
        let (verdict, tone) = match self.verdict {
            Direction::Better => ("The new side is better", Tone::Good),
            Direction::Worse => ("The new side is worse", Tone::Bad),
            Direction::NotDistinguishable => ("The sides are not distinguishable", Tone::Plain),
            _ => ("The sides cannot be compared", Tone::Plain),
        };
        report.lead_with(verdict, tone);
        report.to_html(&[Section { headline: self.remarks().join(" "), ..self.section() }])
    }
}

impl fmt::Display for Comparison {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.tables().chain(self.cost_tables()).try_for_each(|table| writeln!(out, "{table}"))?;
        self.remarks().iter().try_for_each(|remark| writeln!(out, "{}", printable(remark)))?;
        writeln!(out, "{}", self.overall())
    }
}
