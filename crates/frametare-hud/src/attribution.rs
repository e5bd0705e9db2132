//! Finds late frames and stalls in the record of a main thread's work, and attributes each to a
//! cause.
//!
//! A cause is named only if it took at least half of the time in question.

use std::{collections::BTreeMap, ops::Range, time::Duration};

use frametare_core::{Cause, UNKNOWN_DISPLAY_BUDGET};

use crate::{
    activity::{Activity, Finding, LiveBreakdown},
    spans::{Span, Spans, dominant_cause, length},
    tare::{AppDraw, WARM_UP_FRAMES},
    views::ViewSums,
};

/// The default for the shortest block of the main thread that counts as a stall.
pub const STALL_THRESHOLD: Duration = Duration::from_millis(100);
/// A frame with at least this many invalidations can be attributed to [`Cause::Storm`].
const STORM_INVALIDATIONS: u64 = 100;
/// Start-up ends this long after the first draw, even if the window goes idle before its warm-up
/// frames are drawn.
const MAX_START_UP: Duration = Duration::from_secs(2);

#[derive(Default)]
struct Window {
    draws: u32,
    refresh: Option<Duration>,
    /// `None` if the app has not drawn since the last present.
    unpresented: Option<UnpresentedDraws>,
    views: ViewSums,
}

/// A window's draws since its last present.
struct UnpresentedDraws {
    first_start: Duration,
    last_start: Duration,
    sum: LiveBreakdown,
}

/// An input that invalidated a window, and that no frame has responded to yet.
struct PendingInput {
    during: Range<Duration>,
    /// Whether a frame was drawn after the input without responding to it. If so, the next input
    /// replaces this one.
    is_skipped: bool,
}

/// Turns one main thread's activities into frames and stalls.
pub struct Attribution {
    /// The shortest block of the main thread that counts as a stall.
    pub stall_threshold: Duration,
    spans: Spans,
    /// The views of the draw that ends next.
    views: ViewSums,
    /// The first input that no frame has responded to.
    input: Option<PendingInput>,
    windows: BTreeMap<u64, Window>,
    warm_since: Option<Duration>,
}

impl Default for Attribution {
    fn default() -> Self {
        Self {
            stall_threshold: STALL_THRESHOLD,
            spans: Spans::default(),
            views: ViewSums::default(),
            input: None,
            windows: BTreeMap::new(),
            warm_since: None,
        }
    }
}

impl Attribution {
    /// When start-up ended or will end. Stalls are detected from then on. `None` until the first
    /// draw or [`Self::skip_warm_up`].
    pub fn warm_since(&self) -> Option<Duration> {
        self.warm_since
    }

    /// Treats a window as warmed up, because it was drawing before attribution started.
    pub fn skip_warm_up(&mut self, window: u64, now: Duration) {
        self.windows.entry(window).or_default().draws = WARM_UP_FRAMES;
        self.warm_since.get_or_insert(now);
    }

    /// Forgets a window that has closed.
    pub fn close(&mut self, window: u64) {
        self.windows.remove(&window);
    }

    /// Processes the next activity, and returns the frame or stall that it completes, if any.
    /// `budget_of` returns a window's budget, or `None` if the app has set none.
    pub fn take(
        &mut self,
        activity: &Activity,
        budget_of: impl Fn(u64) -> Option<Duration>,
    ) -> Option<Finding> {
        match activity.clone() {
            Activity::Work { cause, during, invalidated } => {
                if invalidated && self.input.as_ref().is_none_or(|input| input.is_skipped) {
                    self.input = Some(PendingInput { during: during.clone(), is_skipped: false });
                }
                let is_warm = self.warm_since.is_some_and(|at| during.start >= at);
                let threshold = is_warm.then_some(self.stall_threshold);
                return self.spans.add_work(cause, during, threshold).map(Finding::Stall);
            }
            Activity::SmallTasks { during, total } => self.spans.add_small_tasks(during, total),
            Activity::View { name, phase, during, own } => self.views.add(name, phase, during, own),
            Activity::Draw { window, during, phases, app, refresh } => {
                let cause = if app.is_some() { Cause::OtherFrame } else { Cause::HudFrame };
                self.spans.add_frame_part(cause, during.clone(), app.map(|_| window));
                if let Some(app) = app {
                    self.add_draw(window, during, phases, app, refresh);
                }
                self.views.clear();
            }
            Activity::Present { window, during, requested, due } => {
                let found = due.and_then(|due| {
                    self.finish_frame(window, &during, requested, due, budget_of(window))
                });
                let cause = if found.is_some() || due.is_none() {
                    Cause::OtherFrame
                } else {
                    Cause::HudFrame
                };
                self.spans.add_frame_part(cause, during, None);
                return found;
            }
            Activity::Lost(_) => {
                self.spans.note_gap();
                self.input = None;
            }
        }
        None
    }

