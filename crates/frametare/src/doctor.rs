//! `frametare doctor`: tries each source as far as it can with no app.

mod loader;

use std::{fs, process};

use anyhow::{Context, Result, bail, ensure};
use frametare_link::{Hub, clock::Clock};
use frametare_probe::Probe;
use frametare_report::format::printable;
use serde::Serialize;

use crate::{devices, failure::Outcome, output, record::Layer};

#[derive(Serialize)]
struct Finding {
    source: &'static str,
    ready: bool,
    /// What was found, or why not and what to do.
    detail: String,
}

pub fn run(json: bool) -> Outcome {
    let tried = [
        ("process", process_counters()),
        ("gpu", gpu_counters()),
        ("frames", link()),
        ("vulkan", vulkan()),
        ("ios", devices::ready_iphones()),
        ("android", devices::ready_androids()),
    ];
    let findings = tried.map(|(source, found)| Finding {
        source,
        ready: found.is_ok(),
        detail: found.unwrap_or_else(|error| output::words_of(&error)),
    });
    if json {
        return Ok(output::print_json(&findings)?);
    }
    Ok(output::print(|out| {
        findings.iter().try_for_each(|Finding { source, ready, detail }| {
            writeln!(
                out,
                "{source:<8} {:<4} {}",
                if *ready { "yes" } else { "no" },
                printable(detail)
            )
        })
    })?)
}

fn process_counters() -> Result<String> {
    let memory = Probe::new(process::id())?.without_gpu().sample()?.memory_bytes;
    ensure!(
        memory.is_some(),
        "this system gives a process's CPU and not its memory; on Linux that needs kernel 4.5"
    );
    Ok("CPU and memory of a command, or of --pid".into())
}

/// Only a process that draws has counters, so this can only look for a driver.
fn gpu_counters() -> Result<String> {
    if !cfg!(target_os = "linux") {
        return Ok("not tried: the system has counters only for a process that uses the GPU".into());
    }
    let cards = fs::read_dir("/sys/class/drm").into_iter().flatten().flatten();
    // A device that only displays has no render node.
    let cards = cards.filter(|card| card.file_name().to_string_lossy().starts_with("renderD"));
    let drivers = cards.filter_map(|card| {
        Some(
            fs::read_link(card.path().join("device/driver"))
                .ok()?
                .file_name()?
                .to_string_lossy()
                .into_owned(),
        )
    });
    let drivers: std::collections::BTreeSet<_> =
        drivers.chain(fs::metadata("/dev/nvidiactl").map(|_| "nvidia".into())).collect();
    if drivers.is_empty() {
        bail!(
            "no GPU driver is in view, so there will be no process.gpu; in a container, pass the GPU in"
        );
    }
    Ok(format!("if the driver counts a process's time: {}", Vec::from_iter(drivers).join(", ")))
}

fn link() -> Result<String> {
    Hub::new(Clock::start(), drop)
        .listen()
        .context("a local socket cannot be opened; run outside the sandbox")?;
    Ok("from an app that has the HUD, the ledger or the link".into())
}

fn vulkan() -> Result<String> {
    let version @ [major, minor, patch] = loader::version()?;
    ensure!(
        version >= [1, 3, 207] || std::env::var_os("VK_LAYER_PATH").is_some(),
        "the Vulkan loader is {major}.{minor}.{patch}; update it to 1.3.207, or set VK_LAYER_PATH"
    );
    loader::try_layer(&Layer::unpack()?.library)?;
    Ok(format!("with --vulkan, through loader {major}.{minor}.{patch}"))
}
