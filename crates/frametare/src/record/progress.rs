//! What the user sees while recording: a live view in a terminal, and plain lines elsewhere.

use std::{
    collections::{BTreeMap, VecDeque},
    path::Path,
    slice,
    sync::Arc,
    time::Duration,
};

use frametare_core::{Entry, Frame, FrameStats, Metric, Stream, Timing, Unit, metric::KindMetric};
use frametare_link::clock::Clock;
use frametare_report::format;

use super::{events::Events, live, terminal::Terminal};
use crate::{args::RecordArgs, output};

/// As many values as the widest sparkline shows.
const HISTORY: usize = 240;
/// A plain line, and a point of a stream's sparkline.
const BEAT: Duration = Duration::from_secs(1);
/// Far more than any display shows in a beat.
const MOST_FRAMES_IN_A_BEAT: usize = 20_000;

/// A line of the view.
pub struct Row {
    pub name: String,
    pub unit: Unit,
    /// The latest last. `None` is a slot with no value, or a second with no frame.
    pub history: VecDeque<Option<f64>>,
    pub missing_slots: u64,
    pub p95_ms: Option<f64>,
    /// Whether it is of a window that draws on demand, and had no frame in the last second.
    is_idle: bool,
}

impl Row {
    fn new(name: &str, unit: Unit) -> Self {
        Self {
            name: format::printable(name),
            unit,
            history: VecDeque::new(),
            missing_slots: 0,
            p95_ms: None,
            is_idle: false,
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
        self.history
            .back()
            .copied()
            .flatten()
            .map_or(format::UNKNOWN.into(), |value| format::value(value, self.unit))
    }
}

/// The recent past of a recording.
#[derive(Default)]
pub struct Recent {
    pub file: String,
    pub limit: Option<Duration>,
    pub dropped: u64,
    pub last_marker: Option<String>,
    metrics: Vec<Row>,
    stream_names: Vec<Arc<Stream>>,
    /// The streams that have had frames lately, with those of this beat.
    streams: BTreeMap<usize, (Row, Vec<Frame>)>,
}

impl Recent {
    /// Frames first, and the recorder's own cost last. A ledger shows only its totals.
    pub fn rows(&self) -> impl Iterator<Item = &Row> {
        let metrics = |own: bool| {
            self.metrics.iter().filter(move |row| {
                row.name.starts_with("recorder.") == own && KindMetric::parse(&row.name).is_none()
            })
        };
        self.streams.values().map(|(row, _)| row).chain(metrics(false)).chain(metrics(true))
    }

    fn take(&mut self, entry: Entry) {
        match entry {
            Entry::Metric(_, metric) => {
                let Metric { name, unit, .. } = &*metric;
                self.metrics.push(Row::new(name, *unit));
            }
            Entry::Published(number, published) => {
                let row = &mut self.metrics[number];
                (0..published.slots.min(HISTORY as u64))
                    .for_each(|_| row.push(published.value.ok()));
                row.missing_slots += published.value.map_or(published.slots, |_| 0);
            }
            Entry::Stream(number, stream) if number == self.stream_names.len() => {
                self.stream_names.push(stream)
            }
            Entry::Frame(number, frame) => {
                let (_, frames) = self.streams.entry(number).or_insert_with(|| {
                    (Row::new(&self.stream_names[number].name, Unit::Fps), Vec::new())
                });
                frames.extend((frames.len() < MOST_FRAMES_IN_A_BEAT).then_some(frame));
            }
            Entry::Marker(marker) => self.last_marker = Some(format::printable(&marker.name)),
            Entry::Dropped(dropped) => self.dropped = self.dropped.saturating_add(dropped.count),
            _ => {}
        }
    }

    fn end_beat(&mut self) {
        self.streams.retain(|number, (row, frames)| {
            let stats = FrameStats::of_stream(self.stream_names[*number].timing, frames.iter());
            row.is_idle =
                frames.is_empty() && self.stream_names[*number].timing == Timing::FromIntendedVsync;
            frames.clear();
            row.push(stats.fps);
            row.p95_ms = stats.p95_ms;
            // A window that has closed leaves the view.
            row.history.len() < 30 || row.history.iter().rev().take(30).any(Option::is_some)
        });
    }
}

enum Display {
    Quiet,
    Plain,
    Live(Terminal),
}

pub struct Progress {
    display: Display,
    recent: Recent,
    /// How many beats have ended.
    beats: u32,
}

impl Progress {
    pub fn new(args: &RecordArgs, path: &Path, clock: Clock, events: &Events) -> Self {
        let display = if args.quiet {
            Display::Quiet
        } else {
            Terminal::open(clock, events.clone()).map_or(Display::Plain, Display::Live)
        };
        if let Display::Plain = display {
            output::say(&format!("recording to {}", path.display()));
        }
        let recent = Recent {
            file: format::printable(&path.display().to_string()),
            limit: args.duration,
            ..Recent::default()
        };
        let mut progress = Self { display, recent, beats: 0 };
        progress.show(Duration::ZERO);
        progress
    }

    pub fn say(&self, message: &str) {
        if !matches!(self.display, Display::Quiet) {
            output::say(message);
        }
    }

    pub fn take(&mut self, entry: Entry) {
        // A warning is no progress: a run that has gone wrong should say so at once.
        if let Entry::Note(note) = &entry {
            output::warn(slice::from_ref(&note.text));
        }
        if !matches!(self.display, Display::Quiet) {
            self.recent.take(entry);
        }
    }

    /// When the display needs the recorder to wake. A plain line can wait until it does anyway.
    pub fn wake_at(&self) -> Duration {
        if matches!(self.display, Display::Live(_)) {
            BEAT * (self.beats + 1)
        } else {
            Duration::MAX
        }
    }

    pub fn is_due(&self, now: Duration) -> bool {
        now >= BEAT * (self.beats + 1)
    }

    pub fn show(&mut self, now: Duration) {
        let beats = now.div_duration_f64(BEAT) as u32;
        let is_new_beat = std::mem::replace(&mut self.beats, beats) < beats;
        if is_new_beat {
            self.recent.end_beat();
        }
        match &mut self.display {
            Display::Live(terminal) => {
                let has_keys = terminal.has_keys();
                terminal.draw(live::height(&self.recent), |buffer| {
                    live::render(&self.recent, now, has_keys, buffer)
                });
            }
            Display::Plain if is_new_beat => {
                let rows =
                    self.recent.rows().filter(|row| !row.name.starts_with("recorder.")).take(8);
                let dropped =
                    (self.recent.dropped > 0).then(|| format!("dropped {}", self.recent.dropped));
                let figures: Vec<_> = rows
                    .map(|row| format!("{} {}", row.name, row.latest()))
                    .chain(dropped)
                    .collect();
                output::say(&format!("{} s: {}", now.as_secs(), figures.join(", ")));
            }
            Display::Plain | Display::Quiet => {}
        }
    }
}
