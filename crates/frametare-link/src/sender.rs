//! The app's end: a queue, and the thread that empties it into a socket.
//!
//! An app that a recorder launched connects to the address in its environment. Otherwise, and after
//! that recorder has gone, the thread blocks in `accept` until `frametare record --pid` connects.

use std::{
    env,
    io::{self, Write},
    process,
    sync::{
        Mutex, OnceLock, PoisonError,
        atomic::{AtomicBool, AtomicU8, AtomicU32, AtomicU64, AtomicUsize, Ordering::*},
    },
    task::Waker,
    thread::{self, Thread},
    time::{Duration, Instant},
};

use crossbeam_queue::ArrayQueue;
use frametare_core::RecordKinds;

use crate::{
    ADDRESS_VARIABLE, memory, os,
    socket::{self, Stream},
    wire::{self, AppTime, Message},
};

/// The queue's capacity in messages. The default takes about 1 MiB, allocated only once there is a
/// recorder.
pub(crate) static QUEUE_LENGTH: AtomicUsize = AtomicUsize::new(4096);
/// How often the sender drains the queue. The app's threads wake it earlier only when the queue is
/// a quarter full.
const SEND_INTERVAL: Duration = Duration::from_millis(200);
/// How often to write when there is nothing to send. A failed write is how the app detects that the
/// recorder has gone.
const HEARTBEAT_INTERVAL: Duration = Duration::from_secs(1);
const FLUSH_TIMEOUT: Duration = Duration::from_millis(200);

const OFF: u8 = 0;
const ON: u8 = 1;
const NOT_STARTED: u8 = 2;

static STATE: AtomicU8 = AtomicU8::new(NOT_STARTED);
static OUTBOX: OnceLock<Outbox> = OnceLock::new();
static SENDER: OnceLock<Thread> = OnceLock::new();
static WAITING_FOR_ATTACH: Mutex<Vec<Waker>> = Mutex::new(Vec::new());

/// The queue, if there is a recorder.
#[inline]
pub(crate) fn outbox() -> Option<&'static Outbox> {
    match STATE.load(Acquire) {
        OFF => None,
        ON => OUTBOX.get(),
        _ => start(),
    }
}

pub(crate) fn wake_on_attach(waker: &Waker) {
    let mut waiting = WAITING_FOR_ATTACH.lock().unwrap_or_else(PoisonError::into_inner);
    if !waiting.iter().any(|other| other.will_wake(waker)) {
        waiting.push(waker.clone());
    }
}

#[cold]
fn start() -> Option<&'static Outbox> {
    // Threads that make their first calls together wait here once, so that no message is lost.
    static STARTED: OnceLock<()> = OnceLock::new();
    STARTED.get_or_init(|| {
        let address = env::var(ADDRESS_VARIABLE).ok().filter(|address| !address.is_empty());
        if address.as_deref() == Some("off") {
            return STATE.store(OFF, Release);
        }
        // The queue opens at once, and holds what comes while the thread connects.
        match address {
            Some(_) => _ = switch_on(),
            None => STATE.store(OFF, Release),
        }
        match thread::Builder::new().name("frametare-link".into()).spawn(move || run(address)) {
            Ok(sender) => _ = SENDER.set(sender.thread().clone()),
            Err(_) => STATE.store(OFF, Release),
        }
    });
    outbox()
}

fn switch_on() -> &'static Outbox {
    let outbox = OUTBOX.get_or_init(|| {
        os::at_exit(flush_at_exit);
        Outbox::new()
    });
    // Discard messages that were queued for an earlier recorder.
    while outbox.queue.pop().is_some() {}
    outbox.dropped.store(0, Relaxed);
    outbox.dropped_kinds.store(0, Relaxed);
    STATE.store(ON, Release);
    outbox
}

fn run(launcher_address: Option<String>) {
    os::block_signals();
    if let Some((address, outbox)) = launcher_address.zip(OUTBOX.get()) {
        _ = socket::connect(&address).and_then(|stream| outbox.send_until_failure(stream));
        STATE.store(OFF, Release);
    }
    let Ok(listener) = socket::listen(&socket::address_of_app(process::id())) else { return };
    loop {
        let stream = socket::accept(&listener);
        let outbox = switch_on();
        let waiting =
            std::mem::take(&mut *WAITING_FOR_ATTACH.lock().unwrap_or_else(PoisonError::into_inner));
        waiting.into_iter().for_each(Waker::wake);
        _ = outbox.send_until_failure(stream);
        STATE.store(OFF, Release);
    }
}

pub(crate) fn report_if_forked() {
    if OUTBOX.get().is_some_and(|outbox| outbox.pid != process::id())
        && STATE.swap(OFF, AcqRel) == ON
    {
        let mut bytes = wire::greeting(process::id());
        [Message::Forked, Message::Goodbye]
            .iter()
            .for_each(|message| wire::append(message, &mut bytes));
        _ = env::var(ADDRESS_VARIABLE).map(|address| socket::connect(&address)?.write_all(&bytes));
    }
}

