//! Sends the sum of the process's ledgers to a recorder. It never takes a ledger's lock.

mod census;

use std::{
    sync::{
        Arc, Mutex, PoisonError, RwLock, Weak,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
    time::{Duration, Instant},
};

use frametare_core::{Occasion, Unit, metric::KindMetric};
pub(crate) use frametare_link::callers::site as site_of_caller;
use frametare_link::{gauge_in, is_recording, memory};

pub(crate) use self::census::send_census;
use self::census::{send_census_if_changed, send_live_census};
use crate::{Account, Totals, ledger::Shared};

/// Each frame sends the counters that changed. At this interval it sends all counters and a census.
const REFRESH_INTERVAL: Duration = Duration::from_millis(250);
/// After this long without a frame, the link's thread sends them instead.
const IDLE_AFTER: Duration = Duration::from_millis(500);

static ACCOUNTS: RwLock<Vec<&'static Account>> = RwLock::new(Vec::new());

/// An account's recording state.
pub(crate) struct State {
    ledgers: RwLock<Vec<Weak<Shared>>>,
    counters: Mutex<Counters>,
    /// A hash of the last census of live objects that was sent.
    last_live: AtomicU64,
    with_refresh: fn(),
}

impl State {
    pub const fn new(with_refresh: fn()) -> Self {
        Self {
            ledgers: RwLock::new(Vec::new()),
            counters: Mutex::new(Counters::new()),
            last_live: AtomicU64::new(0),
            with_refresh,
        }
    }
}

pub(crate) fn register(ledger: &Arc<Shared>) {
    let mut ledgers =
        ledger.account.recording.ledgers.write().unwrap_or_else(PoisonError::into_inner);
    ledgers.retain(|other| other.strong_count() > 0);
    ledgers.push(Arc::downgrade(ledger));
    drop(ledgers);
    let mut accounts = ACCOUNTS.write().unwrap_or_else(PoisonError::into_inner);
    if !accounts.iter().any(|other| other.names == ledger.account.names) {
        accounts.push(ledger.account);
    }
    drop(accounts);
    memory::install(memory::Hooks {
        before_marker: || registered_accounts().for_each(send_census_if_changed),
        before_send: || registered_accounts().for_each(refresh_if_idle),
        before_exit: || registered_accounts().for_each(send_at_exit),
    });
}

fn registered_accounts() -> impl Iterator<Item = &'static Account> {
    (0..).map_while(|number| {
        ACCOUNTS.read().unwrap_or_else(PoisonError::into_inner).get(number).copied()
    })
}

fn each_ledger(account: &Account, mut visit: impl FnMut(&Shared)) {
    // Dropping a ledger's last reference drops the app's callbacks, so the list is not locked
    // during a visit.
    let ledger = |number: usize| {
        account
            .recording
            .ledgers
            .read()
            .unwrap_or_else(PoisonError::into_inner)
            .get(number)
            .map(Weak::upgrade)
    };
    (0..).map_while(ledger).flatten().for_each(|ledger| visit(&ledger));
}

#[inline]
pub(crate) fn frame_completed(account: &Account) {
    // If another thread is sending just now, it sends these same totals.
    if is_recording()
        && let Ok(mut counters) = account.recording.counters.try_lock()
    {
        let now = Instant::now();
        let is_due = counters.refreshed_at.is_none_or(|at| now - at >= REFRESH_INTERVAL);
        counters.send(account, is_due);
        // A rise of over 1/16 gets a census at once: it may be gone by the next refresh.
        let bytes = counters.total.as_ref().map_or(0, |total| total.sum.bytes);
        let has_risen = bytes.saturating_sub(counters.census_bytes) > counters.census_bytes / 16;
        if is_due || has_risen {
            counters.census_bytes = bytes;
            send_live_census(account, Occasion::Frame);
        }
        counters.last_frame_at = Some(now);
        counters.refreshed_at = counters.refreshed_at.filter(|_| !is_due).or(Some(now));
    }
}

pub(crate) fn send_totals(account: &Account) {
    if is_recording()
        && let Ok(mut counters) = account.recording.counters.try_lock()
    {
        counters.send(account, false);
    }
}

fn refresh_if_idle(account: &Account) {
    let is_idle =
        |counters: &Counters| counters.last_frame_at.is_none_or(|at| at.elapsed() >= IDLE_AFTER);
    let Some(mut counters) =
        account.recording.counters.try_lock().ok().filter(|counters| is_idle(counters))
    else {
        return;
    };
    counters.send(account, true);
    drop(counters);
    // After teardown everything is freed, so the last useful census is the one from before it.
    if is_any_open(account) {
        send_live_census(account, Occasion::Passing);
    }
}

fn send_at_exit(account: &Account) {
    if let Ok(mut counters) = account.recording.counters.try_lock() {
        counters.send(account, false);
    }
    if is_any_open(account) {
        send_live_census(account, Occasion::Exit);
    }
}

fn is_any_open(account: &Account) -> bool {
    let mut is_any_open = false;
    each_ledger(account, |ledger| is_any_open |= !ledger.is_closed.load(Relaxed));
    is_any_open
}

struct Counters {
    kinds: Vec<(String, Counter)>,
    total: Option<Counter>,
    last_frame_at: Option<Instant>,
    refreshed_at: Option<Instant>,
    /// The total at the last frame that sent a census.
    census_bytes: u64,
}

struct Counter {
    bytes_metric: String,
    count_metric: String,
    sum: Totals,
    sent: Option<Totals>,
}

impl Counters {
    const fn new() -> Self {
        Self {
            kinds: Vec::new(),
            total: None,
            last_frame_at: None,
            refreshed_at: None,
            census_bytes: 0,
        }
    }

    fn send(&mut self, account: &Account, include_unchanged: bool) {
        self.kinds.iter_mut().for_each(|(_, counter)| counter.sum = Totals::default());
        each_ledger(account, |ledger| {
            ledger.tallies.kinds().for_each(|tally| self.add(account, &tally.key, tally.live.get()))
        });
        let total = self.total.get_or_insert_with(|| {
            Counter::new([account.names.bytes, account.names.count].map(String::from))
        });
        total.sum = self.kinds.iter().map(|(_, counter)| counter.sum).sum();
        // The total is sent last, so that each kind's value has a timestamp at or before the
        // total's.
        let counters = self.kinds.iter_mut().map(|(_, counter)| counter).chain([total]);
        counters.for_each(|counter| counter.send(include_unchanged));
        if include_unchanged {
            (account.recording.with_refresh)();
        }
    }

    fn add(&mut self, account: &Account, kind: &str, totals: Totals) {
        let index = self.kinds.iter().position(|(known, _)| known == kind).unwrap_or_else(|| {
            self.kinds.push((kind.into(), Counter::new(KindMetric::names(account.names, kind))));
            self.kinds.len() - 1
        });
        let (_, counter) = &mut self.kinds[index];
        counter.sum = counter.sum + totals;
    }
}

impl Counter {
    fn new([bytes_metric, count_metric]: [String; 2]) -> Self {
        Self { bytes_metric, count_metric, sum: Totals::default(), sent: None }
    }

    fn send(&mut self, include_unchanged: bool) {
        if self.sent.replace(self.sum) != Some(self.sum) || include_unchanged {
            gauge_in(&self.bytes_metric, Unit::Bytes, self.sum.bytes as f64);
            gauge_in(&self.count_metric, Unit::Count, self.sum.count as f64);
        }
    }
}
