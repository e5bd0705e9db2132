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

#[test]
fn a_reload_goes_on_in_its_stream_and_a_spinner_hides_no_slow_script() {
    let script = "document.querySelector('canvas').animate({ transform: 'translateX(99px)' }, { duration: 900, iterations: Infinity });
    const isReloaded = performance.getEntriesByType('navigation')[0].type === 'reload';
    function tick() {
        draw();
        if (isReloaded && count === 40) findPath();
        if (count < 80) requestAnimationFrame(tick);
        else if (isReloaded) console.log(2 * count);
        else location.reload();
    }
    setTimeout(() => requestAnimationFrame(tick), 500);";
    let (summary, _) = traced(&Folder::new(), script);
    assert_eq!(
        json!([
            summary["frames"].as_array().unwrap().len(),
            summary["worst_frames"][0]["function"]
        ]),
        json!([1, "findPath"]),
        "{summary}"
    );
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
    fs::write(folder.path("trace"), made_up(5000, &[dispatch("pagehide", 1000)])).unwrap();
    folder.succeed(&check);
}

fn dispatch(kind: &str, ms: u64) -> Value {
    json!({"name": "EventDispatch", "ph": "X", "pid": 5, "tid": 5, "ts": 1_000_000 + 1000 * ms, "args": {"data": {"type": kind}}})
}

/// A page that wakes every `period_ms` for a frame of 10 ms. `before` gives its events from the time at which it fell idle.
fn waking(period_ms: u64, before: impl Fn(u64) -> Vec<Value>) -> Value {
    let events = (1..60).flat_map(|number| {
        let event = |name, phase, ms: u64, arguments| json!({"name": name, "ph": phase, "pid": 5, "tid": 6, "id": "1", "ts": 1_000_000 + 1000 * ms, "args": arguments});
        let needs = |ms, flag| event("NeedsBeginFrameChanged", "I", ms, json!({"layerTreeId": 1, "data": {"needsBeginFrame": flag}}));
        let (at, reporter) = (period_ms * number, json!({"frame_reporter": {"state": "STATE_PRESENTED_ALL", "layer_tree_host_id": 1}}));
        let own = [needs(at, 1), event("PipelineReporter", "b", at, reporter), event("PipelineReporter", "e", at + 10, json!({})), needs(at + 10, 0)];
        before(at + 10 - period_ms).into_iter().chain(own)
    });
    summary_of(json!({"traceEvents": Vec::from_iter(events)}).to_string())
}

#[test]
fn a_pages_own_pace_and_its_work_are_frame_time_and_a_wait_for_input_is_not() {
    let script = |ms: u64, length_ms: u64| json!({"name": "FunctionCall", "ph": "X", "pid": 5, "tid": 5, "ts": 1_000_000 + 1000 * ms, "dur": 1000 * length_ms});
    assert_eq!(figures(&waking(125, |_| vec![]), ["fps"]), [8.0]);
    assert_eq!(figures(&waking(125, |ms| vec![dispatch("keydown", ms + 110)]), ["fps"]), [100.0]);
    let in_pieces = waking(500, |ms| (0..49).map(|piece| script(ms + 10 * piece, 9)).collect());
    assert_eq!(figures(&in_pieces, ["fps"]), [2.0]);
    let slow_clicks = waking(900, |ms| vec![dispatch("click", ms + 590), script(ms + 590, 300)]);
    assert!(
        slow_clicks["findings"][0]["text"].as_str().unwrap().starts_with("58 stalls"),
        "{slow_clicks}"
    );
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
