//! Has the kernel sample all threads of a process, those that start later too. Nothing is stopped.
//!
//! The kernel passes an event on to new threads only if it is for one core. So each thread gets one
//! for each core, and those of a core share a buffer.
#![allow(unsafe_code)]

use std::{
    collections::{HashMap, HashSet},
    io,
    os::fd::{AsRawFd, BorrowedFd},
    time::Duration,
};

use perf_event::{Clock as EventClock, Counter, SampleFlag, Sampler, data::Record};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

use crate::{
    link::Clock,
    stacks::{
        code::{Code, RawStack},
        perf::{open_event, snapshot_of},
        thread::Thread,
    },
};

/// A deeper stack loses its outermost functions.
const STACK_BYTES: u32 = 32 << 10;
/// Those that are tried, since buffers are locked memory. The first holds 0.3 s of a busy core.
const BUFFER_BYTES: [usize; 4] = [2 << 20, 1 << 20, 512 << 10, 256 << 10];
/// What every user may lock for each core, and for all together by default.
const LOCKED_BYTES_PER_CORE: usize = 512 << 10;
const LOCKED_BYTES: usize = 4 << 20;
/// In the place of a number of samples: the kernel then wakes the recorder when a buffer is half full.
const WHEN_HALF_FULL: usize = 0;
/// A thread may start while its parent is yet to get its events, so the threads are listed again.
const MAX_LISTINGS: usize = 4;
/// A new thread gets its first sample after a whole period. For an app with short-lived threads, that is so much shorter.
const DENSER: u32 = 8;
/// Of the other threads' samples, one in so many is then kept.
const THINNER: u32 = 4;
/// The id that all short-lived threads share.
pub const SHORT_LIVED: u32 = 0;
const PERF_EVENT_IOC_SET_OUTPUT: libc::Ioctl = 0x2405;

pub struct KernelProfiler {
    period: Duration,
    buffers: Vec<Sampler>,
    other_events: Vec<Counter>,
    /// The thread that each event was opened for, by the event's id.
    owners: HashMap<u64, u32>,
    /// Those that were not there at the first listing. They may have inherited events beside their own.
    late_threads: HashSet<u32>,
    /// For each thread, the one whose events count for it. Kept only if there are late threads.
    counted_owners: HashMap<u32, u32>,
    pub lost_count: u64,
    /// How many threads have ended.
    pub exit_count: u64,
    /// The threads that are not short-lived. `None` unless it samples densely.
    lasting: Option<HashSet<u32>>,
}

impl KernelProfiler {
    /// With `is_urgent`, each sample wakes the recorder. Fails where the system does not allow it.
    pub fn start(thread: &Thread, period: Duration, is_urgent: bool) -> io::Result<Self> {
        let samples_per_wake = if is_urgent { 1 } else { WHEN_HALF_FULL };
        let mut profiler = Self {
            period,
            buffers: Vec::new(),
            other_events: Vec::new(),
            owners: HashMap::new(),
            late_threads: HashSet::new(),
            counted_owners: HashMap::new(),
            lost_count: 0,
            exit_count: 0,
            lasting: None,
        };
        // SAFETY: it takes no pointer.
        let core_count = unsafe { libc::sysconf(libc::_SC_NPROCESSORS_CONF) }.max(1) as usize;
        let mut buffer_of_core = HashMap::new();
        let mut listed = HashSet::new();
        for listing in 0..MAX_LISTINGS {
            let mut ids = thread.all_ids();
            ids.retain(|id| listed.insert(*id));
            make_room_for_descriptors(listed.len() * core_count);
            profiler.late_threads.extend(ids.iter().filter(|_| listing > 0));
            for (&id, core) in ids.iter().flat_map(|id| (0..core_count).map(move |core| (id, core)))
            {
                let open = || open_on_core(id, core, period, samples_per_wake);
                let event = match open() {
                    // The thread has ended, or the core is off.
                    Err(error)
                        if matches!(error.raw_os_error(), Some(libc::ESRCH | libc::ENODEV)) =>
                    {
                        continue;
                    }
                    opened => opened?,
                };
                match buffer_of_core.get(&core) {
                    Some(buffer) => profiler.add_event(event, id, *buffer)?,
                    None => {
                        let buffer = map_buffer(open, core_count)?;
                        profiler.owners.insert(buffer.id(), id);
                        buffer_of_core.insert(core, buffer.as_raw_fd());
                        profiler.buffers.push(buffer);
                    }
                }
            }
        }
        match profiler.buffers.is_empty() {
            true => Err(io::ErrorKind::Unsupported.into()),
            false => Ok(profiler),
        }
    }

