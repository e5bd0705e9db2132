//! Heat, battery and clocks. A value that is missing or impossible is left out.

use frametare_core::{Metric, catalogue::*};

use super::text::{lines, number_after};
use crate::sources::phone::plausible;

/// The type of a sensor on the device's case.
const SKIN: u32 = 3;

/// The thermal state and the case's temperature, from `dumpsys thermalservice`.
pub fn thermal(text: &str) -> Vec<(Metric, f64)> {
    let state = lines(text).find_map(|line| number_after::<u8>(line, "Thermal Status:"));
    // The rows under `Cached temperatures:` are stale.
    let current = lines(text).skip_while(|line| !line.starts_with("Current temperatures from HAL"));
    let rows = current.skip(1).map_while(|line| line.strip_prefix("Temperature{"));
    let skin = rows.filter_map(|row| {
        let field = |label| row.split(", ").find_map(|field| field.strip_prefix(label));
        field("mType=")?.parse::<u32>().ok().filter(|kind| *kind == SKIN)?;
        field("mValue=")?.parse().ok().filter(|value| SKIN_TEMPERATURE.admits(*value))
    });
    plausible([(THERMAL_STATE, state.map(f64::from)), (SKIN_TEMPERATURE, skin.reduce(f64::max))])
}

/// The battery's temperature and level, from `dumpsys battery`.
pub fn battery(text: &str) -> Vec<(Metric, f64)> {
    // A vendor's block, with the same labels in other units, may come first.
    let own = || lines(text).skip_while(|line| *line != "Current Battery Service state:");
    if own().any(|line| line.contains("UPDATES STOPPED") || line == "present: false") {
        return Vec::new();
    }
    let number = |label| own().find_map(|line| number_after::<f64>(line, label));
    let level = number("level:").map(|level| 100.0 * level / number("scale:").unwrap_or(100.0));
    let celsius = number("temperature:").map(|tenths| tenths / 10.0);
    plausible([(BATTERY_TEMPERATURE, celsius), (BATTERY_LEVEL, level)])
}

/// The fastest core's clock, from the `scaling_cur_freq` of each core.
pub fn cpu_frequency(text: &str) -> Vec<(Metric, f64)> {
    let clocks_mhz = lines(text).filter_map(|line| Some(line.parse::<f64>().ok()? / 1000.0));
    plausible([(
        CPU_FREQUENCY,
        clocks_mhz.filter(|mhz| CPU_FREQUENCY.admits(*mhz)).reduce(f64::max),
    )])
}
