//! What one monitor knows: its window's frames and the process's resources.

use std::time::Duration;

use frametare_core::{
    Activity, Attribution, Finding, FrameFigures, FrameHistory, Presenter, ResourceMeans,
    Resources, SlownessFigures, SlownessHistory, UNKNOWN_DISPLAY_BUDGET,
};
use frametare_ledger::{Ledger, Totals};
use gpui::WindowId;

use crate::{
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
    /// Late frames and stalls that the app has not been told of, if it wants to be.
    pub untold: Option<Vec<Finding>>,
    pub fixed_budget: Option<Duration>,
    /// One refresh of the window's display, where the platform reports it.
    pub refresh: Option<Duration>,
    pub show_resources: bool,
    pub resource_interval: Duration,
    pub ledger: Option<Ledger>,
    pub hud_frames: u64,
    pub lost_entries: u64,
    shown_at: Duration,
    sampling: Option<(Subscription, ResourceMeans)>,
}

impl Meter {
    pub fn new(window: WindowId, refresh: Option<Duration>) -> Self {
        Self {
            window,
            history: FrameHistory::new(120),
            attribution: Attribution::default(),
            slowness: SlownessHistory::default(),
            untold: None,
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

    /// The monitor has come on screen.
    pub fn start(&mut self, now: Duration) {
        self.history.start_watching(now);
        self.shown_at = now;
        let subscription = self.show_resources.then(|| Subscription::start(self.resource_interval));
        self.sampling =
            subscription.flatten().map(|subscription| (subscription, ResourceMeans::default()));
    }

    /// The monitor has left the screen.
    pub fn stop(&mut self) {
        self.sampling = None;
        self.history.note_gap();
        self.attribution.take(&Activity::Lost(0), |_| None);
    }

    pub fn hear(&mut self, event: Event) {
        if let (Event::Presented { presenter, draw_start, at, .. }, Some((_, means))) =
            (event, &mut self.sampling)
        {
            means.note_frame(presenter, draw_start, at);
        }
        match event {
            Event::Drawn { window, .. } | Event::Presented { window, .. }
                if window != self.window => {}
            Event::Drawn { draw, refresh, .. } => {
                self.refresh = refresh;
                self.history.push_draw(draw);
            }
            Event::Presented { presenter: Presenter::App, at, .. } => self.history.push_present(at),
            Event::Presented { presenter: Presenter::Meter, .. } => self.hud_frames += 1,
            Event::Lost(entries) => {
                self.lost_entries += entries;
                self.history.note_gap();
            }
        }
    }

    pub fn study(&mut self, activity: &Activity) {
        let own = self.window.as_u64();
        let Some(finding) = self.attribution.take(activity, |_| self.fixed_budget) else { return };
        let is_slow = match finding {
            Finding::Frame { window, .. } if window != own => {
                return self.attribution.close(window);
            }
            Finding::Frame { warm_up: true, .. } => return,
            // What held it up may have come while nobody was listening.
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
        self.untold.iter_mut().filter(|_| is_slow).for_each(|untold| untold.push(finding));
    }

    /// Takes in the samples that have arrived. Let the feed catch up first.
    pub fn collect_samples(&mut self, feed: &Feed) {
        if let Some((subscription, means)) = &mut self.sampling {
            subscription.deliver(feed, means);
        }
    }

    pub fn resources_moved_from(&self, shown: &Resources) -> bool {
        self.sampling.as_ref().is_some_and(|(_, means)| means.moved_from(shown))
    }

    pub fn figures(&mut self, now: Duration) -> Figures {
        let budget = self.budget();
        Figures {
            frames: self.history.figures(now, budget, self.refresh),
            slowness: self.slowness.figures(now),
            watches_stalls: self.attribution.warm_since().is_some_and(|since| since <= now),
            lost_entries: self.lost_entries,
            budget,
            resources: self.sampling.as_ref().map(|(_, means)| means.means()),
            gpu_memory: self.ledger.as_ref().map(Ledger::total),
        }
    }
}
