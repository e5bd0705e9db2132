//! The state that all of a phone's connections share.

use std::{
    future,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
    time::Duration,
};

use anyhow::Result;
use tokio::{
    sync::SetOnce,
    time::{Instant, sleep_until},
};

use super::options::{Options, Refusal, Spell};

pub(super) const MODEL: &str = "iPhone14,2";
const FIRST_PID: u64 = 812;

/// A simulated phone.
pub struct Phone {
    pub(super) options: Options,
    log: Box<dyn Fn(&str) + Send + Sync>,
    /// When sampling first started.
    epoch: SetOnce<Instant>,
    launches: AtomicU64,
}

impl Phone {
    /// `log` gets a line for each call.
    pub fn new(options: Options, log: impl Fn(&str) + Send + Sync + 'static) -> Arc<Self> {
        Arc::new(Self {
            options,
            log: Box::new(log),
            epoch: SetOnce::new(),
            launches: AtomicU64::new(0),
        })
    }

    pub(super) fn log(&self, line: &str) {
        (self.log)(line);
    }

    /// Runs a connection. A client that just goes away is no news.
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

    pub(super) fn age(&self) -> Duration {
        self.epoch.get().map_or(Duration::ZERO, Instant::elapsed)
    }

    pub(super) fn is_in(&self, spells: &[Spell]) -> bool {
        self.epoch.initialized() && spells.iter().any(|spell| spell.contains(&self.age()))
    }

    pub(super) fn launch_app(&self) {
        self.launches.fetch_add(1, Relaxed);
    }

    pub(super) fn app_pid(&self) -> Option<u64> {
        let (restarts, launches) = (&self.options.restart_app, self.launches.load(Relaxed));
        let is_running =
            (launches > 0 || !self.refuses(Refusal::AppNotRunning)) && !self.is_in(restarts);
        is_running.then(|| {
            FIRST_PID
                + launches
                + restarts.iter().filter(|spell| spell.end <= self.age()).count() as u64
        })
    }

    /// Waits for the cable to be pulled.
    pub(super) async fn unplugged(&self) {
        let epoch = *self.epoch.wait().await;
        let coming = self.options.disconnect.iter().filter(|spell| spell.end > self.age());
        match coming.map(|spell| spell.start).min() {
            Some(start) => sleep_until(epoch + start).await,
            None => future::pending().await,
        }
    }
}
