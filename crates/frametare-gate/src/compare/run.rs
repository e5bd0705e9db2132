//! What a comparison needs of one recording.

use std::{
    collections::{BTreeMap, BTreeSet},
    hash::{DefaultHasher, Hash, Hasher},
    ops::RangeInclusive,
    time::Duration,
};

use frametare_core::{
    Frame, FrameStats, MetricStats, Recording, Series, Timing, Unit,
    metric::{self, KindMetric},
};
use frametare_report::{Span, SpanError, warnings};

use crate::{Scope, check::unsoundness, figure::Dimension};

/// A run is cut into this many blocks at least, and into twice as many if they are still 10 s long.
const BLOCKS: u32 = 5;

const FRAME_TIME: &str = "kind of frame time";

type Read = fn(&FrameStats) -> Option<f64>;
const FRAME_FIGURES: [(&str, Read); 9] = [
    ("fps", |stats| stats.fps),
    ("low1_fps", |stats| stats.low1_fps),
    ("mean_ms", |stats| stats.mean_ms),
    ("p50_ms", |stats| stats.p50_ms),
    ("p95_ms", |stats| stats.p95_ms),
    ("p99_ms", |stats| stats.p99_ms),
    ("stutter_pct", |stats| stats.stutter_pct),
    ("draw_mean_ms", |stats| stats.draw_mean_ms),
    ("draw_p95_ms", |stats| stats.draw_p95_ms),
];

/// The details that should be the same on both sides, with what to call each.
const SETTINGS: [(&str, &str); 15] = [
    ("host", "machine"),
    ("cpu", "CPU"),
    ("cpu_threads", "number of CPU threads"),
    ("memory_bytes", "machine's memory"),
    ("os", "system"),
    ("kernel", "kernel"),
    ("device", "device"),
    ("device_udid", "device's UDID"),
    ("app", "app"),
    ("policy", "sampling policy"),
    ("source_interval_ns", "source interval, in ns"),
    ("duration_limit_ns", "duration, in ns"),
    ("metrics", "choice of metrics"),
    ("log_format", "kind of log"),
    ("tool_version", "recorder's version"),
];

/// One recording's figures, whole and in blocks.
#[derive(Clone, Debug)]
pub struct Run {
    pub(super) name: String,
    pub(super) figures: Vec<Measured>,
    pub(super) setting: Setting,
    pub(super) warnings: Vec<String>,
    /// The same for a copy of it, or for a log and its import.
    pub(super) identity: u64,
    /// Whether it is whole: sealed, unaltered, with nothing dropped, and with the stream that was asked for.
    pub(super) is_sound: bool,
}

#[derive(Clone, Debug)]
pub(super) struct Measured {
    pub name: String,
    pub dimension: Dimension,
    pub higher_is_better: Option<bool>,
    pub value: f64,
    /// Empty unless every block has the figure.
    pub blocks: Vec<f64>,
}

