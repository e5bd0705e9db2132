//! Unpacks the Vulkan layer, which this library carries.

use std::{
    env::{
        self,
        consts::{DLL_PREFIX, DLL_SUFFIX},
    },
    ffi::OsString,
    fs,
};

use serde_json::json;
use tempfile::TempDir;

/// `build.rs` makes it.
const LIBRARY: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/layer"));
const NAME: &str = "VK_LAYER_FRAMETARE_record";

/// The layer, in a private folder that is deleted when this is dropped.
pub struct Layer {
    _folder: TempDir,
    pub library: std::path::PathBuf,
    /// What the command needs in order to load it.
    pub environment: [(&'static str, OsString); 2],
}

impl Layer {
    pub fn unpack() -> Result<Self, String> {
        if LIBRARY.is_empty() {
            return Err("this frametare was built without the Vulkan layer; install it from the whole repository".into());
        }
        let cannot_write = |error: std::io::Error| {
            format!(
                "cannot write the Vulkan layer in {} ({error}); set TMPDIR to another folder",
                env::temp_dir().display()
            )
        };
        let mut builder = tempfile::Builder::new();
        #[cfg(unix)]
        builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
        let folder = builder.prefix("frametare-vulkan-").tempdir().map_err(cannot_write)?;
        let library = format!("{DLL_PREFIX}frametare_vulkan{DLL_SUFFIX}");
        let manifest = json!({
            "file_format_version": "1.1.2",
            "layer": {
                "name": NAME,
                "type": "GLOBAL",
                "library_path": format!(".{}{library}", std::path::MAIN_SEPARATOR),
                "api_version": "1.4.0",
                "implementation_version": "1",
                "description": "Sends frames and GPU memory to frametare",
            },
        });
        let library = folder.path().join(library);
        fs::write(&library, LIBRARY).map_err(cannot_write)?;
        fs::write(folder.path().join("frametare.json"), manifest.to_string())
            .map_err(cannot_write)?;

        // The loader ignores the second once the first is set.
        let search = if env::var_os("VK_LAYER_PATH").is_some() {
            "VK_LAYER_PATH"
        } else {
            "VK_ADD_LAYER_PATH"
        };
        // First is nearest to the app, where the handles and the allocations are its own.
        let environment = [
            prepend_to(search, folder.path().into()),
            prepend_to("VK_INSTANCE_LAYERS", NAME.into()),
        ];
        Ok(Self { _folder: folder, library, environment })
    }
}

fn prepend_to(variable: &'static str, mut list: OsString) -> (&'static str, OsString) {
    if let Some(users) = env::var_os(variable).filter(|list| !list.is_empty()) {
        list.push(if cfg!(windows) { ";" } else { ":" });
        list.push(users);
    }
    (variable, list)
}
