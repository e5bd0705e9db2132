//! Turns the rows of a stream or a metric into lines.

use std::{ops::RangeInclusive, sync::Arc, time::Duration};

use frametare_core::{
    Breakdown, Frame, FrameField, Missing, Outline, PartPicker, PublishInterval, Published, STAGES,
    TimeSplit,
    stats::{millis, seconds},
    timeline::{Activity, Timeline, UnknownCause},
};

use super::line::{Detail, Downsampler, GapKind, Points};
use crate::{StreamSummary, metric_gaps::MetricGap, tables};

/// All frames of about ten minutes at 60 Hz are kept, so that a zoomed stretch has exact figures.
const FRAME_TIME_DETAIL: Detail = Detail { whole: 40_000, stretches: 6000 };
const FRAME_VALUE_DETAIL: Detail = Detail { whole: 8000, stretches: 1500 };
pub(super) const METRIC_DETAIL: Detail = Detail { whole: 4000, stretches: 1200 };
/// A frame is drawn back to the one before it, unless that is this much earlier than its own start.
const MAX_JOINED_GAP: Duration = Duration::from_millis(50);
/// A shorter time with no frame gets no reason.
const MIN_EXPLAINED_GAP: Duration = Duration::from_millis(500);
pub(super) const MAX_PARTS: usize = STAGES.len();

/// The parts of a frame's time, as the hooks measure them.
pub(super) fn thread_parts(split: &TimeSplit) -> impl Iterator<Item = (&'static str, f32)> {
    let parts = [
        ("running", split.running_ms),
        ("GPU wait", split.gpu_wait_ms),
        ("blocked", split.blocked_ms),
    ];
    parts.into_iter().chain(split.core_wait_ms.map(|ms| ("waiting for a core", ms)))
}

/// The parts of a frame's time, as the HUD or Android measures them.
pub(super) fn parts_of(frame: &Breakdown) -> impl Iterator<Item = (&'static str, Duration)> {
    let [layout, prepaint, paint] = frame.phases;
    let hud_parts = [
        ("waited", frame.waited),
        ("layout", layout),
        ("prepaint", prepaint),
        ("paint", paint),
        ("present", frame.present),
    ];
    let stages = frame.stages.into_iter().flat_map(|stages| STAGES.into_iter().zip(stages));
    stages.chain(frame.stages.is_none().then_some(hud_parts).into_iter().flatten())
}

pub(super) struct StreamLines {
    pub time: Points,
    pub draw: Option<Points>,
    /// The parts of each frame's time, by name.
    pub split: Vec<(&'static str, Points)>,
    pub fields: Vec<(Arc<FrameField>, Points)>,
}

pub(super) struct StreamDownsamplers {
    time: Downsampler,
    draw: Option<Downsampler>,
    split: Downsampler<MAX_PARTS>,
    part_names: Vec<&'static str>,
    /// `None` if the split comes from breakdowns.
    picker: Option<PartPicker>,
    /// Each with its field's number.
    fields: Vec<(usize, Downsampler)>,
    last_frame: Option<Duration>,
    /// A reader need not give a breakdown beside its frame.
    last_split: Option<Duration>,
    timeline: Arc<Timeline>,
    was_launched: bool,
    span: RangeInclusive<Duration>,
}

impl StreamDownsamplers {
    pub fn new(stream: &StreamSummary, outline: &Outline, span: &RangeInclusive<Duration>) -> Self {
        let count = stream.count;
        let fields = outline.fields.iter().enumerate();
        let own = fields.filter(|(_, field)| {
            stream.values.contains_key(&field.key()) && !tables::has_own_figure(&field.key())
        });
        let example = TimeSplit {
            core_wait_ms: stream.core_wait_mean_ms.map(|ms| ms as f32),
            ..TimeSplit::default()
        };
        Self {
            time: Downsampler::new(count, FRAME_TIME_DETAIL),
            draw: stream.draw_mean_ms.map(|_| Downsampler::new(count, FRAME_VALUE_DETAIL)),
            split: Downsampler::new(count, FRAME_VALUE_DETAIL),
            part_names: thread_parts(&example).map(|(name, _)| name).collect(),
            picker: stream.cpu_mean_ms.map(|_| PartPicker::new(&outline.fields)),
            fields: own
                .map(|(number, _)| (number, Downsampler::new(count, FRAME_VALUE_DETAIL)))
                .collect(),
            last_frame: None,
            last_split: None,
            timeline: stream.timeline.clone(),
            was_launched: outline.info.was_launched(),
            span: span.clone(),
        }
    }

    pub fn push(&mut self, frame: &Frame, values: &[(usize, f64)]) {
        let at_s = seconds(frame.at);
        let (last, began) = (
            self.last_frame.replace(frame.at),
            frame.at.saturating_sub(frame.time.unwrap_or_default()),
        );
        let from = last.unwrap_or(*self.span.start());
        let reason = match frame.time {
            Some(_) => "the source has no rows",
            None => "the next frame has no known time",
        };
        self.explain(from, frame.at, began.saturating_sub(from), reason);
        if frame.time.is_some() && last.is_none_or(|last| last + MAX_JOINED_GAP < began) {
            self.lines().for_each(|line| line.push_break(seconds(began)));
        }
        let value_of =
            |field: usize| values.iter().find(|(own, _)| *own == field).map(|(_, value)| *value);
        self.time.push(at_s, frame.time.map(millis));
        if let Some(draw) = &mut self.draw {
            draw.push(at_s, frame.draw.map(millis));
        }
        self.fields.iter_mut().for_each(|(field, line)| line.push(at_s, value_of(*field)));
        if let Some(picker) = &self.picker {
            let (split, mut parts) = (picker.pick(values).split(), [0.0; MAX_PARTS]);
            parts
                .iter_mut()
                .zip(split.iter().flat_map(thread_parts))
                .for_each(|(part, (_, ms))| *part = ms);
            self.push_split(frame.at, split.and(frame.time), parts);
        }
    }

