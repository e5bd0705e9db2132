//! The queue of an app's messages, and how they get from there to a recorder.

use std::{
    env,
    io::{self, Write},
    process,
    sync::{
        Mutex,
        atomic::{AtomicBool, AtomicU8, AtomicU32, AtomicU64, AtomicUsize, Ordering::*},
    },
    thread,
    time::{Duration, Instant},
};

use crossbeam_queue::ArrayQueue;
use frametare_core::RecordKinds;

use crate::{
    clock_pair, encoding, idle,
    socket::{self, ADDRESS_VARIABLE, Stream},
    state::{MEMORY_HOOKS, is_on, lock, wake_sender},
    wire::{self, AppTime, Message},
    zone_queues::ZoneReader,
};

/// How often the sender drains the queue. The app's threads wake it earlier only when the queue is
/// a quarter full.
const SEND_INTERVAL: Duration = Duration::from_millis(200);
/// How often to write when there is nothing to send. A failed write is how the app detects that the
/// recorder has gone.
const HEARTBEAT_INTERVAL: Duration = Duration::from_secs(1);
const FLUSH_TIMEOUT: Duration = Duration::from_millis(200);

/// Windows ends all other threads, wherever they are, before a library learns of the exit.
const EXIT_KILLS_THREADS: bool = cfg!(windows);

/// Whoever holds this is sending.
struct Connection {
    stream: Stream,
    bytes: Vec<u8>,
    reported_dropped: u64,
}

struct Queued {
    /// How many messages had been dropped before this one, so that a loss is reported in order.
    dropped_before: u64,
    message: Message,
}

pub(crate) struct Outbox {
    pub pid: u32,
    origin: Instant,
    queue: ArrayQueue<Queued>,
    /// Counted only where `EXIT_KILLS_THREADS`: `pop` would wait for ever for a push that never ends.
    pushing_threads: AtomicUsize,
    connection: Mutex<Option<Connection>>,
    /// Only whoever has the connection takes this.
    zones: Mutex<ZoneReader>,
    dropped: AtomicU64,
    /// The kinds of all records that were ever dropped for this recorder.
    dropped_kinds: AtomicU32,
    exiting: AtomicBool,
    exit_status: AtomicU8,
    flushes_requested: AtomicU64,
    flushes_done: AtomicU64,
}

impl Outbox {
    pub fn new(length: usize) -> Self {
        Self {
            pid: process::id(),
            origin: Instant::now(),
            queue: ArrayQueue::new(length),
            pushing_threads: AtomicUsize::new(0),
            connection: Mutex::new(None),
            zones: Mutex::new(ZoneReader::new()),
            dropped: AtomicU64::new(0),
            dropped_kinds: AtomicU32::new(0),
            exiting: AtomicBool::new(false),
            exit_status: AtomicU8::new(0),
            flushes_requested: AtomicU64::new(0),
            flushes_done: AtomicU64::new(0),
        }
    }

    pub fn time_of(&self, instant: Instant) -> AppTime {
        wire::time_since(self.origin, instant)
    }

