//! Turns one app's messages into events.

mod breakdowns;
mod early_rests;
mod frames;
mod gauges;
mod inputs;
mod names;
mod outcomes;
mod pending;
mod streams;
mod zones;

use std::{
    sync::{Arc, Mutex},
    time::Duration,
};

use frametare_core::{
    AppThread, Cause, Census, Event, Frame, FrameField, LedgerPart, Loss, MAX_CENSUS_GROUPS,
    MAX_FRAME_FIELDS, Marker, ObjectGroup, RecordKinds, Sample, Stall, StallWatch,
};
use frametare_link::protocol::{self, AppTime, FrameValue, Message, Name, Purpose};

pub(crate) use self::names::Names;
use self::{
    breakdowns::Breakdowns,
    gauges::{Gauge, Gauges},
    inputs::Inputs,
    outcomes::{OpenFrame, Outcomes},
    pending::Pending,
    streams::{Present, Streams},
    zones::Zones,
};
use super::{
    callers::CallStacks,
    clock::{Clock, time_between},
    idle::{Look, MAX_LIMITER_NS, Wait},
};

/// Room for the groups of the censuses that several threads send at once.
const MAX_PENDING_GROUPS: usize = 16 * MAX_CENSUS_GROUPS;
/// Room for the values of the frames that several threads send at once.
const MAX_PENDING_VALUES: usize = 16 * MAX_FRAME_FIELDS;
/// How long an app may hold a record before it queues it.
const MAX_HELD: Duration = Duration::from_millis(500);

pub(crate) struct Decoder {
    pid: u32,
    clock: Clock,
    names: Arc<Mutex<Names>>,
    /// What to add to the app's time to get the time since boot.
    offset_ns: i128,
    /// When the app's latest record was measured.
    last_measured: Option<Duration>,
    /// When the app last read its clocks for us.
    clocks_at: Duration,
    streams: Streams,
    zones: Zones,
    inputs: Inputs,
    outcomes: Outcomes,
    /// The frame whose event is about to be given, if it may get late values.
    new_frame: Option<OpenFrame>,
    are_waits_seen: bool,
    gauges: Gauges,
    fields: Vec<Arc<FrameField>>,
    /// Groups whose census has not come yet, each with that census's id.
    groups: Pending<u32, ObjectGroup>,
    /// Values whose frame has not come yet, each with that frame's time of present.
    values: Pending<AppTime, FrameValue>,
    breakdowns: Breakdowns,
    /// Whether the renderer of the next new stream is software.
    is_software: bool,
    /// Why hooks send the messages. `None` if the app itself does.
    purpose: Option<Purpose>,
    pub call_stacks: CallStacks,
}

impl Decoder {
    pub fn new(pid: u32, clock: Clock, names: Arc<Mutex<Names>>) -> Self {
        Self {
            pid,
            clock,
            gauges: Gauges::new(pid, names.clone()),
            names,
            offset_ns: 0,
            last_measured: None,
            clocks_at: Duration::ZERO,
            streams: Streams::default(),
            zones: Zones::default(),
            inputs: Inputs::default(),
            outcomes: Outcomes::default(),
            new_frame: None,
            are_waits_seen: false,
            fields: Vec::new(),
            groups: Pending::new(MAX_PENDING_GROUPS),
            values: Pending::new(MAX_PENDING_VALUES),
            breakdowns: Breakdowns::default(),
            is_software: false,
            purpose: None,
            call_stacks: CallStacks::default(),
        }
    }

    pub fn decode(&mut self, message: Message, arrived: Duration, out: &mut Vec<Event>) {
        let last = self.last_event(message, arrived, out);
        self.last_measured = match &last {
            Some(Event::Sample(_, sample)) => Some(sample.taken),
            // Each thread's zones have an order of their own.
            Some(Event::Zones(_)) => self.last_measured,
            other => other.as_ref().and_then(Event::measured_at).or(self.last_measured),
        };
        out.extend(last);
        if let Some(frame) = self.new_frame.take() {
            self.outcomes.add_frame(frame, out);
        }
    }

    /// The recording's name for the stream that the app calls `name`, once it has a frame.
    pub fn stream_name(&self, name: &Name) -> Option<String> {
        self.streams.named(name).map(|stream| stream.name.clone())
    }

    /// When the app last showed that it ran.
    pub fn alive_at(&self) -> Duration {
        self.clocks_at.max(self.last_measured.unwrap_or_default())
    }

    /// What the app's clock reads at this time of the recording's.
    pub fn app_time_of(&self, time: Duration) -> AppTime {
        let since_boot_ns = self.clock.since_boot_of(time).as_nanos() as i128;
        (since_boot_ns - self.offset_ns).clamp(AppTime::MIN.into(), AppTime::MAX.into()) as AppTime
    }

