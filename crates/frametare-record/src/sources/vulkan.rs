//! Loads the Vulkan layer into a launched command. The layer writes its records to the desktop source's rings.

mod loader;

use frametare_core::catalogue::VULKAN_OBJECTS;
use frametare_link::hooks::MEMORY;

use super::injected::{AttachmentCheck, Required, cache, layer};
use crate::source::{
    Context, Description, Diagnosis, Opened, OptionSpec, Request, Role, Source, SourceError,
};

pub(super) const NAME: &str = "vulkan";
const REQUIRED: Required = Required {
    ledger: &VULKAN_OBJECTS,
    title: "the Vulkan layer",
    advice: "The app may draw with OpenGL or have made no Vulkan device; it may be 32-bit, elevated or sandboxed; \
        or its launcher may clear the environment. VK_LOADER_DEBUG=layer shows what the loader did",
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
        let folder = cache::install().map_err(SourceError::Failed)?;
        let environment = layer::environment(&folder, MEMORY);
        let check = AttachmentCheck::new(Some(REQUIRED), context.sink.clone());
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
    if cfg!(windows) && version < [1, 3, 207] && std::env::var_os("VK_LAYER_PATH").is_none() {
        return Err(format!(
            "the Vulkan loader is {major}.{minor}.{patch}; update it to 1.3.207, or set VK_LAYER_PATH"
        ));
    }
    cache::install()?;
    Ok(format!("frames, and with --vulkan GPU memory, through loader {major}.{minor}.{patch}"))
}
