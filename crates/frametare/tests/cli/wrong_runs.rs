//! Runs that went wrong, which `check`, `accept` and `compare` must not pass, and sound ones that they must.

use std::{fs, thread, time::Duration};

use frametare_core::{Origin, Row};
use serde_json::{Value, json};
use test_support::recordings::frames;

use crate::{
    ios_simulator::{APP, IosSimulator},
    rows::{samples, slots},
    support::{Folder, Outcome, puppet},
};

/// Records a shell script, in which `$0` is the puppet, and returns the exit status.
fn record(folder: &Folder, name: &str, flags: &[&str], script: &str) -> i32 {
    let command = ["--", "sh", "-c", script, &puppet()];
    folder.run(&[&["record", "-q", "-o", name], flags, &command].concat()).status
}

fn recorded(flags: &[&str], script: &str) -> Folder {
    let folder = Folder::new();
    record(&folder, "run.tare", flags, script);
    folder
}

fn check(folder: &Folder, rule: &str, flags: &[&str]) -> Outcome {
    folder.run(&[&["check", "run.tare", "--require", rule], flags].concat())
}

fn write_plan(folder: &Folder, plan: &str, rule: &str) {
    let common = "gates = ['gate.toml']\nrounds = 1\ncooldown = '100ms'";
    fs::write(folder.path("plan.toml"), format!("{common}\n{plan}")).unwrap();
    fs::write(folder.path("gate.toml"), format!("require = ['{rule}']")).unwrap();
}

const ACCEPT: [&str; 4] = ["accept", "plan.toml", "-o", "attempt"];
const DRAWS: &str = "frames.fps >= 1";

#[test]
#[cfg_attr(not(unix), ignore = "needs a shell")]
fn a_crash_or_a_failure_fails_every_rule_whose_span_it_cuts() {
    for (script, reason) in [
        ("exec \"$0\" animate sleep_ms=1500 abort", "died of signal 6"),
        ("\"$0\" animate sleep_ms=1500; exit 1", "exited with status 1"),
        ("\"$0\" animate sleep_ms=1500 abort; sleep 0.5", "crashed or was killed"),
        ("\"$0\" animate sleep_ms=1500 no_such_order; true", "panicked or failed"),
    ] {
        let folder = recorded(&["--duration", "60s"], script);
        for rule in [DRAWS, "process.memory.max < 1GiB", "dropped == 0"] {
            check(&folder, rule, &[]).fails_verdict(reason);
        }
        check(&folder, DRAWS, &["--to", "1s", "--min-coverage", "0"]).succeeds();
    }
}

#[test]
#[cfg_attr(not(unix), ignore = "needs a shell")]
fn a_crash_under_a_wrapper_fails_its_round() {
    let folder = Folder::new();
    let workload = json!(["sh", "-c", "\"$0\" animate sleep_ms=500 abort; sleep 30", puppet()]);
    let plan = format!("source = 'desktop'\nlength = '3s'\nworkload = {workload}");
    write_plan(&folder, &plan, "process.memory.max < 1GiB");
    folder.run(&ACCEPT).fails_verdict("crashed or was killed");
}

#[test]
fn an_iphone_that_stays_unplugged_fails_check_accept_and_compare() {
    let unplugged = || IosSimulator::start(&["--disconnect", "2500ms+1h"]);
    let record = |phone: IosSimulator, folder: &Folder, name: &str| {
        phone.run(folder, &["record", "-o", name, "--ios", "--app", APP, "--duration", "6s"]);
    };
    let (folder, attempt) = (Folder::new(), Folder::new());
    write_plan(
        &attempt,
        &format!("source = 'ios'\napp = '{APP}'\nlength = '5s'"),
        "ios.foreground.fps.max > 1",
    );
    thread::scope(|scope| {
        scope.spawn(|| record(unplugged(), &folder, "run.tare"));
        scope.spawn(|| record(IosSimulator::start(&[]), &folder, "base.tare"));
        let late = IosSimulator::start(&["--disconnect", "4500ms+1h"]);
        late.run(&attempt, &ACCEPT).fails_verdict("the device went away");
    });
    for rule in
        ["ios.foreground.fps.max > 1", "ios.graphics.source_hz > 1", "process.cpu.mean < 900"]
    {
        check(&folder, rule, &["--min-coverage", "0"]).fails_verdict("the device went away");
    }
    check(&folder, "ios.graphics.events > 0", &["--to", "1s"]).succeeds();
    compare(&folder, &["base.tare"], &["run.tare"]).fails(1, "the device went away");
}

