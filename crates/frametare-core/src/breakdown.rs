//! Where a frame's time went, and what stalled the main thread.

use std::time::Duration;

use crate::{Cause, STAGES, named::named_enum};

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

/// Where one frame's time went. `Name` is the type of the names in its cause, and `Views` holds its views. The defaults
/// suit a recording; an app uses types that need no allocation.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Breakdown<Name = String, Views = Vec<ViewTime>> {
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
    pub late: Option<(Duration, Cause<Name>)>,
    /// The views with the most self time, slowest first.
    pub views: Views,
    /// The time in each of [`STAGES`], which an Android frame has instead of phases and
    /// invalidations. `None` for other frames.
    pub stages: Option<[Duration; 8]>,
}

impl Breakdown {
    /// An Android frame that was complete at `at`. If it passed its deadline, its longest stage is the cause.
    ///
    /// # Panics
    ///
    /// If the sum of `stages` overflows a `Duration`.
    pub fn from_stages(at: Duration, stages: [Duration; 8], deadline: Duration) -> Self {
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
            late: longest.map(|(_, stage)| (frame.total() - deadline, Cause::Stage(stage.into()))),
            ..frame
        }
    }
}

impl<Name, Views> Breakdown<Name, Views> {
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
pub struct Stall<Name = String> {
    /// When the stall ended.
    pub at: Duration,
    /// How long the main thread was blocked, excluding draws and presents during the stall.
    pub length: Duration,
    /// The task, action or input handler that blocked the thread.
    pub cause: Cause<Name>,
}

/// A heartbeat: the main thread was responsive, and stall detection was active.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct StallWatch {
    /// When the heartbeat was sent.
    pub at: Duration,
    /// The shortest stall that was being recorded.
    pub threshold: Duration,
}
