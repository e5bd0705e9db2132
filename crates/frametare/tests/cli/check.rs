//! `check`, `preset` and `compare`, on recordings whose figures are known.

use std::{fs, process::Command, sync::Arc, time::Duration};

use frametare_core::{catalogue::*, *};
use serde_json::{Value, json};
use test_support::{python_tool, recordings::ms};

use crate::support::{FORMULA_MARKER, Folder, Outcome, SCRIPT_MARKER};

const RENDERER: &str = "ios.foreground.gpu.renderer_utilization";

/// A phone that sends twice a second, with the app's CPU and memory.
struct Phone {
    seconds: u64,
    /// Slots in which the messages lack Renderer.
    missing: &'static [u64],
    cpu: f64,
    memory_mib: f64,
    /// Changes message number 100.
    change: fn(&mut RawEvent),
}

const GOOD: Phone =
    Phone { seconds: 140, missing: &[], cpu: 30.0, memory_mib: 400.0, change: |_| {} };

impl Phone {
    fn write(&self, folder: &Folder, name: &str) {
        let events = (0..2 * self.seconds).flat_map(|number| {
            let policy = Some(Policy { name: IOS_POLICY.into(), requested: 5.0 });
            let (channel, key) = (IOS_GRAPHICS.into(), number as i64);
            let mut event = RawEvent {
                arrived: ms(500 * number),
                channel,
                epoch: 1,
                key: Some(key),
                fields: "{}".into(),
                policy,
            };
            if number == 100 {
                (self.change)(&mut event);
            }
            let sample = |metric: Metric, value| {
                Event::Sample(metric.into(), Sample::polled(event.arrived, 0, key, value))
            };
            let renderer = (!self.missing.contains(&event.arrived.as_secs()))
                .then(|| sample(IOS_RENDERER, 40.0));
            let cost = [
                sample(PROCESS_CPU, self.cpu),
                sample(PROCESS_MEMORY, self.memory_mib * 1_048_576.0),
                sample(RECORDER_CPU, 9.0),
            ];
            renderer.into_iter().chain(cost).chain([Event::Raw(event)])
        });
        folder.write_recording(name, Origin::Device, ms(1000 * self.seconds), events);
    }
}

fn checked(folder: &Folder, arguments: &[&str]) -> (Value, Outcome) {
    let outcome = folder.run(&[&["check", "--json"], arguments].concat());
    let json: Value = serde_json::from_str(&outcome.stdout).expect(&outcome.stderr);
    assert_eq!(outcome.status, i32::from(json["passed"] != true));
    (json, outcome)
}

/// A key of each rule that failed.
fn failed(json: &Value, key: &str) -> Vec<Value> {
    json["rules"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|rule| rule["passed"] == false)
        .map(|rule| rule[key].clone())
        .collect()
}

fn against_ios_renderer(phone: Phone) -> (Vec<String>, Value) {
    let folder = Folder::new();
    phone.write(&folder, "run.tare");
    let (json, _) = checked(&folder, &["run.tare", "--gate", "ios-renderer"]);
    let figure =
        |rule: &Value| rule.as_str().unwrap().split(' ').next().unwrap().replace(RENDERER, "");
    (failed(&json, "rule").iter().map(figure).collect(), json)
}

#[test]
fn ios_renderer_allows_one_missing_slot_and_names_two() {
    let (failures, json) = against_ios_renderer(Phone { missing: &[87], ..GOOD });
    assert_eq!((failures, &json["verdict"]), (vec![], &json!("passed on a device")));
    assert_eq!(against_ios_renderer(Phone { missing: &[87, 130], ..GOOD }).0, [""; 0]);

    let (failures, json) = against_ios_renderer(Phone { missing: &[87, 89], ..GOOD });
    assert_eq!(
        (failures, failed(&json, "missing_slots")),
        (vec![".valid".into()], vec![json!([[87, 87], [89, 89]])])
    );
    for in_a_row in [&[87, 88], &[0, 1]] {
        assert_eq!(
            against_ios_renderer(Phone { missing: in_a_row, ..GOOD }).0,
            [".max_gap_s", ".valid"]
        );
    }
    assert_eq!(against_ios_renderer(Phone { missing: &[138, 139], ..GOOD }).0, [".max_gap_s"]);

    let folder = Folder::new();
    Phone { missing: &[87, 89], ..GOOD }.write(&folder, "run.tare");
    let text = folder.run(&["check", "run.tare", "--gate", "ios-renderer"]).stdout;
    assert!(text.contains("missing slots 87, 89.") && text.contains("118"), "{text}");
}

