//! Puts a meter and a panel into a window's frames: when to draw, input, and timing our own work.

use std::{
    cell::{Cell, RefCell},
    rc::{Rc, Weak},
    time::Duration,
};

use gpui::{
    App, Bounds, DispatchPhase, EntityId, Hitbox, HitboxBehavior, IntoElement, MouseButton,
    MouseDownEvent, MouseUpEvent, Styled, Task, Window, WindowId, canvas,
};

use crate::{
    feed::{Event, Feed, Listener},
    meter::Meter,
    overlay::Placement,
    panel::Panel,
};

/// How often a resting HUD looks for a change. With the default sampling, a change in CPU or
/// memory is on screen within three of these.
const TICK: Duration = Duration::from_millis(250);

/// After a frame this recent the app will probably draw again, and carry the new figures for free.
const STILL_DRAWING: Duration = Duration::from_millis(100);

/// The parts of a monitor that outlast being hidden.
pub(crate) struct Hud {
    pub feed: Feed,
    pub meter: RefCell<Meter>,
    pub panel: RefCell<Panel>,
}

impl Hud {
    pub fn new(feed: Feed, meter: Meter) -> Self {
        Self { feed, meter: RefCell::new(meter), panel: RefCell::default() }
    }

    pub fn catch_up(&self) {
        self.feed.catch_up();
        self.meter.borrow_mut().collect_samples(&self.feed);
    }
}

/// A HUD that is on screen.
///
/// Only the mouse listeners in the window's current frame own this. GPUI carries listeners along
/// while a cached view is reused, and drops them with the first frame that lacks the HUD or when
/// the window closes. So the clock and the sampling end at just that moment.
pub(crate) struct Shown {
    hud: Rc<Hud>,
    view: EntityId,
    /// Where it is drawn, which need not be the window that it measures.
    window: Cell<WindowId>,
    rendered_at: Cell<Duration>,
    pressed: Cell<Option<MouseButton>>,
    _clock: Task<()>,
}

impl Shown {
    pub fn new(hud: Rc<Hud>, view: EntityId, window: &Window, cx: &mut App) -> Rc<Self> {
        hud.panel.borrow_mut().expire();
        Rc::new_cyclic(|this: &Weak<Self>| {
            let this = this.clone();
            let clock = cx.spawn(async move |cx| {
                loop {
                    cx.background_executor().timer(TICK).await;
                    let Some(this) = this.upgrade() else { return };
                    cx.update(|cx| this.tick(cx));
                }
            });
            Self {
                hud,
                view,
                window: Cell::new(window.window_handle().window_id()),
                rendered_at: Cell::default(),
                pressed: Cell::new(None),
                _clock: clock,
            }
        })
        .listening(cx)
    }

    fn listening(self: Rc<Self>, cx: &App) -> Rc<Self> {
        self.hud.feed.add_listener(Rc::<Self>::downgrade(&self), cx);
        self
    }

    /// The HUD's one element for this frame. Our work on it began at `start`.
    pub fn element(
        self: Rc<Self>,
        start: Duration,
        placement: Option<Placement>,
        window: &Window,
        cx: &App,
    ) -> impl IntoElement + use<> {
        self.window.set(window.window_handle().window_id());
        self.rendered_at.set(start);
        self.hud.feed.catch_up();
        let size = {
            let (mut meter, mut panel) = (self.hud.meter.borrow_mut(), self.hud.panel.borrow_mut());
            if panel.is_due(start) {
                if meter.window == self.window.get() {
                    meter.refresh = window.refresh_interval(cx);
                }
                meter.collect_samples(&self.hud.feed);
                panel.show(meter.figures(start), start);
            }
            panel.size()
        };

        let (feed, this) = (self.hud.feed.clone(), self.clone());
        let element = canvas(
            move |bounds, window, _| {
                let start = feed.now();
                let origin =
                    placement.map_or(bounds.origin, |placement| placement.origin(bounds, size));
                (
                    window.insert_hitbox(Bounds::new(origin, size), HitboxBehavior::BlockMouse),
                    feed.now() - start,
                )
            },
            move |_, (hitbox, prepaint_time), window, _| {
                let start = this.hud.feed.now();
                this.hud.panel.borrow_mut().paint(hitbox.origin, &this.hud.meter.borrow(), window);
                this.listen_for_clicks(hitbox, window);
                this.charge(start, prepaint_time);
            },
        );
        let element = match placement {
            Some(_) => element.absolute().inset_0(),
            None => element.flex_none().w(size.width).h(size.height),
        };
        self.charge(start, Duration::ZERO);
        element
    }

    /// Adds our work since `start`, and `earlier` work in the same draw, to the tare.
    fn charge(&self, start: Duration, earlier: Duration) {
        self.hud.feed.with_tare(self.window.get(), |tare| {
            tare.charge(start, earlier + (self.hud.feed.now() - start))
        });
    }

    fn tick(&self, cx: &mut App) {
        self.hud.catch_up();
        let now = self.hud.feed.now();
        let (mut meter, mut panel) = (self.hud.meter.borrow_mut(), self.hud.panel.borrow_mut());
        if now - self.rendered_at.get() < STILL_DRAWING || !panel.is_due(now) {
            return;
        }
        let figures = meter.figures(now);
        if panel.would_change(figures, &meter) {
            panel.show(figures, now);
            self.request_frame(cx);
        }
    }

    /// The only way in which the HUD invalidates a window, so that the tare knows of each time.
    fn request_frame(&self, cx: &mut App) {
        self.hud.feed.with_tare(self.window.get(), |tare| tare.request(self.hud.feed.now()));
        cx.notify(self.view);
    }

    fn listen_for_clicks(self: &Rc<Self>, hitbox: Hitbox, window: &mut Window) {
        let (this, id) = (self.clone(), hitbox.id);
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
                if this.hud.panel.borrow_mut().click(event.button) {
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
}

impl Drop for Shown {
    fn drop(&mut self) {
        self.hud.meter.borrow_mut().stop();
    }
}
