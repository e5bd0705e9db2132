//! Our state for each instance or device. A hook finds it without a lock.

use std::{
    ptr,
    sync::{
        Arc,
        atomic::{AtomicPtr, AtomicUsize, Ordering::*},
    },
};

use ash::vk::Handle;

/// It is keyed by the dispatch table pointer that a handle shares with its children.
pub struct Registry<T>(boxcar::Vec<Entry<T>>);

struct Entry<T> {
    /// 0 unless `state` is set.
    key: AtomicUsize,
    /// From `Arc::into_raw`, or null while the entry is free.
    state: AtomicPtr<T>,
}

/// # Safety
/// Here and below, `handle` is null, or a live dispatchable handle.
unsafe fn key_of(handle: impl Handle) -> Option<usize> {
    // SAFETY: such an object starts with the pointer to its table.
    unsafe { (handle.as_raw() as *const usize).as_ref().copied() }.filter(|key| *key != 0)
}

impl<T> Registry<T> {
    pub const fn new() -> Self {
        Self(boxcar::Vec::new())
    }

    pub unsafe fn add(&self, handle: impl Handle, state: T) {
        // SAFETY: passed on.
        let Some(key) = (unsafe { key_of(handle) }) else { return };
        let state = Arc::into_raw(Arc::new(state)).cast_mut();
        let take = |entry: &&Entry<T>| {
            entry.state.compare_exchange(ptr::null_mut(), state, AcqRel, Relaxed).is_ok()
        };
        match self.0.iter().map(|(_, entry)| entry).find(take) {
            Some(free) => free.key.store(key, Release),
            None => _ = self.0.push(Entry { key: key.into(), state: state.into() }),
        }
    }

    #[inline]
    unsafe fn entry(&self, handle: impl Handle) -> Option<&Entry<T>> {
        // SAFETY: passed on.
        let key = unsafe { key_of(handle) }?;
        self.0.iter().map(|(_, entry)| entry).find(|entry| entry.key.load(Acquire) == key)
    }

    /// The result lasts for the app's call: Vulkan forbids destroying an object during a call on it.
    #[inline]
    pub unsafe fn find(&self, handle: impl Handle) -> Option<&T> {
        // SAFETY: see above.
        unsafe { self.entry(handle)?.state.load(Acquire).as_ref() }
    }

    /// As [`Self::find`], for keeping.
    pub unsafe fn share(&self, handle: impl Handle) -> Option<Arc<T>> {
        // SAFETY: the pointer is from `Arc::into_raw`, and the entry's count stays.
        unsafe {
            let state = ptr::NonNull::new(self.entry(handle)?.state.load(Acquire))?.as_ptr();
            Arc::increment_strong_count(state);
            Some(Arc::from_raw(state))
        }
    }

    pub unsafe fn remove(&self, handle: impl Handle) -> Option<Arc<T>> {
        // SAFETY: the pointer is from `Arc::into_raw`, and is taken only once.
        unsafe {
            let entry = self.entry(handle)?;
            entry.key.store(0, Release);
            let state = ptr::NonNull::new(entry.state.swap(ptr::null_mut(), AcqRel))?;
            Some(Arc::from_raw(state.as_ptr()))
        }
    }
}
