//! Says what each gap of one stream was.

use std::{cell::OnceCell, time::Duration};

use super::stretches::{Activity, FREEZE, MIN_STALL, Stretch, Timeline, UnknownCause};
use crate::{
    IdleEvidence, MAX_WATCH_SILENCE, NoteKind, Outline, RecordKinds, Stream, Timing, WatchedSpan,
};

/// A hang that the recording cuts off is longer than what was seen of it. So this much is enough, from a
/// stream that had drawn steadily: for twice as long, and at several frames in such a time.
const HANG: Duration = Duration::from_millis(1500);
const HANG_INTERVALS: u32 = 4;

/// From and to.
type Times = (Duration, Duration);

#[derive(Clone, Copy, Debug)]
pub(super) struct Gap {
    pub from: Duration,
    pub to: Duration,
    pub kind: GapKind,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum GapKind {
    /// The next frame was not asked for until its end.
    Rest,
    /// It is one frame's time.
    Frame,
    /// It is in no frame's time.
    Untimed,
}

pub(super) struct LastFrame {
    pub at: Duration,
    /// The time since the first.
    pub drawn: Duration,
    pub mean_interval: Duration,
}

pub(super) struct GapReader<'a> {
    outline: &'a Outline,
    stream: &'a Stream,
    rests: Vec<Times>,
    /// The times in which its window closed, the latest first. It may have drawn in them.
    unread: Vec<Times>,
    /// When the main thread was watched and not in a long stall.
    watched: OnceCell<Vec<Times>>,
    timeline: Timeline,
}

impl<'a> GapReader<'a> {
    pub fn new(outline: &'a Outline, stream: &'a Stream, mut rests: Vec<Times>) -> Self {
        rests.sort();
        let closings = outline
            .losses
            .iter()
            .filter(|loss| !loss.is_certain() && loss.stream.as_ref() == Some(&stream.name));
        let unread = closings.rev().filter_map(|loss| Some((loss.since?, loss.at))).collect();
        Self {
            outline,
            stream,
            rests,
            unread,
            watched: OnceCell::new(),
            timeline: Timeline::default(),
        }
    }

    pub fn finish(self) -> Timeline {
        self.timeline
    }

    /// Returns what was added. Stretches never overlap, whatever a file says.
    pub fn add(&mut self, stretch: Stretch) -> Option<Stretch> {
        let stretches = &mut self.timeline.stretches;
        let from = stretches.last().map_or(stretch.from, |last| last.to.max(stretch.from));
        let stretch = Some(Stretch { from, ..stretch }).filter(|stretch| stretch.to > from)?;
        stretches.push(stretch);
        Some(stretch)
    }

    fn add_times(&mut self, (from, to): Times, activity: Activity) -> Option<Stretch> {
        if activity == Activity::Idle {
            while let Some(unread) = self.unread.pop_if(|unread| unread.0 < to) {
                let (began, ended) = (unread.0.max(from), unread.1.min(to));
                self.add(Stretch { from, to: began, activity });
                self.add(Stretch {
                    from: began,
                    to: ended,
                    activity: Activity::Unknown(UnknownCause::WindowClosed),
                });
            }
        }
        self.add(Stretch { from, to, activity })
    }

    pub fn read_gap(&mut self, &Gap { from, to, kind }: &Gap) {
        let activity = match kind {
            GapKind::Rest => {
                let is_observed = self.stream.idle_evidence == IdleEvidence::Observed;
                if is_observed || (to - from > FREEZE && self.has_seen_waits_before(to)) {
                    self.read_waits_before_frame((from, to));
                }
                Activity::Idle
            }
            GapKind::Frame if self.stream.idle_evidence != IdleEvidence::None => Activity::Frozen,
            GapKind::Frame => Activity::Unknown(UnknownCause::IdleNotSeen),
            GapKind::Untimed if self.may_have_lost_frames((from, to)) => {
                Activity::Unknown(UnknownCause::RecordsLost)
            }
            GapKind::Untimed => Activity::Unknown(UnknownCause::NotRecorded),
        };
        self.add_times((from, to), activity);
    }

