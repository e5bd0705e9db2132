//! Draws thumbnails side by side.

use frametare_ledger::wgpu::{Tracked, TrackedDevice};

pub const FORMAT: wgpu::TextureFormat = wgpu::TextureFormat::Rgba8Unorm;

const SHADER: &str = "
    @group(0) @binding(0) var photo: texture_2d<f32>;

    struct Corner { @builtin(position) position: vec4f, @location(0) within: vec2f }

    @vertex fn place(@location(0) within: vec2f, @builtin(instance_index) column: u32) -> Corner {
        return Corner(vec4f((within + vec2f(f32(column) - 4, 0)) / 4, 0, 1), within);
    }

    @fragment fn shade(corner: Corner) -> @location(0) vec4f {
        return textureLoad(photo, vec2u(corner.within * vec2f(textureDimensions(photo))), 0);
    }
";

pub struct Blit(wgpu::RenderPipeline);

impl Blit {
    pub fn new(device: &wgpu::Device) -> Self {
        let source = wgpu::ShaderSource::Wgsl(SHADER.into());
        let module =
            device.create_shader_module(wgpu::ShaderModuleDescriptor { label: None, source });
        let corners = wgpu::VertexBufferLayout {
            array_stride: wgpu::VertexFormat::Float32x2.size(),
            step_mode: wgpu::VertexStepMode::Vertex,
            attributes: &wgpu::vertex_attr_array![0 => Float32x2],
        };
        Self(device.create_render_pipeline(&wgpu::RenderPipelineDescriptor {
            label: None,
            layout: None,
            vertex: wgpu::VertexState {
                module: &module,
                entry_point: None,
                compilation_options: Default::default(),
                buffers: &[Some(corners)],
            },
            primitive: wgpu::PrimitiveState {
                topology: wgpu::PrimitiveTopology::TriangleStrip,
                ..Default::default()
            },
            depth_stencil: None,
            multisample: Default::default(),
            fragment: Some(wgpu::FragmentState {
                module: &module,
                entry_point: None,
                compilation_options: Default::default(),
                targets: &[Some(FORMAT.into())],
            }),
            multiview_mask: None,
            cache: None,
        }))
    }

    pub fn bind(
        &self,
        device: &TrackedDevice,
        photo: &wgpu::TextureView,
    ) -> Tracked<wgpu::BindGroup> {
        let resource = wgpu::BindingResource::TextureView(photo);
        device.create_bind_group(&wgpu::BindGroupDescriptor {
            label: None,
            layout: &self.0.get_bind_group_layout(0),
            entries: &[wgpu::BindGroupEntry { binding: 0, resource }],
        })
    }

    pub fn draw<'a>(
        &self,
        device: &wgpu::Device,
        canvas: &wgpu::TextureView,
        quad: &wgpu::Buffer,
        photos: impl Iterator<Item = &'a wgpu::BindGroup>,
    ) -> wgpu::CommandBuffer {
        let mut encoder = device.create_command_encoder(&Default::default());
        let target = wgpu::RenderPassColorAttachment {
            view: canvas,
            depth_slice: None,
            resolve_target: None,
            ops: Default::default(),
        };
        let mut pass = encoder.begin_render_pass(&wgpu::RenderPassDescriptor {
            color_attachments: &[Some(target)],
            ..Default::default()
        });
        pass.set_pipeline(&self.0);
        pass.set_vertex_buffer(0, quad.slice(..));
        for (column, photo) in (0..).zip(photos) {
            pass.set_bind_group(0, photo, &[]);
            pass.draw(0..4, column..column + 1);
        }
        drop(pass);
        encoder.finish()
    }
}