#[test]
fn ios_renderer_holds_the_length_the_tags_the_keys_and_the_gaps() {
    let with = |change| against_ios_renderer(Phone { change, ..GOOD }).0;
    let tags = ["ios.graphics.policy", "ios.graphics.requested"];
    assert_eq!(with(|event| event.policy = None), tags);
    assert_eq!(with(|event| event.policy.as_mut().unwrap().requested = 10.0), tags);
    assert_eq!(with(|event| event.key = Some(99)), ["ios.graphics.keys_not_rising"]);
    assert_eq!(with(|event| event.arrived += ms(500)), [""; 0], "a gap of exactly 1 s");
    assert_eq!(against_ios_renderer(Phone { seconds: 139, ..GOOD }).0, ["duration_s"]);
    let (failures, json) = against_ios_renderer(Phone { seconds: 119, ..GOOD });
    assert_eq!(
        (failures, &failed(&json, "missing_slots")[1]),
        (vec!["duration_s".into(), ".valid".into()], &json!([[119, 119]]))
    );
}

#[test]
fn nothing_is_rounded_before_it_is_compared() {
    let folder = Folder::new();
    let samples = [0, 1_000_752_375].map(|ns| {
        Event::Sample(
            PROCESS_CPU.into(),
            Sample::polled(Duration::from_nanos(ns), 1, ns as i64, 1.0000001),
        )
    });
    folder.write_recording("run.tare", Origin::Desktop, ms(2100), samples);
    for (rule, status, words) in [
        ("process.cpu.max_arrival_gap_s <= 1s", 1, "1.001 s"),
        ("process.cpu.max_arrival_gap_s <= 1.0008s", 0, "1.000752375 s"),
        ("process.cpu.max_arrival_gap_s == 1000752375ns", 0, "1.000752375 s"),
        ("process.cpu.mean<=1%", 1, "1.0000001%"),
        ("duration_s == 2100 ms", 0, "2.1 s"),
        ("duration_s < 2.1", 1, "2.1 s"),
        ("origin != device", 0, "\"desktop\""),
    ] {
        let outcome = folder.run(&["check", "run.tare", "--require", rule]);
        assert!(
            outcome.status == status && outcome.stdout.contains(words),
            "{rule}: {}{}",
            outcome.stdout,
            outcome.stderr
        );
    }
}

#[test]
fn overhead_takes_a_baseline_that_failed_coverage_and_shows_the_recorder_apart() {
    let folder = Folder::new();
    Phone { missing: &[3, 4, 5], ..GOOD }.write(&folder, "base.tare");
    for (cpu, memory_mib, failures) in
        [(32.0, 420.0, json!([])), (32.5, 300.0, json!([2.5])), (1.0, 421.0, json!([22_020_096.0]))]
    {
        let name = format!("{cpu}.tare");
        Phone { cpu, memory_mib, ..GOOD }.write(&folder, &name);
        let (json, _) = checked(&folder, &[&name, "--gate", "overhead", "--baseline", "base.tare"]);
        assert_eq!(json!(failed(&json, "measured")), failures);
        assert_eq!(
            json["shown"][0],
            json!({ "figure": "recorder.cpu.mean", "value": 9.0, "baseline": 9.0 })
        );
    }
    let (json, _) = checked(
        &folder,
        &[
            "32.tare",
            "--baseline",
            "base.tare",
            "--require",
            "ratio(process.memory.median) <= 1.04",
        ],
    );
    assert_eq!(failed(&json, "measured"), [json!(1.05)]);
}

