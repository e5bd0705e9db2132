//! Takes the meter's weight off the frames of one window.
//!
//! A toolkit counts the invalidations that it merges into a frame, but not who made them. So the
//! meter counts its own. A request belongs to the first frame drawn after it,
//! however many pile up before then, and a frame with no other invalidation is the meter's alone.

use std::{mem, time::Duration};

/// How many of a window's first frames are left out: they fill caches and compile shaders.
pub const WARM_UP_FRAMES: u32 = 8;

/// One draw of a window, as the toolkit timed it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Draw {
    /// When it began.
    pub start: Duration,
    /// When it ended.
    pub end: Duration,
    /// The invalidations merged into it, the meter's included.
    pub invalidations: u64,
}

/// A draw that the app asked for, less the meter's share.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct AppDraw {
    /// When it ended.
    pub end: Duration,
    /// The app's time in it.
    pub net: Duration,
    /// The meter's time in it.
    pub tare: Duration,
    /// The app's invalidations.
    pub invalidations: u64,
}

/// Whose frame a present put on the screen.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Presenter {
    /// The app asked for it, whether or not the meter did too.
    App,
    /// Only the meter asked for it.
    Meter,
}

/// What the meter did in the draw that is under way.
#[derive(Clone, Copy, Debug)]
struct Share {
    at: Duration,
    requests: u64,
    time: Duration,
}

/// The meter's account with one window. Weigh each finished draw before charging the next.
#[derive(Debug, Default)]
pub struct Tare {
    waiting_requests: u64,
    last_request_at: Duration,
    share: Option<Share>,
    app_drew_since_present: bool,
}

impl Tare {
    /// The meter invalidated the window at `at`.
    pub fn request(&mut self, at: Duration) {
        self.last_request_at = at;
        self.waiting_requests += 1;
    }

    /// The meter spent `time` in the draw that is under way at `at`.
    pub fn charge(&mut self, at: Duration, time: Duration) {
        let share = self.share.get_or_insert(Share { at, requests: 0, time: Duration::ZERO });
        share.requests += mem::take(&mut self.waiting_requests);
        share.time += time;
    }

    /// The app's part of a finished draw, or `None` if only the meter asked for it.
    pub fn weigh(&mut self, draw: Draw) -> Option<AppDraw> {
        // A share from before this draw belongs to one that the toolkit never reported.
        let (requests, tare) = match self.share.take().filter(|share| share.at >= draw.start) {
            Some(share) => (share.requests, share.time),
            // The meter was hidden between its request and this draw.
            None if self.last_request_at <= draw.start => {
                (mem::take(&mut self.waiting_requests), Duration::ZERO)
            }
            None => (0, Duration::ZERO),
        };
        if requests > 0 && draw.invalidations <= requests {
            return None;
        }
        self.app_drew_since_present = true;
        Some(AppDraw {
            end: draw.end,
            net: draw.end.saturating_sub(draw.start).saturating_sub(tare),
            tare,
            invalidations: draw.invalidations - requests,
        })
    }

    /// Whose frame the present that just happened showed. One present can follow several draws.
    pub fn present(&mut self) -> Presenter {
        if mem::take(&mut self.app_drew_since_present) { Presenter::App } else { Presenter::Meter }
    }
}
