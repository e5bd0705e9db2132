//! Subtracts the HUD's own draw time, the tare, from a window's frames.
//!
//! A toolkit counts the invalidations that it merges into a frame, but not who made them, so the
//! HUD counts its own. Each request belongs to the first frame drawn after it, however many
//! requests accumulate before then. A frame with no other invalidation is the HUD's alone.

use std::{mem, time::Duration};

/// How many of a window's first frames are left out: they fill caches and compile shaders.
pub const WARM_UP_FRAMES: u32 = 8;

/// One draw of a window, as the toolkit timed it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Draw {
    /// When the draw began.
    pub start: Duration,
    /// When the draw ended.
    pub end: Duration,
    /// The number of invalidations merged into the draw, including the HUD's.
    pub invalidations: u64,
}

/// A draw that the app requested, with the HUD's part separated out.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct AppDraw {
    /// When the draw ended.
    pub end: Duration,
    /// The draw's duration minus `tare`.
    pub net: Duration,
    /// The HUD's time in the draw.
    pub tare: Duration,
    /// The number of invalidations that the app made.
    pub invalidations: u64,
}

/// Whose frame a present put on the screen.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Presenter {
    /// The app requested the frame, whether or not the HUD did too.
    App,
    /// Only the HUD requested the frame.
    Meter,
}

/// The HUD's requests and time in the draw that is in progress.
#[derive(Clone, Copy, Debug)]
struct HudWork {
    at: Duration,
    requests: u64,
    time: Duration,
}

/// Tracks the HUD's requests and draw time in one window. Call [`Tare::weigh`] for each finished
/// draw before calling [`Tare::charge`] for the next.
#[derive(Debug, Default)]
pub struct Tare {
    pending_requests: u64,
    last_request_at: Duration,
    hud_work: Option<HudWork>,
    app_drew_since_present: bool,
}

impl Tare {
    /// Records that the HUD invalidated the window at `at`.
    pub fn request(&mut self, at: Duration) {
        self.last_request_at = at;
        self.pending_requests += 1;
    }

    /// Records that the HUD spent `time` in the draw that is in progress at `at`.
    pub fn charge(&mut self, at: Duration, time: Duration) {
        let hud_work =
            self.hud_work.get_or_insert(HudWork { at, requests: 0, time: Duration::ZERO });
        hud_work.requests += mem::take(&mut self.pending_requests);
        hud_work.time += time;
    }

    /// Subtracts the HUD's part from a finished draw. `None` if only the HUD requested the draw.
    pub fn weigh(&mut self, draw: Draw) -> Option<AppDraw> {
        // HUD work from before this draw belongs to a draw that the toolkit never reported.
        let (requests, tare) =
            match self.hud_work.take().filter(|hud_work| hud_work.at >= draw.start) {
                Some(hud_work) => (hud_work.requests, hud_work.time),
                // The HUD was hidden between its request and this draw.
                None if self.last_request_at <= draw.start => {
                    (mem::take(&mut self.pending_requests), Duration::ZERO)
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

    /// Records a present, and returns whose frame it showed. One present can follow several draws.
    pub fn present(&mut self) -> Presenter {
        if mem::take(&mut self.app_drew_since_present) { Presenter::App } else { Presenter::Meter }
    }
}
