//! Connects a [`Meter`] and a [`Panel`] to a window: redraws, mouse input, and timing the HUD itself.

use std::{
    cell::{Cell, OnceCell, RefCell},
    rc::{Rc, Weak},
    time::Duration,
};

use frametare_core::{Cause, Stall};
use frametare_hud::{Activity, Finding};
use gpui::{
    App, Bounds, DispatchPhase, EntityId, ForegroundExecutor, Hitbox, HitboxBehavior, MouseButton,
    MouseDownEvent, MouseExitEvent, MouseMoveEvent, MouseUpEvent, Pixels, Point, Size,
    Subscription, Task, Window, WindowId,
};

use crate::{
    SlowFrame,
    feed::{Event, Feed, Listener},
    meter::Meter,
    panel::Panel,
    recording::Recording,
};

/// How often the HUD checks whether its figures have changed. A new sample can wait this long to be
/// shown.
const TICK_INTERVAL: Duration = Duration::from_millis(250);

pub(crate) type OnSlowFrame = Rc<dyn Fn(&SlowFrame)>;

/// The state of a monitor that persists while it is hidden.
pub(crate) struct Hud {
    pub feed: Feed,
    pub meter: RefCell<Meter>,
    pub panel: RefCell<Panel>,
    on_slow_frame: RefCell<Option<OnSlowFrame>>,
    view: EntityId,
    recording: Recording,
    shown: RefCell<Weak<VisibleHud>>,
    on_quit: OnceCell<Subscription>,
}

impl Hud {
    pub fn new(meter: Meter, view: EntityId, cx: &mut App) -> Self {
        Self {
            feed: Feed::global(cx),
            recording: Recording::global(cx),
            meter: RefCell::new(meter),
            panel: RefCell::default(),
            on_slow_frame: RefCell::default(),
            view,
            shown: RefCell::default(),
            on_quit: OnceCell::new(),
        }
    }

    pub fn set_on_slow_frame(&self, callback: OnSlowFrame) {
        self.meter.borrow_mut().unreported.get_or_insert_default();
        self.on_slow_frame.replace(Some(callback));
    }

    /// Calls the app's `on_slow_frame` callback with no `RefCell` borrowed, so that the callback
    /// can use the monitor.
    fn report_slow_frames(&self) {
        let unreported =
            self.meter.borrow_mut().unreported.as_mut().map(std::mem::take).unwrap_or_default();
        let callback = self.on_slow_frame.borrow().clone();
        if let Some(callback) = callback {
            // Skip stalls of our own task. A slow callback causes one, and would otherwise be
            // called for it in an endless loop.
            let is_reportable = |finding: &&Finding| {
                !matches!(finding, Finding::Stall(Stall { cause: Cause::Task(file!(), _), .. }))
            };
            unreported
                .iter()
                .filter(is_reportable)
                .filter_map(SlowFrame::from_finding)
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

    fn show(self: &Rc<Self>, window: &Window, cx: &mut App) -> Rc<VisibleHud> {
        let now = self.feed.now();
        self.meter.borrow_mut().start(now);
        self.panel.borrow_mut().show(self.meter.borrow_mut().figures(now), now);
        let shown = Rc::new_cyclic(|shown: &Weak<VisibleHud>| {
            let shown = shown.clone();
            let timer = cx.spawn(async move |cx| {
                loop {
                    cx.background_executor().timer(TICK_INTERVAL).await;
                    let Some(shown) = shown.upgrade() else { return };
                    cx.update(|cx| shown.tick(cx));
                }
            });
            VisibleHud {
                hud: self.clone(),
                window: Cell::new(window.window_handle().window_id()),
                pressed: Cell::new(None),
                listener: Rc::new(MeterListener(self.clone())),
                executor: cx.foreground_executor().clone(),
                _timer: timer,
            }
        });
        self.shown.replace(Rc::downgrade(&shown));
        self.feed.add_listener(Rc::<MeterListener>::downgrade(&shown.listener), cx);
        self.on_quit.get_or_init(|| {
            let hud = Rc::downgrade(self);
            cx.on_app_quit(move |_| {
                if let Some(hud) = hud.upgrade() {
                    hud.catch_up();
                    hud.report_slow_frames();
                }
                async {}
            })
        });
        self.include_in_recordings();
        shown
    }
}

/// The HUD's state during one draw, and the time that the HUD has spent in that draw so far.
pub(crate) struct HudFrame {
    shown: Rc<VisibleHud>,
    pub size: Size<Pixels>,
    spent: Duration,
}

/// A [`HudFrame`] that has been laid out, with its hitbox.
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
        shown.listen_for_hover(&hitbox, window);
        shown.listen_for_clicks(hitbox, window);
        feed.with_tare(shown.window.get(), |tare| tare.charge(start, spent + (feed.now() - start)));
    }
}

