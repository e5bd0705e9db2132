//! The clock of zones. Their threads read only ticks, and the link's thread turns those into times.

use std::{
    sync::LazyLock,
    time::{Duration, Instant},
};

use crate::{
    os,
    wire::{self, AppTime},
};

/// Over a shorter time, the rate of the ticks is not exact enough.
const MIN_BASELINE: Duration = Duration::from_millis(1);
/// Over this time it is final. A later baseline could have a suspend in it.
const FINAL_BASELINE: Duration = Duration::from_millis(150);

/// `None` if the processor's ticks are used. Otherwise a tick is a nanosecond since then.
static ORIGIN: LazyLock<Option<Instant>> =
    LazyLock::new(|| (!os::has_steady_ticks()).then(Instant::now));

#[inline]
pub(crate) fn ticks() -> u64 {
    ORIGIN.map_or_else(os::ticks, |origin| wire::ns(origin.elapsed()))
}

/// One moment on both clocks.
#[derive(Clone, Copy)]
struct Moment {
    ticks: u64,
    instant: Instant,
}

impl Moment {
    /// The closest of a few tries, since the thread may lose its core in one.
    fn now() -> Self {
        let tries = [(); 3].map(|()| (ticks(), Instant::now(), ticks()));
        let closest =
            tries.into_iter().min_by_key(|(before, _, after)| after.wrapping_sub(*before));
        let (before, instant, after) = closest.expect("there are tries");
        Self { ticks: before.midpoint(after), instant }
    }
}

pub(super) struct TickRate {
    first: Moment,
    latest: Moment,
    ns_per_tick: f64,
    is_final: bool,
}

impl TickRate {
    pub fn new() -> Self {
        let first = Moment::now();
        Self { first, latest: first, ns_per_tick: 1.0, is_final: false }
    }

    /// Matches the two clocks anew.
    pub fn update(&mut self) {
        std::thread::sleep(MIN_BASELINE.saturating_sub(self.first.instant.elapsed()));
        self.latest = Moment::now();
        if !self.is_final {
            let baseline = self.latest.instant - self.first.instant;
            let ticks = self.latest.ticks.saturating_sub(self.first.ticks).max(1);
            self.ns_per_tick = baseline.as_nanos() as f64 / ticks as f64;
            self.is_final = baseline >= FINAL_BASELINE;
        }
    }

    pub fn length_ns(&self, ticks: u64) -> u64 {
        (ticks as f64 * self.ns_per_tick) as u64
    }

    /// Gives the app's time of any ticks. That time starts at `origin`.
    pub fn app_times(&self, origin: Instant) -> impl Fn(u64) -> AppTime {
        let latest = wire::time_since(origin, self.latest.instant);
        move |ticks| {
            let later = ticks.wrapping_sub(self.latest.ticks) as i64;
            latest.saturating_add((later as f64 * self.ns_per_tick) as AppTime)
        }
    }
}
