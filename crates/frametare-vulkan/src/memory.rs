//! Tracks one device's memory allocations, images and buffers.
//!
//! Allocations have their own ledger, which is never added to the other: images and buffers occupy
//! the same bytes.

use std::collections::hash_map::Entry;

use ash::vk::{self, ObjectType};
use frametare_core::catalogue::{VULKAN_ALLOCATIONS, VULKAN_OBJECTS};
use frametare_ledger::{Account, Handle, HookLedger, Kind};
use rustc_hash::{FxHashMap, FxHashSet};

static OBJECTS: Account =
    Account::new(&VULKAN_OBJECTS, &[Kind::Texture, Kind::OffscreenBuffer, Kind::Buffer]);
static ALLOCATIONS: Account = Account::new(&VULKAN_ALLOCATIONS, &[]);

const HEAPS: [&str; vk::MAX_MEMORY_HEAPS] = [
    "Heap0", "Heap1", "Heap2", "Heap3", "Heap4", "Heap5", "Heap6", "Heap7", "Heap8", "Heap9",
    "Heap10", "Heap11", "Heap12", "Heap13", "Heap14", "Heap15",
];

/// Identifies an object. Handles are reused after destruction, and two live objects may share one.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Key {
    pub object_type: ObjectType,
    pub handle: u64,
}

/// An object's ledger kind, and the text that labels it until the app names it.
pub struct Description {
    kind: Kind,
    text: String,
}

impl Description {
    pub fn for_image(info: &vk::ImageCreateInfo) -> Self {
        let targets =
            vk::ImageUsageFlags::COLOR_ATTACHMENT | vk::ImageUsageFlags::DEPTH_STENCIL_ATTACHMENT;
        let kind =
            if info.usage.intersects(targets) { Kind::OffscreenBuffer } else { Kind::Texture };
        let vk::Extent3D { width, height, depth } = info.extent;
        let if_several = |before, count: u32, after| {
            if count > 1 { format!("{before}{count}{after}") } else { String::new() }
        };
        let depth = if_several("×", depth, "");
        let layers = if_several(", ", info.array_layers, " layers");
        Self { kind, text: format!("{:?} {width}×{height}{depth}{layers}", info.format) }
    }

    /// Leaves the size out, or every mesh in a cache would be its own group.
    pub fn for_buffer(info: &vk::BufferCreateInfo) -> Self {
        let uses = format!("{:?}", info.usage).replace("_BUFFER", "");
        Self { kind: Kind::Buffer, text: format!("buffer for {uses}") }
    }

    pub fn for_memory(memory_type: u32, properties: &vk::PhysicalDeviceMemoryProperties) -> Self {
        let heap = properties
            .memory_types
            .get(memory_type as usize)
            .and_then(|memory_type| HEAPS.get(memory_type.heap_index as usize));
        let kind = Kind::Named(heap.unwrap_or(&"UnknownHeap"));
        Self { kind, text: format!("memory type {memory_type}") }
    }
}

struct Object {
    handle: Handle,
    description: Description,
    /// The call stack that made it.
    caller: Option<u32>,
    /// One for each bound plane. An allocation has one, which refers to itself.
    bindings: Vec<Binding>,
}

struct Binding {
    /// The `VkDeviceMemory` handle.
    memory: u64,
    bytes: u64,
}

struct Ledgers {
    /// Images and buffers.
    objects: HookLedger,
    /// Device memory.
    allocations: HookLedger,
}

impl Ledgers {
    fn for_key(&self, key: Key) -> &HookLedger {
        if key.object_type == ObjectType::DEVICE_MEMORY { &self.allocations } else { &self.objects }
    }
}

impl Object {
    fn bytes(&self) -> u64 {
        self.bindings.iter().fold(0, |sum, binding| binding.bytes.saturating_add(sum))
    }
}