#[test]
fn a_gate_sets_its_spans_and_stream_and_a_printed_preset_is_one() {
    let folder = Folder::new();
    folder.write_example("run.tare");
    let gate = format!(
        "stream = 'window 1'\nrequire = ['frames.max_ms == 200']\n\
         [[span]]\nfrom = '{SCRIPT_MARKER}'\nto = '{FORMULA_MARKER}'\nrequire = ['frames.max_ms == 0.01s', 'process.cpu.valid == 4']\n\
         [[span]]\nfirst_slots = 3\nrequire = ['process.cpu.max == 20']"
    );
    let utf16 = [0xfeff]
        .into_iter()
        .chain(gate.replace('\n', "\r\n").encode_utf16())
        .flat_map(u16::to_le_bytes)
        .collect::<Vec<_>>();
    for bytes in [gate.as_bytes(), &utf16] {
        fs::write(folder.path("gate.toml"), bytes).unwrap();
        assert_eq!(
            checked(&folder, &["run.tare", "--gate", "gate.toml"]).0["verdict"],
            "passed on a simulator"
        );
    }
    GOOD.write(&folder, "phone.tare");
    fs::write(
        folder.path("mine.toml"),
        folder.succeed(&["preset", "ios-renderer"]).stdout.replace("140s", "141s"),
    )
    .unwrap();
    assert_eq!(
        failed(&checked(&folder, &["phone.tare", "--gate", "mine.toml"]).0, "rule"),
        ["duration_s >= 141s"]
    );
}

#[test]
fn no_rule_passes_for_want_of_data() {
    let folder = Folder::new();
    folder.write_example("frames.tare");
    GOOD.write(&folder, "phone.tare");
    let gauge = Event::Sample(
        Metric::gauge("entities", Unit::Count).into(),
        Sample::polled(ms(10), 1, 0, 0.0),
    );
    let cpu = Event::Sample(PROCESS_CPU.into(), Sample::polled(ms(10), 1, 0, 0.0));
    let loss = Event::Loss(Loss::new(ms(20), 7, "the queue was full", RecordKinds::all()));
    folder.write_recording(
        "lossy.tare",
        Origin::Desktop,
        ms(2000),
        [gauge, cpu, loss, Event::Metric(PROCESS_GPU.into())],
    );
    for (name, edit) in [
        ("unsealed.tare", "DELETE FROM meta WHERE key = 'seal_sha256'"),
        ("edited.tare", "UPDATE frames SET time_ns = 1"),
    ] {
        folder.write_example(name);
        folder.edit(name, edit);
    }
    folder.write_example("resealed.tare");
    folder.reseal("resealed.tare", |recording| {
        for row in &mut recording.rows {
            if let Row::Published(0, published) = row
                && published.slot == 1
            {
                published.value = Ok(0.0);
            }
        }
    });

    for (arguments, rule, reason) in [
        (&["phone.tare"][..], "frames.count <= 1000", "has no frames"),
        (&["frames.tare"], "process.gpu.max <= 100", "has no process.gpu"),
        (&["frames.tare"], "gpu.memory.bytes.growth_per_min <= 1MiB", "has no gpu.memory.bytes"),
        (&["frames.tare"], "gpu_memory.leaked_bytes == 0", "no GPU memory ledger"),
        (&["frames.tare"], "stalls.count == 0", "did not watch"),
        (&["frames.tare"], "frames.late_pct <= 100", "does not give it"),
        (&["frames.tare"], "frames.not_displayed != 5", "does not give it"),
        (&["frames.tare", "--stream", "other"], "frames.max_ms < 1000", "\"window 1\""),
        (&["frames.tare", "--from", "no such marker"], "frames.max_ms < 1000", "nor a marker"),
        (&["frames.tare", "--to", "11s"], "frames.max_ms < 1000", "the recording ends at 10 s"),
        (&["lossy.tare"], "process.gpu.mean <= 100", "too few values"),
        (&["lossy.tare"], "entities.max <= 1", "7 records"),
        (&["unsealed.tare"], "frames.max_ms < 1000", "unsealed"),
        (&["edited.tare"], "frames.max_ms < 1000", "altered"),
        (&["resealed.tare"], "frames.max_ms < 1000", "differs from its raw samples"),
        (
            &["frames.tare", "--baseline", "edited.tare"],
            "delta(frames.count) <= 1",
            "in the baseline, the file",
        ),
        (
            &["frames.tare", "--baseline", "phone.tare"],
            "delta(frames.count) <= 1",
            "in the baseline, the recording has no frames",
        ),
        (
            &["frames.tare", "--baseline", "lossy.tare"],
            "ratio(process.cpu.mean) >= 0",
            "not above 0",
        ),
    ] {
        let (json, _) = checked(&folder, &[arguments, &["--require", rule]].concat());
        assert!(failed(&json, "reason")[0].as_str().unwrap().contains(reason), "{rule}: {json}");
    }
    folder.succeed(&[
        "check",
        "lossy.tare",
        "--require",
        "process.cpu.max <= 1",
        "--min-coverage",
        "50%",
    ]);
}

