//! One app's capture: what to ask the device, and when.

use std::{
    collections::BTreeSet,
    io,
    thread::{self, JoinHandle},
    time::Duration,
};

use frametare_core::{Dropped, Marker, Metric, Note, RawEvent, Record, SourceInterval, metric::*};
use serde_json::json;

use crate::{
    AndroidError, Phone,
    frames::Frames,
    gpu::{Driver, LeakLog},
    parse::{self, Caches, Meminfo},
    processes::Processes,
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
    /// The app.
    pub package: String,
    /// Where its frames are read.
    pub frames: FrameSource,
    /// The layers with this in their name, in the place of those that look like the app's.
    pub layer: Option<String>,
    /// How often to run `dumpsys meminfo`, if at all.
    pub meminfo_every: Option<Duration>,
    /// Those of [`Settings::METRICS`] that are wanted, or none for all.
    pub metrics: Vec<String>,
    /// How often those are read.
    pub source_interval: SourceInterval,
}

impl Settings {
    /// What can be left out, to spare the phone.
    pub const METRICS: [Metric; 5] =
        [PROCESS_CPU, PROCESS_MEMORY, PROCESS_GPU, ANDROID_DEVICE_GPU, ANDROID_DRIVER_MEMORY];

    fn wants(&self, metric: &Metric) -> bool {
        self.metrics.is_empty() || self.metrics.iter().any(|name| *name == metric.name)
    }
}

/// What a capture has to say.
#[derive(Debug)]
pub enum Update {
    /// For the recording.
    Records(Vec<Record>),
    /// All the windows and layers that have given frames, each with its source. It comes when they change.
    FramesFrom(String),
}

/// Polls one app.
pub struct Capture {
    phone: Phone,
    settings: Settings,
    frames: Frames,
    processes: Processes,
    driver: Driver,
    leaks: LeakLog,
    /// The main process's id and start. `None` while the app or the device is away.
    main: Option<(u32, u64)>,
    epoch: u32,
    is_away: bool,
    /// It can take a second, for which the rings cannot wait.
    meminfo: Option<JoinHandle<Vec<Meminfo>>>,
    kinds: BTreeSet<String>,
    chosen: BTreeSet<String>,
    /// When frames, metrics, the log and meminfo are next read.
    due: [Duration; 4],
}

