//! The demo as a user meets it.
#![cfg(target_os = "linux")]

use std::collections::BTreeSet;

use test_support::{Area, Desktop, Running, built, wait_for, wait_until};

const HILBERT: &str = env!("CARGO_BIN_EXE_hilbert");
const CURVES: Area = Area { x: 0, y: 170, width: 960, height: 360 };

#[test]
fn it_exits_after_the_given_time_with_a_readout() {
    let desktop = Desktop::x11(960, 600);
    let output = desktop.command(HILBERT).args(["--seconds", "1"]).output().unwrap();
    assert!(output.status.success());
    assert_eq!(serde_json::from_slice::<serde_json::Value>(&output.stdout).unwrap()["shown"], true);

    let refused = desktop.command(HILBERT).args(["--seconds", "soon"]).output().unwrap();
    assert_eq!(refused.status.code(), Some(2));
}

#[test]
fn a_recording_of_it_agrees_with_its_readout() {
    let (desktop, folder) = (Desktop::x11(960, 600), tempfile::tempdir().unwrap());
    let frametare = |arguments: &[&str]| {
        let output = desktop
            .command(built("frametare"))
            .current_dir(&folder)
            .args(arguments)
            .output()
            .unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        serde_json::Deserializer::from_slice(&output.stdout)
            .into_iter::<serde_json::Value>()
            .next()
            .unwrap()
            .unwrap()
    };
    let readout = frametare(&["record", "-o", "run.tare", "--", HILBERT, "--seconds", "7"]);
    let whole = frametare(&["summary", "--json", "run.tare"]);
    assert_eq!((&whole["frames"][0]["count"], &whole["dropped"]), (&readout["frames"], &0.into()));

    // The HUD's FPS is of the last second, and its other figures of the last three or so.
    let [last_second, end] = [1.2, 3.5].map(|span_s| {
        let from = (whole["duration_s"].as_f64().unwrap() - span_s).to_string();
        frametare(&["summary", "--json", "--from", &from, "run.tare"])
    });
    for (recorded, shown, factor) in [
        (&end["frames"][0]["draw_mean_ms"], "frame_ms", 1.6),
        (&last_second["frames"][0]["fps"], "fps", 1.8),
        (&end["metrics"]["process.cpu"]["mean"], "cpu_percent", 1.6),
        (&end["metrics"]["process.memory"]["median"], "memory_bytes", 1.1),
    ] {
        let ratio = recorded.as_f64().unwrap() / readout[shown].as_f64().unwrap();
        assert!(
            (1.0 / factor..factor).contains(&ratio),
            "{shown} is {}, and recorded as {recorded}",
            readout[shown]
        );
    }
}

#[test]
fn the_gpu_is_timed_beside_the_huds_frames_and_validation_has_no_more_to_say() {
    let (desktop, folder) = (Desktop::x11(960, 600), tempfile::tempdir().unwrap());
    let driver = format!("/usr/share/vulkan/icd.d/lvp_icd.{}.json", std::env::consts::ARCH);
    let frametare = |words: &str| {
        let mut command = desktop.command(built("frametare"));
        command.current_dir(&folder).args(words.split(' ')).env("VK_ICD_FILENAMES", &driver);
        command
    };
    let streams = |file: &str| {
        let summary = frametare(&format!("summary --json {file}")).output().unwrap().stdout;
        serde_json::from_slice::<serde_json::Value>(&summary).unwrap_or_default()["frames"].take()
    };
    let complaints = |file: &str, flags: &str| {
        let mut record = frametare(&format!("record -q --no-summary -o {file} {flags}-- sh -c"));
        record.args([r#"exec "$0" >log 2>&1"#, HILBERT]).envs(test_support::VULKAN_VALIDATION);
        // With its checks across submits, Debian 12's layer sometimes crashes at wgpu's resize, hooks or no hooks.
        record
            .env("VK_LAYER_ENABLES", "VK_VALIDATION_FEATURE_ENABLE_SYNCHRONIZATION_VALIDATION_EXT");
        let mut record = Running::start(&mut record);
        let frame_count = || streams(file)[0]["count"].as_u64().unwrap_or(0);
        for size in [(500, 400), (700, 300), (400, 400), (600, 500)] {
            let before = frame_count();
            wait_until("more frames", || frame_count() > before + 3);
            desktop.resize((5, 5), size);
            desktop.xdotool("key plus");
        }
        record.signal("TERM");
        record.0.wait().unwrap();
        let log = std::fs::read_to_string(folder.path().join("log")).unwrap();
        BTreeSet::from_iter(
            log.split("Validation ")
                .skip(1)
                .filter_map(|text| Some(text.split_once(']')?.0.to_owned()))
                // A resize may come between the app's look at its size and its new swapchain.
                .filter(|id| !id.contains("imageExtent-01274")),
        )
    };
    let (bare, timed) =
        (complaints("bare.tare", ""), complaints("timed.tare", "--gpu-time --latency "));
    assert!(timed.is_subset(&bare), "{timed:?}");
    let streams = streams("timed.tare");
    assert!(
        streams[0]["input_to_frame_max_ms"].is_number()
            && streams[1]["gpu_mean_ms"].as_f64() > Some(0.0),
        "{streams}"
    );
}

#[test]
fn keys_and_buttons_pause_change_the_curves_and_hide_the_hud() {
    let desktop = Desktop::x11(960, 600);
    let _app = Running::start(&mut desktop.command(HILBERT));
    let is_vivid = |color: [u8; 3]| color.iter().max().unwrap() - color.iter().min().unwrap() > 120;
    let curves = || desktop.screenshot().pixels(CURVES).collect::<Vec<_>>();
    let hud_is_shown = || desktop.screenshot().at(945, 80)[2] < 40;
    wait_until("the curves", || desktop.screenshot().count(CURVES, is_vivid) > 2000);
    assert!(hud_is_shown());

    // The HUD going shows that the earlier key has been acted on too.
    desktop.xdotool("mousemove 5 5 key space h");
    wait_until("the HUD to go", || !hud_is_shown());
    let paused = curves();
    desktop.xdotool("key h");
    wait_until("the HUD to return", hud_is_shown);
    assert!(curves() == paused);

    desktop.xdotool("key plus");
    wait_for("more curves", || Some(curves()).filter(|now| *now != paused));
    desktop.click(40, 573, 1);
    wait_until("the Fewer button to undo that", || curves() == paused);
}
