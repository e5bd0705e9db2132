//! Recordings and attempts that earlier releases made. Every later version must read them as those did.

use std::{fs, path::Path};

use serde_json::{Value, json};

use crate::support::Folder;

const RELEASED: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/released");
const RECORDINGS: [&str; 11] = [
    "desktop",
    "pid",
    "hud",
    "vulkan",
    "ios",
    "android",
    "import",
    "format-3/hooks",
    "format-3/ios-app-gone",
    "format-3/android",
    "format-3/mangohud",
];
/// Each with the exit status of `verify`.
const ATTEMPTS: [(&str, i32); 4] =
    [("passed", 0), ("crashed", 1), ("failed", 1), ("format-3/passed", 0)];

fn recording(name: &str) -> String {
    format!("{RELEASED}/{name}.tare")
}

fn stored(name: &str) -> Value {
    serde_json::from_slice(&fs::read(Path::new(RELEASED).join(name)).unwrap()).unwrap()
}

/// Lists what `new` has lost or changed of `old`. An object may have gained keys.
fn changes(path: &str, old: &Value, new: &Value) -> Vec<String> {
    let is_close = |(old, new): (f64, f64)| (old - new).abs() <= 1e-7 * old.abs();
    match (old, new) {
        (Value::Object(old), Value::Object(new)) => old
            .iter()
            .flat_map(|(key, old)| match new.get(key) {
                Some(new) => changes(&format!("{path}.{key}"), old, new),
                None => vec![format!("{path}.{key} is gone")],
            })
            .collect(),
        (Value::Array(old), Value::Array(new)) if old.len() == new.len() => (0..old.len())
            .flat_map(|index| changes(&format!("{path}[{index}]"), &old[index], &new[index]))
            .collect(),
        _ if old == new => vec![],
        _ if old.is_f64() && old.as_f64().zip(new.as_f64()).is_some_and(is_close) => vec![],
        _ => vec![format!("{path} was {old}, and is {new}")],
    }
}

fn verify(folder: &Folder, attempt: &str) -> (i32, Value) {
    let outcome = folder.run(&["verify", "--json", attempt]);
    (outcome.status, serde_json::from_str(&outcome.stdout).expect(&outcome.stderr))
}

#[test]
fn only_new_keys_and_rounding_count_as_no_change() {
    let old = json!({ "frames": [{ "count": 3, "fps": 60.0, "jank": null }] });
    let count = |frames: Value| changes("", &old, &json!({ "frames": frames })).len();
    assert_eq!(count(json!([{ "count": 3, "fps": 60.000_000_001, "jank": null, "new": 1 }])), 0);
    assert_eq!(count(json!([{ "count": 4, "fps": 60.000_1 }])), 3);
    assert_eq!(count(json!([])), 1);
}

#[test]
fn each_recording_verifies_exports_and_reports() {
    for name in RECORDINGS {
        let (folder, file) = (Folder::new(), recording(name));
        let summary = stored(&format!("{name}.summary.json"));
        // The iPhone has no frames, and the log no metrics.
        let series = summary["frames"][0]["stream"].as_str().unwrap_or("ios.foreground.fps");
        let has_series = |output: &str| {
            String::from_utf8_lossy(&fs::read(folder.path(output)).unwrap()).contains(series)
        };
        folder.succeed(&["verify", &file]);
        for format in ["csv", "jsonl", "perfetto"] {
            folder.succeed(&["export", &file, "--format", format, "-o", format]);
            assert!(has_series(format), "{name} as {format} lacks {series}");
        }
        folder.succeed(&["report", &file, "-o", "page.html"]);
        assert!(has_series("page.html"), "the report of {name} lacks {series}");
    }
}