    /// Nothing happens after its own arrival, whatever an app claims.
    fn time_of(&self, arrived: Duration) -> impl Fn(AppTime) -> Duration + use<> {
        let (clock, offset_ns) = (self.clock, self.offset_ns);
        move |at| {
            let since_boot_ns = (i128::from(at) + offset_ns).max(0) as u128;
            clock.time_of(Duration::from_nanos_u128(since_boot_ns)).min(arrived)
        }
    }

    /// The threads that have presented, and not since `time`.
    pub fn threads_silent_since(&self, time: AppTime) -> Vec<u32> {
        self.streams.threads_silent_since(time)
    }

    pub fn take_look(&mut self, look: Look, now: Duration, out: &mut Vec<Event>) {
        self.streams.look(look, &self.time_of(now), out);
    }

    /// Reports the rests so far. `waiting` has the threads that were waiting for events at `now`, each with since when.
    pub fn report_rests(
        &mut self,
        waiting: &[(u32, AppTime)],
        now: Duration,
        is_last: bool,
        out: &mut Vec<Event>,
    ) {
        let (to, time_of) = (self.app_time_of(now), &self.time_of(now));
        // What ends a shorter wait is yet to decide what it is.
        for (thread, from) in
            waiting.iter().filter(|(_, from)| to.saturating_sub(*from) > MAX_LIMITER_NS)
        {
            self.streams.wait(*thread, Wait::between(*from, to), time_of, out);
        }
        self.streams.report_rests((!is_last).then_some(to), time_of, out);
    }

    /// Lets a later process continue this one's gauges.
    pub fn release_gauges(&mut self) {
        self.gauges.release();
    }