/// A HUD that is on screen.
///
/// Only the mouse listeners in the window's current frame own this. GPUI keeps listeners while a
/// cached view is reused, and drops them with the first frame that lacks the HUD or when the window
/// closes. So the timer and the sampling stop exactly when the HUD leaves the screen.
struct VisibleHud {
    hud: Rc<Hud>,
    /// The window that the HUD is drawn in, which need not be the window that it measures.
    window: Cell<WindowId>,
    pressed: Cell<Option<MouseButton>>,
    /// Apart from `self`, so that it can still be called while `self` is being dropped.
    listener: Rc<MeterListener>,
    executor: ForegroundExecutor,
    _timer: Task<()>,
}

impl VisibleHud {
    /// Computes new figures between frames, where that delays no frame.
    fn tick(&self, cx: &mut App) {
        self.hud.catch_up();
        self.hud.report_slow_frames();
        // The budget may have changed.
        self.hud.include_in_recordings();
        let now = self.hud.feed.now();
        let mut meter = self.hud.meter.borrow_mut();
        let mut panel = self.hud.panel.borrow_mut();
        if !panel.is_due(now) {
            return;
        }
        let figures = meter.figures(now);
        if meter.history.is_drawing(now) && meter.history.last_draw_had_meter() {
            // The app's next frame will show the new figures, so no extra frame is needed. If the
            // app draws nothing, the window goes idle and a later tick requests one.
            panel.show(figures, now);
        } else if panel.would_change(figures, &meter) {
            panel.show(figures, now);
            self.request_frame(cx);
        }
    }

    /// The HUD invalidates a window only through this function, so that the tare counts every
    /// request.
    fn request_frame(&self, cx: &mut App) {
        self.hud.feed.with_tare(self.window.get(), |tare| tare.request(self.hud.feed.now()));
        cx.notify(self.hud.view);
    }

    fn listen_for_hover(self: &Rc<Self>, hitbox: &Hitbox, window: &mut Window) {
        let this = self.clone();
        let id = hitbox.id;
        let origin = hitbox.origin;
        window.on_mouse_event(move |event: &MouseMoveEvent, phase, window, cx| {
            if phase.capture() {
                this.on_pointer_move(id.is_hovered(window).then_some(event.position - origin), cx);
            }
        });
        if self.hud.panel.borrow().is_held() {
            let this = self.clone();
            window
                .on_mouse_event(move |_: &MouseExitEvent, _, _, cx| this.on_pointer_move(None, cx));
        }
    }

    fn on_pointer_move(&self, position: Option<Point<Pixels>>, cx: &mut App) {
        if position.is_some() {
            self.hud.catch_up();
        }
        if self.hud.panel.borrow_mut().on_pointer_move(position, &self.hud.meter.borrow()) {
            self.request_frame(cx);
        }
    }

    fn listen_for_clicks(self: &Rc<Self>, hitbox: Hitbox, window: &mut Window) {
        let this = self.clone();
        let id = hitbox.id;
        let origin = hitbox.origin;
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

struct MeterListener(Rc<Hud>);

impl Listener for MeterListener {
    fn on_event(&self, event: Event) {
        self.0.meter.borrow_mut().on_event(event);
    }

    fn on_activity(&self, activity: &Activity) {
        self.0.meter.borrow_mut().on_activity(activity);
    }
}

impl Drop for VisibleHud {
    fn drop(&mut self) {
        self.hud.feed.catch_up();
        if self.hud.meter.borrow().unreported.as_ref().is_some_and(|slow| !slow.is_empty()) {
            // This is within a draw, and the app's callback runs only between frames.
            let hud = self.hud.clone();
            self.executor.spawn(async move { hud.report_slow_frames() }).detach();
        }
        self.hud.meter.borrow_mut().stop();
        self.hud.panel.borrow_mut().on_pointer_move(None, &self.hud.meter.borrow());
    }
}
