//! What the formats from 3 on add: frames' further values, typed facts, stacks, the ends of processes, profiles and zones.

use std::{path::Path, sync::Arc, time::Duration};

use frametare_core::{catalogue::APP_LEDGER, frame_field::GPU_TIME, *};
use frametare_store::{RecordingFile, Writer};
use tempfile::TempDir;

/// Written from [`example`]. They must open in every later release.
const FORMAT_4: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/format-4.tare");
const FORMAT_5: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/format-5.tare");
const FORMAT_6: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/format-6.tare");
const FORMAT_3: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/format-3.tare");

fn ms(millis: u64) -> Duration {
    Duration::from_millis(millis)
}

/// No name or text here says what its facts say.
fn example() -> Vec<Row> {
    let stream = Stream::new("a", Timing::BetweenPresents);
    let stream = Stream { pid: Some(7), is_fallback: true, is_software: true, ..stream };
    let part =
        LedgerPart { ledger: &APP_LEDGER, kind: Some("kind".into()), measure: Measure::Bytes };
    let metric = Metric {
        base_name: "base".into(),
        pid: Some(8),
        ledger: Some(part),
        ..Metric::gauge("b", Unit::Bytes)
    };
    let frame = |at_ms| Frame { at: ms(at_ms), time: Some(ms(10)), ..Frame::default() };
    vec![
        Row::Metric(0, metric.into()),
        Row::Stream(0, stream.into()),
        Row::Field(0, Arc::new(GPU_TIME)),
        Row::Field(1, Arc::new(FrameField::of_app("draws", Unit::Number))),
        Row::Frame(0, frame(10), vec![(0, 2.5), (1, 40.0)]),
        Row::Frame(0, frame(20), vec![]),
        Row::Frame(0, frame(30), vec![(1, 41.0)]),
        Row::Loss(Loss { since: Some(ms(2)), ..Loss::in_stream(ms(9), 3, "c", "a") }),
        Row::Note(Note { at: ms(1), text: "d".into(), kind: NoteKind::AbruptExit, pid: Some(9) }),
        Row::ProcessEnd(ProcessEnd { at: ms(1), pid: 9, exit: Exit::Unknown }),
        Row::Watched(0, WatchedSpan { pid: Some(7), from: ms(1), to: ms(30), threshold: ms(5) }),
        Row::Stack(stack_sample(12).into()),
        Row::Stack(stack_sample(14).into()),
        Row::Ending(Ending { signal: Some(6), ..Ending::new(EndCause::CommandFailed) }),
    ]
}

fn stack_sample(at_ms: u64) -> StackSample {
    let own = StackFrame {
        function: "load".into(),
        module: "game".into(),
        location: Some("load.c:3".into()),
        is_own: true,
    };
    StackSample {
        at: ms(at_ms),
        weight: ms(2),
        overdue_since: ms(10),
        pid: 7,
        thread: 8,
        held: Some(ms(1)),
        call: Some("read".into()),
        is_in_graphics_call: true,
        busy_thread: Some("worker".into()),
        stack: vec![StackFrame::default().into(), own.into()],
        ..StackSample::default()
    }
}

/// The example, with what format 5 added.
fn example_with_rests() -> Vec<Row> {
    let mut rows = example();
    if let Row::Stream(_, stream) = &mut rows[1] {
        let stream = Arc::make_mut(stream);
        (stream.idle_evidence, stream.closed_at) = (IdleEvidence::Observed, Some(ms(38)));
    }
    rows.push(Row::Rest(0, Rest { stream: 0, from: ms(31), to: ms(37) }));
    rows
}

/// The example, with what format 6 added.
fn example_with_threads() -> Vec<Row> {
    let (role, thread_name) = (SampleRole::LockHolder, Some("loader".into()));
    let sample = StackSample { role, thread_name, ..stack_sample(16) };
    let call = |caller, depth: usize| Call { caller, frame: sample.stack[depth].clone() };
    let (zone, thread, count, time) = (0, 0, 2, ms(5));
    let totals = vec![ZoneTotal { zone, thread, count, time, longest: ms(4) }];
    let span = ZoneSpan { zone, thread, from: ms(12), to: ms(19), count, time, usual: ms(1) };
    let added = [
        Row::Thread(0, AppThread { pid: 7, id: 8, name: "loader".into() }.into()),
        Row::Call(0, call(None, 1)),
        Row::Call(1, call(Some(0), 0)),
        Row::Profile(ProfileSample { thread, at: ms(15), weight: ms(5), call: 1 }),
        Row::Zone(0, "physics".into()),
        Row::FrameZones(FrameZones { at: ms(19), totals }),
        Row::ZoneSpan(span),
        Row::Stack(sample.clone().into()),
    ];
    example_with_rests().into_iter().chain(added).collect()
}

