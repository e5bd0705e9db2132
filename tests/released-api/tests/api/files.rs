//! `frametare-store`, `frametare-import`, `frametare-report` and `frametare-gate`.

use std::{
    collections::BTreeMap,
    error::Error,
    fmt::Display,
    io,
    num::NonZeroU64,
    path::{Path, PathBuf},
    time::Duration,
};

use frametare_core::{
    Entry, FrameStats, Group, Grown, Info, MetricStats, Occasion, Origin, RawStats, Recording,
    State, Timing, Unit,
};
use serde::{Serialize, de::DeserializeOwned};
use serde_json::{Value, json};

use crate::{Data, core_records::recorded, ms};

#[test]
fn a_recording_is_written_sealed_and_read() {
    use frametare_store::*;
    let (entries, recording) = recorded();
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("run.tare");
    let mut writer = Writer::create(&path, &recording.info).unwrap();
    entries.iter().for_each(|entry| writer.write(entry).unwrap());
    let hash: String = writer.seal(recording.duration).unwrap();
    match Reader::open(&path).unwrap().seal().unwrap() {
        Seal::Intact(found) => assert_eq!(found, hash),
        Seal::Broken | Seal::Absent => panic!("it was sealed"),
    }
    assert_eq!((is_database(&path), read(&path).unwrap()), (true, recording.clone()));
    assert!(matches!(Writer::create(&path, &recording.info), Err(StoreError::Exists)));
    signatures! {
        Writer::set_detail => fn(&mut Writer, &str, &str) -> Result<(), StoreError>;
        Writer::commit => fn(&mut Writer, Duration) -> Result<bool, StoreError>;
        Writer::size_bytes => fn(&Writer) -> u64;
        Reader::recording => fn(&Reader) -> Result<Recording, StoreError>;
        StoreError::Newer(FORMAT_VERSION) => StoreError;
    }
    implements! { [Send] Writer, Reader; [Data + Eq] Seal; [Error + Send + Sync + From<io::Error>] StoreError; }
}

#[test]
fn a_log_becomes_a_recording() {
    use frametare_import::*;
    let text = "Application,ProcessID,TimeInSeconds,MsBetweenPresents\ngame.exe,7,0.01,10\ngame.exe,7,0.02,10\n";
    let recording = Log::read(text.as_bytes(), Some("game.exe")).unwrap().into_recording();
    assert_eq!((recording.info.origin, recording.state), (Origin::Import, State::Log));
    assert_eq!(FrameStats::of(&recording.streams[0].frames).fps, Some(100.0));
    assert!(matches!(Log::read(io::empty(), None), Err(ImportError::NotALog(_))));
    signatures! {
        Log::open => fn(&Path, Option<&str>) -> Result<Log, ImportError>;
        Log::replay => fn(Log, fn(Entry));
        MAX_LOG_BYTES => u64;
    }
    fields! { Log { info: Info, duration: Duration } }
    implements! { [Send + Sync] Log; [Error + Send + Sync] ImportError; }
}

