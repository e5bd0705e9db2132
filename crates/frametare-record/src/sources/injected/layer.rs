//! The Vulkan layer, which this library carries.
//!
//! It is an implicit layer, which needs none of the Vulkan variables that launch scripts overwrite,
//! and no recent loader. On Windows that would take the registry, so there it is an explicit one.

use std::{
    env::{
        self,
        consts::{DLL_PREFIX, DLL_SUFFIX},
    },
    path::Path,
};

use frametare_link::hooks::VULKAN_VARIABLE;
use serde_json::json;

use super::{Environment, File, append_to, preload, prepend_to};

/// `build.rs` makes it.
pub const LIBRARY: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/layer"));
/// The list of folders in which the loader finds the layer, except on Windows.
pub const SEARCH_VARIABLE: &str = "XDG_DATA_DIRS";
/// Tells the preloaded library which folder to keep in that list.
const FOLDER_VARIABLE: &str = "FRAMETARE_LAYER";
const ALLOW_VARIABLE: &str = "VK_LOADER_LAYERS_ALLOW";
const DEFAULT_SEARCH: &str = "/usr/local/share:/usr/share";
const NAME: &str = "VK_LAYER_FRAMETARE_record";

pub fn library_name() -> String {
    format!("{DLL_PREFIX}frametare_vulkan{DLL_SUFFIX}")
}

/// The library and its manifest.
pub fn files() -> [File; 2] {
    let (library, entry) = match preload::is_carried() {
        true => (preload::FILE_NAME.into(), "frametare_negotiate_layer"),
        false => (library_name(), "vkNegotiateLoaderLayerInterfaceVersion"),
    };
    let (manifest_path, library_path) = match cfg!(windows) {
        true => ("frametare.json", format!(".\\{library}")),
        false => ("vulkan/implicit_layer.d/frametare.json", format!("../../{library}")),
    };
    let manifest = json!({
        "file_format_version": "1.1.2",
        "layer": {
            "name": NAME,
            "type": "GLOBAL",
            "library_path": library_path,
            // So that a 32-bit child does not try it.
            "library_arch": usize::BITS.to_string(),
            "api_version": "1.4.0",
            "implementation_version": "1",
            "description": "Sends frames and GPU memory to frametare",
            "functions": { "vkNegotiateLoaderLayerInterfaceVersion": entry },
            // The loader refuses an implicit layer that cannot be switched off.
            "disable_environment": { "FRAMETARE_VULKAN_OFF": "1" },
        },
    });
    [
        (library_name(), LIBRARY.into()),
        (manifest_path.into(), manifest.to_string().into_bytes().into()),
    ]
}

/// What a command needs in order to load the layer from `folder`. `mode` says what it is to see.
pub fn environment(folder: &Path, mode: &str) -> Environment {
    let mut variables = vec![(VULKAN_VARIABLE, mode.into())];
    if cfg!(windows) {
        // The loader ignores the second once the first is set.
        let search = if env::var_os("VK_LAYER_PATH").is_some() {
            "VK_LAYER_PATH"
        } else {
            "VK_ADD_LAYER_PATH"
        };
        // First is nearest to the app, where the handles and the allocations are its own.
        variables.extend([
            prepend_to(search, folder.into()),
            prepend_to("VK_INSTANCE_LAYERS", NAME.into()),
        ]);
    } else {
        // From 1.3.262 on, this keeps the layer where a script switches all implicit ones off.
        let mut allowed = env::var_os(ALLOW_VARIABLE).unwrap_or_default();
        allowed.push(if allowed.is_empty() { NAME.into() } else { format!(",{NAME}") });
        variables.extend([
            append_to(SEARCH_VARIABLE, DEFAULT_SEARCH, folder),
            (FOLDER_VARIABLE, folder.into()),
            (ALLOW_VARIABLE, allowed),
        ]);
    }
    variables
}
