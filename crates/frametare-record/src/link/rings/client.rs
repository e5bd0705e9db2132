//! One ring, from its claim until its process has ended.

use std::{
    sync::{Arc, atomic::Ordering::*},
    time::Duration,
};

use frametare_core::{Event, Exit, Loss, RecordKinds};
use frametare_link::protocol::{AppTime, ENDING_EXEC, ENDING_SIGNAL, Ring, RingReader};

use super::{
    display_wait::DisplayWait, idle_ledgers::IdleLedgers, outside_times::OutsideTimes,
    overlay_windows::OverlayWindows, raw_waits::RawWaits, windows::Windows,
    x11_presents::X11Presents,
};
use crate::link::{
    clock::Clock,
    connection::Connection,
    hub::Hub,
    idle::{Look, MAX_LIMITER_NS},
    overlay::Overlay,
    process,
    ring_thread::RingThread,
    shared_memory::SharedMemory,
};

/// An `exec` that has not failed after this long has succeeded.
const EXEC_TIMEOUT: Duration = Duration::from_secs(1);

pub(super) struct Client {
    pub index: usize,
    memory: Arc<SharedMemory>,
    records: Records,
    /// The thread that each place in the ring had at the last look.
    thread_ids: Vec<u32>,
    /// It lives as long as the ring is this process's.
    tenure: Arc<()>,
}

/// Takes a ring's records to the recorder.
struct Records {
    connection: Connection,
    /// `None` once the ring has been found damaged.
    reader: Option<RingReader>,
    outside_times: OutsideTimes,
    display_wait: DisplayWait,
    ledgers: IdleLedgers,
    raw_waits: RawWaits,
    windows: Windows,
    x11_presents: X11Presents,
    overlay: Option<OverlayWindows>,
}

#[derive(Clone, Copy, PartialEq)]
enum Reading {
    Usual,
    /// The recording is ending, so nothing may be held back.
    Last,
    /// The process has ended too.
    AfterEnd,
}

impl Client {
    pub fn new(
        hub: &Hub,
        memory: Arc<SharedMemory>,
        index: usize,
        overlay: Option<Overlay>,
    ) -> Self {
        let ring = &memory.rings[index];
        let claimed_pid = ring.pid.load(Relaxed);
        let pid = process::own_pid_of(claimed_pid, ring.pid_namespace.load(Relaxed));
        let connection = Connection::open(hub, pid.unwrap_or(claimed_pid), pid.is_some());
        let overlay = overlay.map(|overlay| OverlayWindows::new(overlay, memory.clone(), index));
        let records = Records { overlay, ..Records::new(connection, pid) };
        Self {
            index,
            thread_ids: vec![0; ring.threads.len()],
            memory,
            records,
            tenure: Arc::default(),
        }
    }

    /// Delivers what is new, and returns whether the process still has the ring. `newcomers` are rings that have just been claimed.
    pub fn read(
        &mut self,
        hub: &Hub,
        newcomers: &[&Ring],
        is_last: bool,
        threads: &mut Vec<RingThread>,
    ) -> bool {
        let memory = self.memory.clone();
        let (ring, clock) = (&memory.rings[self.index], hub.clock());
        let pid = self.records.connection.pid;
        let is_quiet =
            !self.records.read(ring, if is_last { Reading::Last } else { Reading::Usual }, clock);
        let may_have_ended = is_quiet || is_last || said(ring, clock).is_some();
        let has_ended = may_have_ended && hub.0.ends.has_ended(pid);

        let said = said(ring, clock);
        let identity = |ring: &Ring| (ring.pid.load(Relaxed), ring.pid_namespace.load(Relaxed));
        let is_replaced = said.is_some_and(|(exit, at)| {
            let has_successor = || newcomers.iter().any(|other| identity(other) == identity(ring));
            exit == Exit::Exec
                && (is_last || clock.now() > at.saturating_add(EXEC_TIMEOUT) || has_successor())
        });
        if has_ended || is_replaced {
            self.records.read_last(ring, clock);
            return false;
        }
        self.records.sample_levels(ring, clock.now());
        self.records.connection.deliver(is_last);
        if hub.0.stacks.get().is_some() {
            self.add_new_threads(ring, threads);
        }
        true
    }

    fn add_new_threads(&mut self, ring: &Ring, threads: &mut Vec<RingThread>) {
        let pid = self.records.connection.pid;
        for (place, (thread, known)) in ring.threads.iter().zip(&mut self.thread_ids).enumerate() {
            let id_in_ring = thread.id.load(Relaxed);
            if std::mem::replace(known, id_in_ring) != id_in_ring
                && let Some(id) = process::own_thread_of(pid, id_in_ring)
            {
                let (memory, tenure) = (self.memory.clone(), Arc::downgrade(&self.tenure));
                threads.push(RingThread {
                    pid,
                    id,
                    id_in_ring,
                    memory,
                    place: (self.index, place),
                    tenure,
                });
            }
        }
    }

    /// Whether it has waits that only frequent readings show.
    pub fn has_raw_waits(&self) -> bool {
        self.records.raw_waits.has_seen_one
    }

    pub fn close(mut self) -> Connection {
        self.records.connection.close();
        self.records.connection
    }
}