    /// As [`Self::start`], for an app whose threads end within a period or two.
    pub fn start_densely(thread: &Thread, period: Duration, is_urgent: bool) -> io::Result<Self> {
        let lasting = Some(thread.all_ids().into_iter().collect());
        Ok(Self { lasting, ..Self::start(thread, period / DENSER, is_urgent)? })
    }

    pub fn is_dense(&self) -> bool {
        self.lasting.is_some()
    }

    /// A thread is short-lived until this has seen it.
    pub fn list_lasting_threads(&mut self, thread: &Thread) {
        self.lasting.iter_mut().for_each(|ids| *ids = thread.all_ids().into_iter().collect());
    }

    fn add_event(&mut self, event: Counter, thread: u32, buffer: i32) -> io::Result<()> {
        // SAFETY: the request takes a descriptor, and no pointer.
        if unsafe { libc::ioctl(event.as_raw_fd(), PERF_EVENT_IOC_SET_OUTPUT, buffer) } != 0 {
            return Err(io::Error::last_os_error());
        }
        self.owners.insert(event.id(), thread);
        self.other_events.push(event);
        Ok(())
    }

    pub fn buffers(&self) -> Vec<BorrowedFd<'_>> {
        // SAFETY: each stays open as long as its buffer.
        self.buffers
            .iter()
            .map(|buffer| unsafe { BorrowedFd::borrow_raw(buffer.as_raw_fd()) })
            .collect()
    }

    /// Gives `keep` each new sample's thread, time, weight and stack. `thread` is any of the process's.
    pub fn take(
        &mut self,
        thread: &Thread,
        clock: Clock,
        code: &mut Code,
        mut keep: impl FnMut(u32, Duration, Duration, RawStack),
    ) {
        for buffer in &mut self.buffers {
            while let Some(record) = buffer.next_record() {
                let sample = match record.parse_record() {
                    // A child that the process forks inherits the events too.
                    Ok(Record::Sample(sample)) if sample.pid() == Some(thread.pid()) => sample,
                    Ok(Record::Lost(lost)) => {
                        self.lost_count += lost.lost;
                        continue;
                    }
                    Ok(Record::Exit(exit)) => {
                        self.exit_count += u64::from(exit.pid == thread.pid());
                        continue;
                    }
                    _ => continue,
                };
                let Some((id, at_ns)) = sample.tid().zip(sample.time()) else { continue };
                let owner = sample.id().and_then(|event| self.owners.get(&event));
                let is_double = owner
                    .filter(|_| !self.late_threads.is_empty())
                    .is_some_and(|owner| self.counted_owners.entry(id).or_insert(*owner) != owner);
                // The lowest digits of the time are as good as random.
                let (kept_as, weight) = match self.lasting.as_ref().map(|ids| ids.contains(&id)) {
                    Some(true) if !(at_ns / 100).is_multiple_of(THINNER.into()) => continue,
                    Some(true) => (id, self.period * THINNER),
                    Some(false) => (SHORT_LIVED, self.period),
                    None => (id, self.period),
                };
                if let Some(snapshot) = snapshot_of(&sample).filter(|_| !is_double) {
                    let stack = code.stack_of(&snapshot, &thread.sibling(id));
                    keep(kept_as, clock.time_of(Duration::from_nanos(at_ns)), weight, stack);
                }
            }
        }
    }
}

/// Only where it is needed, since a command that is launched later inherits the limit.
fn make_room_for_descriptors(count: usize) {
    let limit = getrlimit(Resource::Nofile);
    if limit.current.is_some_and(|current| count as u64 > current / 2) {
        _ = setrlimit(Resource::Nofile, Rlimit { current: limit.maximum, ..limit });
    }
}

fn open_on_core(
    thread: u32,
    core: usize,
    period: Duration,
    samples_per_wake: usize,
) -> io::Result<Counter> {
    open_event(thread, period, STACK_BYTES, |builder| {
        builder
            .sample(SampleFlag::TID | SampleFlag::TIME | SampleFlag::ID)
            .clockid(EventClock::BOOTTIME);
        builder.one_cpu(core).inherit(true).task(true).enabled(true).wakeup_events(samples_per_wake)
    })
}

fn map_buffer(open: impl Fn() -> io::Result<Counter>, core_count: usize) -> io::Result<Sampler> {
    let fair_bytes = LOCKED_BYTES_PER_CORE.max(LOCKED_BYTES / core_count);
    let mut sizes = BUFFER_BYTES.into_iter().filter(|bytes| *bytes <= fair_bytes);
    let mapped = sizes.find_map(|bytes| open().and_then(|event| event.sampled(bytes)).ok());
    mapped.ok_or(io::ErrorKind::OutOfMemory.into())
}
