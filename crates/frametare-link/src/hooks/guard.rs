//! Keeps our own faults from the app.

use std::{
    cell::Cell,
    panic::{self, AssertUnwindSafe},
    sync::atomic::{AtomicBool, AtomicUsize, Ordering::*},
};

use frametare_core::RecordKinds;

use super::writer::writer_of_frames;

/// How many threads are in [`guarded`].
static WORKING_THREADS: AtomicUsize = AtomicUsize::new(0);
/// Set in the child of a `fork` during which another thread was, since that may have held a lock.
static HAS_LOST_LOCKS: AtomicBool = AtomicBool::new(false);

thread_local! {
    static IS_WORKING: Cell<bool> = const { Cell::new(false) };
}

/// In the child of a `fork`.
pub(super) fn note_fork() {
    HAS_LOST_LOCKS.fetch_or(WORKING_THREADS.load(Relaxed) > 0, Relaxed);
}

/// A signal handler may exit in the middle of a hook, which then holds its locks. Windows ends all threads first.
pub(super) fn may_be_locked_at_exit() -> bool {
    if cfg!(windows) { WORKING_THREADS.load(Relaxed) > 0 } else { IS_WORKING.get() }
}

/// Runs our own part of a hook, which may take locks. A panic is caught, as by [`catch_panic`].
#[inline]
pub fn guarded<T>(work: impl FnOnce() -> T) -> Option<T> {
    if HAS_LOST_LOCKS.load(Relaxed) {
        count_failure();
        return None;
    }
    WORKING_THREADS.fetch_add(1, Acquire);
    let was_working = IS_WORKING.replace(true);
    let result = catch_panic(work);
    IS_WORKING.set(was_working);
    WORKING_THREADS.fetch_sub(1, Release);
    result
}

/// Runs work that takes no lock. A panic is caught, so that it cannot reach the app, and counted as a dropped record.
#[inline]
pub fn catch_panic<T>(work: impl FnOnce() -> T) -> Option<T> {
    panic::catch_unwind(AssertUnwindSafe(work)).inspect_err(|_| count_failure()).ok()
}

#[cold]
fn count_failure() {
    writer_of_frames().inspect(|writer| writer.count_dropped(1, RecordKinds::all()));
}
