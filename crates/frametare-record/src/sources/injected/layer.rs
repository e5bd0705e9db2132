//! The Vulkan layer, which this library carries.

use std::{
    env::{
        self,
        consts::{DLL_PREFIX, DLL_SUFFIX},
    },
    path::Path,
};

use frametare_link::hooks::VULKAN_VARIABLE;
use serde_json::json;

use super::{Environment, File, NOT_CARRIED, prepend_to};

/// `build.rs` makes it.
const LIBRARY: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/layer"));
const NAME: &str = "VK_LAYER_FRAMETARE_record";

/// The library, and then its manifest.
pub fn files() -> Result<[File; 2], String> {
    if LIBRARY.is_empty() {
        return Err(NOT_CARRIED.into());
    }
    let library = format!("{DLL_PREFIX}frametare_vulkan{DLL_SUFFIX}");
    let manifest = json!({
        "file_format_version": "1.1.2",
        "layer": {
            "name": NAME,
            "type": "GLOBAL",
            "library_path": format!(".{}{library}", std::path::MAIN_SEPARATOR),
            // So that a 32-bit child does not try it.
            "library_arch": usize::BITS.to_string(),
            "api_version": "1.4.0",
            "implementation_version": "1",
            "description": "Sends frames and GPU memory to frametare",
        },
    });
    Ok([
        (library, LIBRARY.into()),
        ("frametare.json".into(), manifest.to_string().into_bytes().into()),
    ])
}

/// What a command needs in order to load the layer from `folder`. `mode` says what it is to see.
pub fn environment(folder: &Path, mode: &str) -> Environment {
    // The loader ignores the second once the first is set.
    let search =
        if env::var_os("VK_LAYER_PATH").is_some() { "VK_LAYER_PATH" } else { "VK_ADD_LAYER_PATH" };
    // First is nearest to the app, where the handles and the allocations are its own.
    vec![
        prepend_to(search, folder.into()),
        prepend_to("VK_INSTANCE_LAYERS", NAME.into()),
        (VULKAN_VARIABLE, mode.into()),
    ]
}
