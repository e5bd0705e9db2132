//! A phone's heat, battery and clock: the conditions of a run, and no cost of the app's.

use std::time::Duration;

use crate::{Metric, Scope, Unit};

/// How hard the device is throttling. 0 is normal. The most is 3 on iOS, and 6 on Android.
pub const THERMAL_STATE: Metric =
    Metric::known("device.thermal_state", Unit::Number, Scope::Device, 6.0);
/// The battery's temperature, in °C.
pub const BATTERY_TEMPERATURE: Metric = temperature("device.battery.temperature");
/// The temperature of the device's case, in °C.
pub const SKIN_TEMPERATURE: Metric = temperature("device.skin.temperature");
/// The battery's charge.
pub const BATTERY_LEVEL: Metric =
    Metric::known("device.battery.level", Unit::Percent, Scope::Device, 100.0);
/// The clock of the fastest core, in MHz.
pub const CPU_FREQUENCY: Metric = Metric {
    min: 100.0,
    name: std::borrow::Cow::Borrowed("device.cpu.frequency"),
    unit: Unit::Number,
    scope: Scope::Device,
    max: 10_000.0,
};

/// All of them.
pub const CONDITION_METRICS: &[Metric] =
    &[THERMAL_STATE, BATTERY_TEMPERATURE, SKIN_TEMPERATURE, BATTERY_LEVEL, CPU_FREQUENCY];
/// How often they are read.
pub const CONDITIONS_INTERVAL: Duration = Duration::from_secs(5);

/// A sensor that is absent often reads 0, or less.
const fn temperature(name: &'static str) -> Metric {
    let name = std::borrow::Cow::Borrowed(name);
    Metric { name, unit: Unit::Number, scope: Scope::Device, min: 0.1, max: 100.0 }
}
