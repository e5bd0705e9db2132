//! The report, in headless Chromium.

use std::{fs, process::Command};

use serde_json::{Value, json};

use crate::support::{Folder, Ran, SCRIPT_MARKER};

/// Opens `page.html` with `inspect.js` added ahead of its own scripts, and gives what that found.
pub fn inspect(folder: &Folder) -> Value {
    let page = fs::read_to_string(folder.path("page.html")).unwrap();
    let inspector = format!("<head><script>{}</script>", include_str!("inspect.js"));
    fs::write(folder.path("inspected.html"), page.replacen("<head>", &inspector, 1)).unwrap();

    let mut chromium = Command::new("chromium");
    chromium.args([
        "--headless",
        "--disable-gpu",
        "--disable-quic",
        "--no-first-run",
        "--disable-background-networking",
    ]);
    chromium.args([
        "--disable-component-update",
        "--disable-sync",
        "--window-size=1200,900",
        "--virtual-time-budget=20000",
        "--dump-dom",
    ]);
    #[cfg(unix)]
    chromium.args(rustix::process::geteuid().is_root().then_some("--no-sandbox"));
    let ran = Ran::of(
        chromium
            .arg(format!("--user-data-dir={}", folder.path("profile").display()))
            .arg(folder.path("inspected.html")),
    );
    let (_, found) = ran
        .out
        .rsplit_once("<pre id=\"found\">")
        .unwrap_or_else(|| panic!("the page was not inspected: {}", ran.errors));
    let found: Value = serde_json::from_str(
        &found.split("</pre>").next().unwrap().replace("&lt;", "<").replace("&gt;", ">"),
    )
    .unwrap();
    assert_eq!((&found["errors"], &found["requests"]), (&json!([]), &json!([])));
    found
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs Chromium")]
fn it_draws_zooms_and_keeps_a_hostile_marker_as_text() {
    let folder = Folder::new();
    folder.make_up("<b>run.tare");
    folder.succeed(&["report", "<b>run.tare", "-o", "page.html"]);
    let found = inspect(&folder);

    assert_eq!(
        found["titles"],
        json!([
            "The worst frames",
            "Frame time",
            "Frame times, as a share of all frames",
            "Draw time",
            "process.cpu"
        ])
    );
    assert!(
        found["line_pixels"]
            .as_array()
            .unwrap()
            .iter()
            .all(|pixels| pixels.as_u64().unwrap() > 100),
        "{found}"
    );
    assert_eq!(
        found["cpu_line_at_slots"],
        json!([true, true, true, false, false, true, true]),
        "slots 4 and 5 are a gap"
    );
    for text in [SCRIPT_MARKER, "budget 12.0 ms"] {
        assert!(
            found["canvas_text"].as_array().unwrap().contains(&json!(text)),
            "{text} is in no plot"
        );
    }
    assert!(found["cells"].as_array().unwrap().contains(&json!(SCRIPT_MARKER)));
    assert_eq!(found["bold_elements"], 0);

    assert_eq!(
        (&found["zoomed"], &found["zoomed_out"]),
        (&json!([[2, 5], [2, 5], [2, 5]]), &json!([[0, 10], [0, 10], [0, 10]]))
    );
    assert_ne!(found["backgrounds"][0], found["backgrounds"][1]);
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs Chromium")]
fn files_overlay_and_a_long_run_keeps_its_spike() {
    let folder = Folder::new();
    folder.make_up("run.tare");
    let rows: String = (0..300_000)
        .map(|index| if index == 123_457 { "game,777\n" } else { "game,4\n" })
        .collect();
    fs::write(folder.path("long.csv"), format!("Application,MsBetweenPresents\n{rows}")).unwrap();
    folder.succeed(&["report", "run.tare", "long.csv", "-o", "page.html"]);
    assert!(folder.path("page.html").metadata().unwrap().len() < 1 << 20);
    let found = inspect(&folder);
    assert_eq!(
        found["highest_frames"],
        json!({ "run.tare: window 1": 200, "long.csv: game": 777 })
    );
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs Chromium")]
fn a_gap_stays_whole_under_another_files_values() {
    let folder = Folder::new();
    folder.make_up("gaps.tare");
    folder.make_up("full.tare");
    folder.edit("full.tare", "UPDATE published SET value = 200, slots = 1");
    folder.succeed(&["report", "gaps.tare", "full.tare", "-o", "page.html"]);
    assert_eq!(
        inspect(&folder)["cpu_line_at_slots"],
        json!([true, true, true, false, false, true, true])
    );
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs Chromium")]
fn a_recording_of_nothing_is_a_page_without_errors() {
    let folder = Folder::new();
    folder.succeed(&["record", "-o", "run.tare", "--", "true"]);
    folder.succeed(&["report", "run.tare", "-o", "page.html"]);
    assert!(inspect(&folder)["titles"].as_array().unwrap().contains(&json!("process.cpu")));
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs Chromium")]
fn gpu_memory_is_stacked_by_kind_and_its_tables_are_there() {
    let orders = [
        "new_ledger",
        "marker=a",
        "texture=atlas",
        "buffer=mesh",
        "marker=b",
        "sleep_ms=2100",
        "destroy",
    ];
    let folder = crate::ledger::recorded(&orders);
    folder.succeed(&["report", "run.tare", "-o", "page.html"]);
    let found = inspect(&folder);
    assert_eq!(found["titles"][0], "GPU memory by kind");
    assert_eq!(found["highest_frames"], json!({ "Texture": 1000, "Buffer": 1300 }));
    for cell in ["atlas", "a → b", "its context"] {
        assert!(found["cells"].as_array().unwrap().contains(&json!(cell)), "{cell}");
    }
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs Chromium")]
fn a_comparison_is_drawn_with_each_interval_on_its_side_of_zero() {
    let folder = Folder::new();
    let [fast, slow] = [10.0, 12.0].map(|time_ms| crate::check::logs(&folder, time_ms));
    let ran =
        Ran::of(folder.command(&["report", "-o", "page.html"]).args(fast).arg("--with").args(slow));
    assert_eq!(ran.status, 0, "{}", ran.errors);
    let bars = &inspect(&folder)["bars"];
    assert_eq!(
        [&bars["frames.fps"], &bars["frames.mean_ms"]],
        [&json!(["worse", -1]), &json!(["worse", 1])]
    );
}
