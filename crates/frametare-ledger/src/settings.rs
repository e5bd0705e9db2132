//! How a ledger is set up.

use crate::{Account, Ledger, OnViolation, account};

/// The settings of a new ledger, from [`Ledger::builder`].
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Builder {
    pub(crate) on_violation: OnViolation,
    pub(crate) any_thread: bool,
    pub(crate) backtraces: bool,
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
        self.build_in(&account::APP_ACCOUNT)
    }

    /// Creates a ledger whose totals are recorded under `account` and not the app's.
    #[doc(hidden)]
    pub fn build_in(self, account: &'static Account) -> Ledger {
        Ledger::with(self, account)
    }
}
