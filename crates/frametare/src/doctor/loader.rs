//! Loads Vulkan's libraries as an app would.
#![allow(unsafe_code)]

use std::path::Path;

use anyhow::{Result, anyhow};
use libloading::Library;

const LOADER: &str = cfg_select! {
    windows => "vulkan-1.dll",
    target_os = "macos" => "libvulkan.1.dylib",
    _ => "libvulkan.so.1",
};

pub fn version() -> Result<[u32; 3]> {
    let mut version = 1 << 22;
    // SAFETY: the loader is made to be loaded by any program, and the function writes one number.
    unsafe {
        let loader = Library::new(LOADER).map_err(|_| {
            anyhow!("there is no {LOADER}; install the Vulkan loader, on Debian libvulkan1")
        })?;
        // Vulkan 1.0 lacks it.
        if let Ok(ask) =
            loader.get::<unsafe extern "system" fn(*mut u32) -> i32>(b"vkEnumerateInstanceVersion")
        {
            ask(&mut version);
        }
    }
    Ok([version >> 22 & 0x7f, version >> 12 & 0x3ff, version & 0xfff])
}

pub fn try_layer(library: &Path) -> Result<()> {
    // SAFETY: it is our own, and runs nothing until it is called.
    let loaded = unsafe { Library::new(library) };
    loaded.map(drop).map_err(|error| {
        anyhow!(
            "the layer cannot be loaded ({error}); set TMPDIR to a folder that allows running code"
        )
    })
}
