//! Compiles the C programs that are measured, and reads what a program has cost.

use std::{fs, path::Path, process::Command, thread, time::Duration};

use anyhow::{Context, Result, ensure};

/// Compiles `source`, a path from this folder, into the file `output`. Returns that path as text.
pub fn compile(output: &Path, source: &str, flags: &[&str]) -> Result<String> {
    let mut cc = Command::new("cc");
    cc.args(["-O2", "-o"]).arg(output).arg(Path::new(env!("CARGO_MANIFEST_DIR")).join(source));
    ensure!(cc.args(flags).status()?.success(), "{source} did not compile");
    Ok(output.display().to_string())
}

/// Fails once the process has ended.
pub fn peak_resident_mib(pid: u32) -> Result<f64> {
    let status = fs::read_to_string(format!("/proc/{pid}/status"))?;
    let kib = status.split_once("VmHWM:").and_then(|(_, rest)| rest.split_whitespace().next());
    Ok(kib.context("the program has ended")?.parse::<f64>()? / 1024.0)
}

/// Looks at each `interval` until the process ends, and returns the last peak that it saw.
pub fn last_peak_mib(pid: u32, interval: Duration) -> Result<f64> {
    let peaks = std::iter::from_fn(|| peak_resident_mib(pid).ok());
    peaks.inspect(|_| thread::sleep(interval)).last().context("the program ended at once")
}

/// The CPU time of all its threads since it started, to the kernel's tick of 10 ms.
pub fn cpu_s(pid: u32) -> Result<f64> {
    let stat = fs::read_to_string(format!("/proc/{pid}/stat"))?;
    let ticks = stat.rsplit(") ").next().unwrap_or_default().split(' ').skip(11).take(2);
    Ok(ticks.map(str::parse::<f64>).sum::<Result<f64, _>>()? / 100.0)
}
