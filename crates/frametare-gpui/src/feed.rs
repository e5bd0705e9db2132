//! Reads GPUI's foreground journal once for the whole app, and reports frames with the HUD's own
//! draw time (the tare) subtracted.
//!
//! The tare is kept per window, not per monitor. Otherwise two monitors in one window would count
//! each other's frames as the app's, and trigger each other's redraws forever.

use std::{
    cell::RefCell,
    collections::BTreeMap,
    rc::{Rc, Weak},
    time::Duration,
};

use frametare_hud::{Activity, AppDraw, Draw, Presenter, Tare};
use gpui::{
    App, Global, WindowId,
    profiler::journal::{
        ForegroundEvent, ForegroundJournalCollector, ForegroundJournalEntry as Entry,
        FrameSkipReason, FrameStateChange, IntervalBoundary,
    },
};
use web_time::Instant;

use crate::{
    activity, display,
    pacing::{InputRate, Pacing},
};

/// An event in any window of the app. Times come from [`Feed::time_of`].
#[derive(Clone, Copy)]
pub(crate) enum Event {
    /// The app asked for this draw. `refresh` is the display's interval, if the platform knows it.
    Drawn { window: WindowId, draw: AppDraw, refresh: Option<Duration> },
    /// A frame that the app drew went to the screen.
    Presented {
        window: WindowId,
        requested: Duration,
        /// When the frame had been requested and the platform had also signalled for it.
        due: Duration,
        draw_start: Duration,
        at: Duration,
    },
    /// A frame that only the HUD drew went to the screen. It may also have moved an animation on.
    HudPresented {
        window: WindowId,
        draw_start: Duration,
        at: Duration,
        animation: Option<AnimationFrame>,
    },
    /// A present with no draw moved an animation on.
    Animated(AnimationFrame),
    /// The journal overwrote this many entries before they were read.
    Lost(u64),
}

/// A frame of an animation for which the app drew nothing.
#[derive(Clone, Copy)]
pub(crate) struct AnimationFrame {
    pub window: WindowId,
    #[cfg_attr(target_family = "wasm", expect(dead_code, reason = "only a recording needs it"))]
    pub requested: Duration,
    pub at: Duration,
}

impl Event {
    pub fn animation_frame(self) -> Option<AnimationFrame> {
        match self {
            Self::Animated(frame) => Some(frame),
            Self::HudPresented { animation, .. } => animation,
            _ => None,
        }
    }
}

pub(crate) trait Listener {
    /// Called as soon as the event is read, which may be during a draw.
    fn on_event(&self, _event: Event) {}
    /// Called between frames, where slower work delays no frame.
    fn on_activity(&self, activity: &Activity);
    /// Called between frames, in order with the activities.
    fn on_animation_frame(&self, _frame: AnimationFrame) {}
}

#[derive(Clone)]
pub(crate) struct Feed {
    origin: Instant,
    is_x11: bool,
    state: Rc<RefCell<State>>,
}

impl Global for Feed {}

/// An app has few windows, and with cold caches a small tree beats hashing.
type Windows = BTreeMap<WindowId, Window>;

struct State {
    collector: ForegroundJournalCollector,
    windows: Windows,
    input_rate: InputRate,
    listeners: Vec<Weak<dyn Listener>>,
    /// Entries that have been read but not yet passed to [`Listener::on_activity`].
    pending: Vec<PendingEntry>,
}

struct PendingEntry {
    entry: Entry,
    /// The event that the feed derived from `entry`, if any.
    event: Option<Event>,
}

impl State {
    fn new(cx: &App) -> Self {
        Self {
            collector: cx.foreground_journal().collector(),
            windows: Windows::new(),
            input_rate: InputRate::unknown_before(Instant::now()),
            listeners: Vec::new(),
            pending: Vec::new(),
        }
    }
}

impl Feed {
    pub fn global(cx: &mut App) -> Self {
        if !cx.has_global::<Self>() {
            display::request_refresh_interval(cx);
            cx.set_global(Self {
                origin: Instant::now(),
                is_x11: display::is_x11(cx),
                state: Rc::new(RefCell::new(State::new(cx))),
            });
        }
        cx.global::<Self>().clone()
    }

    pub fn time_of(&self, instant: Instant) -> Duration {
        instant.saturating_duration_since(self.origin)
    }

    #[cfg(not(target_family = "wasm"))]
    pub fn instant_of(&self, time: Duration) -> Instant {
        self.origin + time
    }

    pub fn now(&self) -> Duration {
        self.time_of(Instant::now())
    }

    /// Passes what [`Self::catch_up`] reads from now on to `listener`, until it is dropped.
    pub fn add_listener(&self, listener: Weak<dyn Listener>, cx: &App) {
        self.catch_up();
        let mut state = self.state.borrow_mut();
        if state.listeners.is_empty() {
            // Skip the entries that accumulated while there were no listeners.
            *state = State::new(cx);
        }
        state.listeners.push(listener);
    }

    pub fn with_tare(&self, window: WindowId, update: impl FnOnce(&mut Tare)) {
        update(&mut self.state.borrow_mut().windows.entry(window).or_default().tare);
    }