#[test]
fn a_freeze_of_400_ms_on_an_iphone_shows_in_whichever_half_of_its_second() {
    thread::scope(|scope| {
        for freeze in ["1100ms+400ms", "1600ms+400ms"] {
            scope.spawn(move || {
                let (folder, phone) = (Folder::new(), IosSimulator::start(&["--freeze", freeze]));
                phone.run(&folder, &["record", "-o", "run.tare", "--ios", "--duration", "4s"]);
                let metrics = &folder.summary("run.tare")["metrics"];
                assert!(metrics["ios.foreground.fps"]["min"].as_f64().unwrap() < 55.0, "{freeze}");
                assert_eq!(
                    metrics["ios.foreground.gpu.renderer_utilization"]["publish_rule"],
                    "newest"
                );
                folder.succeed(&["verify", "run.tare"]);
            });
        }
    });
}

#[test]
#[cfg_attr(not(unix), ignore = "needs a shell")]
fn a_periodic_load_reads_as_the_kernel_counts_it_at_any_phase() {
    let misses = [0, 250, 500, 750].map(|phase_ms| {
        let script = format!("exec \"$0\" sleep_ms={phase_ms} pulses=3 sleep_ms=1600");
        let folder = recorded(&[], &script);
        folder.succeed(&["verify", "run.tare"]);
        let recording = folder.recording();
        let taken_s = |wanted: Option<u64>| {
            recording.rows.iter().find_map(|row| match row {
                Row::Sample(_, id, sample) if Some(*id) == wanted => {
                    Some(sample.taken.as_secs_f64())
                }
                _ => None,
            })
        };
        let (mut covered_to_s, mut total_s) = (0.0, 0.0);
        // A busy machine delays samples, so each value is taken over the time up to its newest one.
        for slot in slots(&recording, "process.cpu") {
            let Ok(percent) = slot.value else { continue };
            let newest_s = taken_s(slot.sample).unwrap();
            total_s += percent / 100.0 * (newest_s - covered_to_s);
            covered_to_s = newest_s;
        }
        total_s / samples(&recording, "kernel_cpu_s")[0].value - 1.0
    });
    println!("{misses:?}");
    assert!(misses.iter().all(|miss| miss.abs() < 0.05), "{misses:?}");
}

#[test]
#[cfg_attr(not(unix), ignore = "needs a shell")]
fn frames_must_cover_half_of_the_span() {
    let late = recorded(&[], "exec \"$0\" sleep_ms=2500 frames=50");
    let two = recorded(&[], "exec \"$0\" sleep_ms=1500 frames=2 sleep_ms=1400");
    for (folder, rule) in
        [(&late, "frames.fps >= 59"), (&two, "frames.fps >= 59"), (&late, "frames.max_gap_s <= 2s")]
    {
        check(folder, rule, &[]).fails_verdict("a rule needs 50%; --min-coverage");
    }
    check(&late, "frames.count == 50", &[]).succeeds();
    check(&late, "frames.fps >= 59", &["--min-coverage", "2%"]).succeeds();
    fs::write(
        late.path("gate.toml"),
        "min_coverage = '2%'\n[[span]]\nrequire = ['frames.fps >= 59']",
    )
    .unwrap();
    late.succeed(&["check", "run.tare", "--gate", "gate.toml"]);
    check(&late, DRAWS, &["--min-coverage", "0.9"]).fails(2, "write 90% or 0.9%");
}

#[test]
#[cfg_attr(not(unix), ignore = "needs a shell")]
fn an_ordinary_start_up_and_a_stop_at_the_duration_pass() {
    let folder = recorded(
        &["--duration", "5s"],
        "exec \"$0\" sleep_ms=1000 animate watch gauge=once sleep_ms=60000",
    );
    check(&folder, DRAWS, &["--require", "stalls.count == 0"]).succeeds();
    let sparse = check(&folder, "once.max > 0", &[]);
    assert!(sparse.stderr.contains("once has values in 1 of 5 slots"), "{}", sparse.stderr);
    sparse.succeeds();
}

