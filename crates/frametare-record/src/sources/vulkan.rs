//! Loads the Vulkan layer into a launched command. The layer sends its records over the link.

mod layer;
mod loader;

use frametare_core::{Event, metric::VULKAN_OBJECTS};
use frametare_source::{
    Capture, Context, Description, Diagnosis, End, Opened, OptionSpec, Request, Role, Sink, Source,
    SourceError, Start, Timeline,
};

use self::layer::Layer;

const NAME: &str = "vulkan";
const NEVER_ATTACHED: &str = "the Vulkan layer never attached, so this has none of its frames or memory. \
    The app may draw with OpenGL or have made no Vulkan device; it may be 32-bit, elevated or sandboxed; \
    its launcher may clear the environment; or TMPDIR may forbid running code. VK_LOADER_DEBUG=layer shows what the loader did";

/// Records a launched command's Vulkan frames and GPU memory: `--vulkan`.
#[derive(Clone, Copy, Debug, Default)]
pub struct Vulkan;

impl Source for Vulkan {
    fn description(&self) -> Description {
        let help = "Load a layer into the command, for its Vulkan frames and GPU memory";
        let options = [OptionSpec::switch(NAME, help).excluding("pid")];
        Description::new(NAME, "the Vulkan layer", Role::Companion, &options)
    }

    fn check(&self, _: &Request) -> Result<Vec<String>, SourceError> {
        Ok(loader::check_privileges().err().into_iter().collect())
    }

    fn open(&self, _: &Request, context: &mut Context) -> Result<Opened, SourceError> {
        let layer = Layer::unpack().map_err(SourceError::Failed)?;
        let environment = layer.environment.clone().into();
        let sink = context.sink.clone();
        let mut opened =
            Opened::new(Running { _layer: layer, sink, timeline: None, has_attached: false });
        opened.environment = environment;
        opened.details.insert("vulkan_layer".into(), "on".into());
        Ok(opened)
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
    loader::try_layer(&Layer::unpack()?.library)?;
    Ok(format!("with --vulkan, through loader {major}.{minor}.{patch}"))
}

struct Running {
    _layer: Layer,
    sink: Sink,
    timeline: Option<Timeline>,
    /// A loader that cannot find a layer runs the app without it, and says nothing.
    has_attached: bool,
}

impl Capture for Running {
    fn start(&mut self, start: &mut Start) -> Result<(), SourceError> {
        self.timeline = Some(start.timeline.clone());
        Ok(())
    }

    fn observe(&mut self, event: &Event) {
        self.has_attached |=
            matches!(event, Event::Census(it) if it.ledger == VULKAN_OBJECTS.prefix);
    }

    fn flush(&mut self, _: &End) -> Result<(), String> {
        if self.has_attached {
            return Ok(());
        }
        let at = self.timeline.as_ref().map(Timeline::now).unwrap_or_default();
        self.sink.events(vec![Event::warning(at, NEVER_ATTACHED)]);
        Err("the Vulkan layer never attached".into())
    }
}
