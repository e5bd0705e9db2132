//! PresentMon's latencies and the GPU's clock, in figures, gates, comparisons and exports.

use std::fs;

use serde_json::json;

use crate::support::Folder;

fn write_log(folder: &Folder, name: &str, header: &str, row: impl Fn(u32) -> String) {
    let rows = String::from_iter((0..600).map(|number| format!("game.exe,{}\n", row(number))));
    fs::write(folder.path(name), format!("Application,{header}\n{rows}")).unwrap();
}

#[test]
fn each_dialect_of_presentmon_gives_the_same_latencies() {
    let folder = Folder::new();
    for (header, cells, with_input, without) in [
        ("MsBetweenPresents,MsUntilDisplayed,MsAllInputToPhotonLatency", "16,14", "50", "NA"),
        ("FrameTime,CPUBusy,DisplayLatency,AllInputToPhotonLatency", "16,15,29", "50", "NA"),
        ("msBetweenPresents,msUntilDisplayed,msSinceInput", "16,14", "36", "0"),
    ] {
        write_log(&folder, "log.csv", header, |number| {
            format!("{cells},{}", if number % 100 == 50 { with_input } else { without })
        });
        let stream = &folder.summary("log.csv")["frames"][0];
        let keys = [
            "until_displayed_p95_ms",
            "inputs",
            "input_to_frame_max_ms",
            "input_to_display_p50_ms",
        ];
        assert_eq!(json!(keys.map(|key| &stream[key])), json!([14.0, 6, 36.0, 50.0]), "{header}");
    }
    folder
        .run(&["check", "log.csv", "--require", "frames.input_to_frame_p95_ms <= 30"])
        .fails_verdict("36");
    let rows = folder.succeed(&["export", "log.csv", "--format", "csv"]).stdout;
    assert!(rows.lines().next().unwrap().contains("frame.input_to_display_ms"));
}

#[test]
fn compare_warns_of_a_gpu_that_ran_at_another_clock() {
    let folder = Folder::new();
    for mhz in [1500, 1900, 1950] {
        write_log(&folder, &format!("{mhz}.csv"), "MsBetweenPresents,GPUFrequency", |_| {
            format!("16,{mhz}")
        });
    }
    let warns = |new: &str| {
        let outcome = folder.succeed(&["compare", "--json", "1900.csv", "--with", new]);
        outcome.stdout.contains("the GPU ran at 1900 MHz on the base side")
    };
    assert_eq!([warns("1500.csv"), warns("1950.csv")], [true, false]);
}
