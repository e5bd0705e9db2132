//! What a ledger's clones share.

use std::sync::Arc;

use crate::{
    account::Account,
    book::{Book, BudgetCall},
    groups::Tallies,
    lock::Guard,
    shelf::{self, BookPlace},
    violation::{Reporter, call_app},
};

pub(crate) struct Shared {
    pub book: BookPlace,
    pub account: &'static Account,
    pub tallies: Arc<Tallies>,
    pub reporter: Reporter,
    pub any_thread: bool,
    pub backtraces: bool,
}

impl Shared {
    #[inline]
    pub fn book(&self) -> Guard<'static, Book> {
        self.book.lock()
    }
}

impl Drop for Shared {
    fn drop(&mut self) {
        shelf::leave(self.book, self.book());
    }
}

#[inline]
pub(crate) fn call_budget_callback(call: Option<Box<BudgetCall>>) {
    if let Some(call) = call {
        call_app(|| (call.callback)(call.over_budget));
    }
}
