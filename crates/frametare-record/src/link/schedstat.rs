//! A thread's totals, as Linux's scheduler counts them.

use std::fs::File;

pub(crate) struct Schedstat(File);

#[derive(Clone, Copy, Default)]
pub(crate) struct SchedulerTimes {
    pub running_ns: u64,
    pub core_wait_ns: u64,
}

impl Schedstat {
    pub fn open(pid: u32, thread: u32) -> Option<Self> {
        File::open(format!("/proc/{pid}/task/{thread}/schedstat")).ok().map(Self)
    }

    /// `None` once the thread has ended.
    pub fn read(&self) -> Option<SchedulerTimes> {
        let mut bytes = [0; 96];
        let length = cfg_select! {
            unix => { std::os::unix::fs::FileExt::read_at(&self.0, &mut bytes, 0).ok()? }
            _ => { std::io::Read::read(&mut &self.0, &mut bytes).ok()? }
        };
        let mut numbers = str::from_utf8(&bytes[..length]).ok()?.split(' ').map(str::parse);
        Some(SchedulerTimes {
            running_ns: numbers.next()?.ok()?,
            core_wait_ns: numbers.next()?.ok()?,
        })
    }
}