impl Capture {
    /// Checks that the app is there, and finds out what the device can tell.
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
        let due = [
            Duration::ZERO,
            Duration::ZERO,
            LeakLog::READ_EVERY,
            settings.meminfo_every.map_or(Duration::MAX, |_| Duration::ZERO),
        ];
        let (frames, processes, kinds, chosen) = Default::default();
        Ok(Self {
            phone,
            settings,
            frames,
            processes,
            driver,
            leaks,
            main: None,
            epoch: 0,
            is_away: false,
            meminfo: None,
            kinds,
            chosen,
            due,
        })
    }

    /// Polls until `wait` says to stop, which it is given the longest time to think over. `now` is the recording's clock.
    pub fn run(
        mut self,
        now: &dyn Fn() -> Duration,
        wait: impl Fn(Duration) -> bool,
        deliver: impl Fn(Update),
    ) {
        let expected = Settings::METRICS.into_iter().enumerate().filter(|(place, metric)| {
            self.settings.wants(metric) && (*place < 2 || !self.settings.metrics.is_empty())
        });
        deliver(Update::Records(
            expected.map(|(_, metric)| Record::Expect(metric.into())).collect(),
        ));
        while wait(self.due.into_iter().min().unwrap_or_default().saturating_sub(now())) {
            _ = self.step(now, &deliver);
        }
        // The rings and the log still hold the last moments.
        let end = now();
        self.due = [Duration::ZERO, Duration::MAX, Duration::ZERO, Duration::MAX];
        let has_answered = self.step(now, &|update| match update {
            Update::Records(mut records) => {
                records.iter_mut().for_each(|record| {
                    if let Record::Census(census) = record {
                        census.at = end.saturating_sub(Duration::from_millis(100))
                    }
                });
                deliver(Update::Records(records));
            }
            other => deliver(other),
        });
        if !has_answered {
            let reason =
                "the device was away at the end, with however many frames it had drawn".into();
            deliver(Update::Records(vec![Record::Dropped(Dropped { at: end, count: 1, reason })]));
        } else if self.chosen.is_empty() && !self.is_away && self.epoch <= 1 {
            let text = "no frames came, so the app was idle: its screen was still, or it was not in front. If it was drawing, name its layer with --layer".into();
            deliver(Update::Records(vec![Record::Note(Note { at: end, text })]));
        }
    }

    /// Says whether the device answered.
    fn step(&mut self, now: &dyn Fn() -> Duration, deliver: &dyn Fn(Update)) -> bool {
        let mut records = Vec::new();
        let polled = self.poll(now, &mut records);
        if let Err(error) = &polled {
            self.lose_app(&format!("the device stopped answering ({error})"), now(), &mut records);
            self.due = self.due.map(|due| due.max(now() + Duration::from_millis(250)));
        }
        deliver(Update::Records(records));
        let known = self.chosen.len();
        self.chosen.extend(self.frames.chosen().take(16_usize.saturating_sub(known)));
        if self.chosen.len() > known {
            deliver(Update::FramesFrom(self.chosen.iter().cloned().collect::<Vec<_>>().join("; ")));
        }
        polled.is_ok()
    }

    fn poll(&mut self, now: &dyn Fn() -> Duration, out: &mut Vec<Record>) -> io::Result<()> {
        let start = now();
        let [frames, metrics, log, meminfo] = self.due.map(|due| due <= start);
        if metrics {
            // A little before the end of each slot, so that jitter moves none across one.
            let SourceInterval(every) = self.settings.source_interval;
            let beats = (start + every / 2).as_nanos() / every.as_nanos().max(1) + 1;
            self.due[1] = Duration::from_nanos_u128(beats * every.as_nanos()) - every / 4;
            self.poll_metrics(now, out)?;
        }
        if frames {
            self.due[0] = start + self.frames.wait();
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
        if log {
            self.due[2] = start + LeakLog::READ_EVERY;
            let stamp = self.stamp(start);
            self.leaks.read(&self.phone, stamp, out)?;
        }
        if let Some(every) = self.settings.meminfo_every.filter(|_| meminfo) {
            self.due[3] = start + every;
            self.start_meminfo(start, out);
        }
        self.collect_meminfo(now(), out);
        Ok(())
    }

    fn poll_metrics(
        &mut self,
        now: &dyn Fn() -> Duration,
        out: &mut Vec<Record>,
    ) -> io::Result<()> {
        let Some(app) = self.processes.read(&self.phone, &self.settings.package, now())? else {
            self.lose_app("the app is not running", now(), out);
            return Ok(());
        };
        if self.main.replace(app.main) != Some(app.main) {
            self.epoch += 1;
            let text = format!("the app is back, as process {}", app.main.0);
            out.extend((self.epoch > 1).then(|| Record::Note(Note { at: now(), text })));
        }
        self.is_away = false;
        self.leaks.pids.extend(&self.processes.pids);
        let (stamp, memory_bytes) = (self.stamp(now()), app.memory_bytes.map(|bytes| bytes as f64));
        let fields = json!({ "uptime_s": app.uptime_s, "processes": app.processes, "cpu_percent": app.cpu_percent, "memory_bytes": app.memory_bytes });
        out.push(Record::Raw(RawEvent {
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

    fn start_meminfo(&mut self, at: Duration, out: &mut Vec<Record>) {
        if self.main.is_some() && self.meminfo.is_none() {
            out.push(Record::Marker(Marker { at, name: "meminfo forces a GC".into() }));
            let (phone, pids) = (self.phone.clone(), self.processes.pids.clone());
            let read =
                move |pid| Meminfo::parse(&phone.shell(&format!("dumpsys meminfo {pid}")).ok()?);
            // A sum that lacks a process is no reading.
            self.meminfo = Some(thread::spawn(move || {
                pids.into_iter().map(read).collect::<Option<_>>().unwrap_or_default()
            }));
        }
    }

    fn collect_meminfo(&mut self, at: Duration, out: &mut Vec<Record>) {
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

    fn lose_app(&mut self, why: &str, at: Duration, out: &mut Vec<Record>) {
        self.main = None;
        self.processes.forget();
        if !std::mem::replace(&mut self.is_away, true) {
            out.push(Record::Note(Note {
                at,
                text: format!(
                    "at {:.1} s {why}; its slots are missing until it is back",
                    at.as_secs_f64()
                ),
            }));
        }
    }

    fn stamp(&self, at: Duration) -> Stamp {
        Stamp { at, epoch: self.epoch, pid: self.main.map_or(0, |(pid, _)| pid) }
    }
}
