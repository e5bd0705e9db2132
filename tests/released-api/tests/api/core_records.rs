//! `frametare-core`: records, recordings and their statistics.

use std::{
    borrow::Cow,
    collections::BTreeMap,
    ops::{Range, RangeInclusive},
    sync::Arc,
    time::Duration,
};

use frametare_core::{
    metric::{self, KindMetric, LedgerNames},
    *,
};
use serde::{Serialize, de::DeserializeOwned};

use crate::{Data, ms};

/// Matches each enum with no wildcard, and checks the names that files have for its variants.
macro_rules! names {
    ($($name:ident { $($variant:ident = $text:literal),+ })+) => {$(
        implements! { [Data + Copy + Eq + Serialize + DeserializeOwned] $name; }
        for value in [$($name::$variant),+] {
            let text: &'static str = match value { $($name::$variant => $text),+ };
            assert_eq!((value.name(), $name::from_name(text)), (text, Some(value)));
            assert_eq!(serde_json::to_value(value).unwrap(), text);
        }
    )+};
}

#[test]
fn named_enums_keep_their_variants_and_names() {
    names! {
        Occasion { Passing = "passing", Frame = "frame", Marker = "marker", End = "end", Leaked = "leaked",
            Swept = "swept", Created = "created", Peak = "peak", Exit = "exit" }
        Timing { BetweenPresents = "between_presents", BetweenPresentsLessRests = "between_presents_less_rests",
            BetweenFrameStarts = "between_frame_starts", FromIntendedVsync = "from_intended_vsync" }
        State { Sealed = "sealed", Unsealed = "unsealed", Log = "log" }
        Origin { Desktop = "desktop", Device = "device", Simulator = "simulator", Import = "import" }
        Unit { Number = "number", Count = "count", Bytes = "bytes", Percent = "percent", Milliseconds = "ms", Fps = "fps" }
        Scope { Process = "process", Device = "device" }
        Phase { Layout = "layout", Prepaint = "prepaint", Paint = "paint" }
        Missing { NoSample = "no_sample", Stale = "stale", Invalid = "invalid" }
    }
}