    /// When the first rest of at least this length began, if that was before `time`.
    pub fn first_rest_before(&self, time: Duration, least: Duration) -> Option<Duration> {
        let mut early = self.rests.iter().take_while(|(from, _)| *from < time);
        early.find(|(from, to)| to.saturating_sub(*from) >= least).map(|(from, _)| *from)
    }

    /// A first frame has no time, so long work for it is a stall.
    pub fn read_waits_before_first_frame(&mut self, times: Times) {
        let (from, to) = self.read_waits_before_frame(times);
        if (MIN_STALL..=FREEZE).contains(&(to - from)) {
            self.timeline.stalls.push(Stretch { from, to, activity: Activity::Drawing });
        }
    }

    /// Adds the idle times and the freezes of a time that a frame ends. Returns the time after the last idle one.
    fn read_waits_before_frame(&mut self, times: Times) -> Times {
        let last = self.add_seen_waits(times);
        if last.1 - last.0 > FREEZE {
            self.add_times(last, Activity::Frozen);
        }
        last
    }

    /// Reads the time after the last frame. Some stream of its process drew or was idle until `process_until`.
    pub fn read_end(&mut self, last: &LastFrame, process_until: Duration) {
        let (outline, stream) = (self.outline, self.stream);
        self.timeline.last_frame = Some(last.at);
        let exit = outline.end_of_app(stream.pid, last.at);
        let gone_at = exit.map_or(outline.duration, |exit| exit.at).max(last.at);
        // A window that closes is over only if the app goes on without it.
        let closed_at = stream.closed_at.filter(|at| *at >= last.at && process_until > *at);
        let until = closed_at.unwrap_or(gone_at).min(gone_at);

        let silence = match self.has_seen_waits_before(until) {
            true => self.add_seen_waits((last.at, until)),
            false => (last.at, until),
        };
        if exit.is_some_and(|exit| exit.is_clean) && closed_at.is_none() {
            // A process that draws another window is not shutting down yet.
            let meanwhile = (silence.0, process_until.clamp(silence.0, silence.1));
            if meanwhile.1 - meanwhile.0 > FREEZE
                && let Some(activity) = self.silent_end(meanwhile, last, process_until)
            {
                self.add_times(meanwhile, activity);
            }
            self.timeline.shutdown = self.add_times(silence, Activity::Ended);
        } else if let Some(activity) = self.silent_end(silence, last, process_until) {
            let stretch = self.add_times(silence, activity);
            self.timeline.hang =
                stretch.filter(|stretch| stretch.counts_as_freeze() && closed_at.is_none());
        }
        self.add_times((until, outline.duration), Activity::Ended);
    }

    /// `None` if the next frame may be under way.
    fn silent_end(
        &self,
        times: Times,
        last: &LastFrame,
        process_until: Duration,
    ) -> Option<Activity> {
        let (length, stream) = (times.1 - times.0, self.stream);
        let has_seen_waits = self.has_seen_waits_before(times.1);
        let cause = match (stream.idle_evidence, stream.timing) {
            (_, Timing::FromIntendedVsync) if !self.was_unresponsive(times) => {
                return Some(Activity::Idle);
            }
            _ if self.may_have_lost_frames(times) => UnknownCause::RecordsLost,
            (IdleEvidence::None, _) => UnknownCause::IdleNotSeen,
            (_, Timing::BetweenPresentsLessRests) if !has_seen_waits => UnknownCause::IdleNotSeen,
            (IdleEvidence::Declared, _) if !has_seen_waits && process_until > times.0 + FREEZE => {
                UnknownCause::OtherWindow
            }
            (IdleEvidence::Declared, Timing::BetweenPresentsLessRests) => {
                return (length > MAX_WATCH_SILENCE).then_some(Activity::Frozen);
            }
            _ => {
                let was_steady =
                    last.drawn / 2 >= length && last.mean_interval <= length / HANG_INTERVALS;
                return (length > if was_steady { HANG } else { FREEZE })
                    .then_some(Activity::Frozen);
            }
        };
        (length > FREEZE).then_some(Activity::Unknown(cause))
    }

