//! Reports a hooked app's GPU memory while that does not change, or while the app draws nothing.
//!
//! An app's own link has a thread for this. The hooks have none, so they keep their totals in the
//! ring's levels, and send a census when those have moved.

use std::{
    collections::{HashMap, VecDeque},
    sync::atomic::Ordering::Relaxed,
    time::Duration,
};

use frametare_core::{Census, Event, Occasion, catalogue::ALL_LEDGERS};
use frametare_link::{
    memory::KEPT_CENSUSES,
    protocol::{Message, Name, Ring},
};

use crate::link::connection::Connection;

/// A level is sampled once the process has not sent its gauge for this long.
const LEVEL_INTERVAL: Duration = Duration::from_millis(350);
const MAX_EARLY_CENSUSES: usize = 1024;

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
    /// The newest first.
    censuses: VecDeque<Census>,
    /// Its bytes and its count, when they were last sampled as levels.
    idle_totals: [Option<u64>; 2],
    has_delivered: bool,
    /// Those that were kept back before any was delivered. A marker from that time has no other.
    early_censuses: Vec<Census>,
}

impl IdleLedgers {
    /// Gives a message to the connection. A census from between two frames is kept back until the app has
    /// been seen to rest there: it may be of a frame's passing objects, or of the middle of a teardown.
    pub fn take(&mut self, message: Message, now: Duration, connection: &mut Connection) {
        let event_count = connection.waiting_events().len();
        connection.take(message, now);
        if let Message::Gauge { name, .. } = message {
            self.level_times.entry(name).and_modify(|time| *time = now);
        }
        let [Event::Census(census)] = &connection.waiting_events()[event_count..] else { return };
        let Some(index) = ALL_LEDGERS.iter().position(|names| names.prefix == census.ledger) else {
            return;
        };
        let ledger = &mut self.ledgers[index];
        match census.occasion {
            Occasion::Created => ledger.open_contexts += 1,
            Occasion::Leaked => ledger.open_contexts = ledger.open_contexts.saturating_sub(1),
            occasion => {
                let census = Census::clone(census);
                connection.drop_last_event();
                ledger.censuses.truncate(KEPT_CENSUSES - 1);
                ledger.censuses.push_front(census.clone());
                if occasion != Occasion::Passing || ledger.rests_at(&census) {
                    ledger.deliver(census, connection);
                } else if !ledger.has_delivered && ledger.early_censuses.len() < MAX_EARLY_CENSUSES
                {
                    ledger.early_censuses.push(census);
                }
            }
        }
    }

    pub fn sample(&mut self, ring: &Ring, now: Duration, connection: &mut Connection) {
        let mut is_idle = [false; ALL_LEDGERS.len()];
        for (level, gauge) in ring.levels.iter().map_while(|level| Some((level, level.gauge()?))) {
            let Message::Gauge { name, unit, .. } = gauge else { continue };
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
            for (index, names) in ALL_LEDGERS.iter().enumerate().filter(|_| !is_first) {
                if let Some(part) =
                    [names.bytes, names.count].iter().position(|total| **total == *name)
                {
                    self.ledgers[index].idle_totals[part] = Some(value as u64);
                    is_idle[index] = true;
                }
            }
        }
        let idle = self
            .ledgers
            .iter_mut()
            .zip(is_idle)
            .filter(|(ledger, is_idle)| *is_idle && ledger.open_contexts > 0);
        for (ledger, _) in idle {
            let Some(census) = ledger.current_census() else { continue };
            let census = Census { at: now, occasion: Occasion::Passing, ..census.clone() };
            ledger.deliver(census, connection);
        }
    }
}

impl Ledger {
    fn deliver(&mut self, census: Census, connection: &mut Connection) {
        let early = std::mem::take(&mut self.early_censuses);
        // Only a later census of live objects keeps the last of these from passing for the end.
        if matches!(census.occasion, Occasion::Passing | Occasion::Frame) {
            early.into_iter().for_each(|early| connection.add_event(Event::Census(early.into())));
            self.has_delivered = true;
        }
        connection.add_event(Event::Census(census.into()));
    }

    fn rests_at(&self, census: &Census) -> bool {
        self.idle_totals == [census.bytes, census.count].map(Some)
    }

    /// The census with the totals of now, or else the last one if it is close to them.
    fn current_census(&self) -> Option<&Census> {
        let is_close = |last: &&Census| {
            self.idle_totals[0].is_some_and(|bytes| last.bytes.abs_diff(bytes) <= bytes / 16)
        };
        self.censuses
            .iter()
            .find(|census| self.rests_at(census))
            .or(self.censuses.front().filter(is_close))
    }
}
