//! The last few minutes of a recording, as the progress displays show them.

use std::{
    collections::{BTreeMap, BTreeSet, VecDeque},
    sync::Arc,
    time::Duration,
};

use frametare_core::{Frame, Owner, Row, Stream, Timing, Unit, catalogue::RECORDER_CPU};
use frametare_report::{StreamSummary, format};

/// As many values as the widest sparkline shows.
const HISTORY: usize = 240;
/// Far more than any display shows in a second.
const MAX_FRAMES_IN_A_TICK: usize = 20_000;
/// A window that draws steadily can go for nearly so long between two polls.
const ANDROID_POLL_S: u32 = 3;

/// A line of the view.
pub struct Line {
    pub name: String,
    pub unit: Unit,
    /// The latest last. `None` is a slot with no value, or a second with no frame.
    pub history: VecDeque<Option<f64>>,
    pub missing_slots: u64,
    /// Whether it is of a window that draws on demand, and had no frame in the last second.
    is_idle: bool,
    /// The seconds since its last frames came.
    empty_seconds: u32,
    is_hidden: bool,
}

impl Line {
    fn new(name: &str, unit: Unit) -> Self {
        Self {
            name: format::printable(name),
            unit,
            history: VecDeque::new(),
            missing_slots: 0,
            is_idle: false,
            empty_seconds: 0,
            is_hidden: false,
        }
    }

    fn push(&mut self, value: Option<f64>) {
        if self.history.len() == HISTORY {
            self.history.pop_front();
        }
        self.history.push_back(value);
    }

    pub fn latest(&self) -> String {
        if self.is_idle {
            return "idle".into();
        }
        let latest = self.history.back().copied().flatten();
        latest.map_or(format::UNKNOWN.into(), |value| self.unit.format(value))
    }
}

#[derive(Default)]
pub struct Recent {
    pub file: String,
    pub limit: Option<Duration>,
    pub dropped: u64,
    pub last_marker: Option<String>,
    metrics: Vec<Line>,
    all_streams: Vec<Arc<Stream>>,
    /// The streams that have had frames lately, with those of this second.
    streams: BTreeMap<usize, (Line, Vec<Frame>)>,
    /// Those that were seen to be idle in this second.
    resting: BTreeSet<usize>,
}

impl Recent {
    pub fn new(file: &str, limit: Option<Duration>) -> Self {
        Self { file: format::printable(file), limit, ..Self::default() }
    }

    /// Frames first. The recorder's own cost is left out, and a ledger shows only its totals.
    pub fn lines(&self) -> impl Iterator<Item = &Line> {
        let metrics = self.metrics.iter().filter(|line| !line.is_hidden);
        self.streams.values().map(|(line, _)| line).chain(metrics)
    }

    pub fn recorder_cpu(&self) -> Option<String> {
        self.metrics.iter().find(|line| line.name == RECORDER_CPU.name).map(Line::latest)
    }

    pub fn push(&mut self, row: Row) {
        match row {
            Row::Metric(_, metric) => self.metrics.push(Line {
                is_hidden: metric.is_ledger_kind() || metric.owner == Owner::Recorder,
                ..Line::new(&metric.name, metric.unit)
            }),
            Row::Published(number, published) => {
                let line = &mut self.metrics[number];
                (0..published.slots.min(HISTORY as u64))
                    .for_each(|_| line.push(published.value.ok()));
                line.missing_slots += published.value.map_or(published.slots, |_| 0);
            }
            Row::Stream(number, stream) if number == self.all_streams.len() => {
                self.all_streams.push(stream)
            }
            Row::Frame(number, frame, _) => {
                let (_, frames) = self.streams.entry(number).or_insert_with(|| {
                    (Line::new(&self.all_streams[number].name, Unit::Fps), Vec::new())
                });
                if frames.len() < MAX_FRAMES_IN_A_TICK {
                    frames.push(frame);
                }
            }
            Row::Rest(_, rest) => _ = self.resting.insert(rest.stream),
            Row::Marker(marker) => self.last_marker = Some(format::printable(&marker.name)),
            Row::Loss(loss) => self.dropped = self.dropped.saturating_add(loss.count),
            _ => {}
        }
    }

    pub fn end_second(&mut self) {
        self.streams.retain(|number, (line, frames)| {
            let stats = StreamSummary::from_frames(&self.all_streams[*number], frames);
            let is_android_window = self.all_streams[*number].timing == Timing::FromIntendedVsync;
            line.empty_seconds = if frames.is_empty() { line.empty_seconds + 1 } else { 0 };
            if is_android_window && (1..ANDROID_POLL_S).contains(&line.empty_seconds) {
                return true;
            }
            line.is_idle =
                frames.is_empty() && (self.resting.contains(number) || is_android_window);
            frames.clear();
            line.push(stats.fps);
            // A window that has closed leaves the view.
            line.history.len() < 30 || line.history.iter().rev().take(30).any(Option::is_some)
        });
        self.resting.clear();
    }
}
