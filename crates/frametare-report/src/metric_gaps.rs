//! Why a phone's metric has no value for a time.

use std::{ops::Range, time::Duration};

use frametare_core::{
    Metric, MetricAccumulator, NoteKind, Outline, Owner, PublishInterval, RecordKinds, Sample,
    Sampling, stats::seconds,
};
use itertools::{Itertools, chain};
use serde::Serialize;

/// For each metric.
const MAX_GAPS: usize = 300;
/// Losses are merged for this long, and a device takes about as long to give its first value again.
const SLACK: Duration = Duration::from_secs(1);

/// What kept the samples away. Of two that both hold, the earlier one here is the more exact.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum GapReason {
    Unreadable,
    Repeated,
    DeviceAway,
    AppGone,
}

impl GapReason {
    pub fn words(self) -> &'static str {
        match self {
            Self::Unreadable => "the device's samples could not be read",
            Self::Repeated => "the device repeated an old sample",
            Self::DeviceAway => "the device was disconnected",
            Self::AppGone => "the app was not running",
        }
    }
}

/// Slots with no value, whose reason is known.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub(crate) struct MetricGap {
    pub from_s: f64,
    pub to_s: f64,
    pub reason: GapReason,
}

/// When one metric's samples came with a key that had not risen.
#[derive(Default)]
pub(crate) struct Repeats {
    highest: Option<(u32, i64)>,
    times: Vec<Range<Duration>>,
}

impl Repeats {
    #[inline]
    pub fn push(&mut self, sample: &Sample) {
        let (key, at) = (Some((sample.epoch, sample.key)), sample.arrived);
        let has_room = self.times.len() < MAX_GAPS;
        match self.times.last_mut() {
            _ if key > self.highest => self.highest = key,
            Some(last) if at.saturating_sub(last.end) <= 2 * SLACK => last.end = at,
            _ if has_room => self.times.push(at..at),
            _ => {}
        }
    }
}

/// The gaps of `metric` among `slots`.
pub(crate) fn find(
    outline: &Outline,
    metric: &Metric,
    (values, repeats): (&MetricAccumulator, &Repeats),
    slots: Range<u64>,
) -> Vec<MetricGap> {
    if metric.sampling != Sampling::Regular
        || metric.owner == Owner::Recorder
        || !outline.info.origin.is_phone()
    {
        return Vec::new();
    }
    let interval = outline.info.interval;
    let losses = outline.losses.iter().filter(|loss| loss.kinds == RecordKinds::DEVICE_SAMPLES);
    let exits = absences(outline, NoteKind::AppGone).filter(|_| metric.owner == Owner::App);
    let reasons = chain!(
        losses.map(|loss| (GapReason::Unreadable, loss.at.saturating_sub(SLACK)..loss.at)),
        repeats.times.iter().map(|times| (GapReason::Repeated, times.clone())),
        absences(outline, NoteKind::DeviceAway).map(|times| (GapReason::DeviceAway, times)),
        exits.map(|times| (GapReason::AppGone, times)),
    );
    let reasons =
        Vec::from_iter(reasons.map(|(reason, times)| (reason, slots_touching(interval, times))));
    let runs = values.missing_runs(slots).into_iter().take(MAX_GAPS);
    let gaps = runs.flat_map(|run| explain(run, &reasons)).map(|(reason, slots)| {
        let [from_s, to_s] = [slots.start, slots.end].map(|slot| seconds(interval.start_of(slot)));
        MetricGap { from_s, to_s, reason }
    });
    let joined =
        gaps.coalesce(|one, next| match (one.reason, one.to_s) == (next.reason, next.from_s) {
            true => Ok(MetricGap { to_s: next.to_s, ..one }),
            false => Err((one, next)),
        });
    joined.take(MAX_GAPS).collect()
}

/// From each note of this kind until the device, or the app, is back.
fn absences(outline: &Outline, kind: NoteKind) -> impl Iterator<Item = Range<Duration>> {
    let notes = outline.notes.iter().enumerate().filter(move |(_, note)| note.kind == kind);
    notes.take(MAX_GAPS).map(move |(index, note)| {
        let mut returns =
            outline.notes[index..].iter().filter(|later| later.kind == NoteKind::Back);
        let back = returns.find(|back| back.pid.is_some() || kind == NoteKind::DeviceAway);
        note.at.saturating_sub(SLACK)
            ..back.map_or(outline.duration, |back| back.at.saturating_add(SLACK))
    })
}

fn slots_touching(interval: PublishInterval, times: Range<Duration>) -> Range<u64> {
    interval.slots_in(times.start)..interval.slots_in(times.end).saturating_add(1)
}

/// Cuts a run of missing slots wherever a reason begins or ends.
fn explain(run: Range<u64>, reasons: &[(GapReason, Range<u64>)]) -> Vec<(GapReason, Range<u64>)> {
    let near = reasons.iter().filter(|(_, slots)| slots.start < run.end && run.start < slots.end);
    let near = Vec::from_iter(near.take(MAX_GAPS));
    let edges = near.iter().flat_map(|(_, slots)| [slots.start, slots.end]);
    let edges = edges.map(|slot| slot.clamp(run.start, run.end)).sorted().dedup();
    let parts = edges.tuple_windows().filter_map(|(start, end)| {
        let holding = near.iter().filter(|(_, slots)| slots.contains(&start));
        Some((holding.map(|(reason, _)| *reason).min()?, start..end))
    });
    parts.collect()
}
