//! A history for a terminal and for a page.

use std::fmt;

use frametare_report::{Section, Table, Tone, Trend, format::printable, trend_page};

use super::{FigureTrend, History, HistoryChange};
use crate::Direction;

const MAX_LEFT_OUT_ROWS: usize = 30;
const SPARKLINE_CELLS: usize = 30;

impl FigureTrend {
    fn words(&self, value: f64) -> String {
        self.definition.dimension.words(value, Some(2)).0
    }

    /// A character for each build, or for the mean of a few.
    fn sparkline(&self) -> String {
        const BARS: [char; 8] = ['▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];
        let chunks = self.values.chunks(self.values.len().div_ceil(SPARKLINE_CELLS).max(1));
        let cells = Vec::from_iter(
            chunks.map(|chunk| frametare_core::stats::mean(chunk.iter().flatten().copied())),
        );
        let (low, high) = cells
            .iter()
            .flatten()
            .fold((f64::MAX, f64::MIN), |(low, high), it| (it.min(low), it.max(high)));
        // Noise of a few percent must not fill the whole height.
        let range = (high - low).max(0.2 * high.abs()).max(f64::MIN_POSITIVE);
        cells
            .iter()
            .map(|cell| {
                cell.map_or(' ', |value| BARS[(7.0 * (value - low) / range).round() as usize])
            })
            .collect()
    }
}

impl History {
    fn headline(&self) -> String {
        let runs: usize = self.builds.iter().map(|build| build.runs.len()).sum();
        let mut places = Vec::from_iter(self.changes.iter().map(|change| change.build));
        places.dedup();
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
        vec![
            change.at.clone(),
            self.title_of(trend),
            change.verdict.words().into(),
            before,
            after,
            relative,
        ]
    }

    fn tables(&self) -> Vec<Table> {
        let changes = self.changes.iter().map(|change| self.change_row(change));
        let changes = Table::new(
            &["changed at", "figure", "verdict", "before", "after", "change"],
            changes.collect(),
            vec![],
        );
        let machines =
            self.machine_changes.iter().map(|it| vec![it.at.clone(), it.machine.clone()]);
        let footnote = "Runs on different machines or devices are never compared.".into();
        let machines =
            Table::new(&["first used at", "machine or device"], machines.collect(), vec![footnote]);
        let left_out = self
            .left_out
            .iter()
            .take(MAX_LEFT_OUT_ROWS)
            .map(|it| vec![it.run.clone(), it.reason.clone()]);
        let more = self
            .left_out
            .len()
            .checked_sub(MAX_LEFT_OUT_ROWS + 1)
            .map(|more| format!("And {} more; --json lists all.", more + 1));
        let left_out =
            Table::new(&["left out", "because"], left_out.collect(), more.into_iter().collect());
        let tables = [(changes, 3), (machines, 2), (left_out, 2)].into_iter();
        tables.filter_map(|(table, names)| Some(table?.with_names(names))).collect()
    }

    fn trends_table(&self) -> Option<Table> {
        let rows = self.trends.iter().map(|trend| {
            let mut values = trend.values.iter().flatten();
            let ends = [values.clone().next(), values.next_back()]
                .map(|it| it.map_or("-".into(), |it| trend.words(*it)));
            [vec![self.title_of(trend), trend.sparkline()], ends.into()].concat()
        });
        Some(
            Table::new(&["figure", "trend", "first", "last"], rows.collect(), vec![])?
                .with_names(2),
        )
    }

    /// One page with a plot of each figure.
    pub fn to_html(&self) -> String {
        let trends = self.trends.iter().enumerate().map(|(place, trend)| {
            let points = self
                .builds
                .iter()
                .map(|build| build.name.clone())
                .zip(trend.values.iter().copied());
            let mut plot =
                Trend::new(&self.title_of(trend), trend.definition.dimension, points.collect());
            for change in self.changes.iter().filter(|change| change.trend == place) {
                let tone = if change.verdict == Direction::Better { Tone::Good } else { Tone::Bad };
                let [before, after] = [change.before, change.after].map(|value| trend.words(value));
                plot.mark(
                    change.build,
                    &format!("{} at {}: {before} to {after}", change.verdict.words(), change.at),
                    tone,
                );
            }
            plot
        });
        let section = Section {
            title: "History".into(),
            headline: self.headline(),
            warnings: self.warnings.iter().map(|it| format!("Warning: {it}.")).collect(),
            tables: self.tables(),
            ..Section::default()
        };
        trend_page(&section, &Vec::from_iter(trends))
    }
}

impl fmt::Display for History {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        writeln!(out, "{}", printable(&self.headline()))?;
        self.tables()
            .iter()
            .chain(&self.trends_table())
            .try_for_each(|table| write!(out, "\n{}", table.fitted()))
    }
}
