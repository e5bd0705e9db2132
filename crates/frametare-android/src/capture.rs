//! One app's capture: what to ask the device, and when.

use std::{collections::BTreeSet, io, time::Duration};

use frametare_core::{
    Event, LossFacts, Marker, Metric, NoteKind, RawEvent, RecordKinds, SourceInterval, metric::*,
};
use serde_json::json;

use crate::{
    AndroidError, Phone, Settings,
    background::BackgroundReading,
    conditions,
    frames::{Frames, Poll},
    gpu::{Driver, LeakLog},
    parse::{self, Meminfo},
    processes::{Identity, Processes},
    samples::{CacheSamples, Stamp},
};

/// The detail that names the streams, and where each is from.
pub(crate) const FRAMES_FROM: &str = "frames_from";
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

/// Polls one app.
pub struct Capture {
    phone: Phone,
    settings: Settings,
    frames: Frames,
    processes: Processes,
    driver: Driver,
    /// `None` on a device whose hwui writes no leak dump.
    leaks: Option<LeakLog>,
    /// The app's main process. `None` while the app or the device is away.
    main: Option<Identity>,
    epoch: u32,
    is_away: bool,
    meminfo: BackgroundReading,
    conditions: BackgroundReading,
    caches: CacheSamples,
    chosen: BTreeSet<String>,
    due: Schedule,
}

