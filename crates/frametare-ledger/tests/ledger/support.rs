//! Ledgers whose violations the tests can see.

use std::sync::{Arc, Mutex};

use frametare_ledger::{Kind, Ledger, OnViolation, Violation};

/// What callbacks have been given.
pub struct Seen<T>(pub Arc<Mutex<Vec<T>>>);

impl<T: Send + 'static> Seen<T> {
    pub fn new() -> Self {
        Self(Arc::default())
    }

    pub fn callback(&self) -> impl Fn(T) + Send + Sync + use<T> {
        let seen = self.0.clone();
        move |value| seen.lock().unwrap().push(value)
    }

    pub fn take(&self) -> Vec<T> {
        std::mem::take(&mut self.0.lock().unwrap())
    }
}

pub fn watched(any_thread: bool) -> (Ledger, Seen<Violation>) {
    let seen = Seen::new();
    let keep = seen.callback();
    let on_violation = OnViolation::call(move |violation| keep(violation.clone()));
    (Ledger::builder().any_thread(any_thread).on_violation(on_violation).build(), seen)
}

pub fn strict() -> Ledger {
    Ledger::builder().any_thread(true).on_violation(OnViolation::Panic).build()
}

pub fn count_and_bytes(ledger: &Ledger, kind: Kind) -> (u64, u64) {
    let totals = ledger.kind(kind);
    (totals.count, totals.bytes)
}
