//! A device that tracks what it makes.

use std::{borrow::Cow, fmt, ops::Deref};

use super::wgpu::{
    self, BindingResource,
    util::{BufferInitDescriptor, DeviceExt, TextureDataOrder},
};

use super::{
    size::Shape,
    tracked::{Holds, Tracked},
};
use crate::{Kind, Ledger};

/// A device whose textures and buffers go into a ledger. It dereferences to the plain one.
#[derive(Clone)]
pub struct TrackedDevice {
    plain: wgpu::Device,
    ledger: Ledger,
    kind: Option<Kind>,
    holds: Holds,
}

/// What wgpu's allocator says of a whole device, with wgpu's own buffers and those not tracked.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct AllocatorBytes {
    /// In live allocations, with the driver's padding.
    pub allocated: u64,
    /// In the blocks that those are cut from.
    pub reserved: u64,
}

impl TrackedDevice {
    /// Tracks what is made through this and its clones. Wrap a device once, and clone the result.
    pub fn new(device: wgpu::Device, ledger: &Ledger) -> Self {
        Self { plain: device, ledger: ledger.clone(), kind: None, holds: Holds::default() }
    }

    /// The same device, counting what it makes as `kind` and not as `Texture` or `Buffer`.
    pub fn as_kind(&self, kind: Kind) -> Self {
        Self { kind: Some(kind), ..self.clone() }
    }

    /// Its ledger.
    pub fn ledger(&self) -> &Ledger {
        &self.ledger
    }

    /// `None` where wgpu has no allocator of its own: it has one on Vulkan and Direct3D 12.
    pub fn allocator_bytes(&self) -> Option<AllocatorBytes> {
        self.plain.generate_allocator_report().map(|report| AllocatorBytes {
            allocated: report.total_allocated_bytes,
            reserved: report.total_reserved_bytes,
        })
    }

    /// As the plain device's.
    #[track_caller]
    pub fn create_texture(&self, descriptor: &wgpu::TextureDescriptor) -> Tracked<wgpu::Texture> {
        self.track_texture(self.plain.create_texture(descriptor), descriptor.label)
    }

    /// As `DeviceExt`'s.
    #[track_caller]
    pub fn create_texture_with_data(
        &self,
        queue: &wgpu::Queue,
        descriptor: &wgpu::TextureDescriptor,
        order: TextureDataOrder,
        data: &[u8],
    ) -> Tracked<wgpu::Texture> {
        let texture = self.plain.create_texture_with_data(queue, descriptor, order, data);
        self.track_texture(texture, descriptor.label)
    }

    /// As the plain device's.
    #[track_caller]
    pub fn create_buffer(&self, descriptor: &wgpu::BufferDescriptor) -> Tracked<wgpu::Buffer> {
        self.track_buffer(self.plain.create_buffer(descriptor), descriptor.label)
    }

    /// As `DeviceExt`'s.
    #[track_caller]
    pub fn create_buffer_init(&self, descriptor: &BufferInitDescriptor) -> Tracked<wgpu::Buffer> {
        self.track_buffer(self.plain.create_buffer_init(descriptor), descriptor.label)
    }

    /// A bind group, which keeps its tracked textures and buffers counted as it keeps them alive.
    pub fn create_bind_group(
        &self,
        descriptor: &wgpu::BindGroupDescriptor,
    ) -> Tracked<wgpu::BindGroup> {
        let mut parts = Vec::new();
        for entry in descriptor.entries {
            match &entry.resource {
                BindingResource::Buffer(binding) => parts.push(self.holds.id_of(binding.buffer)),
                BindingResource::BufferArray(bindings) => {
                    parts.extend(bindings.iter().map(|binding| self.holds.id_of(binding.buffer)))
                }
                BindingResource::TextureView(view) => parts.push(self.holds.id_of(view.texture())),
                BindingResource::TextureViewArray(views) => {
                    parts.extend(views.iter().map(|view| self.holds.id_of(view.texture())))
                }
                _ => {}
            }
        }
        self.holds.wrap(self.plain.create_bind_group(descriptor), None, parts)
    }

    /// Tracks a texture that other code has made.
    #[track_caller]
    pub fn track_texture(
        &self,
        texture: wgpu::Texture,
        label: wgpu::Label,
    ) -> Tracked<wgpu::Texture> {
        let bytes = Shape::of_texture(&texture).bytes();
        let kind = self.kind.unwrap_or(Kind::Texture);
        let handle =
            self.ledger.track_native(kind, owned(label), bytes, self.holds.id_of(&texture));
        self.holds.wrap(texture, Some(handle), [])
    }

    /// Tracks a buffer that other code has made.
    #[track_caller]
    pub fn track_buffer(&self, buffer: wgpu::Buffer, label: wgpu::Label) -> Tracked<wgpu::Buffer> {
        let kind = self.kind.unwrap_or(Kind::Buffer);
        let handle =
            self.ledger.track_native(kind, owned(label), buffer.size(), self.holds.id_of(&buffer));
        self.holds.wrap(buffer, Some(handle), [])
    }

    /// Destroys the device, and takes all that it made out of the totals.
    pub fn destroy(&self) {
        self.plain.destroy();
        self.holds.release_all();
    }
}

fn owned(label: wgpu::Label) -> Cow<'static, str> {
    label.map_or("(no label)".into(), |label| label.to_owned().into())
}

impl Deref for TrackedDevice {
    type Target = wgpu::Device;

    fn deref(&self) -> &wgpu::Device {
        &self.plain
    }
}

impl fmt::Debug for TrackedDevice {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.plain.fmt(out)
    }
}
