//! What format 3 adds: frames' further values, typed facts and stacks.

use std::{env, fs, path::Path, sync::Arc, time::Duration};

use frametare_core::{frame_field::GPU_TIME, metric::APP_LEDGER, *};
use frametare_store::{RecordingFile, Writer};
use tempfile::TempDir;

/// Written from [`example`], by running this test with `FRAMETARE_KEEP_SAMPLE` set. It must open in every later release.
const FORMAT_3: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/format-3.tare");

fn ms(millis: u64) -> Duration {
    Duration::from_millis(millis)
}

/// No name or text here says what its facts say.
fn example() -> Vec<Row> {
    let stream = Stream { name: "a".into(), timing: Timing::BetweenPresents, budget: None };
    let mut stream_facts = StreamFacts::of_process(7);
    stream_facts.is_fallback = true;
    stream_facts.is_software = true;
    let mut metric_facts = MetricFacts::new("base".into(), Owner::App, Sampling::Gauge);
    metric_facts.pid = Some(8);
    metric_facts.ledger = Some(LedgerPart::new(&APP_LEDGER, Some("kind".into()), Measure::Bytes));
    let mut loss_facts = LossFacts::of_stream("a");
    loss_facts.since = Some(ms(2));
    let mut ending = Ending::new(EndCause::CommandFailed);
    ending.signal = Some(6);
    let frame = |at_ms| Frame { at: ms(at_ms), time: Some(ms(10)), ..Frame::default() };
    vec![
        Row::Metric(0, Metric::of_app("b", Unit::Bytes).into(), metric_facts.into()),
        Row::Stream(0, stream.into(), stream_facts),
        Row::Field(0, Arc::new(GPU_TIME)),
        Row::Field(1, Arc::new(FrameField::of_app("draws", Unit::Number))),
        Row::Frame(0, frame(10), vec![(0, 2.5), (1, 40.0)]),
        Row::Frame(0, frame(20), vec![]),
        Row::Frame(0, frame(30), vec![(1, 41.0)]),
        Row::Loss(Dropped { at: ms(9), count: 3, reason: "c".into() }, loss_facts),
        Row::Note(
            Note { at: ms(1), text: "d".into() },
            NoteFacts::new(NoteKind::AbruptExit, Some(9)),
        ),
        Row::Watched(0, WatchedSpan::new(Some(7), ms(1), ms(30), ms(5))),
        Row::Stack(stack_sample(12).into()),
        Row::Stack(stack_sample(14).into()),
        Row::Ending(ending),
    ]
}

fn stack_sample(at_ms: u64) -> StackSample {
    let mut own = StackFrame::default();
    own.function = "load".into();
    own.module = "game".into();
    own.location = Some("load.c:3".into());
    own.is_own = true;
    let mut sample = StackSample::default();
    sample.at = ms(at_ms);
    sample.weight = ms(2);
    sample.overdue_since = ms(10);
    sample.pid = 7;
    sample.thread = 8;
    sample.held = Some(ms(1));
    sample.call = Some("read".into());
    sample.is_in_graphics_call = true;
    sample.busy_thread = Some("worker".into());
    sample.stack = vec![StackFrame::default().into(), own.into()];
    sample
}

#[test]
fn values_and_facts_read_back_from_a_new_file_and_from_the_kept_one() {
    let folder = TempDir::new().unwrap();
    let path = folder.path().join("run.tare");
    let info =
        Info { origin: Origin::Desktop, interval: PublishInterval::default(), details: [].into() };
    let mut writer = Writer::create(&path, &info).unwrap();
    example().iter().for_each(|row| writer.write_row(row).unwrap());
    writer.seal(ms(40)).unwrap();
    if env::var_os("FRAMETARE_KEEP_SAMPLE").is_some() {
        fs::copy(&path, FORMAT_3).unwrap();
    }
    for path in [&*path, Path::new(FORMAT_3)] {
        let mut rows = Vec::new();
        let mut file = RecordingFile::open(path).unwrap();
        let mut keep = |row| {
            rows.push(row);
            Ok(())
        };
        file.scan(Wanted::EVERYTHING, &mut keep).unwrap();
        assert_eq!(file.outline().state, State::Sealed);
        assert_eq!(rows.len(), example().len(), "{rows:?}");
        example().iter().for_each(|row| assert!(rows.contains(row), "{row:?} in {rows:?}"));
    }
}
