//! The HUD as a GPUI view, and its settings.

use std::{rc::Rc, time::Duration};

use frametare_core::stats::millis;
use frametare_ledger::Ledger;
use gpui::{Context, IntoElement, Render, Styled, Window, canvas};

use crate::{
    FrameReadout, PhaseTimes, Readout, SlowFrame, StallReadout, ViewReadout, hud::Hud, meter::Meter,
};

/// The HUD as a plain view: a child anywhere, or pinned over a window by [`FpsOverlay`](crate::FpsOverlay).
///
/// It measures the window that it was made for, and only while it is on screen.
pub struct FpsMonitor {
    pub(crate) hud: Rc<Hud>,
}

impl FpsMonitor {
    /// Creates a monitor that measures `window`.
    pub fn new(window: &Window, cx: &mut Context<Self>) -> Self {
        let meter = Meter::new(window.window_handle().window_id(), window.refresh_interval(cx));
        Self { hud: Rc::new(Hud::new(meter, cx.entity_id(), cx)) }
    }

    /// Sets how many frames the chart and the figures cover. The default is 120, and the value is
    /// clamped to 1 to 10,000.
    pub fn capacity(self, capacity: usize) -> Self {
        self.hud.meter.borrow_mut().history.set_capacity(capacity);
        self
    }

    /// Sets the time that a draw may take. The default is the refresh interval of the window's
    /// display, or 16,666,667 ns where that is unknown.
    pub fn frame_budget(self, budget: Duration) -> Self {
        self.hud.meter.borrow_mut().fixed_budget = Some(budget);
        self
    }

    /// Sets whether to sample and show CPU, memory and GPU use. On by default; not available on the
    /// web.
    pub fn show_resources(self, show_resources: bool) -> Self {
        self.hud.meter.borrow_mut().show_resources = show_resources;
        self
    }

    /// Sets the time between samples of CPU, memory and GPU use. The default is 500 ms, and the
    /// value is clamped to between 200 ms and an hour. All monitors share one thread, which uses
    /// the shortest of their intervals.
    pub fn resource_interval(self, interval: Duration) -> Self {
        self.hud.meter.borrow_mut().resource_interval = interval;
        self
    }

    /// Adds a row with this ledger's total.
    pub fn ledger(self, ledger: &Ledger) -> Self {
        self.hud.meter.borrow_mut().ledger = Some(ledger.clone());
        self
    }

    /// Starts with the details open: where a frame's time goes, the slowest views, and stalls.
    pub fn details(self, details: bool) -> Self {
        self.hud.panel.borrow_mut().set_details(details);
        self
    }

    /// Sets how long a task, an action or an input handler must block the main thread to count as a
    /// stall. The default is 100 ms.
    pub fn stall_threshold(self, threshold: Duration) -> Self {
        self.hud.meter.borrow_mut().attribution.stall_threshold = threshold;
        self
    }

    /// Calls back for each late frame and each stall while the HUD is shown: on the main thread,
    /// between frames, and up to a quarter of a second later. The last calls come just after the HUD
    /// is hidden, or as the app quits.
    pub fn on_slow_frame(self, callback: impl Fn(&SlowFrame) + 'static) -> Self {
        self.hud.set_on_slow_frame(Rc::new(callback));
        self
    }

    /// Starts as a one-line tag, which fits a status bar. A click unfolds it.
    pub fn folded(self, folded: bool) -> Self {
        self.hud.panel.borrow_mut().mode.folded = folded;
        self
    }

    /// Returns the current value of every figure. The panel shows the same figures, up to half a
    /// second later.
    pub fn readout(&self) -> Readout {
        self.hud.catch_up();
        let mut meter = self.hud.meter.borrow_mut();
        let figures = meter.figures(self.hud.feed.now());
        let frames = figures.frames;
        let resources = figures.resources.unwrap_or_default();
        let panel = self.hud.panel.borrow();
        let slowness = figures.slowness;
        let mode = panel.mode;
        Readout {
            max_fps: frames.max_fps,
            fps: frames.fps,
            interval_ms: frames.interval.map(millis),
            frame_ms: frames.mean_draw.map(millis),
            p95_ms: frames.p95_draw.map(millis),
            drop_percent: frames.drop_percent,
            invalidations: frames.mean_invalidations,
            cpu_percent: resources.cpu_percent,
            memory_bytes: resources.memory_bytes,
            gpu_percent: resources.gpu_percent,
            gpu_memory_bytes: figures.gpu_memory.map(|totals| totals.bytes),
            gpu_objects: figures.gpu_memory.map(|totals| totals.count),
            cause: slowness.cause.map(|cause| cause.to_string()),
            late_percent: slowness.late_percent,
            phases: slowness.mean_phases.map(PhaseTimes::new),
            input_to_present_ms: slowness.input_to_present.map(millis),
            slowest_views: slowness
                .slowest_views
                .into_iter()
                .flatten()
                .map(ViewReadout::new)
                .collect(),
            stalls: slowness.stalls.iter().flatten().map(StallReadout::new).collect(),
            pointed_frame: panel.pointed_frame().map(FrameReadout::new),
            details: mode.details,
            tare_ms: frames.mean_tare.map(millis),
            budget_ms: millis(figures.budget),
            refresh_hz: meter.refresh.map(|interval| 1.0 / interval.as_secs_f64()),
            frames: meter.history.frames_counted(),
            kept_frames: frames.kept,
            hud_frames: meter.hud_frames,
            lost_entries: meter.lost_entries,
            idle: frames.idle,
            shown: self.hud.is_shown(),
            folded: mode.folded,
            headline: mode.headline,
        }
    }
}

impl Render for FpsMonitor {
    fn render(&mut self, window: &mut Window, cx: &mut Context<Self>) -> impl IntoElement {
        let frame = self.hud.begin_frame(window, cx);
        let size = frame.size;
        canvas(
            |bounds, window, _| frame.prepaint(bounds.origin, window),
            |_, frame, window, _| frame.paint(window),
        )
        .flex_none()
        .w(size.width)
        .h(size.height)
    }
}
