//! Logs that are easy to misread: holes, generated frames, several programs, samples and totals.

use std::fs;

use serde_json::{Value, json};
use test_support::fixtures;

use crate::{
    logs::{assert_same_when_saved_again, summary_of},
    support::Folder,
};

fn with_log(log: impl AsRef<[u8]>) -> Folder {
    let folder = Folder::new();
    fs::write(folder.path("log"), log).unwrap();
    folder.succeed(&["import", "log", "-o", "run.tare"]);
    folder
}

fn warnings(summary: &Value) -> String {
    summary["warnings"].to_string()
}

#[track_caller]
fn assert_expected(name: &str, summary: &Value, expected: &Value) {
    let main = &summary["frames"][0];
    let tolerance_ms = expected["tolerance_ms"].as_f64().unwrap_or(1e-3);
    for (key, wanted) in expected.as_object().unwrap() {
        let (ours, tolerance) = match key.as_str() {
            "frames" => (&main["count"], 0.0),
            "mean_ms" | "p50_ms" | "p95_ms" | "displayed_p50_ms" | "displayed_p95_ms" => {
                (&main[key], tolerance_ms)
            }
            "max_gap_s" | "not_displayed" => (&main[key], 0.01),
            // The log starts one frame, or one sample, before its first row.
            "duration_s" | "span_s" => (&summary["duration_s"], 0.11),
            "fps_min" => (&summary["metrics"]["mangohud.fps"]["min"], 0.0),
            "gpu_peak_bytes" => (&summary["gpu_memory"]["peak_bytes"], 0.0),
            "app" | "stream" => (&summary["details"]["program"], 0.0),
            _ => continue,
        };
        let is_near =
            ours.as_f64().zip(wanted.as_f64()).is_some_and(|(a, b)| (a - b).abs() <= tolerance);
        assert!(is_near || ours == wanted, "{name}: {key} is {ours}, and should be {wanted}");
    }
}

#[test]
#[ignore = "needs fixtures"]
fn every_further_fixture_gives_its_values_read_directly_or_imported() {
    let source = fixtures("more-logs");
    let expected: Value =
        serde_json::from_slice(&fs::read(source.join("expected.json")).unwrap()).unwrap();
    for (name, expected) in expected.as_object().unwrap() {
        let folder = with_log(fs::read(source.join(name)).unwrap());
        folder.succeed(&["verify", "run.tare"]);
        let program = expected["app"].as_str().or(expected["stream"].as_str());
        for file in ["log", "run.tare"] {
            let choice = program.map(|program| ["--process", program]);
            let arguments = Vec::from_iter(
                ["summary", "--json", file].into_iter().chain(choice.into_iter().flatten()),
            );
            assert_expected(
                name,
                &serde_json::from_str(&folder.succeed(&arguments).stdout).unwrap(),
                expected,
            );
        }
    }
}

#[test]
#[ignore = "needs fixtures"]
fn a_dump_of_a_whole_device_names_its_programs() {
    let folder =
        with_log(fs::read(fixtures("more-logs").join("gfxinfo_whole_device.txt")).unwrap());
    assert!(warnings(&folder.summary("log")).contains("--process"));
    folder.run(&["summary", "log", "--process", "org.other"]).fails(2, "org.sample.kite");
}

/// Each has frames of 10, 12.5 and 22.5 ms.
const FRAPS: &str =
    "Frame, Time (ms)\n    1,     0.000\n    2,    10.000\n    3,    22.500\n    4,    45.000\n";
const UNREAL: &str = "EVENTS,FrameTime,GameThreadTime
,10.0,4.5
Cmd: stat unit,12.5,5.5,8.0
,22.5,6.5,9.0
EVENTS,FrameTime,GameThreadTime,GPUTime
[HasHeaderRowAtEnd],1,[platform],Windows,[gpu],Card 9
";
const ONE_COLUMN: &str = "MsBetweenPresents\n10.0\n12.5\n22.5\n";
const CAPFRAMEX: &str = r#"{"Info": {"ProcessName": "kite.exe", "GameName": "Змей и ветер", "GPU": "Card 9", "Comment": "ночной прогон"},
"Runs": [{"CaptureData": {"TimeInSeconds": [0.01, 0.0225, 0.045], "MsBetweenPresents": [10, 12.5, 22.5]}}]}"#;