    /// Adds the idle times and the freezes between them. Returns the time after the last idle one.
    fn add_seen_waits(&mut self, (mut from, to): Times) -> Times {
        let waits = self.waits();
        let first = waits.partition_point(|wait| wait.1 <= from);
        let waits = Vec::from_iter(waits[first..].iter().copied().take_while(|wait| wait.0 < to));
        for (began, ended) in waits {
            let work = began.saturating_sub(from);
            if work > FREEZE {
                self.add_times((from, began), Activity::Frozen);
            } else if work >= MIN_STALL && self.stream.idle_evidence == IdleEvidence::Observed {
                self.timeline.stalls.push(Stretch { from, to: began, activity: Activity::Drawing });
            }
            let idle_from = if work < MIN_STALL { from } else { began };
            self.add_times((idle_from, ended.min(to)), Activity::Idle);
            from = from.max(ended.min(to));
        }
        (from, to)
    }

    /// Whether the source says, by this time, when the app is free.
    fn has_seen_waits_before(&self, time: Duration) -> bool {
        self.stream.idle_evidence == IdleEvidence::Observed
            || self.waits().get(1).is_some_and(|_| self.waits()[0].1 < time)
    }

    fn waits(&self) -> &[Times] {
        match (self.stream.idle_evidence, self.stream.timing) {
            (IdleEvidence::Observed, _) => &self.rests,
            (_, Timing::BetweenPresentsLessRests) => self.watched.get_or_init(|| self.free_times()),
            _ => &[],
        }
    }

    /// Empty if the main thread was never watched. Otherwise the first is the time before it was.
    fn free_times(&self) -> Vec<Times> {
        let is_own = |span: &&WatchedSpan| span.pid.is_none() || span.pid == self.stream.pid;
        let mut spans = Vec::from_iter(self.outline.watched.iter().filter(is_own));
        spans.sort_by_key(|span| span.from);
        let stalls = self.outline.stalls.iter().filter(|stall| stall.length > FREEZE);
        let mut stalls =
            Vec::from_iter(stalls.map(|stall| (stall.at.saturating_sub(stall.length), stall.at)));
        stalls.sort();
        let mut stalls = stalls.into_iter().peekable();
        let mut free = Vec::from_iter(spans.first().map(|first| (Duration::ZERO, first.from)));
        for span in spans {
            let mut from = span.from;
            while let Some((began, ended)) = stalls.next_if(|stall| stall.0 < span.to) {
                free.push((from, began.max(from)));
                from = from.max(ended);
            }
            // The thread reports only now and then, so it need not do so at the very end.
            let is_last = span.to.saturating_add(MAX_WATCH_SILENCE) >= self.outline.duration;
            free.push((from, if is_last { self.outline.duration } else { span.to }.max(from)));
        }
        free
    }

    /// A loss is noticed some time after it happens.
    fn may_have_lost_frames(&self, (from, to): Times) -> bool {
        self.outline.losses.iter().any(|loss| {
            let is_own = match self.outline.fallback_pid_of(loss) {
                Some(pid) => self.stream.fallback_pid() == Some(pid),
                None => loss.stream.as_ref().is_none_or(|name| *name == self.stream.name),
            };
            loss.kinds.contains(RecordKinds::FRAMES)
                && loss.is_certain()
                && loss.at > from
                && loss.since < Some(to)
                && is_own
        })
    }

    fn was_unresponsive(&self, (from, to): Times) -> bool {
        let mut notes = self.outline.notes.iter();
        notes.any(|note| note.kind == NoteKind::Unresponsive && (from..=to).contains(&note.at))
    }
}