    /// Declarations that must come before the returned event go to `out`.
    fn last_event(
        &mut self,
        message: Message,
        arrived: Duration,
        out: &mut Vec<Event>,
    ) -> Option<Event> {
        let (pid, is_from_ring) = (self.pid, self.purpose.is_some());
        let (clock, time_of) = (self.clock, &self.time_of(arrived));
        let are_waits_seen = self.are_waits_seen;
        let present =
            |at, budget, thread, times| Present { at, budget, thread, times, are_waits_seen };
        match message {
            Message::Clocks { app, since_boot_ns }
            | Message::FramesFollow { app, since_boot_ns } => {
                self.offset_ns = i128::from(since_boot_ns) - i128::from(app);
                self.clocks_at = clock.time_of(Duration::from_nanos(since_boot_ns)).min(arrived);
                // An app that hangs after a short rest sends nothing else.
                if !is_from_ring {
                    let time_of = &self.time_of(arrived);
                    self.streams.report_rests(Some(app), time_of, out);
                }
                None
            }
            Message::Frame { stream, at, requested, draw_ns, budget_ns, warm_up, thread } => {
                let frame = Frame {
                    at: time_of(at),
                    requested: requested.and_then(|requested| time_between(requested, at)),
                    draw: draw_ns.map(Duration::from_nanos),
                    warm_up,
                    ..Frame::default()
                };
                let budget = budget_ns.map(Duration::from_nanos);
                Some(self.frame(stream, &present(at, budget, thread, None), frame, arrived, out))
            }
            Message::SplitFrame { stream, at, times } => {
                let frame = Frame { at: time_of(at), ..Frame::default() };
                let stream = protocol::name(&stream);
                Some(self.frame(
                    stream,
                    &present(at, None, Some(times.thread), Some(times)),
                    frame,
                    arrived,
                    out,
                ))
            }
            Message::WaitsSeen => {
                self.are_waits_seen = true;
                None
            }
            Message::Idle { thread, from, to } => {
                if !std::mem::replace(&mut self.are_waits_seen, true) {
                    self.streams.begin_to_see_waits(out);
                }
                self.streams.declare_idle(thread, from..to, time_of, out);
                None
            }
            Message::EventWait { thread, from, to, timeout_ms, wake, times } => {
                let deadline = timeout_ms.map(|ms| from.saturating_add(i64::from(ms) * 1_000_000));
                self.inputs.note_wait(from..to, deadline, wake);
                if let Some(times) = times {
                    self.inputs.note_others_running(times.others_running_ns);
                }
                self.streams.wait(
                    thread,
                    Wait { deadline, wake, times, ..Wait::between(from, to) },
                    time_of,
                    out,
                );
                None
            }
            Message::PresentCall { id, frame, called, .. } => {
                self.outcomes.add_call(id, called..frame);
                None
            }
            Message::Outcome { id, outcome } => {
                self.outcomes.add(id, outcome, out);
                None
            }
            Message::Input { at, read, thread } => {
                self.inputs.push(at, read, thread);
                None
            }
            Message::Polled { from, to } => {
                self.inputs.note_polls(from..to);
                None
            }
            Message::Parked { thread, at, is_parked } => {
                self.streams.park(thread, at, is_parked);
                None
            }
            Message::DisplayReady { at } => {
                self.streams.note_display_ready(at);
                None
            }
            Message::Closed { stream, at } => {
                self.streams.close(&stream, at, time_of, out);
                None
            }
            Message::Renderer { name, is_software } => {
                self.is_software = is_software;
                Some(Event::Detail("renderer".into(), name.to_string()))
            }
            Message::Thread { id, name } => {
                self.zones.add_thread(AppThread { pid, id, name: name.to_string() });
                None
            }
            Message::ZoneName { id, name } => {
                self.zones.add_name(id, &name);
                None
            }
            Message::Zones { thread, at, runs } => {
                Some(self.zones.event(pid, thread, at, &runs, time_of))
            }
            Message::Module { id, path } => {
                self.call_stacks.add_module(id, &path);
                None
            }
            Message::CallStack { id, frames } => {
                self.call_stacks.add(id, &frames);
                None
            }
            Message::FrameValues { frame, values } => {
                values.into_iter().flatten().for_each(|value| self.values.push(frame, value));
                None
            }
            Message::View { .. } | Message::Breakdown { .. } => self.breakdowns.decode(message),
            Message::Stall { at, length_ns, source } => Some(Event::Stall(Stall {
                at: time_of(at),
                length: Duration::from_nanos(length_ns),
                cause: Cause::from_name(&source),
            })),
            Message::StallWatch { at, threshold_ns } => {
                let threshold = Duration::from_nanos(threshold_ns);
                Some(Event::StallWatch(StallWatch { at: time_of(at), threshold }, Some(pid)))
            }
            Message::Gauge { name, unit, at, value } => {
                let Some(Gauge { metric, epoch }) = self.gauges.find_or_add(name, unit, out) else {
                    // No gauge that is recorded lacks this value, but a ledger's sum would.
                    let is_ledgers = LedgerPart::from_gauge_name(&name).is_some();
                    let kinds = if is_ledgers { RecordKinds::GAUGES } else { RecordKinds::empty() };
                    return Some(self.over_limit(arrived, kinds));
                };
                let taken = time_of(at);
                // A record in a ring has arrived as soon as it is written.
                let arrived = if is_from_ring { taken } else { arrived };
                let sample = Sample { arrived, taken, epoch: *epoch, subject: pid, key: at, value };
                Some(Event::Sample(metric.clone(), sample))
            }
            Message::Marker { name, at } => {
                Some(Event::Marker(Marker { at: time_of(at), name: name.to_string() }))
            }
            Message::Dropped(count) => Some(self.loss(arrived, count, SENT_BY_APPS)),
            Message::DroppedOf(count, kinds) => {
                Some(self.loss(arrived, count, kinds & SENT_BY_APPS))
            }
            Message::Forked => {
                let reason = format!(
                    "process {pid} is a fork with no exec, and its GPU memory is not recorded"
                );
                let kinds = RecordKinds::GAUGES | RecordKinds::CENSUSES;
                Some(Event::Loss(Loss::new(arrived, 1, reason, kinds)))
            }
            Message::Goodbye
            | Message::Failed(_)
            | Message::Surface { .. }
            | Message::OverlayKey { .. } => None,
            Message::Hooks(purpose) => {
                self.purpose = Some(purpose);
                None
            }
            Message::Group { census, kind, label, file, line, count, bytes } => {
                let site = if line == 0 { file.to_string() } else { format!("{file}:{line}") };
                let group = ObjectGroup {
                    kind: kind.to_string(),
                    label: label.to_string(),
                    site,
                    count,
                    bytes,
                };
                self.groups.push(census, group);
                None
            }
            Message::Census { census, ledger, occasion, at, listed, count, bytes } => {
                let groups = self.groups.take(census);
                // One that lacks a group would show growth where there is none. The loss has been counted.
                (groups.len() == usize::from(listed)).then(|| {
                    Event::Census(Box::new(Census {
                        at: time_of(at),
                        ledger: ledger.to_string(),
                        subject: pid,
                        occasion,
                        marker: None,
                        count,
                        bytes,
                        groups: self.call_stacks.name_and_merge(groups),
                    }))
                })
            }
        }
    }

    fn loss(&mut self, at: Duration, count: u64, kinds: RecordKinds) -> Event {
        self.streams.losses += u64::from(kinds.contains(RecordKinds::FRAMES));
        // Messages come in order, so what was lost is no older than what came before it.
        let since = self.last_measured.and_then(|at| at.checked_sub(MAX_HELD));
        // A thread's zones may have been dropped before what came last.
        let since = since.filter(|_| kinds != RecordKinds::ZONES);
        let reason = format!("process {} made records faster than they were taken", self.pid);
        Event::Loss(Loss { since, ..Loss::new(at, count, reason, kinds) })
    }

    fn over_limit(&self, at: Duration, kinds: RecordKinds) -> Event {
        let reason = format!("process {} has too many streams or gauges", self.pid);
        Event::Loss(Loss::new(at, 1, reason, kinds))
    }
}

const SENT_BY_APPS: RecordKinds = RecordKinds::all().difference(RecordKinds::DEVICE_SAMPLES);

#[cfg(test)]
mod tests;
