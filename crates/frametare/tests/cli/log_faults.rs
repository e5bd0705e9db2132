//! Logs with a trait that misleads a plain reader.

use std::fs;

use serde_json::{Value, json};

use crate::{
    logs::{assert_same_when_saved_again, gzipped, summary_of},
    support::Folder,
};

const GENERATED: &str = include_str!("../logs/frame_generation_4x.csv");
const GPU_SPIKES: [&str; 2] = [
    include_str!("../logs/gpu_spikes_default_columns.csv"),
    include_str!("../logs/gpu_spikes_v2_columns.csv"),
];
const STALE_FIRST_ROW: &str = include_str!("../logs/stale_first_row.csv");
const EXTRA_CELL: &str = include_str!("../logs/presentmon_extra_cell.csv");
const VRAM_GROWS: &str = include_str!("../logs/mangohud_vram_grows.csv");
const UNREAL: &str = include_str!("../logs/unreal_game_thread.csv");
const NO_COMPLETION: &str = include_str!("../logs/framestats_no_completion.txt");
const GIB: f64 = 1_073_741_824.0;

/// These figures of the main stream, to one decimal.
pub fn figures<const N: usize>(summary: &Value, keys: [&str; N]) -> [f64; N] {
    keys.map(|key| (summary["frames"][0][key].as_f64().expect(key) * 10.0).round() / 10.0)
}

/// The log with one of its lines changed. The first is 1.
fn with_line(log: &str, number: usize, change: impl Fn(&str) -> String) -> String {
    let lines = log
        .lines()
        .zip(1..)
        .map(|(line, own)| if own == number { change(line) } else { line.into() });
    lines.map(|line| line + "\n").collect()
}

#[test]
fn presents_in_bursts_are_judged_by_their_times_on_screen() {
    let summary = summary_of(GENERATED);
    assert_eq!(
        figures(&summary, ["count", "hitches", "low1_fps", "gpu_bound_pct"]),
        [400.0, 0.0, 200.0, 100.0]
    );
    assert!(summary["findings"].to_string().contains("times on screen"), "{summary}");

    let stutters = with_line(GENERATED, 202, |row| row.replace(",19.1,5,", ",19.1,60,"));
    let summary = summary_of(stutters);
    assert_eq!(
        (figures(&summary, ["hitches"]), &summary["worst_frames"][0]["ms"]),
        ([1.0], &json!(60.0))
    );

    let never_shown = with_line(GENERATED, 202, |row| row.replace(",19.1,5,8,", ",319.1,NA,NA,"));
    assert_eq!(figures(&summary_of(never_shown), ["hitches"]), [1.0]);

    let unseen = GENERATED.replace("MsBetweenDisplayChange", "Other");
    assert_eq!(summary_of(unseen)["frames"][0]["in_bursts"], Value::Null);
}

#[test]
fn a_gpu_hitch_has_its_cause_in_either_set_of_columns() {
    for log in GPU_SPIKES {
        let summary = summary_of(log);
        let causes =
            summary["worst_frames"].as_array().unwrap().iter().filter(|frame| frame["ms"] == 100.0);
        assert_eq!(
            Vec::from_iter(causes.map(|frame| &frame["cause"])),
            [&json!("GPU or display"); 6]
        );
        assert_eq!(figures(&summary, ["hitches"]), [6.0]);
    }
}

#[test]
fn a_slow_cpu_frame_after_fast_gpu_frames_is_not_given_to_the_gpu() {
    let header = "Application,MsBetweenPresents,MsInPresentAPI,MsCPUBusy,MsCPUWait,MsGPUBusy\n";
    let rows =
        (0..100).map(|row| if row == 50 { "a,100,0.1,99.9,0.1,9\n" } else { "a,10,4,6,4,9\n" });
    let summary = summary_of(header.to_owned() + &String::from_iter(rows));
    assert_eq!(
        json!([summary["worst_frames"][0]["ms"], summary["worst_frames"][0]["cause"]]),
        json!([100.0, null])
    );
}

#[test]
fn unreals_threads_give_the_cause_and_its_events_are_markers() {
    let worst = |summary: &Value| {
        json!(["cause", "cause_ms", "marker"].map(|key| &summary["worst_frames"][0][key]))
    };
    let summary = summary_of(UNREAL);
    assert_eq!(worst(&summary), json!(["game thread", 79.0, "GC"]));
    assert_eq!(summary["metrics"]["process.gpu_memory"]["valid"], 3);
    assert_eq!(summary["metrics"]["process.resident_memory"]["max"], 3000.0 * 1_048_576.0);

    let after_gpu_work = with_line(UNREAL, 100, |row| row.replace(",9,7", ",9,45"));
    assert_eq!(worst(&summary_of(after_gpu_work)), json!(["game thread", 79.0, "GC"]));

    let in_renderer = UNREAL.replace("80,3000,5,79,7", "80,3000,78,9,7");
    assert_eq!(worst(&summary_of(in_renderer)), json!(["render thread", 78.0, "GC"]));
}

