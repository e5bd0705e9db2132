//! The log of Apple's Metal performance HUD.

use std::fs;

use serde_json::json;

use crate::{
    log_faults::figures,
    logs::{assert_same_when_saved_again, summary_of},
    support::Folder,
};

const LOG: &str = include_str!("../logs/metal_hud.txt");

/// A line of 50 frames of 20 ms for each second, whose frame numbers go up by `step`. `numbers` are each frame's.
fn lines(
    process: &str,
    seconds: impl IntoIterator<Item = u32>,
    step: u32,
    numbers: &str,
) -> String {
    let frames = format!(",{numbers}").repeat(50);
    let line = |second: u32| {
        format!(
            "2026-01-02 10:00:{second:02}.000 {process} metal-HUD: {},17.5,145.25{frames}\n",
            step * second
        )
    };
    seconds.into_iter().map(line).collect()
}

#[test]
fn it_has_frames_with_gpu_times_and_memory() {
    let summary = summary_of(LOG);
    assert_eq!(figures(&summary, ["count", "fps"]), [120.0, 60.0]);
    assert_eq!(
        summary["frames"][0]["gpu_mean_ms"].as_f64().map(f64::round),
        Some(4.0),
        "{summary}"
    );
    let sizes_mb = ["process.gpu_memory", "process.memory"]
        .map(|name| (summary["metrics"][name]["max"].as_f64().unwrap() / 1_048_576.0).round());
    assert_eq!(sizes_mb, [17.0, 145.0]);
    assert_same_when_saved_again(LOG);
}

#[test]
fn the_step_of_the_frame_numbers_tells_the_layout() {
    for numbers in ["20,4", "20,4,1,3"] {
        let summary = summary_of(lines("Demo[7:1]", 0..4, 50, numbers));
        assert_eq!(figures(&summary, ["count", "fps"]), [200.0, 50.0], "{numbers}");
    }
    let folder = Folder::new();
    for (log, words) in [
        (lines("Demo[7:1]", 0..4, 33, "20,4"), "fits neither"),
        (lines("Demo[7:1]", 0..1, 50, "20,4"), "log for a few seconds"),
        (lines("Demo[7:1]", 0..4, 50, "20,x"), "line 1 has \"x\""),
        ("10:00:00.000 Demo[7:1] metal-HUD: <private>\n".into(), "standard error"),
    ] {
        fs::write(folder.path("log"), log).unwrap();
        folder.run(&["summary", "log"]).fails(2, words);
    }
}

#[test]
fn missing_lines_are_a_loss_and_doubled_or_foreign_ones_change_nothing() {
    let summary = summary_of(lines("Demo[7:1]", [0, 1, 2, 5, 6, 7], 50, "20,4"));
    assert_eq!(
        json!([summary["frames"][0]["count"], summary["dropped"], summary["duration_s"]]),
        json!([300, 100, 8.0])
    );

    let noisy = lines("My Game[7:1]", [0, 0, 1, 1, 2, 2], 50, "20,4")
        .replace('\n', "\nloading level 2, 50%\n");
    let summary = summary_of(noisy + &lines("Helper[8:1]", 0..2, 50, "20,4"));
    let streams = summary["frames"]
        .as_array()
        .unwrap()
        .iter()
        .map(|stream| json!([stream["stream"], stream["count"]]));
    assert_eq!(json!(Vec::from_iter(streams)), json!([["My Game 7", 150], ["Helper 8", 100]]));
}
