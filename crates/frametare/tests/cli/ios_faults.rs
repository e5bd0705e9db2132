//! `record --ios` on phones that behave as real ones are known or reported to.

use frametare_core::{NoteKind, catalogue::IOS_RENDERER};
use serde_json::json;

use crate::{
    ios::{POLICY_CALLS, record, record_until},
    ios_simulator::{APP, IosSimulator},
    rows::samples,
    support::{Folder, in_parallel},
};

#[test]
#[cfg_attr(not(unix), ignore = "needs signals")]
fn a_silent_process_tap_starts_again_on_its_own_connection_and_the_gpu_goes_on() {
    let simulator = IosSimulator::start(&["--stall-app", "1s+9s"]);
    let folder = record_until(&simulator, &["--app", APP], "INT", |recording| {
        samples(recording, "process.cpu").iter().any(|sample| sample.arrived.as_secs() >= 9)
    });
    assert_eq!(simulator.graphics_calls(), POLICY_CALLS);
    assert_eq!(folder.summary("run.tare")["raw"]["ios.graphics"]["epochs"], 1);
}

#[test]
#[cfg_attr(not(unix), ignore = "needs signals")]
fn every_row_of_a_push_is_kept_with_its_own_time_and_empty_slots_are_explained() {
    let simulator = IosSimulator::start(&["--rows-per-push", "3"]);
    let folder = record_until(&simulator, &["--app", APP], "INT", |recording| {
        recording.outline.duration.as_secs() >= 7
    });
    let recording = folder.recording();
    let samples = samples(&recording, "process.memory");
    let ages_ms = samples[3..6]
        .iter()
        .map(|sample| (sample.arrived - sample.taken).as_micros().div_ceil(1000));
    assert_eq!(Vec::from_iter(ages_ms), [1000, 500, 0]);
    assert!(
        recording.outline.notes[0].text.contains("lists its processes only every"),
        "{:?}",
        recording.outline.notes
    );
}

#[test]
fn an_interval_that_the_phone_cannot_keep_is_warned_of_at_once_and_in_the_recording() {
    let (simulator, folder) = (IosSimulator::start(&[]), Folder::new());
    let flags =
        ["--app", APP, "--metrics", "process.memory", "--interval", "200ms", "--duration", "3s"];
    record(&simulator, &folder, &flags).succeeds_saying("only every 500 ms");
    assert!(folder.summary("run.tare")["warnings"].to_string().contains("some slots"));
}

#[test]
fn columns_in_another_order_are_never_taken_for_values() {
    let (simulator, folder) = (IosSimulator::start(&["--reverse-columns"]), Folder::new());
    record(&simulator, &folder, &["--app", APP, "--duration", "2s"])
        .succeeds_saying("not in the order");
    assert_eq!(folder.summary("run.tare")["metrics"]["process.memory"]["valid"], 0);
}

#[test]
fn a_launch_is_tried_again_and_the_app_may_print_any_amount() {
    let launch = |flags: &[&str]| {
        record(
            &IosSimulator::start(flags),
            &Folder::new(),
            &["--app", APP, "--launch", "--duration", "100ms"],
        )
    };
    launch(&["--launch-errors", "3"]).succeeds();
    launch(&["--launch-output", "3000"]).succeeds();
    launch(&["--launch-errors", "100"]).fails(3, "still ending");
}

#[test]
fn the_phones_own_notice_reaches_the_user() {
    let simulator = IosSimulator::start(&["--reject-config", "Unknown attribute"]);
    let outcome = record(&simulator, &Folder::new(), &["--app", APP, "--metrics", "process.cpu"]);
    outcome.fails(3, "Unknown attribute");
    assert!(!outcome.stderr.contains("plug"), "{}", outcome.stderr);

    let folder = Folder::new();
    record(&simulator, &folder, &["--app", APP, "--duration", "2s"])
        .succeeds_saying("Unknown attribute");
    let summary = folder.summary("run.tare");
    assert_eq!(
        json!([
            summary["metrics"][&*IOS_RENDERER.name]["valid"],
            summary["warnings"].as_array().unwrap().len()
        ]),
        json!([2, 1])
    );
}

#[test]
fn the_phone_on_the_cable_is_chosen_over_one_on_wifi() {
    let simulator = IosSimulator::start(&["--devices", "2", "--wifi", "1"]);
    for (flags, number) in [(&[][..], "2"), (&["--udid", "00000000-51A0000000000001"], "1")] {
        let folder = Folder::new();
        record(&simulator, &folder, &[flags, &["--duration", "100ms"]].concat()).succeeds();
        assert!(
            folder.summary("run.tare")["details"]["device_udid"]
                .as_str()
                .unwrap()
                .ends_with(number)
        );
    }
}

