//! Turns the running totals that drivers keep for each client into the load of the busiest engine.

use std::{collections::HashMap, time::Instant};

/// Counters and clock are read a moment apart, so a saturated engine can read a little over 100%.
/// Above this fraction the counter must be on some other scale, and is ignored.
const MAX_PLAUSIBLE_LOAD: f64 = 1.5;

/// One client's use of one engine. Client ids are unique only within a device.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Key {
    pub device: String,
    pub engine: String,
    pub client: u64,
}

/// What a busy total is measured against.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Clock {
    /// The busy total grows by this much in a second of full load.
    PerSecond(f64),
    /// A second total, which grows as the busy one would at full load.
    #[cfg_attr(target_os = "macos", allow(dead_code))]
    Total(u64),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Counter {
    pub busy: u64,
    pub clock: Clock,
    /// How many identical engines share the counter.
    pub capacity: u64,
}

impl Counter {
    pub fn nanoseconds(busy: u64) -> Self {
        Self { busy, clock: Clock::PerSecond(1e9), capacity: 1 }
    }
}

/// Every counter of one reading. As a map, it holds a client once however often it was seen.
pub(super) type Counters = HashMap<Key, Counter>;

#[derive(Default)]
pub(super) struct BusyTracker {
    previous: Option<(Instant, Counters)>,
}

impl BusyTracker {
    /// The busiest engine since the previous call, summed over the clients that were in both.
    pub fn busiest_percent(&mut self, mut counters: Counters, now: Instant) -> Option<f64> {
        let mut loads = HashMap::<(&str, &str), f64>::new();
        if let Some((then, previous)) = &self.previous {
            for (key, before) in previous {
                let Some(counter) = counters.get_mut(key) else { continue };
                // A total may drop briefly. Keep the highest value seen until it is exceeded.
                counter.busy = counter.busy.max(before.busy);
                let full_load = match (counter.clock, before.clock) {
                    (Clock::PerSecond(rate), Clock::PerSecond(_)) => {
                        rate * (now - *then).as_secs_f64()
                    }
                    (Clock::Total(total), Clock::Total(before)) => {
                        total.saturating_sub(before) as f64
                    }
                    _ => 0.0,
                } * counter.capacity as f64;
                if full_load > 0.0 {
                    *loads.entry((&key.device, &key.engine)).or_default() +=
                        (counter.busy - before.busy) as f64 / full_load;
                }
            }
        }
        let busiest = loads.into_values().reduce(f64::max);
        self.previous = Some((now, counters));
        busiest.filter(|load| *load <= MAX_PLAUSIBLE_LOAD).map(|load| 100.0 * load.min(1.0))
    }
}
