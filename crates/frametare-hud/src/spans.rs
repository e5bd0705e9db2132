//! What the main thread did lately, as nested spans of time.

use std::{collections::VecDeque, ops::Range, time::Duration};

use frametare_core::{Cause, Stall};

use crate::activity::{LiveCause, LiveStall};

const MAX_SPANS: usize = 512;

pub(crate) struct Span {
    cause: LiveCause,
    pub during: Range<Duration>,
    /// The span's self time, which excludes nested spans.
    own: Duration,
    /// The time that does not count towards an enclosing stall: draws, presents, and stalls already
    /// reported.
    exempt: Duration,
    has_parent: bool,
    /// The window's id, if the span is one of the app's draws.
    pub window: Option<u64>,
}

impl Span {
    /// The part of the span's self time that falls in `wait`, assuming that it is spread evenly over the
    /// span.
    pub fn self_time_in(&self, wait: &Range<Duration>) -> Duration {
        let overlap = length(&(self.during.start.max(wait.start)..self.during.end.min(wait.end)));
        let whole = length(&self.during).as_nanos().max(1);
        Duration::from_nanos_u128(self.own.as_nanos() * overlap.as_nanos() / whole)
    }
}

/// The latest spans, in the order in which they ended.
#[derive(Default)]
pub(crate) struct Spans {
    spans: VecDeque<Span>,
    /// Spans that ended before this time may be missing from `spans`.
    known_from: Duration,
    /// Whether entries were lost just before the next span.
    has_gap: bool,
    lost_until: Option<Duration>,
}

impl Spans {
    /// Notes that entries were lost before the next span.
    pub fn note_gap(&mut self) {
        self.has_gap = true;
    }

    pub fn has_loss_after(&self, time: Duration) -> bool {
        self.has_gap || self.lost_until.is_some_and(|until| until > time)
    }

    /// The newest comes first.
    pub fn ending_after(&self, time: Duration) -> impl Iterator<Item = &Span> + Clone {
        self.spans.iter().rev().take_while(move |span| span.during.end > time)
    }

    pub fn add_small_tasks(&mut self, during: Range<Duration>, total: Duration) {
        self.add(Cause::SmallTasks, during, total, Duration::ZERO, None);
    }

    /// Adds a draw or a present. `window` is given only for one of the app's draws.
    pub fn add_frame_part(
        &mut self,
        cause: LiveCause,
        during: Range<Duration>,
        window: Option<u64>,
    ) {
        let whole = length(&during);
        self.add(cause, during, whole, whole, window);
    }

    /// Adds a task, an action or an input handler. Returns it as a stall if it blocked the thread
    /// for `stall_threshold`. Without a threshold, nothing is a stall.
    pub fn add_work(
        &mut self,
        cause: LiveCause,
        during: Range<Duration>,
        stall_threshold: Option<Duration>,
    ) -> Option<LiveStall> {
        let within =
            self.spans.iter_mut().rev().take_while(|span| span.during.start >= during.start);
        let mut nested = Duration::ZERO;
        let mut exempt = Duration::ZERO;
        for child in within.filter(|span| !span.has_parent) {
            child.has_parent = true;
            nested += length(&child.during);
            exempt += child.exempt;
        }
        // Count only the part for which all spans are known: before that, the thread may have been
        // drawing.
        let blocked =
            length(&(during.start.max(self.known_from)..during.end)).saturating_sub(exempt);
        let is_stall =
            !self.has_gap && stall_threshold.is_some_and(|threshold| blocked >= threshold);
        let stall = is_stall.then_some(Stall { at: during.end, length: blocked, cause });
        let whole = length(&during);
        let exempt = if is_stall { whole } else { exempt };
        self.add(cause, during, whole.saturating_sub(nested), exempt, None);
        stall
    }

    fn add(
        &mut self,
        cause: LiveCause,
        during: Range<Duration>,
        own: Duration,
        exempt: Duration,
        window: Option<u64>,
    ) {
        if std::mem::take(&mut self.has_gap) {
            self.known_from = during.end;
            self.lost_until = Some(during.end);
        }
        if self.spans.len() == MAX_SPANS
            && let Some(oldest) = self.spans.pop_front()
        {
            self.known_from = self.known_from.max(oldest.during.end);
        }
        self.spans.push_back(Span { cause, during, own, exempt, has_parent: false, window });
    }
}

pub(crate) fn length(during: &Range<Duration>) -> Duration {
    during.end.saturating_sub(during.start)
}

/// The cause that took at least half of a frame's wait, or [`Cause::Unattributed`] if none did.
pub(crate) fn dominant_cause<'a>(
    spans: impl Iterator<Item = &'a Span> + Clone,
    wait: &Range<Duration>,
    waited: Duration,
) -> LiveCause {
    // A weighted Boyer-Moore majority vote: only the final leader can have half, and a second pass
    // checks that it does.
    let mut leader = Cause::Unattributed;
    let mut lead = Duration::ZERO;
    for span in spans.clone() {
        match span.self_time_in(wait) {
            share if span.cause == leader => lead += share,
            share if share > lead => (leader, lead) = (span.cause, share - lead),
            share => lead -= share,
        }
    }
    let total: Duration =
        spans.filter(|span| span.cause == leader).map(|span| span.self_time_in(wait)).sum();
    if total * 2 < waited { Cause::Unattributed } else { leader }
}
