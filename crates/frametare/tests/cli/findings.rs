//! The findings, and the summary in a terminal.

use std::{fs, time::Duration};

use frametare_core::{Cause, Event, Origin, Sample, Stall, catalogue::PROCESS_MEMORY};
use serde_json::json;

use crate::support::{Folder, step_events};

/// Each finding's severity and text, as the JSON, the terminal and the page all have them.
#[track_caller]
fn findings(folder: &Folder, file: &str) -> Vec<String> {
    let text =
        folder.succeed(&["summary", file]).stdout.split_whitespace().collect::<Vec<_>>().join(" ");
    folder.succeed(&["report", file, "-o", "page.html"]);
    let page = fs::read_to_string(folder.path("page.html")).unwrap().replace("&#x2f;", "/");
    let page = page.replace(r#"<span class="place">"#, "").replace("</span>", "");
    let summary = folder.summary(file);
    let findings = summary["findings"].as_array().unwrap().iter().map(|finding| {
        let words = finding["text"].as_str().unwrap();
        assert!(text.contains(words), "{words} is not in {text}");
        assert!(page.contains(words.split(". ").next().unwrap()), "{words} is not on the page");
        format!("{}: {words}", finding["severity"].as_str().unwrap())
    });
    findings.collect()
}

#[track_caller]
fn assert_findings(folder: &Folder, file: &str, starts: &[&str]) {
    let found = findings(folder, file);
    assert!(
        found.len() == starts.len()
            && found.iter().zip(starts).all(|(finding, start)| finding.starts_with(start)),
        "{found:#?}"
    );
}

fn folder_with_log(columns: &str, rows: &str) -> Folder {
    let folder = Folder::new();
    fs::write(folder.path("log"), format!("{columns}\n{rows}")).unwrap();
    folder
}

#[test]
fn a_hitch_hides_no_other_finding_and_the_one_that_lost_most_time_leads() {
    let frames = |time_ms: u32, count| format!("{time_ms}\n").repeat(count);
    let rows = [frames(10, 300), frames(45, 1), frames(10, 300), frames(400, 30), frames(10, 300)];
    let starts = [
        "problem: A stretch of slow frames",
        "problem: 1 hitch, of 45 ms",
        "note: Apart from its long frames, it is slow at times",
    ];
    assert_findings(&folder_with_log("MsBetweenPresents", &rows.concat()), "log", &starts);
    let rows =
        [frames(10, 900), frames(400, 30), frames(10, 900), frames(200, 40), frames(10, 900)];
    let starts = [
        "problem: A stretch of slow frames, of up to 400 ms",
        "problem: A stretch of slow frames, of up to 200 ms",
        "note: No hitches, but slow at times: 2.5% of frames",
    ];
    assert_findings(&folder_with_log("MsBetweenPresents", &rows.concat()), "log", &starts);
    let rows = [frames(100, 50), frames(250, 1), frames(100, 50)];
    let starts = ["problem: 1 hitch", "note: Apart from its long frames, it is slow: 10 fps"];
    assert_findings(&folder_with_log("MsBetweenPresents", &rows.concat()), "log", &starts);
}

#[test]
fn a_run_is_called_smooth_only_if_it_was() {
    let frames = |time_ms: u32, count| format!("{time_ms}\n").repeat(count);
    for (rows, start) in [
        (frames(10, 500), "note: Smooth: 100 fps, with a 1% low of 100 fps and no hitches."),
        (frames(50, 500), "note: No hitches, but slow: 20 fps"),
        (
            [frames(10, 500), frames(18, 50), frames(30, 50), frames(50, 50)].concat(),
            "note: No hitches, but slow at times",
        ),
        (
            [frames(7, 5000), frames(250, 16), frames(7, 5000)].concat(),
            "problem: A stretch of slow frames, of up to 250 ms at 35.2 s.",
        ),
        ([frames(16, 29), frames(31, 1)].concat().repeat(20), "note: No hitches, but uneven"),
        (frames(10, 5), "note: Too few frames"),
        (
            [frames(10, 182), frames(80, 1), frames(10, 50), frames(40, 1), frames(10, 50)]
                .concat(),
            "problem: 2 hitches, the longest 80 ms at 1.9 s.",
        ),
    ] {
        assert_findings(&folder_with_log("MsBetweenPresents", &rows), "log", &[start]);
    }
    let with_hole = String::from_iter(
        (0..200).map(|row| format!("a,{:.2},10\n", f64::from(row + row / 100 * 900) / 100.0)),
    );
    assert_findings(
        &folder_with_log("Application,TimeInSeconds,MsBetweenPresents", &with_hole),
        "log",
        &["problem: A gap of unknown kind, of 9.0 s from 1.0 s on."],
    );
    let with_short_hole = with_hole.replace("a,10.", "a,2.");
    assert_findings(
        &folder_with_log("Application,TimeInSeconds,MsBetweenPresents", &with_short_hole),
        "log",
        &["note: No hitches in the frames that were kept"],
    );
    let unseen = ["a,16,16\n".repeat(50), "a,16,NA\n".repeat(300), "a,16,4816\n".into()].concat();
    let folder = folder_with_log("Application,MsBetweenPresents,MsBetweenDisplayChange", &unseen);
    assert_findings(&folder, "log", &["problem: One frame stayed on screen for 4816 ms"]);
    let gpu_bound = ["a,10,9.9\n".repeat(92), "a,10,5\n".repeat(8)].concat();
    assert_findings(
        &folder_with_log("Application,MsBetweenPresents,MsGPUBusy", &gpu_bound),
        "log",
        &["note: Smooth", "note: GPU-bound in 92% of frames."],
    );
}

#[test]
fn stalls_and_a_freeze_are_problems_and_the_longest_wait_is_first() {
    let folder = Folder::new();
    let stall = |at_ms, length_ms, cause: &str| {
        let [at, length] = [at_ms, length_ms].map(Duration::from_millis);
        Event::Stall(Stall { at, length, cause: Cause::from_name(cause) })
    };
    let stalls = [
        stall(400, 120, "action: Save"),
        stall(900, 300, "task: sync.rs:11"),
        stall(1500, 250, "task: sync.rs:11"),
    ];
    folder.write_recording(
        "run.tare",
        Origin::Desktop,
        Duration::from_secs(5),
        step_events(&[("a", 10.0)]).into_iter().chain(stalls),
    );
    let starts = [
        "problem: No frames in the last 3.0 s",
        "problem: 2 stalls of up to 300 ms in the task at sync.rs:11.",
        "problem: 1 stall of 120 ms in the action Save.",
    ];
    assert_findings(&folder, "run.tare", &starts);
    assert_eq!(folder.summary("run.tare")["findings"][1]["at_s"], json!(0.9));
}

#[test]
#[cfg(target_os = "linux")]
fn a_crash_under_a_script_that_succeeds_is_a_problem() {
    let folder = Folder::new();
    let script = r#""$0" frames=100 sleep_ms=1000 abort; true"#;
    folder
        .run(&["record", "-o", "run.tare", "--", "sh", "-c", script, &crate::support::puppet()])
        .fails(3, "by signal 6");
    let found = findings(&folder, "run.tare");
    assert!(
        found[0].starts_with("problem: In the app, process")
            && found[0].contains("crashed")
            && !found.concat().contains("Smooth"),
        "{found:?}"
    );
}

#[test]
fn a_leak_is_a_problem_with_its_site() {
    let folder = crate::ledger::recorded(&["new_ledger", "texture=atlas", "destroy"]);
    let found = findings(&folder, "run.tare");
    assert!(
        found[0].starts_with("problem: 1000 B leaked at ") && found[0].contains("link_puppet.rs:"),
        "{found:?}"
    );
}

#[test]
fn only_steady_growth_is_a_problem_and_only_a_long_run_has_a_rate_per_minute() {
    let run = |seconds: u8, mib_at: fn(f64) -> f64| {
        let folder = Folder::new();
        let samples = (0..seconds).map(|slot| {
            let at = Duration::from_millis(1000 * u64::from(slot) + 500);
            Event::Sample(
                PROCESS_MEMORY.into(),
                Sample::polled(at, 1, slot.into(), mib_at(slot.into()) * 1048576.0),
            )
        });
        folder.write_recording(
            "run.tare",
            Origin::Simulator,
            Duration::from_secs(seconds.into()),
            samples,
        );
        let has_rate =
            folder.succeed(&["summary", "--all", "run.tare"]).stdout.contains("per minute");
        (findings(&folder, "run.tare").remove(0), has_rate)
    };
    let (first, has_rate) = run(60, |at_s| 100.0 + at_s + 3.0 * (at_s % 2.0));
    assert!(
        first.starts_with("problem: process.memory grew steadily, from 10") && has_rate,
        "{first}"
    );
    assert!(run(30, |at_s| 100.0 + 9.0 * (at_s - 12.0).max(0.0)).0.starts_with("problem: "));
    let not_steady: [fn(f64) -> f64; 3] = [
        |at_s| 40.0 * at_s.min(5.0),
        |at_s| if at_s < 17.0 { 100.0 } else { 300.0 },
        |at_s| 100.0 + at_s / 100.0,
    ];
    for mib_at in not_steady {
        let (first, has_rate) = run(30, mib_at);
        assert!(first.starts_with("note: ") && !has_rate, "{first}");
    }
}

#[test]
fn no_line_of_a_summary_is_over_80_columns_and_no_number_is_broken() {
    let long = "a-name-with-no-spaces/".repeat(8);
    let (stream, texture, marker) =
        (format!("paced={long}:10"), format!("texture={}", &long[..90]), format!("marker={long}"));
    let folder = crate::ledger::recorded(&[
        "new_ledger",
        &stream,
        &marker,
        &texture,
        "marker=b",
        "sleep_ms=1100",
        "destroy",
    ]);
    for flags in [&["summary", "run.tare"][..], &["summary", "run.tare", "--all"]] {
        let text = folder.succeed(flags).stdout;
        assert!(
            text.lines().all(|line| line.chars().count() <= 80) && text.contains("1000 B"),
            "{text}"
        );
        assert_eq!(text.contains("recorder.cpu"), flags.contains(&"--all"), "{text}");
    }
}
