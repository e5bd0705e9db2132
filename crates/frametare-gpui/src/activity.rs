//! Converts GPUI's journal entries into [`Activity`] values, the input of cause attribution.

use frametare_core::{Cause, Phase};
use frametare_hud::Activity;
use gpui::profiler::{
    ViewPhase,
    journal::{ForegroundEvent, ForegroundJournalEntry as Entry, IntervalBoundary},
};

use crate::{
    display,
    feed::{Event, Feed},
};

/// Whether [`from_entry`] can convert `entry`.
pub(crate) fn is_activity(entry: &Entry) -> bool {
    matches!(
        entry,
        Entry::Event(_)
            | Entry::Boundary(IntervalBoundary::Presented(_))
            | Entry::Discontinuity { .. }
    )
}

/// `event` is the [`Event`] that the feed derived from `entry`, if any.
#[allow(unreachable_patterns, reason = "a later GPUI in our range of versions may add variants")]
pub(crate) fn from_entry(entry: &Entry, event: Option<Event>, feed: &Feed) -> Option<Activity> {
    let work = match entry {
        Entry::Event(work) => work,
        Entry::Boundary(IntervalBoundary::Presented(presented)) => {
            let start = feed.time_of(presented.presentation.present_start);
            let (window, requested, due, at) = match event? {
                Event::Presented { window, requested, due, at, .. } => (window, requested, due, at),
                Event::HudPresented { window, at, .. } => (window, start, start, at),
                _ => return None,
            };
            let window = window.as_u64();
            return Some(Activity::Present {
                window,
                during: start..at,
                requested,
                due: Some(due),
            });
        }
        Entry::Discontinuity { lost } => return Some(Activity::Lost(*lost)),
        _ => return None,
    };
    let during = feed.time_of(work.start_time())..feed.time_of(work.end_time());
    Some(match work {
        ForegroundEvent::TaskPoll(task) => Activity::Work {
            cause: Cause::Task(task.location.file(), task.location.line()),
            during,
            invalidated: false,
        },
        ForegroundEvent::Action(action) => {
            Activity::Work { cause: Cause::Action(action.name), during, invalidated: false }
        }
        ForegroundEvent::Input(input) => Activity::Work {
            cause: Cause::Input(input.kind),
            during,
            invalidated: input.caused_invalidation,
        },
        ForegroundEvent::SmallPolls(polls) => {
            Activity::SmallTasks { during, total: polls.summary.total }
        }
        ForegroundEvent::View(view) => {
            let phase = match view.phase {
                ViewPhase::RequestLayout => Phase::Layout,
                ViewPhase::Prepaint => Phase::Prepaint,
                ViewPhase::Paint => Phase::Paint,
                _ => return None,
            };
            Activity::View { name: view.name, phase, during, own: view.self_duration }
        }
        ForegroundEvent::Draw(frame) => Activity::Draw {
            window: frame.window_id.as_u64(),
            during,
            phases: [frame.phases.request_layout, frame.phases.prepaint, frame.phases.paint],
            app: if let Some(Event::Drawn { draw, .. }) = event { Some(draw) } else { None },
            refresh: display::refresh_interval(frame.refresh_interval),
        },
        ForegroundEvent::Present(repeat) => Activity::Present {
            window: repeat.window_id.as_u64(),
            requested: during.start,
            during,
            due: None,
        },
        // A frame that waits for such work has the cause "unattributed".
        _ => return None,
    })
}
