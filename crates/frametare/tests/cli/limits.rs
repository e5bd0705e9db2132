//! Long files, and files past a stated limit, read under a cap on memory.

use std::{fs, process::Command};

use crate::support::{FRAMETARE, Folder, Outcome};

fn capped(folder: &Folder, arguments: &[&str]) -> Outcome {
    capped_at(folder, 512, arguments)
}

fn capped_at(folder: &Folder, data_mib: u32, arguments: &[&str]) -> Outcome {
    let script = &format!(r#"ulimit -d {} && exec "$0" "$@""#, data_mib * 1024);
    Outcome::capture(
        Command::new("sh").current_dir(&folder.0).args(["-c", script, FRAMETARE]).args(arguments),
    )
}

#[test]
fn a_huge_log_gate_or_plan_is_refused_unread() {
    let folder = Folder::new();
    folder.write_example("run.tare");
    fs::write(folder.path("huge"), "Application,MsBetweenPresents\na,1\n").unwrap();
    fs::File::options()
        .write(true)
        .open(folder.path("huge"))
        .unwrap()
        .set_len((1 << 30) + 1)
        .unwrap();
    capped(&folder, &["summary", "huge"]).fails(2, "over the limit of 1 GiB");
    capped(&folder, &["import", "huge", "-o", "new.tare"]).fails(2, "over the limit of 1 GiB");
    capped(&folder, &["check", "run.tare", "--gate", "huge"]).fails(2, "over 1 MiB");
    capped(&folder, &["accept", "huge", "-o", "attempt"]).fails(2, "over 1 MiB");
    capped(&folder, &["summary", "/dev/zero"]).fails(2, "no header row");
    fs::write(
        folder.path("wide"),
        format!("Application,MsBetweenPresents{}\na,1\n", ",x".repeat(600)),
    )
    .unwrap();
    capped(&folder, &["summary", "wide"]).fails(2, "512 columns");
    for (row, words) in [
        (format!("a,1{}", ",".repeat(40_000_000)), "line 2 is over the limit of 64 KiB"),
        (format!("{},1", "a".repeat(1025)), "a name of at most 1 KiB"),
    ] {
        fs::write(folder.path("long"), format!("Application,MsBetweenPresents\n{row}\n")).unwrap();
        capped(&folder, &["summary", "long"]).fails(2, words);
    }
}

#[test]
fn a_small_recording_cannot_hold_gigabytes() {
    let rows = "INSERT INTO notes (id, at_ns) SELECT id, 0 FROM frames";
    let bare = "DROP TABLE notes; CREATE TABLE notes (id INTEGER PRIMARY KEY, at_ns)";
    for (edit, words) in [
        (
            format!("{bare}; {rows}; ALTER TABLE notes ADD text AS (hex(zeroblob(500000)))"),
            "does not store",
        ),
        (
            format!("{bare}; {rows}; ALTER TABLE notes ADD text DEFAULT '{}'", "x".repeat(900_000)),
            "does not store",
        ),
        ("UPDATE markers SET name = hex(zeroblob(9000000)) WHERE id = 1".into(), "too big"),
    ] {
        let folder = Folder::new();
        folder.write_example("run.tare");
        folder.edit("run.tare", &edit);
        capped(&folder, &["summary", "run.tare"]).fails(2, words);
    }
}

#[test]
fn a_long_log_and_its_recording_are_read_in_less_memory_than_their_frames_take() {
    let folder = Folder::new();
    let rows = String::from_iter((0..1000).map(|index| format!("a,4.{index:03}\n")));
    let log = format!("Application,MsBetweenPresents\n{}", rows.repeat(1200));
    fs::write(folder.path("log.csv"), log).unwrap();
    // As `Frame`s in a list, these are over 80 MiB.
    let run = |command: &str| {
        let outcome = capped_at(&folder, 64, &Vec::from_iter(command.split(' ')));
        assert_eq!(outcome.status, 0, "{command}: {}", outcome.stderr);
    };
    run("import log.csv -o run.tare");
    for file in ["log.csv", "run.tare"] {
        run(&format!(
            "check {file} --require frames.count==1200000 --require frames.p99_ms==4.989"
        ));
        run(&format!("report {file} -o page.html"));
        run(&format!("export {file} --format csv -o /dev/null"));
    }
}

#[test]
fn a_long_log_of_each_other_kind_is_read_in_the_same_memory() {
    const FRAMES: usize = 1_200_000;
    let times = "4.25,".repeat(FRAMES);
    let fraps = (0..=FRAMES).map(|frame| format!("{frame},{}\n", frame as f64 * 4.25));
    let folder = Folder::new();
    for log in [
        format!(
            r#"{{"Runs":[{{"CaptureData":{{"MsBetweenPresents":[{}]}}}}]}}"#,
            times.trim_end_matches(',')
        ),
        format!("Frame,Time (ms)\n{}", String::from_iter(fraps)),
        format!("EVENTS,FrameTime\n{}", ",4.25\n".repeat(FRAMES)),
    ] {
        fs::write(folder.path("log"), log).unwrap();
        capped_at(&folder, 64, &["check", "log", "--require", "frames.count==1200000"]).succeeds();
    }
}

#[test]
fn a_capture_past_a_limit_is_refused() {
    let folder = Folder::new();
    for (json, words) in [
        (format!(r#"{{"Info":{{"Comment":"{}"}}}}"#, "x".repeat(2 << 20)), "1 MiB"),
        (format!(r#"{{"Runs":[{}{{}}]}}"#, "{},".repeat(1000)), "1,000 runs"),
        (format!(r#"{{"Runs":[{{}}],"Other":{}"#, "[".repeat(100_000)), "recursion limit"),
    ] {
        fs::write(folder.path("log"), json).unwrap();
        capped_at(&folder, 64, &["summary", "log"]).fails(2, words);
    }
}

#[test]
fn more_children_than_descriptors_are_all_recorded() {
    let folder = Folder::new();
    let children = "for _ in $(seq 100); do sleep 2 & done; wait";
    let script = r#"ulimit -n 80 && exec "$0" record -q -o run.tare -- sh -c "$1""#;
    Outcome::capture(
        Command::new("sh").current_dir(&folder.0).args(["-c", script, FRAMETARE, children]),
    )
    .succeeds();
    // Each `sleep` has at least 64 KiB of its own.
    let memory = &folder.summary("run.tare")["metrics"]["process.memory"];
    assert!(memory["max"].as_f64() > Some(100.0 * 65_536.0), "{memory}");
}
