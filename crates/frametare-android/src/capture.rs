//! One app's capture: what to ask the device, and when.

use std::{
    collections::BTreeSet,
    io,
    thread::{self, JoinHandle},
    time::Duration,
};

use frametare_core::{
    Event, LossFacts, Marker, Metric, NoteKind, RawEvent, RecordKinds, SourceInterval, metric::*,
};
use serde_json::json;

use crate::{
    AndroidError, Phone,
    frames::Frames,
    gpu::{Driver, LeakLog},
    parse::{self, Caches, Meminfo},
    processes::{Identity, Processes},
    samples::Stamp,
};

/// Where frames are read.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum FrameSource {
    /// Each window and each layer that produces any.
    #[default]
    Auto,
    /// Windows only.
    Gfxinfo,
    /// Layers only.
    SurfaceFlinger,
}

/// What to record.
#[derive(Clone, Debug)]
pub struct Settings {
    /// The app's package name.
    pub package: String,
    /// Where its frames are read.
    pub frames: FrameSource,
    /// The layers with this in their name, in the place of those that look like the app's.
    pub layer: Option<String>,
    /// How often to run `dumpsys meminfo`, if at all.
    pub meminfo_every: Option<Duration>,
    /// Those of [`Settings::METRICS`] that are wanted, or none for all.
    pub metrics: Vec<String>,
    /// How often the metrics are read.
    pub source_interval: SourceInterval,
}

impl Settings {
    /// The metrics that can be left out, so that the phone has less to do.
    pub const METRICS: [Metric; 5] =
        [PROCESS_CPU, PROCESS_MEMORY, PROCESS_GPU, ANDROID_DEVICE_GPU, ANDROID_DRIVER_MEMORY];

    fn wants(&self, metric: &Metric) -> bool {
        is_chosen(&self.metrics, metric)
    }
}

/// When each thing is next read.
#[derive(Clone, Copy)]
struct Schedule {
    frames: Duration,
    metrics: Duration,
    log: Duration,
    meminfo: Duration,
}

impl Schedule {
    fn next(self) -> Duration {
        self.frames.min(self.metrics).min(self.log).min(self.meminfo)
    }

    fn postpone_to(&mut self, earliest: Duration) {
        for due in [&mut self.frames, &mut self.metrics, &mut self.log, &mut self.meminfo] {
            *due = earliest.max(*due);
        }
    }
}

/// Polls one app.
pub struct Capture {
    phone: Phone,
    settings: Settings,
    frames: Frames,
    processes: Processes,
    driver: Driver,
    leaks: LeakLog,
    /// The app's main process. `None` while the app or the device is away.
    main: Option<Identity>,
    epoch: u32,
    is_away: bool,
    /// It can take a second, for which the rings cannot wait.
    meminfo: Option<JoinHandle<Vec<Meminfo>>>,
    kinds: BTreeSet<String>,
    chosen: BTreeSet<String>,
    due: Schedule,
}

impl Capture {
    /// Checks that the app is there, and finds out what the device can tell.
    ///
    /// # Errors
    /// If the app is not running, its layer does not exist, or adb fails.
    pub fn new(phone: Phone, settings: Settings) -> Result<Self, AndroidError> {
        phone.find(&settings.package)?;
        if let Some(part) = &settings.layer
            && !parse::layers(&phone.shell("dumpsys SurfaceFlinger --list")?)
                .any(|name| name.contains(part))
        {
            return Err(AndroidError::NoSuchLayer(part.clone()));
        }
        let (driver, leaks) =
            (Driver::probe(&phone, |metric| settings.wants(metric))?, LeakLog::from_now(&phone)?);
        let due = Schedule {
            frames: Duration::ZERO,
            metrics: Duration::ZERO,
            log: LeakLog::READ_EVERY,
            meminfo: settings.meminfo_every.map_or(Duration::MAX, |_| Duration::ZERO),
        };
        Ok(Self {
            phone,
            settings,
            frames: Frames::default(),
            processes: Processes::default(),
            driver,
            leaks,
            main: None,
            epoch: 0,
            is_away: false,
            meminfo: None,
            kinds: BTreeSet::new(),
            chosen: BTreeSet::new(),
            due,
        })
    }

