//! Polls one app: what to ask the device, and when.

use std::{
    collections::BTreeSet,
    io,
    sync::mpsc::{Receiver, RecvTimeoutError},
    time::Duration,
};

use frametare_core::{
    Event, Loss, Marker, Metric, RawEvent, RecordKinds, SourceInterval, catalogue::*,
};
use serde_json::json;

use super::{
    background::BackgroundReading,
    cache_samples::CacheSamples,
    conditions,
    error::AndroidError,
    frames::{Frames, Poll},
    gpu::{Driver, LeakLog},
    parse::{self, Meminfo},
    phone::Phone,
    presence::Presence,
    processes::{ProcessIdentity, Processes},
    settings::{Settings, metrics},
};
use crate::{
    source::{Message, Notice, Sink},
    sources::phone::Stamp,
};

/// The detail that names the streams, and where each is from.
const FRAMES_FROM: &str = "frames_from";
const MIN_COMMIT_INTERVAL: Duration = Duration::from_millis(400);
const RETRY_INTERVAL: Duration = Duration::from_millis(250);
/// How often the commands' costs are brought up to date, so that a recording that is cut short has them.
const COSTS_INTERVAL: Duration = Duration::from_secs(15);

/// When each thing is next done. Frames and background readings keep their own times.
#[derive(Default)]
struct Schedule {
    metrics: Duration,
    log: Duration,
    costs: Duration,
    /// Nothing is asked before this, after a failure.
    retry: Duration,
}

pub struct AppPoller {
    phone: Phone,
    settings: Settings,
    frames: Frames,
    processes: Processes,
    driver: Driver,
    /// `None` on a device whose hwui writes no leak dump.
    leaks: Option<LeakLog>,
    /// The app's main process. `None` while the app or the device is away.
    main: Option<ProcessIdentity>,
    epoch: u32,
    presence: Presence,
    committed_at: Duration,
    meminfo: BackgroundReading,
    conditions: BackgroundReading,
    caches: CacheSamples,
    chosen: BTreeSet<String>,
    has_warned_of_helpers: bool,
    due: Schedule,
}

impl AppPoller {
    /// Checks that the app is there, and finds out what the device can tell.
    pub fn new(phone: Phone, settings: Settings) -> Result<Self, AndroidError> {
        phone.check_running(&settings.package)?;
        // The surfaces of an app that has just been launched come later than its process.
        if let Some(part) = settings.layer.as_ref().filter(|_| !settings.launch)
            && !parse::layers(&phone.shell("dumpsys SurfaceFlinger --list")?)
                .any(|name| name.contains(part))
        {
            return Err(AndroidError::NoSuchLayer(part.clone()));
        }
        let driver = Driver::probe(&phone, |metric| settings.wants(metric))?;
        let leaks = LeakLog::from_now(&phone)?;
        let fastest_hz = parse::fastest_mode_hz(&phone.shell("dumpsys display")?);
        phone.state().commands.clear_costs();
        let wants_conditions = CONDITION_METRICS.iter().any(|metric| settings.wants(metric));
        Ok(Self {
            frames: Frames::new(settings.frames, fastest_hz),
            processes: Processes::default(),
            driver,
            main: None,
            epoch: 0,
            presence: Presence::default(),
            committed_at: Duration::ZERO,
            meminfo: BackgroundReading::every(settings.meminfo_every),
            conditions: BackgroundReading::every(wants_conditions.then_some(CONDITIONS_INTERVAL)),
            caches: CacheSamples::default(),
            chosen: BTreeSet::new(),
            has_warned_of_helpers: false,
            due: Schedule {
                log: leaks.as_ref().map_or(Duration::MAX, |_| LeakLog::READ_EVERY),
                costs: COSTS_INTERVAL,
                ..Schedule::default()
            },
            leaks,
            phone,
            settings,
        })
    }

