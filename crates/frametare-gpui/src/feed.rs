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

use frametare_core::{Activity, AppDraw, Draw, Presenter, Tare};
use gpui::{
    App, Global, WindowId,
    profiler::journal::{
        FRAME_DEADLINE, ForegroundEvent, ForegroundJournalCollector,
        ForegroundJournalEntry as Entry, FrameStateChange, IntervalBoundary, PresentedFrame,
    },
};
use web_time::Instant;

use crate::activity;

/// An event in any window of the app. Times come from [`Feed::time_of`].
#[derive(Clone, Copy)]
pub(crate) enum Event {
    /// The app asked for this draw. `refresh` is the display's interval, if the platform knows it.
    Drawn { window: WindowId, draw: AppDraw, refresh: Option<Duration> },
    /// A newly drawn frame went to the screen.
    Presented {
        window: WindowId,
        presenter: Presenter,
        requested: Duration,
        /// When the frame had been requested and the platform had also signalled for it.
        due: Duration,
        draw_start: Duration,
        at: Duration,
    },
    /// The journal overwrote this many entries before they were read.
    Lost(u64),
}

pub(crate) trait Listener {
    /// Called as soon as the event is read, which may be during a draw.
    fn on_event(&self, _event: Event) {}
    /// Called between frames, where slower work delays no frame.
    fn on_activity(&self, activity: &Activity);
}

#[derive(Clone)]
pub(crate) struct Feed {
    origin: Instant,
    state: Rc<RefCell<State>>,
}

impl Global for Feed {}

/// An app has few windows, and with cold caches a small tree beats hashing.
type Windows = BTreeMap<WindowId, Window>;

struct State {
    collector: ForegroundJournalCollector,
    windows: Windows,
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
            listeners: Vec::new(),
            pending: Vec::new(),
        }
    }
}

impl Feed {
    pub fn global(cx: &mut App) -> Self {
        if !cx.has_global::<Self>() {
            cx.set_global(Self {
                origin: Instant::now(),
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
        for activity in pending
            .drain(..)
            .filter_map(|PendingEntry { entry, event }| activity::from_entry(&entry, event, self))
        {
            listeners
                .iter()
                .filter_map(Weak::upgrade)
                .for_each(|listener| listener.on_activity(&activity));
        }
    }

    /// The part of [`Self::catch_up`] that a draw needs. Cause attribution is deferred, so that it
    /// delays no frame.
    pub fn catch_up_on_frames(&self) {
        let State { collector, windows, listeners, pending } = &mut *self.state.borrow_mut();
        listeners.retain(|listener| listener.strong_count() > 0);
        if listeners.is_empty() {
            return;
        }
        for entry in &collector.collect_unseen().entries {
            let event = self.event_of(entry, windows);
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

    fn event_of(&self, entry: &Entry, windows: &mut Windows) -> Option<Event> {
        match entry {
            Entry::PlatformSignal(signal) => {
                let window = windows.entry(signal.window_id).or_default();
                window.callback_at = Some(signal.handled_at);
                window.signal_at = signal.signal_at.or(window.callback_at);
                None
            }
            Entry::Event(ForegroundEvent::Draw(frame)) => {
                let draw = Draw {
                    start: self.time_of(frame.draw_start),
                    end: self.time_of(frame.draw_end),
                    invalidations: frame.invalidations,
                };
                let draw = windows.entry(frame.window_id).or_default().tare.weigh(draw)?;
                Some(Event::Drawn {
                    window: frame.window_id,
                    draw,
                    refresh: frame.refresh_interval,
                })
            }
            Entry::Boundary(IntervalBoundary::Presented(presented)) => {
                let window = windows.get_mut(&presented.frame.window_id)?;
                let requested = self.time_of(window.requested_at(presented));
                window.presented_at = Some(presented.presentation.present_end);
                Some(Event::Presented {
                    window: presented.frame.window_id,
                    presenter: window.tare.present(),
                    requested,
                    due: window
                        .signal_at
                        .map_or(requested, |signal| requested.max(self.time_of(signal))),
                    draw_start: self.time_of(presented.frame.draw_start),
                    at: self.time_of(presented.presentation.present_end),
                })
            }
            Entry::FrameState(FrameStateChange::Closed { window_id, .. }) => {
                windows.remove(window_id);
                None
            }
            Entry::Discontinuity { lost } => Some(Event::Lost(*lost)),
            _ => None,
        }
    }
}

#[derive(Default)]
struct Window {
    tare: Tare,
    /// When the platform's frame callback last ran.
    callback_at: Option<Instant>,
    /// When the platform signalled that callback. Earlier than `callback_at` if the main thread was
    /// busy.
    signal_at: Option<Instant>,
    presented_at: Option<Instant>,
}

impl Window {
    /// When a frame was first asked for.
    ///
    /// An animation requests the next frame during the current one, but the window only becomes
    /// dirty in the platform's callback. Using that time would make every stall of an animation
    /// look like idle time.
    fn requested_at(&self, PresentedFrame { frame, presentation }: &PresentedFrame) -> Instant {
        let dirty_at = frame.dirty_at.unwrap_or(frame.draw_start);
        // GPUI reports animation only for the active window. Any other window is taken to be
        // animating if it became dirty inside the platform's callback. After a long wait it was
        // more likely occluded than stalled.
        let seems_animated = |last: &Instant| {
            frame.dirty_at.zip(self.callback_at).is_some_and(|(dirty, called)| dirty >= called)
                && dirty_at.saturating_duration_since(*last) < FRAME_DEADLINE
        };
        self.presented_at
            .filter(|last| presentation.animation_interval.is_some() || seems_animated(last))
            .unwrap_or(dirty_at)
    }
}
