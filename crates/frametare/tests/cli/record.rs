//! Recording processes, and the ways a recording ends.

use std::{fs, process::Command, time::Duration};

use frametare_core::Sample;
use serde_json::json;
use test_support::wait_until;

use crate::{
    rows::samples,
    support::{FRAMETARE, Folder, Outcome, PipedChild, is_running, puppet},
};

/// The CPU seconds that these samples add up to, from the time of the first.
fn cpu_seconds(samples: &[Sample]) -> f64 {
    samples
        .array_windows()
        .map(|[before, sample]| (sample.taken - before.taken).as_secs_f64() * sample.value / 100.0)
        .sum()
}

#[test]
fn a_child_that_burns_a_core_and_touches_200_mib_reads_as_the_kernel_says() {
    let folder = Folder::new();
    // The launcher exits at once, and the app is its orphan.
    folder.succeed(&["record", "-o", "run.tare", "--", "sh", "-c", "\"$0\" burn_s=6 &", &puppet()]);
    let (recording, kernel) = (folder.recording(), samples(&folder.recording(), "kernel_cpu_s"));
    let while_burning = |name| {
        let span = kernel[0].taken..kernel[kernel.len() - 1].taken;
        samples(&recording, name)
            .into_iter()
            .filter(|sample| span.contains(&sample.taken))
            .collect::<Vec<_>>()
    };
    let cpu = while_burning("process.cpu");
    let kernel_at = |sample: &Sample| {
        kernel.iter().min_by_key(|said| said.taken.abs_diff(sample.taken)).unwrap().value
    };
    let cpu_ratio = cpu_seconds(&cpu) / (kernel_at(&cpu[cpu.len() - 1]) - kernel_at(&cpu[0]));
    assert!((cpu_ratio - 1.0).abs() < 0.05, "CPU is {cpu_ratio} of the kernel's");

    let kernel_bytes = samples(&recording, "kernel_private_pages").last().unwrap().value
        * rustix::param::page_size() as f64;
    let memory_ratio = while_burning("process.memory").last().unwrap().value / kernel_bytes;
    assert!(
        kernel_bytes > f64::from(200 << 20) && (memory_ratio - 1.0).abs() < 0.05,
        "memory is {memory_ratio} of the kernel's"
    );
    assert!(
        samples(&recording, "recorder.memory").iter().all(|own| own.value < f64::from(20 << 20))
    );
    folder.succeed(&["verify", "run.tare"]);
}

#[test]
fn children_too_brief_to_be_seen_still_count() {
    let folder = Folder::new();
    let script = "sleep 1; for i in $(seq 40); do timeout 0.05 sh -c 'while :; do :; done'; done; cat /proc/$$/stat; sleep 1.5";
    let outcome = folder.succeed(&["record", "-o", "run.tare", "--", "sh", "-c", script]);
    let kernel_s = outcome
        .stdout
        .split(' ')
        .skip(13)
        .take(4)
        .map(|ticks| ticks.parse::<f64>().unwrap())
        .sum::<f64>()
        / 100.0;
    let recorded_s = cpu_seconds(&samples(&folder.recording(), "process.cpu"));
    assert!(
        (recorded_s - kernel_s).abs() < 0.05 + 0.1 * kernel_s,
        "{recorded_s} s, and the kernel says {kernel_s} s"
    );
}

#[test]
fn the_command_keeps_its_streams_and_the_file_keeps_no_environment() {
    let folder = Folder::new();
    fs::write(folder.path("input"), "typed\n").unwrap();
    let mut command = folder.command(&[
        "record",
        "-o",
        "run.tare",
        "--",
        "sh",
        "-c",
        "cat; echo \"$SECRET\" >&2; sleep 2",
    ]);
    let outcome = Outcome::capture(
        command.env("SECRET", "hunter2").stdin(fs::File::open(folder.path("input")).unwrap()),
    );
    assert!(
        outcome.stdout.starts_with("typed\n") && outcome.stdout.contains("process.cpu"),
        "{}",
        outcome.stdout
    );
    assert!(
        outcome.stderr.contains("hunter2\n")
            && outcome.stderr.contains(" s: process.cpu")
            && !outcome.stderr.contains('\x1b'),
        "{}",
        outcome.stderr
    );
    assert!(
        !fs::read(folder.path("run.tare")).unwrap().windows(7).any(|bytes| bytes == b"hunter2")
    );

    let details = folder.recording().outline.info.details;
    assert!(
        details["command"].starts_with("sh -c … # ")
            && details["tool_version"].ends_with(env!("CARGO_PKG_VERSION"))
    );
    assert!(details.contains_key("host") && details["source_interval_ns"] == "500000000");
}

