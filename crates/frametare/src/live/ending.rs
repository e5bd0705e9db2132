//! Hands the last page to the tabs that wait for it, before the process ends.

use std::{
    sync::{
        Arc, Mutex,
        atomic::{AtomicBool, Ordering::SeqCst},
    },
    thread,
    time::{Duration, Instant},
};

use tokio::sync::watch;

/// A tab that is open asks for the end more often than this.
const TAB_SILENCE: Duration = Duration::from_secs(7);
/// A stuck tab must not hold the command up for longer.
const DELIVERY_TIMEOUT: Duration = Duration::from_secs(3);

#[derive(Default)]
pub(super) struct Ending {
    has_begun: AtomicBool,
    asked_at: Mutex<Option<Instant>>,
    /// The inner `None` is a page that could not be made.
    page: watch::Sender<Option<Option<String>>>,
    is_delivered: AtomicBool,
    /// Each open connection has a copy.
    connections: Arc<()>,
}

impl Ending {
    pub fn begin(&self) {
        self.has_begun.store(true, SeqCst);
    }

    pub fn has_begun(&self) -> bool {
        self.has_begun.load(SeqCst)
    }

    /// The connection counts as open until this is dropped.
    pub fn open_connection(&self) -> Arc<()> {
        self.connections.clone()
    }

    pub async fn last_page(&self) -> Option<String> {
        *self.asked_at.lock().ok()? = Some(Instant::now());
        let page = self.page.subscribe().wait_for(Option::is_some).await.ok()?.clone()?;
        self.is_delivered.store(true, SeqCst);
        page
    }

    /// With no tab open, it makes no page and does not wait.
    pub fn deliver(&self, make_page: impl FnOnce() -> Option<String>) {
        if self.asked_at.lock().is_ok_and(|at| at.is_some_and(|at| at.elapsed() < TAB_SILENCE)) {
            self.page.send_replace(Some(make_page()));
            let start = Instant::now();
            let is_done =
                || self.is_delivered.load(SeqCst) && Arc::strong_count(&self.connections) == 1;
            while !is_done() && start.elapsed() < DELIVERY_TIMEOUT {
                thread::sleep(Duration::from_millis(10));
            }
        }
    }
}
