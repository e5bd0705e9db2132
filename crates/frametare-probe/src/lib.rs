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
mod process;

use std::time::{Duration, Instant};

pub use error::ProbeError;
pub use family::FamilyProbe;
use frametare_core::Resources;
#[cfg(all(feature = "fuzzing", target_os = "linux"))]
pub use gpu::loads_of_fdinfo;

use crate::{gpu::Gpu, process::Process};

/// The shortest time between samples that the counters can resolve. Windows counts CPU time in
/// ticks of 15.6 ms, and NVIDIA's driver samples about six times a second.
pub const MIN_INTERVAL: Duration = Duration::from_millis(200);

/// Reads one process. Sampling does I/O, so keep it off the thread that draws.
pub struct Probe {
    pid: u32,
    process: Process,
    gpu: Option<Gpu>,
    last_cpu: Option<(Instant, Duration)>,
}

impl Probe {
    /// Attaches to the process that has this id now. A later process with the same id is another.
    /// Fails if there is no such process, or the system refuses to show it.
    pub fn new(pid: u32) -> Result<Self, ProbeError> {
        Ok(Self { pid, process: Process::open(pid)?, gpu: Some(Gpu::new()), last_cpu: None })
    }

    /// Skips the GPU counters, which cost the most to read.
    pub fn without_gpu(self) -> Self {
        Self { gpu: None, ..self }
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
        Ok(Resources {
            cpu_percent,
            memory_bytes: counters.memory_bytes,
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
