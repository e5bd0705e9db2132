//! A history for a terminal and for a page.

use std::fmt;

use frametare_core::stats::mean;
use frametare_report::{Section, Table, Tone, Trend, format::printable, trend_page};
use itertools::Itertools;

use super::{FigureTrend, History, HistoryChange};
use crate::{
    Direction,
    compare::{plain_name_of, signed_percent},
};

const MAX_LEFT_OUT_ROWS: usize = 30;
const SPARKLINE_CELLS: usize = 30;

/// A terminal has the names that a rule takes, and a page plain ones.
type Naming = fn(&History, &FigureTrend) -> String;

/// The first few names, as alternatives.
pub(super) fn some_of(names: &[String]) -> String {
    const SHOWN: usize = 5;
    let more = (names.len() > SHOWN).then(|| format!("{} more", names.len() - SHOWN));
    names.iter().take(SHOWN).chain(&more).join(" or ")
}

impl FigureTrend {
    pub(super) fn words(&self, value: f64) -> String {
        self.definition.dimension.words_for_comparing(value)
    }

    /// A character for each build, or for the mean of a few.
    fn sparkline(&self) -> String {
        const BARS: [char; 8] = ['▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];
        let chunks = self.values.chunks(self.values.len().div_ceil(SPARKLINE_CELLS).max(1));
        let cells = chunks.map(|chunk| mean(chunk.iter().flatten().copied())).collect_vec();
        let low = cells.iter().flatten().copied().fold(f64::MAX, f64::min);
        let high = cells.iter().flatten().copied().fold(f64::MIN, f64::max);
        // Noise of a few percent must not fill the whole height.
        let range = (high - low).max(0.2 * high.abs()).max(f64::MIN_POSITIVE);
        let bar = |value: f64| BARS[(7.0 * (value - low) / range).round() as usize];
        cells.iter().map(|cell| cell.map_or(' ', bar)).collect()
    }
}

impl History {
    fn counts(&self) -> String {
        let runs: usize = self.builds.iter().map(|build| build.runs.len()).sum();
        format!("Builds: {}. Runs: {runs}.", self.builds.len())
    }

    /// With several machines, a figure's name says which it is of.
    fn title_of(&self, trend: &FigureTrend) -> String {
        self.with_machine(&trend.figure, trend)
    }

    pub(super) fn plain_title_of(&self, trend: &FigureTrend) -> String {
        self.with_machine(&plain_name_of(&trend.figure).unwrap_or(trend.figure.clone()), trend)
    }

    fn with_machine(&self, name: &str, trend: &FigureTrend) -> String {
        if self.machine_changes.is_empty() {
            name.into()
        } else {
            format!("{name} on {}", trend.machine)
        }
    }

    fn change_row(&self, change: &HistoryChange, title_of: Naming) -> Vec<String> {
        let trend = &self.trends[change.trend];
        let relative = match change.before {
            0.0 => "-".into(),
            before => signed_percent(100.0 * (change.after - before) / before.abs()),
        };
        let [before, after] = [change.before, change.after].map(|value| trend.words(value));
        let verdict = change.verdict.words().into();
        let at = match &change.could_also_be[..] {
            [] => change.at.clone(),
            others => format!("{} (or {})", change.at, some_of(others)),
        };
        vec![at, title_of(self, trend), verdict, before, after, relative]
    }

    fn changes_table(&self, title_of: Naming) -> Option<Table> {
        let heads = ["changed at", "figure", "verdict", "before", "after", "change"];
        let rows = self.changes.iter().map(|change| self.change_row(change, title_of));
        let reason = |change: &HistoryChange| {
            Some(format!("From {} on, {}.", change.at, change.reason.as_ref()?))
        };
        let reasons = self.changes.iter().filter_map(reason).collect();
        Some(
            Table::new(&heads, rows.collect(), reasons)?.with_names(3).with_caption("What changed"),
        )
    }

    fn machines_table(&self) -> Option<Table> {
        let heads = ["first used at", "machine or device"];
        let rows = self.machine_changes.iter().map(|new| vec![new.at.clone(), new.machine.clone()]);
        let footnote = "Runs on different machines or devices, and logs of different programs, are never compared.".into();
        Some(
            Table::new(&heads, rows.collect(), vec![footnote])?
                .with_names(2)
                .with_caption("New machines and devices"),
        )
    }

    fn left_out_table(&self) -> Option<Table> {
        let (shown, rest) = self.left_out.split_at(self.left_out.len().min(MAX_LEFT_OUT_ROWS));
        let rows = shown.iter().map(|left_out| {
            vec![
                left_out.run.clone(),
                left_out.build.clone().unwrap_or("-".into()),
                left_out.reason.clone(),
            ]
        });
        let more =
            (!rest.is_empty()).then(|| format!("And {} more; --json lists all.", rest.len()));
        let heads = ["left out", "of build", "because"];
        Some(
            Table::new(&heads, rows.collect(), Vec::from_iter(more))?
                .with_names(3)
                .with_caption("Runs that were left out"),
        )
    }

    fn tables(&self, title_of: Naming) -> impl Iterator<Item = Table> {
        [self.changes_table(title_of), self.machines_table(), self.left_out_table()]
            .into_iter()
            .flatten()
    }

    fn trends_table(&self) -> Option<Table> {
        let rows = self.trends.iter().map(|trend| {
            let mut values = trend.values.iter().flatten();
            let ends = [values.clone().next(), values.next_back()]
                .map(|value| value.map_or("-".into(), |value| trend.words(*value)));
            [vec![self.title_of(trend), trend.sparkline()], ends.into()].concat()
        });
        let heads = ["figure", "trend", "first", "last"];
        Some(Table::new(&heads, rows.collect(), vec![])?.with_names(2))
    }

    /// One page with a plot of each figure.
    pub fn to_html(&self) -> String {
        let trends = self.trends.iter().enumerate().map(|(place, trend)| {
            let names = self.builds.iter().map(|build| build.name.clone());
            let points = names.zip(trend.values.iter().copied()).collect();
            let mut plot =
                Trend::new(&self.plain_title_of(trend), trend.definition.dimension, points);
            for change in self.changes.iter().filter(|change| change.trend == place) {
                let tone = if change.verdict == Direction::Better { Tone::Good } else { Tone::Bad };
                let [before, after] = [change.before, change.after].map(|value| trend.words(value));
                let label =
                    format!("{} at {}: {before} to {after}", change.verdict.words(), change.at);
                plot.mark(change.build, &label, tone);
            }
            plot
        });
        let verdict = self.verdict();
        let section = Section {
            headline: self.counts(),
            next_step: verdict.next_step.into(),
            warnings: self
                .warnings
                .iter()
                .skip(self.warnings_in_verdict)
                .map(|warning| format!("Warning: {warning}."))
                .collect(),
            tables: self.tables(Self::plain_title_of).collect(),
            ..Section::default()
        };
        trend_page((&verdict.sentence, verdict.tone), &section, &Vec::from_iter(trends))
    }
}

impl fmt::Display for History {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let verdict = self.verdict();
        let headline = format!("{} {}. {}", self.counts(), verdict.sentence, verdict.next_step);
        writeln!(out, "{}", printable(headline.trim_end()))?;
        let mut tables = self.tables(Self::title_of).chain(self.trends_table());
        tables.try_for_each(|table| write!(out, "\n{}", table.fitted()))
    }
}
