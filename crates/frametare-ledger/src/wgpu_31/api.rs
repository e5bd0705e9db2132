//! The version of wgpu that the files in `wgpu/` are compiled against, for the module `wgpu_31`.

pub(super) use ::wgpu_31::*;