    fn add_draw(
        &mut self,
        id: u64,
        during: Range<Duration>,
        mut phases: [Duration; 3],
        app: AppDraw,
        refresh: Option<Duration>,
    ) {
        let window = self.windows.entry(id).or_default();
        window.draws = window.draws.saturating_add(1);
        window.refresh = refresh;
        let warm_at =
            during.end + if window.draws < WARM_UP_FRAMES { MAX_START_UP } else { Duration::ZERO };
        self.warm_since = Some(self.warm_since.map_or(warm_at, |at| at.min(warm_at)));
        // The HUD does most of its work in paint and the rest just before, so subtract its time
        // from the last phase backwards.
        let mut tare = app.tare;
        for phase in phases.iter_mut().rev() {
            (*phase, tare) = (phase.saturating_sub(tare), tare.saturating_sub(*phase));
        }
        let UnpresentedDraws { last_start, sum, .. } =
            window.unpresented.get_or_insert_with(|| UnpresentedDraws {
                first_start: during.start,
                last_start: during.start,
                sum: LiveBreakdown::default(),
            });
        *last_start = during.start;
        sum.draw += app.net;
        sum.invalidations += app.invalidations;
        sum.phases = [0, 1, 2].map(|phase| sum.phases[phase] + phases[phase]);
        window.views.append(&mut self.views);
    }

    fn finish_frame(
        &mut self,
        id: u64,
        present: &Range<Duration>,
        requested: Duration,
        due: Duration,
        fixed_budget: Option<Duration>,
    ) -> Option<Finding> {
        let window = self.windows.get_mut(&id)?;
        let UnpresentedDraws { first_start, last_start, sum: mut frame } =
            window.unpresented.take()?;
        let at = present.end;
        let warm_up = window.draws <= WARM_UP_FRAMES;
        let refresh = window.refresh;
        frame.views = window.views.take_slowest(at);
        // GPUI draws between key events, and then reports only when the last of those draws was
        // requested.
        let answered_input = self.input.take_if(|PendingInput { during, is_skipped }| {
            *is_skipped |= during.start <= last_start;
            during.start <= last_start && (requested <= during.end || first_start < last_start)
        });

        let is_own = |span: &Span| span.window == Some(id) && span.during.start >= first_start;
        let wait = due.min(present.start)..present.start;
        let recent = || self.spans.ending_after(wait.start);
        let drawing: Duration =
            recent().filter(|span| is_own(span)).map(|span| span.self_time_in(&wait)).sum();
        frame.at = at;
        frame.drawn = at.saturating_sub(last_start);
        frame.present = length(present);
        frame.waited = length(&wait).saturating_sub(drawing);
        frame.input_to_present = answered_input.map(|input| at.saturating_sub(input.during.start));

        // A present may wait for the display, so an on-time frame can take slightly more than a
        // whole refresh.
        let budget = fixed_budget.or(refresh).unwrap_or(UNKNOWN_DISPLAY_BUDGET);
        let budget_with_present = budget.max(refresh.unwrap_or(UNKNOWN_DISPLAY_BUDGET));
        let missed_before_present = frame.waited + frame.draw > budget;
        if missed_before_present
            || frame.total() > budget_with_present.saturating_add(budget_with_present / 10)
        {
            // A frame that missed its refresh waits for the next one. That wait is not attributed
            // to the present.
            let blamed_present = frame.present.saturating_sub(if missed_before_present {
                budget_with_present
            } else {
                Duration::ZERO
            });
            let cause = if self.spans.has_loss_after(wait.start.min(first_start)) {
                Cause::Lost
            } else if blamed_present > frame.waited.max(frame.draw) {
                Cause::Present
            } else if frame.draw >= frame.waited {
                frame.views[0]
                    .filter(|view| view.own * 2 >= frame.draw)
                    .map_or(Cause::Draw, |view| Cause::View(view.name))
            } else {
                match dominant_cause(recent().filter(|span| !is_own(span)), &wait, frame.waited) {
                    Cause::SmallTasks if frame.invalidations >= STORM_INVALIDATIONS => Cause::Storm,
                    cause => cause,
                }
            };
            frame.late = Some((frame.total().saturating_sub(budget), cause));
        }
        Some(Finding::Frame {
            window: id,
            requested,
            budget: fixed_budget.or(refresh),
            warm_up,
            breakdown: frame,
        })
    }
}
