//! `record --android` on apps and devices that mislead a plain reader.

use serde_json::{Value, json};

use crate::{
    android_simulator::{AndroidSimulator, near},
    support::{Outcome, in_parallel},
};

fn record_for(seconds: u64, device: &[&str]) -> (AndroidSimulator, Value) {
    let phone = AndroidSimulator::start(device);
    let summary =
        phone.record_until(&[], |recording| recording.outline.duration.as_secs() >= seconds);
    (phone, summary)
}

#[test]
fn the_rate_is_exact_with_frames_that_never_complete_and_a_clock_that_is_mapped_late() {
    let cases = [(["--no-completion", "30"], 232), (["--first-dump-delay", "300ms"], 240)];
    in_parallel(cases, |(fault, count)| {
        let phone =
            AndroidSimulator::start(&[&["--steady", "--frames", "241"], &fault[..]].concat());
        let summary = phone.record_frames(&[], 241);
        let stream = &summary["frames"][0];
        assert!(
            near(&stream["fps"], 60.0, 0.001)
                && near(&stream["low1_fps"], 60.0, 0.001)
                && near(&stream["count"], count.into(), 1.0),
            "{summary}"
        );
    });
}

#[test]
fn helpers_that_live_for_two_seconds_are_counted_and_the_rest_is_said_to_be_missing() {
    let (_, summary) = record_for(14, &["--short-helpers"]);
    // The app takes 40%, and the helpers 40% more.
    assert!(
        near(&summary["metrics"]["process.cpu"]["mean"], 74.0, 9.0),
        "{}",
        summary["metrics"]["process.cpu"]
    );
    assert!(summary["warnings"].to_string().contains("missing from process.cpu"), "{summary}");
}

#[test]
fn a_main_process_with_another_name_is_found_by_its_user_id() {
    let summary =
        AndroidSimulator::start(&["--process-name", "org.engine.main", "--frames", "200"])
            .record_frames(&[], 200);
    assert_eq!(
        json!([summary["frames"][0]["count"], summary["metrics"]["process.memory"]["median"]]),
        json!([200, 120.0 * 1_048_576.0]),
        "{summary}"
    );
}

#[test]
fn the_last_moments_of_a_window_that_closes_are_unknown_time() {
    let (phone, summary) = record_for(7, &["--steady", "--dialog", "--close-dialog", "3s"]);
    let unknown_s = |stream: usize| summary["frames"][stream]["unknown_s"].as_f64().unwrap();
    assert!(unknown_s(0) == 0.0 && unknown_s(1) > 0.0, "{summary}");
    assert!(summary["warnings"].to_string().contains("closed"), "{summary}");
    phone.folder.succeed(&["check", "run.tare", "--require", "frames.p95_ms < 16"]);
}

#[test]
fn the_ring_is_read_as_seldom_as_the_fastest_mode_allows() {
    in_parallel([("60", 9), ("120", 17)], |(fastest_hz, most)| {
        let phone = AndroidSimulator::start(&["--fastest-hz", fastest_hz]);
        Outcome::capture(&mut phone.record(&["--duration", "10s"])).succeeds();
        let count = phone.adb.log().matches("dumpsys gfxinfo").count();
        assert!((most - 4..=most).contains(&count), "{count} dumps at {fastest_hz} Hz");
    });
}

#[test]
fn a_frame_that_a_poll_held_up_is_marked_and_is_no_hitch() {
    let (_, summary) = record_for(8, &["--steady", "--dump-cost", "60ms"]);
    let stream = &summary["frames"][0];
    assert!(
        stream["polled"].as_u64() >= Some(3) && stream["max_ms"].as_f64() > Some(40.0),
        "{summary}"
    );
    assert_eq!(json!([stream["hitches"], stream["late_pct"]]), json!([0, 0.0]), "{summary}");
    assert!(summary["findings"].to_string().contains("own polls"), "{summary}");
}

#[test]
fn an_app_that_neither_draws_nor_answers_fails_its_rules() {
    let (phone, summary) = record_for(9, &["--steady", "--hang", "3s+1h"]);
    assert!(summary["findings"][0].to_string().contains("problem"), "{summary}");
    phone
        .folder
        .run(&["check", "run.tare", "--require", "frames.p95_ms < 16"])
        .fails_verdict("no frame");
}

#[test]
fn a_short_hang_that_meets_a_poll_loses_no_frames() {
    in_parallel(["3400ms+700ms", "4400ms+700ms", "4800ms+700ms"], |hang| {
        let (_, summary) = record_for(9, &["--steady", "--hang", hang]);
        assert_eq!(
            json!([summary["dropped"], summary["frames"][0]["hitches"]]),
            json!([0, 1]),
            "{summary}"
        );
    });
}
