//! The ledger's public interface: tracking, totals and budgets.

use std::{
    backtrace::Backtrace,
    borrow::Cow,
    fmt,
    panic::{self, AssertUnwindSafe, Location},
    sync::{Arc, atomic::Ordering::Relaxed},
    thread,
};

use frametare_core::Occasion;

use crate::{
    book::{Book, Swept},
    groups::Site,
    handle::Handle,
    lock::Guard,
    object::Object,
    recording,
    shared::{Shared, call_budget_callback},
    slots::Extras,
    tally::{Kind, KindTotals, OverBudget, Totals},
    violation::Violation,
};

/// An account of GPU objects. Clones are the same ledger, and any thread may read it.
///
/// Totals are read without a lock. Tracking locks for a few nanoseconds, and frametare's own
/// threads never take that lock, so a single-threaded renderer never waits.
#[derive(Clone)]
pub struct Ledger(pub(crate) Arc<Shared>);

impl Ledger {
    /// Counts an object until the handle is dropped. The caller's `file:line` is its site, so put
    /// `#[track_caller]` on a helper that makes objects for others.
    ///
    /// # Panics
    ///
    /// If the ledger has [`OnViolation::Panic`](crate::OnViolation::Panic) and this thread has no
    /// live context, unless [`Builder::any_thread`](crate::Builder::any_thread) is set.
    #[track_caller]
    #[inline]
    pub fn track(&self, kind: Kind, label: impl Into<Cow<'static, str>>, bytes: u64) -> Handle {
        self.track_at(kind, label.into(), bytes, None, Location::caller())
    }

    /// As [`Ledger::track`], with the graphics API's own name or handle for the object. If a live
    /// object of this kind has that id, it is a violation, and the new handle counts nothing.
    ///
    /// # Panics
    ///
    /// On that violation or those of [`Ledger::track`], if the ledger has
    /// [`OnViolation::Panic`](crate::OnViolation::Panic).
    #[track_caller]
    #[inline]
    pub fn track_native(
        &self,
        kind: Kind,
        label: impl Into<Cow<'static, str>>,
        bytes: u64,
        native_id: u64,
    ) -> Handle {
        self.track_at(kind, label.into(), bytes, Some(native_id), Location::caller())
    }

    /// Inlined, so that the usual object, which has a static label, is never moved through memory.
    #[inline(always)]
    fn track_at(
        &self,
        kind: Kind,
        label: Cow<'static, str>,
        bytes: u64,
        native_id: Option<u64>,
        site: Site,
    ) -> Handle {
        if let (Cow::Borrowed(label), false) = (&label, self.0.backtraces) {
            let book = self.0.book();
            if let Some(group) = book.index.recent(kind, label, site) {
                return self.insert_object(book, group, bytes, native_id, None);
            }
        }
        self.track_uncached(kind, label, bytes, native_id, site)
    }

    fn track_uncached(
        &self,
        kind: Kind,
        label: Cow<'static, str>,
        bytes: u64,
        native_id: Option<u64>,
        site: Site,
    ) -> Handle {
        let backtrace = self.0.backtraces.then(|| Backtrace::force_capture().into());
        let mut book = self.0.book();
        let (group, label) = book.index.find_or_add(&self.0.tallies, kind, label, site);
        let has_extras = label.is_some() || backtrace.is_some();
        self.insert_object(
            book,
            group,
            bytes,
            native_id,
            has_extras.then(|| Extras { label, backtrace }.into()),
        )
    }

    #[inline(always)]
    pub(crate) fn insert_object(
        &self,
        mut book: Guard<Book>,
        group: u32,
        bytes: u64,
        native_id: Option<u64>,
        extras: Option<Box<Extras>>,
    ) -> Handle {
        if let Some(first) = native_id.and_then(|native_id| book.find_native(group, native_id)) {
            return self.report_tracked_twice(book, first, group);
        }
        let (index, budget_call) = book.insert(group, bytes, native_id);
        if extras.is_some() {
            book.slots[index].extras = extras;
        }
        // Created before any report, so that unwinding from a panicking one releases the object.
        let handle = Handle(Some((self.0.book, index)));
        if self.0.any_thread || book.context.as_ref().is_some_and(|thread| thread.is_current()) {
            drop(book);
        } else {
            self.report_thread_violation(book, index);
        }
        call_budget_callback(budget_call);
        handle
    }

    #[cold]
    fn report_tracked_twice(&self, book: Guard<Book>, first: u32, group: u32) -> Handle {
        let site = book.index.groups[group as usize].site;
        let first = book.object(&book.slots[first]);
        drop(book);
        self.0.reporter.report(Violation::TrackedTwice { first, site });
        Handle(None)
    }

