//! Windows: `GetProcessTimes`, and `PrivateUsage`, which is Task Manager's "Commit size".
#![allow(unsafe_code)]

use std::{
    io,
    os::windows::io::{AsRawHandle, FromRawHandle, OwnedHandle},
    time::Duration,
};

use windows_sys::Win32::{
    Foundation::{ERROR_INVALID_PARAMETER, FILETIME, WAIT_OBJECT_0},
    System::{
        ProcessStatus::{K32GetProcessMemoryInfo, PROCESS_MEMORY_COUNTERS_EX},
        Threading::{
            GetProcessTimes, OpenProcess, PROCESS_QUERY_LIMITED_INFORMATION, PROCESS_SYNCHRONIZE,
            WaitForSingleObject,
        },
    },
};

use super::{Counters, filetime_to_duration};
use crate::ProbeError;

pub(crate) struct Process {
    pid: u32,
    /// While it is open, Windows gives the id to no other process.
    handle: OwnedHandle,
}

impl Process {
    pub fn open(pid: u32) -> Result<Self, ProbeError> {
        // SAFETY: the call takes no pointers.
        let handle =
            unsafe { OpenProcess(PROCESS_QUERY_LIMITED_INFORMATION | PROCESS_SYNCHRONIZE, 0, pid) };
        if handle.is_null() {
            let cause = io::Error::last_os_error();
            return Err(match cause.raw_os_error() {
                Some(code) if code as u32 == ERROR_INVALID_PARAMETER => ProbeError::Gone { pid },
                _ => ProbeError::Refused { pid, cause },
            });
        }
        // SAFETY: the handle is open, and nothing else owns it.
        Ok(Self { pid, handle: unsafe { OwnedHandle::from_raw_handle(handle) } })
    }

    pub fn read(&mut self) -> Result<Counters, ProbeError> {
        // SAFETY: the handle is open, and a timeout of zero does not wait.
        if unsafe { WaitForSingleObject(self.handle.as_raw_handle(), 0) } == WAIT_OBJECT_0 {
            return Err(ProbeError::Gone { pid: self.pid });
        }
        Ok(Counters { cpu_time: self.cpu_time(), memory_bytes: self.private_bytes() })
    }

    fn cpu_time(&self) -> Option<Duration> {
        let [mut created, mut exited, mut kernel, mut user] = [FILETIME::default(); 4];
        // SAFETY: the handle is open, and the four pointers are to separate locals.
        let read = unsafe {
            GetProcessTimes(
                self.handle.as_raw_handle(),
                &mut created,
                &mut exited,
                &mut kernel,
                &mut user,
            )
        };
        (read != 0).then(|| {
            [kernel, user]
                .iter()
                .map(|time| filetime_to_duration(time.dwHighDateTime, time.dwLowDateTime))
                .sum()
        })
    }

    fn private_bytes(&self) -> Option<u64> {
        let mut counters = PROCESS_MEMORY_COUNTERS_EX::default();
        let size = size_of_val(&counters) as u32;
        // SAFETY: the handle is open, and `size` says that the buffer is the extended struct.
        let read = unsafe {
            K32GetProcessMemoryInfo(self.handle.as_raw_handle(), (&raw mut counters).cast(), size)
        };
        // The two fields hold the same figure, but Wine fills in only the second. No process uses 0
        // bytes, so 0 means missing.
        Some(counters.PrivateUsage.max(counters.PagefileUsage) as u64)
            .filter(|bytes| read != 0 && *bytes > 0)
    }
}
