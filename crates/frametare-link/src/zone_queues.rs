//! Each thread's queue of the zones that it has left, and how the link's thread empties them.
//!
//! Zones are far more frequent than other records, so they have queues that threads do not share.

pub(crate) mod clock;
pub(crate) mod names;

use std::{
    cell::OnceCell,
    collections::HashSet,
    process,
    sync::{
        Arc, LazyLock,
        atomic::{AtomicU64, AtomicUsize, Ordering::*},
    },
    time::Instant,
};

use crossbeam_queue::ArrayQueue;

use self::clock::TickRate;
use crate::{
    encoding, os,
    state::wake_sender,
    wire::{self, AppTime, Message, Name, ZONES_IN_A_MESSAGE, ZoneRun},
};

/// At 16 bytes each.
const QUEUE_LENGTH: usize = 1 << 15;
/// So many threads can have their first zone between two sendings.
const MAX_NEW_THREADS: usize = 256;
const ID_BITS: u32 = 16;

static NEW_QUEUES: LazyLock<ArrayQueue<Arc<Queue>>> =
    LazyLock::new(|| ArrayQueue::new(MAX_NEW_THREADS));
static DROPPED_COUNT: AtomicU64 = AtomicU64::new(0);

thread_local! {
    static QUEUE: OnceCell<Arc<Queue>> = const { OnceCell::new() };
}

/// Only its own thread writes to it, and only the link's reads.
struct Queue {
    thread: u32,
    thread_name: Name,
    /// Each has the ticks at its end, and then its length in ticks above its id.
    runs: Box<[[AtomicU64; 2]]>,
    written_count: AtomicUsize,
    read_count: AtomicUsize,
}

#[inline]
pub(crate) fn push(id: u16, start_ticks: u64, end_ticks: u64) {
    let length_ticks = end_ticks.saturating_sub(start_ticks).min(u64::MAX >> ID_BITS);
    let pushed = QUEUE.try_with(|queue| {
        queue
            .get()
            .or_else(|| add_queue(queue))?
            .push([end_ticks, length_ticks << ID_BITS | u64::from(id)])
    });
    if !matches!(pushed, Ok(Some(()))) {
        DROPPED_COUNT.fetch_add(1, Relaxed);
    }
}

#[cold]
fn add_queue(place: &OnceCell<Arc<Queue>>) -> Option<&Arc<Queue>> {
    if NEW_QUEUES.len() >= MAX_NEW_THREADS / 4 {
        wake_sender();
    }
    if NEW_QUEUES.is_full() {
        return None;
    }
    let thread = os::thread_id();
    let name = frametare_core::thread_name(process::id(), thread, os::thread_name().as_deref());
    let queue = Arc::new(Queue {
        thread,
        thread_name: wire::name(&name),
        runs: (0..QUEUE_LENGTH).map(|_| Default::default()).collect(),
        written_count: 0.into(),
        read_count: 0.into(),
    });
    NEW_QUEUES.push(queue.clone()).ok()?;
    Some(place.get_or_init(|| queue))
}

impl Queue {
    #[inline]
    fn push(&self, words: [u64; 2]) -> Option<()> {
        let written_count = self.written_count.load(Relaxed);
        let length = written_count.wrapping_sub(self.read_count.load(Acquire));
        if length == QUEUE_LENGTH {
            return None;
        }
        for (place, word) in self.runs[written_count % QUEUE_LENGTH].iter().zip(words) {
            place.store(word, Relaxed);
        }
        self.written_count.store(written_count.wrapping_add(1), Release);
        if length % (QUEUE_LENGTH / 4) == QUEUE_LENGTH / 4 - 1 {
            wake_sender();
        }
        Some(())
    }

    /// Gives `take` each run's id, its end and its length, in ticks.
    fn drain(&self, mut take: impl FnMut(u16, u64, u64)) {
        let (first, end) = (self.read_count.load(Relaxed), self.written_count.load(Acquire));
        for index in (0..end.wrapping_sub(first)).map(|step| first.wrapping_add(step)) {
            let [end_ticks, rest] =
                self.runs[index % QUEUE_LENGTH].each_ref().map(|word| word.load(Relaxed));
            take(rest as u16, end_ticks, rest >> ID_BITS);
        }
        self.read_count.store(end, Release);
    }
}

/// The link's end of all queues.
pub(crate) struct ZoneReader {
    /// Each with whether the recorder knows its thread.
    queues: Vec<(Arc<Queue>, bool)>,
    sent_names: HashSet<u16, rustc_hash::FxBuildHasher>,
    rate: TickRate,
}

impl ZoneReader {
    pub fn new() -> Self {
        Self { queues: Vec::new(), sent_names: HashSet::default(), rate: TickRate::new() }
    }

    /// Forgets what was queued for an earlier recorder, and what that was told.
    pub fn clear(&mut self) {
        self.add_new_queues();
        for (queue, is_known) in &mut self.queues {
            queue.drain(|_, _, _| {});
            *is_known = false;
        }
        self.sent_names.clear();
        DROPPED_COUNT.store(0, Relaxed);
        self.rate = TickRate::new();
    }

    fn add_new_queues(&mut self) {
        self.queues.extend(std::iter::from_fn(|| NEW_QUEUES.pop()).map(|queue| (queue, false)));
    }

    /// Empties the queues into `bytes`, and returns how many runs have been dropped since the last call.
    pub fn encode(&mut self, origin: Instant, bytes: &mut Vec<u8>) -> u64 {
        self.add_new_queues();
        if !self.queues.is_empty() {
            self.rate.update();
        }
        let time_of = self.rate.app_times(origin);
        self.queues.retain_mut(|(queue, is_known)| {
            let has_ended = Arc::get_mut(queue).is_some();
            if !std::mem::replace(is_known, true) {
                encoding::append(
                    &Message::Thread { id: queue.thread, name: queue.thread_name },
                    bytes,
                );
            }
            let mut batch = Batch { thread: queue.thread, ..Batch::default() };
            queue.drain(|id, end_ticks, length_ticks| {
                if self.sent_names.insert(id) {
                    let name = wire::name(names::name_of(id));
                    encoding::append(&Message::ZoneName { id, name }, bytes);
                }
                batch.push(id, time_of(end_ticks), self.rate.length_ns(length_ticks), bytes);
            });
            batch.flush(bytes);
            !has_ended
        });
        DROPPED_COUNT.swap(0, Relaxed)
    }
}

/// The runs of one message.
#[derive(Default)]
struct Batch {
    thread: u32,
    first_end: AppTime,
    last_end: AppTime,
    runs: [ZoneRun; ZONES_IN_A_MESSAGE],
    count: usize,
}

impl Batch {
    fn push(&mut self, id: u16, end: AppTime, length_ns: u64, bytes: &mut Vec<u8>) {
        let later_ns = u32::try_from(end.saturating_sub(self.last_end)).ok();
        let later_ns = later_ns.filter(|_| (1..ZONES_IN_A_MESSAGE).contains(&self.count));
        if later_ns.is_none() {
            self.flush(bytes);
            self.first_end = end;
        }
        self.runs[self.count] = ZoneRun { id, later_ns: later_ns.unwrap_or(0), length_ns };
        (self.count, self.last_end) = (self.count + 1, end);
    }

    fn flush(&mut self, bytes: &mut Vec<u8>) {
        if std::mem::take(&mut self.count) > 0 {
            let runs = std::mem::take(&mut self.runs);
            encoding::append(
                &Message::Zones { thread: self.thread, at: self.first_end, runs },
                bytes,
            );
        }
    }
}