#[test]
fn mangohuds_sensors_are_kept_and_growing_memory_is_a_problem() {
    let summary = summary_of(VRAM_GROWS);
    let range_gib = |name: &str| {
        ["min", "max"]
            .map(|key| (summary["metrics"][name][key].as_f64().expect(name) / GIB).round())
    };
    assert_eq!(
        [range_gib("device.gpu.memory"), range_gib("process.resident_memory")],
        [[2.0, 6.0], [1.0, 3.0]]
    );
    let sensors = [
        "gpu.temperature",
        "gpu.power",
        "gpu.frequency",
        "gpu.memory_frequency",
        "cpu.temperature",
        "cpu.power",
        "swap",
    ];
    let means = sensors.map(|name| &summary["metrics"][format!("device.{name}")]["mean"]);
    assert_eq!(json!(means), json!([60.0, 150.0, 2000.0, 1000.0, 50.0, null, 0.0]));

    let text = |index: usize| summary["findings"][index]["text"].as_str().unwrap();
    assert!(
        text(0).starts_with("VRAM") && text(1).starts_with("Resident memory grew"),
        "{summary}"
    );
}

#[test]
fn clocks_and_megabytes_keep_their_values_when_a_spreadsheet_groups_their_digits() {
    for (log, plain) in [(VRAM_GROWS, [",2000,", ",1000,"]), (UNREAL, [",2005,", ",3000,"])] {
        for (delimiter, separator) in [(';', ','), (';', '.'), (',', ',')] {
            let grouped = plain.into_iter().fold(log.to_owned(), |log, cell| {
                log.replace(cell, &format!(",\"{}_{}\",", &cell[1..2], &cell[2..5]))
            });
            let lines = grouped.lines().map(|line| {
                let line = line.replace(',', &delimiter.to_string());
                let is_row = line.contains('"');
                (if is_row { line.replace('_', &separator.to_string()) } else { line }) + "\n"
            });
            assert_eq!(
                summary_of(String::from_iter(lines))["metrics"],
                summary_of(log)["metrics"],
                "{separator}"
            );
        }
    }
}

#[test]
fn a_first_frame_that_is_longer_than_its_log_is_left_out() {
    let summary = summary_of(STALE_FIRST_ROW);
    assert_eq!(figures(&summary, ["fps", "hitches"]), [100.0, 0.0]);
    assert!(summary["warnings"][0].as_str().unwrap().contains("50"), "{summary}");

    let on_screen_too = with_line(&STALE_FIRST_ROW.replace("50000", "900"), 3, |row| {
        row.replace(",10,10,", ",10,900,")
    });
    assert!(
        summary_of(on_screen_too)["findings"][0]["text"]
            .as_str()
            .unwrap()
            .starts_with("Smooth: 100 fps")
    );

    let slow_start = "Application,TimeInMs,MsBetweenPresents\na,900,900\na,910,10\na,920,10\n";
    assert_eq!(figures(&summary_of(slow_start), ["max_ms"]), [900.0]);
}

#[test]
fn rows_that_all_have_one_cell_more_than_the_header_are_read() {
    let summary = summary_of(EXTRA_CELL);
    assert_eq!(figures(&summary, ["count", "fps"]), [60.0, 100.0]);

    let at_end = "Application,TimeInMs,MsBetweenPresents\na,10,10,7\na,30,20,7\na,60,30,7\n";
    assert_eq!(figures(&summary_of(at_end), ["count", "mean_ms"]), [3.0, 20.0]);

    let folder = Folder::new();
    fs::write(folder.path("log"), "Application,MsBetweenPresents\na,16,5\na,17,25\na,16,75\n")
        .unwrap();
    folder.run(&["summary", "log"]).fails(2, "decimal comma");
}

#[test]
fn a_worst_frame_has_its_rows_own_time_and_line() {
    for (log, column) in GPU_SPIKES.into_iter().zip(["TimeInMs", "CPUStartTime"]) {
        let log = format!("A title\n\n{log}");
        let place = log.lines().nth(2).unwrap().split(',').position(|name| name == column).unwrap();
        let summary = summary_of(&log);
        for frame in &summary["worst_frames"].as_array().unwrap()[..6] {
            let row = log.lines().nth(frame["log_line"].as_u64().unwrap() as usize - 1).unwrap();
            let time_ms: f64 = row.split(',').nth(place).unwrap().parse().unwrap();
            assert!(
                (frame["log_time_s"].as_f64().unwrap() - time_ms / 1e3).abs() < 1e-9
                    && row.contains(",100"),
                "{frame} is not {row}"
            );
        }
    }
}

#[test]
fn an_android_row_with_no_completion_counts_for_the_rate_alone() {
    let summary = summary_of(NO_COMPLETION);
    assert_eq!(figures(&summary, ["count", "fps", "low1_fps", "max_ms"]), [116.0, 60.0, 60.0, 4.0]);
    assert!(summary["warnings"][0].as_str().unwrap().contains("no time of completion"));
}

#[test]
fn each_reads_the_same_when_it_is_saved_again_packed_or_imported() {
    for log in [GENERATED, GPU_SPIKES[0], STALE_FIRST_ROW, EXTRA_CELL, VRAM_GROWS, UNREAL] {
        assert_same_when_saved_again(log);
        let folder = Folder::new();
        fs::write(folder.path("log.gz"), gzipped(log.as_bytes())).unwrap();
        folder.succeed(&["import", "log.gz", "-o", "run.tare"]);
        let (direct, imported) = (summary_of(log), folder.summary("run.tare"));
        for key in ["frames", "metrics", "worst_frames", "findings"] {
            assert_eq!(imported[key], direct[key]);
        }
    }
}
