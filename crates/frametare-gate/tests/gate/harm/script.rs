//! Made-up runs of each source, sound or harmed.

use std::sync::Arc;

use fastrand::Rng;
use frametare_core::{
    catalogue::{APP_LEDGER, IOS_FPS, PROCESS_CPU},
    *,
};
use frametare_store::{RecordingFile, Writer};

use test_support::recordings::ms;

pub const LENGTH_MS: u64 = 10_000;
const MIB: f64 = 1_048_576.0;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Source {
    Link,
    Hud,
    Ios,
    Android,
    Log,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Harm {
    Freeze,
    Crash,
    Disconnect,
    LostRecords,
    AddedStalls,
    SecondProcess,
    RenamedStream,
}

impl Source {
    pub const ALL: [Self; 5] = [Self::Link, Self::Hud, Self::Ios, Self::Android, Self::Log];

    pub fn harms(self) -> Vec<Harm> {
        use Harm::*;
        match self {
            Self::Link | Self::Hud => {
                vec![Freeze, Crash, LostRecords, AddedStalls, SecondProcess, RenamedStream]
            }
            Self::Ios => vec![Freeze, Crash, Disconnect, LostRecords, AddedStalls],
            Self::Android => {
                vec![Freeze, Crash, Disconnect, LostRecords, AddedStalls, RenamedStream]
            }
            Self::Log => vec![Freeze, AddedStalls, SecondProcess, RenamedStream],
        }
    }
}

/// An app at 60 Hz that takes 50 ms for about every twelfth frame, and holds 100 MiB.
#[derive(Clone, Copy, Debug)]
pub struct Script {
    pub source: Source,
    pub seed: u64,
    pub cpu_percent: f64,
    pub harm: Option<Harm>,
    pub harm_at_ms: u64,
}

impl Script {
    pub fn sound(source: Source, seed: u64) -> Self {
        let harm_at_ms = Rng::with_seed(seed).u64(1000..8000);
        Self { source, seed, cpu_percent: 40.0, harm: None, harm_at_ms }
    }

    /// Writes it to a file, and reads that.
    pub fn read<T>(&self, read: impl FnOnce(&mut RecordingFile) -> T) -> T {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("run.tare");
        let origin = match self.source {
            Source::Link | Source::Hud => Origin::Desktop,
            Source::Ios | Source::Android => Origin::Device,
            Source::Log => Origin::Import,
        };
        let mut writer = Writer::create(&path, &Info::new(origin)).unwrap();
        let mut pipeline = Pipeline::new(PublishInterval::default());
        let keep = &mut |row| writer.write_row(&row).unwrap();
        let random = &mut Rng::with_seed(self.seed + 1);
        let events = [self.frames(random), self.samples(random), self.trouble()].concat();
        events.into_iter().for_each(|event| pipeline.push(event, keep));
        pipeline.close_slots(ms(LENGTH_MS), keep);
        writer.seal(ms(LENGTH_MS)).unwrap();
        read(&mut RecordingFile::open(&path).unwrap())
    }

    fn suffers(&self, harms: &[Harm], at_ms: u64) -> bool {
        at_ms >= self.harm_at_ms && self.harm.is_some_and(|harm| harms.contains(&harm))
    }

    fn is_lost(&self, at_ms: u64) -> bool {
        self.suffers(&[Harm::LostRecords], at_ms) && at_ms < self.harm_at_ms + 1500
    }

    fn frames(&self, random: &mut Rng) -> Vec<Event> {
        let timing = match self.source {
            Source::Ios => return Vec::new(),
            Source::Hud => Timing::BetweenPresentsLessRests,
            Source::Android => Timing::FromIntendedVsync,
            Source::Link | Source::Log => Timing::BetweenPresents,
        };
        let stream = |name: &str| Arc::new(Stream::new(name, timing));
        let main = stream(if self.harm == Some(Harm::RenamedStream) { "other" } else { "main" });
        let frame = |stream: &Arc<Stream>, at_ms, time_ms| {
            let frame = Frame { at: ms(at_ms), time: Some(ms(time_ms)), ..Frame::default() };
            Event::Frame(stream.clone(), frame, Vec::new())
        };
        let (mut events, mut at_ms) = (Vec::new(), random.u64(200..600));
        for index in 0.. {
            let is_added_stall = index % 40 == 0 && self.suffers(&[Harm::AddedStalls], at_ms);
            let time_ms = match index % 12 {
                _ if is_added_stall => 400,
                5 => random.u64(50..54),
                _ => random.u64(16..18),
            };
            at_ms += time_ms;
            if at_ms > LENGTH_MS
                || self.suffers(&[Harm::Freeze, Harm::Crash, Harm::Disconnect], at_ms)
            {
                break;
            }
            if self.is_lost(at_ms) {
                continue;
            }
            events.push(frame(&main, at_ms, time_ms));
            if self.source == Source::Hud {
                if is_added_stall || index % 24 == 5 {
                    events.push(Event::Stall(Stall {
                        at: ms(at_ms),
                        length: ms(time_ms),
                        cause: Cause::SmallTasks,
                    }));
                }
                let watch = StallWatch { at: ms(at_ms), threshold: ms(50) };
                events.extend((index % 20 == 0).then_some(Event::StallWatch(watch, Some(1))));
            }
        }
        if self.harm == Some(Harm::SecondProcess) {
            let second = stream("helper");
            events.extend(
                (self.harm_at_ms..self.harm_at_ms + 2000)
                    .step_by(10)
                    .map(|at_ms| frame(&second, at_ms, 10)),
            );
        }
        events
    }

    fn samples(&self, random: &mut Rng) -> Vec<Event> {
        let total = |name: &str| Arc::new(Metric::gauge(name, Unit::Bytes));
        let (own, second) = (
            total(APP_LEDGER.bytes),
            Arc::new(Metric {
                name: format!("{} (pid 2)", APP_LEDGER.bytes).into(),
                pid: Some(2),
                ..Metric::gauge(APP_LEDGER.bytes, Unit::Bytes)
            }),
        );
        let kind = total("gpu.memory.texture.bytes");
        let is_phone = matches!(self.source, Source::Ios | Source::Android);
        let mut events = Vec::new();
        for at_ms in (375..LENGTH_MS).step_by(500).filter(|_| self.source != Source::Log) {
            let is_frozen = self.suffers(&[Harm::Freeze], at_ms);
            let is_gone = self.suffers(&[Harm::Crash, Harm::Disconnect], at_ms);
            if is_phone && (is_gone || self.is_lost(at_ms)) {
                continue;
            }
            let mut sample = |metric: Arc<Metric>, value| {
                events
                    .push(Event::Sample(metric, Sample::polled(ms(at_ms), 1, at_ms as i64, value)));
            };
            let load = if is_frozen || is_gone { 0.0 } else { self.cpu_percent + random.f64() };
            sample(PROCESS_CPU.into(), load);
            if self.source == Source::Ios {
                let stalled = if self.suffers(&[Harm::AddedStalls], at_ms) { 20.0 } else { 0.0 };
                sample(IOS_FPS.into(), if is_frozen { 0.0 } else { 52.0 + random.f64() - stalled });
            } else if !is_gone && !self.is_lost(at_ms) {
                [&kind, &own].into_iter().for_each(|metric| sample(metric.clone(), 100.0 * MIB));
            }
            if self.suffers(&[Harm::SecondProcess], at_ms) {
                sample(second.clone(), 900.0 * MIB);
            }
        }
        events
    }

    fn trouble(&self) -> Vec<Event> {
        let at = ms(self.harm_at_ms);
        let event = match (self.harm, self.source) {
            (Some(Harm::Crash), Source::Link | Source::Hud) => {
                Event::ProcessEnd(ProcessEnd { at, pid: 1, exit: Exit::Signal(11) })
            }
            (Some(Harm::Crash), _) => Event::note(at, "", NoteKind::AppGone),
            (Some(Harm::Disconnect), _) => Event::note(at, "", NoteKind::DeviceAway),
            (Some(Harm::LostRecords), _) => {
                let loss = Loss::new(at + ms(1500), 90, "lost", RecordKinds::all());
                Event::Loss(Loss { since: Some(at), ..loss })
            }
            _ => return Vec::new(),
        };
        vec![event]
    }
}