#[test]
fn values_and_facts_read_back_from_a_new_file_and_from_the_kept_ones() {
    let folder = TempDir::new().unwrap();
    let path = folder.path().join("run.tare");
    let info = Info::new(Origin::Desktop);
    let mut writer = Writer::create(&path, &info).unwrap();
    example_with_threads().iter().for_each(|row| writer.write_row(row).unwrap());
    writer.seal(ms(40)).unwrap();
    for (path, expected) in [
        (&*path, example_with_threads()),
        (Path::new(FORMAT_3), example()),
        (Path::new(FORMAT_4), example()),
        (Path::new(FORMAT_5), example_with_rests()),
        (Path::new(FORMAT_6), example_with_threads()),
    ] {
        let mut rows = Vec::new();
        let mut file = RecordingFile::open(path).unwrap();
        let mut keep = |row| {
            rows.push(row);
            Ok(())
        };
        file.scan(Wanted::EVERYTHING, &mut keep).unwrap();
        assert_eq!(file.outline().state, State::Sealed);
        assert_eq!(rows.len(), expected.len(), "{rows:?}");
        expected.iter().for_each(|row| assert!(rows.contains(row), "{row:?} in {rows:?}"));
    }
}

#[test]
fn late_values_join_their_frames_in_a_file_as_in_memory() {
    let folder = TempDir::new().unwrap();
    let (path, info) = (folder.path().join("run.tare"), Info::new(Origin::Desktop));
    let mut writer = Writer::create(&path, &info).unwrap();
    let mut memory = MemoryRows::new(info, State::Sealed, ms(40));
    let late = [
        Row::Late(0, ms(30), LateValue::Value(0, 7.0)),
        Row::Late(0, ms(20), LateValue::Displayed(false)),
        Row::Late(0, ms(20), LateValue::Value(0, 5.0)),
        Row::Late(0, ms(25), LateValue::Value(0, 6.0)),
    ];
    for row in example().into_iter().chain(late) {
        writer.write_row(&row).unwrap();
        writer.commit(ms(40)).unwrap();
        memory.push(row);
    }
    writer.seal(ms(40)).unwrap();
    let expected = [
        (None, vec![(0, 2.5), (1, 40.0)]),
        (Some(false), vec![(0, 5.0)]),
        (None, vec![(1, 41.0), (0, 7.0)]),
    ];
    for recording in [MemoryRows::load(&mut RecordingFile::open(&path).unwrap()).unwrap(), memory] {
        let frames = recording.rows.into_iter().filter_map(|row| match row {
            Row::Frame(_, frame, values) => Some((frame.displayed, values)),
            _ => None,
        });
        assert_eq!(Vec::from_iter(frames), expected);
    }
}

#[test]
fn only_a_file_with_no_tables_of_facts_gets_them_from_its_wording() {
    let folder = TempDir::new().unwrap();
    let read_after = |original: &str, edit: &str| {
        let path = folder.path().join("run.tare");
        std::fs::write(&path, std::fs::read(original).unwrap()).unwrap();
        rusqlite::Connection::open(&path).unwrap().execute_batch(edit).unwrap();
        let file = RecordingFile::open(&path).map_err(|error| error.to_string())?;
        Ok::<_, String>((file.outline().notes[0].kind, file.outline().ending.map(|end| end.cause)))
    };
    let reword = "UPDATE notes SET text = 'at 2.5 s the app is not running'; \
                  INSERT INTO meta VALUES ('end', 'the command failed (signal: 6 (SIGABRT))')";
    assert_eq!(
        read_after(&FORMAT_3.replace("-3.tare", "-2.tare"), reword),
        Ok((NoteKind::AppGone, Some(EndCause::CommandFailed)))
    );
    assert_eq!(
        read_after(FORMAT_3, &format!("{reword}; DELETE FROM ending")),
        Ok((NoteKind::AbruptExit, None))
    );
    let without_facts = read_after(FORMAT_3, &format!("{reword}; DELETE FROM note_facts"));
    assert!(without_facts.unwrap_err().contains("note_facts lacks a row"));
}

#[test]
fn an_app_that_is_back_gets_its_process_and_a_device_that_is_back_gets_none() {
    let folder = TempDir::new().unwrap();
    let path = folder.path().join("run.tare");
    let mut writer = Writer::create(&path, &Info::new(Origin::Device)).unwrap();
    for text in [
        "the device was back at 7.3 s, in a new epoch",
        "the app is back, as process 812",
        "a.b restarted, and is now process 813",
    ] {
        let note = Note { at: ms(1), text: text.into(), kind: NoteKind::Back, pid: None };
        writer.write_row(&Row::Note(note)).unwrap();
    }
    writer.seal(ms(40)).unwrap();
    let notes = RecordingFile::open(&path).unwrap().outline().notes.clone();
    assert_eq!(Vec::from_iter(notes.iter().map(|note| note.pid)), [None, Some(812), Some(813)]);
}

#[test]
fn format_3_gets_the_ends_of_processes_from_its_warnings() {
    let folder = TempDir::new().unwrap();
    let path = folder.path().join("run.tare");
    for (kind, text, exit) in [
        ("failed_exit", "process 9 exited with status 101", Exit::Status(101)),
        ("hooked_exit", "process 9 exited with status 2", Exit::Status(2)),
        ("hooked_exit", "process 9 ended abruptly, so", Exit::Unknown),
    ] {
        std::fs::write(&path, std::fs::read(FORMAT_3).unwrap()).unwrap();
        let edit =
            format!("UPDATE notes SET text = '{text}'; UPDATE note_facts SET kind = '{kind}'");
        rusqlite::Connection::open(&path).unwrap().execute_batch(&edit).unwrap();
        let file = RecordingFile::open(&path).unwrap();
        assert_eq!(
            Vec::from_iter(file.outline().crashes()),
            [&ProcessEnd { at: ms(1), pid: 9, exit }]
        );
    }
}
