//! The last minutes of a running recording, in memory.

use std::time::Duration;

use frametare_core::{Info, MemoryRows, Origin, PublishInterval, Row, State};
use frametare_report::{Report, RunOptions, Span};

const LENGTH: Duration = Duration::from_secs(300);
/// With more rows than this, the window is shorter.
const MAX_ROWS: usize = 200_000;

pub(super) struct Window {
    recording: MemoryRows,
    /// When each of its rows was handed over.
    arrivals: Vec<Duration>,
    start: Duration,
    /// The page, until there are new rows.
    page: Option<String>,
}

impl Window {
    pub fn new(interval: PublishInterval) -> Self {
        let info = Info { interval, ..Info::new(Origin::Desktop) };
        // No seal is missing yet, so the page must not warn of one.
        let recording = MemoryRows::new(info, State::Sealed, Duration::ZERO);
        Self { recording, arrivals: Vec::new(), start: Duration::ZERO, page: None }
    }

    pub fn set_info(&mut self, info: Info) {
        self.recording.outline.info = info;
    }

    pub fn extend(&mut self, rows: Vec<Row>, now: Duration) {
        let is_shown = |row: &Row| {
            // A profile or zones' totals would leave room for only seconds of frames.
            let is_bulky = matches!(row, Row::Call(..) | Row::Profile(_) | Row::FrameZones(_));
            !is_bulky && !matches!(row, Row::Raw(_) | Row::StallWatch(_))
        };
        rows.into_iter().filter(is_shown).for_each(|row| self.recording.push(row));
        self.arrivals.resize(self.recording.rows.len(), now);
        let too_old = self.arrivals.partition_point(|at| *at + LENGTH < now);
        let excess = too_old.max(self.arrivals.len().saturating_sub(MAX_ROWS));
        self.recording.rows.drain(..excess);
        self.start = self.arrivals.drain(..excess).next_back().unwrap_or(self.start);
        self.recording.outline.duration = now;
        self.page = None;
    }

    pub fn length(&self) -> Duration {
        self.recording.outline.duration
    }

    pub fn page(&mut self, name: &str) -> Option<String> {
        if self.page.is_none() {
            let bounds = Span::from(self.start..=self.recording.outline.duration).into();
            let options = RunOptions { bounds, ..RunOptions::default() };
            let mut report = Report::default();
            report.add(name, &mut self.recording, &options).ok()?;
            self.page = Some(report.to_live_html());
        }
        self.page.clone()
    }
}
