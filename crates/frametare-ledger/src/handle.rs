//! One tracked object.

use std::{backtrace::Backtrace, borrow::Cow, fmt, panic::Location, sync::Arc};

use crate::{Kind, Ledger, book::Cleanup, ledger::call_budget, tally::Size};

/// Keeps an object in its ledger. Keep it beside the object, so that both are dropped together.
#[must_use = "the object is counted only while its handle lives"]
pub struct Handle(Option<(Ledger, u32)>);

impl Handle {
    #[inline]
    pub(crate) fn new(ledger: Ledger, slot: u32) -> Self {
        Self(Some((ledger, slot)))
    }

    pub(crate) fn of_nothing() -> Self {
        Self(None)
    }

    /// Sets the object's size, and moves the totals by the difference.
    #[inline]
    pub fn resize(&self, bytes: u64) {
        if let Some((ledger, slot)) = &self.0 {
            let crossing = ledger.book().resize(*slot, bytes);
            call_budget(crossing);
        }
    }

    /// Takes the object out of the totals now, for one that is freed before its handle is dropped.
    pub fn release(&self) {
        if let Some((ledger, slot)) = &self.0 {
            let unneeded = ledger.book().release(*slot);
            drop(unneeded);
        }
    }

    /// Says that this texture, of `width` × `height`, should be gone by the end of the frame.
    ///
    /// If it is not, [`Ledger::frame_completed`] reports it, takes it out of the totals and calls
    /// `release`, once. That should free it, and may drop this handle.
    pub fn mark_for_cleanup(
        &self,
        width: u32,
        height: u32,
        release: impl FnOnce() + Send + 'static,
    ) {
        if let Some((ledger, slot)) = &self.0 {
            let cleanup = Box::new(Cleanup { width, height, release: Box::new(release) });
            let unneeded = ledger.book().mark(*slot, cleanup);
            drop(unneeded);
        }
    }

    /// What the ledger knows of the object. `None` once it has been released.
    pub fn object(&self) -> Option<Object> {
        let (ledger, slot) = self.0.as_ref()?;
        let book = ledger.book();
        Some(&book.slots[*slot]).filter(|slot| slot.is_live).map(|slot| book.object(slot))
    }
}

impl Drop for Handle {
    #[inline]
    fn drop(&mut self) {
        if let Some((ledger, slot)) = &self.0 {
            let mut book = ledger.book();
            // It may own other handles, so it goes after the lock.
            let _unneeded = book.release(*slot);
            book.slots.free(*slot);
            drop(book);
        }
    }
}

impl fmt::Debug for Handle {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.debug_tuple("Handle").field(&self.object()).finish()
    }
}

/// The facts of an object.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Object {
    /// How many objects its ledger had tracked before it.
    pub id: u64,
    /// The graphics API's id for it, if that was given.
    pub native_id: Option<u64>,
    /// What sort it is.
    pub kind: Kind,
    /// The app's words.
    pub label: Cow<'static, str>,
    /// Its size.
    pub bytes: u64,
    /// Where it was made.
    pub site: &'static Location<'static>,
    /// How many frames had been completed by then.
    pub born_frame: u64,
    /// How the code got there, if the ledger keeps backtraces.
    pub backtrace: Option<Arc<Backtrace>>,
}

impl fmt::Display for Object {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(
            out,
            "{} {:?} (id {}, {}, made at {}:{} in frame {})",
            self.kind.name(),
            self.label,
            self.native_id.unwrap_or(self.id),
            Size(self.bytes),
            self.site.file(),
            self.site.line(),
            self.born_frame
        )
    }
}
