//! `kill -9` and a full disk.

use std::{fs, process::Command, thread, time::Duration};

use frametare_core::{DerivationCheck, State};
use serde_json::Value;
use test_support::wait_until;

use crate::{
    rows::frame_count,
    support::{FRAMETARE, Folder, Outcome, PipedChild, is_running, puppet},
};

/// What is left opens, unsealed, and reading it changes nothing but the index that SQLite makes of the log.
fn assert_survives(folder: &Folder, at_least_frames: usize) {
    let snapshot = || {
        Vec::from_iter(
            folder.snapshot().into_iter().filter(|(path, _)| !path.ends_with("run.tare-shm")),
        )
    };
    let before = snapshot();
    let recording = folder.recording();
    assert_eq!(recording.outline.state, State::Unsealed);
    assert!(frame_count(&recording) >= at_least_frames, "committed frames were lost");
    let mut derivation = DerivationCheck::new(recording.outline.info.interval);
    recording.outline.declarations().chain(recording.rows).for_each(|row| derivation.push(&row));
    assert_eq!(derivation.finish(recording.outline.duration), []);
    assert_eq!(folder.summary("run.tare")["state"], "unsealed");
    folder.run(&["verify", "run.tare"]).fails(1, "unsealed");
    folder.succeed(&["export", "--format", "csv", "run.tare"]);
    assert!(snapshot() == before);
}

#[test]
fn a_recorder_killed_at_random_moments_leaves_a_file_that_opens() {
    // A fixed stride through the commit period and beyond, so that a failure can be had again.
    let delays_ms = (0..8).map(|round| round * 7919 % 1700);
    thread::scope(|scope| {
        for delay_ms in delays_ms {
            scope.spawn(move || {
                let folder = Folder::new();
                let mut recorder =
                    folder.start_recording(&["--", &puppet(), "animate", "await_line"]);
                let seen =
                    folder.wait_for_recording("frames", |recording| frame_count(recording) > 0);
                thread::sleep(Duration::from_millis(delay_ms));
                recorder.process.signal("KILL");
                recorder.wait();
                assert_survives(&folder, frame_count(&seen));
            });
        }
    });
}

/// Kills a recorder whose file by itself has frames, and whose log has more. Returns the count of all.
fn kill_after_a_checkpoint(folder: &Folder) -> usize {
    let mut recorder = folder.start_recording(&["--", &puppet(), "animate", "await_line"]);
    folder
        .wait_for_recording("a checkpoint", |recording| recording.outline.duration.as_secs() >= 12);
    recorder.process.signal("KILL");
    recorder.wait();
    frame_count(&folder.recording())
}

#[test]
fn a_killed_recording_that_is_copied_without_its_log_opens_and_names_the_log() {
    let (folder, elsewhere) = (Folder::new(), Folder::new());
    let all = kill_after_a_checkpoint(&folder);
    let copy = |name| fs::copy(folder.path(name), elsewhere.path(name)).unwrap();
    copy("run.tare");
    assert!((all / 2..all).contains(&frame_count(&elsewhere.recording())));
    let warnings = || elsewhere.summary("run.tare")["warnings"].to_string();
    assert!(warnings().contains("are in run.tare-wal"), "{}", warnings());
    assert_eq!(elsewhere.snapshot().len(), 1);

    copy("run.tare-wal");
    assert_survives(&elsewhere, all);
    assert!(!warnings().contains("run.tare-wal"), "{}", warnings());

    // A finished recording takes the name, and the log stays behind.
    fs::remove_file(elsewhere.path("run.tare")).unwrap();
    elsewhere.write_example("other.tare");
    let sound = elsewhere.summary("other.tare");
    fs::rename(elsewhere.path("other.tare"), elsewhere.path("run.tare")).unwrap();
    assert_eq!(elsewhere.summary("run.tare")["frames"], sound["frames"]);
    assert!(warnings().contains("run.tare-wal is left from another"), "{}", warnings());
}

