//! A program that is being measured.

use std::{
    fs,
    process::{Child, Command, Stdio},
    thread,
    time::Duration,
};

use anyhow::{Context, Result};

/// Ends with the benchmark, however that ends.
pub struct Running(pub Child);

impl Running {
    pub fn start(command: &mut Command) -> Result<Self> {
        let started = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn();
        Ok(Self(
            started.with_context(|| format!("cannot start {}", command.get_program().display()))?,
        ))
    }

    pub fn peak_resident_mib(&self) -> Result<f64> {
        let status = fs::read_to_string(format!("/proc/{}/status", self.0.id()))?;
        let kib = status.lines().find_map(|line| {
            line.strip_prefix("VmHWM:")?.split_whitespace().next()?.parse::<f64>().ok()
        });
        Ok(kib.context("it has ended")? / 1024.0)
    }

    /// The CPU time of all its threads since it started, to the kernel's tick of 10 ms.
    pub fn cpu_s(&self) -> Result<f64> {
        let stat = fs::read_to_string(format!("/proc/{}/stat", self.0.id()))?;
        let ticks = stat.rsplit(") ").next().unwrap_or_default().split(' ').skip(11).take(2);
        Ok(ticks.map(str::parse::<f64>).sum::<Result<f64, _>>()? / 100.0)
    }

    /// Waits for it to end, and gives its whole CPU time and the last peak of memory that was seen.
    pub fn cost_at_exit(self) -> Result<(f64, f64)> {
        let mut peak_mib = self.peak_resident_mib()?;
        while let Ok(now_mib) = self.peak_resident_mib() {
            peak_mib = now_mib;
            thread::sleep(Duration::from_micros(200));
        }
        Ok((self.cpu_s()?, peak_mib))
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        // Not KILL: a recorder stops the command that it launched.
        _ = Command::new("kill").arg(self.0.id().to_string()).status();
        _ = self.0.wait();
    }
}
