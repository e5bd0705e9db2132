//! Turns one app's messages into records.

use std::{
    collections::{HashMap, HashSet, VecDeque},
    sync::{Arc, Mutex, PoisonError},
    time::Duration,
};

use frametare_core::{
    Breakdown, Census, Dropped, Frame, Group, MAX_CENSUS_GROUPS, MAX_METRICS, MAX_STREAMS, Marker,
    Metric, Record, Sample, Stall, StallWatch, Stream, Timing, UNKNOWN_DISPLAY_BUDGET, ViewTime,
};

use crate::{
    clock::Clock,
    wire::{AppTime, Message, Name},
};

/// Room for the groups of the censuses that several threads send at once.
const MAX_WAITING_GROUPS: usize = 16 * MAX_CENSUS_GROUPS;

/// The most views of one frame. The HUD sends four.
const MAX_VIEWS: usize = 64;

/// The names that apps have taken, so that two processes never share a stream or a gauge.
#[derive(Default)]
pub(crate) struct Names {
    streams: HashSet<String>,
    /// Only those of connected apps: a restarted app carries its gauges on, in a new epoch.
    gauges: HashSet<String>,
    epochs: u32,
}

pub(crate) struct Decoder {
    pid: u32,
    clock: Clock,
    names: Arc<Mutex<Names>>,
    /// What to add to the app's time to get the time since boot.
    offset_ns: i128,
    losses: u64,
    streams: HashMap<Name, StreamState>,
    gauges: HashMap<Name, (Arc<Metric>, u32)>,
    /// Groups whose census has not come yet, with its id.
    groups: VecDeque<(u32, Group)>,
    /// The last frame, until its breakdown comes: its two times, its stream and its views so far.
    explained: Option<(AppTime, Duration, Arc<Stream>, Vec<ViewTime>)>,
}

struct StreamState {
    stream: Arc<Stream>,
    /// The last present, and how many losses there had been by then.
    last: Option<(AppTime, u64)>,
}

impl Decoder {
    pub fn new(pid: u32, clock: Clock, names: Arc<Mutex<Names>>) -> Self {
        Self {
            pid,
            clock,
            names,
            offset_ns: 0,
            losses: 0,
            streams: HashMap::new(),
            gauges: HashMap::new(),
            groups: VecDeque::new(),
            explained: None,
        }
    }