#[test]
fn a_recording_is_summarised_and_reported() {
    use frametare_report::*;
    let recording = recorded().1;
    let summary = Summary::of(&recording, &Span::whole(&recording));
    assert_eq!((summary.dropped, summary.metrics["entities"].stats.max), (3, Some(42.0)));
    assert!(summary.warnings.contains(&"a note".to_owned()));
    assert_eq!(
        Span::between(&recording, Some("start"), None).unwrap().range(),
        &(ms(500)..=ms(1000))
    );
    let table = closed! { Table::new(&["head"], vec![vec!["my cell".into()]], vec![]).unwrap().with_names(1) => Table {
    heads: Vec<&'static str>, rows: Vec<Vec<String>>, names: usize, footnotes: Vec<String> } };
    let bar = closed! { Bar { name: String = "fps".into(), percents: [f64; 3] = [1.0, 2.0, 3.0], verdict: &'static str = "better" } };
    let section = closed! { Section { title: String = "Mine".into(), headline: String = String::new(),
    warnings: Vec<String> = vec![], tables: Vec<Table> = vec![table], bars: Vec<Bar> = vec![bar] } };
    assert!(report_with(&[section], &[("run".into(), recording)]).contains("my cell"));
    signatures! {
        [export::csv, export::json_lines, export::perfetto, export::perfetto_with_hwui_names]
            => [fn(&Recording, Vec<u8>) -> io::Result<()>; 4];
        report => fn(&[(String, Recording)]) -> String;
        warnings => fn(&Recording) -> Vec<String>;
        format::value => fn(f64, Unit) -> String;
        format::printable => fn(&str) -> String;
        Span::until => fn(Duration) -> Span;
        Span::as_asked => fn(&Recording, Option<&str>, Option<&str>) -> Result<Span, SpanError>;
        Qualification::of => fn(&Recording, Duration) -> Qualification;
    }
    fields! {
        Summary { format: u32, state: State, origin: Origin, duration_s: f64, from_s: f64, interval_s: f64, dropped: u64,
            frames: Vec<StreamSummary>, stalls: Option<StallSummary>, causes: Vec<CauseSummary>,
            metrics: BTreeMap<String, MetricSummary>, raw: BTreeMap<String, RawStats>, gpu_memory: Option<MemorySummary>,
            vulkan_memory: Option<MemorySummary>, vulkan_allocations: Option<MemorySummary>, markers: Vec<MarkerSummary>,
            warnings: Vec<String>, details: BTreeMap<String, String> }
        StreamSummary { stream: String, frame_time: Timing, budget_ms: Option<f64>, late_pct: Option<f64>, stats: FrameStats }
        MetricSummary { unit: Unit, scope: frametare_core::Scope, stats: MetricStats }
        MemorySummary { kinds: Vec<KindSummary>, peak_bytes: Option<f64>, growth: Option<Vec<GrowthSummary>>,
            leaks: Option<Vec<LeakSummary>>, leaked_bytes: Option<u64>, alive_at_exit: Option<Vec<Group>> }
        GrowthSummary { from: String, to: String, to_s: f64, grown: Grown }
        LeakSummary { cause: Occasion, group: Group }
        Qualification { fields: BTreeMap<String, BTreeMap<String, FieldRange>>, warnings: Vec<String> }
    }
    implements! {
        [Data + Serialize + Display] Summary, Qualification;
        [Clone + Send + Sync + Serialize] Section, Bar, Table;
        [Error + Send + Sync] SpanError;
    }
}

#[test]
fn a_recording_is_checked_and_compared() {
    use frametare_gate::*;
    let recording = Recording { dropped: vec![], ..recorded().1 };
    let scope = closed! { Scope::default() => Scope { stream: Option<String>, from: Option<String>, to: Option<String>,
    first_slots: Option<NonZeroU64> } };
    let rules = ["entities.max == 42".into(), "frames.max_ms < 20".into()];
    let checked: Check =
        check(&[Gate::of_rules("mine", &rules, scope.clone())], &recording, None).unwrap();
    assert_eq!(
        [checked.passed, checked.rules[0].passed, checked.rules[1].passed],
        [false, true, false]
    );

    let run = Run::of("run", &recording, &scope).unwrap();
    match compare(&[&run], &[&run]).verdict {
        Direction::NotDistinguishable | Direction::Unknown => {}
        Direction::Better | Direction::Worse | Direction::Higher | Direction::Lower => {
            panic!("a run differs from itself")
        }
    }
    let presets: [(&str, &str); 2] = PRESETS;
    assert_eq!(presets.map(|(name, _)| name), ["ios-renderer", "overhead"]);
    signatures! {
        Gate::open => fn(&Path) -> Result<Gate, UsageError>;
        [Check::markdown, Check::junit] => [fn(&Check, &str) -> String; 2];
        Comparison::section => fn(&Comparison) -> frametare_report::Section;
    }
    fields! {
        Check { format: u32, verdict: String, origin: Origin, rules: Vec<Outcome>, shown: Vec<Shown>, warnings: Vec<String> }
        Outcome { gate: String, rule: String, scope: Option<String>, measured: Value, comparison: &'static str, limit: Value,
            value: Option<f64>, baseline: Option<f64>, reason: Option<String>, missing_slots: Vec<(u64, u64)> }
        Comparison { base: Vec<String>, new: Vec<String>, figures: Vec<Change>, notes: Vec<String>, warnings: Vec<String> }
        Change { figure: String, change_pct: Option<f64>, interval: Option<(f64, f64)>, verdict: Direction }
    }
    implements! {
        [Data + Serialize + Display] Check, Comparison, accept::Verdict;
        [Data + Copy + Eq + Serialize] Direction;
        [Clone + Send + Sync] Gate, Run, Scope;
        [Error + Send + Sync] UsageError;
    }
}

#[test]
fn a_plan_is_deserialised_with_its_defaults() {
    use frametare_gate::{UsageError, accept::*};
    let plan = json!({ "source": "ios", "udid": "1", "app": "a.b", "gates": ["overhead"], "length": "10s" });
    let plan: Plan = serde_json::from_value(plan).unwrap();
    assert_eq!(
        (plan.source, plan.udid.as_deref(), plan.app.as_deref()),
        (Source::Ios, Some("1"), Some("a.b"))
    );
    assert_eq!((plan.rounds, plan.length, plan.budget.file_bytes), (5, ms(10_000), 256 << 20));
    assert_eq!(cooldown_left(ms(10), ms(8), Some(ms(3))), ms(7));
    signatures! {
        Attempt::begin => fn(&Path, &Path, &str) -> Result<Attempt, UsageError>;
        Attempt::plan => fn(&Attempt) -> &Plan;
        Attempt::round => fn(&Attempt) -> usize;
        Attempt::paths => fn(&Attempt) -> [PathBuf; 2];
        Attempt::tags => fn(&Attempt) -> [(&'static str, String); 3];
        Attempt::check_early => fn(&Attempt) -> Option<Result<(), String>>;
        Attempt::end_round => fn(&mut Attempt, Option<String>) -> Result<bool, UsageError>;
        Attempt::end => fn(Attempt, Option<String>) -> Result<Verdict, UsageError>;
        verify => fn(&Path, Option<&str>) -> Result<Verdict, UsageError>;
        (EARLY_CHECK_AFTER, INTERRUPTED, [Source::Desktop, Source::Android]) => (Duration, &str, [Source; 2]);
    }
    fields! {
        Plan { udid: Option<String>, rsd: Option<String>, serial: Option<String>, app: Option<String>, workload: Vec<String>,
            gates: Vec<PathBuf>, baseline: Option<PathBuf>, rounds: u32, cooldown: Duration, interval: Duration }
        Budget { file_bytes: u64, recorder_bytes: u64, time: Duration }
        Verdict { passed: bool, verdict: String, evidence: Option<Origin>, device_pass: bool, failures: Vec<String>,
            tampering: Vec<String>, planned_rounds: u32, rounds: Vec<Round>, seal_sha256: Option<String> }
        Round { sha256: Option<String>, failures: Vec<String>, check: Option<frametare_gate::Check> }
    }
    implements! { [Clone + Send + Sync + DeserializeOwned] Plan; [Copy + DeserializeOwned] Source, Budget; [Send] Attempt; }
}
