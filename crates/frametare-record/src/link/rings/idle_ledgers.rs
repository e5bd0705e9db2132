//! Reports a hooked app's GPU memory while that does not change, or while the app draws nothing.
//!
//! An app's own link has a thread for this. The hooks have none, so they keep their totals in the
//! ring's levels, and send a census when those have moved.

use std::{collections::HashMap, sync::atomic::Ordering::Relaxed, time::Duration};

use frametare_core::{Census, Event, Occasion, catalogue::ALL_LEDGERS};
use frametare_link::protocol::{Message, Name, Ring};

use crate::link::connection::Connection;

/// A level is sampled once the process has not sent its gauge for this long.
const LEVEL_INTERVAL: Duration = Duration::from_millis(350);

#[derive(Default)]
pub(super) struct IdleLedgers {
    /// When each level's gauge last had a value.
    level_times: HashMap<Name, Duration>,
    /// In the order of [`ALL_LEDGERS`].
    ledgers: [Ledger; ALL_LEDGERS.len()],
}

#[derive(Default)]
struct Ledger {
    open_contexts: usize,
    latest: Option<Box<Census>>,
    /// The total when it was last sampled as a level.
    idle_bytes: Option<u64>,
}

impl IdleLedgers {
    /// Gives a message to the connection. A census from between two frames is kept back until the app
    /// has been seen to rest there: it may be of a frame's passing objects, or of the middle of a teardown.
    pub fn take(&mut self, message: Message, now: Duration, connection: &mut Connection) {
        connection.take(message, now);
        match message {
            Message::Gauge { name, .. } => {
                _ = self.level_times.entry(name).and_modify(|time| *time = now)
            }
            Message::Census { ledger, occasion, .. } => {
                let Some(index) = ALL_LEDGERS.iter().position(|names| *names.prefix == *ledger)
                else {
                    return;
                };
                let ledger = &mut self.ledgers[index];
                match (occasion, connection.last_event()) {
                    (Occasion::Created, _) => ledger.open_contexts += 1,
                    (Occasion::Leaked, _) => {
                        ledger.open_contexts = ledger.open_contexts.saturating_sub(1)
                    }
                    (_, Some(Event::Census(census)))
                        if census.occasion == occasion
                            && *census.ledger == *ALL_LEDGERS[index].prefix =>
                    {
                        ledger.latest = Some(census.clone());
                        if occasion == Occasion::Passing && ledger.idle_bytes != Some(census.bytes)
                        {
                            connection.drop_last_event();
                        }
                    }
                    _ => {}
                }
            }
            _ => {}
        }
    }

    pub fn sample(&mut self, ring: &Ring, now: Duration, connection: &mut Connection) {
        for level in &ring.levels {
            let Some(Message::Gauge { name, unit, .. }) = level.gauge() else { return };
            let value = f64::from_bits(level.value.load(Relaxed));
            let has_room = self.level_times.len() < ring.levels.len();
            if value.is_nan()
                || !self
                    .level_times
                    .get(&name)
                    .map_or(has_room, |last| now >= *last + LEVEL_INTERVAL)
            {
                continue;
            }
            let is_first = self.level_times.insert(name, now).is_none();
            let at = connection.app_time_of(now);
            connection.take(Message::Gauge { name, unit, at, value }, now);
            let index = ALL_LEDGERS.iter().position(|names| *names.bytes == *name);
            let Some(ledger) = index.filter(|_| !is_first).map(|index| &mut self.ledgers[index])
            else {
                continue;
            };
            let bytes = *ledger.idle_bytes.insert(value as u64);
            let is_current = |latest: &&Census| latest.bytes.abs_diff(bytes) <= latest.bytes / 16;
            if let Some(latest) = ledger.latest.as_deref().filter(is_current)
                && ledger.open_contexts > 0
            {
                let census = Census { at: now, occasion: Occasion::Passing, ..latest.clone() };
                connection.add_event(Event::Census(census.into()));
            }
        }
    }
}
