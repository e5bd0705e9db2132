//! Puts a meter and a panel into a window's frames: when to draw, input, and timing our own work.

use std::{
    cell::{Cell, RefCell},
    rc::{Rc, Weak},
    time::Duration,
};

use frametare_core::{Activity, Cause, Finding, Stall};
use gpui::{
    App, Bounds, DispatchPhase, EntityId, Hitbox, HitboxBehavior, MouseButton, MouseDownEvent,
    MouseExitEvent, MouseMoveEvent, MouseUpEvent, Pixels, Point, Size, Task, Window, WindowId,
};

use crate::{
    SlowFrame,
    feed::{Event, Feed, Listener},
    meter::Meter,
    panel::Panel,
    recording::Recording,
};

/// How often the HUD looks for a change. It adds to the wait for the next sample.
const TICK: Duration = Duration::from_millis(250);

pub(crate) type OnSlowFrame = Rc<dyn Fn(&SlowFrame)>;

/// The parts of a monitor that outlast being hidden.
pub(crate) struct Hud {
    pub feed: Feed,
    pub meter: RefCell<Meter>,
    pub panel: RefCell<Panel>,
    on_slow_frame: RefCell<Option<OnSlowFrame>>,
    view: EntityId,
    recording: Recording,
    shown: RefCell<Weak<Shown>>,
}

impl Hud {
    pub fn new(meter: Meter, view: EntityId, cx: &mut App) -> Self {
        Self {
            feed: Feed::of_app(cx),
            recording: Recording::of_app(cx),
            meter: RefCell::new(meter),
            panel: RefCell::default(),
            on_slow_frame: RefCell::default(),
            view,
            shown: RefCell::default(),
        }
    }

    pub fn set_on_slow_frame(&self, callback: OnSlowFrame) {
        self.meter.borrow_mut().untold.get_or_insert_default();
        self.on_slow_frame.replace(Some(callback));
    }

    /// With nothing borrowed, so that the app may do anything.
    fn tell_app(&self) {
        let untold =
            self.meter.borrow_mut().untold.as_mut().map(std::mem::take).unwrap_or_default();
        let callback = self.on_slow_frame.borrow().clone();
        if let Some(callback) = callback {
            // A slow callback stalls our own task, and would be called for that, over and over.
            let is_news = |finding: &&Finding| {
                !matches!(finding, Finding::Stall(Stall { source: Cause::Task(file!(), _), .. }))
            };
            untold
                .iter()
                .filter(is_news)
                .filter_map(SlowFrame::of)
                .for_each(|slow| callback(&slow));
        }
    }

    pub fn is_shown(&self) -> bool {
        self.shown.borrow().strong_count() > 0
    }

    pub fn catch_up(&self) {
        self.feed.catch_up();
        self.meter.borrow_mut().collect_samples(&self.feed);
    }

    /// Brings the HUD up to date for the draw that is under way.
    pub fn begin_frame(self: &Rc<Self>, window: &Window, cx: &mut App) -> HudFrame {
        let start = self.feed.now();
        let shown = self.shown.borrow().upgrade();
        let shown = shown.unwrap_or_else(|| self.show(window, cx));
        shown.window.set(window.window_handle().window_id());
        self.feed.catch_up_on_frames();
        HudFrame { shown, size: self.panel.borrow().size(), spent: self.feed.now() - start }
    }

    fn include_in_recordings(&self) {
        let meter = self.meter.borrow();
        self.recording.include(meter.window, meter.fixed_budget, meter.attribution.stall_threshold);
    }

    fn show(self: &Rc<Self>, window: &Window, cx: &mut App) -> Rc<Shown> {
        let now = self.feed.now();
        self.meter.borrow_mut().start(now);
        self.panel.borrow_mut().show(self.meter.borrow_mut().figures(now), now);
        let shown = Rc::new_cyclic(|shown: &Weak<Shown>| {
            let shown = shown.clone();
            let clock = cx.spawn(async move |cx| {
                loop {
                    cx.background_executor().timer(TICK).await;
                    let Some(shown) = shown.upgrade() else { return };
                    cx.update(|cx| shown.tick(cx));
                }
            });
            Shown {
                hud: self.clone(),
                window: Cell::new(window.window_handle().window_id()),
                pressed: Cell::new(None),
                _clock: clock,
            }
        });
        self.shown.replace(Rc::downgrade(&shown));
        self.feed.add_listener(Rc::<Shown>::downgrade(&shown), cx);
        self.include_in_recordings();
        shown
    }
}

/// The HUD's part in one draw, with the time that it has taken so far.
pub(crate) struct HudFrame {
    shown: Rc<Shown>,
    pub size: Size<Pixels>,
    spent: Duration,
}

/// A [`HudFrame`] that knows where it goes.
pub struct PlacedFrame(HudFrame, Hitbox);

