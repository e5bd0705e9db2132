//! What this machine can record of a process.

use std::{collections::BTreeSet, fs, path::Path, process};

use frametare_probe::Probe;

use crate::{
    link::{Clock, Hub},
    source::{Diagnosis, Sink},
};

pub(super) fn all() -> Vec<Diagnosis> {
    vec![
        Diagnosis::new("process", process_counters()),
        Diagnosis::new("gpu", gpu_counters(Path::new("/"))),
        Diagnosis::new("frames", link()),
    ]
}

fn process_counters() -> Result<String, String> {
    let sample = Probe::new(process::id()).and_then(|probe| probe.without_gpu().sample());
    match sample.map_err(|error| error.to_string())?.memory_bytes {
        Some(_) => Ok("CPU and memory of a command, or of --pid".into()),
        None => Err(
            "this system gives a process's CPU and not its memory; on Linux that needs kernel 4.5"
                .into(),
        ),
    }
}

/// Only a process that draws has counters, so this can only look for a driver.
fn gpu_counters(root: &Path) -> Result<String, String> {
    if !cfg!(target_os = "linux") {
        return Ok("not tried: the system has counters only for a process that uses the GPU".into());
    }
    let cards = fs::read_dir(root.join("sys/class/drm")).into_iter().flatten().flatten();
    // A device that only displays has no render node.
    let cards = cards.filter(|card| card.file_name().to_string_lossy().starts_with("renderD"));
    let cards = Vec::from_iter(cards);
    // Mali's drivers count a process's time only while this switch is on.
    let mut switches = cards.iter().map(|card| card.path().join("device/profiling"));
    if let Some(off) =
        switches.find(|path| fs::read_to_string(path).is_ok_and(|setting| setting.trim() == "0"))
    {
        return Err(format!(
            "the GPU's profiling switch is off, so process.gpu will not show its work; as root, run: echo 1 > {}",
            off.display()
        ));
    }
    let drivers = cards.iter().filter_map(|card| {
        let driver = fs::read_link(card.path().join("device/driver")).ok()?;
        Some(driver.file_name()?.to_string_lossy().into_owned())
    });
    let drivers: BTreeSet<_> =
        drivers.chain(fs::metadata(root.join("dev/nvidiactl")).map(|_| "nvidia".into())).collect();
    if drivers.is_empty() {
        return Err("no GPU driver is in view, so there will be no process.gpu; in a container, pass the GPU in".into());
    }
    Ok(format!("if the driver counts a process's time: {}", Vec::from_iter(drivers).join(", ")))
}

fn link() -> Result<String, String> {
    let hub = Hub::new(Clock::start(), Sink::new(drop));
    let listened = hub.listen().map(drop);
    hub.close();
    listened.map_err(|error| {
        format!("a local socket cannot be opened ({error}); run outside the sandbox")
    })?;
    Ok("from an app that has the HUD, the ledger or the link".into())
}

#[cfg(target_os = "linux")]
#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_mali_gpu_is_readable_only_while_its_profiling_switch_is_on() {
        let root = tempfile::tempdir().unwrap();
        let device = root.path().join("sys/class/drm/renderD128/device");
        fs::create_dir_all(&device).unwrap();
        std::os::unix::fs::symlink("../drivers/panfrost", device.join("driver")).unwrap();
        fs::write(device.join("profiling"), "0\n").unwrap();
        assert!(gpu_counters(root.path()).unwrap_err().ends_with("renderD128/device/profiling"));
        fs::write(device.join("profiling"), "1\n").unwrap();
        assert!(gpu_counters(root.path()).unwrap().ends_with("panfrost"));
    }
}
