//! Which zone explains a hitch.

use std::time::Duration;

use frametare_core::{Cause, Hitch, Outline};
use itertools::Itertools;

/// One zone's time on one thread, within a hitch.
struct Share {
    zone: usize,
    thread: usize,
    time: Duration,
    usual: Duration,
    count: u64,
    end: Duration,
}

/// The innermost zone that grew by half of the hitch's excess or more, with its thread's name.
/// `thread_id` is the thread that the stacks point to.
pub(super) fn find(
    hitch: &Hitch,
    thread_id: Option<u32>,
    outline: &Outline,
) -> Option<(String, String)> {
    // Whatever zone was open then looks slow, and is not to blame.
    if matches!(
        hitch.cause,
        Some(Cause::GpuOrDisplay | Cause::Gpu | Cause::Display | Cause::NoFreeCore)
    ) {
        return None;
    }
    let (start, all) = (hitch.at.saturating_sub(hitch.time), &outline.zone_spans);
    let later = &all[all.partition_point(|span| span.to <= start)..];
    // The frame was not waiting for a zone that ended long after it.
    let last_end = hitch.at.saturating_add(hitch.time.saturating_sub(hitch.excess));
    let during =
        later.iter().take_while(|span| span.to <= last_end).filter(|span| span.from < hitch.at);
    let shares = during.into_group_map_by(|span| (span.zone, span.thread)).into_iter().map(
        |((zone, thread), spans)| {
            let overlaps = spans.iter().map(|span| {
                span.to.min(hitch.at).saturating_sub(span.from.max(start)).min(span.time)
            });
            Share {
                zone,
                thread,
                time: overlaps.fold(Duration::ZERO, Duration::saturating_add),
                usual: spans[0].usual,
                count: spans.iter().map(|span| span.count).fold(0, u64::saturating_add),
                end: spans[spans.len() - 1].to,
            }
        },
    );
    let excess = hitch.excess.saturating_sub(hitch.core_wait.unwrap_or_default());
    let explaining = shares.filter(|share| {
        share.time.saturating_sub(share.usual) >= excess / 2 && !share.is_background(hitch)
    });
    // An inner zone takes less time than those around it.
    let innermost = explaining
        .into_grouping_map_by(|share| share.thread)
        .min_by_key(|_, share| (share.time, share.end, share.zone));
    // A thread that waits for another leaves its zone after that has.
    let first = innermost.into_values().min_by_key(|share| {
        (Some(outline.threads[share.thread].id) != thread_id, share.end, share.zone)
    })?;
    Some((outline.zones[first.zone].to_string(), outline.threads[first.thread].name.clone()))
}

impl Share {
    /// Work that goes on all the time fills a long frame as it fills a short one.
    fn is_background(&self, hitch: &Hitch) -> bool {
        let usual_share = self.usual.div_duration_f64(hitch.time.saturating_sub(hitch.excess));
        self.count > 2 && self.time.div_duration_f64(hitch.time) <= 1.5 * usual_share
    }
}
