//! A program that is being measured.

use std::{
    process::{Child, Command, Stdio},
    time::Duration,
};

use anyhow::{Context, Result};
use bench_support::programs;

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
        programs::peak_resident_mib(self.0.id())
    }

    pub fn cpu_s(&self) -> Result<f64> {
        programs::cpu_s(self.0.id())
    }

    /// Waits for it to end, and gives its whole CPU time and the last peak of memory that was seen.
    pub fn cost_at_exit(self) -> Result<(f64, f64)> {
        let peak_mib = programs::last_peak_mib(self.0.id(), Duration::from_micros(200))?;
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
