//! The state that all of a phone's connections share.

use std::{
    future,
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicU64, Ordering::Relaxed},
    },
    time::Duration,
};

use anyhow::Result;
use tokio::{
    sync::{Mutex, SetOnce},
    time::{Instant, sleep_until},
};

use super::options::{FaultPeriod, Options, Refusal};

pub(super) const MODEL: &str = "iPhone14,2";
const FIRST_PID: u64 = 812;

/// A simulated phone.
pub struct Phone {
    pub(super) options: Options,
    log: Box<dyn Fn(&str) + Send + Sync>,
    /// When sampling first started.
    epoch: SetOnce<Instant>,
    launches: AtomicU64,
    launch_calls: AtomicU64,
    is_mounted: AtomicBool,
    /// Once the kernel has been traced, the frame rate is that of the frames in the trace.
    pub(super) is_traced: AtomicBool,
    /// Held by the open tunnel, under `--one-tunnel`.
    pub(super) tunnel: Mutex<()>,
}

impl Phone {
    /// Creates a phone. `log` is called with a line for each call that a client makes.
    pub fn new(options: Options, log: impl Fn(&str) + Send + Sync + 'static) -> Arc<Self> {
        let lacks_image = [Refusal::NoDeveloperImage, Refusal::DeveloperModeOff].map(Some);
        Arc::new(Self {
            is_mounted: AtomicBool::new(!lacks_image.contains(&options.refuse)),
            launch_calls: AtomicU64::new(0),
            options,
            log: Box::new(log),
            epoch: SetOnce::new(),
            launches: AtomicU64::new(0),
            is_traced: AtomicBool::new(false),
            tunnel: Mutex::new(()),
        })
    }

    pub(super) fn log(&self, line: &str) {
        (self.log)(line);
    }

    /// Runs a connection and logs its error. I/O errors are not logged: they only mean that the
    /// client disconnected.
    pub(super) fn spawn(self: &Arc<Self>, work: impl Future<Output = Result<()>> + Send + 'static) {
        let phone = self.clone();
        tokio::spawn(async move {
            if let Some(error) = work.await.err().filter(|error| !error.is::<std::io::Error>()) {
                phone.log(&format!("error {error:#}"));
            }
        });
    }

    pub(super) fn udid(&self, number: u64) -> String {
        format!("00000000-51A0000000000{number:03}")
    }

    pub(super) fn refuses(&self, refusal: Refusal) -> bool {
        self.options.refuse == Some(refusal)
    }

    pub(super) fn start_clock(&self) {
        _ = self.epoch.set(Instant::now());
    }

    pub(super) fn sampling_time(&self) -> Duration {
        self.epoch.get().map_or(Duration::ZERO, Instant::elapsed)
    }

    pub(super) fn is_during(&self, fault_periods: &[FaultPeriod]) -> bool {
        self.epoch.initialized()
            && fault_periods.iter().any(|fault_period| fault_period.contains(&self.sampling_time()))
    }

    pub(super) fn has_image(&self) -> bool {
        self.is_mounted.load(Relaxed)
    }

    pub(super) fn mount_image(&self) {
        self.is_mounted.store(true, Relaxed);
    }

    /// Whether the old instance of the app is still ending. Each call counts as one attempt to launch.
    pub(super) fn is_busy_ending_app(&self) -> bool {
        self.launch_calls.fetch_add(1, Relaxed) < self.options.launch_errors
    }

    pub(super) fn launch_app(&self) {
        self.launches.fetch_add(1, Relaxed);
    }

    pub(super) fn app_pid(&self) -> Option<u64> {
        let restarts = &self.options.restart_app;
        let launches = self.launches.load(Relaxed);
        let is_running =
            (launches > 0 || !self.refuses(Refusal::AppNotRunning)) && !self.is_during(restarts);
        is_running.then(|| {
            FIRST_PID
                + launches
                + restarts
                    .iter()
                    .filter(|fault_period| fault_period.end <= self.sampling_time())
                    .count() as u64
        })
    }

    /// Waits for the cable to be pulled.
    pub(super) async fn unplugged(&self) {
        let epoch = *self.epoch.wait().await;
        let coming = self
            .options
            .disconnect
            .iter()
            .filter(|fault_period| fault_period.end > self.sampling_time());
        match coming.map(|fault_period| fault_period.start).min() {
            Some(start) => sleep_until(epoch + start).await,
            None => future::pending().await,
        }
    }
}
