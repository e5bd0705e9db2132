//! What outputs may replace, and what interruptions and journals leave.

use std::{fs, process::Stdio};

use frametare_core::{Frame, Row};
use test_support::{Running, wait_until};

use crate::support::Folder;

const LOG: &str = "Application,MsBetweenPresents\ngame.exe,16\ngame.exe,17\n";
/// Each command, without the name of its output.
const WRITERS: [&str; 6] = [
    "report run.tare -o",
    "export run.tare --format csv -o",
    "export run.tare --format jsonl -o",
    "export run.tare --format perfetto -o",
    "check run.tare --require dropped==0 --junit",
    "check run.tare --require dropped==0 --markdown",
];

fn words<'a>(command: &'a str, output: &'a str) -> Vec<&'a str> {
    command.split(' ').chain([output]).collect()
}

#[test]
fn an_output_replaces_only_its_own_kind() {
    let folder = Folder::new();
    folder.write_example("run.tare");
    fs::write(folder.path("log.csv"), LOG).unwrap();
    fs::write(folder.path("notes.html"), "<!doctype html><p>Mine").unwrap();
    let names = ["0", "1", "2", "3", "4", "5"];
    for (command, own) in WRITERS.iter().zip(names) {
        folder.succeed(&words(command, own));
        folder.succeed(&words(command, own));
    }
    let before = folder.snapshot();
    for (command, own) in WRITERS.iter().zip(names) {
        for other in names.into_iter().filter(|name| *name != own).chain(["log.csv", "notes.html"])
        {
            folder.run(&words(command, other)).fails(2, "never overwritten");
        }
    }
    assert!(folder.snapshot() == before);
}

#[test]
#[cfg(unix)]
fn a_file_that_cannot_be_read_is_not_replaced() {
    use std::os::unix::fs::PermissionsExt;

    let folder = Folder::new();
    folder.write_example("run.tare");
    let secret = folder.path("secret");
    fs::write(&secret, LOG).unwrap();
    fs::set_permissions(&secret, fs::Permissions::from_mode(0o200)).unwrap();
    // Root reads it anyway, and finds a log.
    for command in WRITERS {
        folder.run(&words(command, "secret")).fails(2, "overwritten");
    }
    assert_eq!(secret.metadata().unwrap().len(), LOG.len() as u64);
}

#[test]
#[cfg_attr(not(unix), ignore = "needs signals")]
fn an_interrupted_import_or_export_leaves_nothing_and_can_be_tried_again() {
    let folder = Folder::new();
    fs::write(folder.path("log.csv"), LOG.to_owned() + &"game.exe,4\n".repeat(600_000)).unwrap();
    let file_count = || fs::read_dir(&folder.0).unwrap().count();
    for command in ["import log.csv -o", "export log.csv --format csv -o"] {
        let arguments = words(command, "out");
        // On a busy machine it can finish before the signal comes.
        wait_until("a signal to come in time", || {
            _ = fs::remove_file(folder.path("out"));
            let mut running = Running::start(folder.command(&arguments).stderr(Stdio::null()));
            wait_until("a draft", || file_count() > 1);
            running.signal("TERM");
            running.0.wait().unwrap();
            file_count() == 1
        });
        folder.succeed(&arguments);
    }
}

#[test]
fn another_recordings_journal_is_named_and_does_no_harm() {
    let folder = Folder::new();
    folder.write_example("run.tare");
    let sound = folder.summary("run.tare");
    let info = folder.recording().outline.info;
    let mut writer = frametare_store::Writer::create(&folder.path("live"), &info).unwrap();
    // More than the cache holds, so that the journal is one that must be applied.
    (0..100_000)
        .for_each(|_| writer.write_row(&Row::Frame(0, Frame::default(), Vec::new())).unwrap());
    fs::copy(folder.path("live-journal"), folder.path("run.tare-journal")).unwrap();

    let outcome = folder.succeed(&["summary", "run.tare"]);
    assert!(outcome.stderr.contains("run.tare-journal"), "{}", outcome.stderr);
    assert_eq!(folder.summary("run.tare")["frames"], sound["frames"]);
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs the Python of scripts/setup")]
fn opening_a_recording_again_keeps_the_locks_on_it() {
    let folder = Folder::new();
    folder.write_example("run.tare");
    let path = folder.path("run.tare");
    let _holder = frametare_store::RecordingFile::open(&path).unwrap();
    assert!(frametare_store::is_database(&path));
    folder.recording();

    // Only another process can see a POSIX lock.
    let script =
        "import sqlite3, sys; sqlite3.connect(sys.argv[1], timeout=0).execute('BEGIN EXCLUSIVE')";
    let mut python = std::process::Command::new(test_support::python_tool("python"));
    crate::support::Outcome::capture(python.args(["-c", script]).arg(&path)).fails(1, "is locked");
}
