//! What a ledger's clones and its handles share.

use std::{
    hint,
    sync::{Arc, Mutex, MutexGuard, PoisonError, TryLockError},
};

use crate::{
    account::Account,
    book::{Book, BudgetCall},
    groups::Tallies,
    violation::{Reporter, call_app},
};

pub(crate) struct Shared {
    pub book: Mutex<Book>,
    pub account: &'static Account,
    pub tallies: Arc<Tallies>,
    pub reporter: Reporter,
    pub any_thread: bool,
    pub backtraces: bool,
}

impl Shared {
    /// Ignores poison, because handles are dropped while a panic unwinds.
    #[inline]
    pub fn book(&self) -> MutexGuard<'_, Book> {
        if cfg!(not(target_family = "wasm")) {
            return self.book.lock().unwrap_or_else(PoisonError::into_inner);
        }
        // A browser's main thread may not block.
        loop {
            match self.book.try_lock() {
                Ok(book) => return book,
                Err(TryLockError::Poisoned(poison)) => return poison.into_inner(),
                Err(TryLockError::WouldBlock) => hint::spin_loop(),
            }
        }
    }
}

#[inline]
pub(crate) fn call_budget_callback(call: Option<Box<BudgetCall>>) {
    if let Some(call) = call {
        call_app(|| (call.callback)(call.over_budget));
    }
}
