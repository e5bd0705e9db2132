//! Any other system: what `sysinfo` knows. Memory is the resident set, shared pages included.

use std::{io, time::Duration};

use sysinfo::{Pid, ProcessRefreshKind, ProcessesToUpdate, System};

use super::Counters;
use crate::ProbeError;

pub(crate) struct Process {
    pid: u32,
    system: System,
    /// Distinguishes this process from a later one with the same pid.
    start_s: Option<u64>,
}

impl Process {
    pub fn open(pid: u32) -> Result<Self, ProbeError> {
        let system = System::new().map_err(|cause| ProbeError::Refused {
            pid,
            cause: io::Error::other(cause.to_string()),
        })?;
        let mut process = Self { pid, system, start_s: None };
        process.read()?;
        Ok(process)
    }

    pub fn read(&mut self) -> Result<Counters, ProbeError> {
        let id = Pid::from_u32(self.pid);
        let wanted = ProcessRefreshKind::nothing().with_cpu().with_memory();
        self.system.refresh_processes_specifics(ProcessesToUpdate::Some(&[id]), true, wanted);
        let process = (self.system.process(id))
            .filter(|process| {
                *self.start_s.get_or_insert(process.start_time()) == process.start_time()
            })
            .ok_or(ProbeError::Gone { pid: self.pid })?;
        Ok(Counters {
            #[cfg(target_os = "linux")]
            shared_bytes: 0,
            cpu_time: Some(Duration::from_millis(process.accumulated_cpu_time())),
            memory_bytes: Some(process.memory()),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_reads_this_process_and_refuses_one_that_is_not_there() {
        let counters = Process::open(std::process::id()).unwrap().read().unwrap();
        assert!(counters.memory_bytes.unwrap() > 1 << 20);
        assert!(matches!(Process::open(i32::MAX as u32), Err(ProbeError::Gone { .. })));
    }
}
