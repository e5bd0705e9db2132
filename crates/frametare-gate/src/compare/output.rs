//! A comparison for a terminal and for the report.

use std::{collections::BTreeSet, fmt};

use frametare_report::{Bar, Dimension, Report, Section, Table, Tone, format::printable};
use itertools::{Itertools, chain};

use super::{Change, Command, Comparison, Direction, MatchedStream, costs};

/// The most reasons that are written out. JSON has all.
const MAX_REASONS: usize = 5;
/// Each run may give the same reason, which would push the figures off a phone's first screen.
const REASONS_ON_A_PAGE: usize = 2;
pub(super) const BY_CHANCE: &str =
    "Among this many figures, a few seem to change by chance. The verdict allows for that.";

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
        let words = |value| self.dimension.words_for_comparing(value);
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
            self.change_pct.map(signed_percent),
            self.interval.map(|(low, high)| format!("{} to {}", signed(low), signed(high))),
        ];
        let cells = cells.map(|cell| cell.unwrap_or("-".into()));
        chain([self.figure.clone(), self.verdict.words().into()], cells).collect()
    }

    /// In percent of the base, which for a base of 0 is infinite.
    fn percents(&self) -> Option<[f64; 3]> {
        let ((low, high), base) = (self.interval?, self.base?.abs());
        Some(
            [low, self.change?, high]
                .map(|value| if value == 0.0 { 0.0 } else { 100.0 * value / base }),
        )
    }
}

/// A change that rounds to nothing has no sign.
pub(crate) fn signed_percent(percent: f64) -> String {
    if percent.abs() < 0.05 { "0%".into() } else { format!("{percent:+.1}%") }
}

/// With its first letter as a capital, unless that may be part of a run's name.
fn capitalized(sentence: &str) -> String {
    match sentence.split_once(' ') {
        Some((word @ ("the" | "a" | "in" | "no" | "every"), rest)) => {
            format!("{}{} {rest}", word[..1].to_uppercase(), &word[1..])
        }
        _ => sentence.into(),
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
        let of_bench = self.bench.iter().flat_map(|bench| bench.remarks(self.verdict));
        span.chain(of_bench).chain(detectable).collect()
    }

    fn overall(&self) -> String {
        format!("Overall: {}.", self.verdict.words())
    }

    /// The figures that decided the verdict, and the others.
    pub(super) fn leading_and_rest(&self) -> [Vec<&Change>; 2] {
        let find = |name: &String| self.figures.iter().find(|change| change.figure == *name);
        let leading = self.highlights.leading.iter().filter_map(find).collect_vec();
        let rest = self.figures.iter().filter(|change| !leading.contains(change)).collect();
        [leading, rest]
    }

    fn bar(&self, change: &Change, is_leading: bool) -> Bar {
        let [_, _, base, new, difference, relative, _] =
            <[String; 7]>::try_from(change.row()).unwrap_or_default();
        let is_chance = self.verdict == Direction::NotDistinguishable;
        let is_unlike = self.verdict == Direction::Unknown;
        let (verdict, tone) = match change.verdict {
            _ if self.highlights.worse_in_some_runs.contains(&change.figure) => {
                (if self.new.len() > 1 { "worse in some runs" } else { "worse" }, Tone::Bad)
            }
            Direction::Worse | Direction::Better if is_unlike => ("not comparable", Tone::Plain),
            Direction::Worse if is_chance => ("worse, which may be chance", Tone::Plain),
            Direction::Better if is_chance => ("better, which may be chance", Tone::Plain),
            Direction::Worse => ("worse", Tone::Bad),
            Direction::Better => ("better", Tone::Good),
            _ if change.change == Some(0.0) => ("the same", Tone::Plain),
            other => (other.words(), Tone::Plain),
        };
        Bar {
            name: self.highlights.plain_name(&change.figure).into(),
            words: [base, new, if change.change_pct.is_some() { relative } else { difference }],
            percents: change.percents(),
            verdict,
            tone,
            is_leading,
        }
    }

    /// For the top of a report.
    pub fn section(&self) -> Section {
        let side = |runs: &[String], commands: &[Command]| {
            let mut apps = commands.iter().filter(|command| !command.is_script());
            match (runs, apps.next().filter(|_| apps.next().is_none())) {
                ([only], _) => only.clone(),
                (_, Some(app)) => format!("{} runs of {}", runs.len(), app.line()),
                (_, None) => format!("{} runs", runs.len()),
            }
        };
        let [leading, rest] = self.leading_and_rest();
        let bars = chain(
            leading.iter().map(|change| self.bar(change, true)),
            rest.iter().map(|change| self.bar(change, false)),
        );
        let has_chance = self.verdict == Direction::NotDistinguishable
            && self
                .figures
                .iter()
                .any(|change| matches!(change.verdict, Direction::Worse | Direction::Better));
        let note = "The values are means of the runs. Each line is a change's 95% interval, relative to the base, and may go past an edge.";
        let is_widened = |change: &&Change| {
            change.verdict == Direction::Worse
                && change.interval.is_some_and(|(low, high)| low < 0.0 && high > 0.0)
        };
        let widened = "One far slower run widens an interval, and does not hide a slowdown. So a figure can be worse while its line crosses 0.";
        let (first, further) = self.reasons.split_at(self.reasons.len().min(REASONS_ON_A_PAGE));
        let further = (!further.is_empty())
            .then(|| format!("`frametare compare --json` has all {} reasons.", self.reasons.len()));
        let reasons = first.iter().map(|reason| format!("{}.", capitalized(reason))).chain(further);
        let remarks =
            self.remarks_naming(|name| format!("\"{}\"", self.highlights.plain_name(name)));
        Section {
            title: format!(
                "Base: {}. New: {}.",
                side(&self.base, &self.commands.base),
                side(&self.new, &self.commands.new)
            ),
            headline: reasons.chain(remarks).join(" "),
            warnings: self.warnings.clone(),
            leading_tables: self.cost_tables().collect(),
            tables: self.tables().collect(),
            bars: bars.collect(),
            bar_notes: chain!(
                has_chance.then_some(BY_CHANCE),
                (!leading.is_empty()).then_some(note),
                leading.iter().any(is_widened).then_some(widened),
            )
            .map(String::from)
            .collect(),
            next_step: self.next_step().into(),
        }
    }

    fn next_step(&self) -> &'static str {
        match self.verdict {
            Direction::Worse if !self.reasons.is_empty() => {
                "To see what happened, open a run that is named above, under \"Each run\"."
            }
            Direction::Unknown => "Mend what is named above, and record again.",
            Direction::Worse if self.functions.is_empty() && self.zones.is_empty() => {
                "To see why, open a new run under \"Each run\". On Linux, recording both sides with --profile names the functions that got slower."
            }
            Direction::Worse => {
                "Start with the first row of the table below, which got slower by most."
            }
            _ => "",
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
        report.to_html(&[self.section()])
    }
}

impl fmt::Display for Comparison {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.tables().chain(self.cost_tables()).try_for_each(|table| writeln!(out, "{table}"))?;
        self.remarks().iter().try_for_each(|remark| writeln!(out, "{}", printable(remark)))?;
        writeln!(out, "{}", self.overall())
    }
}
