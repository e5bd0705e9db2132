//! One monitor's measurements: its window's frames and the process's resource use.

use std::time::Duration;

use frametare_core::{Resources, UNKNOWN_DISPLAY_BUDGET};
use frametare_hud::{
    Activity, Attribution, Finding, FrameFigures, FrameHistory, Presenter, ResourceMeans,
    SlownessFigures, SlownessHistory,
};
use frametare_ledger::{Ledger, Totals};
use gpui::WindowId;

use crate::{
    display,
    feed::{Event, Feed},
    sampler::Subscription,
};

/// Every figure at one moment.
#[derive(Clone, Copy)]
pub(crate) struct Figures {
    pub frames: FrameFigures,
    pub slowness: SlownessFigures,
    pub watches_stalls: bool,
    pub lost_entries: u64,
    pub budget: Duration,
    /// `None` where there are no resource rows.
    pub resources: Option<Resources>,
    /// `None` without a ledger.
    pub gpu_memory: Option<Totals>,
}

pub(crate) struct Meter {
    pub window: WindowId,
    pub history: FrameHistory,
    pub attribution: Attribution,
    pub slowness: SlownessHistory,
    /// Late frames and stalls not yet passed to `on_slow_frame`. `None` if the app set no callback.
    pub unreported: Option<Vec<Finding>>,
    pub fixed_budget: Option<Duration>,
    /// The refresh interval of the window's display. `None` if the platform does not report it.
    pub refresh: Option<Duration>,
    pub show_resources: bool,
    pub resource_interval: Duration,
    pub ledger: Option<Ledger>,
    pub hud_frames: u64,
    pub lost_entries: u64,
    shown_at: Duration,
    sampling: Option<Sampling>,
}

struct Sampling {
    subscription: Subscription,
    means: ResourceMeans,
}

impl Meter {
    pub fn new(window: WindowId, refresh: Option<Duration>) -> Self {
        Self {
            window,
            history: FrameHistory::new(120),
            attribution: Attribution::default(),
            slowness: SlownessHistory::default(),
            unreported: None,
            fixed_budget: None,
            refresh,
            show_resources: true,
            resource_interval: Duration::from_millis(500),
            ledger: None,
            hud_frames: 0,
            lost_entries: 0,
            shown_at: Duration::ZERO,
            sampling: None,
        }
    }

    pub fn budget(&self) -> Duration {
        self.fixed_budget.or(self.refresh).unwrap_or(UNKNOWN_DISPLAY_BUDGET)
    }

    /// Starts measuring, when the monitor comes on screen.
    pub fn start(&mut self, now: Duration) {
        self.history.start_watching(now);
        self.shown_at = now;
        let subscription = self.show_resources.then(|| Subscription::start(self.resource_interval));
        self.sampling = subscription
            .flatten()
            .map(|subscription| Sampling { subscription, means: ResourceMeans::default() });
    }

    /// Stops measuring, when the monitor leaves the screen.
    pub fn stop(&mut self) {
        self.sampling = None;
        self.history.note_gap();
        self.attribution.take(&Activity::Lost(0), |_| None);
    }

    pub fn on_event(&mut self, event: Event) {
        if let Some(Sampling { means, .. }) = &mut self.sampling {
            match event {
                Event::Presented { draw_start, at, .. } => {
                    means.note_frame(Presenter::App, draw_start, at)
                }
                Event::HudPresented { draw_start, at, .. } => {
                    means.note_frame(Presenter::Meter, draw_start, at)
                }
                Event::Animated(frame) => means.note_frame(Presenter::App, frame.at, frame.at),
                _ => {}
            }
        }
        if let Some(frame) = event.animation_frame().filter(|frame| frame.window == self.window) {
            self.history.push_animation_frame(frame.at);
        }
        match event {
            Event::Drawn { window, .. }
            | Event::Presented { window, .. }
            | Event::HudPresented { window, .. }
                if window != self.window => {}
            Event::Drawn { draw, refresh, .. } => {
                self.refresh = refresh;
                self.history.push_draw(draw);
            }
            Event::Presented { at, .. } => self.history.push_present(at),
            Event::HudPresented { .. } => self.hud_frames += 1,
            Event::Animated(_) => {}
            Event::Lost(entries) => {
                self.lost_entries += entries;
                self.history.note_gap();
            }
        }
    }

    pub fn on_activity(&mut self, activity: &Activity) {
        let own_window = self.window.as_u64();
        let Some(finding) = self.attribution.take(activity, |_| self.fixed_budget) else { return };
        let is_slow = match finding {
            Finding::Frame { window, .. } if window != own_window => {
                return self.attribution.close(window);
            }
            Finding::Frame { warm_up: true, .. } => return,
            // The frame was due before measuring started, so its cause may not have been seen.
            Finding::Frame { breakdown, .. }
                if breakdown.at < self.shown_at + breakdown.total() =>
            {
                return;
            }
            Finding::Frame { breakdown, .. } => {
                self.slowness.push_frame(breakdown, self.history.capacity());
                breakdown.late.is_some()
            }
            Finding::Stall(stall) => {
                self.slowness.push_stall(stall);
                true
            }
        };
        if is_slow && let Some(unreported) = &mut self.unreported {
            unreported.push(finding);
        }
    }

    /// Adds the samples that have arrived to the means. Call [`Feed::catch_up`] first.
    pub fn collect_samples(&mut self, feed: &Feed) {
        if let Some(Sampling { subscription, means }) = &mut self.sampling {
            subscription.deliver(feed, means);
        }
    }

    pub fn resources_changed_from(&self, shown: &Resources) -> bool {
        self.sampling.as_ref().is_some_and(|sampling| sampling.means.moved_from(shown))
    }

    pub fn figures(&mut self, now: Duration) -> Figures {
        // RandR's answer may have come since the last draw.
        self.refresh = display::refresh_interval(self.refresh);
        let budget = self.budget();
        Figures {
            frames: self.history.figures(now, budget, self.refresh),
            slowness: self.slowness.figures(now),
            watches_stalls: self.attribution.warm_since().is_some_and(|since| since <= now),
            lost_entries: self.lost_entries,
            budget,
            resources: self.sampling.as_ref().map(|sampling| sampling.means.means()),
            gpu_memory: self.ledger.as_ref().map(Ledger::total),
        }
    }
}
