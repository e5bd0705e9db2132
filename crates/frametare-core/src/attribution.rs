//! Works out, from all that a main thread did, which frames were late and why, and what stalled it.
//!
//! A cause is named only if it took at least half of the time in question.

use std::{
    collections::{BTreeMap, VecDeque},
    ops::Range,
    time::Duration,
};

use crate::{AppDraw, Breakdown, Cause, Phase, Stall, ViewTime, WARM_UP_FRAMES};

/// The least that a stall lasts, unless the app says otherwise.
pub const STALL_THRESHOLD: Duration = Duration::from_millis(100);
/// A frame with this many invalidations has had a storm of them.
const STORM_INVALIDATIONS: u64 = 100;
/// Start-up is over this long after the first draw, even if a window rests before its warm-up is.
const LONGEST_START_UP: Duration = Duration::from_secs(2);
const MOST_SPANS: usize = 512;
/// The most types of view that are told apart in one frame.
const MOST_VIEWS: usize = 64;

/// A breakdown within the app: it is `Copy`, and has room for the four slowest views.
pub type LiveBreakdown = Breakdown<Cause, [Option<ViewTime<&'static str>>; 4]>;

/// Something that the main thread has finished. They come in the order of their ends.
#[derive(Clone, Debug)]
#[allow(missing_docs)]
pub enum Activity {
    /// A task's poll, an action or an input.
    Work { source: Cause, during: Range<Duration>, invalidated: bool },
    /// Polls that were each too short to be told apart, and their time together.
    SmallTasks { during: Range<Duration>, total: Duration },
    /// One phase of one view, in the draw that ends next.
    View { name: &'static str, phase: Phase, during: Range<Duration>, own: Duration },
    /// `app` is `None` if only the meter asked for it. The phases still have the meter's time in them.
    Draw {
        window: u64,
        during: Range<Duration>,
        phases: [Duration; 3],
        app: Option<AppDraw>,
        refresh: Option<Duration>,
    },
    /// `due` is `None` unless it showed a new frame. It is when the window had asked for one and the
    /// platform had called for it, so a rest, a cover or a throttle comes before it.
    Present { window: u64, during: Range<Duration>, requested: Duration, due: Option<Duration> },
    /// So many activities went unseen.
    Lost(u64),
}

/// What an activity has shown.
#[derive(Clone, Copy, Debug, PartialEq)]
#[allow(missing_docs, clippy::large_enum_variant)]
pub enum Finding {
    Frame {
        window: u64,
        requested: Duration,
        budget: Option<Duration>,
        warm_up: bool,
        breakdown: LiveBreakdown,
    },
    Stall(Stall<Cause>),
}

struct Span {
    source: Cause,
    during: Range<Duration>,
    /// Its time less that of the spans within it.
    own: Duration,
    /// The part of it that is no part of a stall around it: draws, presents, and stalls of their own.
    excused: Duration,
    has_parent: bool,
    /// For a draw of the app's, its window.
    window: Option<u64>,
}

#[derive(Default)]
struct Window {
    draws: u32,
    refresh: Option<Duration>,
    /// The draws since the last present: when the first began and the last, and their sums.
    drawn: Option<(Duration, Duration, LiveBreakdown)>,
    views: Vec<ViewSum>,
}

#[derive(Clone)]
struct ViewSum {
    name: &'static str,
    own: Duration,
    /// The one with most time of its own.
    worst: (Duration, Phase, Range<Duration>),
}

/// Follows one main thread.
pub struct Attribution {
    /// The least that a stall lasts.
    pub stall_threshold: Duration,
    spans: VecDeque<Span>,
    /// Spans that ended before this are not all here.
    known_from: Duration,
    /// Whether entries were lost just before the next span.
    has_gap: bool,
    lost_until: Option<Duration>,
    views: Vec<ViewSum>,
    /// The first input that no frame has answered, and whether one has passed it by.
    input: Option<(Range<Duration>, bool)>,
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
    /// When start-up ended, or will. Stalls are looked for from then on.
    pub fn warm_since(&self) -> Option<Duration> {
        self.warm_since
    }

    /// For a window that had its warm-up before anyone listened.
    pub fn skip_warm_up(&mut self, window: u64, now: Duration) {
        self.windows.entry(window).or_default().draws = WARM_UP_FRAMES;
        self.warm_since.get_or_insert(now);
    }

    /// Forgets a window that has closed.
    pub fn close(&mut self, window: u64) {
        self.windows.remove(&window);
    }

    /// Takes the next activity. `budget_of` gives a window's budget, if the app has set one.
    pub fn take(
        &mut self,
        activity: &Activity,
        budget_of: impl Fn(u64) -> Option<Duration>,
    ) -> Option<Finding> {
        match activity.clone() {
            Activity::Work { source, during, invalidated } => {
                if invalidated && self.input.as_ref().is_none_or(|(_, is_passed)| *is_passed) {
                    self.input = Some((during.clone(), false));
                }
                return self.add_work(source, during).map(Finding::Stall);
            }
            Activity::SmallTasks { during, total } => {
                self.add(Cause::SmallTasks, during, total, Duration::ZERO, None)
            }
            Activity::View { name, phase, during, own } => {
                add_view(&mut self.views, ViewSum { name, own, worst: (own, phase, during) })
            }
            Activity::Draw { window, during, phases, app, refresh } => {
                let source = if app.is_some() { Cause::OtherFrame } else { Cause::HudFrame };
                self.add(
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
                let found = due
                    .and_then(|due| self.frame(window, &during, requested, due, budget_of(window)));
                let source = if found.is_some() || due.is_none() {
                    Cause::OtherFrame
                } else {
                    Cause::HudFrame
                };
                self.add(source, during.clone(), length(&during), length(&during), None);
                return found;
            }
            Activity::Lost(_) => (self.has_gap, self.input) = (true, None),
        }
        None
    }

    fn add(
        &mut self,
        source: Cause,
        during: Range<Duration>,
        own: Duration,
        excused: Duration,
        window: Option<u64>,
    ) {
        if std::mem::take(&mut self.has_gap) {
            (self.known_from, self.lost_until) = (during.end, Some(during.end));
        }
        if self.spans.len() == MOST_SPANS
            && let Some(oldest) = self.spans.pop_front()
        {
            self.known_from = self.known_from.max(oldest.during.end);
        }
        self.spans.push_back(Span { source, during, own, excused, has_parent: false, window });
    }

    fn add_work(&mut self, source: Cause, during: Range<Duration>) -> Option<Stall<Cause>> {
        let within =
            self.spans.iter_mut().rev().take_while(|span| span.during.start >= during.start);
        let (mut nested, mut excused) = (Duration::ZERO, Duration::ZERO);
        for child in within.filter(|span| !span.has_parent) {
            child.has_parent = true;
            (nested, excused) = (nested + length(&child.during), excused + child.excused);
        }
        // Only the part whose spans are known counts: before that it may have been drawing.
        let held = length(&(during.start.max(self.known_from)..during.end)).saturating_sub(excused);
        let is_stall = held >= self.stall_threshold
            && !self.has_gap
            && self.warm_since.is_some_and(|at| during.start >= at);
        let stall = is_stall.then_some(Stall { at: during.end, length: held, source });
        let whole = length(&during);
        self.add(
            source,
            during,
            whole.saturating_sub(nested),
            if is_stall { whole } else { excused },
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
        (window.draws, window.refresh) = (window.draws.saturating_add(1), refresh);
        let warm_at = during.end
            + if window.draws < WARM_UP_FRAMES { LONGEST_START_UP } else { Duration::ZERO };
        self.warm_since = Some(self.warm_since.map_or(warm_at, |at| at.min(warm_at)));
        // The meter does most of its work in painting, and the rest just before.
        let mut tare = app.tare;
        for phase in phases.iter_mut().rev() {
            (*phase, tare) = (phase.saturating_sub(tare), tare.saturating_sub(*phase));
        }
        let (_, last_start, sum) =
            window.drawn.get_or_insert_with(|| (during.start, during.start, empty()));
        *last_start = during.start;
        (sum.draw, sum.invalidations) = (sum.draw + app.net, sum.invalidations + app.invalidations);
        sum.phases = [0, 1, 2].map(|phase| sum.phases[phase] + phases[phase]);
        self.views.drain(..).for_each(|view| add_view(&mut window.views, view));
    }

    fn frame(
        &mut self,
        id: u64,
        present: &Range<Duration>,
        requested: Duration,
        due: Duration,
        fixed_budget: Option<Duration>,
    ) -> Option<Finding> {
        let window = self.windows.get_mut(&id)?;
        let (first_start, last_start, mut frame) = window.drawn.take()?;
        let (at, warm_up, refresh) = (present.end, window.draws <= WARM_UP_FRAMES, window.refresh);
        window.views.sort_by_key(|view| std::cmp::Reverse(view.own));
        for (place, ViewSum { name, own, worst: (_, phase, during) }) in
            frame.views.iter_mut().zip(window.views.drain(..))
        {
            *place = Some(ViewTime {
                name,
                own,
                phase,
                began: at.saturating_sub(during.start),
                length: length(&during),
            });
        }
        // GPUI draws between keys, and then only knows when the last of those draws was asked for.
        let answered = self.input.take_if(|(input, is_passed)| {
            *is_passed |= input.start <= last_start;
            input.start <= last_start && (requested <= input.end || first_start < last_start)
        });

        let is_own = |span: &Span| span.window == Some(id) && span.during.start >= first_start;
        let wait = due.min(present.start)..present.start;
        let recent = || self.spans.iter().rev().take_while(|span| span.during.end > wait.start);
        let drawing: Duration =
            recent().filter(|span| is_own(span)).map(|span| share_in(span, &wait)).sum();
        (frame.at, frame.drawn, frame.present) =
            (at, at.saturating_sub(last_start), length(present));
        frame.waited = length(&wait).saturating_sub(drawing);
        frame.input_to_present = answered.map(|(input, _)| at.saturating_sub(input.start));

        // A present may wait for the display, so that an on-time frame takes a whole refresh and a hair more.
        let budget = fixed_budget.or(refresh).unwrap_or(crate::UNKNOWN_DISPLAY_BUDGET);
        let with_present = budget.max(refresh.unwrap_or(crate::UNKNOWN_DISPLAY_BUDGET));
        let missed_by_itself = frame.waited + frame.draw > budget;
        if missed_by_itself || frame.total() > with_present.saturating_add(with_present / 10) {
            // A frame that has missed its refresh waits for the next, which is no fault of presenting.
            let blamed_present = frame.present.saturating_sub(if missed_by_itself {
                with_present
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
                culprit(recent().filter(|span| !is_own(span)), &wait, &frame)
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

fn empty() -> LiveBreakdown {
    let (zero, phases) = (Duration::ZERO, [Duration::ZERO; 3]);
    Breakdown {
        at: zero,
        drawn: zero,
        waited: zero,
        draw: zero,
        phases,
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
        Some(place) => {
            let sum = &mut views[place];
            sum.own += view.own;
            if view.worst.0 > sum.worst.0 {
                sum.worst = view.worst;
            }
        }
        None if views.len() < MOST_VIEWS => views.push(view),
        None => {
            let least =
                views.iter_mut().min_by_key(|other| other.own).filter(|least| least.own < view.own);
            least.into_iter().for_each(|least| *least = view.clone());
        }
    }
}

/// A span's own time within `wait`, as if that were spread evenly over it.
fn share_in(span: &Span, wait: &Range<Duration>) -> Duration {
    let overlap = length(&(span.during.start.max(wait.start)..span.during.end.min(wait.end)));
    let whole = length(&span.during).as_nanos().max(1);
    Duration::from_nanos_u128(span.own.as_nanos() * overlap.as_nanos() / whole)
}

fn culprit<'a>(
    spans: impl Iterator<Item = &'a Span> + Clone,
    wait: &Range<Duration>,
    frame: &LiveBreakdown,
) -> Cause {
    // A weighted majority vote: only the survivor can have half, and a second pass tells whether it has.
    let (mut leader, mut lead) = (Cause::Unattributed, Duration::ZERO);
    for span in spans.clone() {
        match share_in(span, wait) {
            share if span.source == leader => lead += share,
            share if share > lead => (leader, lead) = (span.source, share - lead),
            share => lead -= share,
        }
    }
    let total: Duration =
        spans.filter(|span| span.source == leader).map(|span| share_in(span, wait)).sum();
    match leader {
        _ if total * 2 < frame.waited => Cause::Unattributed,
        Cause::SmallTasks if frame.invalidations >= STORM_INVALIDATIONS => Cause::Storm,
        leader => leader,
    }
}