#[test]
#[cfg_attr(not(unix), ignore = "needs signals")]
fn an_app_that_dies_or_a_phone_that_stays_away_fails_a_rule_whatever_the_warning_says() {
    let cases = [
        ("--restart-app", NoteKind::AppGone, "the app crashed or exited"),
        ("--disconnect", NoteKind::DeviceAway, "the device went away"),
    ];
    in_parallel(cases, |(fault, kind, reason)| {
        let simulator = IosSimulator::start(&[fault, "2s+1h"]);
        let folder = record_until(&simulator, &["--app", APP], "INT", |recording| {
            recording.outline.notes.iter().any(|note| note.kind == kind)
        });
        let rule = "process.memory.max < 1GiB";
        let check = ["check", "run.tare", "--min-coverage", "0", "--require", rule];
        folder.run(&check).fails_verdict(reason);

        folder.reseal("run.tare", |recording| {
            recording.outline.notes.iter_mut().for_each(|note| note.text = "other words".into());
        });
        folder.run(&check).fails_verdict(reason);

        // The rule holds on the samples, so only the kind of the warning fails it.
        folder.reseal("run.tare", |recording| {
            recording.outline.notes.iter_mut().for_each(|note| note.kind = NoteKind::Other);
        });
        folder.succeed(&check);
    });
}

#[test]
#[cfg_attr(not(unix), ignore = "needs signals")]
fn an_app_that_has_a_pid_and_is_not_listed_has_not_crashed() {
    let simulator = IosSimulator::start(&["--unlist-app", "2s+4s"]);
    let folder = record_until(&simulator, &["--app", APP], "INT", |recording| {
        recording.outline.duration.as_secs() >= 8
    });
    let notes = folder.recording().outline.notes;
    assert!(
        matches!(&notes[..], [note] if note.kind == NoteKind::Other && note.text.contains("is running")),
        "{notes:?}"
    );
    assert!(!folder.summary("run.tare")["findings"].to_string().contains("crashed"));
}

#[test]
#[cfg_attr(not(unix), ignore = "needs signals")]
fn each_gap_has_its_own_reason() {
    let renderer = &*IOS_RENDERER.name;
    let cases = [
        ("--disconnect", renderer, "device_away"),
        ("--restart-app", "process.cpu", "app_gone"),
        ("--garble", renderer, "unreadable"),
        ("--repeat-keys", renderer, "repeated"),
    ];
    in_parallel(cases, |(fault, metric, reason)| {
        let simulator = IosSimulator::start(&[fault, "2s+3s"]);
        let folder = record_until(&simulator, &["--app", APP], "INT", |recording| {
            recording.outline.duration.as_secs() >= 8
        });
        let summary = folder.summary("run.tare");
        let gaps = summary["metrics"][metric]["gaps"].as_array().unwrap();
        assert_eq!(Vec::from_iter(gaps.iter().map(|gap| &gap["reason"])), [reason], "{summary}");
    });
}

#[test]
#[cfg_attr(not(unix), ignore = "needs signals")]
fn a_phone_that_never_came_back_is_the_first_problem_in_plain_words() {
    in_parallel(["16", "17.4"], |style| {
        let simulator = IosSimulator::start(&["--style", style, "--disconnect", "2s+1h"]);
        let folder = record_until(&simulator, &[], "INT", |recording| {
            recording.outline.duration.as_secs() >= 5
        });
        let summary = folder.summary("run.tare");
        assert!(summary["findings"][0].to_string().contains("never came back"), "{summary}");
        let warnings = summary["warnings"].to_string();
        assert!(
            warnings.contains("check the cable")
                && !["TLS", "rustls", "notify", "os error"]
                    .iter()
                    .any(|word| warnings.contains(word)),
            "{warnings}"
        );
    });
}

#[test]
#[cfg_attr(not(unix), ignore = "needs signals")]
fn all_connections_share_one_tunnel_and_a_new_one_follows_a_pulled_cable() {
    let simulator =
        IosSimulator::start(&["--style", "17.4", "--one-tunnel", "--disconnect", "3s+1s"]);
    record_until(&simulator, &["--app", APP], "INT", |recording| {
        let is_back =
            |metric| samples(recording, metric).iter().any(|sample| sample.arrived.as_secs() >= 6);
        is_back("process.cpu") && is_back(&IOS_RENDERER.name)
    });
    assert_eq!(simulator.log().matches("tunnel opened").count(), 2);
}