    pub fn push(&self, message: Message) {
        if EXIT_KILLS_THREADS {
            self.pushing_threads.fetch_add(1, SeqCst);
        }
        let pushed =
            self.queue.push(Queued { dropped_before: self.dropped.load(Acquire), message });
        if EXIT_KILLS_THREADS {
            self.pushing_threads.fetch_sub(1, SeqCst);
        }
        if let Err(lost) = pushed {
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
        while self.flushes_done.load(SeqCst) < ticket && is_on() && start.elapsed() < FLUSH_TIMEOUT
        {
            thread::sleep(Duration::from_millis(1));
        }
    }

    /// Discards messages that were queued for an earlier recorder.
    pub fn clear(&self) {
        while self.queue.pop().is_some() {}
        lock(&self.zones).clear();
        self.dropped.store(0, Relaxed);
        self.dropped_kinds.store(0, Relaxed);
    }

    /// Sends what is left, and that the process is exiting. It waits for `FLUSH_TIMEOUT` at most.
    pub fn say_goodbye(&self, status: u8) {
        self.exit_status.store(status, SeqCst);
        if EXIT_KILLS_THREADS {
            return self.send_last_batch();
        }
        MEMORY_HOOKS.get().inspect(|hooks| (hooks.before_exit)());
        self.exiting.store(true, SeqCst);
        self.flush();
    }

    /// Sends from this thread. If a thread was ended while it sent or queued a message, nothing
    /// more can be sent, and the recorder rightly says that records may be missing.
    fn send_last_batch(&self) {
        let deadline = Instant::now() + FLUSH_TIMEOUT;
        let mut connection = loop {
            match self.connection.try_lock() {
                Ok(connection) if self.pushing_threads.load(SeqCst) == 0 => break connection,
                _ if Instant::now() >= deadline => return,
                _ => {}
            }
            thread::sleep(Duration::from_millis(1));
        };
        if self.exiting.swap(true, SeqCst) {
            return;
        }
        // A short program can exit before the link's thread has connected.
        if connection.is_none()
            && let Ok(address) = env::var(ADDRESS_VARIABLE)
            && let Ok(stream) = socket::connect_before(&address, deadline)
        {
            *connection = self.greet(stream).ok();
        }
        if let Some(connection) = connection.as_mut() {
            MEMORY_HOOKS.get().inspect(|hooks| (hooks.before_exit)());
            self.encode_batch(connection, true);
            _ = socket::write_all_before(&connection.stream, &connection.bytes, deadline);
        }
    }

    fn greet(&self, mut stream: Stream) -> io::Result<Connection> {
        socket::suppress_sigpipe(&stream)?;
        stream.write_all(&encoding::greeting(self.pid))?;
        Ok(Connection { stream, bytes: Vec::new(), reported_dropped: 0 })
    }

    pub fn send_until_failure(&self, stream: Stream) -> io::Result<()> {
        let mut connection = lock(&self.connection);
        if connection.is_none() {
            *connection = Some(self.greet(stream)?);
        }
        let mut sent_at = Instant::now();
        while let Some(open) = connection.as_mut() {
            let ticket = self.flushes_requested.load(SeqCst);
            let exiting = self.exiting.load(SeqCst);
            if !exiting {
                MEMORY_HOOKS.get().inspect(|hooks| (hooks.before_send)());
            }
            for idle in idle::so_far(self.time_of(Instant::now())) {
                self.push(idle);
            }
            // A stalled recorder blocks this thread here, and only this thread.
            if self.encode_batch(open, exiting) || sent_at.elapsed() >= HEARTBEAT_INTERVAL {
                open.stream.write_all(&open.bytes).inspect_err(|_| *connection = None)?;
                sent_at = Instant::now();
            }
            self.flushes_done.store(ticket, SeqCst);
            drop(connection);
            thread::park_timeout(SEND_INTERVAL);
            connection = lock(&self.connection);
        }
        Ok(())
    }

    /// Empties the queue into the connection's bytes. Returns whether they hold more than the clocks.
    fn encode_batch(&self, connection: &mut Connection, is_last: bool) -> bool {
        let Connection { bytes, reported_dropped, .. } = connection;
        let (now, since_boot_ns) = clock_pair::now();
        let clocks = Message::Clocks { app: self.time_of(now), since_boot_ns };
        bytes.clear();
        encoding::append(&clocks, bytes);
        let clocks_length = bytes.len();

        let mut report_dropped = |total: u64, bytes: &mut Vec<u8>| {
            if total > *reported_dropped {
                let kinds = RecordKinds::from_bits_truncate(self.dropped_kinds.load(Relaxed));
                encoding::append(&Message::DroppedOf(total - *reported_dropped, kinds), bytes);
                *reported_dropped = total;
            }
        };
        // Each drop counted so far either came after all queued messages, or is in a message's
        // `dropped_before`.
        let dropped = self.dropped.load(Acquire);
        let queued = self.queue.len();
        for Queued { dropped_before, message } in
            std::iter::from_fn(|| self.queue.pop()).take(queued)
        {
            report_dropped(dropped_before, bytes);
            encoding::append(&message, bytes);
        }
        report_dropped(dropped, bytes);
        let dropped_zones = lock(&self.zones).encode(self.origin, bytes);
        if dropped_zones > 0 {
            encoding::append(&Message::DroppedOf(dropped_zones, RecordKinds::ZONES), bytes);
        }
        if is_last {
            let goodbye = match self.exit_status.load(SeqCst) {
                0 => Message::Goodbye,
                status => Message::Failed(status),
            };
            encoding::append(&goodbye, bytes);
        }
        bytes.len() > clocks_length
    }
}
