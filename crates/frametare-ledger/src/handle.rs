//! One tracked object.

use std::fmt;

use crate::{
    book::Cleanup,
    object::Object,
    shared::call_budget_callback,
    shelf::{self, BookPlace},
};

/// Keeps an object in its ledger. Keep it beside the object, so that both are dropped together.
#[must_use = "the object is counted only while its handle lives"]
pub struct Handle(pub(crate) Option<(BookPlace, u32)>);

impl Handle {
    /// Sets the object's size, and moves the totals by the difference.
    #[inline]
    pub fn resize(&self, bytes: u64) {
        if let Some((place, slot)) = &self.0 {
            let budget_call = place.lock().resize(*slot, bytes);
            call_budget_callback(budget_call);
        }
    }

    /// Takes the object out of the totals now, for one that is freed before its handle is dropped.
    pub fn release(&self) {
        if let Some((place, slot)) = &self.0 {
            let unused_cleanup = place.lock().release(*slot);
            drop(unused_cleanup);
        }
    }

    /// Marks this texture, of `width` × `height` pixels, as one that should be released by the end
    /// of the frame.
    ///
    /// If it is not, [`Ledger::frame_completed`](crate::Ledger::frame_completed) reports it, takes it out of the totals and calls
    /// `release`, once. That should free it, and may drop this handle.
    pub fn mark_for_cleanup(
        &self,
        width: u32,
        height: u32,
        release: impl FnOnce() + Send + 'static,
    ) {
        if let Some((place, slot)) = &self.0 {
            let cleanup = Box::new(Cleanup { width, height, release: Box::new(release) });
            let unused_cleanup = place.lock().mark(*slot, cleanup);
            drop(unused_cleanup);
        }
    }

    /// What the ledger knows of the object. `None` once it has been released.
    pub fn object(&self) -> Option<Object> {
        let (place, slot) = self.0.as_ref()?;
        let book = place.lock();
        Some(&book.slots[*slot]).filter(|slot| slot.is_live).map(|slot| book.object(slot))
    }
}

impl Drop for Handle {
    #[inline]
    fn drop(&mut self) {
        if let Some((place, slot)) = &self.0 {
            let mut book = place.lock();
            // The clean-up may own other handles, so it is dropped after the lock is released.
            let _unused_cleanup = book.release(*slot);
            book.slots.free(*slot);
            shelf::leave(place, book);
        }
    }
}

impl fmt::Debug for Handle {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.debug_tuple("Handle").field(&self.object()).finish()
    }
}
