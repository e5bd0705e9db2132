//! `record --ios` on phones that behave as real ones are known or reported to.

use frametare_core::{Recording, Series, metric::*};
use serde_json::json;

use crate::{
    ios::{POLICY_CALLS, record, record_until},
    simulator::{APP, Simulator},
    support::Folder,
};

fn series<'a>(recording: &'a Recording, metric: &Metric) -> Option<&'a Series> {
    recording.metrics.iter().find(|series| *series.metric == *metric)
}

#[test]
#[cfg_attr(not(unix), ignore = "needs signals")]
fn a_silent_process_tap_starts_again_on_its_own_connection_and_the_gpu_goes_on() {
    let simulator = Simulator::start(&["--stall-app", "1s+9s"]);
    let folder = record_until(&simulator, &["--app", APP], "INT", |recording| {
        let mut samples = series(recording, &PROCESS_CPU).into_iter().flat_map(|it| &it.samples);
        samples.any(|(_, sample)| sample.arrived.as_secs() >= 9)
    });
    assert_eq!(simulator.graphics_calls(), POLICY_CALLS);
    assert_eq!(folder.summary("run.tare")["raw"]["ios.graphics"]["epochs"], 1);
}

#[test]
#[cfg_attr(not(unix), ignore = "needs signals")]
fn every_row_of_a_push_is_kept_with_its_own_time_and_empty_slots_are_explained() {
    let simulator = Simulator::start(&["--rows-per-push", "3"]);
    let folder = record_until(&simulator, &["--app", APP], "INT", |it| it.duration.as_secs() >= 7);
    let recording = folder.recording();
    let samples = &series(&recording, &PROCESS_MEMORY).unwrap().samples;
    let ages_ms =
        samples[3..6].iter().map(|(_, it)| (it.arrived - it.taken).as_micros().div_ceil(1000));
    assert_eq!(Vec::from_iter(ages_ms), [1000, 500, 0]);
    assert!(
        recording.notes[0].text.contains("lists its processes only every"),
        "{:?}",
        recording.notes
    );
}

#[test]
fn an_interval_that_the_phone_cannot_keep_is_warned_of_at_once_and_in_the_recording() {
    let (simulator, folder) = (Simulator::start(&[]), Folder::new());
    let flags =
        ["--app", APP, "--metrics", "process.memory", "--interval", "200ms", "--duration", "3s"];
    record(&simulator, &folder, &flags).fails(0, "only every 500 ms");
    assert!(folder.summary("run.tare")["warnings"].to_string().contains("some slots"));
}

#[test]
fn columns_in_another_order_are_never_taken_for_values() {
    let (simulator, folder) = (Simulator::start(&["--reverse-columns"]), Folder::new());
    record(&simulator, &folder, &["--app", APP, "--duration", "2s"]).fails(0, "not in the order");
    assert_eq!(folder.summary("run.tare")["metrics"]["process.memory"]["valid"], 0);
}

#[test]
fn a_launch_is_tried_again_and_the_app_may_print_any_amount() {
    let launch = |flags: &[&str]| {
        record(
            &Simulator::start(flags),
            &Folder::new(),
            &["--app", APP, "--launch", "--duration", "100ms"],
        )
    };
    launch(&["--launch-errors", "3"]).fails(0, "");
    launch(&["--launch-output", "3000"]).fails(0, "");
    launch(&["--launch-errors", "100"]).fails(3, "still ending");
}

#[test]
fn the_phones_own_notice_reaches_the_user() {
    let simulator = Simulator::start(&["--reject-config", "Unknown attribute"]);
    let ran = record(&simulator, &Folder::new(), &["--app", APP, "--metrics", "process.cpu"]);
    ran.fails(3, "Unknown attribute");
    assert!(!ran.errors.contains("plug"), "{}", ran.errors);

    let folder = Folder::new();
    record(&simulator, &folder, &["--app", APP, "--duration", "2s"]).fails(0, "Unknown attribute");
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
    let simulator = Simulator::start(&["--devices", "2", "--wifi", "1"]);
    for (flags, number) in [(&[][..], "2"), (&["--udid", "00000000-51A0000000000001"], "1")] {
        let folder = Folder::new();
        record(&simulator, &folder, &[flags, &["--duration", "100ms"]].concat()).fails(0, "");
        assert!(
            folder.summary("run.tare")["details"]["device_udid"]
                .as_str()
                .unwrap()
                .ends_with(number)
        );
    }
}
