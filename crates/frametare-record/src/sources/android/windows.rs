//! Polls the app's windows with `dumpsys gfxinfo`.
//!
//! The dump runs on the app's main thread, and thaws every frozen app. So it is made as seldom as
//! the rings allow.

use std::{
    collections::{BTreeMap, BTreeSet},
    io,
    time::Duration,
};

use frametare_core::{Event, NoteKind};

use super::{
    parse::{self, Framestats, Latency, LayerName},
    phone::Phone,
    stream::DeviceClock,
    window_ring::{USUAL_ROWS, WindowRing, WindowRings},
};

/// The time between dumps while no window needs more.
pub const SLOW_INTERVAL: Duration = Duration::from_secs(10);
const MIN_INTERVAL: Duration = Duration::from_millis(40);
/// A dump is due this long before a ring would be full, since other commands may delay it.
const MARGIN: Duration = Duration::from_millis(200);
/// A display at 60 Hz may go to 120 between two polls, unless it is known to have no such mode.
pub const FAST_REFRESH: Duration = Duration::from_nanos(1_000_000_000 / 120);

#[derive(Default)]
pub struct Windows {
    wants_frames: bool,
    /// The period of the display's fastest mode.
    fastest_refresh: Duration,
    rings: WindowRings,
    /// The device's time at the recording's zero, once it has told its time.
    pub zero_ns: Option<i128>,
    /// The last whole dump of each process.
    processes: BTreeMap<u32, LastDump>,
    /// How many rows this device's rings hold, once one has been seen full.
    ring_rows: Option<usize>,
    /// The processes that did not answer their last dump.
    unresponsive: BTreeSet<u32>,
}

struct LastDump {
    asked_at: Duration,
    /// The titles of its windows that hwui has drawn into.
    titles: Vec<String>,
    /// The most frames that one of its windows drew within [`SLOW_INTERVAL`].
    recent_frames: usize,
}

struct DumpAnswer {
    pid: u32,
    text: String,
    asked_at: Duration,
    answered_at: Duration,
}

impl Windows {
    pub fn new(wants_frames: bool, fastest_hz: Option<f64>) -> Self {
        let fastest_refresh =
            fastest_hz.map_or(FAST_REFRESH, |hz| Duration::from_secs_f64(1.0 / hz));
        Self { wants_frames, fastest_refresh, ..Self::default() }
    }

    /// How long the rings can be left alone if a window draws at the display's fastest rate.
    pub fn interval(&self) -> Duration {
        // The dump that failed was due, so the rings are nearly full when the app goes on.
        if self.unresponsive.iter().any(|pid| self.has_windows(*pid)) {
            return MARGIN / 2;
        }
        let refreshes = self.rings.live.iter().filter_map(|ring| ring.refresh);
        let full_after = refreshes.fold(self.fastest_refresh, Duration::min)
            * self.ring_rows.unwrap_or(USUAL_ROWS) as u32;
        (full_after - MARGIN.min(full_after.mul_f64(0.4))).clamp(MIN_INTERVAL, SLOW_INTERVAL)
    }

    /// Whether a window draws so much that its ring might not last for [`SLOW_INTERVAL`].
    pub fn is_busy(&self) -> bool {
        let few = self.ring_rows.unwrap_or(USUAL_ROWS) / 4;
        self.processes.values().any(|process| process.recent_frames > few)
    }

    /// Whether hwui draws into this layer, so that its frames come as a window's.
    pub fn draws_into(&self, layer: &LayerName) -> bool {
        self.processes
            .values()
            .flat_map(|process| &process.titles)
            .any(|title| layer.is_of_window(title))
    }

    pub fn has_windows(&self, pid: u32) -> bool {
        self.processes.get(&pid).is_some_and(|process| !process.titles.is_empty())
    }

    /// When a process last gave a whole dump.
    pub fn dumped_at(&self, pid: u32) -> Option<Duration> {
        self.processes.get(&pid).map(|process| process.asked_at)
    }

    /// The names of the streams that have had a frame.
    pub fn streams(&self) -> impl Iterator<Item = &str> {
        let writers = self.rings.live.iter().map(|ring| &ring.writer);
        writers.filter(|writer| writer.has_frames).map(|writer| &*writer.stream.name)
    }

    /// Forgets the processes that have ended.
    pub fn keep_only(&mut self, pids: &[u32]) {
        self.processes.retain(|pid, _| pids.contains(pid));
        self.rings.keep_only(|ring| pids.contains(&ring.pid));
    }

