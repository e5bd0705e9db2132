//! One device's memory, images and buffers, in two ledgers that are never added.

use std::collections::hash_map::Entry;

use ash::vk::{self, ObjectType};
use frametare_core::metric::{VULKAN_ALLOCATIONS, VULKAN_OBJECTS};
use frametare_ledger::{Account, Context, Handle, Kind, Ledger, OnViolation};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::swapchains;

static OBJECTS: Account = Account::new(
    &VULKAN_OBJECTS,
    &[Kind::Texture, Kind::OffscreenBuffer, Kind::Buffer],
    swapchains::send_estimate,
);
static ALLOCATIONS: Account = Account::new(&VULKAN_ALLOCATIONS, &[], || {});

const HEAPS: [&str; vk::MAX_MEMORY_HEAPS] = [
    "Heap0", "Heap1", "Heap2", "Heap3", "Heap4", "Heap5", "Heap6", "Heap7", "Heap8", "Heap9",
    "Heap10", "Heap11", "Heap12", "Heap13", "Heap14", "Heap15",
];

/// Handles come back after destruction, and two live objects may have the same one.
pub type Key = (ObjectType, u64);

/// What sort of thing was made, and what it is like.
pub struct Description(Kind, String);

impl Description {
    pub fn of_image(info: &vk::ImageCreateInfo) -> Self {
        let targets =
            vk::ImageUsageFlags::COLOR_ATTACHMENT | vk::ImageUsageFlags::DEPTH_STENCIL_ATTACHMENT;
        let kind =
            if info.usage.intersects(targets) { Kind::OffscreenBuffer } else { Kind::Texture };
        let vk::Extent3D { width, height, depth } = info.extent;
        let more = |before, count: u32, after| {
            if count > 1 { format!("{before}{count}{after}") } else { String::new() }
        };
        let (depth, layers) = (more("×", depth, ""), more(", ", info.array_layers, " layers"));
        Self(kind, format!("{:?} {width}×{height}{depth}{layers}", info.format))
    }

    /// Not its size: a cache of meshes would be a group for each.
    pub fn of_buffer(info: &vk::BufferCreateInfo) -> Self {
        let uses = format!("{:?}", info.usage).replace("_BUFFER", "");
        Self(Kind::Buffer, format!("buffer for {uses}"))
    }

    pub fn of_memory(memory_type: u32, properties: &vk::PhysicalDeviceMemoryProperties) -> Self {
        let heap = properties
            .memory_types
            .get(memory_type as usize)
            .and_then(|it| HEAPS.get(it.heap_index as usize));
        Self(Kind::Named(heap.unwrap_or(&"UnknownHeap")), format!("memory type {memory_type}"))
    }
}

struct Object {
    handle: Handle,
    description: Description,
    /// For memory, itself and its size. Otherwise the memory that each plane is bound to, and its size.
    parts: Vec<(u64, u64)>,
}

impl Object {
    fn bytes(&self) -> u64 {
        self.parts.iter().fold(0, |sum, (_, bytes)| bytes.saturating_add(sum))
    }
}

/// Dropping it reports what is left as leaked.
pub struct Memory {
    /// First, so that they go while the objects are still there.
    _contexts: [Context; 2],
    /// Of images and buffers, and of device memory.
    ledgers: [Ledger; 2],
    objects: FxHashMap<Key, Vec<Object>>,
    /// What is bound to each allocation.
    tenants: FxHashMap<u64, FxHashSet<Key>>,
}

impl Memory {
    pub fn new() -> Self {
        frametare_link::memory::report_if_forked();
        // Leaks go to the recording. The app's own output is not ours to write to.
        let builder = Ledger::builder().any_thread(true).on_violation(OnViolation::call(|_| {}));
        let ledgers = [&OBJECTS, &ALLOCATIONS].map(|account| builder.clone().build_in(account));
        Self {
            _contexts: ledgers.each_ref().map(|it| it.create_context()),
            ledgers,
            objects: Default::default(),
            tenants: Default::default(),
        }
    }

    pub fn frame_completed(&self) {
        self.ledgers.iter().for_each(Ledger::frame_completed);
    }

    /// Images and buffers start with no bytes.
    pub fn created(&mut self, key: Key, description: Description, bytes: u64) {
        let handle = ledger_of(&self.ledgers, key).track_described(
            description.0,
            None,
            &description.1,
            bytes,
        );
        let parts = if bytes > 0 { vec![(key.1, bytes)] } else { Vec::new() };
        self.objects.entry(key).or_default().push(Object { handle, description, parts });
    }

    pub fn bound(&mut self, key: Key, memory: u64, bytes: u64) {
        let twins = self.objects.get_mut(&key).into_iter().flatten();
        if let Some(object) = twins.min_by_key(|object| object.parts.len()) {
            object.parts.push((memory, bytes));
            object.handle.resize(object.bytes());
            self.tenants.entry(memory).or_default().insert(key);
        }
    }

    /// An empty name clears it.
    pub fn named(&mut self, key: Key, name: &str) {
        let Some(object) = self.objects.get_mut(&key).and_then(|twins| twins.last_mut()) else {
            return;
        };
        let (Description(kind, description), name) =
            (&object.description, Some(name).filter(|name| !name.is_empty()));
        object.handle.release();
        object.handle =
            ledger_of(&self.ledgers, key).track_described(*kind, name, description, object.bytes());
    }

    pub fn destroyed(&mut self, key: Key) {
        let Entry::Occupied(mut twins) = self.objects.entry(key) else { return };
        let object = twins.get_mut().pop();
        if !twins.get().is_empty() {
            return;
        }
        twins.remove();
        if key.0 == ObjectType::DEVICE_MEMORY {
            return self.evict(key.1);
        }
        for (memory, _) in object.iter().flat_map(|object| &object.parts) {
            self.tenants.entry(*memory).and_modify(|tenants| _ = tenants.remove(&key));
        }
    }

    /// An object that outlives its memory is bound to none.
    fn evict(&mut self, memory: u64) {
        for key in self.tenants.remove(&memory).into_iter().flatten() {
            for object in self.objects.get_mut(&key).into_iter().flatten() {
                object.parts.retain(|(other, _)| *other != memory);
                object.handle.resize(object.bytes());
            }
        }
    }
}

fn ledger_of(ledgers: &[Ledger; 2], (of_type, _): Key) -> &Ledger {
    &ledgers[usize::from(of_type == ObjectType::DEVICE_MEMORY)]
}
