//! Writing, reading, and what can happen to a file in between.

use std::{fs, path::Path, sync::Arc, time::Duration};

use frametare_core::{catalogue::PROCESS_GPU, *};
use frametare_store::{RecordingFile, Seal, StoreError, Writer};
use proptest::{prelude::*, test_runner::RngSeed};
use rusqlite::Connection;
use tempfile::TempDir;

/// Written by each format version from [`write_example`]. They must open in every later release.
const FORMAT_1: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/format-1.tare");
const FORMAT_2: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/format-2.tare");

fn ms(millis: u64) -> Duration {
    Duration::from_millis(millis)
}

/// The recording, with its rows in an order that does not depend on how they were stored.
fn read(path: &Path) -> Result<MemoryRows, StoreError> {
    Ok(sorted(MemoryRows::load(&mut RecordingFile::open(path)?)?))
}

fn sorted(mut recording: MemoryRows) -> MemoryRows {
    recording.rows.sort_by_cached_key(|row| format!("{row:?}"));
    recording
}

/// Some of everything, not yet committed, and the same in memory.
fn write_example(path: &Path) -> (Writer, MemoryRows) {
    let info = Info {
        origin: Origin::Desktop,
        interval: PublishInterval::default(),
        details: [("command".into(), "it's \"é\"; DROP".into())].into(),
    };
    let (mut writer, mut pipeline) =
        (Writer::create(path, &info).unwrap(), Pipeline::new(info.interval));
    let mut recording = MemoryRows::new(info, State::Sealed, ms(4000));
    let stream = |budget| {
        Arc::new(Stream { budget, ..Stream::new("window 1", Timing::BetweenPresentsLessRests) })
    };
    let frame = Frame {
        at: ms(30),
        time: Some(ms(16)),
        requested: Some(ms(5)),
        draw: Some(ms(2)),
        displayed: Some(false),
        warm_up: false,
    };
    let group = ObjectGroup {
        kind: "Texture".into(),
        label: "é".into(),
        site: "a.rs:7".into(),
        count: 2,
        bytes: 5 << 32,
    };
    let census = Census {
        at: ms(5),
        ledger: "gpu.memory".into(),
        subject: 77,
        occasion: Occasion::Frame,
        marker: None,
        count: 3,
        bytes: 6 << 32,
        groups: vec![group],
    };
    let breakdown = Breakdown {
        stages: None,
        at: ms(30),
        drawn: ms(9),
        waited: ms(7),
        draw: ms(6),
        phases: [1, 2, 3].map(ms),
        present: ms(4),
        invalidations: 5,
        input_to_present: Some(ms(20)),
        late: Some((ms(8), Cause::View("Table".into()))),
        views: vec![ViewTime {
            name: "Table".into(),
            own: ms(3),
            phase: Phase::Paint,
            began: ms(8),
            length: ms(4),
        }],
    };
    let keep = &mut |row| {
        writer.write_row(&row).unwrap();
        recording.push(row);
    };
    // In formats 1 and 2, every metric is published by this rule.
    let metric = Arc::new(Metric { publish_rule: PublishRule::Newest, ..PROCESS_GPU });
    for event in [
        Event::Frame(stream(None), Frame { warm_up: true, ..Frame::default() }, vec![]),
        Event::Frame(stream(Some(ms(8))), frame, vec![]),
        Event::Sample(
            metric.clone(),
            Sample { arrived: ms(500), taken: ms(400), epoch: 2, subject: 77, key: -5, value: 0.0 },
        ),
        Event::Sample(
            metric.clone(),
            Sample { epoch: 3, ..Sample::polled(ms(1500), 78, 0, 250.0) },
        ),
        Event::Census(census.into()),
        Event::Breakdown(stream(Some(ms(8))), breakdown.into()),
        Event::Breakdown(
            stream(Some(ms(8))),
            Breakdown::from_stages(ms(70), [1, 2, 3, 4, 5, 6, 7, 8].map(ms), ms(9)).into(),
        ),
        Event::Stall(Stall { at: ms(13), length: ms(12), cause: Cause::Action("Save".into()) }),
        Event::StallWatch(StallWatch { at: ms(1), threshold: ms(10) }, None),
        Event::Raw(RawEvent {
            arrived: ms(6),
            channel: "ios.graphics".into(),
            epoch: 1,
            key: Some(-3),
            fields: r#"{"é":0}"#.into(),
            policy: Some(Policy { name: "policy.v1".into(), requested: 5.0 }),
        }),
        Event::Marker(Marker { at: ms(7), name: "'); DROP TABLE frames; --".into() }),
        Event::Loss(Loss::new(ms(9), 3, "full", RecordKinds::all())),
        Event::warning(ms(11), "mind"),
    ] {
        pipeline.push(event, keep);
    }
    pipeline.close_slots(ms(4000), keep);
    (writer, sorted(recording))
}