    /// Dumps these processes, takes their new frames, and returns what they printed.
    /// They go by id, since a name would match every user's copy of the app.
    pub fn dump(
        &mut self,
        phone: &Phone,
        pids: &[u32],
        now: &dyn Fn() -> Duration,
        out: &mut Vec<Event>,
    ) -> io::Result<String> {
        let rows = if self.wants_frames { " framestats" } else { "" };
        let mut texts = String::new();
        for &pid in pids {
            let asked_at = now();
            let text = phone.shell(&format!("dumpsys gfxinfo {pid}{rows}"))?;
            let answer = DumpAnswer { pid, text, asked_at, answered_at: now() };
            self.take(phone, &answer, out)?;
            texts += &answer.text;
        }
        Ok(texts)
    }

    fn take(&mut self, phone: &Phone, answer: &DumpAnswer, out: &mut Vec<Event>) -> io::Result<()> {
        let dump = Framestats::parse(&answer.text);
        let Some(uptime_ns) = dump.uptime_ns else { return Ok(()) };
        // It read its clock, to the millisecond, between the question and the answer.
        let [least, most] = [answer.answered_at, answer.asked_at]
            .map(|at| i128::from(uptime_ns) - at.as_nanos() as i128);
        let zero_ns = self.zero_ns.unwrap_or(most).clamp(least.min(most), most + 1_000_000);
        self.zero_ns = Some(zero_ns);
        // From Android 12 on, the app's main thread answers.
        if answer.text.contains("Failure while dumping") {
            if self.unresponsive.insert(answer.pid) {
                let text = format!(
                    "the app's main thread did not answer at {:.1} s",
                    answer.asked_at.as_secs_f64()
                );
                out.push(Event::note(answer.asked_at, text, NoteKind::Unresponsive));
            }
            return Ok(());
        }
        self.unresponsive.remove(&answer.pid);
        self.rings.dumps.push(
            answer.pid,
            uptime_ns,
            answer.answered_at.saturating_sub(answer.asked_at),
        );

        // Before Android 12 the rows have no period. With no layer, `--latency` prints only that.
        let mut rows = dump.windows.iter().flat_map(|window| &window.rows);
        let refresh = match rows.any(|row| row.refresh.is_none()) {
            true => Latency::parse(&phone.shell("dumpsys SurfaceFlinger --latency")?).pop(),
            false => None,
        };
        let clock = DeviceClock { zero_ns, now: answer.answered_at };
        let is_there = |ring: &WindowRing| {
            ring.pid != answer.pid || dump.windows.iter().any(|window| ring.belongs_to(window))
        };
        self.rings
            .live
            .iter()
            .filter(|ring| !is_there(ring))
            .for_each(|ring| ring.writer.report_closing(clock.now, out));
        self.rings.keep_only(is_there);
        for window in &dump.windows {
            self.rings.take(window, refresh.as_ref().map(|answer| answer.refresh), clock, out);
        }
        self.learn_ring_size(clock.now, out);

        let recent_frames = |window: &parse::Window| {
            window.all_vsyncs_ns.iter().filter(|ns| clock.is_within(SLOW_INTERVAL, **ns)).count()
        };
        let drawn = dump.windows.iter().filter(|window| !window.all_vsyncs_ns.is_empty());
        let dumped = LastDump {
            asked_at: answer.asked_at,
            titles: drawn.map(|window| window.title().into()).collect(),
            recent_frames: dump.windows.iter().map(recent_frames).max().unwrap_or(0),
        };
        self.processes.insert(answer.pid, dumped);
        Ok(())
    }

    fn learn_ring_size(&mut self, at: Duration, out: &mut Vec<Event>) {
        let seen = self.rings.live.iter().filter_map(|ring| ring.capacity()).max();
        let was_known = self.ring_rows.is_some();
        self.ring_rows = self.ring_rows.max(seen);
        if let Some(rows) = self.ring_rows.filter(|rows| !was_known && *rows < USUAL_ROWS / 2) {
            let text = format!(
                "this device keeps only {rows} frames of a window, so gfxinfo runs {:.0} times a second on the app's main thread. --frames surfaceflinger avoids that",
                1.0 / self.interval().as_secs_f64()
            );
            out.push(Event::warning(at, text));
        }
    }
}
