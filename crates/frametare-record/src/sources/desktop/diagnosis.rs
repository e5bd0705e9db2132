//! What this machine can record of a process.

use std::{collections::BTreeSet, fs, process};

use frametare_link::{Hub, clock::Clock};
use frametare_probe::Probe;
use frametare_source::Diagnosis;

pub(super) fn all() -> Vec<Diagnosis> {
    vec![
        Diagnosis::new("process", process_counters()),
        Diagnosis::new("gpu", gpu_counters()),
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
fn gpu_counters() -> Result<String, String> {
    if !cfg!(target_os = "linux") {
        return Ok("not tried: the system has counters only for a process that uses the GPU".into());
    }
    let cards = fs::read_dir("/sys/class/drm").into_iter().flatten().flatten();
    // A device that only displays has no render node.
    let cards = cards.filter(|card| card.file_name().to_string_lossy().starts_with("renderD"));
    let drivers = cards.filter_map(|card| {
        let driver = fs::read_link(card.path().join("device/driver")).ok()?;
        Some(driver.file_name()?.to_string_lossy().into_owned())
    });
    let drivers: BTreeSet<_> =
        drivers.chain(fs::metadata("/dev/nvidiactl").map(|_| "nvidia".into())).collect();
    if drivers.is_empty() {
        return Err("no GPU driver is in view, so there will be no process.gpu; in a container, pass the GPU in".into());
    }
    Ok(format!("if the driver counts a process's time: {}", Vec::from_iter(drivers).join(", ")))
}

fn link() -> Result<String, String> {
    let hub = Hub::with_events(Clock::start(), drop);
    let listened = hub.listen().map(drop);
    hub.close();
    listened.map_err(|error| {
        format!("a local socket cannot be opened ({error}); run outside the sandbox")
    })?;
    Ok("from an app that has the HUD, the ledger or the link".into())
}
