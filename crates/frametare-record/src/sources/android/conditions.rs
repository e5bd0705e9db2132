//! Reads the device's heat, battery and clock.

use frametare_core::{Metric, catalogue::*};

use super::{parse, phone::Phone};

pub const THERMAL: &str = "dumpsys thermalservice";
pub const BATTERY: &str = "dumpsys battery";
pub const CLOCKS: &str = "cat /sys/devices/system/cpu/cpu*/cpufreq/scaling_cur_freq";

type Parser = fn(&str) -> Vec<(Metric, f64)>;

const READINGS: [(&str, Parser, &[Metric]); 3] = [
    (THERMAL, parse::thermal, &[THERMAL_STATE, SKIN_TEMPERATURE]),
    (BATTERY, parse::battery, &[BATTERY_TEMPERATURE, BATTERY_LEVEL]),
    (CLOCKS, parse::cpu_frequency, &[CPU_FREQUENCY]),
];

/// The values of the chosen metrics that the device gives. A command that fails gives none.
pub fn read(phone: &Phone, choice: &[String]) -> Vec<(Metric, f64)> {
    let is_wanted = |metric: &Metric| metric.is_chosen(choice);
    let wanted = READINGS.into_iter().filter(|(.., metrics)| metrics.iter().any(is_wanted));
    let values =
        wanted.flat_map(|(command, parse, _)| parse(&phone.shell(command).unwrap_or_default()));
    values.filter(|(metric, _)| is_wanted(metric)).collect()
}
