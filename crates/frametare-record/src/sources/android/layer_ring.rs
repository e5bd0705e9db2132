//! Follows a layer's ring of presents, so that each is taken once and a loss is seen.
//!
//! There are two kinds. The long ring is the layer's own, has 127 rows, and is padded with zeros.
//! The short ring has the layer's part of the display's last 64 frames. It is not padded, and a
//! zero in it is a buffer that was dropped.

use std::time::Duration;

use frametare_core::{Event, Frame};

use super::{
    parse::Latency,
    stream::{DeviceClock, StreamWriter},
};

const LONG_ROWS: usize = 127;
pub const SHORT_ROWS: u32 = 64;
/// A fence that is still pending with this many frames after it never will signal.
const MAX_BEHIND_PENDING: usize = 8;

#[derive(Default)]
pub struct LayerRing {
    /// The latest present that has been taken.
    pub latest_ns: Option<i64>,
    pub is_short: bool,
    polled_at: Option<Duration>,
}

impl LayerRing {
    /// The first present of the recording in `latency` that has not been taken.
    pub fn first_new_ns(&self, latency: &Latency, clock: DeviceClock) -> Option<i64> {
        let mut presents = latency.presents_ns.iter().flatten().copied();
        presents.find(|ns| Some(*ns) > self.latest_ns && clock.at(*ns).is_some())
    }

    pub fn take(
        &mut self,
        latency: &Latency,
        clock: DeviceClock,
        writer: &mut StreamWriter,
        out: &mut Vec<Event>,
    ) {
        writer.set_budget(latency.refresh);
        if self.has_overrun(latency, clock) {
            writer.report_overrun(None, clock.now, out);
            self.latest_ns = None;
        }
        self.polled_at = Some(clock.now);
        self.is_short |= (1..LONG_ROWS).contains(&latency.rows);

        // A present that is pending comes with the next poll, and those after it wait with it.
        let presents = &latency.presents_ns;
        let tail = presents.len().saturating_sub(MAX_BEHIND_PENDING);
        let settled = (presents.iter().enumerate())
            .take_while(|(index, present)| present.is_some() || *index < tail);
        let mut is_after_hole = false;
        for (_, present) in settled {
            let was_after_hole = std::mem::replace(&mut is_after_hole, present.is_none());
            let Some(present) = present.filter(|ns| Some(*ns) > self.latest_ns) else { continue };
            let before = self.latest_ns.replace(present);
            let before = before.filter(|before| !was_after_hole && clock.at(*before).is_some());
            let time = before.map(|before| Duration::from_nanos(present.abs_diff(before)));
            if let Some(at) = clock.at(present) {
                writer.push(Frame { at, time, ..Frame::default() }, Vec::new(), out);
            }
        }
    }

    /// Whether frames of the recording may have left the ring unread.
    fn has_overrun(&self, latency: &Latency, clock: DeviceClock) -> bool {
        let mut presents = latency.presents_ns.iter().flatten();
        let starts_after_gap = (presents.next())
            .is_some_and(|&ns| self.latest_ns < Some(ns) && clock.is_after_start(ns));
        let may_be_full = if latency.rows >= LONG_ROWS {
            // The present that was read last would be there still, unless the ring had turned.
            self.latest_ns.is_some() || latency.presents_ns.len() == latency.rows
        } else {
            // Other layers' frames turn this ring too, so only the time that has passed can tell.
            let unread = self.polled_at.map(|at| clock.now.saturating_sub(at));
            latency.rows >= SHORT_ROWS as usize || unread > Some(latency.refresh * SHORT_ROWS)
        };
        starts_after_gap && may_be_full
    }
}