#[test]
fn mistakes_are_wrong_usage_with_their_place_and_the_nearest_name() {
    let folder = Folder::new();
    folder.write_example("run.tare");
    for (rule, words) in [
        (
            "frames.p59_ms <= 16",
            "column 1: unknown figure `frames.p59_ms`; did you mean `frames.p95_ms`?",
        ),
        ("proces.cpu.mean <= 1", "did you mean `process.cpu.mean`?"),
        ("frames.p95 <= 1", "did you mean `frames.p95_ms`?"),
        ("  delta(frames.fps) >= 0", "column 3: `delta` needs a baseline"),
        ("ratio(frames.fps) >= 1", "`ratio` needs a baseline"),
        ("detla(frames.fps) >= 0", "did you mean `delta`?"),
        ("frames.p95_ms <= 16MiB", "column 20: `MiB` is no unit of this figure; use ns, us"),
        ("frames.jank <= 1s", "leave `s` out"),
        ("frames.p95_ms = 16", "column 15: expected <="),
        ("frames.p95_ms <= NaN", "expected a number"),
        ("frames.p95_ms <= 1e999", "expected a number"),
        ("frames.p95_ms <= 16,7", "expected a number"),
        ("origin != simulater", "did you mean `simulator`?"),
        ("origin <= 3", "this figure is text"),
        ("", "expected <="),
    ] {
        folder.run(&["check", "run.tare", "--require", rule]).fails(2, words);
    }
    for (gate, words) in [
        ("", "gate.toml:1:1: the gate has no rules"),
        ("require = []\nshow = ['frames.fps']", "no rules"),
        (
            "\nrequier = ['frames.fps > 1']",
            "gate.toml:2:1: unknown key `requier`; did you mean `require`?",
        ),
        ("require = [\n  'frames.fps > 1',\n  ' frames.fsp > 1']", "gate.toml:3:5: unknown figure"),
        ("[[span]]\nfirst_slots = 3", "this span has no rules"),
        ("first_slots = 3\nto = 'a'\nrequire = ['dropped == 0']", "gate.toml:1:15: give either"),
        ("require = 'dropped == 0'", "gate.toml:1:11"),
        (&format!("require = {}", "[".repeat(100_000)), "gate.toml:1:"),
        (&"#".repeat(2 << 20), "over 1 MiB"),
    ] {
        fs::write(folder.path("gate.toml"), gate).unwrap();
        folder.run(&["check", "run.tare", "--gate", "gate.toml"]).fails(2, words);
    }
    fs::write(folder.path("gate.toml"), b"# \xfcber Nacht\nrequire = ['dropped == 0']").unwrap();
    folder.run(&["check", "run.tare", "--gate", "gate.toml"]).fails(2, "this is not UTF-8");
    folder
        .run(&["check", "run.tare", "--gate", "ios-render"])
        .fails(2, "did you mean `ios-renderer`?");
    folder.run(&["check", "run.tare", "--gate", "overhead"]).fails(2, "needs a baseline");
    folder.run(&["check", "run.tare"]).fails(2, "--require");

    fs::write(folder.path("gate.toml"), "gauges = ['entities']\nrequire = ['entities.max < 5']")
        .unwrap();
    let outcome = folder.run(&["check", "run.tare", "--gate", "gate.toml"]);
    outcome.fails(1, "failed 1 of 1");
    outcome.fails_verdict("the recording has no entities");
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs the Python of scripts/setup")]
fn junit_and_markdown_keep_users_text_as_text() {
    let folder = Folder::new();
    folder.write_example("run.tare");
    let rules = [
        "--require",
        "frames.max_ms < 100",
        "--require",
        "frames.fps > 1",
        "--from",
        SCRIPT_MARKER,
    ];
    folder
        .run(
            &[&["check", "run.tare", "--junit", "out.xml", "--markdown", "out.md"], &rules[..]]
                .concat(),
        )
        .fails(1, "failed 1 of 2");
    let script = "import sys, xml.etree.ElementTree as E; r = E.parse(sys.argv[1]).getroot()\n\
                  print(r.get('failures'), [(c.get('name'), [f.get('message') for f in c.iter('failure')]) for c in r.iter('testcase')])";
    assert_eq!(
        Outcome::capture(
            Command::new(python_tool("python")).args(["-c", script]).arg(folder.path("out.xml"))
        )
        .stdout,
        "1 [('frames.max_ms < 100 [from </script><b>]', ['measured 200 ms, limit < 100 ms']), ('frames.fps > 1 [from </script><b>]', [])]\n"
    );
    let markdown = fs::read_to_string(folder.path("out.md")).unwrap();
    assert!(
        markdown.contains(
            r"| FAIL | frames.max\_ms \< 100 \[from \</script\>\<b\>\] | 200 ms | \< 100 ms |"
        ),
        "{markdown}"
    );
    folder
        .run(&["check", "run.tare", "--require", "dropped == 0", "--junit", "run.tare"])
        .fails(2, "never overwritten");
}

/// Three logs of about so many milliseconds a frame.
pub fn logs(folder: &Folder, time_ms: f64) -> [String; 3] {
    [0.0, 0.1, 0.2].map(|more_ms| {
        let name = format!("{}.csv", time_ms + more_ms);
        let rows = format!("game,{}\n", time_ms + more_ms).repeat(1000);
        fs::write(folder.path(&name), format!("Application,MsBetweenPresents\n{rows}")).unwrap();
        name
    })
}

#[test]
fn compare_takes_logs_and_recordings_and_warns_of_unlike_sides() {
    let folder = Folder::new();
    let [fast, slow] = [10.0, 12.0].map(|time_ms| logs(&folder, time_ms));
    let compare = |base: &[String], new: &[String], flag| {
        Outcome::capture(folder.command(&["compare", flag]).args(base).arg("--with").args(new))
    };
    let json: Value = serde_json::from_str(&compare(&fast, &slow, "--json").stdout).unwrap();
    let mean = json["figures"]
        .as_array()
        .unwrap()
        .iter()
        .find(|change| change["figure"] == "frames.mean_ms")
        .unwrap();
    assert_eq!(
        [&json["verdict"], &mean["verdict"], &json["warnings"]],
        [&json!("worse"), &json!("worse"), &json!([])]
    );
    assert!((mean["change"].as_f64().unwrap() - 2.0).abs() < 1e-6, "{mean}");
    compare(&fast, &slow, "--fail-if-worse").fails(1, "worse");
    compare(&slow, &fast, "--fail-if-worse").succeeds();
    compare(&fast, &fast, "--fail-if-worse").succeeds();

    GOOD.write(&folder, "phone.tare");
    let unlike = compare(&fast, &["phone.tare".into()], "--fail-if-worse");
    unlike.fails(1, "differ in their origin: import against device");
    assert!(
        unlike.stdout.contains("unknown") && !unlike.stdout.contains("recorder."),
        "{}",
        unlike.stdout
    );
}

#[test]
fn a_new_side_that_is_blank_or_altered_does_not_pass_for_no_worse() {
    let folder = Folder::new();
    ["base.tare", "edited.tare"].into_iter().for_each(|name| folder.write_example(name));
    folder.edit("edited.tare", "UPDATE frames SET time_ns = 1");
    folder.write_recording("blank.tare", Origin::Simulator, ms(10_000), []);
    for new in ["edited.tare", "blank.tare"] {
        folder
            .run(&["compare", "--fail-if-worse", "base.tare", "--with", new])
            .fails(1, "cannot be compared");
    }
}

#[test]
fn a_gap_fails_rules_on_frames_unless_the_gate_has_a_limit_of_its_own() {
    let folder = Folder::new();
    let stream = Arc::new(Stream::new("game", Timing::BetweenPresents));
    let frame = |number: u64| Frame { at: ms(10 * number), time: Some(ms(10)), ..Frame::default() };
    folder.write_recording(
        "run.tare",
        Origin::Desktop,
        ms(9000),
        (1..=100).map(|number| Event::Frame(stream.clone(), frame(number), Vec::new())),
    );
    let (json, _) = checked(&folder, &["run.tare", "--require", "frames.max_gap_s <= 2s"]);
    assert_eq!(failed(&json, "measured"), [json!(8.0)]);
    let check = ["check", "run.tare", "--require", "frames.max_ms <= 10"];
    folder.run(&check).fails_verdict("a gap of unknown kind counts as a freeze");
    let outcome = folder.succeed(&[&check[..], &["--require", "frames.max_gap_s <= 9s"]].concat());
    assert!((outcome.stdout + &outcome.stderr).contains("no frames in the last 8.0 s"));
}