/// The ids of the threads that are waiting for events, each with since when.
fn waiting_threads(ring: &Ring) -> Vec<(u32, AppTime)> {
    let threads = ring
        .threads
        .iter()
        .map(|thread| (thread.id.load(Relaxed), thread.waiting_since.load(Relaxed)));
    threads.filter(|(_, since)| *since != 0).collect()
}

/// Looks at the threads that neither draw nor are known to be `waiting`.
fn look_for_raw_waits(
    raw_waits: &mut RawWaits,
    connection: &Connection,
    waiting: &[(u32, AppTime)],
    now: Duration,
) -> Vec<Look> {
    let now = connection.app_time_of(now);
    // The frames since the last reading are still in the ring.
    let least_silence_ns = if raw_waits.has_seen_one { 0 } else { 2 * MAX_LIMITER_NS };
    let silent = connection.threads_silent_since(now.saturating_sub(least_silence_ns)).into_iter();
    raw_waits.look(silent.filter(|thread| waiting.iter().all(|(other, _)| other != thread)), now)
}

/// How the process has said that it ends, and when.
fn said(ring: &Ring, clock: Clock) -> Option<(Exit, Duration)> {
    let since_boot = Duration::from_nanos(ring.ended_at_ns.load(Acquire));
    let exit = match ring.ending.load(Relaxed) {
        ENDING_EXEC => Exit::Exec,
        ending @ ENDING_SIGNAL.. => Exit::Signal(ending - ENDING_SIGNAL),
        status => Exit::Status(u8::try_from(status).ok()?.into()),
    };
    (!since_boot.is_zero()).then(|| (exit, clock.time_of(since_boot).min(clock.now())))
}

impl Records {
    fn new(connection: Connection, pid: Option<u32>) -> Self {
        let (reader, outside_times) = (Some(RingReader::default()), OutsideTimes::new(pid));
        Self {
            connection,
            reader,
            outside_times,
            display_wait: DisplayWait::new(pid),
            ledgers: IdleLedgers::default(),
            raw_waits: RawWaits::new(pid),
            windows: Windows::default(),
            x11_presents: X11Presents::new(pid),
            overlay: None,
        }
    }

    /// Returns whether there were any.
    fn read(&mut self, ring: &Ring, reading: Reading, clock: Clock) -> bool {
        let Some(reader) = &mut self.reader else { return false };
        let mut messages = Vec::new();
        // In this order, each of those threads is sure to have been waiting at that time.
        let (asked_at, waiting) = (clock.now(), waiting_threads(ring));
        let awaiting_display_since = ring.awaiting_display_since.load(Relaxed);
        let looks = look_for_raw_waits(&mut self.raw_waits, &self.connection, &waiting, asked_at);
        let is_damaged = reader.read(ring, reading == Reading::AfterEnd, &mut messages).is_err();
        let (has_messages, is_last) =
            (!messages.is_empty(), reading != Reading::Usual || is_damaged);
        if let Some(overlay) = &mut self.overlay {
            messages.iter().for_each(|message| overlay.take(message));
        }
        let now = clock.now();
        let app_now = self.connection.app_time_of(now);
        self.outside_times.fill_in(&mut messages, app_now);
        let app_time_of = |since_boot| self.connection.app_time_of(clock.time_of(since_boot));
        self.x11_presents.add_outcomes(&mut messages, app_now, app_time_of);
        // The app's clock is known only from its first message on.
        let app_now = if self.connection.alive_at().is_zero() { 0 } else { app_now };
        for message in self.windows.pass(messages, if is_last { AppTime::MAX } else { app_now }) {
            self.ledgers.take(message, now, &mut self.connection);
        }
        if let Some(overlay) = &self.overlay {
            overlay.name_streams(|name| self.connection.stream_name(&self.windows.stream_of(name)));
        }
        if !self.windows.is_holding() {
            looks.into_iter().for_each(|look| self.connection.take_look(look, now));
            let waiting = if reading == Reading::AfterEnd { &[] } else { &waiting[..] };
            if !self.display_wait.is_undecided(awaiting_display_since, app_now) {
                self.connection.report_rests(waiting, asked_at, is_last);
            }
        }
        if is_damaged {
            self.reader = None;
            let reason = format!(
                "process {} wrote over the hooks' memory, and its later records are missing",
                self.connection.pid
            );
            let since = Some(self.connection.alive_at());
            let kinds = RecordKinds::FRAMES | RecordKinds::GAUGES | RecordKinds::CENSUSES;
            self.connection
                .add_event(Event::Loss(Loss { since, ..Loss::new(now, 1, reason, kinds) }));
        }
        has_messages
    }

    fn read_last(&mut self, ring: &Ring, clock: Clock) {
        self.read(ring, Reading::AfterEnd, clock);
        if let Some((exit, at)) = said(ring, clock) {
            self.connection.said = Some(exit);
            self.connection.note_alive_at(at);
        }
    }

    fn sample_levels(&mut self, ring: &Ring, now: Duration) {
        self.ledgers.sample(ring, now, &mut self.connection);
    }
}

/// Reads a ring that belongs to no process.
pub(super) fn read_to_end(hub: &Hub, ring: &Ring) {
    let mut records = Records::new(Connection::open(hub, ring.pid.load(Relaxed), false), None);
    records.read(ring, Reading::Usual, hub.clock());
    records.sample_levels(ring, hub.clock().now());
    records.read_last(ring, hub.clock());
    records.connection.close();
    records.connection.deliver(true);
}