/// One record of each kind.
fn records() -> [Record; 11] {
    let at = ms(500);
    let metric = Arc::new(
        closed! { Metric { name: Cow<'static, str> = "entities".into(), unit: Unit = Unit::Count,
        scope: Scope = Scope::Process, min: f64 = 0.0, max: f64 = 100.0 } },
    );
    let sample = closed! { Sample { arrived: Duration = at, taken: Duration = at, epoch: u32 = 0, subject: u32 = 1,
    key: i64 = 1, value: f64 = 42.0 } };
    let stream = Arc::new(
        closed! { Stream { name: String = "window".into(), timing: Timing = Timing::BetweenPresents,
        budget: Option<Duration> = Some(ms(16)) } },
    );
    let frame = closed! { Frame { at: Duration = at, time: Option<Duration> = Some(ms(20)), requested: Option<Duration> = None,
    draw: Option<Duration> = Some(ms(4)), displayed: Option<bool> = None, warm_up: bool = false } };
    let group = closed! { Group { kind: String = "texture".into(), label: String = "atlas".into(),
    site: String = "a.rs:1".into(), count: u64 = 1, bytes: u64 = 64 } };
    let census = closed! { Census { at: Duration = at, ledger: String = "gpu.memory".into(), subject: u32 = 1,
    occasion: Occasion = Occasion::Leaked, marker: Option<String> = None, count: u64 = 1, bytes: u64 = 64,
    groups: Vec<Group> = vec![group] } };
    let policy =
        closed! { Policy { name: Cow<'static, str> = "fast".into(), requested: f64 = 5.0 } };
    let raw = closed! { RawEvent { arrived: Duration = at, channel: Cow<'static, str> = "gpu".into(), epoch: u32 = 0,
    key: Option<i64> = Some(1), fields: String = "{}".into(), policy: Option<Policy> = Some(policy) } };
    let view = closed! { ViewTime { name: String = "List".into(), own: Duration = ms(3), phase: Phase = Phase::Paint,
    began: Duration = ms(4), length: Duration = ms(3) } };
    let breakdown = closed! { Breakdown { at: Duration = at, drawn: Duration = ms(5), waited: Duration = ms(15),
    draw: Duration = ms(4), phases: [Duration; 3] = [ms(0), ms(1), ms(3)], present: Duration = ms(1),
    invalidations: u64 = 1, input_to_present: Option<Duration> = None, late: Option<(Duration, String)> = None,
    views: Vec<ViewTime> = vec![view], stages: Option<[Duration; 8]> = None } };
    [
        Record::Expect(metric.clone()),
        Record::Sample(metric, sample),
        Record::Frame(stream.clone(), frame),
        Record::Marker(closed! { Marker { at: Duration = at, name: String = "start".into() } }),
        Record::Dropped(
            closed! { Dropped { at: Duration = at, count: u64 = 3, reason: String = "full".into() } },
        ),
        Record::Note(closed! { Note { at: Duration = at, text: String = "a note".into() } }),
        Record::Census(census),
        Record::Raw(raw),
        Record::Breakdown(stream, Box::new(breakdown)),
        Record::Stall(
            closed! { Stall { at: Duration = at, length: Duration = ms(200), source: String = "save".into() } },
        ),
        Record::StallWatch(
            closed! { StallWatch { at: Duration = at, threshold: Duration = ms(100) } },
        ),
    ]
}

/// What the pipeline makes of [`records`] in one second, and the recording of that.
pub fn recorded() -> (Vec<Entry>, Recording) {
    let info = closed! { Info { origin: Origin = Origin::Desktop, interval: PublishInterval = PublishInterval::default(),
    details: BTreeMap<String, String> = BTreeMap::new() } };
    let (mut pipeline, mut entries) = (Pipeline::new(info.interval), Vec::new());
    let keep = &mut |entry: Entry| entries.push(entry);
    records().into_iter().for_each(|record| pipeline.push(record, keep));
    pipeline.advance(ms(1000), keep);
    pipeline.finish(keep);
    let mut recording = Recording::new(info, State::Sealed, pipeline.now());
    entries.iter().for_each(|entry| recording.keep(entry.clone()).unwrap());
    (entries, recording)
}

#[test]
fn records_and_entries_match_with_no_wildcard() {
    let of_records = records().map(|record| match record {
        Record::Expect(_) => None,
        Record::Sample(_, sample) => Some(sample.arrived),
        Record::Frame(_, Frame { at, .. }) | Record::Marker(Marker { at, .. }) => Some(at),
        Record::Dropped(Dropped { at, .. }) | Record::Note(Note { at, .. }) => Some(at),
        Record::Census(Census { at, .. }) | Record::Raw(RawEvent { arrived: at, .. }) => Some(at),
        Record::Breakdown(_, breakdown) => Some(breakdown.at),
        Record::Stall(Stall { at, .. }) | Record::StallWatch(StallWatch { at, .. }) => Some(at),
    });
    let of_entries = recorded().0.into_iter().filter_map(|entry| match entry {
        Entry::Metric(_, _) | Entry::Stream(_, _) | Entry::Published(_, _) => None,
        Entry::Sample(_, _, sample) => Some(sample.arrived),
        Entry::Frame(_, Frame { at, .. }) | Entry::Marker(Marker { at, .. }) => Some(at),
        Entry::Dropped(Dropped { at, .. }) | Entry::Note(Note { at, .. }) => Some(at),
        Entry::Census(Census { at, .. }) | Entry::Raw(RawEvent { arrived: at, .. }) => Some(at),
        Entry::Breakdown(_, breakdown) => Some(breakdown.at),
        Entry::Stall(Stall { at, .. }) | Entry::StallWatch(StallWatch { at, .. }) => Some(at),
    });
    assert_eq!(Vec::from_iter(of_records.into_iter().flatten()), [ms(500); 10]);
    assert_eq!(Vec::from_iter(of_entries), [ms(500); 10]);
    signatures! {
        Entry::Metric => fn(usize, Arc<Metric>) -> Entry;
        Entry::Sample => fn(usize, u64, Sample) -> Entry;
        Entry::Stream => fn(usize, Arc<Stream>) -> Entry;
        Entry::Breakdown => fn(usize, Box<Breakdown>) -> Entry;
        Sample::polled => fn(Duration, u32, i64, f64) -> Sample;
        Frame::time_of => fn(Duration, Option<Duration>, Duration) -> Duration;
        Breakdown::of_stages => fn(Duration, [Duration; 8], Duration) -> Breakdown;
        Recording::first_underived_slot => fn(&Recording, &Series) -> Option<u64>;
        PublishInterval::new => fn(Duration) -> Option<PublishInterval>;
        PublishInterval::slots_within => fn(PublishInterval, &RangeInclusive<Duration>) -> Range<u64>;
        [PublishInterval::start_of, PublishInterval::end_of] => [fn(PublishInterval, u64) -> Duration; 2];
        [MAX_METRICS, MAX_STREAMS, MAX_CENSUS_GROUPS, MAX_CENSUS_LABELS] => [usize; 4];
        [Note::ENDED_ABRUPTLY, OTHER_LABELS] => [&str; 2];
    }
    implements! {
        [Data] Record, Entry, Recording, Info, Series, Frames, Metric, Stream, Marker, Dropped, Note, Census,
            RawEvent, Policy, Breakdown, ViewTime, Stall;
        [Data + Copy] Frame, Sample, Published, StallWatch, PublishInterval, SourceInterval, LedgerNames, KindMetric;
        [Data + Serialize] FrameStats, MetricStats, RawStats, Group, Grown;
        [Default] Frame, Breakdown;
        [Send + Sync] Pipeline;
    }
}

#[test]
fn a_recording_and_its_statistics_have_exactly_these_fields() {
    type Figure = Option<f64>;
    let mut recording = closed! { recorded().1 => Recording { info: Info, state: State, duration: Duration,
    metrics: Vec<Series>, streams: Vec<Frames>, markers: Vec<Marker>, dropped: Vec<Dropped>, notes: Vec<Note>,
    censuses: Vec<Census>, raw: Vec<RawEvent>, stalls: Vec<Stall>, stall_watches: Vec<StallWatch> } };
    let series = closed! { recording.metrics.remove(0) => Series { metric: Arc<Metric>, samples: Vec<(u64, Sample)>,
    published: Vec<Published> } };
    let published = closed! { series.published[0] => Published { slot: u64, slots: u64, sample: Option<u64>,
    value: Result<f64, Missing> } };
    let of_metric = closed! { MetricStats::of(&series, recording.info.interval, &(ms(0)..=ms(1000))) => MetricStats {
    slots: u64, valid: u64, mean: Figure, median: Figure, min: Figure, max: Figure, last: Figure, max_gap_s: Figure,
    source_hz: Figure, max_arrival_gap_s: Figure, growth_per_min: Figure } };
    assert_eq!((published.value, of_metric.valid, of_metric.mean), (Ok(42.0), 1, Some(42.0)));

    let frames = closed! { recording.streams.remove(0) => Frames { stream: Arc<Stream>, frames: Vec<Frame>,
    breakdowns: Vec<Breakdown> } };
    let of_frames = closed! { FrameStats::of(&frames.frames) => FrameStats { count: u64, fps: Figure, mean_ms: Figure,
    p50_ms: Figure, p95_ms: Figure, p99_ms: Figure, max_ms: Figure, low1_fps: Figure, jank: Option<u64>,
    big_jank: Option<u64>, stutter_pct: Figure, draw_mean_ms: Figure, draw_p95_ms: Figure, warm_up: u64,
    not_displayed: Option<u64> } };
    assert_eq!((of_frames.fps, frames.breakdowns[0].total()), (Some(50.0), ms(20)));
    assert_eq!(FrameStats::of_stream(Timing::BetweenPresents, frames.frames.iter()), of_frames);

    let of_raw = closed! { RawStats::of(&[&recording.raw[0]]) => RawStats { events: u64, epochs: u64, span_s: Figure,
    source_hz: Figure, min_arrival_gap_s: Figure, max_arrival_gap_s: Figure, keys_not_rising: u64,
    policy: Option<String>, requested: Figure } };
    assert_eq!((of_raw.events, of_raw.requested), (1, Some(5.0)));

    let census = &recording.censuses[0];
    let empty = Census { count: 0, bytes: 0, groups: vec![], ..census.clone() };
    let grown = closed! { census.growth_since(&empty).remove(0) => Grown { gain: Group, at_least: bool, bytes_after: u64 } };
    assert_eq!((vec![grown.gain], census.unlisted()), (Group::merge(&census.groups), (0, 0)));
}

#[test]
fn metrics_and_ledgers_keep_their_names() {
    use metric::*;
    let ledgers: [&'static LedgerNames; 3] = LEDGERS;
    assert_eq!(ledgers, [&APP_LEDGER, &VULKAN_OBJECTS, &VULKAN_ALLOCATIONS]);
    assert_eq!(
        ledgers.map(|names| names.key),
        ["gpu_memory", "vulkan_memory", "vulkan_allocations"]
    );
    let names = closed! { APP_LEDGER => LedgerNames { prefix: &str, bytes: &str, count: &str, key: &str, title: &str } };
    let kind = closed! { KindMetric::parse("gpu.memory.texture.count (pid 7)").unwrap() => KindMetric {
    ledger: &'static LedgerNames, kind: &str, is_count: bool, suffix: &str } };
    assert_eq!((kind.ledger, &*kind.hwui_name()), (&names, "hwui_Texture_count (pid 7)"));
    assert_eq!(
        Metric::of_app("process.cpu", Unit::Percent).name,
        format!("app.{}", PROCESS_CPU.name)
    );
    signatures! {
        [PROCESS_CPU, PROCESS_MEMORY, PROCESS_GPU, RECORDER_CPU, RECORDER_MEMORY, RECORDER_BYTES_WRITTEN, IOS_RENDERER,
            IOS_TILER, IOS_DEVICE, IOS_FPS, IOS_GPU_MEMORY, ANDROID_DEVICE_GPU, ANDROID_DRIVER_MEMORY, ANDROID_PSS,
            ANDROID_GRAPHICS] => [Metric; 15];
        [IOS_POLICY, IOS_GRAPHICS, IOS_APP, ANDROID_APP, VULKAN_SWAPCHAIN_ESTIMATE] => [&str; 5];
        [IOS_POLICY_RATE, IOS_POLICY_MIN_HZ] => [f64; 2];
        const { Metric::known("mine", Unit::Fps, Scope::Device, 1.0) } => Metric;
        KindMetric::names => fn(&'static LedgerNames, &'static str) -> [String; 2];
        KindMetric::kind_of => fn(&str) -> String;
    }
    assert!(catalogue().any(|metric| metric == IOS_FPS));
    let stages: [&str; 8] = STAGES;
    assert_eq!((stages[0], stages[7]), ("delay", "swap and GPU"));
}