#[test]
fn what_is_written_reads_back_and_so_does_each_format() {
    let folder = TempDir::new().unwrap();
    let path = folder.path().join("file:odd?name.tare");
    let (writer, expected) = write_example(&path);
    writer.seal(ms(4000)).unwrap();
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 1);
    let mut first = expected.clone();
    (first.outline.censuses, first.outline.stalls, first.outline.watched) = Default::default();
    first.rows.retain(|row| !matches!(row, Row::Raw(_) | Row::StallWatch(_) | Row::Breakdown(..)));
    for (path, expected) in
        [(&*path, &expected), (Path::new(FORMAT_2), &expected), (Path::new(FORMAT_1), &first)]
    {
        assert_eq!(read(path).unwrap(), *expected);
        assert!(matches!(RecordingFile::open(path).unwrap().seal().unwrap(), Seal::Intact(_)));
    }
}

#[test]
fn a_death_in_the_middle_of_a_commit_opens_as_of_the_last_and_changes_nothing() {
    let folder = TempDir::new().unwrap();
    let path = |name: &str| folder.path().join(name);
    let (mut writer, mut expected) = write_example(&path("live"));
    writer.commit(ms(4000)).unwrap();
    // More than the cache holds, so that half of the next commit is in the file already.
    (0..100_000).for_each(|_| writer.write_row(&Row::Frame(0, Frame::default(), vec![])).unwrap());
    let left = [("live", "dead"), ("live-journal", "dead-journal")].map(|(from, to)| {
        fs::copy(path(from), path(to)).unwrap();
        (to, fs::read(path(to)).unwrap())
    });
    assert!(left[0].1.len() > 1 << 20);

    expected.outline.state = State::Unsealed;
    assert_eq!(read(&path("dead")).unwrap(), expected);
    assert!(left.iter().all(|(name, bytes)| fs::read(path(name)).unwrap() == *bytes));
}

#[test]
fn a_reader_holds_no_commit_up_and_loses_it_nothing() {
    let folder = TempDir::new().unwrap();
    let path = folder.path().join("run.tare");
    let (mut writer, expected) = write_example(&path);
    let mut reader = RecordingFile::open(&path).unwrap();
    writer.commit(ms(4000)).unwrap();
    assert!(MemoryRows::load(&mut reader).unwrap().rows.is_empty());
    drop(reader);
    writer.seal(ms(4000)).unwrap();
    assert_eq!(read(&path).unwrap(), expected);
}

#[test]
fn thousands_of_frames_read_back_whatever_their_ids_and_their_table() {
    let folder = TempDir::new().unwrap();
    let path = folder.path().join("run.tare");
    let (mut writer, _) = write_example(&path);
    for index in 0..2500 {
        let frame = Frame { at: ms(100 + index), ..Frame::default() };
        writer.write_row(&Row::Frame(0, frame, vec![])).unwrap();
    }
    writer.seal(ms(4000)).unwrap();
    let load = || MemoryRows::load(&mut RecordingFile::open(&path).unwrap()).unwrap();
    let sealed = load();
    let last_frame = sealed.rows.iter().rfind(|row| matches!(row, Row::Frame(..)));
    assert!(matches!(last_frame, Some(Row::Frame(_, frame, _)) if frame.at == ms(2599)));
    assert_eq!(sealed.outline.state, State::Sealed);

    let file = Connection::open(&path).unwrap();
    for edit in [
        "UPDATE frames SET id = id * 1000 + 5000 WHERE id > 1024",
        "UPDATE frames SET id = 9223372036854775807 WHERE at_ns = 2599000000",
        "CREATE TABLE copy AS SELECT * FROM frames ORDER BY id DESC; DROP TABLE frames; \
         ALTER TABLE copy RENAME TO frames",
    ] {
        file.execute_batch(&format!("PRAGMA foreign_keys = OFF; {edit}")).unwrap();
        let edited = load();
        assert_eq!((edited.outline.state, &edited.rows), (State::Unsealed, &sealed.rows), "{edit}");
    }
}

