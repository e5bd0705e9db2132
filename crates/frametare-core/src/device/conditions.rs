//! A phone's heat, battery and clock: the conditions of a run, and no cost of the app's.

use std::time::Duration;

use crate::{Metric, Owner, Unit};

/// How hard the device is throttling. 0 is normal. The most is 3 on iOS, and 6 on Android.
pub const THERMAL_STATE: Metric = condition("device.thermal_state", Unit::Number).within(0.0, 6.0);
/// The battery's temperature, in °C.
pub const BATTERY_TEMPERATURE: Metric = temperature("device.battery.temperature");
/// The temperature of the device's case, in °C.
pub const SKIN_TEMPERATURE: Metric = temperature("device.skin.temperature");
/// The battery's charge.
pub const BATTERY_LEVEL: Metric =
    condition("device.battery.level", Unit::Percent).within(0.0, 100.0);
/// The clock of the fastest core, in MHz.
pub const CPU_FREQUENCY: Metric =
    condition("device.cpu.frequency", Unit::Number).within(100.0, 10_000.0);

/// All of them.
pub const CONDITION_METRICS: &[Metric] =
    &[THERMAL_STATE, BATTERY_TEMPERATURE, SKIN_TEMPERATURE, BATTERY_LEVEL, CPU_FREQUENCY];
/// How often they are read.
pub const CONDITIONS_INTERVAL: Duration = Duration::from_secs(5);

/// A sensor that is absent often reads 0, or less.
const fn temperature(name: &'static str) -> Metric {
    condition(name, Unit::Number).within(0.1, 100.0)
}

const fn condition(name: &'static str, unit: Unit) -> Metric {
    Metric::level(name, unit, Owner::Conditions).sparse()
}
