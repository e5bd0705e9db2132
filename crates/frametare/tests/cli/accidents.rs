//! `kill -9` and a full disk.

use std::{process::Command, thread, time::Duration};

use frametare_core::{DerivationCheck, State};
use test_support::wait_until;

use crate::{
    rows::frame_count,
    support::{FRAMETARE, Folder, Outcome, PipedChild, is_running, puppet},
};

/// What is left opens, unsealed, and reading it changes nothing.
fn assert_survives(folder: &Folder, at_least_frames: usize) {
    let before = folder.snapshot();
    let recording = folder.recording();
    assert_eq!(recording.outline.state, State::Unsealed);
    assert!(frame_count(&recording) >= at_least_frames, "committed frames were lost");
    let mut derivation = DerivationCheck::new(recording.outline.info.interval);
    recording.outline.declarations().chain(recording.rows).for_each(|row| derivation.push(&row));
    assert_eq!(derivation.finish(recording.outline.duration), []);
    assert_eq!(folder.summary("run.tare")["state"], "unsealed");
    folder.run(&["verify", "run.tare"]).fails(1, "unsealed");
    folder.succeed(&["export", "--format", "csv", "run.tare"]);
    assert!(folder.snapshot() == before);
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
        PipedChild::start(command.stderr(std::fs::File::create(folder.path("errors")).unwrap()));
    folder.wait_for_recording("a commit", |recording| !recording.outline.markers.is_empty());
    let reader = frametare_store::RecordingFile::open(&folder.path("run.tare")).unwrap();
    recorder.send_line();
    wait_until("it to say so", || {
        std::fs::read_to_string(folder.path("errors"))
            .unwrap()
            .contains("waiting for the other program")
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
    let script = "mkdir disk && mount -t tmpfs -o size=120k tiny disk && cd disk && \"$@\"; status=$?; cp run.tare* ..; cd ..; umount -l disk; rmdir disk; exit $status";
    fill_the_disk(&Folder::new(), Command::new("unshare").args(private_mounts).arg("sh"), script);
}