    pub fn record(&mut self, message: Message, arrived: Duration) -> Option<Record> {
        // Nothing happens after its own arrival, whatever an app claims.
        let (clock, offset_ns) = (self.clock, self.offset_ns);
        let time_of = |at: AppTime| {
            clock
                .time_of(Duration::from_nanos_u128((i128::from(at) + offset_ns).max(0) as u128))
                .min(arrived)
        };
        match message {
            Message::Clocks { app, since_boot_ns } => {
                self.offset_ns = i128::from(since_boot_ns) - i128::from(app);
                None
            }
            Message::Frame { stream, at, requested, draw_ns, budget_ns, warm_up } => {
                let (losses, budget) = (self.losses, budget_ns.map(Duration::from_nanos));
                let Some(state) = self.stream(stream) else {
                    return Some(self.over_limit(arrived));
                };
                let timing = if requested.is_some() {
                    Timing::BetweenPresentsLessRests
                } else {
                    state.stream.timing
                };
                if (timing, budget) != (state.stream.timing, state.stream.budget) {
                    state.stream =
                        Arc::new(Stream { name: state.stream.name.clone(), timing, budget });
                }
                let since = |earlier: AppTime| {
                    Some(Duration::from_nanos(at.checked_sub(earlier)?.try_into().ok()?))
                };
                // Across a loss, the time since the last frame that we saw is not one frame's.
                let interval = state
                    .last
                    .replace((at, losses))
                    .filter(|last| last.1 == losses)
                    .and_then(|last| since(last.0));
                let requested = requested.and_then(since);
                let time = interval.map(|interval| {
                    Frame::time_of(interval, requested, budget.unwrap_or(UNKNOWN_DISPLAY_BUDGET))
                });
                let frame = Frame {
                    at: time_of(at),
                    time,
                    requested,
                    draw: draw_ns.map(Duration::from_nanos),
                    displayed: None,
                    warm_up,
                };
                let stream = state.stream.clone();
                // Only GPUI's main thread explains its frames, and it always says when they were asked for.
                if requested.is_some() {
                    self.explained = Some((at, frame.at, stream.clone(), Vec::new()));
                }
                Some(Record::Frame(stream, frame))
            }
            Message::View { frame, name, phase, times_ns } => {
                let (.., views) =
                    self.explained.as_mut().filter(|it| it.0 == frame && it.3.len() < MAX_VIEWS)?;
                let [own, began, length] = times_ns.map(Duration::from_nanos);
                views.push(ViewTime { name: name.to_string(), own, phase, began, length });
                None
            }
            Message::Breakdown { frame, times_ns, invalidations, input_to_present_ns, late } => {
                let (_, at, stream, views) = self.explained.take_if(|it| it.0 == frame)?;
                let [drawn, waited, draw, phases @ .., present] =
                    times_ns.map(Duration::from_nanos);
                let input_to_present = input_to_present_ns.map(Duration::from_nanos);
                let late =
                    late.map(|(by_ns, cause)| (Duration::from_nanos(by_ns), cause.to_string()));
                let breakdown = Breakdown {
                    at,
                    drawn,
                    waited,
                    draw,
                    phases,
                    present,
                    invalidations,
                    input_to_present,
                    late,
                    views,
                    stages: None,
                };
                Some(Record::Breakdown(stream, breakdown.into()))
            }
            Message::Stall { at, length_ns, source } => Some(Record::Stall(Stall {
                at: time_of(at),
                length: Duration::from_nanos(length_ns),
                source: source.to_string(),
            })),
            Message::StallWatch { at, threshold_ns } => Some(Record::StallWatch(StallWatch {
                at: time_of(at),
                threshold: Duration::from_nanos(threshold_ns),
            })),
            Message::Gauge { name, unit, at, value } => {
                if !self.gauges.contains_key(&name) {
                    if self.gauges.len() == MAX_METRICS {
                        return Some(self.over_limit(arrived));
                    }
                    let mut metric = Metric::of_app(&name, unit);
                    let mut names = self.names.lock().unwrap_or_else(PoisonError::into_inner);
                    metric.name = claim(&mut names.gauges, &metric.name, self.pid).into();
                    names.epochs = names.epochs.saturating_add(1);
                    self.gauges.insert(name, (metric.into(), names.epochs));
                }
                let (metric, epoch) = self.gauges.get(&name)?.clone();
                Some(Record::Sample(
                    metric,
                    Sample {
                        arrived,
                        taken: time_of(at),
                        epoch,
                        subject: self.pid,
                        key: at,
                        value,
                    },
                ))
            }
            Message::Marker { name, at } => {
                Some(Record::Marker(Marker { at: time_of(at), name: name.to_string() }))
            }
            Message::Dropped(count) => {
                self.losses += 1;
                Some(Record::Dropped(Dropped {
                    at: arrived,
                    count,
                    reason: format!(
                        "process {} made records faster than they were taken",
                        self.pid
                    ),
                }))
            }
            Message::Forked => Some(Record::Dropped(Dropped {
                at: arrived,
                count: 1,
                reason: format!(
                    "process {} is a fork with no exec, and none of its records can be sent",
                    self.pid
                ),
            })),
            Message::Goodbye => None,
            Message::Group { census, kind, label, file, line, count, bytes } => {
                if self.groups.len() == MAX_WAITING_GROUPS {
                    self.groups.pop_front();
                }
                let (kind, label) = (kind.to_string(), label.to_string());
                let site = if line == 0 { file.to_string() } else { format!("{file}:{line}") };
                self.groups.push_back((census, Group { kind, label, site, count, bytes }));
                None
            }
            Message::Census { census, ledger, occasion, at, listed, count, bytes } => {
                let (own, others): (VecDeque<_>, _) =
                    self.groups.drain(..).partition(|(id, _)| *id == census);
                self.groups = others;
                // One with a hole would show growth where there is none. The loss has been counted.
                (own.len() == usize::from(listed)).then(|| {
                    Record::Census(Census {
                        at: time_of(at),
                        ledger: ledger.to_string(),
                        subject: self.pid,
                        occasion,
                        marker: None,
                        count,
                        bytes,
                        groups: own.into_iter().map(|(_, group)| group).collect(),
                    })
                })
            }
        }
    }

    fn stream(&mut self, name: Name) -> Option<&mut StreamState> {
        if !self.streams.contains_key(&name) {
            let streams = &mut self.names.lock().unwrap_or_else(PoisonError::into_inner).streams;
            if streams.len() >= MAX_STREAMS {
                return None;
            }
            let stream = Stream {
                name: claim(streams, &name, self.pid),
                timing: Timing::BetweenPresents,
                budget: None,
            };
            self.streams.insert(name, StreamState { stream: stream.into(), last: None });
        }
        self.streams.get_mut(&name)
    }

    fn over_limit(&self, at: Duration) -> Record {
        Record::Dropped(Dropped {
            at,
            count: 1,
            reason: format!("process {} has too many streams or gauges", self.pid),
        })
    }
}

impl Drop for Decoder {
    fn drop(&mut self) {
        let mut names = self.names.lock().unwrap_or_else(PoisonError::into_inner);
        for (metric, _) in self.gauges.values() {
            names.gauges.remove(&*metric.name);
        }
    }
}

