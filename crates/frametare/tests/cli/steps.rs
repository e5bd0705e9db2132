//! Named steps: `mark`, scripts on phones, and gates and comparisons that name a step.

use std::{fs, process::Command, sync::Arc, time::Duration};

use frametare_core::{Event, Frame, Marker, Origin, Stream, Timing};
use serde_json::{Value, json};

use crate::{
    android_simulator::AndroidSimulator,
    ios_simulator::IosSimulator,
    support::{
        FORMULA_MARKER, FRAMETARE, Folder, Outcome, PipedChild, SCRIPT_MARKER, is_running, puppet,
    },
};

fn names(summary: &Value) -> Vec<&str> {
    summary["steps"].as_array().unwrap().iter().map(|step| step["name"].as_str().unwrap()).collect()
}

/// Checks `rule` on each of the three steps through a gate file, and requires that only `scroll` fails.
#[track_caller]
fn assert_only_scroll_fails(folder: &Folder, rule: &str) {
    assert_eq!(names(&folder.summary("run.tare")), ["open", "scroll", "close"]);
    let spans = ["open", "scroll", "close"]
        .map(|step| format!("[[span]]\nstep = '{step}'\nrequire = ['{rule}']\n"));
    fs::write(folder.path("gate.toml"), spans.concat()).unwrap();
    let outcome = folder.run(&["check", "run.tare", "--gate", "gate.toml", "--json"]);
    let check: Value = serde_json::from_str(&outcome.stdout).expect(&outcome.stderr);
    let failed = check["rules"].as_array().unwrap().iter().filter(|rule| rule["passed"] == false);
    let failed = Vec::from_iter(failed.map(|rule| [&rule["scope"], &rule["reason"]]));
    assert_eq!(json!([outcome.status, failed]), json!([1, [["step scroll", null]]]), "{check}");
}

#[test]
fn a_script_drives_android_through_three_steps_and_a_gate_fails_the_slow_one() {
    let phone = AndroidSimulator::start(&["--steady"]);
    let script = r#"sleep 1; "$0" mark open; adb shell input tap 1 1; sleep 1.5
        "$0" mark scroll; sleep 0.5; adb shell input swipe 1 9 1 1; sleep 1.5; "$0" mark close; sleep 1.5"#;
    Outcome::capture(&mut phone.record(&["--", "sh", "-c", script, FRAMETARE])).succeeds();
    assert_only_scroll_fails(&phone.folder, "frames.max_ms <= 30");
}

#[test]
fn a_script_drives_an_iphone_through_three_steps_and_a_gate_fails_the_slow_one() {
    let (folder, phone) = (Folder::new(), IosSimulator::start(&["--freeze", "6s+3s"]));
    let script =
        r#"sleep 1; "$0" mark open; sleep 3; "$0" mark scroll; sleep 7; "$0" mark close; sleep 3"#;
    phone
        .run(&folder, &["record", "-o", "run.tare", "--ios", "--", "sh", "-c", script, FRAMETARE])
        .succeeds();
    assert_only_scroll_fails(&folder, "ios.foreground.fps.min >= 30");
    assert!(
        folder.summary("run.tare")["metrics"]["process.cpu"].is_null(),
        "the script is not measured"
    );
}

#[test]
fn a_script_drives_a_desktop_app_through_three_steps_and_a_gate_fails_the_slow_one() {
    let folder = Folder::new();
    let script = r#""$1" paced=main:10 sleep_ms=60000 & app=$!; sleep 1; "$0" mark open; sleep 1; "$0" mark scroll; sleep 1
        kill -STOP $app; sleep 1; kill -CONT $app; sleep 1; "$0" mark close; sleep 60"#;
    folder.succeed(&[
        "record",
        "-o",
        "run.tare",
        "--duration",
        "8s",
        "--",
        "sh",
        "-c",
        script,
        FRAMETARE,
        &puppet(),
    ]);
    assert_only_scroll_fails(&folder, "frames.max_ms <= 700");
}

