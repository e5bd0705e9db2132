//! Finds late frames and stalls in the record of a main thread's work, and attributes each to a
//! cause.
//!
//! A cause is named only if it took at least half of the time in question.

use std::{
    collections::{BTreeMap, VecDeque},
    ops::Range,
    time::Duration,
};

use crate::{AppDraw, Breakdown, Cause, Phase, Stall, ViewTime, WARM_UP_FRAMES};

/// The default for the shortest block of the main thread that counts as a stall.
pub const STALL_THRESHOLD: Duration = Duration::from_millis(100);
/// A frame with at least this many invalidations can be attributed to [`Cause::Storm`].
const STORM_INVALIDATIONS: u64 = 100;
/// Start-up ends this long after the first draw, even if the window goes idle before its warm-up
/// frames are drawn.
const MAX_START_UP: Duration = Duration::from_secs(2);
const MAX_SPANS: usize = 512;
/// The most view types that are timed separately in one frame.
const MAX_VIEWS: usize = 64;

/// A [`Breakdown`] that needs no allocation, for use inside the app. It is `Copy`, and holds the
/// four slowest views.
pub type LiveBreakdown = Breakdown<Cause, [Option<ViewTime<&'static str>>; 4]>;

/// A piece of work that the main thread has finished. Activities are ordered by their end times.
#[derive(Clone, Debug)]
pub enum Activity {
    /// A task's poll, an action or an input handler.
    Work {
        /// The task, action or input.
        source: Cause,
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

/// A frame or a stall that [`Attribution`] found.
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
        /// Whether the frame is among the window's first [`WARM_UP_FRAMES`] draws.
        warm_up: bool,
        /// Where the frame's time went.
        breakdown: LiveBreakdown,
    },
    /// Work blocked the main thread for at least the stall threshold.
    Stall(Stall<Cause>),
}

struct Span {
    source: Cause,
    during: Range<Duration>,
    /// The span's self time, which excludes nested spans.
    own: Duration,
    /// The time that does not count towards an enclosing stall: draws, presents, and stalls already
    /// reported.
    exempt: Duration,
    has_parent: bool,
    /// The window's id, if the span is one of the app's draws.
    window: Option<u64>,
}

#[derive(Default)]
struct Window {
    draws: u32,
    refresh: Option<Duration>,
    /// `None` if the app has not drawn since the last present.
    unpresented: Option<UnpresentedDraws>,
    views: Vec<ViewSum>,
}

/// A window's draws since its last present.
struct UnpresentedDraws {
    first_start: Duration,
    last_start: Duration,
    sum: LiveBreakdown,
}

#[derive(Clone)]
struct ViewSum {
    name: &'static str,
    own: Duration,
    /// The single phase of a single view that had the most self time.
    slowest: ViewPhase,
}

#[derive(Clone)]
struct ViewPhase {
    own: Duration,
    phase: Phase,
    during: Range<Duration>,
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
    spans: VecDeque<Span>,
    /// Spans that ended before this time may be missing from `spans`.
    known_from: Duration,
    /// Whether entries were lost just before the next span.
    has_gap: bool,
    lost_until: Option<Duration>,
    views: Vec<ViewSum>,
    /// The first input that no frame has responded to.
    input: Option<PendingInput>,
    windows: BTreeMap<u64, Window>,
    warm_since: Option<Duration>,
}

fn length(during: &Range<Duration>) -> Duration {
    during.end.saturating_sub(during.start)
}

impl Default for Attribution {
    fn default() -> Self {
        Self {
            stall_threshold: STALL_THRESHOLD,
            spans: VecDeque::new(),
            known_from: Duration::ZERO,
            has_gap: false,
            lost_until: None,
            views: Vec::new(),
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
            Activity::Work { source, during, invalidated } => {
                if invalidated && self.input.as_ref().is_none_or(|input| input.is_skipped) {
                    self.input = Some(PendingInput { during: during.clone(), is_skipped: false });
                }
                return self.add_work(source, during).map(Finding::Stall);
            }
            Activity::SmallTasks { during, total } => {
                self.add_span(Cause::SmallTasks, during, total, Duration::ZERO, None)
            }
            Activity::View { name, phase, during, own } => add_view(
                &mut self.views,
                ViewSum { name, own, slowest: ViewPhase { own, phase, during } },
            ),
            Activity::Draw { window, during, phases, app, refresh } => {
                let source = if app.is_some() { Cause::OtherFrame } else { Cause::HudFrame };
                self.add_span(
                    source,
                    during.clone(),
                    length(&during),
                    length(&during),
                    app.map(|_| window),
                );
                if let Some(app) = app {
                    self.add_draw(window, during, phases, app, refresh);
                }
                self.views.clear();
            }
            Activity::Present { window, during, requested, due } => {
                let found = due.and_then(|due| {
                    self.finish_frame(window, &during, requested, due, budget_of(window))
                });
                let source = if found.is_some() || due.is_none() {
                    Cause::OtherFrame
                } else {
                    Cause::HudFrame
                };
                self.add_span(source, during.clone(), length(&during), length(&during), None);
                return found;
            }
            Activity::Lost(_) => {
                self.has_gap = true;
                self.input = None;
            }
        }
        None
    }

    fn add_span(
        &mut self,
        source: Cause,
        during: Range<Duration>,
        own: Duration,
        exempt: Duration,
        window: Option<u64>,
    ) {
        if std::mem::take(&mut self.has_gap) {
            self.known_from = during.end;
            self.lost_until = Some(during.end);
        }
        if self.spans.len() == MAX_SPANS
            && let Some(oldest) = self.spans.pop_front()
        {
            self.known_from = self.known_from.max(oldest.during.end);
        }
        self.spans.push_back(Span { source, during, own, exempt, has_parent: false, window });
    }

    fn add_work(&mut self, source: Cause, during: Range<Duration>) -> Option<Stall<Cause>> {
        let within =
            self.spans.iter_mut().rev().take_while(|span| span.during.start >= during.start);
        let mut nested = Duration::ZERO;
        let mut exempt = Duration::ZERO;
        for child in within.filter(|span| !span.has_parent) {
            child.has_parent = true;
            nested += length(&child.during);
            exempt += child.exempt;
        }
        // Count only the part for which all spans are known: before that, the thread may have been
        // drawing.
        let blocked =
            length(&(during.start.max(self.known_from)..during.end)).saturating_sub(exempt);
        let is_stall = blocked >= self.stall_threshold
            && !self.has_gap
            && self.warm_since.is_some_and(|at| during.start >= at);
        let stall = is_stall.then_some(Stall { at: during.end, length: blocked, source });
        let whole = length(&during);
        self.add_span(
            source,
            during,
            whole.saturating_sub(nested),
            if is_stall { whole } else { exempt },
            None,
        );
        stall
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
                sum: empty_breakdown(),
            });
        *last_start = during.start;
        sum.draw += app.net;
        sum.invalidations += app.invalidations;
        sum.phases = [0, 1, 2].map(|phase| sum.phases[phase] + phases[phase]);
        self.views.drain(..).for_each(|view| add_view(&mut window.views, view));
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
        window.views.sort_by_key(|view| std::cmp::Reverse(view.own));
        for (slot, ViewSum { name, own, slowest: ViewPhase { phase, during, .. } }) in
            frame.views.iter_mut().zip(window.views.drain(..))
        {
            *slot = Some(ViewTime {
                name,
                own,
                phase,
                began: at.saturating_sub(during.start),
                length: length(&during),
            });
        }
        // GPUI draws between key events, and then reports only when the last of those draws was
        // requested.
        let answered_input = self.input.take_if(|PendingInput { during, is_skipped }| {
            *is_skipped |= during.start <= last_start;
            during.start <= last_start && (requested <= during.end || first_start < last_start)
        });

        let is_own = |span: &Span| span.window == Some(id) && span.during.start >= first_start;
        let wait = due.min(present.start)..present.start;
        let recent = || self.spans.iter().rev().take_while(|span| span.during.end > wait.start);
        let drawing: Duration =
            recent().filter(|span| is_own(span)).map(|span| self_time_in(span, &wait)).sum();
        frame.at = at;
        frame.drawn = at.saturating_sub(last_start);
        frame.present = length(present);
        frame.waited = length(&wait).saturating_sub(drawing);
        frame.input_to_present = answered_input.map(|input| at.saturating_sub(input.during.start));

        // A present may wait for the display, so an on-time frame can take slightly more than a
        // whole refresh.
        let budget = fixed_budget.or(refresh).unwrap_or(crate::UNKNOWN_DISPLAY_BUDGET);
        let budget_with_present = budget.max(refresh.unwrap_or(crate::UNKNOWN_DISPLAY_BUDGET));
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
            let cause = if self.has_gap
                || self.lost_until.is_some_and(|until| until > wait.start.min(first_start))
            {
                Cause::Lost
            } else if blamed_present > frame.waited.max(frame.draw) {
                Cause::Present
            } else if frame.draw >= frame.waited {
                frame.views[0]
                    .filter(|view| view.own * 2 >= frame.draw)
                    .map_or(Cause::Draw, |view| Cause::View(view.name))
            } else {
                dominant_cause(recent().filter(|span| !is_own(span)), &wait, &frame)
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

fn empty_breakdown() -> LiveBreakdown {
    let zero = Duration::ZERO;
    Breakdown {
        at: zero,
        drawn: zero,
        waited: zero,
        draw: zero,
        phases: [zero; 3],
        present: zero,
        invalidations: 0,
        input_to_present: None,
        late: None,
        views: [None; 4],
        stages: None,
    }
}

fn add_view(views: &mut Vec<ViewSum>, view: ViewSum) {
    match views.iter().position(|other| other.name == view.name) {
        Some(slot) => {
            let sum = &mut views[slot];
            sum.own += view.own;
            if view.slowest.own > sum.slowest.own {
                sum.slowest = view.slowest;
            }
        }
        None if views.len() < MAX_VIEWS => views.push(view),
        None => {
            let least =
                views.iter_mut().min_by_key(|other| other.own).filter(|least| least.own < view.own);
            least.into_iter().for_each(|least| *least = view.clone());
        }
    }
}

/// The part of a span's self time that falls in `wait`, assuming that it is spread evenly over the
/// span.
fn self_time_in(span: &Span, wait: &Range<Duration>) -> Duration {
    let overlap = length(&(span.during.start.max(wait.start)..span.during.end.min(wait.end)));
    let whole = length(&span.during).as_nanos().max(1);
    Duration::from_nanos_u128(span.own.as_nanos() * overlap.as_nanos() / whole)
}

/// The source that took at least half of a frame's wait, or [`Cause::Unattributed`] if none did.
fn dominant_cause<'a>(
    spans: impl Iterator<Item = &'a Span> + Clone,
    wait: &Range<Duration>,
    frame: &LiveBreakdown,
) -> Cause {
    // A weighted Boyer-Moore majority vote: only the final leader can have half, and a second pass
    // checks that it does.
    let mut leader = Cause::Unattributed;
    let mut lead = Duration::ZERO;
    for span in spans.clone() {
        match self_time_in(span, wait) {
            share if span.source == leader => lead += share,
            share if share > lead => (leader, lead) = (span.source, share - lead),
            share => lead -= share,
        }
    }
    let total: Duration =
        spans.filter(|span| span.source == leader).map(|span| self_time_in(span, wait)).sum();
    match leader {
        _ if total * 2 < frame.waited => Cause::Unattributed,
        Cause::SmallTasks if frame.invalidations >= STORM_INVALIDATIONS => Cause::Storm,
        leader => leader,
    }
}
