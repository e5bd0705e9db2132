//! What other tools' logs say of a computer's GPU, CPU and memory.

use crate::{Metric, Owner, Unit};

/// The GPU's own memory that all programs use.
pub const GPU_MEMORY: Metric = Metric::level("device.gpu.memory", Unit::Bytes, Owner::Device);
/// The main memory that all programs use.
pub const DEVICE_MEMORY: Metric = Metric::level("device.memory", Unit::Bytes, Owner::Device);
/// The swap space that is in use.
pub const DEVICE_SWAP: Metric = Metric::level("device.swap", Unit::Bytes, Owner::Device).sparse();
/// In °C.
pub const GPU_TEMPERATURE: Metric = sensor("device.gpu.temperature", 150.0);
/// In W.
pub const GPU_POWER: Metric = sensor("device.gpu.power", 5000.0);
/// In MHz.
pub const GPU_FREQUENCY: Metric = sensor("device.gpu.frequency", 10_000.0);
/// In MHz.
pub const GPU_MEMORY_FREQUENCY: Metric = sensor("device.gpu.memory_frequency", 50_000.0);
/// In °C.
pub const CPU_TEMPERATURE: Metric = sensor("device.cpu.temperature", 150.0);
/// In W.
pub const CPU_POWER: Metric = sensor("device.cpu.power", 5000.0);

/// All of them.
pub const HARDWARE_METRICS: [Metric; 9] = [
    GPU_MEMORY,
    DEVICE_MEMORY,
    DEVICE_SWAP,
    GPU_TEMPERATURE,
    GPU_POWER,
    GPU_FREQUENCY,
    GPU_MEMORY_FREQUENCY,
    CPU_TEMPERATURE,
    CPU_POWER,
];

const fn sensor(name: &'static str, max: f64) -> Metric {
    Metric::level(name, Unit::Number, Owner::Conditions).within(0.0, max).sparse()
}
