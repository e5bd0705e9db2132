//! Loads the Vulkan layer into a launched command. The layer sends its records over the link.

mod loader;

use std::{env, fs};

use frametare_core::catalogue::VULKAN_OBJECTS;
use frametare_link::hooks::MEMORY;
use tempfile::TempDir;

use super::injected::{AttachmentCheck, Required, cache, layer};
use crate::source::{
    Context, Description, Diagnosis, Opened, OptionSpec, Request, Role, Source, SourceError,
};

pub(super) const NAME: &str = "vulkan";
const REQUIRED: Required = Required {
    ledger: &VULKAN_OBJECTS,
    title: "the Vulkan layer",
    advice: "The app may draw with OpenGL or have made no Vulkan device; it may be 32-bit, elevated or sandboxed; \
        its launcher may clear the environment; or TMPDIR may forbid running code. VK_LOADER_DEBUG=layer shows what the loader did",
};

/// Records a launched command's Vulkan frames and GPU memory: `--vulkan`.
pub struct Vulkan;

impl Source for Vulkan {
    fn description(&self) -> Description {
        let help = "Record the command's Vulkan memory too, and fail if it makes no Vulkan device";
        let options = [OptionSpec::switch(NAME, help).excluding("pid")];
        Description::new(NAME, "the Vulkan layer", Role::Companion, &options)
    }

    fn check(&self, _: &Request) -> Result<Vec<String>, SourceError> {
        Ok(loader::check_privileges().err().into_iter().collect())
    }

    fn open(&self, _: &Request, context: &mut Context) -> Result<Opened, SourceError> {
        let folder = unpack().map_err(SourceError::Failed)?;
        let environment = layer::environment(folder.path(), MEMORY);
        let check = AttachmentCheck::new(Some(REQUIRED), context.sink.clone(), Some(folder));
        let details = [("vulkan_layer".into(), "on".into())].into();
        Ok(Opened { environment, details, ..Opened::new(check) })
    }

    fn diagnose(&self) -> Vec<Diagnosis> {
        vec![Diagnosis::new(NAME, try_loading())]
    }
}

fn try_loading() -> Result<String, String> {
    loader::check_privileges()?;
    let version @ [major, minor, patch] = loader::version()?;
    if version < [1, 3, 207] && std::env::var_os("VK_LAYER_PATH").is_none() {
        return Err(format!(
            "the Vulkan loader is {major}.{minor}.{patch}; update it to 1.3.207, or set VK_LAYER_PATH"
        ));
    }
    let [(library, _), _] = layer::files()?;
    cache::try_library(&unpack()?.path().join(library))
        .map_err(|problem| format!("{problem}; set TMPDIR to a folder that allows running code"))?;
    Ok(format!("frames, and with --vulkan GPU memory, through loader {major}.{minor}.{patch}"))
}

/// Writes the layer into a private folder, which is deleted when it is dropped.
fn unpack() -> Result<TempDir, String> {
    let files = layer::files()?;
    let mut builder = tempfile::Builder::new();
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
    let written = builder.prefix("frametare-vulkan-").tempdir().and_then(|folder| {
        files.iter().try_for_each(|(name, bytes)| fs::write(folder.path().join(name), bytes))?;
        Ok(folder)
    });
    written.map_err(|error| {
        let folder = env::temp_dir();
        format!(
            "cannot write the Vulkan layer in {} ({error}); set TMPDIR to another folder",
            folder.display()
        )
    })
}
