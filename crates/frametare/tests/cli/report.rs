//! The report in real browsers. This makes the pages, and `tests/browser` reads them.

use std::{fs, process::Command, sync::Arc, time::Duration};

use frametare_core::*;
use test_support::recordings::ms;

use crate::support::{Folder, Outcome, SCRIPT_MARKER, step_events};

pub fn browser(name: &str, scenario: &str, url: &str) -> Command {
    let mut node = Command::new("node");
    node.args([concat!(env!("CARGO_MANIFEST_DIR"), "/tests/browser/run.js"), name, scenario, url]);
    node
}

/// Runs a scenario on `page.html` in Chromium, as on a desktop and as on a phone.
#[track_caller]
pub fn browse(folder: &Folder, scenario: &str) {
    browse_with(folder, "chromium", scenario, &[]);
}

#[track_caller]
pub fn browse_with(folder: &Folder, name: &str, scenario: &str, facts: &[(&str, &str)]) {
    let url = format!("file://{}", folder.path("page.html").display());
    Outcome::capture(browser(name, scenario, &url).envs(facts.iter().copied())).succeeds();
}

fn stream(name: &str) -> Arc<Stream> {
    Arc::new(Stream::new(name, Timing::BetweenPresentsLessRests))
}

fn sample(metric: Metric, slot: u16, value: f64) -> Event {
    Event::Sample(
        metric.into(),
        Sample::polled(ms(1000 * u64::from(slot) + 500), 1, slot.into(), value),
    )
}

/// Ten seconds of a HUD's frames of 10 ms, idle from 4 s to 7 s, with long frames at 2 s and 8 s and a stall at 3 s.
fn eventful() -> Folder {
    let stream = stream(&"a_window_with_a_very_long_name_".repeat(3));
    let frames = (1..=1000).filter(|index| !(401..700).contains(index)).flat_map(|index| {
        let (time_ms, layout_ms) = match index {
            200 => (99, 80),
            800 => (50, 47),
            _ => (10, 2),
        };
        let at = ms(10 * index);
        let breakdown = Breakdown {
            at,
            drawn: ms(layout_ms + 3),
            waited: ms(0),
            draw: ms(layout_ms + 2),
            phases: [layout_ms, 1, 1].map(ms),
            present: ms(1),
            invalidations: 1,
            input_to_present: None,
            late: (time_ms > 16).then(|| (ms(layout_ms - 13), Cause::View("Table".into()))),
            views: vec![],
            stages: None,
        };
        let frame = Frame { at, time: Some(ms(time_ms)), ..Frame::default() };
        [
            Event::Frame(stream.clone(), frame, Vec::new()),
            Event::Breakdown(stream.clone(), breakdown.into()),
        ]
    });
    let samples = [0, 1, 2, 3, 6, 7, 8, 9].into_iter().flat_map(|slot| {
        [
            sample(catalogue::PROCESS_CPU, slot, 10.0 * f64::from(slot)),
            sample(catalogue::PROCESS_GPU, slot, 0.0),
        ]
    });
    let others = [
        Event::Stall(Stall {
            at: ms(3000),
            length: ms(300),
            cause: Cause::Task("sync.rs".into(), 11),
        }),
        Event::Marker(Marker { at: ms(1000), name: SCRIPT_MARKER.into() }),
        Event::Marker(Marker { at: ms(7500), name: "last".into() }),
        Event::warning(ms(0), format!("see https://example.com/{}", "x".repeat(150))),
    ];
    let folder = Folder::new();
    folder.write_recording(
        "run.tare",
        Origin::Simulator,
        ms(10_000),
        samples.chain(frames).chain(others),
    );
    folder.succeed(&["report", "run.tare", "-o", "page.html"]);
    folder
}

fn several() -> Folder {
    let folder = eventful();
    fs::write(
        folder.path("short.csv"),
        format!("//GameName=Kites\nMsBetweenPresents\n{}", "20\n".repeat(100)),
    )
    .unwrap();
    let stream = stream("main");
    let frames = (267..333).map(|index| {
        Event::Frame(
            stream.clone(),
            Frame { at: ms(30 * index), time: Some(ms(30)), ..Frame::default() },
            Vec::new(),
        )
    });
    folder.write_recording("late", Origin::Simulator, ms(10_000), frames);
    fs::rename(folder.path("run.tare"), folder.path("mine")).unwrap();
    folder.succeed(&["report", "mine", "short.csv", "late", "-o", "page.html"]);
    folder
}

#[test]
fn the_first_screen_answers_and_nothing_widens_the_page() {
    browse(&eventful(), "firstScreen");
}

#[test]
fn the_keyboard_reaches_and_works_everything() {
    browse(&eventful(), "keyboard");
}

