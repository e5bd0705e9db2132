//! The viewer's GPU objects, and both of its bugs.

use std::{collections::VecDeque, mem};

use frametare_ledger::{
    Kind,
    wgpu::{Tracked, TrackedDevice},
};
use wgpu::util::{BufferInitDescriptor, TextureDataOrder};

use crate::blit::{Blit, FORMAT};

const THUMBNAIL_PX: u32 = 128;
const THUMBNAILS_ON_SCREEN: usize = 8;

pub struct Viewer {
    device: TrackedDevice,
    queue: wgpu::Queue,
    blit: Blit,
    quad: Tracked<wgpu::Buffer>,
    canvas: Tracked<wgpu::TextureView>,
    thumbnails: VecDeque<Tracked<wgpu::BindGroup>>,
    photos_seen: u32,
    is_fixed: bool,
}

impl Viewer {
    pub fn new(device: &TrackedDevice, queue: wgpu::Queue, is_fixed: bool) -> Self {
        let corners = [0_f32, 0., 1., 0., 0., 1., 1., 1.].map(f32::to_ne_bytes);
        let mut viewer = Self {
            device: device.clone(),
            queue,
            blit: Blit::new(device),
            quad: device.create_buffer_init(&BufferInitDescriptor {
                label: Some("quad"),
                contents: corners.as_flattened(),
                usage: wgpu::BufferUsages::VERTEX,
            }),
            canvas: new_canvas(device),
            thumbnails: VecDeque::new(),
            photos_seen: 0,
            is_fixed,
        };
        (0..THUMBNAILS_ON_SCREEN).for_each(|_| viewer.load_thumbnail());
        viewer
    }

    pub fn open_album(&mut self) {
        let old_canvas = mem::replace(&mut self.canvas, new_canvas(&self.device));
        if !self.is_fixed {
            // The true leak: nothing can free this any more.
            mem::forget(old_canvas);
        }
    }

    pub fn show_next_photo(&mut self) -> Result<(), wgpu::PollError> {
        self.load_thumbnail();
        // Without this, the cache only grows. It is freed at exit, so no leak check sees it.
        if self.is_fixed {
            self.thumbnails.pop_front();
        }
        let on_screen = self.thumbnails.iter().rev().take(THUMBNAILS_ON_SCREEN).map(|it| &**it);
        self.queue.submit([self.blit.draw(&self.device, &self.canvas, &self.quad, on_screen)]);
        self.device.poll(wgpu::PollType::wait_indefinitely()).map(drop)
    }

    fn load_thumbnail(&mut self) {
        self.photos_seen += 1;
        let label = format!("thumbnail {}", self.photos_seen);
        let descriptor = texture(&label, THUMBNAIL_PX, wgpu::TextureUsages::TEXTURE_BINDING);
        let pixels = [self.photos_seen as u8, 128, 200, 255].repeat(THUMBNAIL_PX.pow(2) as usize);
        let (device, order) = (&self.device, TextureDataOrder::default());
        let thumbnail = device.create_texture_with_data(&self.queue, &descriptor, order, &pixels);
        self.thumbnails
            .push_back(self.blit.bind(device, &thumbnail.create_view(&Default::default())));
    }
}

fn new_canvas(device: &TrackedDevice) -> Tracked<wgpu::TextureView> {
    let descriptor = texture("album canvas", 1024, wgpu::TextureUsages::RENDER_ATTACHMENT);
    let canvas = device.as_kind(Kind::OffscreenBuffer).create_texture(&descriptor);
    canvas.create_view(&Default::default())
}

fn texture(label: &str, side_px: u32, usage: wgpu::TextureUsages) -> wgpu::TextureDescriptor<'_> {
    wgpu::TextureDescriptor {
        label: Some(label),
        size: wgpu::Extent3d { width: side_px, height: side_px, depth_or_array_layers: 1 },
        mip_level_count: 1,
        sample_count: 1,
        dimension: wgpu::TextureDimension::D2,
        format: FORMAT,
        usage,
        view_formats: &[],
    }
}
