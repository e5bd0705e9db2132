//! What the readers make of a profile and of zones.

use std::{sync::Arc, time::Duration};

use frametare_core::{
    AppThread, Event, Frame, Marker, Origin, StackFrame, Stream, ThreadSample, Timing, ZoneRuns,
};
use serde_json::{Value, json};

use crate::{report::browse, support::Folder};

const FRAME: Duration = Duration::from_millis(20);

fn ms(count: u32) -> Duration {
    Duration::from_millis(count.into())
}

fn thread(id: u32, name: &str) -> Arc<AppThread> {
    AppThread { pid: 1, id, name: name.into() }.into()
}

/// The innermost first. A name with a line is the app's own.
fn stack(names: &str) -> Vec<Arc<StackFrame>> {
    let frame = |name: &str| {
        let (function, line) = name.split_once('@').unzip();
        StackFrame {
            function: function.unwrap_or(name).into(),
            module: if line.is_some() { "game" } else { "libm.so" }.into(),
            location: line.map(|line| format!("game.c:{line}")),
            is_own: line.is_some(),
        }
    };
    names.split(',').map(|name| frame(name).into()).collect()
}

/// Ten seconds at 50 fps. Each frame has 10 ms in `animate` and `cull_samples` of 5 ms in `cull`. From 5 s on it has 5 ms in `load` too.
fn run(cull_samples: u32) -> Vec<Event> {
    let stream = Arc::new(Stream::new("window", Timing::BetweenPresents));
    let mut events = vec![Event::Marker(Marker { at: ms(5000), name: "level".into() })];
    for number in 0..=500 {
        let at = FRAME * number;
        let frame = Frame { at, time: (number > 0).then_some(FRAME), ..Frame::default() };
        let sample = |thread, before_ms, names: &str| {
            Event::Profile(ThreadSample {
                thread,
                at: at - ms(before_ms),
                weight: ms(5),
                stack: stack(names),
            })
        };
        if number > 0 {
            let (main, worker) =
                (thread(1, "main"), thread(2 + number % 2, &format!("worker {}", number % 2)));
            events.push(sample(main.clone(), 14, "reduce,sinf,animate@7,main@2,start"));
            events.push(sample(main.clone(), 9, "animate@7,main@2,start"));
            events.extend(
                (number > 250).then(|| sample(main.clone(), 4, "load <b>@20,main@3,start")),
            );
            events.extend(
                (0..cull_samples).map(|count| sample(worker.clone(), 16 - 5 * count, "cull@30")),
            );
            let runs = vec![("culling".into(), at - ms(1 + 5 * cull_samples), at - ms(1))];
            events.push(Event::Zones(ZoneRuns { thread: worker, runs }));
        }
        events.push(Event::Frame(stream.clone(), frame, Vec::new()));
    }
    events
}

fn folder_with_runs() -> Folder {
    let folder = Folder::new();
    for (name, cull_samples) in [("run.tare", 2), ("slower.tare", 3)] {
        folder.write_recording(name, Origin::Desktop, ms(10_000), run(cull_samples));
    }
    folder
}

fn costs(part: &Value) -> Value {
    let functions = part["functions"].as_array().unwrap().iter();
    functions
        .map(|one| json!([one["name"], one["thread"], one["location"], one["ms_per_frame"]]))
        .collect()
}

#[test]
fn functions_have_their_ms_per_frame_in_the_run_a_step_and_a_span() {
    let folder = folder_with_runs();
    let summary = |words: &[&str]| -> Value {
        serde_json::from_str(
            &folder.succeed(&[&["summary", "--json", "run.tare"], words].concat()).stdout,
        )
        .unwrap()
    };
    let with_load = |load_ms: f64| {
        json!([
            ["animate", "main", "game.c:7", 10.0],
            ["cull", "2 worker threads", "game.c:30", 10.0],
            ["load <b>", "main", "game.c:20", load_ms]
        ])
    };
    let whole = summary(&[]);
    assert_eq!(costs(&whole), with_load(2.5));
    assert_eq!(costs(&summary(&["--from", "6.001s", "--to", "8.001s"])), with_load(5.0));
    let of_step = &whole["steps"][0]["functions"][2];
    assert!(
        of_step["name"] == "load <b>"
            && (of_step["ms_per_frame"].as_f64().unwrap() - 5.0).abs() < 0.05
    );
    let zone = &whole["zones"][0];
    assert_eq!(
        json!([zone["count"], zone["mean_ms"], zone["p95_ms"], zone["ms_per_frame"]]),
        json!([500, 10.0, 10.0, 10.0])
    );
    assert!(folder.succeed(&["summary", "run.tare"]).stdout.contains("animate (game.c:7)"));
}

#[test]
fn a_comparison_names_the_slower_function_and_zone_in_each_form() {
    let folder = folder_with_runs();
    let compare = |words: &[&str]| {
        folder.succeed(&[&["compare", "run.tare", "--with", "slower.tare"], words].concat()).stdout
    };
    let comparison: Value = serde_json::from_str(&compare(&["--json"])).unwrap();
    for (key, name) in [("functions", "cull"), ("zones", "culling")] {
        let changes = comparison[key].as_array().unwrap().iter();
        let changes = changes
            .map(|one| json!([one["name"], one["base_ms_per_frame"], one["new_ms_per_frame"]]));
        assert_eq!(Value::from_iter(changes), json!([[name, 10.0, 15.0]]));
    }
    folder.succeed(&["report", "run.tare", "--with", "slower.tare", "-o", "page.html"]);
    compare(&["--markdown", "out.md"]);
    let [page, markdown] =
        ["page.html", "out.md"].map(|name| std::fs::read_to_string(folder.path(name)).unwrap());
    for text in [compare(&[]), markdown, page] {
        assert!(
            text.contains("+5.00 ms") && text.contains("game.c:30") && text.contains("culling"),
            "{text}"
        );
    }
    folder
        .run(&[
            "check",
            "slower.tare",
            "--baseline",
            "run.tare",
            "--require",
            "delta(zones.culling.ms_per_frame) <= 1",
        ])
        .fails_verdict("5 ms");
}

#[test]
fn the_flame_graph_follows_the_zoom_the_search_the_keys_and_the_mouse() {
    let folder = folder_with_runs();
    folder.succeed(&["report", "run.tare", "-o", "page.html"]);
    browse(&folder, "flameGraph");
}

#[test]
fn perfetto_gets_a_track_for_each_thread_with_its_functions_as_slices() {
    let trace = folder_with_runs().trace(&[]);
    let events = |track: &str, count| {
        let events = trace[track].as_array().unwrap().iter().take(count);
        Value::from_iter(events.map(|event| json!([event[0], event[2]])))
    };
    let opened = ["start", "main", "animate", "sinf", "reduce"].map(|name| json!([1, name]));
    let closed = [6, 6, 11, 11, 11].map(|at_ms| json!([at_ms, ""]));
    assert_eq!(events("main (1/1)", 10), json!([opened, closed].concat()));
    assert_eq!(events("worker 0 (1/2)", 2), json!([[19, "cull"], [29, ""]]));
}
