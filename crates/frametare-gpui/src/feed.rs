//! Reads GPUI's foreground journal once for the whole app, and passes on frames less the tare.
//!
//! The tare is kept for each window, not for each monitor: two monitors in one window would
//! otherwise take each other's frames for the app's, and keep each other awake.

use std::{
    cell::RefCell,
    collections::BTreeMap,
    rc::{Rc, Weak},
    time::Duration,
};

use frametare_core::{AppDraw, Draw, Presenter, Tare};
use gpui::{
    App, Global, WindowId,
    profiler::journal::{
        ForegroundEvent, ForegroundJournalCollector, ForegroundJournalEntry as Entry,
        FrameStateChange, IntervalBoundary,
    },
};
use web_time::Instant;

/// What happened in some window of the app. Times are those of [`Feed::time_of`].
#[derive(Clone, Copy)]
pub(crate) enum Event {
    /// The app asked for this draw. `refresh` is the display's interval, if the platform knows it.
    Drawn { window: WindowId, draw: AppDraw, refresh: Option<Duration> },
    /// A newly drawn frame went to the screen.
    Presented { window: WindowId, presenter: Presenter, draw_start: Duration, at: Duration },
    /// The journal overwrote this many entries before they were read.
    Lost(u64),
}

pub(crate) trait Listener {
    fn hear(&self, event: Event);
}

#[derive(Clone)]
pub(crate) struct Feed {
    origin: Instant,
    state: Rc<RefCell<State>>,
}

impl Global for Feed {}

/// An app has few windows, and with cold caches a small tree beats hashing.
type Tares = BTreeMap<WindowId, Tare>;

struct State {
    collector: ForegroundJournalCollector,
    tares: Tares,
    listeners: Vec<Weak<dyn Listener>>,
}

impl State {
    fn new(cx: &App) -> Self {
        Self {
            collector: cx.foreground_journal().collector(),
            tares: Tares::new(),
            listeners: Vec::new(),
        }
    }
}

impl Feed {
    pub fn of_app(cx: &mut App) -> Self {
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

    pub fn now(&self) -> Duration {
        self.time_of(Instant::now())
    }

    /// From now on, and for as long as it lives, `listener` hears what [`Self::catch_up`] reads.
    pub fn add_listener(&self, listener: Weak<dyn Listener>, cx: &App) {
        self.catch_up();
        let mut state = self.state.borrow_mut();
        if state.listeners.is_empty() {
            // Skip what piled up while nobody listened.
            *state = State::new(cx);
        }
        state.listeners.push(listener);
    }

    pub fn with_tare(&self, window: WindowId, update: impl FnOnce(&mut Tare)) {
        update(self.state.borrow_mut().tares.entry(window).or_default());
    }

    /// Reads the journal up to the present.
    pub fn catch_up(&self) {
        let State { collector, tares, listeners } = &mut *self.state.borrow_mut();
        listeners.retain(|listener| listener.strong_count() > 0);
        if listeners.is_empty() {
            return;
        }
        for entry in &collector.collect_unseen().entries {
            if let Some(event) = self.event_of(entry, tares) {
                listeners
                    .iter()
                    .filter_map(Weak::upgrade)
                    .for_each(|listener| listener.hear(event));
            }
        }
    }

    fn event_of(&self, entry: &Entry, tares: &mut Tares) -> Option<Event> {
        match entry {
            Entry::Event(ForegroundEvent::Draw(frame)) => {
                let draw = Draw {
                    start: self.time_of(frame.draw_start),
                    end: self.time_of(frame.draw_end),
                    invalidations: frame.invalidations,
                };
                Some(Event::Drawn {
                    refresh: frame.refresh_interval,
                    window: frame.window_id,
                    draw: tares.entry(frame.window_id).or_default().weigh(draw)?,
                })
            }
            Entry::Boundary(IntervalBoundary::Presented(presented)) => Some(Event::Presented {
                window: presented.frame.window_id,
                presenter: tares.get_mut(&presented.frame.window_id)?.present(),
                draw_start: self.time_of(presented.frame.draw_start),
                at: self.time_of(presented.presentation.present_end),
            }),
            Entry::FrameState(FrameStateChange::Closed { window_id, .. }) => {
                tares.remove(window_id);
                None
            }
            Entry::Discontinuity { lost } => Some(Event::Lost(*lost)),
            _ => None,
        }
    }
}