fn claim(taken: &mut HashSet<String>, name: &str, pid: u32) -> String {
    let name = if taken.contains(name) { format!("{name} (pid {pid})") } else { name.to_owned() };
    taken.insert(name.clone());
    name
}

#[cfg(test)]
mod tests {
    use frametare_core::Unit;
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;
    use crate::wire::{self, name};

    fn frame(at_ms: i64, requested_ms: Option<i64>) -> Message {
        let requested = requested_ms.map(|ms| ms * 1_000_000);
        Message::Frame {
            stream: name("w"),
            at: at_ms * 1_000_000,
            requested,
            draw_ns: None,
            budget_ns: None,
            warm_up: false,
        }
    }

    fn times_ms(messages: &[Message]) -> Vec<Option<u128>> {
        let mut decoder = Decoder::new(1, Clock::start(), Arc::default());
        let records =
            messages.iter().filter_map(|message| decoder.record(*message, Duration::ZERO));
        records
            .filter_map(|record| {
                if let Record::Frame(_, frame) = record {
                    Some(frame.time.map(|time| time.as_millis()))
                } else {
                    None
                }
            })
            .collect()
    }

    #[test]
    fn no_frame_time_is_taken_across_a_loss_or_backwards() {
        let messages = [
            frame(0, None),
            frame(10, None),
            Message::Dropped(5),
            frame(70, None),
            frame(80, None),
            frame(75, None),
        ];
        assert_eq!(times_ms(&messages), [None, Some(10), None, Some(10), None]);
    }

    #[test]
    fn a_rest_is_timed_from_the_request_and_a_stall_is_not() {
        assert_eq!(
            times_ms(&[frame(0, None), frame(900, Some(895)), frame(1200, Some(901))]),
            [None, Some(5), Some(300)]
        );
    }

    #[test]
    fn two_processes_keep_their_gauges_apart_and_a_successor_carries_on() {
        let names = Arc::<Mutex<Names>>::default();
        let [mut first, mut second, mut third] =
            [1, 2, 3].map(|pid| Decoder::new(pid, Clock::start(), names.clone()));
        let gauge = |decoder: &mut Decoder| match decoder.record(
            Message::Gauge { name: name("process.cpu"), unit: Unit::Count, at: 0, value: 0. },
            Duration::ZERO,
        ) {
            Some(Record::Sample(metric, sample)) => (metric.name.to_string(), sample.epoch),
            other => panic!("{other:?}"),
        };
        assert_eq!(
            [gauge(&mut first), gauge(&mut second)],
            [("app.process.cpu".into(), 1), ("app.process.cpu (pid 2)".into(), 2)]
        );
        drop(first);
        assert_eq!(gauge(&mut third), ("app.process.cpu".into(), 3));
    }

    #[test]
    fn interleaved_censuses_keep_their_groups_and_one_with_a_hole_is_left_out() {
        let (kind, file) = (wire::cut("Texture"), wire::cut("a.rs"));
        let group = |census, label| Message::Group {
            census,
            kind,
            label: wire::cut(label),
            file,
            line: 1,
            count: 1,
            bytes: 1,
        };
        let census = |census, listed| Message::Census {
            census,
            ledger: name("gpu.memory"),
            occasion: frametare_core::Occasion::Frame,
            at: 0,
            listed,
            count: 2,
            bytes: 2,
        };
        let mut decoder = Decoder::new(1, Clock::start(), Arc::default());
        let messages =
            [group(1, "a"), group(2, "x"), group(1, "b"), census(2, 2), census(1, 2)].into_iter();
        let records: Vec<_> =
            messages.filter_map(|message| decoder.record(message, Duration::ZERO)).collect();
        let [Record::Census(census)] = &records[..] else { panic!("{records:?}") };
        assert_eq!(census.groups.iter().map(|group| &*group.label).collect::<Vec<_>>(), ["a", "b"]);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(3), failure_persistence: None, ..Default::default() })]

        #[test]
        fn no_times_or_damage_make_a_record_from_the_future(times in any::<[i64; 4]>(), boot in any::<u64>(), damage in any::<(prop::sample::Index, u8)>()) {
            let mut bytes = Vec::new();
            wire::append(&Message::Clocks { app: times[0], since_boot_ns: boot }, &mut bytes);
            for at in &times[1..] {
                let most = Some(u64::MAX);
                wire::append(&Message::Frame { stream: name("w"), at: *at, requested: Some(times[0]), draw_ns: most, budget_ns: most, warm_up: false }, &mut bytes);
            }
            *damage.0.get_mut(&mut bytes) = damage.1;
            let (mut decoder, mut input, arrived) = (Decoder::new(1, Clock::start(), Arc::default()), &bytes[..], Duration::from_secs(1));
            while let Ok(message) = wire::read_message(&mut input) {
                if let Some(Record::Frame(_, frame)) = decoder.record(message, arrived) {
                    prop_assert!(frame.at <= arrived);
                }
            }
        }
    }
}
