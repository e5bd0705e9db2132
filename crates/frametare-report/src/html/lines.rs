//! Turns the rows of a stream or a metric into lines.

use std::{sync::Arc, time::Duration};

use frametare_core::{
    Breakdown, Frame, FrameField, Missing, Origin, Outline, PublishInterval, Published,
    RecordKinds, STAGES,
    frame_field::{BLOCKED, CPU_TIME, GPU_WAIT},
    stats::{millis, seconds},
};

use super::line::{Detail, Downsampler, Points};
use crate::{StreamSummary, tables};

/// All frames of about ten minutes at 60 Hz are kept, so that a zoomed stretch has exact figures.
const FRAME_TIME_DETAIL: Detail = Detail { whole: 40_000, stretches: 6000 };
const FRAME_VALUE_DETAIL: Detail = Detail { whole: 8000, stretches: 1500 };
pub(super) const METRIC_DETAIL: Detail = Detail { whole: 4000, stretches: 1200 };
/// A line is not drawn across a longer time with no frame.
const MAX_JOINED_GAP: Duration = Duration::from_millis(500);
pub(super) const MAX_PARTS: usize = STAGES.len();

/// The parts of a frame's time, as the hooks measure them.
pub(super) static THREAD_PARTS: [(&str, FrameField); 3] =
    [("running", CPU_TIME), ("GPU wait", GPU_WAIT), ("blocked", BLOCKED)];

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
    /// The numbers of the fields of [`THREAD_PARTS`], unless the split comes from breakdowns.
    part_fields: Option<Vec<usize>>,
    /// Each with its field's number.
    fields: Vec<(usize, Downsampler)>,
    last_frame: Option<Duration>,
    /// A reader need not give a breakdown beside its frame.
    last_split: Option<Duration>,
    is_of_log: bool,
    /// When frames were found to be lost.
    losses: Vec<Duration>,
}

impl StreamDownsamplers {
    pub fn new(stream: &StreamSummary, outline: &Outline) -> Self {
        let count = stream.count;
        let fields = outline.fields.iter().enumerate();
        let own = fields.filter(|(_, field)| {
            stream.values.contains_key(&field.key()) && !tables::has_own_figure(&field.key())
        });
        let part_fields = THREAD_PARTS
            .iter()
            .map(|(_, part)| outline.fields.iter().position(|field| **field == *part));
        let losses = outline.losses.iter().filter(|loss| loss.kinds.contains(RecordKinds::FRAMES));
        Self {
            time: Downsampler::new(count, FRAME_TIME_DETAIL),
            draw: stream.draw_mean_ms.map(|_| Downsampler::new(count, FRAME_VALUE_DETAIL)),
            split: Downsampler::new(count, FRAME_VALUE_DETAIL),
            part_names: THREAD_PARTS.iter().map(|(name, _)| *name).collect(),
            part_fields: part_fields
                .collect::<Option<_>>()
                .filter(|_| stream.cpu_mean_ms.is_some()),
            fields: own
                .map(|(number, _)| (number, Downsampler::new(count, FRAME_VALUE_DETAIL)))
                .collect(),
            last_frame: None,
            last_split: None,
            is_of_log: outline.info.origin == Origin::Import,
            losses: losses.map(|loss| loss.at).collect(),
        }
    }

    pub fn push(&mut self, frame: &Frame, values: &[(usize, f64)]) {
        let at_s = seconds(frame.at);
        if let Some(last) = self.last_frame.replace(frame.at) {
            self.explain_gap(last, frame);
        }
        let value_of =
            |field: usize| values.iter().find(|(own, _)| *own == field).map(|(_, value)| *value);
        self.time.push(at_s, frame.time.map(millis));
        if let Some(draw) = &mut self.draw {
            draw.push(at_s, frame.draw.map(millis));
        }
        self.fields.iter_mut().for_each(|(field, line)| line.push(at_s, value_of(*field)));
        if let Some(fields) = &self.part_fields {
            let parts = std::array::from_fn(|part| {
                fields.get(part).and_then(|field| value_of(*field)).unwrap_or_default() as f32
            });
            self.push_split(frame.at, value_of(fields[0]).and(frame.time).map(millis), parts);
        }
    }

    fn explain_gap(&mut self, last: Duration, frame: &Frame) {
        let length = frame.at.saturating_sub(last);
        if length <= MAX_JOINED_GAP && frame.time.is_some() {
            return;
        }
        let was_lost =
            self.losses.iter().any(|at| (last..=frame.at + Duration::from_secs(1)).contains(at));
        let reason = match frame.time {
            Some(time) if time + MAX_JOINED_GAP > length && 2 * time > length => {
                "one frame took that long"
            }
            _ if was_lost => "records were dropped",
            Some(_) if self.is_of_log => "the log has no rows",
            Some(_) => "the app was idle",
            None => "the next frame has no known time",
        };
        let (from_s, to_s) = (seconds(last), seconds(frame.at));
        let others = self.draw.iter_mut().chain(self.fields.iter_mut().map(|(_, line)| line));
        for line in others.chain([&mut self.time]) {
            line.push_break(from_s.midpoint(to_s));
            line.explain_gap(from_s, to_s, reason);
        }
        self.split.explain_gap(from_s, to_s, reason);
    }

    fn push_split(&mut self, at: Duration, total_ms: Option<f64>, parts: [f32; MAX_PARTS]) {
        if let Some(last) = self.last_split.replace(at).filter(|last| *last + MAX_JOINED_GAP < at) {
            self.split.push_break(seconds(last).midpoint(seconds(at)));
        }
        self.split.push_with_parts(seconds(at), total_ms, parts);
    }

    pub fn push_breakdown(&mut self, frame: &Breakdown) {
        if self.part_fields.is_none() {
            let mut parts = [0.0; MAX_PARTS];
            self.part_names.clear();
            for (part, (name, time)) in parts.iter_mut().zip(parts_of(frame)) {
                self.part_names.push(name);
                *part = millis(time) as f32;
            }
            self.push_split(frame.at, Some(millis(frame.total())), parts);
        }
    }

    pub fn finish(self, outline: &Outline) -> StreamLines {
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

/// A slot's point is at its end.
pub(super) fn push_slot(line: &mut Downsampler, published: &Published, interval: PublishInterval) {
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
        line.explain_gap(from_s, to_s, reason);
    }
}
