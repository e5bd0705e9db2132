//! A thread's totals, as Linux's scheduler counts them.

use std::{
    fs::File,
    io::{Read, Seek},
};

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
        let (mut file, mut bytes) = (&self.0, [0; 96]);
        let length = file.rewind().and_then(|()| file.read(&mut bytes)).ok()?;
        let mut numbers = str::from_utf8(&bytes[..length]).ok()?.split(' ').map(str::parse);
        Some(SchedulerTimes {
            running_ns: numbers.next()?.ok()?,
            core_wait_ns: numbers.next()?.ok()?,
        })
    }
}
