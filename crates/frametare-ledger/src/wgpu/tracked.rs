//! A wgpu object that keeps its memory in a ledger for as long as wgpu keeps it.

use std::{
    any::{Any, TypeId},
    fmt,
    hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash, Hasher},
    ops::Deref,
    sync::{Arc, Mutex, MutexGuard, PoisonError, Weak},
};

use rustc_hash::FxHashMap;

use super::api as wgpu;
use crate::handle::Handle;

/// A tracked texture, buffer, view or bind group. It dereferences to the wgpu object, and clones
/// share that object.
#[derive(Clone)]
pub struct Tracked<T> {
    inner: T,
    entry: Arc<Entry>,
}

/// What all clones of a tracked object share.
pub(super) struct Entry {
    handle: Option<Handle>,
    /// What a view or a bind group keeps alive.
    dependencies: Vec<Arc<Entry>>,
    id: u64,
    registry: Registry,
    /// Keeps wgpu from reusing the object's id while it is in the ledger.
    _inner: Box<dyn Any + Send + Sync>,
}

/// A device's tracked objects by id, since a bind group's descriptor has only the unwrapped
/// objects.
#[derive(Clone, Default)]
pub(super) struct Registry(Arc<Mutex<FxHashMap<u64, Weak<Entry>>>>);

impl Registry {
    /// wgpu hashes an object by its address, or by a number that is unique only within its type and
    /// instance. So the id also covers the type and this registry.
    pub fn id_of<T: Any + Hash>(&self, inner: &T) -> u64 {
        let hasher = BuildHasherDefault::<DefaultHasher>::default();
        hasher.hash_one((Arc::as_ptr(&self.0), TypeId::of::<T>(), inner))
    }

    fn lock(&self) -> MutexGuard<'_, FxHashMap<u64, Weak<Entry>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn wrap<T: Any + Clone + Hash + Send + Sync>(
        &self,
        inner: T,
        handle: Option<Handle>,
        dependency_ids: impl IntoIterator<Item = u64>,
    ) -> Tracked<T> {
        let id = self.id_of(&inner);
        let mut registry = self.lock();
        let dependencies =
            dependency_ids.into_iter().chain([id]).filter_map(|id| registry.get(&id)?.upgrade());
        let dependencies = dependencies.collect();
        let _inner = Box::new(inner.clone());
        let entry = Arc::new(Entry { handle, dependencies, id, registry: self.clone(), _inner });
        if registry.get(&id).is_none_or(|first| first.strong_count() == 0) {
            registry.insert(id, Arc::downgrade(&entry));
        }
        Tracked { inner, entry }
    }

    pub fn release_all(&self) {
        let entries: Vec<_> = self.lock().values().filter_map(Weak::upgrade).collect();
        entries.iter().for_each(|entry| entry.release());
    }
}

impl Entry {
    fn release(&self) {
        self.handle.iter().for_each(Handle::release);
        // An object that was tracked twice is counted by its first entry.
        self.dependencies
            .iter()
            .filter(|dependency| dependency.id == self.id)
            .for_each(|first| first.release());
    }
}

impl Drop for Entry {
    fn drop(&mut self) {
        let mut registry = self.registry.lock();
        if registry.get(&self.id).is_some_and(|entry| entry.strong_count() == 0) {
            registry.remove(&self.id);
        }
    }
}

impl Tracked<wgpu::Texture> {
    /// Creates a view. The texture stays counted while the view keeps it alive.
    pub fn create_view(
        &self,
        descriptor: &wgpu::TextureViewDescriptor,
    ) -> Tracked<wgpu::TextureView> {
        self.entry.registry.wrap(self.inner.create_view(descriptor), None, [self.entry.id])
    }

    /// Destroys the texture, and takes it out of the totals.
    pub fn destroy(&self) {
        self.inner.destroy();
        self.entry.release();
    }

    /// Marks the texture as one that should be released by the end of the frame. If it is not, it
    /// is reported and destroyed.
    pub fn mark_for_cleanup(&self) {
        let inner = self.inner.clone();
        let wgpu::Extent3d { width, height, .. } = self.size();
        if let Some(handle) = &self.entry.handle {
            handle.mark_for_cleanup(width, height, move || inner.destroy());
        }
    }
}

impl Tracked<wgpu::Buffer> {
    /// Destroys the buffer, and takes it out of the totals.
    pub fn destroy(&self) {
        self.inner.destroy();
        self.entry.release();
    }
}

impl<T> Deref for Tracked<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.inner
    }
}

// `set_bind_group` is generic, so it does not dereference by itself.
impl<'a> From<&'a Tracked<wgpu::BindGroup>> for Option<&'a wgpu::BindGroup> {
    fn from(tracked: &'a Tracked<wgpu::BindGroup>) -> Self {
        Some(&tracked.inner)
    }
}

impl<T: fmt::Debug> fmt::Debug for Tracked<T> {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.inner.fmt(out)
    }
}

impl<T: PartialEq> PartialEq for Tracked<T> {
    fn eq(&self, other: &Self) -> bool {
        self.inner == other.inner
    }
}

impl<T: Eq> Eq for Tracked<T> {}

impl<T: Hash> Hash for Tracked<T> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.inner.hash(state);
    }
}