impl Capture {
    /// Checks that the app is there, and finds out what the device can tell.
    ///
    /// # Errors
    /// If the app is not running, or adb fails. Also if its layer does not exist, unless
    /// [`Phone::launch`] has started the app, whose surfaces come later than its process.
    pub fn new(phone: Phone, settings: Settings) -> Result<Self, AndroidError> {
        phone.find(&settings.package)?;
        let was_launched = phone.state().was_launched;
        if let Some(part) = settings.layer.as_ref().filter(|_| !was_launched)
            && !parse::layers(&phone.shell("dumpsys SurfaceFlinger --list")?)
                .any(|name| name.contains(part))
        {
            return Err(AndroidError::NoSuchLayer(part.clone()));
        }
        let driver = Driver::probe(&phone, |metric| settings.wants(metric))?;
        let leaks = LeakLog::from_now(&phone)?;
        phone.state().commands.clear_costs();
        let wants_conditions = CONDITION_METRICS.iter().any(|metric| settings.wants(metric));
        Ok(Self {
            frames: Frames::new(settings.frames),
            processes: Processes::default(),
            driver,
            main: None,
            epoch: 0,
            is_away: false,
            meminfo: BackgroundReading::every(settings.meminfo_every),
            conditions: BackgroundReading::every(wants_conditions.then_some(CONDITIONS_INTERVAL)),
            caches: CacheSamples::default(),
            chosen: BTreeSet::new(),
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

    /// Polls until `wait(timeout)` returns false. `wait` may block for up to `timeout`.
    ///
    /// `now` is the recording's clock. The detail `frames_from` comes by itself, whenever it changes.
    pub fn poll_while(
        self,
        now: &dyn Fn() -> Duration,
        wait: impl Fn(Duration) -> bool,
        deliver: impl Fn(Vec<Event>),
    ) {
        _ = self.poll_to_end(now, wait, deliver);
    }

    /// [`Capture::poll_while`]. It fails if the layer that was asked for never appeared.
    pub(crate) fn poll_to_end(
        mut self,
        now: &dyn Fn() -> Duration,
        wait: impl Fn(Duration) -> bool,
        deliver: impl Fn(Vec<Event>),
    ) -> Result<(), AndroidError> {
        deliver(self.first_events());
        while wait(self.next_due().saturating_sub(now())) {
            _ = self.step(now, &deliver);
        }
        // The rings and the log still hold the last moments.
        let end = now();
        self.frames.make_all_due();
        self.due = Schedule { metrics: Duration::MAX, ..Schedule::default() };
        self.meminfo.due = Duration::MAX;
        self.conditions.due = Duration::MAX;
        let has_answered = self.step(now, &|mut events| {
            for event in &mut events {
                if let Event::Census(census) = event {
                    census.at = end.saturating_sub(Duration::from_millis(100))
                }
            }
            deliver(events);
        });
        let absent_layer = self.settings.layer.filter(|_| !self.frames.has_found_layer());
        if !has_answered {
            let reason = "the device was away at the end, with however many frames it had drawn";
            let facts = LossFacts::of(RecordKinds::FRAMES | RecordKinds::CENSUSES);
            deliver(vec![Event::loss(end, 1, reason, facts)]);
        } else if let Some(part) = absent_layer {
            let error = AndroidError::NoSuchLayer(part);
            deliver(vec![Event::warning(end, error.to_string())]);
            return Err(error);
        } else if self.chosen.is_empty() && !self.is_away && self.epoch <= 1 {
            let text = "no frames came, so the app was idle: its screen was still, or it was not in front. If it was drawing, name its layer with --layer";
            deliver(vec![Event::warning(end, text)]);
        }
        Ok(())
    }

    fn first_events(&self) -> Vec<Event> {
        // Many devices lack the others, which show as missing only if they were asked for by name.
        let is_expected = |metric: &&Metric| {
            let is_everywhere = [PROCESS_CPU, PROCESS_MEMORY].contains(metric);
            self.settings.wants(metric) && (is_everywhere || !self.settings.metrics.is_empty())
        };
        let metrics = Settings::METRICS;
        let expected = metrics.iter().chain(CONDITION_METRICS).filter(is_expected).cloned();
        let other_copy = self.phone.state().user.filter(|user| !user.is_current).map(|user| {
            let text = format!(
                "the app is running only for user {}, as in a work profile, so that copy is recorded",
                user.id
            );
            Event::warning(Duration::ZERO, text)
        });
        expected.map(Event::expect).chain(other_copy).collect()
    }

    fn next_due(&self) -> Duration {
        let Schedule { metrics, log, retry, .. } = self.due;
        let times = [metrics, log, self.frames.due(), self.meminfo.due, self.conditions.due];
        times.into_iter().fold(Duration::MAX, Duration::min).max(retry)
    }

    /// Says whether the device answered.
    fn step(&mut self, now: &dyn Fn() -> Duration, deliver: &dyn Fn(Vec<Event>)) -> bool {
        let mut events = Vec::new();
        let polled = self.poll(now, &mut events);
        if let Err(error) = &polled {
            let why = format!("the device stopped answering ({error})");
            self.lose_app(NoteKind::DeviceAway, &why, now(), &mut events);
            self.due.retry = now() + RETRY_INTERVAL;
        }
        if self.due.costs <= now() {
            self.due.costs = now() + COSTS_INTERVAL;
            events.extend(self.phone.state().commands.details());
        }
        if !events.is_empty() {
            deliver(events);
        }
        let known = self.chosen.len();
        self.chosen.extend(self.frames.chosen().take(16_usize.saturating_sub(known)));
        if self.chosen.len() > known {
            let sources = Vec::from_iter(self.chosen.iter().cloned()).join("; ");
            deliver(vec![Event::Detail(FRAMES_FROM.into(), sources)]);
        }
        polled.is_ok()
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
        let Some(app) = self.processes.read(&self.phone, &self.settings.package, now())? else {
            self.lose_app(NoteKind::AppGone, "the app is not running", now(), out);
            return Ok(());
        };
        if self.main.replace(app.main) != Some(app.main) {
            self.epoch += 1;
            self.frames.start_again();
            let text = format!("the app is back, as process {}", app.main.pid);
            out.extend((self.epoch > 1).then(|| Event::note(now(), text, NoteKind::Back)));
        }
        self.is_away = false;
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
        out.extend(values.filter_map(|(metric, value)| Some(stamp.of(metric, value?))));
        let of_driver = self.driver.read(&self.phone, &self.processes.pids, &app, self.epoch)?;
        out.extend(
            of_driver.into_iter().map(|(metric, value)| self.stamp(now()).of(metric, value)),
        );
        Ok(())
    }

    fn poll_in_background(&mut self, at: Duration, out: &mut Vec<Event>) {
        let of_app = self.meminfo.collect().into_iter().filter(|_| self.main.is_some());
        out.extend(of_app.map(|(metric, value)| self.stamp(at).of(metric, value)));
        let of_device = Stamp { at, epoch: 0, pid: 0 };
        let values = self.conditions.collect().into_iter();
        out.extend(values.map(|(metric, value)| of_device.of(metric, value)));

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

    fn lose_app(&mut self, kind: NoteKind, why: &str, at: Duration, out: &mut Vec<Event>) {
        self.main = None;
        self.processes.forget();
        if !std::mem::replace(&mut self.is_away, true) {
            let text = format!(
                "at {:.1} s {why}; its slots are missing until it is back",
                at.as_secs_f64()
            );
            out.push(Event::note(at, text, kind));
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
    let pss = all.iter().map(|it| it.pss_bytes).reduce(u64::saturating_add);
    let graphics = all.iter().filter_map(|it| it.graphics_bytes).reduce(u64::saturating_add);
    let values = [(ANDROID_PSS, pss), (ANDROID_GRAPHICS, graphics)].into_iter();
    values.filter_map(|(metric, bytes)| Some((metric, bytes? as f64))).collect()
}
