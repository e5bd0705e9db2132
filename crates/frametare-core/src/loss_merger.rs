//! Merges losses, so that a recording has a bounded number of them whatever its sources send.
//!
//! A merged loss has the exact count, and covers all kinds, streams and times that its parts did.
//! Losses are merged for a second at first. Stored rows cannot be changed, so past a limit that
//! time doubles again and again, and a loss then stands for the count of a longer time.

use std::time::Duration;

use crate::{Loss, RecordKinds};

const FIRST_WINDOW: Duration = Duration::from_secs(1);
/// So many rows are stored before the window grows. For frames, that is an hour of losses in every second.
const PROMPT_FRAME_ROWS: u32 = 4096;
const PROMPT_OTHER_ROWS: u32 = 256;
const ROWS_PER_DOUBLING: u32 = 64;
/// How many different losses one window keeps apart. Reasons name processes, so there can be any number.
const MAX_PENDING: usize = 32;
const MIXED_REASON: &str = "for various other reasons";

/// Losses of frames have a limit of their own, which a flood of gauges cannot use up.
#[derive(Debug)]
pub(crate) struct LossMerger {
    frames: Lane,
    others: Lane,
}

#[derive(Debug, Default)]
struct Lane {
    prompt_rows: u32,
    stored_rows: u32,
    pending: Vec<Loss>,
    /// The time of the first pending loss.
    pending_from: Duration,
    /// When the passing of time last stored any.
    stored_at: Option<Duration>,
    has_ended: bool,
}

impl LossMerger {
    pub fn new() -> Self {
        let lane = |prompt_rows| Lane { prompt_rows, ..Lane::default() };
        Self { frames: lane(PROMPT_FRAME_ROWS), others: lane(PROMPT_OTHER_ROWS) }
    }

    /// Returns the earlier losses that are to be stored now.
    pub fn push(&mut self, loss: Loss) -> Vec<Loss> {
        let is_of_frames = loss.kinds.contains(RecordKinds::FRAMES);
        if is_of_frames { self.frames.push(loss) } else { self.others.push(loss) }
    }

    /// The losses that are to be stored by `now`. The first call gives all.
    pub fn take_due(&mut self, now: Duration) -> impl Iterator<Item = Loss> + use<> {
        self.frames.take_due(now).into_iter().chain(self.others.take_due(now))
    }

    /// All losses that are left. Any that follow are due at once.
    pub fn take_at_end(&mut self) -> impl Iterator<Item = Loss> + use<> {
        (self.frames.has_ended, self.others.has_ended) = (true, true);
        self.frames.take().into_iter().chain(self.others.take())
    }
}

impl Lane {
    fn push(&mut self, loss: Loss) -> Vec<Loss> {
        // A log is read with no passing of time, and its early losses must stay apart from its late ones.
        let is_later = loss.at.saturating_sub(self.pending_from) >= self.window();
        let due = if is_later { self.take() } else { Vec::new() };
        if self.pending.is_empty() {
            self.pending_from = loss.at;
        }
        let alike = self.pending.iter().position(|pending| {
            (pending.kinds, &pending.stream, &pending.reason)
                == (loss.kinds, &loss.stream, &loss.reason)
        });
        match self.pending.get_mut(alike.unwrap_or(MAX_PENDING - 1)) {
            Some(pending) => merge(pending, loss),
            None => self.pending.push(loss),
        }
        due
    }

    fn take_due(&mut self, now: Duration) -> Vec<Loss> {
        // Past the limit, the first loss after a quiet window is still stored at once.
        let is_due = self.has_ended
            || self.stored_rows < self.prompt_rows
            || self.stored_at.is_none_or(|at| now.saturating_sub(at) >= self.window());
        if !is_due || self.pending.is_empty() {
            return Vec::new();
        }
        self.stored_at = Some(now);
        self.take()
    }

    fn take(&mut self) -> Vec<Loss> {
        self.stored_rows = self.stored_rows.saturating_add(self.pending.len() as u32);
        std::mem::take(&mut self.pending)
    }

    fn window(&self) -> Duration {
        let doublings = self.stored_rows.saturating_sub(self.prompt_rows) / ROWS_PER_DOUBLING;
        1_u32.checked_shl(doublings).map_or(Duration::MAX, |factor| FIRST_WINDOW * factor)
    }
}

fn merge(into: &mut Loss, loss: Loss) {
    into.count = into.count.saturating_add(loss.count);
    into.kinds |= loss.kinds;
    into.at = into.at.max(loss.at);
    // `None` is less than any time, and means that none is known.
    into.since = into.since.min(loss.since);
    if into.stream != loss.stream {
        into.stream = None;
    }
    if into.reason != loss.reason {
        MIXED_REASON.clone_into(&mut into.reason);
    }
}
