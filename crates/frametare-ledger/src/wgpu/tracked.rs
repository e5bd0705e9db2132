//! A wgpu object that keeps its memory in a ledger for as long as wgpu keeps it.

use std::{
    any::{Any, TypeId},
    fmt,
    hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash, Hasher},
    ops::Deref,
    sync::{Arc, Mutex, MutexGuard, PoisonError, Weak},
};

use rustc_hash::FxHashMap;

use super::wgpu;
use crate::Handle;

/// A texture, buffer, view or bind group. It dereferences to the plain one, and clones as that does.
#[derive(Clone)]
pub struct Tracked<T> {
    plain: T,
    hold: Arc<Hold>,
}

/// What all clones of a tracked object share.
pub(super) struct Hold {
    handle: Option<Handle>,
    /// What a view or a bind group keeps alive.
    parts: Vec<Arc<Hold>>,
    id: u64,
    holds: Holds,
    /// So that wgpu gives its id to no other while it is in the ledger.
    _plain: Box<dyn Any + Send + Sync>,
}

/// A device's tracked objects by id, since a bind group's descriptor has only the plain ones.
#[derive(Clone, Default)]
pub(super) struct Holds(Arc<Mutex<FxHashMap<u64, Weak<Hold>>>>);

impl Holds {
    /// wgpu hashes an object by its address, or by a number that is its own only among those of
    /// its type and instance.
    pub fn id_of<T: Any + Hash>(&self, plain: &T) -> u64 {
        let hasher = BuildHasherDefault::<DefaultHasher>::default();
        hasher.hash_one((Arc::as_ptr(&self.0), TypeId::of::<T>(), plain))
    }

    fn lock(&self) -> MutexGuard<'_, FxHashMap<u64, Weak<Hold>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn wrap<T: Any + Clone + Hash + Send + Sync>(
        &self,
        plain: T,
        handle: Option<Handle>,
        part_ids: impl IntoIterator<Item = u64>,
    ) -> Tracked<T> {
        let (id, mut holds) = (self.id_of(&plain), self.lock());
        let parts = part_ids.into_iter().chain([id]).filter_map(|id| holds.get(&id)?.upgrade());
        let (parts, _plain) = (parts.collect(), Box::new(plain.clone()));
        let hold = Arc::new(Hold { handle, parts, id, holds: self.clone(), _plain });
        if holds.get(&id).is_none_or(|first| first.strong_count() == 0) {
            holds.insert(id, Arc::downgrade(&hold));
        }
        Tracked { plain, hold }
    }

    pub fn release_all(&self) {
        let holds: Vec<_> = self.lock().values().filter_map(Weak::upgrade).collect();
        holds.iter().for_each(|hold| hold.release());
    }
}

impl Hold {
    fn release(&self) {
        self.handle.iter().for_each(Handle::release);
        // An object that was tracked twice is counted by its first hold.
        self.parts.iter().filter(|part| part.id == self.id).for_each(|first| first.release());
    }
}

impl Drop for Hold {
    fn drop(&mut self) {
        let mut holds = self.holds.lock();
        if holds.get(&self.id).is_some_and(|hold| hold.strong_count() == 0) {
            holds.remove(&self.id);
        }
    }
}

impl Tracked<wgpu::Texture> {
    /// A view, which keeps the texture counted as it keeps it alive.
    pub fn create_view(
        &self,
        descriptor: &wgpu::TextureViewDescriptor,
    ) -> Tracked<wgpu::TextureView> {
        self.hold.holds.wrap(self.plain.create_view(descriptor), None, [self.hold.id])
    }

    /// Destroys the texture, and takes it out of the totals.
    pub fn destroy(&self) {
        self.plain.destroy();
        self.hold.release();
    }

    /// Says that it should be gone by the end of the frame. If it is not, it is reported and destroyed.
    pub fn mark_for_cleanup(&self) {
        let (plain, wgpu::Extent3d { width, height, .. }) = (self.plain.clone(), self.size());
        if let Some(handle) = &self.hold.handle {
            handle.mark_for_cleanup(width, height, move || plain.destroy());
        }
    }
}

impl Tracked<wgpu::Buffer> {
    /// Destroys the buffer, and takes it out of the totals.
    pub fn destroy(&self) {
        self.plain.destroy();
        self.hold.release();
    }
}

impl<T> Deref for Tracked<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.plain
    }
}

// `set_bind_group` is generic, so it does not dereference by itself.
impl<'a> From<&'a Tracked<wgpu::BindGroup>> for Option<&'a wgpu::BindGroup> {
    fn from(tracked: &'a Tracked<wgpu::BindGroup>) -> Self {
        Some(&tracked.plain)
    }
}

impl<T: fmt::Debug> fmt::Debug for Tracked<T> {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.plain.fmt(out)
    }
}

impl<T: PartialEq> PartialEq for Tracked<T> {
    fn eq(&self, other: &Self) -> bool {
        self.plain == other.plain
    }
}

impl<T: Eq> Eq for Tracked<T> {}

impl<T: Hash> Hash for Tracked<T> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.plain.hash(state);
    }
}
