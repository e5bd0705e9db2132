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
    /// What a violation does. Unless set, it is logged.
    pub fn on_violation(self, on_violation: OnViolation) -> Self {
        Self { on_violation, ..self }
    }

    /// Lifts the thread rule: any thread may track, with a live context or without.
    pub fn any_thread(self, any_thread: bool) -> Self {
        Self { any_thread, ..self }
    }

    /// Keeps a backtrace for each object, which costs microseconds and kilobytes.
    pub fn backtraces(self, backtraces: bool) -> Self {
        Self { backtraces, ..self }
    }

    /// The ledger, with nothing in it.
    pub fn build(self) -> Ledger {
        self.build_in(&account::OF_APP)
    }

    #[doc(hidden)]
    pub fn build_in(self, account: &'static Account) -> Ledger {
        Ledger::with(self, account)
    }
}
