//! The version of wgpu that the files in `wgpu/` are compiled against, for the module `wgpu`.

pub(super) use ::wgpu::*;
