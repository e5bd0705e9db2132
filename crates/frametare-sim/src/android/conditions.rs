//! The device's heat, battery and clocks.

use super::script::Device;
use crate::flags::Sensors;

pub fn thermal_service(device: &mut Device) -> String {
    device.catch_up();
    let sensor = |celsius: f32, kind: i8, name| {
        format!("\tTemperature{{mValue={celsius:?}, mType={kind}, mName={name}, mStatus=0}}\n")
    };
    let (status, skin_celsius) = match device.options.sensors {
        _ if device.options.style < 10 => return String::new(),
        Sensors::Denied => return "Permission Denial: can't dump ThermalManagerService\n".into(),
        Sensors::Nonsense => (-1, -26.0),
        Sensors::Working if device.is_throttling() => (2, 44.5),
        Sensors::Working => (0, 33.0),
    };
    format!(
        "IsStatusOverride: false\nThermalEventListeners:\n\tcallbacks: 1\nThermal Status: {status}\n\
         Cached temperatures:\n{}HAL Ready: true\nCurrent temperatures from HAL:\n{}{}\
         Current cooling devices from HAL:\n\tCoolingDevice{{mValue=0, mType=2, mName=cpu}}\n",
        sensor(61.0, 3, "SKIN"),
        sensor(58.0, 0, "CPU0"),
        sensor(skin_celsius, 3, "SKIN"),
    )
}

pub fn battery(device: &Device) -> String {
    let stopped = match device.options.sensors {
        Sensors::Denied => return "Permission Denial: can't dump BatteryService\n".into(),
        Sensors::Nonsense => "  (UPDATES STOPPED -- use 'reset' to restart)\n",
        Sensors::Working => "",
    };
    format!(
        "Current Vendor Battery Service state:\n  level: 7\n  temperature: 900\n  serial: BAT-0451\n\
         Current Battery Service state:\n{stopped}  USB powered: true\n  present: true\n  level: 81\n  \
         scale: 100\n  voltage: 4120\n  temperature: 305\n"
    )
}

/// Each core's `scaling_cur_freq`.
pub fn clocks(device: &Device) -> &'static str {
    match device.options.sensors {
        Sensors::Denied => "",
        Sensors::Nonsense => "0\n<unknown>\n",
        Sensors::Working if device.is_throttling() => "576000\n1228800\n",
        Sensors::Working => "1804800\n2841600\n",
    }
}