    /// Polls until the sender of `stop` is dropped. Fails if the layer that was asked for never appeared.
    pub fn run(
        mut self,
        now: &dyn Fn() -> Duration,
        stop: &Receiver<()>,
        sink: &Sink,
    ) -> Result<(), AndroidError> {
        sink.events(self.first_events());
        while stop.recv_timeout(self.next_due().saturating_sub(now()))
            == Err(RecvTimeoutError::Timeout)
        {
            let (events, _) = self.step(now);
            self.send(events, now(), sink);
        }
        // The rings and the log still hold the last moments.
        let end = now();
        self.frames.make_all_due();
        self.due = Schedule { metrics: Duration::MAX, ..Schedule::default() };
        self.meminfo.due = Duration::MAX;
        self.conditions.due = Duration::MAX;
        let (mut events, has_answered) = self.step(now);
        for event in &mut events {
            if let Event::Census(census) = event {
                census.at = end.saturating_sub(Duration::from_millis(100))
            }
        }
        self.send(events, now(), sink);
        let absent_layer = self.settings.layer.filter(|_| !self.frames.layers.has_found_any());
        if !has_answered {
            let reason = "the device was away at the end, with however many frames it had drawn";
            let kinds = RecordKinds::FRAMES | RecordKinds::CENSUSES;
            sink.events(vec![Event::Loss(Loss::new(end, 1, reason, kinds))]);
        } else if let Some(part) = absent_layer {
            let error = AndroidError::NoSuchLayer(part);
            sink.events(vec![Event::warning(end, error.to_string())]);
            return Err(error);
        } else if self.chosen.is_empty() && self.main.is_some() && self.epoch == 1 {
            let text = "no frames came, so the app was idle: its screen was still, or it was not in front. If it was drawing, name its layer with --layer";
            sink.events(vec![Event::warning(end, text)]);
        }
        Ok(())
    }

    fn first_events(&self) -> Vec<Event> {
        // Many devices lack the others, which show as missing only if they were asked for by name.
        let is_expected = |metric: &Metric| {
            let is_everywhere = [PROCESS_CPU, PROCESS_MEMORY].contains(metric);
            self.settings.wants(metric) && (is_everywhere || !self.settings.metrics.is_empty())
        };
        let expected = metrics().into_iter().filter(is_expected);
        let other_copy = self.phone.state().user.filter(|user| !user.is_current).map(|user| {
            let text = format!(
                "the app is running only for user {}, as in a work profile, so that copy is recorded",
                user.id
            );
            Event::warning(Duration::ZERO, text)
        });
        expected.map(|metric| Event::Metric(metric.into())).chain(other_copy).collect()
    }

    fn next_due(&self) -> Duration {
        let Schedule { metrics, log, retry, .. } = self.due;
        let times = [metrics, log, self.frames.due(), self.meminfo.due, self.conditions.due];
        times.into_iter().fold(Duration::MAX, Duration::min).max(retry)
    }

    /// Returns the new events, and whether the device answered.
    fn step(&mut self, now: &dyn Fn() -> Duration) -> (Vec<Event>, bool) {
        let mut events = Vec::new();
        let polled = self.poll(now, &mut events);
        if let Err(error) = &polled {
            self.main = None;
            self.processes.forget();
            self.presence.on_failure(error, now(), &mut events);
            self.due.retry = now() + RETRY_INTERVAL;
        }
        if self.due.costs <= now() {
            self.due.costs = now() + COSTS_INTERVAL;
            events.extend(self.phone.state().commands.details());
        }
        (events, polled.is_ok())
    }

    fn send(&mut self, events: Vec<Event>, now: Duration, sink: &Sink) {
        // A window's frames have waited in its ring for most of the second that a crash may lose.
        let was_held = events.iter().any(|event| matches!(event, Event::Breakdown(..)));
        if !events.is_empty() {
            sink.events(events);
        }
        if was_held && now >= self.committed_at + MIN_COMMIT_INTERVAL {
            self.committed_at = now;
            sink.send(Message::Commit);
        }
        let known = self.chosen.len();
        self.chosen.extend(self.frames.chosen().take(16_usize.saturating_sub(known)));
        if self.chosen.len() > known {
            let sources = Vec::from_iter(self.chosen.iter().cloned()).join("; ");
            sink.send(Message::Notice(Notice::Progress(format!("frames from {sources}"))));
            sink.events(vec![Event::Detail(FRAMES_FROM.into(), sources)]);
        }
    }

    fn poll(&mut self, now: &dyn Fn() -> Duration, out: &mut Vec<Event>) -> io::Result<()> {
        let start = now();
        if self.due.metrics <= start {
            // A little before the end of each slot, so that jitter moves none across one.
            let SourceInterval(every) = self.settings.source_interval;
            let polls = (start + every / 2).as_nanos() / every.as_nanos().max(1) + 1;
            self.due.metrics = Duration::from_nanos_u128(polls * every.as_nanos()) - every / 4;
            self.poll_metrics(now, out)?;
        } else if self.due.metrics == Duration::MAX && self.main.is_none() {
            // At the end, this shows whether the device is there.
            self.processes.find(&self.phone, &self.settings.package, start)?;
        }
        let Self { phone, settings, processes, .. } = self;
        let caches = self.frames.poll(&mut Poll { phone, settings, processes, now, out })?;
        if let Some(caches) = caches.filter(|_| self.main.is_some()) {
            self.caches.push(caches, self.stamp(now()), out);
        }
        let stamp = self.stamp(start);
        if let Some(leaks) = self.leaks.as_mut().filter(|_| self.due.log <= start) {
            self.due.log = start + LeakLog::READ_EVERY;
            leaks.read(&self.phone, stamp, out)?;
        }
        self.poll_in_background(now(), out);
        Ok(())
    }