impl HudFrame {
    pub fn prepaint(mut self, origin: Point<Pixels>, window: &mut Window) -> PlacedFrame {
        let start = self.shown.hud.feed.now();
        let hitbox =
            window.insert_hitbox(Bounds::new(origin, self.size), HitboxBehavior::BlockMouse);
        self.spent += self.shown.hud.feed.now() - start;
        PlacedFrame(self, hitbox)
    }
}

impl PlacedFrame {
    pub(crate) fn paint(self, window: &mut Window) {
        let Self(HudFrame { shown, spent, .. }, hitbox) = self;
        let Hud { feed, meter, panel, .. } = &*shown.hud;
        let start = feed.now();
        panel.borrow_mut().paint(hitbox.origin, &meter.borrow(), window);
        shown.listen_for_pointing(&hitbox, window);
        shown.listen_for_clicks(hitbox, window);
        feed.with_tare(shown.window.get(), |tare| tare.charge(start, spent + (feed.now() - start)));
    }
}

/// A HUD that is on screen.
///
/// Only the mouse listeners in the window's current frame own this. GPUI carries listeners along
/// while a cached view is reused, and drops them with the first frame that lacks the HUD or when
/// the window closes. So the clock and the sampling end at just that moment.
struct Shown {
    hud: Rc<Hud>,
    /// Where it is drawn, which need not be the window that it measures.
    window: Cell<WindowId>,
    pressed: Cell<Option<MouseButton>>,
    _clock: Task<()>,
}

impl Shown {
    /// Works out new figures between frames, where that delays none.
    fn tick(&self, cx: &mut App) {
        self.hud.catch_up();
        self.hud.tell_app();
        // The budget may have changed.
        self.hud.include_in_recordings();
        let now = self.hud.feed.now();
        let (mut meter, mut panel) = (self.hud.meter.borrow_mut(), self.hud.panel.borrow_mut());
        if !panel.is_due(now) {
            return;
        }
        let figures = meter.figures(now);
        if !figures.frames.idle && meter.history.last_draw_had_meter() {
            // The app's next frame carries them for free. If none comes, the window goes idle.
            panel.show(figures, now);
        } else if panel.would_change(figures, &meter) {
            panel.show(figures, now);
            self.request_frame(cx);
        }
    }

    /// The only way in which the HUD invalidates a window, so that the tare knows of each time.
    fn request_frame(&self, cx: &mut App) {
        self.hud.feed.with_tare(self.window.get(), |tare| tare.request(self.hud.feed.now()));
        cx.notify(self.hud.view);
    }

    fn listen_for_pointing(self: &Rc<Self>, hitbox: &Hitbox, window: &mut Window) {
        let (this, id, origin) = (self.clone(), hitbox.id, hitbox.origin);
        window.on_mouse_event(move |event: &MouseMoveEvent, phase, window, cx| {
            if phase.capture() {
                this.point_at(id.is_hovered(window).then_some(event.position - origin), cx);
            }
        });
        if self.hud.panel.borrow().is_held() {
            let this = self.clone();
            window.on_mouse_event(move |_: &MouseExitEvent, _, _, cx| this.point_at(None, cx));
        }
    }

    fn point_at(&self, place: Option<Point<Pixels>>, cx: &mut App) {
        if place.is_some() {
            self.hud.catch_up();
        }
        if self.hud.panel.borrow_mut().point_at(place, &self.hud.meter.borrow()) {
            self.request_frame(cx);
        }
    }

    fn listen_for_clicks(self: &Rc<Self>, hitbox: Hitbox, window: &mut Window) {
        let (this, id, origin) = (self.clone(), hitbox.id, hitbox.origin);
        window.on_mouse_event(move |event: &MouseDownEvent, phase, window, cx| match phase {
            DispatchPhase::Capture => this.pressed.set(None),
            DispatchPhase::Bubble if id.is_hovered(window) => {
                this.pressed.set(Some(event.button));
                cx.stop_propagation();
            }
            DispatchPhase::Bubble => {}
        });
        let this = self.clone();
        window.on_mouse_event(move |event: &MouseUpEvent, phase, window, cx| {
            if phase.bubble() && this.pressed.take() == Some(event.button) && id.is_hovered(window)
            {
                cx.stop_propagation();
                if this.hud.panel.borrow_mut().click(event.button, event.position - origin) {
                    this.request_frame(cx);
                }
            }
        });
    }
}

impl Listener for Shown {
    fn hear(&self, event: Event) {
        self.hud.meter.borrow_mut().hear(event);
    }

    fn study(&self, activity: &Activity) {
        self.hud.meter.borrow_mut().study(activity);
    }
}

impl Drop for Shown {
    fn drop(&mut self) {
        self.hud.meter.borrow_mut().stop();
        self.hud.panel.borrow_mut().point_at(None, &self.hud.meter.borrow());
    }
}