/// The machine, the device and the settings of a recording.
#[derive(Clone, Debug)]
pub(crate) struct Setting(BTreeMap<&'static str, String>);

impl Setting {
    pub fn of(recording: &Recording) -> Self {
        let info = &recording.info;
        let details = SETTINGS
            .into_iter()
            .filter_map(|(key, name)| Some((name, info.details.get(key)?.clone())));
        let own = [
            ("origin", info.origin.name().into()),
            ("interval", format!("{:?}", info.interval.get())),
        ];
        Self(details.chain(own).collect())
    }
}

/// A warning for each setting that is not the same in all.
pub(crate) fn differences(base: &[&Setting], new: &[&Setting]) -> Vec<String> {
    let names: BTreeSet<_> = base.iter().chain(new).flat_map(|setting| setting.0.keys()).collect();
    let warnings = names.into_iter().filter_map(|name| {
        let [base, new] = [base, new].map(|side| {
            let values: BTreeSet<_> =
                side.iter().map(|it| it.0.get(name).map_or("none", String::as_str)).collect();
            Vec::from_iter(values)
        });
        (base != new || base.len() > 1).then(|| {
            format!(
                "the runs differ in their {name}: {} against {}",
                base.join(" and "),
                new.join(" and ")
            )
        })
    });
    warnings.collect()
}

impl Run {
    /// The figures of `scope`, less its `first_slots`.
    pub fn of(name: &str, recording: &Recording, scope: &Scope) -> Result<Self, SpanError> {
        let span = Span::between(recording, scope.from.as_deref(), scope.to.as_deref())?;
        let (span, mut identity) = (span.range(), DefaultHasher::new());
        let mut run = Self {
            name: name.into(),
            figures: Vec::new(),
            setting: Setting::of(recording),
            warnings: warnings(recording),
            identity: 0,
            is_sound: unsoundness(recording).is_none() && recording.dropped.is_empty(),
        };

        let streams = recording
            .streams
            .iter()
            .filter(|it| scope.stream.as_ref().is_none_or(|name| *name == it.stream.name));
        let streams = streams.map(|it| {
            (it, Vec::from_iter(it.frames.iter().filter(|frame| span.contains(&frame.at))))
        });
        match streams.rev().max_by_key(|(_, frames)| frames.len()) {
            Some((stream, frames)) => {
                run.setting.0.insert(FRAME_TIME, stream.stream.timing.name().into());
                frames.iter().for_each(|frame| (frame.at, frame.time).hash(&mut identity));
                run.add_frames(stream.stream.timing, &frames);
            }
            None => run
                .warnings
                .extend(scope.stream.as_ref().map(|name| format!("it has no stream {name:?}"))),
        }
        let mut metrics: Vec<_> = recording.metrics.iter().collect();
        metrics.sort_by_key(|series| &series.metric.name);
        for series in metrics {
            series
                .samples
                .iter()
                .for_each(|(_, it)| (it.arrived, it.value.to_bits()).hash(&mut identity));
            run.add_metric(series, recording, span);
        }
        run.is_sound &= scope.stream.is_none() || run.setting.0.contains_key(FRAME_TIME);
        run.identity = identity.finish();
        Ok(run)
    }

    fn add_frames(&mut self, timing: Timing, frames: &[&Frame]) {
        // From the first frame that counts, so that an app's start-up is no empty block.
        let counted: Vec<_> = frames.iter().copied().filter(|frame| !frame.warm_up).collect();
        let length = counted
            .first()
            .zip(counted.last())
            .map(|(first, last)| last.at.saturating_sub(first.at));
        let blocks = parts(counted.len() as u64, length.unwrap_or_default());
        let blocks: Vec<_> = blocks
            .map(|(from, to)| {
                FrameStats::of_stream(timing, counted[from as usize..to as usize].iter().copied())
            })
            .collect();
        let whole = FrameStats::of_stream(timing, counted.iter().copied());
        for (key, read) in FRAME_FIGURES {
            self.figures.extend(read(&whole).map(|value| Measured {
                name: format!("frames.{key}"),
                dimension: Dimension::of_key(key),
                higher_is_better: Some(key.ends_with("fps")),
                value,
                blocks: blocks.iter().map(read).collect::<Option<_>>().unwrap_or_default(),
            }));
        }
    }

    fn add_metric(
        &mut self,
        series: &Series,
        recording: &Recording,
        span: &RangeInclusive<Duration>,
    ) {
        let (name, unit, interval) =
            (&series.metric.name, series.metric.unit, recording.info.interval);
        // The recorder's own cost is not the app's.
        if name.starts_with("recorder.") || KindMetric::parse(name).is_some() {
            return;
        }
        // Memory steps up once and stays, so its start-up would weigh on a mean.
        let (key, read): (_, fn(MetricStats) -> _) = if unit == Unit::Bytes {
            ("median", |stats| stats.median)
        } else {
            ("mean", |stats| stats.mean)
        };
        let slots = interval.slots_within(span);
        let count = slots.end.saturating_sub(slots.start);
        let blocks = parts(count, interval.start_of(count)).map(|(from, to)| {
            read(MetricStats::of(
                series,
                interval,
                &(interval.start_of(slots.start + from)..=interval.start_of(slots.start + to)),
            ))
        });
        self.figures.extend(read(MetricStats::of(series, interval, span)).map(|value| Measured {
            name: format!("{name}.{key}"),
            dimension: Dimension::of_unit(unit),
            higher_is_better:
                metric::catalogue().any(|known| known.name == *name).then_some(unit == Unit::Fps),
            value,
            blocks: blocks.collect::<Option<_>>().unwrap_or_default(),
        }));
    }
}

/// Cuts `count` things that took `length` into blocks. There are none if each would be under a second.
fn parts(count: u64, length: Duration) -> impl Iterator<Item = (u64, u64)> {
    let blocks = match (length / BLOCKS).as_secs() {
        0 => 0,
        1..20 => u128::from(BLOCKS),
        20.. => u128::from(2 * BLOCKS),
    };
    let edge = move |block| (u128::from(count) * block / blocks) as u64;
    (0..blocks).map(move |block| (edge(block), edge(block + 1)))
}
