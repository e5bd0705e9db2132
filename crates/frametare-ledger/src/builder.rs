//! How a ledger is set up.

use std::sync::Arc;

use crate::{
    account::{APP_ACCOUNT, Account},
    book::Book,
    groups::Tallies,
    ledger::Ledger,
    recording,
    shared::Shared,
    shelf,
    violation::{OnViolation, Reporter},
};

impl Default for Ledger {
    fn default() -> Self {
        Self::new()
    }
}

impl Ledger {
    /// Creates a ledger that logs violations and expects all tracking on the render thread.
    pub fn new() -> Self {
        Self::builder().build()
    }

    /// Returns a builder, for a ledger with other settings.
    pub fn builder() -> Builder {
        Builder::default()
    }
}

/// The settings of a new ledger, from [`Ledger::builder`].
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Builder {
    on_violation: OnViolation,
    any_thread: bool,
    backtraces: bool,
}

impl Builder {
    /// Sets what happens on a violation. The default is to log it.
    pub fn on_violation(self, on_violation: OnViolation) -> Self {
        Self { on_violation, ..self }
    }

    /// Allows any thread to track objects, with or without a live context.
    pub fn any_thread(self, any_thread: bool) -> Self {
        Self { any_thread, ..self }
    }

    /// Keeps a backtrace for each object, which costs microseconds and kilobytes.
    pub fn backtraces(self, backtraces: bool) -> Self {
        Self { backtraces, ..self }
    }

    /// Creates an empty ledger with these settings.
    pub fn build(self) -> Ledger {
        self.build_in(&APP_ACCOUNT)
    }

    /// Creates a ledger whose totals are recorded under `account` and not the app's.
    pub(crate) fn build_in(self, account: &'static Account) -> Ledger {
        let tallies = Arc::new(Tallies::default());
        for kind in account.kinds {
            tallies.find_or_add(*kind);
        }
        recording::register(account, &tallies);
        Ledger(Arc::new(Shared {
            book: shelf::put(Book::new(tallies.clone())),
            account,
            tallies,
            reporter: Reporter::new(self.on_violation),
            any_thread: self.any_thread,
            backtraces: self.backtraces,
        }))
    }
}
