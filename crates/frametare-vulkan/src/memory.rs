//! Tracks one device's memory allocations, images and buffers.
//!
//! Allocations have their own ledger, which is never added to the other: images and buffers occupy
//! the same bytes.

use std::{cell::Cell, collections::hash_map::Entry};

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
    pub fn of_image(info: &vk::ImageCreateInfo) -> Self {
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
    pub fn of_buffer(info: &vk::BufferCreateInfo) -> Self {
        let uses = format!("{:?}", info.usage).replace("_BUFFER", "");
        Self { kind: Kind::Buffer, text: format!("buffer for {uses}") }
    }

    pub fn of_memory(memory_type: u32, properties: &vk::PhysicalDeviceMemoryProperties) -> Self {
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
    objects: Ledger,
    /// Device memory.
    allocations: Ledger,
}

impl Ledgers {
    fn for_key(&self, key: Key) -> &Ledger {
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
    _contexts: [Context; 2],
    ledgers: Ledgers,
    objects: FxHashMap<Key, Vec<Object>>,
    /// The images and buffers that are bound to each allocation.
    bound_objects: FxHashMap<u64, FxHashSet<Key>>,
    /// The most bytes that each ledger has been seen with, until the device's first frame.
    peaks_before_frames: Cell<Option<[u64; 2]>>,
}

impl Drop for Memory {
    fn drop(&mut self) {
        self.send_peak_before_frames();
    }
}

impl Memory {
    pub fn new() -> Self {
        frametare_link::memory::report_if_forked();
        // Leaks go only to the recording: a layer must not write to the app's output.
        let builder = Ledger::builder().any_thread(true).on_violation(OnViolation::call(|_| {}));
        let ledgers = Ledgers {
            objects: builder.clone().build_in(&OBJECTS),
            allocations: builder.build_in(&ALLOCATIONS),
        };
        Self {
            _contexts: [ledgers.objects.create_context(), ledgers.allocations.create_context()],
            ledgers,
            objects: Default::default(),
            bound_objects: Default::default(),
            peaks_before_frames: Cell::new(Some([0; 2])),
        }
    }

    /// Totals are sent at the end of a frame, and an app that never submits has none.
    fn send_peak_before_frames(&self) {
        let Some(mut peaks) = self.peaks_before_frames.get() else { return };
        for (ledger, peak) in
            [&self.ledgers.objects, &self.ledgers.allocations].into_iter().zip(&mut peaks)
        {
            let bytes = ledger.total().bytes;
            // Sending every small rise would flood the link while an app loads.
            if bytes > peak.saturating_add(*peak / 64) {
                *peak = bytes;
                ledger.send_totals();
            }
        }
        self.peaks_before_frames.set(Some(peaks));
    }

    pub fn frame_completed(&self) {
        self.peaks_before_frames.set(None);
        self.ledgers.objects.frame_completed();
        self.ledgers.allocations.frame_completed();
    }

    /// Tracks a new object. Images and buffers have 0 bytes until they are bound.
    pub fn created(&mut self, key: Key, description: Description, bytes: u64) {
        let caller = frametare_link::callers::current();
        let handle = self.ledgers.for_key(key).track_made_by(
            caller,
            description.kind,
            None,
            &description.text,
            bytes,
        );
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
        let name = Some(name).filter(|name| !name.is_empty());
        object.handle.release();
        object.handle = self.ledgers.for_key(key).track_made_by(
            object.caller,
            *kind,
            name,
            text,
            object.bytes(),
        );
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