#[test]
#[ignore = "needs private mounts"]
fn a_killed_recording_opens_whole_in_a_folder_that_is_read_only() {
    let folder = Folder::new();
    let all = kill_after_a_checkpoint(&folder);
    fs::remove_file(folder.path("run.tare-shm")).unwrap();
    let script = r#"mount --bind -o ro "$PWD" "$PWD" && cd "$PWD" && ! touch new && "$0" summary --json run.tare"#;
    let mut unshare = Command::new("unshare");
    unshare.args(["--map-root-user", "--mount", "sh", "-c", script, FRAMETARE]);
    let outcome = Outcome::capture(unshare.current_dir(&folder.0));
    let summary: Value = serde_json::from_str(&outcome.stdout).expect(&outcome.stderr);
    assert!(all > 0 && summary["frames"] == folder.summary("run.tare")["frames"]);
}

#[test]
#[cfg(target_os = "linux")]
fn a_folder_whose_files_cannot_be_mapped_takes_a_recording() {
    let folder = Folder::new();
    let source = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/cli/shared_folder.c");
    let library = folder.path("shared_folder.so");
    Outcome::capture(Command::new("cc").args(["-shared", "-fPIC", source, "-o"]).arg(&library))
        .succeeds();
    let mut record = folder.command(&["record", "-o", "run.tare", "--", &puppet(), "marker=only"]);
    let outcome = Outcome::capture(record.env("LD_PRELOAD", &library));
    assert!(outcome.status == 0 && outcome.stderr.contains("mmap refused"), "{}", outcome.stderr);
    let outline = folder.recording().outline;
    assert_eq!(
        (outline.state, outline.markers.len(), folder.snapshot().len()),
        (State::Sealed, 1, 2)
    );
}

#[test]
fn a_reader_that_holds_the_file_past_the_end_costs_nothing() {
    let folder = Folder::new();
    let mut command = folder.command(&[
        "record",
        "-q",
        "-o",
        "run.tare",
        "--",
        &puppet(),
        "marker=first",
        "await_line",
        "marker=last",
    ]);
    let mut recorder =
        PipedChild::start(command.stderr(fs::File::create(folder.path("errors")).unwrap()));
    folder.wait_for_recording("a commit", |recording| !recording.outline.markers.is_empty());
    let reader = frametare_store::RecordingFile::open(&folder.path("run.tare")).unwrap();
    recorder.send_line();
    wait_until("it to say so", || {
        fs::read_to_string(folder.path("errors")).unwrap().contains("waiting for the other program")
    });
    drop(reader);
    assert_eq!(recorder.wait(), Some(0));
    let outline = folder.recording().outline;
    assert_eq!((outline.state, outline.markers.len()), (State::Sealed, 2));
}

/// Runs `script` with the recording command as its arguments, in a folder that fills up.
fn fill_the_disk(folder: &Folder, shell: &mut Command, script: &str) {
    let app = format!(
        "echo $$; exec '{}' animate await_no_recorder sleep_ms=600000 >/dev/null 2>&1",
        puppet()
    );
    let outcome =
        Outcome::capture(shell.current_dir(&folder.0).args([
            "-c", script, "sh", FRAMETARE, "record", "-o", "run.tare", "--", "sh", "-c", &app,
        ]));
    let app = outcome.stdout.trim();
    let app_lives = is_running(app);
    _ = Command::new("kill").arg(app).status();
    outcome.fails(3, "free space");
    assert!(app_lives, "the app was stopped");
    assert_survives(folder, 100);
}

#[test]
fn a_file_that_cannot_grow_keeps_what_it_has() {
    fill_the_disk(&Folder::new(), &mut Command::new("sh"), "ulimit -f 190; exec \"$@\"");
}

#[test]
#[ignore = "needs private mounts"]
fn a_full_disk_keeps_what_it_has() {
    let private_mounts = ["--map-root-user", "--mount"];
    let script = "mkdir disk && mount -t tmpfs -o size=300k tiny disk && cd disk && \"$@\"; status=$?; cp run.tare* ..; cd ..; umount -l disk; rmdir disk; exit $status";
    fill_the_disk(&Folder::new(), Command::new("unshare").args(private_mounts).arg("sh"), script);
}
