//! Has the kernel copy a running thread's stack, which stops nothing and interrupts no call.
#![allow(unsafe_code)]

use std::{io, os::fd::AsRawFd, time::Duration};

use perf_event::{
    Builder, Counter, SampleFlag, Sampler,
    data::{Record, Sample},
    events::Software,
};

use super::snapshot::{Position, Snapshot};

/// A sample comes once the thread has run for this long.
const PERIOD: Duration = Duration::from_micros(100);
/// A record has less than 64 KiB.
const STACK_BYTES: u32 = 63 << 10;
const BUFFER_BYTES: usize = 128 << 10;
/// The frame, stack and instruction pointers.
const REGISTERS: u64 = 0b111 << 6;
const PERF_EVENT_IOC_REFRESH: libc::Ioctl = 0x2402;

/// Takes one sample at a time, so a recorder that is held up costs the thread nothing.
pub struct PerfSampler {
    sampler: Sampler,
    /// The thread's CPU time when the sample that has yet to come was asked for.
    asked_at_ns: Option<u64>,
    /// Whether the kernel still owes a sample, though it has been told to pause.
    is_owed: bool,
}

pub enum Outcome {
    Sampled(Snapshot),
    /// The thread has not had a core since it was asked. It will be in the same place when it gets one.
    NotYet,
    /// It ran in the kernel, where an ordinary user may not sample.
    Missed,
}

impl PerfSampler {
    /// Fails where the system does not allow it, as Debian and Ubuntu do not for an ordinary user.
    pub fn open(thread: u32) -> io::Result<Self> {
        let counter = open_event(thread, PERIOD, STACK_BYTES, |builder| builder.wakeup_events(1))?;
        Ok(Self { sampler: counter.sampled(BUFFER_BYTES)?, asked_at_ns: None, is_owed: false })
    }

    /// Asks for a sample, unless one is on its way. Returns the thread's CPU time when it was asked for.
    pub fn ask(&mut self) -> io::Result<u64> {
        self.asked_at_ns.map_or_else(|| self.ask_anew(), Ok)
    }

    pub fn sample(&mut self, timeout: Duration) -> io::Result<Outcome> {
        let asked_at_ns = self.ask()?;
        if let Some(snapshot) = self.take(timeout) {
            return Ok(Outcome::Sampled(snapshot));
        }
        if self.sampler.read()?.saturating_sub(asked_at_ns) < 2 * PERIOD.as_nanos() as u64 {
            return Ok(Outcome::NotYet);
        }
        self.cancel();
        Ok(Outcome::Missed)
    }

    fn ask_anew(&mut self) -> io::Result<u64> {
        let now_ns = self.sampler.read()?;
        if self.is_owed {
            self.sampler.enable()?;
        // SAFETY: the request takes a count, and no pointer.
        } else if unsafe { libc::ioctl(self.sampler.as_raw_fd(), PERF_EVENT_IOC_REFRESH, 1) } != 0 {
            return Err(io::Error::last_os_error());
        }
        (self.asked_at_ns, self.is_owed) = (Some(now_ns), true);
        Ok(now_ns)
    }

    /// Forgets a sample that was asked for.
    pub fn cancel(&mut self) {
        if self.asked_at_ns.take().is_some() {
            _ = self.sampler.disable();
            self.take(Duration::ZERO);
        }
    }

    fn take(&mut self, timeout: Duration) -> Option<Snapshot> {
        loop {
            let record = self.sampler.next_blocking(Some(timeout))?;
            let Ok(Record::Sample(sample)) = record.parse_record() else { continue };
            (self.asked_at_ns, self.is_owed) = (None, false);
            return snapshot_of(&sample);
        }
    }
}

/// An event that copies the thread's stack each time that it has run for `period`.
pub fn open_event(
    thread: u32,
    period: Duration,
    stack_bytes: u32,
    adjust: impl for<'b> FnOnce(&'b mut Builder<'static>) -> &'b mut Builder<'static>,
) -> io::Result<Counter> {
    let mut builder = Builder::new(Software::TASK_CLOCK);
    builder.observe_pid(thread as i32).sample_period(period.as_nanos() as u64);
    builder.sample(SampleFlag::REGS_USER | SampleFlag::STACK_USER);
    adjust(builder.sample_regs_user(REGISTERS).sample_stack_user(stack_bytes));
    builder.exclude_kernel(false).build().or_else(|_| builder.exclude_kernel(true).build())
}

pub fn snapshot_of(sample: &Sample) -> Option<Snapshot> {
    let [bp, sp, ip] = *sample.regs_user()?.regs.first_chunk()?;
    Some(Snapshot::new(Position { ip, sp }, sp, sample.stack_user()?.into()).with_bp(Some(bp)))
}