#[test]
fn a_scripts_failure_is_the_recordings_and_a_script_is_stopped_with_it() {
    let (folder, phone) = (Folder::new(), IosSimulator::start(&[]));
    phone
        .run(&folder, &["record", "-o", "run.tare", "--ios", "--", "sh", "-c", "exit 7"])
        .fails(3, "exit status: 7");
    folder
        .run(&["check", "run.tare", "--require", "dropped == 0"])
        .fails_verdict("exited with status 7");
    let finding = &folder.summary("run.tare")["findings"][0];
    assert!(
        finding["text"].as_str().unwrap().starts_with("The script failed with status 7"),
        "{finding}"
    );

    let flags = [
        "record",
        "--no-summary",
        "--duration",
        "1s",
        "--ios",
        "--",
        "sh",
        "-c",
        "echo $$; sleep 600",
    ];
    let outcome = phone.run(&folder, &flags);
    assert!(outcome.status == 0 && !is_running(outcome.stdout.trim()), "{}", outcome.stderr);
}

/// `frametare` as a user who has no other recordings.
fn alone(folder: &Folder, arguments: &[&str]) -> Command {
    let mut command = folder.command(arguments);
    command.env("XDG_CACHE_HOME", folder.path("cache")).env_remove("FRAMETARE_RECORDING");
    command
}

#[test]
fn mark_finds_the_only_recording_asks_among_several_and_only_warns_with_none() {
    let folder = Folder::new();
    let mark = |arguments: &[&str]| {
        Outcome::capture(&mut alone(&folder, &[&["mark"], arguments].concat()))
    };
    let start = |name| {
        let mut recorder = PipedChild::start(&mut alone(
            &folder,
            &["record", "-q", "-o", name, "--", "sh", "-c", "echo up; read _"],
        ));
        assert_eq!(recorder.line(), "up");
        recorder
    };
    mark(&["lost"]).succeeds_saying("nothing is being recorded");
    let mut first = start("first.tare");
    assert_eq!(mark(&["only"]).stderr, "");
    let mut second = start("second.tare");
    mark(&["which"]).fails(2, "choose one with --recording");
    assert_eq!(mark(&["chosen", "--recording", "cache/../second.tare"]).stderr, "");
    mark(&["typo", "--recording", "third.tare"])
        .succeeds_saying("third.tare is not being recorded");

    // A recorder that was killed leaves its entry behind.
    let mut killed = start("killed.tare");
    killed.process.signal("KILL");
    killed.wait();
    second.send_line();
    assert_eq!(second.wait(), Some(0));
    assert_eq!(mark(&[&"é".repeat(500)]).stderr, "");
    first.send_line();
    assert_eq!(first.wait(), Some(0));
    assert_eq!(names(&folder.summary("first.tare")), ["only", &format!("{}…", "é".repeat(98))]);
    assert_eq!(names(&folder.summary("second.tare")), ["chosen"]);
}

#[test]
#[ignore = "needs root"]
fn only_the_same_user_can_connect_to_mark() {
    use std::os::unix::process::CommandExt;

    let folder = Folder::new();
    let mut recorder = folder.start_recording(&["--", "sh", "-c", "echo up; read _"]);
    recorder.line();
    fs::set_permissions(&folder.0, std::os::unix::fs::PermissionsExt::from_mode(0o755)).unwrap();
    fs::copy(FRAMETARE, folder.path("frametare")).unwrap();
    let mut stranger = Command::new(folder.path("frametare"));
    stranger.uid(65534).args(["mark", "theirs", "--recording"]).arg(folder.path("run.tare"));
    Outcome::capture(&mut stranger).succeeds_saying("was not set");
    folder.succeed(&["mark", "ours", "--recording", "run.tare"]);
    recorder.send_line();
    recorder.wait();
    assert_eq!(names(&folder.summary("run.tare")), ["ours"]);
}