fn assert_three_frames(summary: &Value) {
    let figures = ["count", "mean_ms", "max_ms"].map(|key| &summary["frames"][0][key]);
    assert_eq!(json!([figures, summary["warnings"]]), json!([[3, 15.0, 22.5], []]));
}

#[test]
fn fraps_unreal_and_a_single_column_give_their_frames_however_they_were_saved() {
    for log in [FRAPS, UNREAL, ONE_COLUMN] {
        assert_three_frames(&summary_of(log));
        assert_same_when_saved_again(log);
    }
    let unreal = summary_of(UNREAL);
    let stream = &unreal["frames"][0];
    assert_eq!(
        json!([
            stream["gpu_mean_ms"],
            stream["values"]["game_thread_time_ms"]["mean"],
            unreal["details"]["gpu"]
        ]),
        json!([8.5, 5.5, "Card 9"])
    );
}

#[test]
fn a_capframex_capture_gives_its_frames_and_its_run_in_any_encoding() {
    let utf16 = format!("\u{feff}{CAPFRAMEX}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let windows_1251 = CAPFRAMEX
        .chars()
        .map(|letter| if letter.is_ascii() { letter as u8 } else { (letter as u32 - 0x350) as u8 });
    let marked = format!("\u{feff}{}", CAPFRAMEX.replace('\n', "\r\n"));
    for bytes in [CAPFRAMEX.into(), marked.into_bytes(), utf16, windows_1251.collect()] {
        let summary = summary_of(bytes);
        assert_three_frames(&summary);
        let details = ["game", "comment", "gpu"].map(|key| &summary["details"][key]);
        assert_eq!(json!(details), json!(["Змей и ветер", "ночной прогон", "Card 9"]));
    }
    assert_three_frames(&summary_of(CAPFRAMEX.to_lowercase()));
}

#[test]
fn compare_warns_of_runs_on_different_gpus() {
    let folder = with_log(CAPFRAMEX);
    fs::write(folder.path("new"), CAPFRAMEX.replace("Card 9", "Card 10")).unwrap();
    let errors = folder.succeed(&["compare", "log", "--with", "new"]).stderr;
    assert!(errors.contains("Card 9") && errors.contains("Card 10"), "{errors}");
}

#[test]
fn the_separator_and_the_decimal_mark_are_kept_in_the_details() {
    let details =
        &with_log("Application;MsBetweenPresents\na;10,5\n").summary("run.tare")["details"];
    assert_eq!(json!([details["log_delimiter"], details["log_decimal_mark"]]), json!([";", ","]));
}

#[test]
fn a_hole_in_the_clock_is_a_gap_and_a_frame_is_found_by_its_time() {
    let mut clock_s = 500.0;
    let rows = (0..80).map(|index| {
        let time_ms = if index == 60 { 125.0 } else { 25.0 };
        clock_s += time_ms / 1e3 + if index == 20 { 9.0 } else { 0.0 };
        format!("a.exe,1,{clock_s:.3},{time_ms}\n")
    });
    let log = format!(
        "Application,ProcessID,TimeInSeconds,MsBetweenPresents\n{}",
        String::from_iter(rows)
    );
    assert!(log.contains(",510.625,125\n"));
    let folder = with_log(log);
    for file in ["log", "run.tare"] {
        folder
            .run(&["check", file, "--require", "frames.max_gap_s <= 2s"])
            .fails_verdict("9.025 s");
        let summary = folder.summary(file);
        assert_eq!(summary["worst_frames"][0]["log_time_s"], 510.625);
        assert!(warnings(&summary).contains("the longest hole is 9.00 s"), "{summary}");
    }
}

#[test]
fn generated_frames_count_only_in_the_times_on_screen() {
    let rows = "a,Intel XeSS-FG,0,10\na,Application,20,10\n".repeat(10);
    let folder =
        with_log(format!("Application,FrameType,MsBetweenPresents,MsBetweenDisplayChange\n{rows}"));
    for file in ["log", "run.tare"] {
        let stream = &folder.summary(file)["frames"][0];
        let figures = ["count", "p50_ms", "generated", "displayed_p50_ms"].map(|key| &stream[key]);
        assert_eq!(json!(figures), json!([10, 20.0, 10, 10.0]));
    }
}

#[test]
fn a_comma_in_a_name_shifts_no_column_and_other_extra_cells_are_refused() {
    let header = "Application,ProcessID,SwapChainAddress,MsBetweenPresents,MsInPresentAPI\n";
    let summary = summary_of(format!("{header}{}", "Kites, Inc.exe,7,0xA0,12.5,0.1\n".repeat(3)));
    assert_eq!(
        json!([summary["frames"][0]["fps"], summary["details"]["program"]]),
        json!([80.0, "Kites, Inc.exe"])
    );
    let folder = Folder::new();
    fs::write(folder.path("log"), format!("{header}a,7,0xA0,12.5,0.1\na,7,0xA0,12,5,0.1\n"))
        .unwrap();
    folder.run(&["summary", "log"]).fails(2, "line 3 has 6 cells");
}

#[test]
fn a_log_without_display_times_does_not_say_that_no_frame_was_shown() {
    let summary = summary_of("Application,MsBetweenPresents,MsUntilDisplayed\na,10,NA\na,10,NA\n");
    assert_eq!(summary["frames"][0]["not_displayed"], Value::Null);
}

#[test]
fn every_row_of_a_sampled_log_counts_and_its_uptime_does_not() {
    let rows = (0..41_u64).map(|row| {
        let (fps, time_ms) = match row {
            0 => (100.0, 5e6),
            13 => (20.0, 50.0),
            _ => (100.0, 10.0),
        };
        format!("{fps},{time_ms},{}\n", 100_000_000 * (row + 1))
    });
    let folder = with_log(format!("fps,frametime,elapsed\n{}", String::from_iter(rows)));
    for file in ["log", "run.tare"] {
        let summary = folder.summary(file);
        assert_eq!(summary["metrics"]["mangohud.fps"]["min"], 20.0);
        assert!(summary["duration_s"].as_f64() < Some(4.2), "{summary}");
        folder.run(&["check", file, "--require", "mangohud.fps.min >= 60"]).fails_verdict("20 fps");
    }
}

#[test]
fn every_command_can_choose_a_program_of_a_log_or_of_its_recording() {
    let rows = "dwm.exe,1,0x1,10\ndwm.exe,1,0x1,10\nKite.exe,2,0x2,20\n".repeat(5);
    let folder =
        with_log(format!("Application,ProcessID,SwapChainAddress,MsBetweenPresents\n{rows}"));
    for file in ["log", "run.tare"] {
        let chosen = |command: &[&str]| {
            folder.succeed(&[command, &[file, "--process", "kite"]].concat()).stdout
        };
        let text = folder.succeed(&["summary", file]).stderr;
        assert!(
            text.contains("dwm.exe") && text.contains("--process chooses another: Kite.exe"),
            "{text}"
        );
        let summary: Value = serde_json::from_str(&chosen(&["summary", "--json"])).unwrap();
        assert_eq!(json!([summary["frames"][0]["fps"], summary["frames"][1]]), json!([50.0, null]));
        chosen(&["check", "--require", "frames.mean_ms == 20"]);
        folder.succeed(&[
            "check",
            file,
            "--stream",
            "kite.exe",
            "--require",
            "frames.mean_ms == 20",
        ]);
        assert!(!chosen(&["export", "--format", "csv"]).contains("dwm.exe"));
        assert!(!chosen(&["compare", file, "--json", "--with"]).contains("dwm.exe"));
        chosen(&["report", "-o", "page.html"]);
        assert!(!fs::read_to_string(folder.path("page.html")).unwrap().contains("dwm.exe"));
        folder.run(&["summary", file, "--process", "kit"]).fails(2, "Kite.exe, dwm.exe");
    }
    folder.write_example("own.tare");
    folder.run(&["summary", "own.tare", "--process", "kite"]).fails(2, "--stream");
}

#[test]
fn samples_and_totals_are_refused_by_name() {
    let folder = Folder::new();
    for (log, words) in [
        (
            "00, 01-02-2026 10:00:00, Hardware monitoring log v1.5\n02, 01-02-2026 10:00:00, Framerate,Frametime\n80, 01-02-2026 10:00:01, 60.0,16.6\n",
            "MSI Afterburner",
        ),
        ("Timestamp (Elapsed time in seconds),PID,FPS\n1,7,60\n", "NVIDIA App"),
        ("Date,Time,Framerate [FPS],Frametime [ms]\n1.2.2026,10:00:00,60,16.6\n", "HWiNFO"),
        ("device, format, fps, frame_timing(us)\n0, 44, 60, 16666\n", "Mesa's overlay"),
        ("{\"name\": \"run\", \"iterations\": []}", "Flashlight"),
        ("TimeStamp,Application,Log Name,Avg FPS\n1,a.exe,a.csv,60\n", "FrameView's summary"),
        ("01-02-2026, 10:00:00 a.exe benchmark completed, 600 frames rendered in 10.0 s\n", "RTSS"),
        (
            "2026-02-01 10:00:00 - a\nFrames: 600 - Time: 10000ms - Avg: 60.0 - Min: 58 - Max: 61\n",
            "FRAPSLOG",
        ),
        ("fps,frametime,cpu_load\n60,16.6,3\n", "elapsed column is missing or empty"),
        ("fps,frametime,elapsed\n60,16.6,\n60,16.6,\n", "elapsed column is missing or empty"),
    ] {
        fs::write(folder.path("log"), log).unwrap();
        folder.run(&["summary", "log"]).fails(2, words);
    }
    fs::write(folder.path("log"), "{\"name\": \"a package\"}").unwrap();
    let outcome = folder.run(&["summary", "log"]);
    outcome.fails(2, "JSON");
    assert!(!outcome.stderr.contains("CSV"), "{}", outcome.stderr);
}

#[test]
fn a_fraction_that_first_comes_after_many_rows_is_no_thousand() {
    let rows = "a;16;NA\n".repeat(250);
    let stream = &summary_of(format!(
        "Application;MsBetweenPresents;MsGPUBusy\n{rows}a;16,667;5,123\n"
    ))["frames"][0];
    assert_eq!(json!([stream["max_ms"], stream["gpu_mean_ms"]]), json!([16.667, 5.123]));
}

#[test]
fn a_clock_of_dates_shows_holes_and_a_blank_frame_type_says_nothing() {
    let rows = ["10:15:59.960", "10:15:59.980", "10:16:00.000", "10:16:09.020", "10:16:09.040"]
        .map(|at| format!("a,1,,2026-3-7 {at},0\na,1,,2026-3-7 {at},20\n"));
    let stream = &summary_of(format!(
        "Application,ProcessID,FrameType,CPUStartDateTime,FrameTime\n{}",
        rows.concat()
    ))["frames"][0];
    assert_eq!(
        json!([stream["count"], stream["generated"], stream["max_gap_s"].as_f64().map(f64::round)]),
        json!([5, 5, 9.0])
    );
}

#[test]
fn rows_that_could_be_misread_are_refused_or_warned_of() {
    let folder = Folder::new();
    for (log, words) in [
        (
            "EVENTS,FrameTime\n,16\nTravel 1,2,100\n,16\nEVENTS,FrameTime,Other\n",
            "line 3 has 3 cells",
        ),
        ("Application,MsBetweenPresents\n\"a,16\n\"a,16\n", "a stray quote"),
    ] {
        fs::write(folder.path("log"), log).unwrap();
        folder.run(&["summary", "log"]).fails(2, words);
    }
    assert!(
        warnings(&summary_of(CAPFRAMEX.replace("0.045]", "0.045, 9]")))
            .contains("3 frame times and 4 values of TimeInSeconds")
    );
    assert_three_frames(&summary_of(
        "EVENTS,FrameTime\n,10\n,12.5\n,22.5\n[targetframerate],60,[config],Test\n",
    ));
    assert_three_frames(&summary_of(
        "Application,MsBetweenPresents\na,10\n\u{feff}Application,MsBetweenPresents\na,12.5\na,22.5\n",
    ));
}
