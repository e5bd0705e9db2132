//! Tracked objects on a real Vulkan device: lavapipe, where there is no GPU.
#![cfg(target_os = "linux")]

use frametare_ledger::{Kind, Ledger, Violation};
use wgpu::{BufferUsages, TextureDescriptor, TextureFormat::*, TextureUsages};

use crate::{
    support::{count_and_bytes, strict, watched},
    wgpu_version::{flat, tracked::TrackedDevice},
};

fn device(ledger: &Ledger) -> (TrackedDevice, wgpu::Queue) {
    let instance = wgpu::Instance::new(wgpu::InstanceDescriptor {
        backends: wgpu::Backends::VULKAN,
        ..wgpu::InstanceDescriptor::new_without_display_handle()
    });
    let adapter = pollster::block_on(instance.request_adapter(&Default::default()));
    let adapter = adapter.expect("no Vulkan driver; run scripts/setup test");
    let required_features = wgpu::Features::TEXTURE_COMPRESSION_BC;
    let wanted = wgpu::DeviceDescriptor { required_features, ..Default::default() };
    let (device, queue) = pollster::block_on(adapter.request_device(&wanted)).unwrap();
    (TrackedDevice::new(device, ledger), queue)
}

fn buffer(size: u64) -> wgpu::BufferDescriptor<'static> {
    wgpu::BufferDescriptor {
        label: None,
        size,
        usage: BufferUsages::UNIFORM,
        mapped_at_creation: false,
    }
}

#[test]
fn the_total_is_what_wgpus_allocator_gains_less_padding() {
    let ledger = strict();
    let (device, _queue) = device(&ledger);
    let allocated = || device.allocator_bytes().unwrap().allocated;
    let mut layered = flat(Rg8Unorm, 512, 512);
    layered.size.depth_or_array_layers = 6;
    let usage = TextureUsages::RENDER_ATTACHMENT;
    let descriptors = [
        flat(Rgba16Float, 1024, 512),
        flat(Bc1RgbaUnorm, 2048, 2048),
        TextureDescriptor { mip_level_count: 11, ..flat(Bc7RgbaUnorm, 1024, 1024) },
        TextureDescriptor { mip_level_count: 11, ..flat(Rgba8Unorm, 1024, 1024) },
        TextureDescriptor { dimension: wgpu::TextureDimension::D3, mip_level_count: 3, ..layered },
        TextureDescriptor { sample_count: 4, usage, ..flat(Depth32Float, 512, 512) },
        layered,
    ];
    let (start, mut objects) = (allocated(), Vec::new());
    let buffer = device.create_buffer(&buffer(3 << 20));
    for descriptor in &descriptors {
        let before = (allocated(), ledger.total().bytes);
        objects.push(device.create_texture(descriptor));
        let (taken, requested) = (allocated() - before.0, ledger.total().bytes - before.1);
        assert!((requested..requested * 11 / 10).contains(&taken), "{taken} for {descriptor:?}");
    }
    let (taken, requested) = (allocated() - start, ledger.total().bytes);
    assert!((requested..requested * 21 / 20).contains(&taken), "{taken} for {requested}");
    drop((objects, buffer));
    assert_eq!((allocated(), ledger.total().bytes), (start, 0));
}

#[test]
fn clones_views_and_bind_groups_keep_memory_counted_as_long_as_wgpu_keeps_it() {
    let ledger = strict();
    let (device, _queue) = device(&ledger);
    let start = device.allocator_bytes().unwrap().allocated;
    let (texture, line) = (device.create_texture(&flat(Rgba8Unorm, 64, 64)), line!());
    let uniforms = device.create_buffer(&buffer(256));
    assert_eq!((ledger.objects()[0].site.line(), texture.width()), (line, 64));

    let (sample_type, view_dimension) = Default::default();
    let types = [
        wgpu::BindingType::Texture { sample_type, view_dimension, multisampled: false },
        wgpu::BindingType::Buffer {
            ty: Default::default(),
            has_dynamic_offset: false,
            min_binding_size: None,
        },
    ];
    let visibility = wgpu::ShaderStages::FRAGMENT;
    let entries = [0, 1].map(|binding| wgpu::BindGroupLayoutEntry {
        binding,
        visibility,
        ty: types[binding as usize],
        count: None,
    });
    let layout = device.create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor {
        label: None,
        entries: &entries,
    });
    let view = texture.clone().create_view(&Default::default());
    drop(texture);
    let entries = [
        wgpu::BindGroupEntry { binding: 0, resource: wgpu::BindingResource::TextureView(&view) },
        wgpu::BindGroupEntry { binding: 1, resource: uniforms.as_entire_binding() },
    ];
    let group = device.create_bind_group(&wgpu::BindGroupDescriptor {
        label: None,
        layout: &layout,
        entries: &entries,
    });
    drop((view, uniforms));

    let held = || (ledger.total().bytes, device.allocator_bytes().unwrap().allocated > start);
    assert_eq!(held(), (16_384 + 256, true));
    drop(group);
    assert_eq!(held(), (0, false));
}

#[test]
fn destroy_the_sweep_and_tracking_twice_are_seen() {
    let (ledger, seen) = watched(true);
    let [(device, _queue), (second_device, _second_queue)] = [device(&ledger), device(&ledger)];
    let [destroyed, marked, twice] =
        [1, 2, 4].map(|rows| device.create_texture(&flat(R8Unorm, 8, rows)));
    let _elsewhere = second_device.as_kind(Kind::Layer).create_texture(&flat(R8Unorm, 1, 1));
    let buffers = [16, 32].map(|size| device.create_buffer(&buffer(size)));
    destroyed.clone().destroy();
    buffers[0].destroy();
    marked.mark_for_cleanup();
    ledger.frame_completed();
    let again = device.track_texture((*twice).clone(), None);
    let totals =
        || [Kind::Texture, Kind::Buffer, Kind::Layer].map(|kind| count_and_bytes(&ledger, kind));
    assert_eq!(totals(), [(1, 32), (1, 32), (1, 1)]);
    assert!(matches!(
        seen.take()[..],
        [Violation::NotCleanedUp { width: 8, height: 2, .. }, Violation::TrackedTwice { .. }]
    ));

    let scope = device.push_error_scope(wgpu::ErrorFilter::Validation);
    marked.create_view(&Default::default());
    assert!(pollster::block_on(scope.pop()).is_some(), "the sweep did not destroy it");
    again.destroy();
    assert_eq!(totals()[0], (0, 0));
    device.destroy();
    assert_eq!(totals(), [(0, 0), (0, 0), (1, 1)]);
}