#[test]
#[cfg_attr(not(unix), ignore = "needs a shell")]
fn a_gauge_cannot_take_a_built_in_name() {
    let script = "exec \"$0\" gauge=frames gauge=ios.foreground.fps frames=2 sleep_ms=1100 gauge=frames sleep_ms=1400 frames=2";
    let folder = recorded(&[], script);
    check(&folder, "frames.max_gap_s <= 2s", &[]).fails_verdict("FAIL frames.max_gap_s <= 2s 2.");
    check(&folder, "ios.foreground.fps.min > 55", &[]).fails_verdict("a gauge of the app's");
    check(&folder, "frames.max == 4096", &[]).succeeds();
}

#[test]
#[cfg_attr(not(unix), ignore = "needs a shell")]
fn the_peak_of_gpu_memory_is_of_all_processes_at_one_time() {
    let hold = |mebibytes| format!("\"$0\" mebibytes={mebibytes} end_frame");
    let together =
        format!("{} sleep_ms=2500 & sleep 0.5; {} sleep_ms=1500; wait", hold(1), hold(900));
    let folder = recorded(&[], &together);
    check(&folder, "gpu_memory.peak_bytes == 901MiB", &[]).succeeds();
    check(&folder, "gpu.memory.bytes.max <= 2MiB", &[]).fails_verdict("is of one process");
    let in_turn = format!("{}; {}", hold(1), hold(900));
    check(&recorded(&[], &in_turn), "gpu_memory.peak_bytes == 900MiB", &[]).succeeds();
}

#[test]
#[cfg_attr(not(unix), ignore = "needs a shell")]
fn no_rule_on_stalls_passes_for_time_that_nobody_watched() {
    let folder = recorded(&[], "exec \"$0\" animate sleep_ms=2500 watch sleep_ms=2000");
    check(&folder, "stalls.count == 0", &[]).fails_verdict("stalls were watched for in");
    check(&folder, "stalls.count == 0", &["--from", "3500ms"]).succeeds();
}

#[test]
#[cfg_attr(not(unix), ignore = "needs a shell")]
fn a_loss_counts_only_against_what_it_could_have_touched() {
    let full = recorded(&["--max-size", "128KiB"], "exec \"$0\" animate await_no_recorder");
    check(&full, DRAWS, &["--to", "1s", "--min-coverage", "0"]).succeeds();

    let script = "exec \"$0\" sleep_ms=100 gauge=g frames=10 sleep_ms=2000 gauge_flood=g sleep_ms=1100 frames=10";
    let flooded = recorded(&[], script);
    assert_ne!(flooded.summary("run.tare")["dropped"], 0);
    check(&flooded, "frames.count == 20", &["--require", "frames.max_gap_s <= 1min"]).succeeds();
    check(&flooded, "g.max > 0", &[]).fails_verdict("were dropped");
    check(&flooded, "g.max > 0", &["--to", "1s"]).succeeds();
}

fn compare(folder: &Folder, base: &[&str], new: &[&str]) -> Outcome {
    folder.run(&[&["compare", "--fail-if-worse"], base, &["--with"], new].concat())
}

/// Records each script at the same time, for so long, as `0.tare`, `1.tare` and so on.
fn side_by_side(duration: &str, scripts: &[&str]) -> Folder {
    let folder = Folder::new();
    thread::scope(|scope| {
        for (number, script) in scripts.iter().enumerate() {
            let folder = &folder;
            scope.spawn(move || {
                record(folder, &format!("{number}.tare"), &["--duration", duration], script)
            });
        }
    });
    folder
}

#[test]
#[cfg_attr(not(unix), ignore = "needs a shell")]
fn a_build_that_freezes_or_crashes_is_worse() {
    let folder = side_by_side(
        "8s",
        &[
            "exec \"$0\" work_frames=100000",
            "exec \"$0\" work_frames=60 sleep_ms=60000",
            "\"$0\" work_frames=60 abort; sleep 60",
        ],
    );
    compare(&folder, &["0.tare"], &["1.tare"])
        .fails(1, "is worse: in 1.tare, \"frames\" has no frame for");
    compare(&folder, &["0.tare"], &["2.tare"]).fails(1, "crashed or was killed");
    // A base that crashed is no measure.
    compare(&folder, &["2.tare"], &["0.tare"]).fails(1, "crashed or was killed");
}

