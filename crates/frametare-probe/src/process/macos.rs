//! macOS: `proc_pid_rusage`, whose `ri_phys_footprint` is Activity Monitor's "Memory".
#![allow(unsafe_code)]

use std::{io, mem::MaybeUninit};

use mach2::mach_time::{mach_timebase_info, mach_timebase_info_data_t};

use super::{Counters, mach_ticks_to_duration};
use crate::ProbeError;

pub(crate) struct Process {
    pid: u32,
    /// Distinguishes this process from a later one with the same pid.
    start_ticks: u64,
    timebase: mach_timebase_info_data_t,
}

impl Process {
    pub fn open(pid: u32) -> Result<Self, ProbeError> {
        // If the call fails the zeros stay, and CPU time reads as missing.
        let mut timebase = mach_timebase_info_data_t { numer: 0, denom: 0 };
        // SAFETY: it writes only to `timebase`.
        unsafe { mach_timebase_info(&mut timebase) };
        Ok(Self { pid, start_ticks: usage(pid)?.ri_proc_start_abstime, timebase })
    }

    pub fn read(&mut self) -> Result<Counters, ProbeError> {
        let usage = usage(self.pid)?;
        if usage.ri_proc_start_abstime != self.start_ticks || usage.ri_proc_exit_abstime != 0 {
            return Err(ProbeError::Gone { pid: self.pid });
        }
        let ticks = usage.ri_user_time.saturating_add(usage.ri_system_time);
        Ok(Counters {
            cpu_time: mach_ticks_to_duration(ticks, self.timebase.numer, self.timebase.denom),
            memory_bytes: Some(usage.ri_phys_footprint),
        })
    }
}

fn usage(pid: u32) -> Result<libc::rusage_info_v2, ProbeError> {
    let id = pid.try_into().map_err(|_| ProbeError::Gone { pid })?;
    let mut usage = MaybeUninit::<libc::rusage_info_v2>::zeroed();
    // SAFETY: for this flavour the kernel writes one `rusage_info_v2` at the pointer.
    if unsafe { libc::proc_pid_rusage(id, libc::RUSAGE_INFO_V2, usage.as_mut_ptr().cast()) } != 0 {
        let cause = io::Error::last_os_error();
        return Err(match cause.raw_os_error() {
            Some(libc::ESRCH) => ProbeError::Gone { pid },
            _ => ProbeError::Refused { pid, cause },
        });
    }
    // SAFETY: the struct is all integers, and was zeroed and then filled.
    Ok(unsafe { usage.assume_init() })
}