#[test]
fn a_writer_leaves_no_journal_whether_or_not_it_seals() {
    for seals in [true, false] {
        let folder = TempDir::new().unwrap();
        let (mut writer, _) = write_example(&folder.path().join("run.tare"));
        writer.commit(ms(4000)).unwrap();
        match seals {
            true => _ = writer.seal(ms(4000)).unwrap(),
            false => drop(writer),
        }
        assert_eq!(fs::read_dir(&folder).unwrap().count(), 1);
    }
}

#[test]
fn a_lowered_version_or_a_row_with_no_parent_is_damage() {
    for edit in ["PRAGMA user_version = 1", "PRAGMA user_version = 2", "DELETE FROM breakdowns"] {
        let folder = TempDir::new().unwrap();
        let path = folder.path().join("run.tare");
        write_example(&path).0.seal(ms(4000)).unwrap();
        let edit = format!("PRAGMA foreign_keys = OFF; {edit}");
        Connection::open(&path).unwrap().execute_batch(&edit).unwrap();
        assert!(matches!(read(&path), Err(StoreError::Damaged(_))), "{edit}");
    }
}

#[test]
fn a_new_recording_replaces_an_old_journal_and_no_other_file_of_its_name() {
    let folder = TempDir::new().unwrap();
    let [path, journal] = ["run.tare", "run.tare-journal"].map(|name| folder.path().join(name));
    let info = Info::new(Origin::Desktop);
    fs::write(&journal, "my notes").unwrap();
    assert!(matches!(Writer::create(&path, &info), Err(StoreError::JournalNameTaken(_))));
    assert_eq!((fs::read(&journal).unwrap(), path.exists()), (b"my notes".into(), false));
    fs::write(&journal, [0; 512]).unwrap();
    assert!(Writer::create(&path, &info).is_ok());
}

#[test]
fn nonsense_in_a_table_is_damage() {
    let endless = "DROP TABLE notes; CREATE VIEW notes AS WITH RECURSIVE n(id) AS (SELECT 1 UNION ALL SELECT id + 1 FROM n) SELECT id, 0 AS at_ns, '' AS text FROM n";
    for edit in [
        "UPDATE frames SET stream = 9",
        "UPDATE frames SET at_ns = -1",
        "UPDATE meta SET value = '0' WHERE key = 'interval_ns'",
        "UPDATE census_groups SET census = 9",
        endless,
    ] {
        let folder = TempDir::new().unwrap();
        let path = folder.path().join("run.tare");
        fs::write(&path, fs::read(FORMAT_2).unwrap()).unwrap();
        Connection::open(&path)
            .unwrap()
            .execute_batch(&format!("PRAGMA foreign_keys = OFF; {edit}"))
            .unwrap();
        assert!(matches!(read(&path), Err(StoreError::Damaged(_))), "{edit}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(3), failure_persistence: None, ..Default::default() })]

    #[test]
    fn a_damaged_file_is_refused_or_breaks_its_seal_or_reads_the_same(place in any::<prop::sample::Index>(), flip in 1..=255_u8, cut in prop::bool::weighted(0.1)) {
        let (mut bytes, folder) = (fs::read(FORMAT_2).unwrap(), TempDir::new().unwrap());
        // Most of the file is unused zeros.
        let used: Vec<usize> = (0..bytes.len()).filter(|at| bytes[*at] != 0).collect();
        if cut { bytes.truncate(*place.get(&used)) } else { bytes[*place.get(&used)] ^= flip }
        let path = folder.path().join("run.tare");
        fs::write(&path, bytes).unwrap();
        if let Ok(recording) = read(&path) && recording.outline.state == State::Sealed {
            prop_assert_eq!(recording, read(Path::new(FORMAT_2)).unwrap());
        }
    }
}
