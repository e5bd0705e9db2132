//! Pins a monitor inside its parent.

use std::{rc::Rc, time::Duration};

use frametare_ledger::Ledger;
use gpui::{
    Anchor, App, Bounds, Canvas, Entity, IntoElement, Pixels, Point, RenderOnce, Size, Styled,
    Window, canvas, point, px,
};

use crate::{
    FpsMonitor, SlowFrame,
    hud::{OnSlowFrame, PlacedFrame},
};

const MARGIN: Pixels = px(12.);

/// An [`FpsMonitor`] that floats over a `relative()` parent and takes no part in its layout.
pub struct FpsOverlay {
    monitor: Entity<FpsMonitor>,
    placement: Placement,
    frame_budget: Option<Duration>,
    ledger: Option<Ledger>,
    details: Option<bool>,
    stall_threshold: Option<Duration>,
    on_slow_frame: Option<OnSlowFrame>,
}

impl FpsOverlay {
    /// Shows `monitor` at the top right.
    pub fn new(monitor: &Entity<FpsMonitor>) -> Self {
        Self {
            monitor: monitor.clone(),
            placement: Anchor::TopRight.into(),
            frame_budget: None,
            ledger: None,
            details: None,
            stall_threshold: None,
            on_slow_frame: None,
        }
    }

    /// Moves the HUD to a corner of its parent, or to the middle of an edge.
    pub fn anchor(mut self, anchor: Anchor) -> Self {
        self.placement = anchor.into();
        self
    }

    /// Moves the HUD to the middle of its parent.
    pub fn centered(mut self) -> Self {
        self.placement = Placement { x_fraction: 0.5, y_fraction: 0.5 };
        self
    }

    /// Sets the monitor's budget, as [`FpsMonitor::frame_budget`] does.
    pub fn frame_budget(mut self, budget: Duration) -> Self {
        self.frame_budget = Some(budget);
        self
    }

    /// Gives the monitor a ledger, as [`FpsMonitor::ledger`] does.
    pub fn ledger(mut self, ledger: &Ledger) -> Self {
        self.ledger = Some(ledger.clone());
        self
    }

    /// Opens or closes the details whenever this value changes. Between changes, the user can
    /// toggle them on the HUD.
    pub fn details(mut self, details: bool) -> Self {
        self.details = Some(details);
        self
    }

    /// Sets the shortest stall, as [`FpsMonitor::stall_threshold`] does.
    pub fn stall_threshold(mut self, threshold: Duration) -> Self {
        self.stall_threshold = Some(threshold);
        self
    }

    /// Calls back for each late frame and each stall, as [`FpsMonitor::on_slow_frame`] does.
    pub fn on_slow_frame(mut self, callback: impl Fn(&SlowFrame) + 'static) -> Self {
        self.on_slow_frame = Some(Rc::new(callback));
        self
    }

    /// The monitor that this overlay shows. Use it to call [`FpsMonitor::readout`].
    pub fn monitor(&self) -> &Entity<FpsMonitor> {
        &self.monitor
    }
}

// A bare canvas. The component and view elements that would usually wrap it cost a fifth of the
// whole HUD's time, and the tare could not measure that part.
impl IntoElement for FpsOverlay {
    type Element = Canvas<PlacedFrame>;

    fn into_element(self) -> Self::Element {
        let prepaint = move |parent, window: &mut Window, cx: &mut App| {
            // This lets the monitor's redraw requests invalidate any cached view around it.
            window.set_view_id(self.monitor.entity_id());
            let hud = self.monitor.read(cx).hud.clone();
            if self.frame_budget.is_some() {
                hud.meter.borrow_mut().fixed_budget = self.frame_budget;
            }
            if self.ledger.is_some() {
                hud.meter.borrow_mut().ledger = self.ledger;
            }
            if let Some(details) = self.details {
                hud.panel.borrow_mut().set_details(details);
            }
            if let Some(threshold) = self.stall_threshold {
                hud.meter.borrow_mut().attribution.stall_threshold = threshold;
            }
            if let Some(callback) = self.on_slow_frame {
                hud.set_on_slow_frame(callback);
            }
            let frame = hud.begin_frame(window, cx);
            let origin = self.placement.origin(parent, frame.size);
            frame.prepaint(origin, window)
        };
        canvas(prepaint, |_, frame, window, _| frame.paint(window)).absolute().inset_0()
    }
}

impl RenderOnce for FpsOverlay {
    fn render(self, _: &mut Window, _: &mut App) -> impl IntoElement {
        self
    }
}

/// The fractions of the free space that lie to the left of the panel and above it.
#[derive(Clone, Copy)]
struct Placement {
    x_fraction: f32,
    y_fraction: f32,
}

impl From<Anchor> for Placement {
    fn from(anchor: Anchor) -> Self {
        let (x_fraction, y_fraction) = match anchor {
            Anchor::TopLeft => (0., 0.),
            Anchor::TopCenter => (0.5, 0.),
            Anchor::TopRight => (1., 0.),
            Anchor::LeftCenter => (0., 0.5),
            Anchor::RightCenter => (1., 0.5),
            Anchor::BottomLeft => (0., 1.),
            Anchor::BottomCenter => (0.5, 1.),
            Anchor::BottomRight => (1., 1.),
        };
        Self { x_fraction, y_fraction }
    }
}

impl Placement {
    fn origin(self, parent: Bounds<Pixels>, panel: Size<Pixels>) -> Point<Pixels> {
        let offset =
            |free_space: Pixels, fraction: f32| MARGIN + (free_space - MARGIN * 2.) * fraction;
        parent.origin
            + point(
                offset(parent.size.width - panel.width, self.x_fraction),
                offset(parent.size.height - panel.height, self.y_fraction),
            )
    }
}
