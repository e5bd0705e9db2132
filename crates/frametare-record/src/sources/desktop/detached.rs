//! Decides whether a process that has left our session, as a daemon does, keeps the recording going.
//!
//! One that draws does. A launcher may have started the app that way, so one that is new or busy gets
//! some time to start drawing. A server that a script leaves behind does not.

use std::{
    collections::HashMap,
    fs,
    time::{Duration, Instant},
};

use frametare_core::device::procfs::Stat;
use frametare_link::protocol::since_boot;
use frametare_probe::Probe;

use crate::link::Hub;

/// How long a new process gets, if another has drawn and if none has.
const SHORT_PATIENCE: Duration = Duration::from_secs(2);
const PATIENCE: Duration = Duration::from_secs(5);
/// How long one gets that is busy, or has made a context.
const LOADING_TIME: Duration = Duration::from_secs(60);
const BUSY_CPU_PERCENT: f64 = 20.0;
/// The system counts a start in coarse steps, and a first frame takes a moment to arrive.
const START_MARGIN: Duration = Duration::from_millis(100);

#[derive(Default)]
pub(super) struct Detached(HashMap<u32, Load>);

struct Load {
    probe: Option<Probe>,
    busy_at: Option<Instant>,
}

impl Detached {
    pub fn draws_or_may(&mut self, pid: u32, hub: &Hub) -> bool {
        let age = age_of(pid).unwrap_or(Duration::MAX);
        let is_drawing = hub.ends().is_drawing(pid);
        let patience = match hub.first_frame_at() {
            None => PATIENCE,
            // One that was there before the app drew is its helper, as Wine's server is.
            Some(first_frame_at) if age > first_frame_at.elapsed() + START_MARGIN => Duration::ZERO,
            Some(_) => SHORT_PATIENCE,
        };
        is_drawing == Some(true)
            || (age < LOADING_TIME && (self.is_busy(pid) || age < patience || is_drawing.is_some()))
    }

    /// The first call has nothing to compare with, and says yes.
    fn is_busy(&mut self, pid: u32) -> bool {
        let new = || Load { probe: Probe::new(pid).ok().map(Probe::without_gpu), busy_at: None };
        let load = self.0.entry(pid).or_insert_with(new);
        let Some(Ok(sample)) = load.probe.as_mut().map(Probe::sample) else { return false };
        let Some(cpu_percent) = sample.cpu_percent else { return true };
        if cpu_percent >= BUSY_CPU_PERCENT {
            load.busy_at = Some(Instant::now());
        }
        load.busy_at.is_some_and(|at| at.elapsed() < SHORT_PATIENCE)
    }
}

/// Only on Linux do detached processes stay in view.
fn age_of(pid: u32) -> Option<Duration> {
    let stat = Stat::parse(&fs::read(format!("/proc/{pid}/stat")).ok()?)?;
    Some(since_boot().saturating_sub(Duration::from_millis(stat.started.saturating_mul(10))))
}
