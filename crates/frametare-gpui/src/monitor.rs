//! The view that apps hold.

use std::{
    cell::Cell,
    rc::{Rc, Weak},
    time::Duration,
};

use frametare_core::stats::millis;
use gpui::{Context, IntoElement, Render, Window};

use crate::{
    Readout,
    feed::Feed,
    hud::{Hud, Shown},
    meter::Meter,
    overlay::Placement,
};

/// The HUD as a plain view: a child anywhere, or pinned over a window by [`FpsOverlay`](crate::FpsOverlay).
///
/// It measures the window that it was made for, and only while it is on screen.
pub struct FpsMonitor {
    hud: Rc<Hud>,
    shown: Weak<Shown>,
    show_resources: bool,
    resource_interval: Duration,
    /// Set by an overlay for the one render that follows.
    placement: Cell<Option<Placement>>,
}

impl FpsMonitor {
    /// A monitor of `window`.
    pub fn new(window: &Window, cx: &mut Context<Self>) -> Self {
        let mut meter = Meter::new(window.window_handle().window_id(), 120);
        meter.refresh = window.refresh_interval(cx);
        Self {
            hud: Rc::new(Hud::new(Feed::of_app(cx), meter)),
            shown: Weak::new(),
            show_resources: true,
            resource_interval: Duration::from_millis(500),
            placement: Cell::new(None),
        }
    }

    /// How many frames the chart and the figures cover: 120 unless set, and from 1 to 10,000.
    pub fn capacity(self, capacity: usize) -> Self {
        self.hud.meter.borrow_mut().history.set_capacity(capacity);
        self
    }

    /// The time that a draw may take. Unless set it is one refresh of the window's display, or
    /// 16,666,667 ns where that is unknown.
    pub fn frame_budget(self, budget: Duration) -> Self {
        self.hud.meter.borrow_mut().fixed_budget = Some(budget);
        self
    }

    /// Whether to sample and show CPU, memory and GPU. On unless set; the web has none.
    pub fn show_resources(mut self, show_resources: bool) -> Self {
        self.show_resources = show_resources;
        self
    }

    /// The time between samples of CPU, memory and GPU: 500 ms unless set, and from 200 ms to an
    /// hour. All monitors share one thread, which follows the shortest interval among them.
    pub fn resource_interval(mut self, interval: Duration) -> Self {
        self.resource_interval = interval;
        self
    }

    /// Starts as a one-line tag, which fits a status bar. A click unfolds it.
    pub fn folded(self, folded: bool) -> Self {
        self.hud.panel.borrow_mut().mode.folded = folded;
        self
    }

    /// Every figure as it stands now. The panel shows the same ones, up to half a second later.
    pub fn readout(&self) -> Readout {
        self.hud.catch_up();
        let mut meter = self.hud.meter.borrow_mut();
        let figures = meter.figures(self.hud.feed.now());
        let (frames, resources) = (figures.frames, figures.resources.unwrap_or_default());
        let mode = self.hud.panel.borrow().mode;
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
            tare_ms: frames.mean_tare.map(millis),
            budget_ms: millis(figures.budget),
            refresh_hz: meter.refresh.map(|interval| 1.0 / interval.as_secs_f64()),
            frames: meter.history.frames_counted(),
            kept_frames: frames.kept,
            hud_frames: meter.hud_frames,
            lost_entries: meter.lost_entries,
            idle: frames.idle,
            shown: self.shown.strong_count() > 0,
            folded: mode.folded,
            headline: mode.headline,
        }
    }

    pub(crate) fn overlay_next_frame(&self, placement: Placement, budget: Option<Duration>) {
        self.placement.set(Some(placement));
        if budget.is_some() {
            self.hud.meter.borrow_mut().fixed_budget = budget;
        }
    }
}

impl Render for FpsMonitor {
    fn render(&mut self, window: &mut Window, cx: &mut Context<Self>) -> impl IntoElement {
        let start = self.hud.feed.now();
        let shown = self.shown.upgrade().unwrap_or_else(|| {
            if self.show_resources {
                self.hud.meter.borrow_mut().start_sampling(self.resource_interval);
            }
            let shown = Shown::new(self.hud.clone(), cx.entity_id(), window, cx);
            self.shown = Rc::downgrade(&shown);
            shown
        });
        shown.element(start, self.placement.take(), window, cx)
    }
}