#[test]
fn each_summary_keeps_every_key_and_value() {
    let folder = Folder::new();
    let changed = RECORDINGS.map(|name| {
        changes(name, &stored(&format!("{name}.summary.json")), &folder.summary(&recording(name)))
    });
    // The release got these wrong: it left a second process out, and divided by summed latency.
    let corrections = [
        "desktop.gpu_memory.peak_bytes was 3300.0, and is 4300.0",
        "android.frames[0].stutter_pct was 20.66115702479339, and is 7.201152471980742",
    ];
    // It also counted idle time and a shutdown as waits for a frame.
    let (gaps, others): (Vec<_>, Vec<_>) =
        changed.concat().into_iter().partition(|change| change.contains("].max_gap_s was"));
    // The wait for a core has left the blocked time, and a note says what limits the frames.
    let (of_hooks, others): (Vec<_>, Vec<_>) =
        others.into_iter().partition(|change| change.starts_with("format-3/hooks."));
    let keys = Vec::from_iter(of_hooks.iter().filter_map(|change| change.split(' ').next()));
    assert_eq!(keys, ["format-3/hooks.findings", "format-3/hooks.frames[0].blocked_mean_ms"]);
    assert_eq!(others, corrections);
    assert_eq!(gaps.len(), 5, "{gaps:?}");
    assert!(gaps.contains(&"hud.frames[0].max_gap_s was 1.712515279, and is 0.081707407".into()));
}

#[test]
fn each_attempt_is_intact_and_keeps_its_verdict() {
    for (name, expected_status) in ATTEMPTS {
        let (status, verdict) = verify(&Folder::new(), &format!("{RELEASED}/{name}"));
        let expected = stored(&format!("{name}.verify.json"));
        assert_eq!(verdict["sealed_verdict"], expected["verdict"], "{name}");
        for key in ["tampering", "seal_sha256"] {
            assert_eq!(verdict[key], *expected.get(key).unwrap(), "{key} of {name}");
        }
        if name != "crashed" {
            for key in ["passed", "verdict"] {
                assert_eq!(verdict[key], *expected.get(key).unwrap(), "{key} of {name}");
            }
            // Today's rules may add a reason to a failure.
            let [old, new] = [&expected, &verdict].map(|json| json["failures"].as_array().unwrap());
            assert_eq!(old.len(), new.len(), "{name}: {new:?}");
            for (old, new) in old.iter().zip(new) {
                assert!(new.as_str().unwrap().starts_with(old.as_str().unwrap()), "{name}: {new}");
            }
        }
        assert_eq!(status, expected_status, "{name}");
    }
}

#[test]
fn one_changed_byte_in_a_round_is_tampering() {
    for (name, expected_status) in ATTEMPTS {
        let folder = Folder::new();
        for file in fs::read_dir(Path::new(RELEASED).join(name)).unwrap().map(Result::unwrap) {
            fs::copy(file.path(), folder.0.path().join(file.file_name())).unwrap();
        }
        let (status, verdict) = verify(&folder, ".");
        assert_eq!((status, &verdict["tampering"]), (expected_status, &json!([])), "{name}");

        let mut bytes = fs::read(folder.path("round-1.tare")).unwrap();
        *bytes.last_mut().unwrap() ^= 1;
        fs::write(folder.path("round-1.tare"), bytes).unwrap();
        let (status, verdict) = verify(&folder, ".");
        assert_eq!((status, &verdict["passed"]), (1, &json!(false)), "{name}");
        assert_eq!(verdict["tampering"][0], "round-1.tare is not the file that was recorded");
    }
}

#[test]
fn an_attempt_of_format_3_keeps_every_key_and_value() {
    let (_, verdict) = verify(&Folder::new(), &format!("{RELEASED}/format-3/passed"));
    assert_eq!(changes("", &stored("format-3/passed.verify.json"), &verdict), [""; 0]);
}

#[test]
fn an_attempt_whose_app_crashed_fails_and_shows_that_it_was_sealed_as_a_pass() {
    let (folder, crashed) = (Folder::new(), format!("{RELEASED}/crashed"));
    let outcome = folder.run(&["verify", &crashed]);
    outcome.fails(1, "crashed or was killed");
    outcome.fails_verdict("Verdict: failed. Sealed verdict: passed on a desktop.");
    let warnings = verify(&folder, &crashed).1["warnings"].to_string();
    assert!(
        warnings.contains("sealed as") && warnings.contains("passed on a desktop"),
        "{warnings}"
    );

    let passed = format!("{RELEASED}/passed");
    assert_eq!(verify(&folder, &passed).1["warnings"], json!([]));
    assert!(!folder.succeed(&["verify", &passed]).stdout.contains("Sealed verdict"));
}

#[test]
fn an_iphones_app_that_went_away_in_a_stored_file_fails_a_rule() {
    let (file, rule) = (recording("format-3/ios-app-gone"), "process.cpu.mean < 900");
    Folder::new()
        .run(&["check", &file, "--require", rule])
        .fails_verdict("the app crashed or exited");
}