#[test]
fn the_process_of_mark_counts_in_no_memory() {
    // With its pipe full, the program stays alive to be sampled while it writes its message.
    let median_with = |arguments: &str| {
        let script = format!(r#"(head -c 65536 /dev/zero; exec "$0" {arguments}) 2>&1 | sleep 3"#);
        let folder = Folder::new();
        folder.succeed(&[
            "record",
            "--no-hooks",
            "-o",
            "run.tare",
            "--",
            "sh",
            "-c",
            &script,
            FRAMETARE,
        ]);
        folder.summary("run.tare")["metrics"]["process.memory"]["median"].as_f64().unwrap()
    };
    let [with_mark, with_other] = ["mark a --recording none", "summary none"].map(median_with);
    assert!(with_mark + 300_000.0 < with_other, "{with_mark} and {with_other}");
}

#[test]
fn a_step_has_the_figures_of_its_span() {
    let folder = Folder::new();
    folder.write_example("run.tare");
    let steps = &folder.summary("run.tare")["steps"];
    for (step, span) in [
        (0, &["--from", SCRIPT_MARKER, "--to", FORMULA_MARKER][..]),
        (1, &["--from", FORMULA_MARKER]),
    ] {
        let outcome = folder.succeed(&[&["summary", "--json", "run.tare"], span].concat());
        let alone: Value = serde_json::from_str(&outcome.stdout).unwrap();
        for key in ["from_s", "frames", "metrics"] {
            assert_eq!(steps[step][key], alone[key], "{key} of step {step}");
        }
    }
    assert_eq!(json!([steps[1]["to_s"], steps[1]["frames"][0]["hitches"]]), json!([10.0, 1]));
}

#[test]
fn slow_frames_beside_a_marker_are_hitches_and_janks_in_their_step_too() {
    let folder = Folder::new();
    let (mut events, mut at) = (Vec::new(), Duration::ZERO);
    let stream = Arc::new(Stream::new("main", Timing::BetweenPresents));
    // Each step ends or begins with ten slow frames.
    for (step, runs) in [
        ("first", [(100, 10), (10, 100)]),
        ("second", [(100, 10), (100, 10)]),
        ("third", [(10, 100), (100, 10)]),
    ] {
        let name = step.into();
        events.push(Event::Marker(Marker { at: at + Duration::from_millis(1), name }));
        for time_ms in runs.into_iter().flat_map(|(count, time_ms)| vec![time_ms; count]) {
            let time = Duration::from_millis(time_ms);
            at += time;
            events.push(Event::Frame(
                stream.clone(),
                Frame { at, time: Some(time), ..Frame::default() },
                Vec::new(),
            ));
        }
    }
    folder.write_recording("run.tare", Origin::Simulator, at, events);
    let summary = folder.summary("run.tare");
    let counts = |part: &Value| json!([part["frames"][0]["hitches"], part["frames"][0]["jank"]]);
    let of_steps = Vec::from_iter(summary["steps"].as_array().unwrap().iter().map(counts));
    assert_eq!(json!([counts(&summary), of_steps]), json!([[20, 4], [[10, 2], [0, 0], [10, 2]]]));
    for step in ["first", "third"] {
        let check = ["check", "run.tare", "--step", step, "--require", "frames.hitches < 10"];
        folder.run(&check).fails_verdict("frames.hitches");
    }
}

#[test]
fn a_build_that_leaves_a_step_out_is_not_better_and_one_that_renames_it_is_compared() {
    let folder = Folder::new();
    for run in 0..3 {
        let quick_ms = 10.0 + 0.01 * f64::from(run);
        for (side, steps) in [
            ("base", ["open", "scroll", "close"]),
            ("less", ["open", "open", "close"]),
            ("other", ["open", "close", "done"]),
            ("renamed", ["open", "pan", "close"]),
        ] {
            let time_ms =
                |step| if ["scroll", "pan"].contains(&step) { 2.0 * quick_ms } else { quick_ms };
            folder.write_steps(&format!("{side}{run}"), &steps.map(|step| (step, time_ms(step))));
        }
    }
    let compare = |side: &str| {
        let words =
            format!("compare --fail-if-worse base0 base1 base2 --with {side}0 {side}1 {side}2");
        folder.run(&Vec::from_iter(words.split(' ')))
    };
    compare("less").fails_verdict(r#"lacks the step "scroll""#);
    compare("other").fails_verdict(r#"lacks the step "scroll""#);
    compare("renamed").succeeds();
}

#[test]
fn a_build_that_does_a_slow_step_less_often_or_not_at_all_is_not_better() {
    let folder = Folder::new();
    for run in 0..3 {
        let quick_ms = 10.0 + 0.01 * f64::from(run);
        let (open, scroll) = (("open", quick_ms), ("scroll", 2.0 * quick_ms));
        let quick_scroll = ("scroll", 1.5 * quick_ms);
        for (side, steps) in [
            ("base", [open, scroll, scroll, scroll]),
            ("fewer", [open, scroll, open, open]),
            ("quicker", [open, quick_scroll, open, open]),
        ] {
            folder.write_steps(&format!("{side}{run}"), &steps);
        }
        // Its last step, under a new name or the old one, has no frame.
        for (side, name) in [("empty", "pan"), ("undone", "scroll")] {
            let events = crate::support::step_events(&[open, open, open, open, (name, 1e6)]);
            let length = Duration::from_millis(8001);
            folder.write_recording(&format!("{side}{run}"), Origin::Simulator, length, events);
        }
    }
    let compare = |side: &str| {
        let words = format!("compare --json base0 base1 base2 --with {side}0 {side}1 {side}2");
        folder.succeed(&Vec::from_iter(words.split(' '))).stdout
    };
    let verdict = |side| serde_json::from_str::<Value>(&compare(side)).unwrap()["verdict"].clone();
    assert_eq!(
        ["fewer", "quicker", "empty", "undone"].map(verdict),
        ["not_distinguishable", "better", "unknown", "unknown"]
    );
    assert!(compare("fewer").contains("is 3 in fewer0, and 1 on the base side"));
}

#[test]
fn a_step_that_draws_nothing_is_not_done_and_repeats_count_by_their_frames() {
    let folder = Folder::new();
    for run in 0..3 {
        let open = ("open", 10.0 + 0.01 * f64::from(run));
        // A step is shorter than a frame of 3 s, and so has none.
        for (side, scrolls_ms) in [
            ("base", [20.0, 20.0]),
            ("none", [3e3, 3e3]),
            ("one", [20.0, 3e3]),
            ("uneven", [10.0, 40.0]),
        ] {
            let [first, second] = scrolls_ms.map(|ms| ("scroll", ms));
            folder.write_steps(&format!("{side}{run}"), &[open, first, open, second]);
        }
    }
    let compare = |side: &str| {
        let words = format!("compare --json base0 base1 base2 --with {side}0 {side}1 {side}2");
        folder.succeed(&Vec::from_iter(words.split(' '))).stdout
    };
    assert!(compare("one").contains(r#"\"scroll\" is 1 in one0, and 2 on the base side"#));
    assert!(compare("none").contains(r#"\"scroll\" is 0 in none0"#));
    let uneven: Value = serde_json::from_str(&compare("uneven")).unwrap();
    let mut figures = uneven["figures"].as_array().unwrap().iter();
    let mean = figures.find(|change| change["figure"] == "steps[scroll].frames.mean_ms").unwrap();
    assert!((mean["new"].as_f64().unwrap() - 16.0).abs() < 0.1, "{mean}");
}

#[test]
fn every_time_of_a_step_is_judged_and_a_missing_step_fails() {
    let folder = Folder::new();
    folder.write_steps("run.tare", &[("scroll", 10.0), ("rest", 50.0), ("scroll", 20.0)]);
    let check = |step, rule| folder.run(&["check", "run.tare", "--step", step, "--require", rule]);
    check("scroll", "frames.p50_ms <= 20").succeeds();
    let outcome = check("scroll", "frames.p50_ms <= 15");
    outcome.fails(1, "failed 1 of 2 rules");
    assert!(
        outcome
            .stdout
            .lines()
            .any(|line| line.starts_with("FAIL") && line.contains("step scroll, 2 of 2")),
        "{}",
        outcome.stdout
    );
    check("scrol", "frames.p50_ms <= 99").fails_verdict(r#"has no step "scrol""#);
    fs::write(folder.path("gate.toml"), "step = 'scroll'\nfrom = '1s'\nrequire = ['dropped == 0']")
        .unwrap();
    folder
        .run(&["check", "run.tare", "--gate", "gate.toml"])
        .fails(2, "a step has its own start and end");
}

#[test]
fn a_freeze_at_the_end_of_a_step_is_shown_and_warned_of() {
    let folder = Folder::new();
    let length = Duration::from_secs(3);
    folder.write_recording(
        "run.tare",
        Origin::Simulator,
        length,
        crate::support::step_events(&[("load", 10.0)]),
    );
    assert!(folder.succeed(&["summary", "run.tare"]).stdout.contains("no frames for"));
    let check = |rule| folder.run(&["check", "run.tare", "--step", "load", "--require", rule]);
    check("frames.max_ms <= 500")
        .succeeds_saying("the step that ends at 3.0 s has no frames in its last 1.0 s");
    check("frames.max_gap_s <= 0.5").fails_verdict("1.01 s");
}

#[test]
fn compare_matches_steps_by_name_and_keeps_their_names_as_text() {
    const HOSTILE: &str = "<img src=x>|*a*@team\x1b[2J";
    let folder = Folder::new();
    for run in 0..3 {
        let noise_ms = 0.01 * f64::from(run);
        folder.write_steps(
            &format!("base{run}"),
            &[("open", 20.0 + noise_ms), (HOSTILE, 10.0 + noise_ms), ("old", 20.0)],
        );
        folder.write_steps(
            &format!("new{run}"),
            &[(HOSTILE, 12.0 + noise_ms), ("open", 20.0 + noise_ms), ("new", 20.0)],
        );
    }
    let compare = |flag| {
        let sides = ["compare", "base0", "base1", "base2", "--with", "new0", "new1", "new2"];
        folder.succeed(&[&sides[..], &["--markdown", "out.md", flag]].concat())
    };
    let comparison: Value = serde_json::from_str(&compare("--json").stdout).unwrap();
    let verdict_of = |step: &str| {
        let mut figures = comparison["figures"].as_array().unwrap().iter();
        figures
            .find(|change| change["figure"] == format!("steps[{step}].frames.mean_ms"))
            .map(|change| change["verdict"].clone())
    };
    assert_eq!(
        json!([HOSTILE, "open", "old"].map(verdict_of)),
        json!(["worse", "not_distinguishable", null])
    );
    assert!(
        comparison["warnings"].to_string().contains(r#"not compared: \"new\", \"old\""#),
        "{comparison}"
    );

    assert!(!compare("--all").stdout.contains('\x1b'));
    let markdown = fs::read_to_string(folder.path("out.md")).unwrap();
    let (changed, folded) = markdown.split_once("<details>").unwrap();
    assert!(changed.starts_with("### frametare verdict: worse\n"), "{markdown}");
    assert!(changed.contains(r#"Mean frame time in step "\<img src=x\>\|`*a*@team\u{1b}[2J`" | worse | 10.01 ms | 12.01 ms"#), "{markdown}");
    assert!(!changed.contains("open") && folded.contains("open"), "{markdown}");
}

#[test]
fn check_takes_several_recordings_and_each_must_pass() {
    let folder = Folder::new();
    folder.write_steps("fast.tare", &[("a", 10.0)]);
    folder.write_steps("slow.tare", &[("a", 20.0)]);
    let flags = [
        "--require",
        "frames.mean_ms < 15",
        "--json",
        "--junit",
        "out.xml",
        "--markdown",
        "out.md",
    ];
    let outcome = folder.run(&[&["check", "fast.tare", "slow.tare"], &flags[..]].concat());
    outcome.fails(1, "slow.tare failed 1 of 1 rules");
    let all: Value = serde_json::from_str(&outcome.stdout).unwrap();
    assert_eq!(
        json!([all["passed"], all["files"][0]["file"], all["files"][0]["passed"]]),
        json!([false, "fast.tare", true])
    );
    let read = |name| fs::read_to_string(folder.path(name)).unwrap();
    assert!(read("out.xml").contains(r#"<testsuites tests="2" failures="1""#));
    assert_eq!(read("out.md").matches("### ").count(), 2);
}