    #[cold]
    fn report_thread_violation(&self, book: Guard<Book>, index: u32) {
        let object = book.object(&book.slots[index]);
        let render_thread = book.context.as_ref().map(|thread| thread.name.clone());
        drop(book);
        self.0.reporter.report(match render_thread {
            Some(render_thread) => Violation::WrongThread { object, render_thread },
            None => Violation::NoContext { object },
        });
    }

    /// Ends a frame: sweeps the objects that were marked for clean-up and are still alive, and gives
    /// the totals to a recorder, or to ATrace on Android. Its cost does not depend on how many
    /// objects there are.
    ///
    /// # Panics
    ///
    /// If a `release` callback panics, or if an object was swept and the ledger has
    /// [`OnViolation::Panic`](crate::OnViolation::Panic). All swept objects are released first.
    pub fn frame_completed(&self) {
        let swept = {
            let mut book = self.0.book();
            book.frame += 1;
            book.sweep()
        };
        if !swept.is_empty() {
            let groups = swept.iter().map(|Swept { object, group, .. }| {
                (group.clone(), Totals { count: 1, bytes: object.bytes })
            });
            recording::send_census(self.0.account, Occasion::Swept, groups);
        }
        // Release every object before reporting any, since a report may panic, and so may a
        // release.
        let mut first_panic = None;
        let violations = swept.into_iter().map(|Swept { object, cleanup, .. }| {
            let released = panic::catch_unwind(AssertUnwindSafe(cleanup.release));
            first_panic = first_panic.take().or(released.err());
            Violation::NotCleanedUp { object, width: cleanup.width, height: cleanup.height }
        });
        let violations: Vec<_> = violations.collect();
        recording::frame_completed(self.0.account);
        #[cfg(target_os = "android")]
        crate::atrace::emit(self.0.tallies.kinds().map(|kind| {
            let Totals { count, bytes } = kind.live.get();
            (&kind.atrace, bytes, count)
        }));
        violations.into_iter().for_each(|violation| self.0.reporter.report(violation));
        if let Some(panic) = first_panic.filter(|_| !thread::panicking()) {
            panic::resume_unwind(panic);
        }
    }

    /// Calls back each time that `kind` goes from within `bytes` to over it, on the thread that took
    /// it there, and at once if it is over already. It replaces the kind's earlier budget.
    ///
    /// The call comes from within `track` or `resize`, so it must not take a lock that their caller
    /// may hold, such as a cache's. Set a flag, and evict later.
    pub fn set_budget(
        &self,
        kind: Kind,
        bytes: u64,
        crossed: impl Fn(OverBudget) + Send + Sync + 'static,
    ) {
        let mut book = self.0.book();
        let tally = self.0.tallies.find_or_add(kind);
        tally.budget_bytes.store(bytes, Relaxed);
        let _replaced_callback = book.budgets.insert(tally.number, Arc::new(crossed));
        let now = tally.live.get().bytes;
        let budget_call = book.budget_call(tally, now).filter(|_| now > bytes);
        drop(book);
        call_budget_callback(budget_call);
    }

    /// The current and peak totals of one kind.
    pub fn kind(&self, kind: Kind) -> KindTotals {
        self.0.tallies.find(kind).map_or(KindTotals::unused(kind), |tally| tally.totals())
    }

    /// The totals of the four built-in kinds, then of each named kind that the app has used.
    pub fn kinds(&self) -> impl Iterator<Item = KindTotals> {
        self.0.tallies.kinds().map(|tally| tally.totals())
    }

    /// The sum over all kinds.
    pub fn total(&self) -> Totals {
        self.0.tallies.kinds().map(|tally| tally.live.get()).sum()
    }

    /// A line for each kind, in hwui's form: `Texture is using 1.50MiB, count = 3`.
    pub fn dump(&self) -> String {
        self.kinds().map(|totals| format!("{totals}\n")).collect()
    }

    /// Every live object, oldest first. Tracking on other threads blocks while they are listed.
    pub fn objects(&self) -> Vec<Object> {
        let book = self.0.book();
        let mut objects: Vec<_> = book.slots.live().map(|slot| book.object(slot)).collect();
        drop(book);
        objects.sort_by_key(|object| object.id);
        objects
    }

    /// The number of violations so far, whether or not they were logged.
    pub fn violations(&self) -> u64 {
        self.0.reporter.count()
    }
}

impl fmt::Debug for Ledger {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.debug_list().entries(self.kinds()).finish()
    }
}
