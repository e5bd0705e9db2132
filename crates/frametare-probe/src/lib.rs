//! CPU, memory and GPU counters of one process.
//!
//! ```
//! let mut probe = frametare_probe::Probe::new(std::process::id())?;
//! let first = probe.sample()?;
//! assert!(first.memory_bytes.is_some());
//! assert_eq!(first.cpu_percent, None); // A load needs two readings.
//! # Ok::<(), frametare_probe::ProbeError>(())
//! ```

mod error;
mod family;
mod gpu;
#[cfg_attr(not(target_os = "linux"), path = "memory/portable.rs")]
mod memory;
mod process;

use std::time::{Duration, Instant};

pub use error::ProbeError;
pub use family::FamilyProbe;
use frametare_core::Resources;
pub use gpu::GpuCondition;
#[cfg(all(feature = "fuzzing", target_os = "linux"))]
pub use gpu::loads_of_fdinfo;

use crate::{gpu::Gpu, memory::MemoryAccount, process::Process};

/// The shortest time between samples that the counters can resolve. Windows counts CPU time in
/// ticks of 15.6 ms, and NVIDIA's driver samples about six times a second.
pub const MIN_INTERVAL: Duration = Duration::from_millis(200);

/// What a figure of memory counts on this system. Figures that were counted differently cannot be compared.
pub const MEMORY_COUNTING: &str = cfg_select! {
    target_os = "linux" => { "anonymous and shared pages, each once" }
    target_os = "macos" => { "physical footprint of each process" }
    windows => { "private bytes of each process" }
    _ => { "resident set of each process" }
};

/// Reads one process. Sampling does I/O, so keep it off the thread that draws.
pub struct Probe {
    pid: u32,
    process: Process,
    gpu: Option<Gpu>,
    memory: Option<MemoryAccount>,
    last_cpu: Option<(Instant, Duration)>,
}

impl Probe {
    /// Attaches to the process that has this id now. A later process with the same id is another.
    /// Fails if there is no such process, or the system refuses to show it.
    pub fn new(pid: u32) -> Result<Self, ProbeError> {
        let process = Process::open(pid)?;
        Ok(Self { pid, process, gpu: Some(Gpu::new()), memory: None, last_cpu: None })
    }

    /// Counts another process's memory as [`FamilyProbe`] does, so that a page at two addresses
    /// counts once. That reads the process's list of mappings when its shared memory changes.
    pub fn counting_pages_once(self) -> Self {
        Self { memory: Some(MemoryAccount::new()), ..self }
    }

    /// Skips the GPU counters, which cost the most to read.
    pub fn without_gpu(self) -> Self {
        Self { gpu: None, ..self }
    }

    /// The condition of the GPU that it drew with at the last sample. A GPU that sleeps is not woken, and has none.
    pub fn gpu_condition(&mut self) -> GpuCondition {
        gpu::condition_of(self.gpu.as_mut(), Instant::now())
    }

    /// The memory now, and the loads since the previous call. The first call has no loads.
    /// Fails if the process has ended, or the system refuses to show it.
    pub fn sample(&mut self) -> Result<Resources, ProbeError> {
        let counters = self.process.read()?;
        let now = Instant::now();
        let cpu_percent = counters.cpu_time.and_then(|cpu_time| {
            let (then, before) = self.last_cpu.replace((now, cpu_time))?;
            load_percent(cpu_time.checked_sub(before)?, now - then)
        });
        let memory_bytes = match &mut self.memory {
            Some(memory) => {
                memory.add(self.pid, &counters);
                memory.take_total(now)
            }
            None => counters.memory_bytes,
        };
        Ok(Resources {
            cpu_percent,
            memory_bytes,
            gpu_percent: self.gpu.as_mut().and_then(|gpu| gpu.busiest_percent(&[self.pid], now)),
        })
    }
}

fn load_percent(busy: Duration, wall: Duration) -> Option<f64> {
    (!wall.is_zero()).then(|| 100.0 * busy.div_duration_f64(wall))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_core_is_100_percent() {
        assert_eq!(
            load_percent(Duration::from_millis(700), Duration::from_millis(500)),
            Some(140.0)
        );
        assert_eq!(load_percent(Duration::ZERO, Duration::ZERO), None);
    }
}
