//! The state of the GPU that a process draws with.

/// `None` is a sensor that the GPU lacks, or that could not be read.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct GpuCondition {
    /// Its temperature.
    pub temperature_celsius: Option<f64>,
    /// The power that it draws.
    pub power_watts: Option<f64>,
    /// The clock of its cores.
    pub frequency_mhz: Option<f64>,
    /// Its own memory that all programs use.
    pub memory_bytes: Option<u64>,
}
