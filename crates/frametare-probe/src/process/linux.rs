//! Linux: the process's CPU clock, `RssAnon` and `RssShmem`.

use std::{
    fs::{self, File},
    io,
    os::unix::fs::FileExt,
    time::Duration,
};

use frametare_core::device::procfs;

use super::Counters;
use crate::ProbeError;

/// `RssAnon` follows the list of groups, which has no fixed length.
const STATUS_LIMIT_BYTES: usize = 8192;

pub(crate) struct Process {
    pid: u32,
    /// Stays bound to this process: once it is gone, reads fail even if its id is used again.
    status: File,
}

impl Process {
    pub fn open(pid: u32) -> Result<Self, ProbeError> {
        let status =
            File::open(format!("/proc/{pid}/status")).map_err(|cause| error(pid, cause))?;
        Ok(Self { pid, status })
    }

    pub fn read(&mut self) -> Result<Counters, ProbeError> {
        // The clock is looked up by pid, which may have been reused. Reading the status afterwards
        // proves that it was still this process.
        let cpu_time = cpu_time(self.pid);
        let mut buffer = [0; STATUS_LIMIT_BYTES];
        let length = self.status.read_at(&mut buffer, 0).map_err(|cause| error(self.pid, cause))?;
        let status = String::from_utf8_lossy(&buffer[..length]);
        let field = |name| {
            status.lines().find_map(|line| line.strip_prefix(name)?.split_whitespace().next())
        };
        // A main thread that ends before the others is a zombie too, in a living process.
        if matches!(field("State:"), Some("Z" | "X")) && field("Threads:") == Some("1") {
            return Err(ProbeError::Gone { pid: self.pid });
        }
        let of_thread = (field("State:") == Some("Z")).then(|| status_of_last_thread(self.pid));
        let status = of_thread.flatten().map_or(status, Into::into);
        let shared_bytes = procfs::field_bytes(&status, "RssShmem:").unwrap_or(0);
        let memory_bytes = procfs::anonymous_bytes(&status).map(|bytes| bytes + shared_bytes);
        Ok(Counters { cpu_time, memory_bytes, shared_bytes })
    }
}

/// Only a living thread has the process's memory in its status.
fn status_of_last_thread(pid: u32) -> Option<String> {
    let thread = fs::read_dir(format!("/proc/{pid}/task")).ok()?.last()?.ok()?;
    Some(String::from_utf8_lossy(&fs::read(thread.path().join("status")).ok()?).into())
}

fn error(pid: u32, cause: io::Error) -> ProbeError {
    match cause.raw_os_error() {
        Some(libc::ENOENT | libc::ESRCH) => ProbeError::Gone { pid },
        _ => ProbeError::Refused { pid, cause },
    }
}

/// The CPU clock has nanoseconds, while `/proc/PID/stat` has ticks of 10 ms: 2% of a half-second
/// sample.
#[allow(unsafe_code)]
fn cpu_time(pid: u32) -> Option<Duration> {
    let pid = pid.try_into().ok()?;
    let mut clock = 0;
    let mut time = libc::timespec::default();
    // SAFETY: each call writes only to the local that it is given.
    let read = unsafe {
        libc::clock_getcpuclockid(pid, &mut clock) == 0
            && libc::clock_gettime(clock, &mut time) == 0
    };
    read.then(|| Duration::new(time.tv_sec as u64, time.tv_nsec as u32))
}
