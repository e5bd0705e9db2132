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
}

/// A type's or an action's name without its module path and generic parameters.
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
        /// Computing the layout, and positioning the elements.
        Prepaint = "prepaint",
        /// Adding the elements' primitives to the scene.
        Paint = "paint",
    }
}

/// Where one frame's time went. `C` is the type of its cause and `V` holds its views. The defaults
/// suit a recording; an app uses types that need no allocation.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Breakdown<C = String, V = Vec<ViewTime>> {
    /// When the frame was presented.
    pub at: Duration,
    /// The time from the start of the frame's last draw to `at`.
    pub drawn: Duration,
    /// How long the main thread did other work while the frame was due.
    pub waited: Duration,
    /// The app's time in the frame's draws: the phases, and the small overhead around them.
    pub draw: Duration,
    /// The time in each [`Phase`], in that order.
    pub phases: [Duration; 3],
    /// The time spent presenting the frame.
    pub present: Duration,
    /// The number of the app's invalidations that were merged into the frame.
    pub invalidations: u64,
    /// The time from the first input that the frame responded to until `at`. `None` if it responded
    /// to no input.
    pub input_to_present: Option<Duration>,
    /// By how much the frame was late, and why. `None` if it was on time.
    pub late: Option<(Duration, C)>,
    /// The views with the most self time, slowest first.
    pub views: V,
    /// The time in each of [`STAGES`], which an Android frame has instead of phases and
    /// invalidations. `None` for other frames.
    pub stages: Option<[Duration; 8]>,
}

/// The stages of an Android frame: the wait for the main thread, four on it, and three on the render thread.
pub const STAGES: [&str; 8] =
    ["delay", "input", "animation", "layout", "draw", "sync", "commands", "swap and GPU"];

impl Breakdown {
    /// An Android frame that was complete at `at`. If it passed its deadline, its longest stage is the cause.
    ///
    /// # Panics
    ///
    /// If the sum of `stages` overflows a `Duration`.
    pub fn of_stages(at: Duration, stages: [Duration; 8], deadline: Duration) -> Self {
        let waited = stages[0];
        let draw = stages[1..5].iter().sum();
        let present = stages[5..].iter().sum();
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
    /// The time from when the frame was due until it was presented.
    pub fn total(&self) -> Duration {
        self.waited.saturating_add(self.draw).saturating_add(self.present)
    }
}

/// The time that the views of one type took in one frame.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ViewTime<Name = String> {
    /// The views' type name.
    pub name: Name,
    /// The views' self time in all phases, which excludes their child views.
    pub own: Duration,
    /// The phase in which a single view of this type had the most self time.
    pub phase: Phase,
    /// The time from the start of that view's `phase` to the frame's present.
    pub began: Duration,
    /// The duration of that view's `phase`, including its child views.
    pub length: Duration,
}

/// One task, action or input handler that blocked the main thread.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Stall<C = String> {
    /// When the stall ended.
    pub at: Duration,
    /// How long the main thread was blocked, excluding draws and presents during the stall.
    pub length: Duration,
    /// The task, action or input handler that blocked the thread.
    pub source: C,
}

/// A heartbeat: the main thread was responsive, and stall detection was active.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct StallWatch {
    /// When the heartbeat was sent.
    pub at: Duration,
    /// The shortest stall that was being recorded.
    pub threshold: Duration,
}
