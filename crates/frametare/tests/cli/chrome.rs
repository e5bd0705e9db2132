//! Chrome's traces: from the real Chromium, with the flags in the docs, and made up.

use std::{fs, process::Command};

use serde_json::{Value, json};

use crate::{
    log_faults::figures,
    logs::{gzipped, summary_of},
    support::{Folder, Outcome},
};

const DOCS: &str = include_str!("../../../../docs/logs.md");
const SCRIPT: &str = "const canvas = document.querySelector('canvas').getContext('2d'); let count = 0;
function findPath() { const start = performance.now(); while (performance.now() - start < 400); }
function autosave() { const start = performance.now(); while (performance.now() - start < 600); }
function draw() { canvas.fillStyle = `hsl(${7 * ++count}, 50%, 50%)`; canvas.fillRect(0, 0, 200, 200); }
";

/// The summary of a page that runs `script`, and the number of frames that the page logged.
fn traced(folder: &Folder, script: &str) -> (Value, f64) {
    fs::write(
        folder.path("page.html"),
        format!("<!doctype html><canvas></canvas><script>{SCRIPT}{script}</script>"),
    )
    .unwrap();
    let flags = DOCS.split_whitespace().filter(|word| word.starts_with("--trace-startup"));
    let mut node = Command::new("node");
    node.current_dir(&folder.0).arg(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/browser/trace.js"));
    let outcome = Outcome::capture(
        node.arg(format!("file://{}", folder.path("page.html").display())).args(flags),
    );
    outcome.succeeds();
    (folder.summary("trace.json"), outcome.stdout.trim().parse().unwrap())
}

#[test]
fn chromiums_hitches_have_their_functions_and_its_frames_are_the_pages() {
    let folder = Folder::new();
    let script = "function tick() {
        draw();
        if (count % 100 === 0) findPath();
        if (count === 150) setTimeout(autosave);
        if (count === 220) setTimeout(() => requestAnimationFrame(tick), 3000);
        else if (count < 280) requestAnimationFrame(tick);
        else setTimeout(() => console.log(count), 300);
    }
    setTimeout(() => requestAnimationFrame(tick), 1500);";
    let (summary, own_count) = traced(&folder, script);
    let [count, longest_ms] = figures(&summary, ["count", "max_ms"]);
    // The page is also drawn as it loads, and a busy machine may drop a few frames.
    assert!(
        (0.9 * own_count..=own_count + 3.0).contains(&count) && longest_ms < 2000.0,
        "{own_count}: {summary}"
    );
    assert!(summary["frames"][0]["dropped_frames"].as_u64() > Some(40), "{summary}");

    let long = summary["worst_frames"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|frame| frame["ms"].as_f64() > Some(380.0));
    let mut sites = Vec::from_iter(long.map(|frame| {
        (
            frame["function"].as_str(),
            frame["location"].as_str().and_then(|path| path.rsplit('/').next()),
        )
    }));
    sites.sort();
    assert_eq!(
        sites,
        [("autosave", "page.html:3"), ("findPath", "page.html:2"), ("findPath", "page.html:2")]
            .map(|(name, line)| (Some(name), Some(line))),
        "{summary}"
    );

    let trace: Value =
        serde_json::from_slice(&fs::read(folder.path("trace.json")).unwrap()).unwrap();
    let mut reversed = trace["traceEvents"].as_array().unwrap().clone();
    reversed.reverse();
    let as_devtools = format!(
        r#"{{"metadata": {{"source": "DevTools"}}, "traceEvents": {:#}}}"#,
        trace["traceEvents"]
    );
    for saved in [gzipped(as_devtools.as_bytes()), json!(reversed).to_string().into_bytes()] {
        assert_eq!(summary_of(saved)["frames"], summary["frames"]);
    }
}

#[test]
fn an_idle_page_in_chromium_has_no_hitch() {
    let script = "const timer = setInterval(() => { draw(); if (count === 3) { clearInterval(timer); setTimeout(() => console.log(count), 2500); } }, 2500);";
    let folder = Folder::new();
    let (summary, _) = traced(&folder, script);
    assert_eq!(figures(&summary, ["hitches"]), [0.0], "{summary}");
    folder.succeed(&["check", "trace.json", "--require", "frames.max_gap_s < 2"]);
}

/// A page that presents every 10 ms for a second, and whose trace goes on for `more_ms`.
fn made_up(more_ms: u64, last: &[Value]) -> String {
    let frames = (0..100).flat_map(|number| {
        let edge = |phase, ms: u64, arguments| json!({"name": "PipelineReporter", "ph": phase, "pid": 5, "tid": 6, "id2": {"local": "0x1"}, "ts": 1_000_000 + 1000 * ms, "args": arguments});
        let reporter = json!({"frame_reporter": {"state": "STATE_PRESENTED_ALL", "layer_tree_host_id": 1}});
        [edge("b", 10 * number, reporter), edge("e", 10 * number + 10, json!({}))]
    });
    let end =
        json!({"name": "Other", "ph": "I", "pid": 1, "tid": 1, "ts": 2_000_000 + 1000 * more_ms});
    json!({"traceEvents": Vec::from_iter(frames.chain(last.iter().cloned()).chain([end]))})
        .to_string()
}

#[test]
fn a_page_that_wants_frames_and_gets_none_is_frozen() {
    let folder = Folder::new();
    let rests = json!({"name": "NeedsBeginFrameChanged", "ph": "I", "pid": 5, "tid": 6, "ts": 2_000_000, "args": {"layerTreeId": 1, "data": {"needsBeginFrame": 0}}});
    let check = ["check", "trace", "--require", "frames.p95_ms < 11"];
    fs::write(folder.path("trace"), made_up(5000, &[rests])).unwrap();
    folder.succeed(&check);
    fs::write(folder.path("trace"), made_up(5000, &[])).unwrap();
    folder.run(&check).fails_verdict("no frame");
}

#[test]
fn a_trace_that_cannot_be_read_is_refused_with_the_reason() {
    let (folder, whole) = (Folder::new(), made_up(0, &[]));
    let packed = gzipped(whole.as_bytes());
    let nested =
        format!(r#"{{"traceEvents": [{{"name": "a", "ph": "X", "args": {}"#, "[".repeat(1 << 20));
    for (trace, words) in [
        (
            whole.replace("PipelineReporter", "Other").into_bytes(),
            "disabled-by-default-devtools.timeline.frame",
        ),
        (whole.replace("STATE_PRESENTED_ALL", "STATE_NEW").into_bytes(), "browser's version"),
        (whole[..whole.len() / 2].into(), "cut short"),
        (packed[..packed.len() / 2].into(), "cut short"),
        (nested.into_bytes(), "cut short"),
    ] {
        fs::write(folder.path("trace"), trace).unwrap();
        folder.run(&["summary", "trace"]).fails(2, words);
    }
}
