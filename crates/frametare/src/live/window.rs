//! The last minutes of a running recording, in memory.

use std::{collections::VecDeque, time::Duration};

use frametare_core::{
    Info, Origin, Outline, PublishInterval, Row, RowReader, ScanError, State, Visitor, Wanted,
};
use frametare_report::{Report, RunOptions, Span};

const LENGTH: Duration = Duration::from_secs(300);
/// With more rows than this, the window is shorter.
const MAX_ROWS: usize = 200_000;

pub(super) struct Window {
    outline: Outline,
    /// Each with the time at which it was handed over.
    rows: VecDeque<(Duration, Row)>,
    start: Duration,
    /// The page, until there are new rows.
    page: Option<String>,
}

impl Window {
    pub fn new(interval: PublishInterval) -> Self {
        let info = Info { origin: Origin::Desktop, interval, details: Default::default() };
        // No seal is missing yet, so the page must not warn of one.
        let outline = Outline::new(info, State::Sealed, Duration::ZERO);
        Self { outline, rows: VecDeque::new(), start: Duration::ZERO, page: None }
    }

    pub fn set_info(&mut self, info: Info) {
        self.outline.info = info;
    }

    pub fn extend(&mut self, rows: Vec<Row>, now: Duration) {
        for row in rows {
            self.outline.keep(&row);
            if matches!(
                row,
                Row::Frame(..) | Row::Breakdown(..) | Row::Sample(..) | Row::Published(..)
            ) {
                self.rows.push_back((now, row));
            }
        }
        let too_old = self.rows.partition_point(|(at, _)| *at + LENGTH < now);
        let mut dropped = self.rows.drain(..too_old.max(self.rows.len().saturating_sub(MAX_ROWS)));
        self.start = dropped.next_back().map_or(self.start, |(at, _)| at);
        self.outline.duration = now;
        self.page = None;
    }

    pub fn page(&mut self, name: &str) -> Option<String> {
        if self.page.is_none() {
            let mut options = RunOptions::default();
            options.bounds = Span::from(self.start..=self.outline.duration).into();
            let mut report = Report::default();
            report.add_with(name, self, &options).ok()?;
            self.page = Some(report.to_live_html());
        }
        self.page.clone()
    }
}

impl RowReader for Window {
    fn outline(&self) -> &Outline {
        &self.outline
    }

    fn scan(&mut self, wanted: Wanted, visit: &mut Visitor) -> Result<(), ScanError> {
        let of_outline = self
            .outline
            .declarations()
            .chain(self.outline.rows())
            .filter(|row| wanted.includes(row));
        let recent = self.rows.iter().map(|(_, row)| row).filter(|row| wanted.includes(row));
        of_outline.chain(recent.cloned()).try_for_each(visit)
    }
}
