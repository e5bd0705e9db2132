//! The lifetime of a graphics context: which thread may track objects, and which objects leak at
//! its end.

use std::{
    cell::Cell,
    panic::Location,
    sync::atomic::{AtomicU64, Ordering::Relaxed},
    thread,
};

use frametare_core::Occasion;

use crate::{Growth, Ledger, Totals, Violation, growth, recording};

pub(crate) struct RenderThread {
    number: u64,
    pub name: String,
}

/// A unique id of the calling thread. `thread::current()` would cost as much as tracking an object
/// does.
#[inline]
fn thread_number() -> u64 {
    static THREADS: AtomicU64 = AtomicU64::new(0);
    thread_local!(static NUMBER: Cell<u64> = const { Cell::new(0) });
    if NUMBER.get() == 0 {
        NUMBER.set(THREADS.fetch_add(1, Relaxed) + 1);
    }
    NUMBER.get()
}

impl RenderThread {
    fn current() -> Self {
        let thread = thread::current();
        let name = thread.name().map_or_else(|| format!("{:?}", thread.id()), str::to_owned);
        Self { number: thread_number(), name }
    }

    #[inline]
    pub fn is_current(&self) -> bool {
        self.number == thread_number()
    }
}

/// A live graphics context. When it is destroyed or dropped, whatever is still alive has leaked.
///
/// Declare it before the objects in a function and after them in a struct, so that it is dropped last.
#[derive(Debug)]
#[must_use = "dropping it destroys the context"]
pub struct Context(Option<Ledger>);

impl Ledger {
    /// Creates a context and makes the calling thread the render thread. If a context is already
    /// alive, this is a violation and the returned context does nothing.
    ///
    /// # Panics
    ///
    /// On that violation, if the ledger has [`OnViolation::Panic`](crate::OnViolation::Panic).
    #[track_caller]
    pub fn create_context(&self) -> Context {
        let mut book = self.book();
        let Some(live) = &book.context else {
            book.context = Some(RenderThread::current());
            self.0.is_closed.store(false, Relaxed);
            drop(book);
            recording::send_census(self.0.account, Occasion::Created, std::iter::empty());
            return Context(Some(self.clone()));
        };
        let render_thread = live.name.clone();
        drop(book);
        let site = Location::caller();
        self.0.reporter.report(Violation::SecondContext { render_thread, site });
        Context(None)
    }
}

impl Context {
    /// Destroys the context and reports leaked objects, as dropping it does.
    ///
    /// # Panics
    ///
    /// If objects leaked and the ledger has [`OnViolation::Panic`](crate::OnViolation::Panic).
    pub fn destroy(self) {}
}

impl Drop for Context {
    fn drop(&mut self) {
        let Some(ledger) = &self.0 else { return };
        let mut book = ledger.book();
        let alive = growth::live_groups(&book, book.unreported_from..book.serial);
        book.context = None;
        book.unreported_from = book.serial;
        ledger.0.is_closed.store(true, Relaxed);
        drop(book);

        let groups = alive.iter().map(|(tally, group)| {
            (tally.clone(), Totals { count: group.count, bytes: group.bytes })
        });
        recording::send_census(ledger.0.account, Occasion::Leaked, groups);
        if !alive.is_empty() {
            let leaks = Growth::of(alive.into_iter().map(|(_, group)| group));
            ledger.0.reporter.report(Violation::Leaked { leaks, dump: ledger.dump() });
        }
    }
}
