//! Why a frame was slow, or the main thread stalled. Every source and reader uses these causes.

use std::fmt;

use serde::{Serialize, Serializer};

/// The stages of an Android frame: the wait for the main thread, four on it, and three on the render thread.
pub const STAGES: [&str; 8] =
    ["delay", "input", "animation", "layout", "draw", "sync", "commands", "swap and GPU"];

/// Where time went. Inside an app, `Name` is `&'static str`, which needs no allocation.
///
/// `Display` gives a few words, such as `draw: TableView`. They are the cause's name in files, in
/// JSON and on the link, and never change.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Cause<Name = String> {
    /// The presenting thread ran for longer, or waited for another of the app's that did.
    Cpu,
    /// It waited for a thread of the graphics driver, which often compiles shaders there.
    DriverThread,
    /// The presenting thread waited longer for the GPU or the display, or the GPU was busy for longer.
    GpuOrDisplay,
    /// It waited longer, and the GPU's timestamps show more work.
    Gpu,
    /// It waited longer, and they do not.
    Display,
    /// The presenting thread waited for something else, such as a lock, a file or a timer.
    Blocked,
    /// It compiled shaders or created pipelines, or waited for a thread that did.
    ShaderCompilation,
    /// The presenting thread was ready to run, and other threads had the cores.
    NoFreeCore,
    /// Unreal's game thread took longer.
    GameThread,
    /// Unreal's render thread took longer.
    RenderThread,
    /// A web page's style, layout and paint took longer.
    Layout,
    /// Drawing, most of it in views of this type.
    View(Name),
    /// Drawing, with no view taking most of it.
    Draw,
    /// Handing the frame to the display, which includes waiting for the GPU.
    Present,
    /// A task that was spawned at this file and line.
    Task(Name, u32),
    /// The handler of this action.
    Action(Name),
    /// The handling of this kind of input.
    Input(Name),
    /// This one of [`STAGES`].
    Stage(Name),
    /// Many tasks that were each too short to be named.
    SmallTasks,
    /// Many short tasks that invalidated the window over and over.
    Storm,
    /// Drawing or presenting some other frame.
    OtherFrame,
    /// A frame that only the HUD asked for.
    HudFrame,
    /// The journal accounts for less than half of the wait, or no single source does.
    Unattributed,
    /// The journal lost the entries that would show the cause.
    Lost,
    /// A cause that this version does not know, such as one from a newer app, with its words.
    Other(Name),
}

/// A type's or an action's name without its module path and generic parameters.
pub fn short_name(name: &str) -> &str {
    let name = name.split('<').next().unwrap_or(name);
    name.rsplit("::").next().unwrap_or(name)
}

impl<Name: AsRef<str>> fmt::Display for Cause<Name> {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Cpu => out.write_str("CPU"),
            Self::DriverThread => out.write_str("driver thread"),
            Self::GpuOrDisplay => out.write_str("GPU or display"),
            Self::Gpu => out.write_str("GPU"),
            Self::Display => out.write_str("display"),
            Self::Blocked => out.write_str("blocked"),
            Self::ShaderCompilation => out.write_str("shader compilation"),
            Self::NoFreeCore => out.write_str("no free core"),
            Self::GameThread => out.write_str("game thread"),
            Self::RenderThread => out.write_str("render thread"),
            Self::Layout => out.write_str("style and layout"),
            Self::View(name) => write!(out, "draw: {}", short_name(name.as_ref())),
            Self::Draw => out.write_str("draw"),
            Self::Present => out.write_str("present"),
            Self::Task(file, line) => write!(out, "task: {}:{line}", file.as_ref()),
            Self::Action(name) => write!(out, "action: {}", short_name(name.as_ref())),
            Self::Input(kind) => write!(out, "input: {}", kind.as_ref()),
            Self::Stage(stage) => write!(out, "stage: {}", stage.as_ref()),
            Self::SmallTasks => out.write_str("many small tasks"),
            Self::Storm => out.write_str("storm of invalidations"),
            Self::OtherFrame => out.write_str("another frame"),
            Self::HudFrame => out.write_str("the HUD's own frame"),
            Self::Unattributed => out.write_str("unattributed"),
            Self::Lost => out.write_str("unknown: entries lost"),
            Self::Other(words) => out.write_str(words.as_ref()),
        }
    }
}

impl<Name: AsRef<str>> Serialize for Cause<Name> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl Cause {
    /// The cause that `Display` writes as exactly these words.
    pub fn from_name(words: &str) -> Self {
        let with_name = words.split_once(": ").and_then(|(kind, name)| match kind {
            "draw" => Some(Self::View(name.into())),
            "action" => Some(Self::Action(name.into())),
            "input" => Some(Self::Input(name.into())),
            "stage" => Some(Self::Stage(name.into())),
            "task" => {
                let (file, line) = name.rsplit_once(':')?;
                Some(Self::Task(file.into(), line.parse().ok()?))
            }
            _ => None,
        });
        let without_name = [
            Self::Draw,
            Self::Present,
            Self::SmallTasks,
            Self::Storm,
            Self::OtherFrame,
            Self::HudFrame,
            Self::Unattributed,
            Self::Lost,
            Self::Cpu,
            Self::DriverThread,
            Self::GpuOrDisplay,
            Self::Gpu,
            Self::Display,
            Self::Blocked,
            Self::ShaderCompilation,
            Self::NoFreeCore,
            Self::GameThread,
            Self::RenderThread,
            Self::Layout,
        ];
        let mut candidates = with_name.into_iter().chain(without_name);
        candidates.find(|cause| cause.to_string() == words).unwrap_or(Self::Other(words.into()))
    }
}
