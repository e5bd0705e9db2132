//! The lifetime of a graphics context: which thread may track objects, and which objects leak at
//! its end.

use std::{panic::Location, sync::atomic::Ordering::Relaxed};

use frametare_core::Occasion;

use crate::{
    growth::Growth, ledger::Ledger, recording, render_thread::RenderThread, tally::Totals,
    violation::Violation,
};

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
        let mut book = self.0.book();
        let Some(live) = &book.context else {
            book.context = Some(RenderThread::current());
            self.0.tallies.is_closed.store(false, Relaxed);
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
        let mut book = ledger.0.book();
        let alive = book.live_groups(book.unreported_from..book.serial);
        book.context = None;
        book.unreported_from = book.serial;
        ledger.0.tallies.is_closed.store(true, Relaxed);
        drop(book);

        let groups = alive.iter().map(|(tally, group)| {
            (tally.clone(), Totals { count: group.count, bytes: group.bytes })
        });
        recording::send_census(ledger.0.account, Occasion::Leaked, groups);
        if !alive.is_empty() {
            let leaks = Growth::new(alive.into_iter().map(|(_, group)| group));
            ledger.0.reporter.report(Violation::Leaked { leaks, dump: ledger.dump() });
        }
    }
}