/// One device's live objects. Dropping it reports those that remain as leaked.
pub struct Memory {
    /// Declared first, so that they are dropped while the objects are still tracked.
    ledgers: Ledgers,
    objects: FxHashMap<Key, Vec<Object>>,
    /// The images and buffers that are bound to each allocation.
    bound_objects: FxHashMap<u64, FxHashSet<Key>>,
}

impl Drop for Memory {
    fn drop(&mut self) {
        self.send_peak_before_frames();
    }
}

impl Memory {
    pub fn new() -> Self {
        frametare_link::hooks::report_if_forked();
        let ledgers = Ledgers {
            objects: HookLedger::new(&OBJECTS),
            allocations: HookLedger::new(&ALLOCATIONS),
        };
        Self { ledgers, objects: Default::default(), bound_objects: Default::default() }
    }

    /// Runs something that may change any device's memory.
    pub fn change<T>(change: impl FnOnce() -> T) -> T {
        Self::send_censuses_if_due();
        let result = change();
        OBJECTS.after_change();
        ALLOCATIONS.after_change();
        result
    }

    pub fn send_censuses_if_due() {
        OBJECTS.before_change();
        ALLOCATIONS.before_change();
    }

    fn send_peak_before_frames(&mut self) {
        self.ledgers.objects.send_peak_before_frames();
        self.ledgers.allocations.send_peak_before_frames();
    }

    pub fn frame_completed(&mut self) {
        self.ledgers.objects.frame_completed();
        self.ledgers.allocations.frame_completed();
    }

    /// Tracks a new object. Images and buffers have 0 bytes until they are bound.
    pub fn created(&mut self, key: Key, description: Description, bytes: u64) {
        let caller = frametare_link::callers::current();
        let ledger = self.ledgers.for_key(key);
        let handle = ledger.track(caller, description.kind, "", &description.text, bytes);
        let bindings =
            if bytes > 0 { vec![Binding { memory: key.handle, bytes }] } else { Vec::new() };
        self.objects.entry(key).or_default().push(Object { handle, description, caller, bindings });
    }

    pub fn bound(&mut self, key: Key, memory: u64, bytes: u64) {
        let same_handle = self.objects.get_mut(&key).into_iter().flatten();
        if let Some(object) = same_handle.min_by_key(|object| object.bindings.len()) {
            object.bindings.push(Binding { memory, bytes });
            object.handle.resize(object.bytes());
            self.bound_objects.entry(memory).or_default().insert(key);
        }
    }

    /// Sets an object's debug name. An empty name clears it.
    pub fn named(&mut self, key: Key, name: &str) {
        let Some(object) =
            self.objects.get_mut(&key).and_then(|same_handle| same_handle.last_mut())
        else {
            return;
        };
        let Description { kind, text } = &object.description;
        object.handle.release();
        object.handle =
            self.ledgers.for_key(key).track(object.caller, *kind, name, text, object.bytes());
    }

    pub fn destroyed(&mut self, key: Key) {
        self.send_peak_before_frames();
        let Entry::Occupied(mut same_handle) = self.objects.entry(key) else { return };
        let object = same_handle.get_mut().pop();
        if !same_handle.get().is_empty() {
            return;
        }
        same_handle.remove();
        if key.object_type == ObjectType::DEVICE_MEMORY {
            return self.unbind_all(key.handle);
        }
        for Binding { memory, .. } in object.iter().flat_map(|object| &object.bindings) {
            self.bound_objects
                .entry(*memory)
                .and_modify(|bound_objects| _ = bound_objects.remove(&key));
        }
    }

    /// Unbinds the objects that outlive `memory`, so that its bytes no longer count for them.
    fn unbind_all(&mut self, memory: u64) {
        for key in self.bound_objects.remove(&memory).into_iter().flatten() {
            for object in self.objects.get_mut(&key).into_iter().flatten() {
                object.bindings.retain(|binding| binding.memory != memory);
                object.handle.resize(object.bytes());
            }
        }
    }
}
