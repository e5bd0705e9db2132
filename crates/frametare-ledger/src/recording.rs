//! Sends the sum of the process's ledgers to a recorder. It never takes a ledger's lock.

mod census;

use std::{
    sync::{Arc, PoisonError, RwLock, atomic::Ordering::Relaxed},
    time::{Duration, Instant},
};

use frametare_core::{Occasion, Unit};
use frametare_link::{gauge_in, hooks, is_recording, memory};

pub(crate) use self::census::send_census;
use self::census::{send_census_if_changed, send_live_census};
use crate::{account::Account, counters::Counters, groups::Tallies};

/// Each frame sends the counters that changed. At this interval it sends all counters and a census.
const REFRESH_INTERVAL: Duration = Duration::from_millis(250);
/// After this long without a frame, the link's thread sends them instead.
const IDLE_AFTER: Duration = Duration::from_millis(500);
/// Past this, the hooks send no extra census. It is under the quarter at which they wake the recorder.
const MAX_USED_PERCENT: u64 = 20;

static ACCOUNTS: RwLock<Vec<&'static Account>> = RwLock::new(Vec::new());

pub(crate) fn register(account: &'static Account, ledger: &Arc<Tallies>) {
    account.add(ledger);
    let mut accounts = ACCOUNTS.write().unwrap_or_else(PoisonError::into_inner);
    if !accounts.iter().any(|other| other.names == account.names) {
        accounts.push(account);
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

#[inline]
pub(crate) fn frame_completed(account: &Account) {
    // If another thread is sending just now, it sends these same totals.
    if is_recording()
        && let Ok(mut counters) = account.counters.try_lock()
    {
        let now = Instant::now();
        let is_due = counters.refreshed_at.is_none_or(|at| now - at >= REFRESH_INTERVAL);
        send_counters(account, &mut counters, is_due);
        // A rise of over 1/16 gets a census at once: it may be gone by the next refresh.
        let bytes = counters.total().bytes;
        let has_risen = bytes.saturating_sub(counters.census_bytes) > counters.census_bytes / 16;
        if is_due || has_risen {
            counters.census_bytes = bytes;
            counters.note_regular_census();
            send_live_census(account, Occasion::Frame);
        }
        counters.last_frame_at = Some(now);
        if is_due {
            counters.refreshed_at = Some(now);
        }
    }
}

pub(crate) fn send_totals(account: &Account) {
    if is_recording()
        && let Ok(mut counters) = account.counters.try_lock()
    {
        send_counters(account, &mut counters, false);
    }
}

/// Puts the totals where the recorder can sample them, since the hooks have no thread to send them.
pub(crate) fn set_levels(account: &Account) {
    let mut counters = hooks::lock(&account.counters);
    let mut has_changed = false;
    for counter in counters.update(account.names, account.ledgers()) {
        if counter.level.replace(counter.sum) != Some(counter.sum) {
            hooks::set_level(&counter.bytes_metric, Unit::Bytes, counter.sum.bytes as f64);
            hooks::set_level(&counter.count_metric, Unit::Count, counter.sum.count as f64);
            has_changed = true;
        }
    }
    if !has_changed {
        return;
    }
    counters.changed_at.get_or_insert_with(Instant::now);
    // The app may now be idle for long, with no call in which to send a census. The fuller the ring, the larger a change must be.
    let (now, used_percent) = (counters.total(), hooks::used_percent());
    let then = counters.census_totals.front().copied().unwrap_or_default();
    let has_moved =
        |now: u64, then: u64| now.abs_diff(then) > (then / 400).saturating_mul(used_percent);
    if (has_moved(now.bytes, then.bytes) || has_moved(now.count, then.count))
        && used_percent < MAX_USED_PERCENT
        && !counters.census_totals.contains(&now)
    {
        counters.census_totals.truncate(memory::KEPT_CENSUSES - 1);
        counters.census_totals.push_front(now);
        send_live_census(account, Occasion::Passing);
    }
}

/// Sends a census if a change has waited long enough for one.
pub(crate) fn send_census_if_due(account: &Account) {
    if let Ok(mut counters) = account.counters.try_lock()
        && counters.changed_at.is_some_and(|at| at.elapsed() >= REFRESH_INTERVAL)
    {
        counters.note_regular_census();
        send_live_census(account, Occasion::Passing);
    }
}

fn refresh_if_idle(account: &Account) {
    let is_idle =
        |counters: &Counters| counters.last_frame_at.is_none_or(|at| at.elapsed() >= IDLE_AFTER);
    let Some(mut counters) = account.counters.try_lock().ok().filter(|counters| is_idle(counters))
    else {
        return;
    };
    send_counters(account, &mut counters, true);
    drop(counters);
    // After teardown everything is freed, so the last useful census is the one from before it.
    if is_any_open(account) {
        send_live_census(account, Occasion::Passing);
    }
}

fn send_at_exit(account: &Account) {
    if let Ok(mut counters) = account.counters.try_lock() {
        send_counters(account, &mut counters, false);
    }
    if is_any_open(account) {
        send_live_census(account, Occasion::Exit);
    }
}

fn is_any_open(account: &Account) -> bool {
    account.ledgers().any(|ledger| !ledger.is_closed.load(Relaxed))
}

fn send_counters(account: &Account, counters: &mut Counters, include_unchanged: bool) {
    for counter in counters.update(account.names, account.ledgers()) {
        if counter.sent.replace(counter.sum) != Some(counter.sum) || include_unchanged {
            gauge_in(&counter.bytes_metric, Unit::Bytes, counter.sum.bytes as f64);
            gauge_in(&counter.count_metric, Unit::Count, counter.sum.count as f64);
        }
    }
}
