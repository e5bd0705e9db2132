//! A history for a terminal and for a page.

use std::fmt;

use frametare_core::stats::mean;
use frametare_report::{Section, Table, Tone, Trend, format::printable, trend_page};
use itertools::Itertools;

use super::{FigureTrend, History, HistoryChange};
use crate::Direction;

const MAX_LEFT_OUT_ROWS: usize = 30;
const SPARKLINE_CELLS: usize = 30;

/// The first few names, as alternatives.
pub(super) fn some_of(names: &[String]) -> String {
    const SHOWN: usize = 5;
    let more = (names.len() > SHOWN).then(|| format!("{} more", names.len() - SHOWN));
    names.iter().take(SHOWN).chain(&more).join(" or ")
}

impl FigureTrend {
    fn words(&self, value: f64) -> String {
        self.definition.dimension.format(value, Some(2)).0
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
    fn headline(&self) -> String {
        let runs: usize = self.builds.iter().map(|build| build.runs.len()).sum();
        let places = self.changes.iter().map(|change| change.build).dedup().collect_vec();
        let found = match places[..] {
            [] if runs == 0 => "Every run was left out.".into(),
            [] if self.builds.len() < 6 => "No figure changed, but so few builds show only a very large change. `frametare compare` judges two.".into(),
            [] => "No figure changed.".into(),
            [only] => format!("Figures changed at {}.", self.builds[only].name),
            _ => format!("Figures changed at {} builds.", places.len()),
        };
        format!("Builds: {}. Runs: {runs}. {found}", self.builds.len())
    }

    /// With several machines, a figure's name says which it is of.
    fn title_of(&self, trend: &FigureTrend) -> String {
        match self.machine_changes.is_empty() {
            true => trend.figure.clone(),
            false => format!("{} on {}", trend.figure, trend.machine),
        }
    }

    fn change_row(&self, change: &HistoryChange) -> Vec<String> {
        let trend = &self.trends[change.trend];
        let relative = match change.before {
            0.0 => "-".into(),
            before => format!("{:+.1}%", 100.0 * (change.after - before) / before.abs()),
        };
        let [before, after] = [change.before, change.after].map(|value| trend.words(value));
        let verdict = change.verdict.words().into();
        let at = match &change.could_also_be[..] {
            [] => change.at.clone(),
            others => format!("{} (or {})", change.at, some_of(others)),
        };
        vec![at, self.title_of(trend), verdict, before, after, relative]
    }

    fn changes_table(&self) -> Option<Table> {
        let heads = ["changed at", "figure", "verdict", "before", "after", "change"];
        let rows = self.changes.iter().map(|change| self.change_row(change));
        let reason = |change: &HistoryChange| {
            Some(format!("From {} on, {}.", change.at, change.reason.as_ref()?))
        };
        let reasons = self.changes.iter().filter_map(reason).collect();
        Some(Table::new(&heads, rows.collect(), reasons)?.with_names(3))
    }

    fn machines_table(&self) -> Option<Table> {
        let heads = ["first used at", "machine or device"];
        let rows = self.machine_changes.iter().map(|new| vec![new.at.clone(), new.machine.clone()]);
        let footnote = "Runs on different machines or devices are never compared.".into();
        Some(Table::new(&heads, rows.collect(), vec![footnote])?.with_names(2))
    }

    fn left_out_table(&self) -> Option<Table> {
        let (shown, rest) = self.left_out.split_at(self.left_out.len().min(MAX_LEFT_OUT_ROWS));
        let rows = shown.iter().map(|left_out| vec![left_out.run.clone(), left_out.reason.clone()]);
        let more =
            (!rest.is_empty()).then(|| format!("And {} more; --json lists all.", rest.len()));
        let heads = ["left out", "because"];
        Some(Table::new(&heads, rows.collect(), Vec::from_iter(more))?.with_names(2))
    }

    fn tables(&self) -> impl Iterator<Item = Table> {
        [self.changes_table(), self.machines_table(), self.left_out_table()].into_iter().flatten()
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
            let mut plot = Trend::new(&self.title_of(trend), trend.definition.dimension, points);
            for change in self.changes.iter().filter(|change| change.trend == place) {
                let tone = if change.verdict == Direction::Better { Tone::Good } else { Tone::Bad };
                let [before, after] = [change.before, change.after].map(|value| trend.words(value));
                let label =
                    format!("{} at {}: {before} to {after}", change.verdict.words(), change.at);
                plot.mark(change.build, &label, tone);
            }
            plot
        });
        let section = Section {
            title: "History".into(),
            headline: self.headline(),
            warnings: self.warnings.iter().map(|warning| format!("Warning: {warning}.")).collect(),
            tables: self.tables().collect(),
            ..Section::default()
        };
        trend_page(&section, &Vec::from_iter(trends))
    }
}

impl fmt::Display for History {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        writeln!(out, "{}", printable(&self.headline()))?;
        let mut tables = self.tables().chain(self.trends_table());
        tables.try_for_each(|table| write!(out, "\n{}", table.fitted()))
    }
}
