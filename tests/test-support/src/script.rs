//! Made-up runs of each source, with whatever befell them.
#![allow(missing_docs, reason = "the names say it")]

use std::{ops::Range, sync::Arc};

use fastrand::Rng;
use frametare_core::{
    catalogue::{APP_LEDGER, IOS_FPS, PROCESS_CPU},
    *,
};

use crate::recordings::ms;

pub const LENGTH_MS: u64 = 12_000;
const MIB: f64 = 1_048_576.0;
const PID: u32 = 1;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Source {
    Hooks,
    Link,
    Hud,
    AndroidWindow,
    AndroidLayer,
    Ios,
    Log,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Incident {
    /// No frame for 2.5 s.
    Freeze,
    Hang,
    Crash,
    /// The recording is interrupted.
    Cut,
    /// The app exits with success, before its work is done.
    Quit,
    Disconnect,
    /// Frames of 110 ms for 2.5 s.
    SlowStretch,
    Stalls,
    Loss,
    /// The first window is left open, and a slower one takes over.
    SlowerWindow,
    /// Another process takes much GPU memory.
    SecondProcess,
    // The others are no harm.
    /// The app waits 2.5 s for input.
    Idle,
    /// A second window draws for a second, and is closed.
    Dialog,
    /// After its last frame, the app takes 3 s to exit.
    SlowShutdown,
}

use Incident::*;

impl Source {
    pub const ALL: [Self; 7] = [
        Self::Hooks,
        Self::Link,
        Self::Hud,
        Self::AndroidWindow,
        Self::AndroidLayer,
        Self::Ios,
        Self::Log,
    ];

    pub fn harms(self) -> Vec<Incident> {
        let own: &[_] = match self {
            Self::Hooks | Self::Link => {
                &[Freeze, Hang, Crash, Cut, Quit, Loss, SlowerWindow, SecondProcess]
            }
            Self::Hud => &[Freeze, Hang, Crash, Cut, Quit, Loss, SecondProcess],
            Self::AndroidWindow | Self::AndroidLayer => {
                &[Freeze, Hang, Crash, Cut, Disconnect, Loss]
            }
            Self::Ios => &[Crash, Cut, Disconnect, Loss],
            Self::Log => &[Freeze, Quit, SlowerWindow],
        };
        [own, &[SlowStretch, Stalls]].concat()
    }

    pub fn harmless(self) -> Vec<Incident> {
        match self {
            Self::Hooks | Self::Hud => vec![Idle, Dialog, SlowShutdown],
            Self::Link => vec![SlowShutdown],
            Self::AndroidWindow => vec![Idle, Dialog],
            Self::AndroidLayer | Self::Ios | Self::Log => vec![],
        }
    }

    fn is_desktop(self) -> bool {
        matches!(self, Self::Hooks | Self::Link | Self::Hud)
    }
}

/// An app that holds 100 MiB, and takes three times as long for about every twelfth frame.
#[derive(Clone, Debug)]
pub struct Script {
    pub source: Source,
    pub seed: u64,
    pub frame_ms: u64,
    pub cpu_percent: f64,
    /// Each with its time in ms.
    pub incidents: Vec<(Incident, u64)>,
}

impl Script {
    pub fn sound(source: Source, seed: u64) -> Self {
        Self { source, seed, frame_ms: 16, cpu_percent: 40.0, incidents: Vec::new() }
    }

    pub fn with(&self, incidents: &[(Incident, u64)]) -> Self {
        Self { incidents: [&self.incidents, incidents].concat(), ..self.clone() }
    }

    fn first(&self, kinds: &[Incident]) -> Option<(Incident, u64)> {
        let own = self.incidents.iter().filter(|(kind, _)| kinds.contains(kind));
        own.min_by_key(|(_, at_ms)| *at_ms).copied()
    }

    fn since(&self, kinds: &[Incident], now_ms: u64) -> bool {
        self.first(kinds).is_some_and(|(_, at_ms)| at_ms <= now_ms)
    }

    fn times_of(&self, kind: Incident) -> impl Iterator<Item = Range<u64>> {
        let own = self.incidents.iter().filter(move |(other, _)| *other == kind);
        own.map(|(_, at_ms)| *at_ms..at_ms + 2500)
    }

    fn during(&self, kind: Incident, now_ms: u64) -> bool {
        self.times_of(kind).any(|times| times.contains(&now_ms))
    }

    /// What ends the app or the recording early. An app that hangs cannot quit.
    fn stop(&self) -> Option<(Incident, u64)> {
        let stop = self.first(&[Crash, Cut, Quit, Disconnect]);
        match stop {
            Some((Quit, at_ms)) if self.since(&[Hang], at_ms) || self.during(Freeze, at_ms) => {
                self.first(&[Crash, Cut, Disconnect])
            }
            _ => stop,
        }
    }

    pub fn recording(&self) -> MemoryRows {
        self.recording_with(|_| Vec::new())
    }

    /// With more events, which `more` makes for a recording of so many milliseconds.
    pub fn recording_with(&self, more: impl Fn(u64) -> Vec<Event>) -> MemoryRows {
        let stop = self.stop();
        let drawn_ms = stop.map_or(LENGTH_MS, |(_, at_ms)| at_ms);
        let is_slow_to_exit = self.first(&[SlowShutdown]).is_some();
        let (length_ms, cause) = match stop {
            Some((Cut, at_ms)) => (at_ms, EndCause::Interrupted),
            Some((Quit, at_ms)) => (at_ms, EndCause::CommandExited),
            None if is_slow_to_exit => (LENGTH_MS + 3000, EndCause::CommandExited),
            _ => (LENGTH_MS, EndCause::Duration),
        };
        let mut info = Info::new(match self.source {
            Source::Log => Origin::Import,
            source if source.is_desktop() => Origin::Desktop,
            _ => Origin::Device,
        });
        if self.source.is_desktop() {
            info.details.insert("command".into(), "app".into());
        }
        if matches!(cause, EndCause::Duration | EndCause::Interrupted) && self.source != Source::Log
        {
            info.details.insert("duration_limit_ns".into(), (LENGTH_MS * 1_000_000).to_string());
        }
        let random = &mut Rng::with_seed(self.seed);
        let gone_ms = if cause == EndCause::CommandExited { length_ms } else { drawn_ms };
        let frames = self.frames(drawn_ms, random);
        // A sample that comes after later ones has missed its slot.
        let mut samples = [self.samples(gone_ms, random), more(length_ms)].concat();
        samples.sort_by_key(Event::measured_at);
        let events = [frames, samples, self.news(length_ms)];
        let mut recording = MemoryRows::from_events(info, ms(length_ms), events.concat());
        if self.source != Source::Log {
            recording.push(Row::Ending(Ending::new(cause)));
        }
        recording
    }

    fn stream(&self, name: &str) -> Arc<Stream> {
        let (timing, idle_evidence) = match self.source {
            Source::Hooks => (Timing::BetweenPresentsLessRests, IdleEvidence::Observed),
            Source::Link => (Timing::BetweenPresents, IdleEvidence::Declared),
            Source::Hud => (Timing::BetweenPresentsLessRests, IdleEvidence::Declared),
            Source::AndroidWindow => (Timing::FromIntendedVsync, IdleEvidence::Declared),
            _ => (Timing::BetweenPresents, IdleEvidence::None),
        };
        Arc::new(Stream { pid: Some(PID), idle_evidence, ..Stream::new(name, timing) })
    }

    fn frames(&self, end_ms: u64, random: &mut Rng) -> Vec<Event> {
        let [main, later, dialog] = ["main", "later", "dialog"].map(|name| self.stream(name));
        let frame = |stream: &Arc<Stream>, at_ms, time_ms: Option<u64>| {
            Event::Frame(
                stream.clone(),
                Frame { at: ms(at_ms), time: time_ms.map(ms), ..Frame::default() },
                Vec::new(),
            )
        };
        let watch =
            |at_ms| Event::StallWatch(StallWatch { at: ms(at_ms), threshold: ms(50) }, Some(PID));
        let (mut events, mut now_ms) =
            (Vec::new(), if self.source == Source::Log { 0 } else { random.u64(200..300) });
        let mut is_after_loss = false;
        for index in (0..).take_while(|_| self.source != Source::Ios) {
            if let Some(idle) = self.times_of(Idle).find(|times| times.contains(&now_ms)) {
                let to_ms = idle.end.min(end_ms);
                match self.source {
                    Source::Hooks => events.push(Event::Rest(main.clone(), ms(now_ms)..ms(to_ms))),
                    Source::Hud => events.extend((now_ms..to_ms).step_by(500).map(watch)),
                    _ => {}
                }
                now_ms = idle.end;
            }
            let is_in_later_window = self.since(&[SlowerWindow], now_ms);
            let usual_ms = if is_in_later_window { 4 * self.frame_ms } else { self.frame_ms };
            let jitter_ms = random.u64(0..2);
            let time_ms = match self.times_of(Freeze).find(|times| times.contains(&now_ms)) {
                Some(_) => 2500,
                None if index % 40 == 39 && self.since(&[Stalls], now_ms) => 700,
                None if self.during(SlowStretch, now_ms) => 110.max(4 * usual_ms),
                None if index % 12 == 7 => 3 * usual_ms + jitter_ms,
                None => usual_ms + jitter_ms,
            };
            now_ms += time_ms;
            if now_ms > end_ms || self.since(&[Hang], now_ms) {
                break;
            }
            if self.during(Loss, now_ms) {
                is_after_loss = true;
                continue;
            }
            let time = Some(time_ms).filter(|_| !std::mem::take(&mut is_after_loss));
            events.push(frame(if is_in_later_window { &later } else { &main }, now_ms, time));
            if self.source == Source::Hud {
                if time_ms >= 48 {
                    events.push(Event::Stall(Stall {
                        at: ms(now_ms),
                        length: ms(time_ms),
                        cause: Cause::SmallTasks,
                    }));
                }
                events.push(watch(now_ms));
            }
        }
        for times in self.times_of(Dialog) {
            let closed_ms = times.start + 1000;
            events.extend(
                (times.start..closed_ms).step_by(16).map(|at_ms| frame(&dialog, at_ms, Some(16))),
            );
            if self.source == Source::Hooks {
                events.push(Event::Stream(
                    Stream { closed_at: Some(ms(closed_ms)), ..Stream::clone(&dialog) }.into(),
                ));
            }
        }
        events
    }

    fn samples(&self, end_ms: u64, random: &mut Rng) -> Vec<Event> {
        let total = |name: &str| Arc::new(Metric::gauge(name, Unit::Bytes));
        let [kind, own] = ["gpu.memory.texture.bytes", APP_LEDGER.bytes].map(total);
        let name = format!("{} (pid 2)", APP_LEDGER.bytes).into();
        let second = Arc::new(Metric { name, pid: Some(2), ..Metric::clone(&own) });
        let mut events = Vec::new();
        for at_ms in (375..end_ms).step_by(500).filter(|_| self.source != Source::Log) {
            let is_lost = self.during(Loss, at_ms);
            if is_lost && !self.source.is_desktop() {
                continue;
            }
            let mut sample = |metric: Arc<Metric>, value| {
                events.push(Event::Sample(
                    metric,
                    Sample::polled(ms(at_ms), PID, at_ms as i64, value),
                ));
            };
            let is_still = self.since(&[Hang], at_ms) || self.during(Freeze, at_ms);
            sample(
                PROCESS_CPU.into(),
                if is_still { 0.0 } else { self.cpu_percent + random.f64() },
            );
            if self.source == Source::Ios {
                let is_slowed = self.since(&[Stalls], at_ms) || self.during(SlowStretch, at_ms);
                let fps = 850.0 / self.frame_ms as f64 / if is_slowed { 4.0 } else { 1.0 };
                sample(IOS_FPS.into(), fps + random.f64());
            } else if !is_lost {
                [&kind, &own].into_iter().for_each(|metric| sample(metric.clone(), 100.0 * MIB));
            }
            if self.since(&[SecondProcess], at_ms) {
                sample(second.clone(), 900.0 * MIB);
            }
        }
        events
    }

    /// What the recorder says beside frames and samples.
    fn news(&self, length_ms: u64) -> Vec<Event> {
        let end = |at_ms, exit| Event::ProcessEnd(ProcessEnd { at: ms(at_ms), pid: PID, exit });
        let stop = match self.stop() {
            _ if self.source == Source::Log => None,
            Some((Crash, at_ms)) if self.source.is_desktop() => Some(end(at_ms, Exit::Signal(11))),
            Some((Crash, at_ms)) => Some(Event::note(ms(at_ms), "", NoteKind::AppGone)),
            Some((Disconnect, at_ms)) => Some(Event::note(ms(at_ms), "", NoteKind::DeviceAway)),
            Some((Quit, at_ms)) => Some(end(at_ms, Exit::Status(0))),
            None if length_ms > LENGTH_MS => Some(end(length_ms, Exit::Status(0))),
            _ => None,
        };
        let losses = self.times_of(Loss).filter(|times| times.start < length_ms).map(|times| {
            let loss = frametare_core::Loss::new(
                ms(times.end.min(length_ms)),
                90,
                "lost",
                RecordKinds::all(),
            );
            Event::Loss(frametare_core::Loss { since: Some(ms(times.start)), ..loss })
        });
        let unanswered = self.times_of(Hang).chain(self.times_of(Freeze));
        let unanswered = unanswered.filter(|_| self.source == Source::AndroidWindow);
        let unanswered =
            unanswered.map(|times| Event::note(ms(times.start + 200), "", NoteKind::Unresponsive));
        stop.into_iter().chain(losses).chain(unanswered).collect()
    }
}
