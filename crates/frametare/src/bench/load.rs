//! Whether other work on the machine held the app up during a run.
//!
//! The app's wait for a core does not say so by itself, since its own threads cause that too, as those of a
//! software renderer do. So other work is measured: all use of the cores, less that of the bench and of the display server.

use std::time::{Duration, Instant};

use anyhow::Result;
use frametare_core::{RowReader, stats::mean};
use frametare_gate::{RunLoad, Scope};
use frametare_probe::{FamilyProbe, Probe};
use sysinfo::{CpuRefreshKind, ProcessRefreshKind, RefreshKind, System};

use super::core_wait::{self, ThreadWaits};

const SAMPLE_EVERY: Duration = Duration::from_millis(400);
/// Other work counts from this much, in percent of one core, and from this share of the cores.
const BUSY_CPU_PCT: f64 = 25.0;
const BUSY_SHARE_OF_CORES: f64 = 0.1;
/// An app that waits for less of the time had a core to itself, whatever else ran.
const BUSY_WAIT_PCT: f64 = 1.0;
/// These put the app's frames on the screen, so their work is the app's.
const DISPLAY_SERVERS: [&str; 13] = [
    "Xvfb",
    "Xorg",
    "X",
    "Xwayland",
    "Xvnc",
    "Xephyr",
    "weston",
    "sway",
    "gnome-shell",
    "kwin_wayland",
    "kwin_x11",
    "WindowServer",
    "dwm.exe",
];

/// Measures one run.
pub struct UsageMeter {
    system: System,
    /// The recorder, the app and the script.
    bench: FamilyProbe,
    /// The recorder and the app.
    recorder: Option<FamilyProbe>,
    display_servers: Vec<Probe>,
    waits: ThreadWaits,
    sampled_at: Instant,
    other_cpu_pcts: Vec<f64>,
}

#[derive(Default)]
pub struct Usage {
    other_cpu_pct: Option<f64>,
    cores: usize,
    busiest_thread_wait_pct: Option<f64>,
}

impl UsageMeter {
    /// Call it just before the recorder starts. `None` if the system does not show its load.
    pub fn start() -> Option<Self> {
        let names = ProcessRefreshKind::nothing().without_tasks();
        let all = System::new_with_specifics(RefreshKind::nothing().with_processes(names)).ok()?;
        let servers = all
            .processes()
            .iter()
            .filter(|(_, process)| DISPLAY_SERVERS.iter().any(|name| process.name() == *name));
        let servers =
            servers.filter_map(|(pid, _)| Some(Probe::new(pid.as_u32()).ok()?.without_gpu()));
        let mut display_servers = Vec::from_iter(servers);
        // A load needs a first reading to start from.
        display_servers.iter_mut().for_each(|server| _ = server.sample());
        let usage = CpuRefreshKind::nothing().with_usage();
        Some(Self {
            system: System::new_with_specifics(RefreshKind::nothing().with_cpu(usage)).ok()?,
            bench: FamilyProbe::new().without_gpu(),
            recorder: None,
            display_servers,
            waits: ThreadWaits::start(),
            sampled_at: Instant::now(),
            other_cpu_pcts: Vec::new(),
        })
    }

    /// Takes a sample if one is due.
    pub fn poll(&mut self, recorder_pid: u32) {
        if self.sampled_at.elapsed() < SAMPLE_EVERY {
            return;
        }
        self.sampled_at = Instant::now();
        self.system.refresh_cpu_usage();
        let own_pct = self.bench.sample().cpu_percent;
        let servers = self.display_servers.iter_mut();
        let servers_pct: f64 = servers.filter_map(|server| server.sample().ok()?.cpu_percent).sum();
        let all_pct: f64 = self.loads_of_usable_cores().iter().sum();
        self.other_cpu_pcts.extend(own_pct.map(|own_pct| all_pct - own_pct - servers_pct));

        let family = self.recorder.get_or_insert_with(|| FamilyProbe::for_child(recorder_pid));
        let app = family.running().into_iter().filter(|(pid, _)| *pid != recorder_pid);
        app.for_each(|(pid, _)| self.waits.read(pid));
    }

    fn loads_of_usable_cores(&self) -> Vec<f64> {
        let cores = self.system.cpus().iter().filter(|core| may_use(core.name()));
        cores.map(|core| core.usage().into()).collect()
    }

    pub fn finish(self) -> Usage {
        Usage {
            // The counters tick at different times, so a sample of a quiet machine can be below zero.
            other_cpu_pct: mean(self.other_cpu_pcts.iter().copied()).map(|pct| pct.max(0.0)),
            cores: self.loads_of_usable_cores().len(),
            busiest_thread_wait_pct: self.waits.of_busiest_pct(),
        }
    }
}

impl Usage {
    pub fn into_load(
        self,
        run: &str,
        side: &'static str,
        recording: &mut dyn RowReader,
        scope: &Scope,
    ) -> Result<RunLoad> {
        let of_frames = core_wait::of_frames_pct(recording, scope)?.map(|pct| (pct, "presenting"));
        let (core_wait_pct, core_wait_thread) =
            of_frames.or(self.busiest_thread_wait_pct.map(|pct| (pct, "busiest"))).unzip();
        let is_busy = self.is_busy(core_wait_pct);
        Ok(RunLoad {
            run: run.into(),
            side,
            core_wait_pct,
            core_wait_thread,
            other_cpu_pct: self.other_cpu_pct,
            is_busy,
        })
    }

    fn is_busy(&self, core_wait_pct: Option<f64>) -> bool {
        let least_pct = BUSY_CPU_PCT.max(100.0 * BUSY_SHARE_OF_CORES * self.cores as f64);
        self.other_cpu_pct.is_some_and(|pct| pct >= least_pct)
            && core_wait_pct.is_none_or(|pct| pct >= BUSY_WAIT_PCT)
    }
}

/// Under `taskset`, or in a container with a set of cores, work on the others is no matter. `core` is a name such as `cpu3`.
#[cfg(target_os = "linux")]
fn may_use(core: &str) -> bool {
    use rustix::thread::{CpuSet, sched_getaffinity};
    let number =
        core.trim_start_matches("cpu").parse().ok().filter(|number| *number < CpuSet::MAX_CPU);
    number.zip(sched_getaffinity(None).ok()).is_none_or(|(number, usable)| usable.is_set(number))
}

#[cfg(not(target_os = "linux"))]
fn may_use(_: &str) -> bool {
    true
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_machine_is_busy_only_if_other_work_runs_and_the_app_waits() {
        let is_busy = |other_cpu_pct, cores, wait_pct| {
            Usage { other_cpu_pct, cores, busiest_thread_wait_pct: None }.is_busy(wait_pct)
        };
        assert!(is_busy(Some(60.0), 2, Some(20.0)) && is_busy(Some(60.0), 2, None));
        assert!(!is_busy(Some(5.0), 2, Some(40.0)), "it waited for its own threads");
        assert!(!is_busy(Some(100.0), 2, Some(0.1)), "it had the other core");
        assert!(!is_busy(Some(100.0), 64, Some(20.0)) && !is_busy(None, 2, Some(20.0)));
    }
}