#[test]
fn a_drag_a_finding_a_step_or_a_frame_zooms_and_the_stretch_has_the_summarys_figures() {
    let folder = eventful();
    let step = &folder.summary("run.tare")["steps"][0]["frames"][0];
    let [count, fps, low, p99, max] =
        ["count", "fps", "low1_fps", "p99_ms", "max_ms"].map(|key| step[key].as_f64().unwrap());
    let figures = format!(
        "{count} frames, {fps:.1} fps, 1% low {low:.1} fps, p99 {p99} ms, longest {max} ms"
    );
    browse_with(&folder, "chromium", "zooming", &[("STEP_FIGURES", &figures)]);
}

#[test]
fn it_draws_and_zooms_in_firefox() {
    browse_with(&eventful(), "firefox-esr", "smoke", &[]);
}

#[test]
fn pointing_gives_only_values_that_are_there() {
    browse(&several(), "pointing");
}

#[test]
fn one_click_hides_a_run_everywhere_and_in_both_themes() {
    let folder = several();
    browse(&folder, "hiding");
    let labelled = ["report", "mine", "late", "-o", "page.html", "--label", "<b>old"];
    folder.run(&labelled).fails(2, "2 files and 1 labels");
    folder.succeed(&[&labelled[..], &["--label", "new"]].concat());
    assert!(
        fs::read_to_string(folder.path("page.html")).unwrap().contains("<h3>&lt;b&gt;old</h3>")
    );
}

#[test]
fn a_comparison_leads_with_its_verdict_and_says_what_was_compared() {
    let folder = Folder::new();
    for (side, time_ms, limit_ns) in [("base", 10.0, "10000000000"), ("new", 12.0, "60000000000")] {
        let details = [("duration_limit_ns".into(), limit_ns.into())].into();
        let info = Info { details, ..Info::new(Origin::Simulator) };
        for run in 0..3 {
            let events = step_events(&[("all", time_ms + 0.1 * f64::from(run))]);
            folder.write_with_info(&format!("{side}{run}"), &info, ms(2000), events);
        }
    }
    let command = "report base0 base1 base2 --with new0 new1 new2 --from 0.5 -o page.html";
    folder.succeed(&Vec::from_iter(command.split(' ')));
    browse(&folder, "comparison");
}

#[test]
fn a_part_of_one_run_can_be_reported() {
    let folder = eventful();
    folder.succeed(&["report", "run.tare", "--from", "last", "--to", "9s", "-o", "page.html"]);
    let page = fs::read_to_string(folder.path("page.html")).unwrap();
    assert!(
        page.contains("1 hitch, of 50 ms at 8.0 s")
            && page.contains(r#"{"from_s":7.5,"to_s":9.0,"#)
            && !page.contains("sync.rs")
    );
    folder
        .run(&["report", "run.tare", "--from", "lost", "-o", "page.html"])
        .fails(2, "in run.tare");
}

#[test]
fn eight_hours_with_twenty_metrics_are_under_3_mb_and_keep_a_spike() {
    const SECONDS: u16 = 8 * 3600;
    // A line has as many points for 24 frames a second as for 240, so every tenth frame is enough here.
    let stream = stream("main");
    let frames = (1..u64::from(SECONDS) * 24).map(|index| {
        let time = if index == 240_000 {
            ms(777)
        } else {
            Duration::from_nanos(4_000_000 + index * 7919 % 333_333)
        };
        let frame = Frame {
            at: Duration::from_nanos(index * 41_666_667),
            time: Some(time),
            draw: Some(time / 3),
            ..Frame::default()
        };
        Event::Frame(stream.clone(), frame, Vec::new())
    });
    let metrics =
        Vec::from_iter((0..20).map(|number| Metric::gauge(&format!("gauge{number}"), Unit::Bytes)));
    let samples = (0..SECONDS).flat_map(|slot| {
        let value = 1e8 + f64::from(u32::from(slot) * 7919 % 99_991) * 1234.5;
        metrics.iter().map(move |metric| sample(metric.clone(), slot, value))
    });
    let folder = Folder::new();
    folder.write_recording(
        "run.tare",
        Origin::Simulator,
        ms(1000 * u64::from(SECONDS)),
        samples.chain(frames),
    );
    folder.succeed(&["report", "run.tare", "-o", "page.html"]);
    let size_bytes = folder.path("page.html").metadata().unwrap().len();
    assert!(size_bytes < 3_000_000, "{size_bytes}");
    browse_with(&folder, "chromium", "longRun", &[("SPIKE_S", "10000")]);
}

#[test]
fn a_recording_of_nothing_is_a_page_without_errors() {
    let folder = Folder::new();
    folder.succeed(&["record", "-o", "run.tare", "--", "true"]);
    folder.succeed(&["report", "run.tare", "-o", "page.html"]);
    browse(&folder, "fits");
}

#[test]
fn gpu_memory_has_bars_and_is_stacked_by_kind() {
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
    browse(&folder, "memory");
}
