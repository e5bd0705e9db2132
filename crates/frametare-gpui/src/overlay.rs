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

    /// Moves it to a corner, or to the middle of an edge.
    pub fn anchor(mut self, anchor: Anchor) -> Self {
        self.placement = anchor.into();
        self
    }

    /// Moves it to the middle of its parent.
    pub fn centered(mut self) -> Self {
        self.placement = Placement { across: 0.5, down: 0.5 };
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

    /// Opens or closes the details whenever this value changes. In between, the HUD's control does.
    pub fn details(mut self, details: bool) -> Self {
        self.details = Some(details);
        self
    }

    /// As [`FpsMonitor::stall_threshold`].
    pub fn stall_threshold(mut self, threshold: Duration) -> Self {
        self.stall_threshold = Some(threshold);
        self
    }

    /// As [`FpsMonitor::on_slow_frame`].
    pub fn on_slow_frame(mut self, callback: impl Fn(&SlowFrame) + 'static) -> Self {
        self.on_slow_frame = Some(Rc::new(callback));
        self
    }

    /// The monitor that it shows, for [`FpsMonitor::readout`].
    pub fn monitor(&self) -> &Entity<FpsMonitor> {
        &self.monitor
    }
}

// One bare canvas. The component and view elements that would usually wrap it cost a fifth of the
// whole HUD, and out of reach of the tare.
impl IntoElement for FpsOverlay {
    type Element = Canvas<PlacedFrame>;

    fn into_element(self) -> Self::Element {
        let prepaint = move |parent, window: &mut Window, cx: &mut App| {
            // With this, the monitor's requests reach through any cached view around it.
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

/// The share of the free room that lies to the left of the panel, and above it.
#[derive(Clone, Copy)]
struct Placement {
    across: f32,
    down: f32,
}

impl From<Anchor> for Placement {
    fn from(anchor: Anchor) -> Self {
        let (across, down) = match anchor {
            Anchor::TopLeft => (0., 0.),
            Anchor::TopCenter => (0.5, 0.),
            Anchor::TopRight => (1., 0.),
            Anchor::LeftCenter => (0., 0.5),
            Anchor::RightCenter => (1., 0.5),
            Anchor::BottomLeft => (0., 1.),
            Anchor::BottomCenter => (0.5, 1.),
            Anchor::BottomRight => (1., 1.),
        };
        Self { across, down }
    }
}

impl Placement {
    fn origin(self, parent: Bounds<Pixels>, panel: Size<Pixels>) -> Point<Pixels> {
        let offset = |room: Pixels, share: f32| MARGIN + (room - MARGIN * 2.) * share;
        parent.origin
            + point(
                offset(parent.size.width - panel.width, self.across),
                offset(parent.size.height - panel.height, self.down),
            )
    }
}
