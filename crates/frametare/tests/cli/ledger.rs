//! A ledger's way through the link into the summary and the exports.

use serde_json::{Value, json};

use crate::{
    rows::slots,
    support::{Folder, SCRIPT_MARKER, puppet},
};

pub fn recorded(orders: &[&str]) -> Folder {
    let folder = Folder::new();
    folder.succeed(&[&["record", "-o", "run.tare", "--", &puppet()], orders].concat());
    folder
}

fn rows(list: &Value, keys: &[&str]) -> Value {
    let row = |row: &Value| keys.iter().map(|key| row[key].clone()).collect::<Value>();
    list.as_array().unwrap().iter().map(row).collect()
}

#[test]
fn memory_that_grows_and_then_leaks_is_one_problem() {
    let rising = ["mebibytes=3", "end_frame", "sleep_ms=500"].repeat(12);
    let summary = recorded(&[&rising[..], &["destroy"]].concat()).summary("run.tare");
    let findings = summary["findings"].as_array().unwrap().iter();
    let problems = Vec::from_iter(findings.filter(|finding| finding["severity"] == "problem"));
    assert!(
        problems.len() == 1 && problems[0]["text"].as_str().unwrap().contains("leaked"),
        "{problems:?}"
    );
}

#[test]
fn growth_is_exact_at_markers_and_sums_the_processs_ledgers() {
    let folder = recorded(&[
        "texture=old",
        "marker=a",
        "texture=cache",
        "new_ledger",
        "texture=cache",
        "buffer=mesh",
        "marker=b",
        "end_frame",
        "free_all",
        "buffer=late",
        "buffer=late",
        "marker=c",
        "end_frame",
    ]);
    let memory = &folder.summary("run.tare")["gpu_memory"];
    assert_eq!(
        rows(&memory["growth"], &["label", "from", "to", "count", "bytes"]),
        json!([
            ["cache", "a", "b", 2, 2000],
            ["mesh", "a", "b", 1, 300],
            ["late", "b", "c", 1, 300]
        ])
    );
    assert_eq!(
        rows(&memory["kinds"], &["kind", "bytes_at_total_peak", "last_bytes", "last_count"]),
        json!([["Texture", 3000.0, 0.0, 0.0], ["Buffer", 300.0, 600.0, 2.0]])
    );
    assert_eq!(memory["leaks"], json!(null), "no context was destroyed, so nothing is known");

    let later = folder.succeed(&["summary", "--all", "run.tare", "--from", "b"]).stdout;
    assert!(later.contains("b → c") && !later.contains("a → b"), "{later}");
    folder.succeed(&["verify", "run.tare"]);
}

#[test]
#[cfg_attr(not(unix), ignore = "needs signals")]
fn an_app_at_rest_is_still_read_and_has_its_groups_stored_when_the_recorder_stops() {
    let folder = Folder::new();
    let orders = [&puppet(), "end_frame", "texture=cache", "await_line"];
    let mut recorder = folder.start_recording(&[&["--"], &orders[..]].concat());
    folder.wait_for_recording("two slots with the texture", |recording| {
        slots(recording, "gpu.memory.bytes").iter().filter(|slot| slot.value == Ok(1000.0)).count()
            >= 2
    });
    recorder.process.signal("TERM");
    assert_eq!(recorder.wait(), Some(0));
    assert_eq!(
        rows(&folder.summary("run.tare")["gpu_memory"]["growth"], &["label", "from", "to"]),
        json!([["cache", "first frame", "end"]])
    );
}

fn named_buffers(numbers: std::ops::Range<u32>) -> impl Iterator<Item = String> {
    numbers.map(|number| format!("buffer={}", char::from_u32(0x4e00 + number).unwrap()))
}

#[test]
fn a_cache_of_named_files_is_one_row_and_a_burst_of_markers_drops_nothing() {
    let words = |orders: &str| orders.split(' ').map(str::to_owned).collect::<Vec<_>>();
    let mut orders = words("texture=stale mark end_frame");
    orders.extend(named_buffers(0..300).chain(words(&["marker=a"; 500].join(" "))));
    orders.extend(named_buffers(300..350).chain(words("marker=b destroy")));
    let summary =
        recorded(&orders.iter().map(String::as_str).collect::<Vec<_>>()).summary("run.tare");
    let memory = &summary["gpu_memory"];
    assert_eq!(summary["dropped"], 0);
    let growth = rows(&memory["growth"], &["from", "label", "count"]);
    let from_a = growth.as_array().unwrap().iter().filter(|row| row[0] == "a");
    assert_eq!(from_a.collect::<Vec<_>>(), [&json!(["a", "(other labels)", 50])]);
    let leaks = rows(&memory["leaks"], &["label", "cause", "count"]);
    assert_eq!(leaks[0], json!(["(other labels)", "leaked", 334]));
    assert_eq!(leaks[1], json!(["stale", "swept", 1]));
}

#[test]
fn a_cache_that_is_freed_before_the_end_is_still_named() {
    let orders =
        ["end_frame", "texture=cache", "end_frame", "free_all", "sleep_ms=300", "end_frame"];
    let growth = &recorded(&orders).summary("run.tare")["gpu_memory"]["growth"];
    assert_eq!(rows(growth, &["label", "to"]), json!([["cache", "peak"]]));
}

#[test]
fn a_context_that_is_left_open_is_never_called_clean() {
    for orders in [&["destroy", "new_ledger", "texture=a"][..], &["texture=a", "mark", "end_frame"]]
    {
        let text = recorded(orders).succeed(&["summary", "run.tare"]).stdout;
        assert!(text.contains("not checked") && !text.contains(" 0 B\n"), "{text}");
    }
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs the Python of scripts/setup")]
fn each_frames_change_reaches_the_trace_under_either_name() {
    let folder =
        recorded(&["texture=a", "end_frame", "texture=a", "end_frame", "free_all", "end_frame"]);
    for (flags, bytes, count) in [
        (&[][..], "gpu.memory.texture.bytes", "gpu.memory.texture.count"),
        (&["--hwui-names"], "hwui_Texture", "hwui_Texture_count"),
    ] {
        let tracks = folder.trace(flags);
        let values = |track: &str| {
            let events = tracks[track].as_array().unwrap().iter();
            let mut values: Vec<_> = events.map(|event| event[2].as_f64().unwrap()).collect();
            values.dedup();
            values.split_off(values.len() - 3)
        };
        assert_eq!([values(bytes), values(count)], [[1000., 2000., 0.], [1., 2., 0.]]);
    }
    folder.run(&["export", "run.tare", "--format", "csv", "--hwui-names"]).fails(2, "perfetto");
}

#[test]
fn labels_stay_text() {
    let label = format!("texture==1+\x1b[2J{SCRIPT_MARKER}");
    let folder = recorded(&["new_ledger", "marker=a", &label, "marker=b", "destroy"]);
    assert!(!folder.succeed(&["summary", "run.tare"]).stdout.contains('\x1b'));
    assert!(
        folder.succeed(&["export", "run.tare", "--format", "csv"]).stdout.contains("group,'=#+")
    );
    folder.succeed(&["report", "run.tare", "-o", "page.html"]);
    let page = std::fs::read_to_string(folder.path("page.html")).unwrap();
    assert!(page.contains("[#J&lt;") && !page.contains(SCRIPT_MARKER));
}
