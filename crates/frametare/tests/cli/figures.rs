//! The figures that every command shares.

use std::fs;

use serde_json::{Value, json};
use test_support::fixtures;

use crate::support::Folder;

const RELEASED: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/released");

/// The name and value of each number of a part of a summary.
fn numbers(prefix: &str, part: &Value) -> Vec<(String, Value)> {
    let numbers = part.as_object().into_iter().flatten().filter(|(_, value)| value.is_number());
    numbers.map(|(key, value)| (format!("{prefix}.{key}"), value.clone())).collect()
}

#[test]
fn each_figure_of_a_summary_can_be_gated_and_compared_and_has_one_value() {
    for source in ["desktop", "hud", "vulkan", "ios", "android", "import"] {
        let (folder, file) = (Folder::new(), format!("{RELEASED}/{source}.tare"));
        let summary = folder.summary(&file);
        let named = ["metrics", "raw"].iter().flat_map(|key| summary[key].as_object().unwrap());
        let mut figures = Vec::from_iter(named.flat_map(|(name, part)| numbers(name, part)));
        figures.extend(numbers("frames", &summary["frames"][0]));
        for part in ["stalls", "gpu_memory", "vulkan_memory", "vulkan_allocations"] {
            figures.extend(
                numbers(part, &summary[part])
                    .into_iter()
                    .filter(|(name, _)| !name.contains(".contexts_")),
            );
        }
        assert!(figures.len() > 15);

        let rules = json!(Vec::from_iter(figures.iter().map(|(name, _)| format!("{name} != 0"))));
        fs::write(folder.path("gate.toml"), format!("require = {rules}")).unwrap();
        let json_of = |arguments: &[&str]| -> Value {
            let outcome = folder.run(arguments);
            serde_json::from_str(&outcome.stdout).expect(&outcome.stderr)
        };
        let check = json_of(&["check", &file, "--gate", "gate.toml", "--json"]);
        let comparison = json_of(&["compare", &file, "--with", &file, "--json"]);
        let changes = ["figures", "other_figures"]
            .map(|key| comparison[key].as_array().unwrap().clone())
            .concat();
        for (index, (name, value)) in figures.iter().enumerate() {
            let compared = changes
                .iter()
                .find(|change| change["figure"] == **name)
                .map(|change| change["new"].as_f64());
            assert_eq!(&check["rules"][index]["measured"], value, "{name}");
            // A comparison leaves out the start-up of an app that was launched.
            let has_start_up = summary["details"]["command"].is_string();
            assert!(has_start_up || compared == Some(value.as_f64()), "{name}");
        }
    }
}

#[test]
#[ignore = "needs fixtures"]
fn hitches_in_the_fixtures_show_what_jank_misses() {
    let logs = fixtures("frame-logs");
    let hitches =
        ["capframex_farcry", "mangohud_0.6.8_vkcube", "capframex_ocat_metro", "capframex_re2"].map(
            |name| {
                Folder::new().summary(logs.join(format!("{name}.csv")).to_str().unwrap())["frames"]
                    [0]["hitches"]
                    .take()
            },
        );
    assert_eq!(json!(hitches), json!([4, 4, 0, 0]));
}

#[test]
fn the_figures_of_the_slowest_frames_are_exact() {
    let folder = Folder::new();
    // 2,000 frames in 20.1 s. The one of 20 ms is only twice its neighbours, and so is no hitch.
    let time_ms = |index| match index {
        0 => 50,
        700 => 20,
        1999 => 60,
        _ => 10,
    };
    let rows = String::from_iter((0..2000).map(|index| format!("a,{}\n", time_ms(index))));
    fs::write(folder.path("log.csv"), format!("Application,MsBetweenPresents\n{rows}")).unwrap();
    let stream = &folder.summary("log.csv")["frames"][0];
    assert_eq!(
        json!(
            ["hitches", "hitch_ms_per_s", "low01_fps", "p999_ms", "first_s"]
                .map(|key| &stream[key])
        ),
        json!([2, 90.0 / 20.1, 1000.0 / 55.0, 20.0, 0.05])
    );
    assert!(folder.succeed(&["summary", "--all", "log.csv"]).stdout.contains("hitch ms/s"));
}

#[test]
fn two_sampled_logs_are_compared() {
    let folder = Folder::new();
    for (name, fps) in [("60.csv", 60.0), ("30.csv", 30.0)] {
        let row = |index: u64| format!("{fps},{},{}\n", 1000.0 / fps, index * 500_000_000);
        let rows = String::from_iter((1..30).map(row));
        fs::write(folder.path(name), format!("fps,frametime,elapsed\n{rows}")).unwrap();
    }
    folder.run(&["compare", "--fail-if-worse", "60.csv", "--with", "30.csv"]).fails(1, "is worse");
    assert!(
        folder
            .succeed(&["compare", "--fail-if-worse", "30.csv", "--with", "60.csv"])
            .stdout
            .ends_with("better.\n")
    );
}

#[test]
#[ignore = "needs fixtures"]
fn presentbench_in_the_fixtures_has_its_gpu_time() {
    let log = fixtures("frame-logs").join("presentmon_test_case_5.csv");
    let summary = Folder::new().summary(log.to_str().unwrap());
    let is_bench =
        |stream: &&Value| stream["stream"].as_str().unwrap().starts_with("PresentBench.exe");
    let stream = summary["frames"].as_array().unwrap().iter().find(is_bench).unwrap();
    assert_eq!(format!("{:.4}", stream["gpu_mean_ms"].as_f64().unwrap()), "0.9347");
}

#[test]
fn a_logs_gpu_times_give_figures_and_causes() {
    let folder = Folder::new();
    let row = |index| match index {
        20 => "a,50,45,49\n",
        // PresentMon's busy CPU may have been waiting, so this hitch has no cause.
        60 => "a,40,5,39\n",
        70..74 => "a,10,9,9\n",
        _ => "a,10,5,9\n",
    };
    let rows = String::from_iter((0..100).map(row));
    fs::write(
        folder.path("log.csv"),
        format!("Application,MsBetweenPresents,MsGPUBusy,MsCPUBusy\n{rows}"),
    )
    .unwrap();
    folder.succeed(&["import", "log.csv", "-o", "run.tare"]);
    for file in ["log.csv", "run.tare"] {
        let summary = folder.summary(file);
        let stream = &summary["frames"][0];
        assert_eq!(
            json!([
                stream["gpu_mean_ms"],
                stream["gpu_bound_pct"],
                stream["values"]["cpu_busy_ms"]["max"],
                stream["cpu_mean_ms"]
            ]),
            json!([5.56, 5.0, 49.0, null])
        );
        let worst = summary["worst_frames"].as_array().unwrap().iter();
        assert_eq!(
            json!(Vec::from_iter(worst.map(|frame| [
                &frame["ms"],
                &frame["cause"],
                &frame["stack"]
            ]))),
            json!([[50.0, "GPU or display", null], [40.0, null, null]])
        );
        folder.succeed(&["check", file, "--require", "frames.gpu_bound_pct <= 5"]);
        folder
            .run(&["check", file, "--require", "frames.gpu_mean_ms <= 5"])
            .fails_verdict("5.56 ms");
    }
}
