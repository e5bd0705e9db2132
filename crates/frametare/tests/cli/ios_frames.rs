//! `record --ios --frames kernel`.

use std::process::Command;

use serde_json::{Value, json};
use test_support::python_tool;

use crate::{
    ios::{record, record_until},
    ios_simulator::IosSimulator,
    log_faults::figures,
    rows::frames,
    support::{Folder, Outcome, in_parallel},
};

const KERNEL: [&str; 2] = ["--frames", "kernel"];

fn record_for(seconds: u64, device: &[&str]) -> (Folder, Value) {
    let folder = record_until(&IosSimulator::start(device), &KERNEL, "INT", |recording| {
        recording.outline.duration.as_secs() >= seconds
    });
    let summary = folder.summary("run.tare");
    (folder, summary)
}

#[test]
#[cfg_attr(not(unix), ignore = "needs signals")]
fn frames_that_core_animation_confirms_give_frame_times_and_hitches() {
    in_parallel(
        [&["--style", "16"][..], &["--style", "17.4", "--one-tunnel", "--fragment", "3000"]],
        |route| {
            let (_, summary) = record_for(7, &[route, &["--freeze", "4s+200ms"]].concat());
            assert_eq!(
                figures(&summary, ["p50_ms", "max_ms", "hitches"]),
                [16.7, 216.7, 1.0],
                "{summary}"
            );
            assert!(figures(&summary, ["count"])[0] > 240.0, "{summary}");
        },
    );
}

#[test]
#[cfg_attr(not(unix), ignore = "needs signals")]
fn lost_events_are_no_hitch_and_fail_rules_on_frames() {
    let (folder, summary) = record_for(7, &["--lose-events", "4s+200ms"]);
    assert_eq!(figures(&summary, ["max_ms", "hitches"]), [16.7, 0.0], "{summary}");
    assert!(summary["warnings"].to_string().contains("Core Animation"), "{summary}");
    folder
        .run(&["check", "run.tare", "--require", "frames.p95_ms < 20"])
        .fails_verdict("disagreed");
}

#[test]
#[cfg_attr(not(unix), ignore = "needs signals")]
fn a_device_whose_events_are_absent_or_wrong_has_no_frames_and_says_why() {
    let cases =
        [("silent", "not available"), ("busy", "Close Instruments"), ("doubled", "disagreed")];
    in_parallel(cases, |(tracing, reason)| {
        let (folder, summary) = record_for(8, &["--tracing", tracing]);
        assert_eq!(frames(&folder.recording()).count(), 0);
        assert!(summary["no_frames"].to_string().contains(reason), "{summary}");
        assert!(
            summary["metrics"]["ios.foreground.gpu.renderer_utilization"]["valid"].as_u64()
                > Some(4),
            "{summary}"
        );
    });
}

#[test]
fn qualify_tests_the_kernels_frames() {
    let qualify = |tracing| {
        let flags = [&["qualify", "--ios", "--duration", "8s"][..], &KERNEL].concat();
        IosSimulator::start(&["--tracing", tracing]).run(&Folder::new(), &flags)
    };
    in_parallel(["working", "silent"], |tracing| match tracing {
        "working" => qualify(tracing).succeeds(),
        _ => qualify(tracing).fails(1, "not available"),
    });
}

#[test]
fn the_kernel_is_traced_only_on_request_and_tracing_is_stopped() {
    for (flags, calls) in [(&[][..], json!([])), (&KERNEL, json!(["setConfig:", "start", "stop"]))]
    {
        let simulator = IosSimulator::start(&[]);
        record(&simulator, &Folder::new(), &[flags, &["--duration", "2s"]].concat()).succeeds();
        let log = simulator.log();
        let made = log
            .lines()
            .filter_map(|line| line.strip_prefix("call coreprofilesessiontap ")?.split(' ').next());
        assert_eq!(json!(Vec::from_iter(made)), calls);
    }
}

/// Independent readers keep our two ends from sharing a mistake.
#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs the Python of scripts/setup")]
fn pymobiledevice3_and_pykdebugparser_decode_the_simulators_stream() {
    let (simulator, home) = (IosSimulator::start(&["--style", "16"]), Folder::new());
    let mut peer = Command::new("timeout");
    peer.arg("90")
        .arg(python_tool("python"))
        .arg(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/cli/decode_kdebug.py"));
    let outcome = Outcome::capture(
        peer.env("HOME", home.0.path()).env("USBMUXD_SOCKET_ADDRESS", &simulator.address),
    );
    outcome.succeeds();
    let times_ms: Vec<f64> = serde_json::from_str(&outcome.stdout).unwrap();
    assert!(
        times_ms.len() >= 60 && times_ms.iter().all(|ms| (ms - 1000.0 / 60.0).abs() < 1e-6),
        "{times_ms:?}"
    );
}