    /// Reads the journal up to the present.
    pub fn catch_up(&self) {
        self.catch_up_on_frames();
        let State { listeners, pending, .. } = &mut *self.state.borrow_mut();
        for PendingEntry { entry, event } in pending.drain(..) {
            let activity = activity::from_entry(&entry, event, self);
            let animation_frame = event.and_then(Event::animation_frame);
            for listener in listeners.iter().filter_map(Weak::upgrade) {
                activity.iter().for_each(|activity| listener.on_activity(activity));
                animation_frame.into_iter().for_each(|frame| listener.on_animation_frame(frame));
            }
        }
    }

    /// The part of [`Self::catch_up`] that a draw needs. Cause attribution is deferred, so that it
    /// delays no frame.
    pub fn catch_up_on_frames(&self) {
        let State { collector, windows, input_rate, listeners, pending } =
            &mut *self.state.borrow_mut();
        listeners.retain(|listener| listener.strong_count() > 0);
        if listeners.is_empty() {
            return;
        }
        for entry in &collector.collect_unseen().entries {
            let event = self.event_of(entry, windows, input_rate);
            if activity::is_activity(entry) {
                pending.push(PendingEntry { entry: *entry, event });
            }
            if let Some(event) = event {
                listeners
                    .iter()
                    .filter_map(Weak::upgrade)
                    .for_each(|listener| listener.on_event(event));
            }
        }
    }

    fn animation_frame(&self, window: WindowId, requested: Instant, at: Instant) -> AnimationFrame {
        AnimationFrame { window, requested: self.time_of(requested), at: self.time_of(at) }
    }

    fn event_of(
        &self,
        entry: &Entry,
        windows: &mut Windows,
        input_rate: &mut InputRate,
    ) -> Option<Event> {
        if let Entry::Event(
            work @ (ForegroundEvent::TaskPoll(_)
            | ForegroundEvent::Action(_)
            | ForegroundEvent::Input(_)),
        ) = entry
            && work.end_time().saturating_duration_since(work.start_time())
                >= frametare_hud::STALL_THRESHOLD
        {
            let during = work.start_time()..=work.end_time();
            windows
                .values_mut()
                .for_each(|window| window.pacing.on_stall(during.clone(), self.is_x11));
        }
        match entry {
            Entry::PlatformSignal(signal) => {
                let window = windows.entry(signal.window_id).or_default();
                window.pacing.on_signal(signal, self.is_x11);
                None
            }
            Entry::Event(ForegroundEvent::Input(input)) if input.caused_invalidation => {
                input_rate.on_input(input.end);
                None
            }
            Entry::Event(ForegroundEvent::Draw(frame)) => {
                let draw = Draw {
                    start: self.time_of(frame.draw_start),
                    end: self.time_of(frame.draw_end),
                    invalidations: frame.invalidations,
                };
                let window = windows.entry(frame.window_id).or_default();
                window.pacing.on_draw();
                let draw = window.tare.weigh(draw)?;
                Some(Event::Drawn {
                    window: frame.window_id,
                    draw,
                    refresh: display::refresh_interval(frame.refresh_interval),
                })
            }
            Entry::Boundary(IntervalBoundary::Presented(presented)) => {
                let window = presented.frame.window_id;
                let Window { tare, pacing } = windows.get_mut(&window)?;
                let draw_start = self.time_of(presented.frame.draw_start);
                let end = presented.presentation.present_end;
                let at = self.time_of(end);
                Some(match tare.present() {
                    Presenter::App => {
                        let requested = pacing.on_app_frame(presented, input_rate);
                        let due = self.time_of(pacing.due_at(requested));
                        let requested = self.time_of(requested);
                        Event::Presented { window, requested, due, draw_start, at }
                    }
                    Presenter::Meter => {
                        let requested = pacing.on_hud_frame(end, input_rate);
                        let animation = requested.map(|at| self.animation_frame(window, at, end));
                        Event::HudPresented { window, draw_start, at, animation }
                    }
                })
            }
            Entry::Event(ForegroundEvent::Present(present)) => {
                let (window, end) = (present.window_id, present.present_end);
                let requested =
                    windows.get_mut(&window)?.pacing.on_bare_present(end, input_rate)?;
                Some(Event::Animated(self.animation_frame(window, requested, end)))
            }
            Entry::FrameState(FrameStateChange::Closed { window_id, .. }) => {
                windows.remove(window_id);
                None
            }
            Entry::Boundary(IntervalBoundary::FrameSkipped(skipped))
                if skipped.reason == FrameSkipReason::NoRenderNeeded =>
            {
                windows.get_mut(&skipped.window_id)?.pacing.on_nothing_to_draw();
                None
            }
            Entry::Discontinuity { lost } => {
                *input_rate = InputRate::unknown_before(Instant::now());
                Some(Event::Lost(*lost))
            }
            _ => None,
        }
    }
}

#[derive(Default)]
struct Window {
    tare: Tare,
    pacing: Pacing,
}