#[test]
fn a_duration_gives_exactly_its_slots_and_stops_the_command() {
    let folder = Folder::new();
    let flags = [
        "record",
        "-o",
        "run.tare",
        "--duration",
        "2s",
        "--interval",
        "500ms",
        "--source-interval",
        "250ms",
        "--metrics",
        "process.memory",
    ];
    let outcome = Outcome::capture(folder.command(&flags).args([
        "--",
        "sh",
        "-c",
        "sleep 600 & echo $!; wait",
    ]));
    outcome.succeeds();
    assert!(!is_running(outcome.stdout.lines().next().unwrap()));

    let summary = folder.summary("run.tare");
    assert_eq!(
        (&summary["duration_s"], &summary["metrics"]["process.memory"]["slots"]),
        (&json!(2.0), &json!(4))
    );
    let names: Vec<_> = summary["metrics"].as_object().unwrap().keys().collect();
    assert_eq!(
        names,
        ["process.memory", "recorder.bytes_written", "recorder.cpu", "recorder.memory"]
    );
    assert!(
        samples(&folder.recording(), "process.memory").len() > 4,
        "it was sampled at the publishing interval"
    );
}

#[test]
fn a_running_process_is_recorded_until_it_ends() {
    let folder = Folder::new();
    let mut app = PipedChild::start(&mut Command::new("cat"));
    let mut recorder = folder.start_recording(&["--pid", &app.process.0.id().to_string()]);
    folder
        .wait_for_recording("a sample", |recording| !samples(recording, "process.cpu").is_empty());
    app.process.signal("TERM");
    assert_eq!(recorder.wait(), Some(0));
    assert_eq!(folder.recording().outline.info.details["end"], "the process exited");
    app.wait();
}

#[test]
fn ctrl_c_and_sigterm_seal_the_file() {
    for signal in ["INT", "TERM"] {
        let folder = Folder::new();
        let mut recorder = folder.start_recording(&["--", &puppet(), "say_pid", "sleep_ms=600000"]);
        let app = recorder.line();
        recorder.process.signal(signal);
        assert_eq!(recorder.wait(), Some(0));
        wait_until("the app to stop", || !is_running(&app));
        folder.succeed(&["verify", "run.tare"]);
    }
}

#[test]
fn a_crash_of_the_app_seals_the_file_and_exits_3() {
    let folder = Folder::new();
    let mut recorder =
        folder.start_recording(&["--", &puppet(), "marker=before", "await_line", "abort"]);
    folder.wait_for_recording("the marker", |recording| !recording.outline.markers.is_empty());
    recorder.send_line();
    assert_eq!(recorder.wait(), Some(3));
    folder.succeed(&["verify", "run.tare"]);
    let summary = folder.summary("run.tare");
    assert!(summary["details"]["end"].as_str().unwrap().contains("SIGABRT"));
    assert!(summary["warnings"][0].as_str().unwrap().contains("ended abruptly"));
}

#[test]
fn a_daemon_that_the_command_started_does_not_hold_the_recording_open() {
    let folder = Folder::new();
    let outcome = folder.succeed(&[
        "record",
        "-o",
        "run.tare",
        "--",
        "sh",
        "-c",
        "setsid sleep 600 >/dev/null 2>&1 & echo $!",
    ]);
    let daemon = outcome.stdout.lines().next().unwrap();
    assert!(
        is_running(daemon) && outcome.stderr.contains(&format!("--pid {daemon}")),
        "{}",
        outcome.stderr
    );
    assert!(Command::new("kill").arg(daemon).status().unwrap().success());
}

#[test]
fn the_size_budget_ends_it_cleanly_says_so_and_spares_the_app() {
    let folder = Folder::new();
    let mut command = folder.command(&[
        "record",
        "-o",
        "run.tare",
        "--max-size",
        "96KiB",
        "--",
        &puppet(),
        "say_pid",
        "animate",
        "await_line",
    ]);
    let mut recorder =
        PipedChild::start(command.stderr(fs::File::create(folder.path("errors")).unwrap()));
    assert_eq!(recorder.wait(), Some(0));
    assert!(is_running(&recorder.line()));
    let errors = fs::read_to_string(folder.path("errors")).unwrap();
    assert!(
        errors.contains("size budget of 96.0 KiB") && errors.contains("--max-size"),
        "{errors}"
    );
    assert!(folder.path("run.tare").metadata().unwrap().len() <= 160 << 10);
    folder.succeed(&["verify", "run.tare"]);
}

