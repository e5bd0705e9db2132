//! Why a frame was late, or the main thread stalled.

use std::{fmt, time::Duration};

use crate::named::named_enum;

/// Where time went. `Display` gives a few words, such as `draw: TableView`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Cause {
    /// Drawing, most of it in views of this type.
    View(&'static str),
    /// Drawing, with no view taking most of it.
    Draw,
    /// Handing the frame to the display, which includes waiting for the GPU.
    Present,
    /// A task that was spawned at this file and line.
    Task(&'static str, u32),
    /// The handler of this action.
    Action(&'static str),
    /// The handling of this kind of input.
    Input(&'static str),
    /// Many tasks that were each too short to be named.
    SmallTasks,
    /// The same, and they invalidated the window over and over.
    Storm,
    /// Drawing or presenting some other frame.
    OtherFrame,
    /// A frame that only the HUD asked for.
    HudFrame,
    /// The journal accounts for less than half of the wait, or no one thing does.
    Unattributed,
    /// The journal lost the entries that would tell.
    Lost,
}

/// A type's or an action's name without its modules and parameters.
pub fn short_name(name: &str) -> &str {
    let name = name.split('<').next().unwrap_or(name);
    name.rsplit("::").next().unwrap_or(name)
}

impl fmt::Display for Cause {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::View(name) => write!(out, "draw: {}", short_name(name)),
            Self::Task(file, line) => write!(out, "task: {file}:{line}"),
            Self::Action(name) => write!(out, "action: {}", short_name(name)),
            Self::Input(kind) => write!(out, "input: {kind}"),
            Self::Draw => out.write_str("draw"),
            Self::Present => out.write_str("present"),
            Self::SmallTasks => out.write_str("many small tasks"),
            Self::Storm => out.write_str("storm of invalidations"),
            Self::OtherFrame => out.write_str("another frame"),
            Self::HudFrame => out.write_str("the HUD's own frame"),
            Self::Unattributed => out.write_str("unattributed"),
            Self::Lost => out.write_str("unknown: entries lost"),
        }
    }
}

named_enum! {
    /// A part of a draw.
    Phase {
        /// Rendering views into elements, and asking for their layout.
        Layout = "layout",
        /// Working the layout out, and placing the elements.
        Prepaint = "prepaint",
        /// Filling the scene.
        Paint = "paint",
    }
}

/// Where one frame's time went. `C` is its cause and `V` holds its views: as the app knows them
/// without allocating, or as a recording has them.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Breakdown<C = String, V = Vec<ViewTime>> {
    /// When it was presented.
    pub at: Duration,
    /// How long before that its last draw began.
    pub drawn: Duration,
    /// How long it was due and the main thread did something else.
    pub waited: Duration,
    /// The app's time in its draws: the phases, and the little around them.
    pub draw: Duration,
    /// In the order of [`Phase`].
    pub phases: [Duration; 3],
    /// The time in presenting it.
    pub present: Duration,
    /// The app's invalidations that were merged into it.
    pub invalidations: u64,
    /// From the first input that it answers until it was presented.
    pub input_to_present: Option<Duration>,
    /// If it was late: by how much, and why.
    pub late: Option<(Duration, C)>,
    /// The views that took longest by themselves, the slowest first.
    pub views: V,
    /// An Android frame has these, in the order of [`STAGES`], in the place of phases and invalidations.
    pub stages: Option<[Duration; 8]>,
}

/// The stages of an Android frame: the wait for the main thread, four on it, and three on the render thread.
pub const STAGES: [&str; 8] =
    ["delay", "input", "animation", "layout", "draw", "sync", "commands", "swap and GPU"];

impl Breakdown {
    /// An Android frame that was complete at `at`. If it passed its deadline, its longest stage is the cause.
    pub fn of_stages(at: Duration, stages: [Duration; 8], deadline: Duration) -> Self {
        let (waited, draw, present) =
            (stages[0], stages[1..5].iter().sum(), stages[5..].iter().sum());
        let frame = Self {
            at,
            drawn: draw + present,
            waited,
            draw,
            present,
            stages: Some(stages),
            ..Self::default()
        };
        let longest = stages
            .into_iter()
            .zip(STAGES)
            .max_by_key(|(time, _)| *time)
            .filter(|_| frame.total() > deadline);
        Self {
            late: longest.map(|(_, stage)| (frame.total() - deadline, format!("stage: {stage}"))),
            ..frame
        }
    }
}

impl<C, V> Breakdown<C, V> {
    /// From when it was due until it was presented.
    pub fn total(&self) -> Duration {
        self.waited.saturating_add(self.draw).saturating_add(self.present)
    }
}

/// The views of one type in one frame.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ViewTime<Name = String> {
    /// The type.
    pub name: Name,
    /// Their time in all phases, less that of the views within them.
    pub own: Duration,
    /// The phase in which one of them took longest.
    pub phase: Phase,
    /// How long before the present that began.
    pub began: Duration,
    /// How long it lasted, with the views within it.
    pub length: Duration,
}

/// One task, action or input handler that held the main thread.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Stall<C = String> {
    /// When it ended.
    pub at: Duration,
    /// For how long, less the draws and presents within it.
    pub length: Duration,
    /// Which.
    pub source: C,
}

/// At this moment the main thread was free, and stalls of this length and more were being recorded.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct StallWatch {
    /// When.
    pub at: Duration,
    /// The length.
    pub threshold: Duration,
}
