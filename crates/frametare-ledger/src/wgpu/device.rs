//! A device that tracks what it makes.

use std::{borrow::Cow, fmt, ops::Deref};

use super::api::{
    self as wgpu, BindingResource,
    util::{BufferInitDescriptor, DeviceExt, TextureDataOrder},
};

use super::{
    size::Shape,
    tracked::{Registry, Tracked},
};
use crate::{ledger::Ledger, tally::Kind};

/// A device whose textures and buffers are tracked in a ledger. It dereferences to `wgpu::Device`.
///
/// # Panics
///
/// Methods that create or track an object panic where wgpu's own do, and where
/// [`Ledger::track_native`] does.
#[derive(Clone)]
pub struct TrackedDevice {
    inner: wgpu::Device,
    ledger: Ledger,
    kind: Option<Kind>,
    registry: Registry,
}

/// The allocator's totals for a whole device, including wgpu's own buffers and untracked objects.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct AllocatorBytes {
    /// The bytes in live allocations, including the driver's padding.
    pub allocated: u64,
    /// The bytes in the memory blocks that the allocations are taken from.
    pub reserved: u64,
}

impl TrackedDevice {
    /// Wraps `device`, so that objects created through the result and its clones are tracked in
    /// `ledger`. Wrap a device once, and clone the result.
    pub fn new(device: wgpu::Device, ledger: &Ledger) -> Self {
        Self { inner: device, ledger: ledger.clone(), kind: None, registry: Registry::default() }
    }

    /// The same device, counting what it makes as `kind` and not as `Texture` or `Buffer`.
    pub fn as_kind(&self, kind: Kind) -> Self {
        Self { kind: Some(kind), ..self.clone() }
    }

    /// The totals of wgpu's allocator. `None` on back ends without one: only Vulkan and Direct3D 12
    /// have it.
    pub fn allocator_bytes(&self) -> Option<AllocatorBytes> {
        self.inner.generate_allocator_report().map(|report| AllocatorBytes {
            allocated: report.total_allocated_bytes,
            reserved: report.total_reserved_bytes,
        })
    }

    /// Creates a texture as `wgpu::Device::create_texture` does, and tracks it.
    #[track_caller]
    pub fn create_texture(&self, descriptor: &wgpu::TextureDescriptor) -> Tracked<wgpu::Texture> {
        self.track_texture(self.inner.create_texture(descriptor), descriptor.label)
    }

    /// Creates a texture as `DeviceExt::create_texture_with_data` does, and tracks it.
    #[track_caller]
    pub fn create_texture_with_data(
        &self,
        queue: &wgpu::Queue,
        descriptor: &wgpu::TextureDescriptor,
        order: TextureDataOrder,
        data: &[u8],
    ) -> Tracked<wgpu::Texture> {
        let texture = self.inner.create_texture_with_data(queue, descriptor, order, data);
        self.track_texture(texture, descriptor.label)
    }

    /// Creates a buffer as `wgpu::Device::create_buffer` does, and tracks it.
    #[track_caller]
    pub fn create_buffer(&self, descriptor: &wgpu::BufferDescriptor) -> Tracked<wgpu::Buffer> {
        self.track_buffer(self.inner.create_buffer(descriptor), descriptor.label)
    }

    /// Creates a buffer as `DeviceExt::create_buffer_init` does, and tracks it.
    #[track_caller]
    pub fn create_buffer_init(&self, descriptor: &BufferInitDescriptor) -> Tracked<wgpu::Buffer> {
        self.track_buffer(self.inner.create_buffer_init(descriptor), descriptor.label)
    }

    /// Creates a bind group. Its tracked textures and buffers stay counted while it keeps them
    /// alive.
    pub fn create_bind_group(
        &self,
        descriptor: &wgpu::BindGroupDescriptor,
    ) -> Tracked<wgpu::BindGroup> {
        let mut dependencies = Vec::new();
        for entry in descriptor.entries {
            match &entry.resource {
                BindingResource::Buffer(binding) => {
                    dependencies.push(self.registry.id_of(binding.buffer))
                }
                BindingResource::BufferArray(bindings) => dependencies
                    .extend(bindings.iter().map(|binding| self.registry.id_of(binding.buffer))),
                BindingResource::TextureView(view) => {
                    dependencies.push(self.registry.id_of(view.texture()))
                }
                BindingResource::TextureViewArray(views) => dependencies
                    .extend(views.iter().map(|view| self.registry.id_of(view.texture()))),
                _ => {}
            }
        }
        self.registry.wrap(self.inner.create_bind_group(descriptor), None, dependencies)
    }

    /// Tracks a texture that other code has made.
    #[track_caller]
    pub fn track_texture(
        &self,
        texture: wgpu::Texture,
        label: wgpu::Label,
    ) -> Tracked<wgpu::Texture> {
        let bytes = Shape::from_texture(&texture).bytes();
        let kind = self.kind.unwrap_or(Kind::Texture);
        let handle = self.ledger.track_native(
            kind,
            owned_label(label),
            bytes,
            self.registry.id_of(&texture),
        );
        self.registry.wrap(texture, Some(handle), [])
    }

    /// Tracks a buffer that other code has made.
    #[track_caller]
    pub fn track_buffer(&self, buffer: wgpu::Buffer, label: wgpu::Label) -> Tracked<wgpu::Buffer> {
        let kind = self.kind.unwrap_or(Kind::Buffer);
        let handle = self.ledger.track_native(
            kind,
            owned_label(label),
            buffer.size(),
            self.registry.id_of(&buffer),
        );
        self.registry.wrap(buffer, Some(handle), [])
    }

    /// Destroys the device, and takes all that it made out of the totals.
    pub fn destroy(&self) {
        self.inner.destroy();
        self.registry.release_all();
    }
}

fn owned_label(label: wgpu::Label) -> Cow<'static, str> {
    label.map_or("(no label)".into(), |label| label.to_owned().into())
}

impl Deref for TrackedDevice {
    type Target = wgpu::Device;

    fn deref(&self) -> &wgpu::Device {
        &self.inner
    }
}

impl fmt::Debug for TrackedDevice {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.inner.fmt(out)
    }
}
