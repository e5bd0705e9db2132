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
use frametare_link::{gauge_in, is_recording, memory};

pub(crate) use self::census::send_census;
use self::census::{send_census_if_changed, send_live_census};
use crate::{Account, Totals, ledger::Shared};

/// A frame sends the counters that changed. This often it sends all, and a census.
const REFRESH: Duration = Duration::from_millis(250);
/// With no frame for this long, the link's thread does so instead.
const IDLE: Duration = Duration::from_millis(500);

static ACCOUNTS: RwLock<Vec<&'static Account>> = RwLock::new(Vec::new());

/// An account's part in recording.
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
        before_marker: || accounts_now().for_each(send_census_if_changed),
        before_send: || accounts_now().for_each(refresh_if_idle),
        before_exit: || accounts_now().for_each(send_at_exit),
    });
}

fn accounts_now() -> impl Iterator<Item = &'static Account> {
    (0..).map_while(|number| {
        ACCOUNTS.read().unwrap_or_else(PoisonError::into_inner).get(number).copied()
    })
}

fn each_ledger(account: &Account, mut visit: impl FnMut(&Shared)) {
    // The last owner of a ledger drops the app's callbacks, so the list is not held meanwhile.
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
        let is_due = counters.refreshed_at.is_none_or(|at| now - at >= REFRESH);
        counters.send(account, is_due);
        // A sharp rise may be gone again before the next refresh.
        let bytes = counters.total.as_ref().map_or(0, |total| total.sum.bytes);
        let has_risen = bytes.saturating_sub(counters.census_bytes) > counters.census_bytes / 16;
        if is_due || has_risen {
            counters.census_bytes = bytes;
            send_live_census(account, Occasion::Frame);
        }
        counters.framed_at = Some(now);
        counters.refreshed_at = counters.refreshed_at.filter(|_| !is_due).or(Some(now));
    }
}

fn refresh_if_idle(account: &Account) {
    let is_idle = |counters: &Counters| counters.framed_at.is_none_or(|at| at.elapsed() >= IDLE);
    let Some(mut counters) =
        account.recording.counters.try_lock().ok().filter(|counters| is_idle(counters))
    else {
        return;
    };
    counters.send(account, true);
    drop(counters);
    // After the teardown all is freed, and the census from before it is the one that tells.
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
    framed_at: Option<Instant>,
    refreshed_at: Option<Instant>,
    /// The total at the last frame that sent a census.
    census_bytes: u64,
}

struct Counter {
    /// The metrics for the bytes and for the count.
    names: [String; 2],
    sum: Totals,
    sent: Option<Totals>,
}

impl Counters {
    const fn new() -> Self {
        Self {
            kinds: Vec::new(),
            total: None,
            framed_at: None,
            refreshed_at: None,
            census_bytes: 0,
        }
    }

    fn send(&mut self, account: &Account, unchanged_too: bool) {
        self.kinds.iter_mut().for_each(|(_, counter)| counter.sum = Totals::default());
        each_ledger(account, |ledger| {
            ledger.tallies.kinds().for_each(|tally| self.add(account, &tally.key, tally.live.get()))
        });
        let total = self.total.get_or_insert_with(|| {
            Counter::new([account.names.bytes, account.names.count].map(String::from))
        });
        total.sum = self.kinds.iter().map(|(_, counter)| counter.sum).sum();
        // The total goes last, so that a reader finds each kind's part in it at or before its time.
        let counters = self.kinds.iter_mut().map(|(_, counter)| counter).chain([total]);
        counters.for_each(|counter| counter.send(unchanged_too));
        if unchanged_too {
            (account.recording.with_refresh)();
        }
    }

    fn add(&mut self, account: &Account, kind: &str, totals: Totals) {
        let place = self.kinds.iter().position(|(known, _)| known == kind).unwrap_or_else(|| {
            self.kinds.push((kind.into(), Counter::new(KindMetric::names(account.names, kind))));
            self.kinds.len() - 1
        });
        let counter = &mut self.kinds[place].1;
        counter.sum = counter.sum + totals;
    }
}

impl Counter {
    fn new(names: [String; 2]) -> Self {
        Self { names, sum: Totals::default(), sent: None }
    }

    fn send(&mut self, unchanged_too: bool) {
        if self.sent.replace(self.sum) != Some(self.sum) || unchanged_too {
            gauge_in(&self.names[0], Unit::Bytes, self.sum.bytes as f64);
            gauge_in(&self.names[1], Unit::Count, self.sum.count as f64);
        }
    }
}