    /// All but the split.
    fn lines(&mut self) -> impl Iterator<Item = &mut Downsampler> {
        let others = self.draw.iter_mut().chain(self.fields.iter_mut().map(|(_, line)| line));
        others.chain([&mut self.time])
    }

    /// Marks the time between two frames with what the timeline says of it. If that says nothing, and the
    /// frame leaves much of the time `uncovered`, that part gets `reason`.
    fn explain(&mut self, from: Duration, to: Duration, uncovered: Duration, reason: &'static str) {
        if to.saturating_sub(from) <= MAX_JOINED_GAP {
            return;
        }
        let stretches = self.timeline.within(&(from..=to)).iter();
        let mut gaps = Vec::from_iter(stretches.filter_map(|stretch| {
            Some((
                stretch.from.max(from),
                stretch.to.min(to),
                gap_of(stretch.activity, self.was_launched)?,
            ))
        }));
        if gaps.is_empty() && uncovered > MIN_EXPLAINED_GAP {
            gaps.push((from, from + uncovered, (reason, GapKind::Unknown)));
        }
        for (from, to, (reason, kind)) in gaps {
            self.lines()
                .for_each(|line| line.explain_gap(seconds(from), seconds(to), reason, kind));
            self.split.explain_gap(seconds(from), seconds(to), reason, kind);
        }
    }

    fn push_split(&mut self, at: Duration, total: Option<Duration>, parts: [f32; MAX_PARTS]) {
        let (last, began) =
            (self.last_split.replace(at), at.saturating_sub(total.unwrap_or_default()));
        if total.is_some() && last.is_none_or(|last| last + MAX_JOINED_GAP < began) {
            self.split.push_break(seconds(began));
        }
        self.split.push_with_parts(seconds(at), total.map(millis), parts);
    }

    pub fn push_breakdown(&mut self, frame: &Breakdown) {
        if self.picker.is_none() {
            let mut parts = [0.0; MAX_PARTS];
            self.part_names.clear();
            for (part, (name, time)) in parts.iter_mut().zip(parts_of(frame)) {
                self.part_names.push(name);
                *part = millis(time) as f32;
            }
            self.push_split(frame.at, Some(frame.total()), parts);
        }
    }

    pub fn finish(mut self, outline: &Outline) -> StreamLines {
        let (last, end) = (self.last_frame.unwrap_or(*self.span.start()), *self.span.end());
        self.explain(last, end, end.saturating_sub(last), "the next frame had not come");
        let split = self.part_names.into_iter().zip(self.split.finish_with_parts().1);
        let fields = self.fields.into_iter();
        let fields = fields.map(|(field, line)| (outline.fields[field].clone(), line.finish()));
        StreamLines {
            time: self.time.finish_with_totals(),
            draw: self.draw.map(Downsampler::finish),
            split: split.filter(|(_, points)| points.has_values()).collect(),
            fields: fields.collect(),
        }
    }
}

fn gap_of(activity: Activity, was_launched: bool) -> Option<(&'static str, GapKind)> {
    let unknown = |reason| (reason, GapKind::Unknown);
    Some(match activity {
        Activity::Drawing => return None,
        Activity::Starting if was_launched => ("the app was starting", GapKind::Starting),
        Activity::Starting => ("the first frame had not come", GapKind::Starting),
        Activity::Idle => ("the app was idle", GapKind::Idle),
        Activity::Frozen => ("the app was frozen", GapKind::Frozen),
        Activity::Ended => ("the window had closed, or the app was ending", GapKind::Ended),
        Activity::Unknown(UnknownCause::RecordsLost) => unknown("records were dropped"),
        Activity::Unknown(UnknownCause::NotRecorded) => unknown("the source has no rows"),
        Activity::Unknown(UnknownCause::WindowClosed) => {
            unknown("the window closed before these frames were read")
        }
        Activity::Unknown(UnknownCause::IdleNotSeen) => {
            unknown("the app was frozen or idle, and the source cannot tell which")
        }
        Activity::Unknown(UnknownCause::OtherWindow) => unknown("the window had frozen or closed"),
    })
}

/// A slot's point is at its end.
pub(super) fn push_slot(
    line: &mut Downsampler,
    published: &Published,
    interval: PublishInterval,
    gaps: &[MetricGap],
) {
    let [from_s, to_s] = [published.slot, published.slot.saturating_add(published.slots)]
        .map(|slot| seconds(interval.start_of(slot)));
    // A value is drawn back to the point before it, so the first needs one.
    if line.is_empty() {
        line.push(from_s, published.value.ok());
    }
    line.push(to_s, published.value.ok());
    if let Err(missing) = published.value {
        let reason = match missing {
            Missing::NoSample => "no sample came",
            Missing::Stale => "the latest sample was too old",
            Missing::Invalid => "the sample was out of range",
        };
        let mut explained_s = from_s;
        let known = gaps
            .iter()
            .filter(|gap| missing == Missing::NoSample && gap.from_s < to_s && gap.to_s > from_s);
        for gap in known {
            if gap.from_s > explained_s {
                line.explain_gap(explained_s, gap.from_s, reason, GapKind::Unknown);
            }
            explained_s = gap.to_s.min(to_s);
            line.explain_gap(
                gap.from_s.max(from_s),
                explained_s,
                gap.reason.words(),
                GapKind::Unknown,
            );
        }
        if explained_s < to_s {
            line.explain_gap(explained_s, to_s, reason, GapKind::Unknown);
        }
    }
}