#[test]
fn children_that_a_shell_hands_down_are_neither_counted_nor_stopped() {
    let folder = Folder::new();
    let script = "\"$1\" burn_s=60 >/dev/null 2>&1 & echo $!; exec \"$0\" record -o run.tare --duration 2s -- sleep 600";
    let outcome = Outcome::capture(Command::new("sh").current_dir(&folder.0).args([
        "-c",
        script,
        FRAMETARE,
        &puppet(),
    ]));
    let bystander = outcome.stdout.lines().next().unwrap();
    assert!(
        is_running(bystander) && Command::new("kill").arg(bystander).status().unwrap().success()
    );
    assert!(
        samples(&folder.recording(), "process.memory").last().unwrap().value < f64::from(20 << 20)
    );
}

#[test]
fn after_ctrl_c_the_command_has_time_to_save() {
    let folder = Folder::new();
    let script = "trap 'sleep 1.5; echo saved; exit' INT; echo $$; while :; do sleep 0.1; done";
    let mut recorder = folder.start_recording(&["--", "sh", "-c", script]);
    let app = recorder.line();
    recorder.process.signal("INT");
    assert!(Command::new("kill").args(["-INT", &app]).status().unwrap().success());
    assert_eq!((recorder.line(), recorder.wait()), ("saved".into(), Some(0)));
}

#[test]
#[cfg(target_os = "linux")]
fn the_command_inherits_ignored_signals_but_hears_those_that_stop_a_recording() {
    let folder = Folder::new();
    let ignored = |signals: &str, launcher: &[&str]| {
        let mut command = Command::new("env");
        command
            .current_dir(&folder.0)
            .args(["--default-signal", &format!("--ignore-signal={signals}")]);
        command.args(launcher).args(["grep", "SigIgn", "/proc/self/status"]);
        Outcome::capture(&mut command).stdout
    };
    let recorder = [FRAMETARE, "record", "--no-summary", "--"];
    let expected = ignored("HUP,QUIT,XFSZ", &[]);
    assert!(expected.starts_with("SigIgn"), "{expected}");
    assert_eq!(ignored("HUP,QUIT,XFSZ,INT,TERM", &recorder), expected);
}

#[test]
fn a_stopped_recorder_has_missing_slots_and_no_burst() {
    let folder = Folder::new();
    let mut recorder = folder.start_recording(&["--", "cat"]);
    folder
        .wait_for_recording("a sample", |recording| !samples(recording, "process.cpu").is_empty());
    recorder.process.signal("STOP");
    std::thread::sleep(Duration::from_millis(3500));
    recorder.process.signal("CONT");
    folder.wait_for_recording("later slots", |recording| {
        recording.outline.duration > Duration::from_secs(6)
    });
    recorder.process.signal("TERM");
    recorder.wait();

    let cpu = &folder.summary("run.tare")["metrics"]["process.cpu"];
    assert!(
        cpu["max_gap_s"].as_f64().unwrap() >= 3.0 && cpu["source_hz"].as_f64().unwrap() < 1.8,
        "{cpu}"
    );
    folder.succeed(&["verify", "run.tare"]);
}

#[test]
fn what_cannot_start_leaves_no_file_and_replaces_none() {
    let folder = Folder::new();
    folder.run(&["record", "--", "./no-such-program"]).fails(3, "cannot run ./no-such-program");
    folder.run(&["record", "--pid", "2147483644"]).fails(3, "no process 2147483644");
    folder.run(&["record"]).fails(2, "--pid");
    folder.run(&["record", "--metrics", "process.cpus", "--", "true"]).fails(2, "process.cpu");
    folder.run(&["record", "--interval", "0s", "--", "true"]).fails(2, "above zero");
    folder
        .run(&["record", "-o", "nowhere/run.tare", "--", "touch", "ran"])
        .fails(2, "check the path");
    assert!(folder.snapshot().is_empty());

    folder.succeed(&["record", "--", "true"]);
    let before = folder.snapshot();
    folder
        .run(&["record", "-o", before[0].0.to_str().unwrap(), "--", "touch", "ran"])
        .fails(2, "it exists");
    assert!(folder.snapshot() == before);
}
