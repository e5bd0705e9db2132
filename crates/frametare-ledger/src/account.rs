//! The names under which ledgers are summed and recorded.

use std::sync::{Arc, Mutex, PoisonError, RwLock, Weak, atomic::AtomicU64};

use frametare_core::catalogue::{APP_LEDGER, LedgerNames};

use crate::{counters::Counters, groups::Tallies, tally::Kind};

/// A set of ledgers whose totals are summed in a recording. All of an app's ledgers share one
/// account, and the Vulkan layer has its own.
#[doc(hidden)]
pub struct Account {
    pub(crate) kinds: &'static [Kind],
    pub(crate) names: &'static LedgerNames,
    pub(crate) counters: Mutex<Counters>,
    /// A hash of the last census of live objects that was sent.
    pub(crate) last_live: AtomicU64,
    ledgers: RwLock<Vec<Weak<Tallies>>>,
}

pub(crate) static APP_ACCOUNT: Account = Account::new(&APP_LEDGER, &Kind::BUILT_IN);

impl Account {
    /// `kinds` are recorded even while unused.
    pub const fn new(names: &'static LedgerNames, kinds: &'static [Kind]) -> Self {
        Self {
            kinds,
            names,
            counters: Mutex::new(Counters::new()),
            last_live: AtomicU64::new(0),
            ledgers: RwLock::new(Vec::new()),
        }
    }

    pub(crate) fn add(&self, ledger: &Arc<Tallies>) {
        let mut ledgers = self.ledgers.write().unwrap_or_else(PoisonError::into_inner);
        ledgers.retain(|other| other.strong_count() > 0);
        ledgers.push(Arc::downgrade(ledger));
    }

    /// The list is locked only for each step, so that a new ledger never waits for a census.
    pub(crate) fn ledgers(&self) -> impl Iterator<Item = Arc<Tallies>> {
        let ledger = |number: usize| {
            self.ledgers
                .read()
                .unwrap_or_else(PoisonError::into_inner)
                .get(number)
                .map(Weak::upgrade)
        };
        (0..).map_while(ledger).flatten()
    }
}
