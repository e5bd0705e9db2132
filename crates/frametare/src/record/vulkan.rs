//! Gets the Vulkan layer into a command, and knows whether it arrived.

use std::{
    env::{
        self,
        consts::{DLL_PREFIX, DLL_SUFFIX},
    },
    ffi::OsString,
    fs,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::SeqCst},
    },
};

use anyhow::{Context, Result, ensure};
use frametare_core::{Record, metric::VULKAN_OBJECTS};
use serde_json::json;
use tempfile::TempDir;

/// `build.rs` makes it.
const LIBRARY: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/layer"));
const NAME: &str = "VK_LAYER_FRAMETARE_record";

pub const NEVER_ATTACHED: &str = "the Vulkan layer never attached, so this has none of its frames or memory. \
    The app may draw with OpenGL or have made no Vulkan device; it may be 32-bit, elevated or sandboxed; \
    its launcher may clear the environment; or TMPDIR may forbid running code. VK_LOADER_DEBUG=layer shows what the loader did";

/// The layer, in a private folder that goes when this does.
pub struct Layer {
    _folder: TempDir,
    pub library: std::path::PathBuf,
    /// What the command needs in order to load it.
    pub environment: [(&'static str, OsString); 2],
}

impl Layer {
    pub fn unpack() -> Result<Self> {
        ensure!(
            !LIBRARY.is_empty(),
            "this frametare was built without the Vulkan layer; install it from the whole repository"
        );
        let cannot_write = || {
            format!(
                "cannot write the Vulkan layer in {}; set TMPDIR to another folder",
                env::temp_dir().display()
            )
        };
        let mut builder = tempfile::Builder::new();
        #[cfg(unix)]
        builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
        let folder = builder.prefix("frametare-vulkan-").tempdir().with_context(cannot_write)?;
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
        fs::write(&library, LIBRARY).with_context(cannot_write)?;
        fs::write(folder.path().join("frametare.json"), manifest.to_string())
            .with_context(cannot_write)?;

        // The loader ignores the second once the first is set.
        let search = if env::var_os("VK_LAYER_PATH").is_some() {
            "VK_LAYER_PATH"
        } else {
            "VK_ADD_LAYER_PATH"
        };
        // First is nearest to the app, where the handles and the allocations are its own.
        let environment =
            [in_front(search, folder.path().into()), in_front("VK_INSTANCE_LAYERS", NAME.into())];
        Ok(Self { _folder: folder, library, environment })
    }
}

fn in_front(variable: &'static str, mut list: OsString) -> (&'static str, OsString) {
    if let Some(users) = env::var_os(variable).filter(|list| !list.is_empty()) {
        list.push(if cfg!(windows) { ";" } else { ":" });
        list.push(users);
    }
    (variable, list)
}

/// A loader that cannot find a layer runs the app without it, and says nothing.
#[derive(Clone)]
pub struct SignOfLife(Arc<AtomicBool>);

impl SignOfLife {
    pub fn awaited_if(is_awaited: bool) -> Self {
        Self(Arc::new(is_awaited.into()))
    }

    pub fn look_in(&self, records: &[Record]) {
        let is_layers = |record: &Record| matches!(record, Record::Census(census) if census.ledger == VULKAN_OBJECTS.prefix);
        if self.is_missing() && records.iter().any(is_layers) {
            self.0.store(false, SeqCst);
        }
    }

    pub fn is_missing(&self) -> bool {
        self.0.load(SeqCst)
    }
}
