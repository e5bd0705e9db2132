//! What goes into [`Attribution`](crate::Attribution), and what comes out.

use std::{ops::Range, time::Duration};

use frametare_core::{Breakdown, Cause, Phase, Stall, ViewTime};

use crate::tare::AppDraw;

/// A [`Cause`] that needs no allocation, for use inside the app.
pub type LiveCause = Cause<&'static str>;
/// A [`Stall`] that needs no allocation.
pub type LiveStall = Stall<&'static str>;
/// A [`Breakdown`] that needs no allocation. It is `Copy`, and holds the four slowest views.
pub type LiveBreakdown = Breakdown<&'static str, [Option<ViewTime<&'static str>>; 4]>;

/// A piece of work that the main thread has finished. Activities are ordered by their end times.
#[derive(Clone, Debug)]
pub enum Activity {
    /// A task's poll, an action or an input handler.
    Work {
        /// The task, action or input.
        cause: LiveCause,
        /// When the work ran.
        during: Range<Duration>,
        /// Whether this was an input that invalidated a window.
        invalidated: bool,
    },
    /// A run of task polls that were each too short to be reported separately.
    SmallTasks {
        /// The period that the polls lie in.
        during: Range<Duration>,
        /// The sum of the polls' durations.
        total: Duration,
    },
    /// One phase of one view, in the draw that ends next.
    View {
        /// The view's type name.
        name: &'static str,
        /// The phase of the draw.
        phase: Phase,
        /// When the phase ran for this view, including its child views.
        during: Range<Duration>,
        /// The view's self time, which excludes its child views.
        own: Duration,
    },
    /// One draw of a window.
    Draw {
        /// The window's id.
        window: u64,
        /// When the draw ran.
        during: Range<Duration>,
        /// The time in each [`Phase`], in that order. It still includes the HUD's time.
        phases: [Duration; 3],
        /// The app's part of the draw. `None` if only the HUD requested it.
        app: Option<AppDraw>,
        /// The display's refresh interval. `None` if the platform does not report it.
        refresh: Option<Duration>,
    },
    /// One present of a window.
    Present {
        /// The window's id.
        window: u64,
        /// When the present ran.
        during: Range<Duration>,
        /// When the frame was first requested.
        requested: Duration,
        /// When the frame had been requested and the platform had also signalled for it, so idle,
        /// occluded and throttled time lie before this. `None` if no new frame was shown.
        due: Option<Duration>,
    },
    /// This many activities were lost before they could be read.
    Lost(u64),
}

/// A frame or a stall that [`Attribution`](crate::Attribution) found.
#[derive(Clone, Copy, Debug, PartialEq)]
#[allow(clippy::large_enum_variant)]
pub enum Finding {
    /// One of the app's frames was presented, on time or late.
    Frame {
        /// The window's id.
        window: u64,
        /// When the frame was first requested.
        requested: Duration,
        /// The app's budget, or else the display's refresh interval. `None` if neither is known.
        budget: Option<Duration>,
        /// Whether the frame is among the window's first [`WARM_UP_FRAMES`](crate::WARM_UP_FRAMES) draws.
        warm_up: bool,
        /// Where the frame's time went.
        breakdown: LiveBreakdown,
    },
    /// Work blocked the main thread for at least the stall threshold.
    Stall(LiveStall),
}