#[test]
#[cfg_attr(not(unix), ignore = "needs a shell")]
fn one_run_of_five_seconds_tells_10_fps_from_60() {
    let folder = side_by_side(
        "5s",
        &["exec \"$0\" work_frames=100000", "exec \"$0\" paced=frames:100 sleep_ms=60000"],
    );
    compare(&folder, &["0.tare"], &["1.tare"]).fails(1, "the new side is worse");
    let outcome = folder.succeed(&["compare", "--json", "0.tare", "--with", "1.tare"]);
    let comparison: Value = serde_json::from_str(&outcome.stdout).unwrap();
    let figures = comparison["figures"].as_array().unwrap();
    let cpu = figures.iter().find(|change| change["figure"] == "process.cpu.mean").unwrap();
    assert_ne!(cpu["verdict"], "better");
}

#[test]
#[cfg_attr(not(unix), ignore = "needs a shell")]
fn the_same_window_is_compared_whichever_has_more_frames() {
    let folder = side_by_side(
        "6s",
        &[
            "exec \"$0\" paced=main:16 paced=splash:33 sleep_ms=60000",
            "exec \"$0\" paced=main:100 paced=splash:16 sleep_ms=60000",
        ],
    );
    let outcome = compare(&folder, &["0.tare"], &["1.tare"]);
    outcome.fails(1, "the new side is worse");
    let rows =
        Vec::from_iter(outcome.stdout.lines().map(|line| Vec::from_iter(line.split_whitespace())));
    assert!(rows.contains(&vec!["frames", "main", "main"]), "{}", outcome.stdout);
    assert!(rows.iter().any(|row| row.starts_with(&["frames.fps", "worse"])), "{}", outcome.stdout);
}

#[test]
fn a_window_that_stutters_is_judged_though_its_twin_has_more_frames() {
    let folder = Folder::new();
    let stuttering = [&[16; 24][..], &[96]].concat().repeat(10);
    for (other_ms, passes) in [
        (stuttering, false),
        ([&[16; 8][..], &[550]].concat().repeat(7), false),
        (vec![16; 290], true),
        (vec![19; 250], true),
    ] {
        _ = fs::remove_file(folder.path("run.tare"));
        let events = [frames("smooth", &[16; 300]), frames("other", &other_ms)].concat();
        folder.write_recording("run.tare", Origin::Simulator, Duration::from_millis(4800), events);
        let outcome = check(&folder, "frames.p99_ms <= 20", &[]);
        assert_eq!(outcome.stderr.contains(r#"and not "other""#), other_ms[0] == 19);
        let json = check(&folder, "frames.p99_ms <= 20", &["--json"]).stdout;
        let measured =
            serde_json::from_str::<Value>(&json).unwrap()["rules"][0]["measured"].as_f64();
        assert_eq!(measured <= Some(20.0), passes, "{json}");
        match passes {
            true => outcome.succeeds(),
            false => outcome.fails_verdict(r#"in "other", which draws at the same pace"#),
        }
        check(&folder, "frames.p99_ms <= 20", &["--stream", "smooth"]).succeeds();
    }
}

#[test]
#[cfg_attr(not(unix), ignore = "needs a shell")]
fn sides_with_no_frames_or_of_different_programs_say_so() {
    let folder = Folder::new();
    folder.succeed(&["record", "-o", "0.tare", "--", "sleep", "1"]);
    record(&folder, "1.tare", &[], "sleep 1");
    let outcome = folder.succeed(&["compare", "0.tare", "--with", "1.tare"]);
    assert!(outcome.stdout.contains("Neither side has frames"), "{}", outcome.stdout);
    assert!(
        outcome.stderr.contains("differ in their program: sleep against sh"),
        "{}",
        outcome.stderr
    );
}

#[test]
#[cfg_attr(not(unix), ignore = "needs a shell")]
fn a_chosen_interval_is_sampled_evenly_and_slow_sampling_is_no_gap() {
    let folder = recorded(&["--interval", "700ms"], "true");
    assert_eq!(folder.summary("run.tare")["details"]["source_interval_ns"], "350000000");
    let folder = recorded(&["--source-interval", "3s", "--duration", "5s"], "sleep 60");
    check(&folder, "process.cpu.mean < 50", &[]).succeeds();
}