    /// Polls until `wait(timeout)` returns false. `wait` may block for up to `timeout`.
    ///
    /// `now` is the recording's clock. The detail `frames_from` comes by itself, whenever it changes.
    pub fn poll_while(
        mut self,
        now: &dyn Fn() -> Duration,
        wait: impl Fn(Duration) -> bool,
        deliver: impl Fn(Vec<Event>),
    ) {
        // Many devices lack the others, which show as missing only if they were asked for by name.
        let expected = Settings::METRICS.into_iter().filter(|metric| {
            self.settings.wants(metric)
                && ([PROCESS_CPU, PROCESS_MEMORY].contains(metric)
                    || !self.settings.metrics.is_empty())
        });
        deliver(expected.map(Event::expect).collect());
        while wait(self.due.next().saturating_sub(now())) {
            _ = self.step(now, &deliver);
        }
        // The rings and the log still hold the last moments.
        let end = now();
        self.due = Schedule {
            frames: Duration::ZERO,
            metrics: Duration::MAX,
            log: Duration::ZERO,
            meminfo: Duration::MAX,
        };
        let has_answered = self.step(now, &|mut events| {
            for event in &mut events {
                if let Event::Census(census) = event {
                    census.at = end.saturating_sub(Duration::from_millis(100))
                }
            }
            deliver(events);
        });
        if !has_answered {
            let reason = "the device was away at the end, with however many frames it had drawn";
            let facts = LossFacts::of(RecordKinds::FRAMES | RecordKinds::CENSUSES);
            deliver(vec![Event::loss(end, 1, reason, facts)]);
        } else if self.chosen.is_empty() && !self.is_away && self.epoch <= 1 {
            let text = "no frames came, so the app was idle: its screen was still, or it was not in front. If it was drawing, name its layer with --layer";
            deliver(vec![Event::warning(end, text)]);
        }
    }

    /// Says whether the device answered.
    fn step(&mut self, now: &dyn Fn() -> Duration, deliver: &dyn Fn(Vec<Event>)) -> bool {
        let mut events = Vec::new();
        let polled = self.poll(now, &mut events);
        if let Err(error) = &polled {
            let why = format!("the device stopped answering ({error})");
            self.lose_app(NoteKind::DeviceAway, &why, now(), &mut events);
            self.due.postpone_to(now() + Duration::from_millis(250));
        }
        deliver(events);
        let known = self.chosen.len();
        self.chosen.extend(self.frames.chosen().take(16_usize.saturating_sub(known)));
        if self.chosen.len() > known {
            let sources = Vec::from_iter(self.chosen.iter().cloned()).join("; ");
            deliver(vec![Event::Detail("frames_from".into(), sources)]);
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
        }
        if self.due.frames <= start {
            self.due.frames = start + self.frames.wait();
            let caches = Caches::parse(&self.frames.poll(&self.phone, &self.settings, now, out)?);
            if let Some(mut caches) = caches.filter(|_| self.main.is_some()) {
                // hwui does not list a kind that it has none of.
                self.kinds
                    .iter()
                    .for_each(|kind| _ = caches.kinds.entry(kind.clone()).or_insert((0, Some(0))));
                self.kinds = caches.kinds.keys().take(64).cloned().collect();
                out.extend(self.stamp(now()).of_caches(&caches));
            }
        }
        if self.due.log <= start {
            self.due.log = start + LeakLog::READ_EVERY;
            let stamp = self.stamp(start);
            self.leaks.read(&self.phone, stamp, out)?;
        }
        if let Some(every) = self.settings.meminfo_every.filter(|_| self.due.meminfo <= start) {
            self.due.meminfo = start + every;
            self.start_meminfo(start, out);
        }
        self.collect_meminfo(now(), out);
        Ok(())
    }

    fn poll_metrics(&mut self, now: &dyn Fn() -> Duration, out: &mut Vec<Event>) -> io::Result<()> {
        let Some(app) = self.processes.read(&self.phone, &self.settings.package, now())? else {
            self.lose_app(NoteKind::AppGone, "the app is not running", now(), out);
            return Ok(());
        };
        if self.main.replace(app.main) != Some(app.main) {
            self.epoch += 1;
            let text = format!("the app is back, as process {}", app.main.pid);
            out.extend((self.epoch > 1).then(|| Event::note(now(), text, NoteKind::Back)));
        }
        self.is_away = false;
        self.leaks.pids.extend(&self.processes.pids);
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

    fn start_meminfo(&mut self, at: Duration, out: &mut Vec<Event>) {
        if self.main.is_some() && self.meminfo.is_none() {
            out.push(Event::Marker(Marker { at, name: "meminfo forces a GC".into() }));
            let (phone, pids) = (self.phone.clone(), self.processes.pids.clone());
            let read =
                move |pid| Meminfo::parse(&phone.shell(&format!("dumpsys meminfo {pid}")).ok()?);
            // A sum that lacks a process is no reading.
            self.meminfo = Some(thread::spawn(move || {
                pids.into_iter().map(read).collect::<Option<_>>().unwrap_or_default()
            }));
        }
    }

    fn collect_meminfo(&mut self, at: Duration, out: &mut Vec<Event>) {
        let finished = self.meminfo.take_if(|thread| thread.is_finished());
        let all = finished
            .and_then(|thread| thread.join().ok())
            .filter(|_| self.main.is_some())
            .unwrap_or_default();
        let pss = all.iter().map(|it| it.pss_bytes).reduce(u64::saturating_add);
        let graphics = all.iter().filter_map(|it| it.graphics_bytes).reduce(u64::saturating_add);
        let values = [(ANDROID_PSS, pss), (ANDROID_GRAPHICS, graphics)].into_iter();
        out.extend(
            values.filter_map(|(metric, bytes)| Some(self.stamp(at).of(metric, bytes? as f64))),
        );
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