    fn poll_metrics(&mut self, now: &dyn Fn() -> Duration, out: &mut Vec<Event>) -> io::Result<()> {
        let app = self.processes.read(&self.phone, &self.settings.package, now())?;
        let previous = std::mem::replace(&mut self.main, app.as_ref().map(|app| app.main));
        self.presence.on_answer(self.main, now(), out);
        let Some(app) = app else { return Ok(()) };
        if self.main != previous {
            self.epoch += 1;
            self.frames.start_again();
        }
        if app.has_lost_cpu_time
            && self.settings.wants(&PROCESS_CPU)
            && !std::mem::replace(&mut self.has_warned_of_helpers, true)
        {
            let text = format!(
                "a helper process of the app has ended. Up to {:.1} s of the work of each that ends is missing from process.cpu; a shorter --source-interval loses less",
                self.settings.source_interval.0.as_secs_f64()
            );
            out.push(Event::warning(now(), text));
        }
        self.leaks.iter_mut().for_each(|leaks| leaks.pids.extend(&self.processes.pids));
        let (stamp, memory_bytes) = (self.stamp(now()), app.memory_bytes.map(|bytes| bytes as f64));
        let fields = json!({ "uptime_s": app.uptime_s, "processes": app.processes, "cpu_percent": app.cpu_percent, "memory_bytes": app.memory_bytes });
        out.push(Event::Raw(RawEvent {
            arrived: stamp.at,
            channel: ANDROID_APP.into(),
            epoch: self.epoch,
            key: Some((app.uptime_s * 1e3) as i64),
            fields: fields.to_string(),
            policy: None,
        }));
        let values = [(PROCESS_CPU, app.cpu_percent), (PROCESS_MEMORY, memory_bytes)]
            .into_iter()
            .filter(|(metric, _)| self.settings.wants(metric));
        out.extend(values.filter_map(|(metric, value)| Some(stamp.sample(metric, value?))));
        let values = self.driver.read(&self.phone, &self.processes.pids, &app, self.epoch)?;
        let stamp = self.stamp(now());
        out.extend(values.into_iter().map(|(metric, value)| stamp.sample(metric, value)));
        Ok(())
    }

    fn poll_in_background(&mut self, at: Duration, out: &mut Vec<Event>) {
        let app_values = self.meminfo.collect().into_iter().filter(|_| self.main.is_some());
        out.extend(app_values.map(|(metric, value)| self.stamp(at).sample(metric, value)));

        let values = self.conditions.collect().into_iter();
        out.extend(values.map(|(metric, value)| Stamp::whole_device(at).sample(metric, value)));

        if self.meminfo.take_turn(at) && self.main.is_some() {
            out.push(Event::Marker(Marker { at, name: "meminfo forces a GC".into() }));
            let (phone, pids) = (self.phone.clone(), self.processes.pids.clone());
            self.meminfo.start(move || read_meminfo(&phone, &pids));
        }
        if self.conditions.take_turn(at) {
            let (phone, choice) = (self.phone.clone(), self.settings.metrics.clone());
            self.conditions.start(move || conditions::read(&phone, &choice));
        }
    }

    fn stamp(&self, at: Duration) -> Stamp {
        Stamp { at, epoch: self.epoch, pid: self.main.map_or(0, |main| main.pid) }
    }
}

fn read_meminfo(phone: &Phone, pids: &[u32]) -> Vec<(Metric, f64)> {
    let read = |pid| Meminfo::parse(&phone.shell(&format!("dumpsys meminfo {pid}")).ok()?);
    // A sum that lacks a process is no reading.
    let all: Vec<_> = pids.iter().map(read).collect::<Option<_>>().unwrap_or_default();
    let pss = all.iter().map(|meminfo| meminfo.pss_bytes).reduce(u64::saturating_add);
    let graphics =
        all.iter().filter_map(|meminfo| meminfo.graphics_bytes).reduce(u64::saturating_add);
    let values = [(ANDROID_PSS, pss), (ANDROID_GRAPHICS, graphics)].into_iter();
    values.filter_map(|(metric, bytes)| Some((metric, bytes? as f64))).collect()
}