fn wake_sender() {
    SENDER.get().inspect(|sender| sender.unpark());
}

fn flush_at_exit(status: i32) {
    // A forked child inherits the queue but not the sender thread.
    if let Some(outbox) = outbox().filter(|outbox| outbox.pid == process::id()) {
        memory::hooks().inspect(|hooks| (hooks.before_exit)());
        outbox.exit_status.store(status as u8, SeqCst);
        outbox.exiting.store(true, SeqCst);
        outbox.flush();
    }
}

struct Queued {
    /// How many messages had been dropped before this one, so that a loss is reported in order.
    dropped_before: u64,
    message: Message,
}

pub(crate) struct Outbox {
    pid: u32,
    origin: Instant,
    queue: ArrayQueue<Queued>,
    dropped: AtomicU64,
    /// The kinds of all records that were ever dropped for this recorder.
    dropped_kinds: AtomicU32,
    exiting: AtomicBool,
    exit_status: AtomicU8,
    flushes_requested: AtomicU64,
    flushes_done: AtomicU64,
}

impl Outbox {
    fn new() -> Self {
        Self {
            pid: process::id(),
            origin: Instant::now(),
            queue: ArrayQueue::new(QUEUE_LENGTH.load(Relaxed)),
            dropped: AtomicU64::new(0),
            dropped_kinds: AtomicU32::new(0),
            exiting: AtomicBool::new(false),
            exit_status: AtomicU8::new(0),
            flushes_requested: AtomicU64::new(0),
            flushes_done: AtomicU64::new(0),
        }
    }

    pub fn time_of(&self, instant: Instant) -> AppTime {
        let ns = |later: Instant, earlier| {
            later.saturating_duration_since(earlier).as_nanos().try_into().unwrap_or(AppTime::MAX)
        };
        ns(instant, self.origin) - ns(self.origin, instant)
    }

    pub fn push(&self, message: Message) {
        if let Err(lost) =
            self.queue.push(Queued { dropped_before: self.dropped.load(Acquire), message })
        {
            self.count_dropped(1, lost.message.kinds());
        } else if self.queue.len() >= self.queue.capacity() / 4 {
            wake_sender();
        }
    }

    pub fn count_dropped(&self, count: u64, kinds: RecordKinds) {
        // In this order, so that whoever sees the count sees the kinds.
        self.dropped_kinds.fetch_or(kinds.bits(), Relaxed);
        self.dropped.fetch_add(count, Release);
    }

    pub fn flush(&self) {
        let ticket = self.flushes_requested.fetch_add(1, SeqCst) + 1;
        let start = Instant::now();
        wake_sender();
        while self.flushes_done.load(SeqCst) < ticket
            && STATE.load(Acquire) == ON
            && start.elapsed() < FLUSH_TIMEOUT
        {
            thread::sleep(Duration::from_millis(1));
        }
    }

    fn send_until_failure(&self, mut stream: Stream) -> io::Result<()> {
        stream.write_all(&wire::greeting(self.pid))?;
        let mut bytes = Vec::new();
        let mut reported_dropped = 0;
        let mut sent_at = Instant::now();
        loop {
            let ticket = self.flushes_requested.load(SeqCst);
            let exiting = self.exiting.load(SeqCst);
            if !exiting {
                memory::hooks().inspect(|hooks| (hooks.before_send)());
            }
            let clocks = Message::Clocks {
                app: self.time_of(Instant::now()),
                since_boot_ns: os::since_boot().as_nanos() as u64,
            };
            bytes.clear();
            wire::append(&clocks, &mut bytes);
            let clocks_length = bytes.len();

            let mut report_dropped = |total: u64, bytes: &mut Vec<u8>| {
                if total > reported_dropped {
                    let kinds = RecordKinds::from_bits_truncate(self.dropped_kinds.load(Relaxed));
                    wire::append(&Message::DroppedOf(total - reported_dropped, kinds), bytes);
                    reported_dropped = total;
                }
            };
            // Each drop counted so far either came after all queued messages, or is in a message's
            // `dropped_before`.
            let dropped = self.dropped.load(Acquire);
            let queued = self.queue.len();
            for Queued { dropped_before, message } in
                std::iter::from_fn(|| self.queue.pop()).take(queued)
            {
                report_dropped(dropped_before, &mut bytes);
                wire::append(&message, &mut bytes);
            }
            report_dropped(dropped, &mut bytes);
            if exiting {
                let goodbye = match self.exit_status.load(SeqCst) {
                    0 => Message::Goodbye,
                    status => Message::Failed(status),
                };
                wire::append(&goodbye, &mut bytes);
            }

            // A stalled recorder blocks this thread here, and only this thread.
            if bytes.len() > clocks_length || sent_at.elapsed() >= HEARTBEAT_INTERVAL {
                stream.write_all(&bytes)?;
                sent_at = Instant::now();
            }
            self.flushes_done.store(ticket, SeqCst);
            thread::park_timeout(SEND_INTERVAL);
        }
    }
}
