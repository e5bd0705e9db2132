//! `frametare bench`.

use std::{fs, process::Command};

use serde_json::{Value, json};
use test_support::Running;

use crate::{
    ios_simulator::IosSimulator,
    support::{FRAMETARE, Folder, Outcome, puppet},
};

#[test]
fn it_takes_turns_keeps_every_run_and_finds_the_slower_side() {
    let folder = Folder::new();
    let [base, new] = [("base", 10), ("new", 60)].map(|(side, gap_ms)| {
        format!("echo {side} >> order; exec {} paced=main:{gap_ms} sleep_ms=60000", puppet())
    });
    let flags = [
        "--runs",
        "4",
        "--max-runs",
        "4",
        "--duration",
        "2s",
        "--tag",
        "job=7",
        "--markdown",
        "out.md",
        "--fail-if-worse",
    ];
    let outcome =
        folder.run(&[&["bench", "--base", &base, "--new", &new, "-o", "out"], &flags[..]].concat());
    outcome.fails(1, "the new side is worse");
    assert!(
        outcome.stderr.contains("run 1 of 10: warm-up-base, about 20 s left")
            && outcome.stdout.ends_with("Overall: worse.\n"),
        "{}",
        outcome.stderr
    );

    let read = |name| fs::read_to_string(folder.path(name)).unwrap();
    assert_eq!(read("order").replace('\n', " "), "base new base new new base new base base new ");
    assert!(read("out.md").starts_with("### frametare verdict: worse\n\n- Base: 4 runs of `echo "));
    assert!(read("out/report.html").contains("The new side is worse"));
    for name in ["warm-up-new", "base-1", "new-4"] {
        assert_eq!(folder.summary(&format!("out/{name}.tare"))["tags"]["job"], "7");
    }
    folder.run(&["bench", "--base", "true", "--new", "true", "-o", "out"]).fails(2, "is not empty");
}

#[test]
fn a_run_that_fails_ends_it_and_is_named_with_its_log() {
    let folder = Folder::new();
    let outcome =
        folder.run(&["bench", "--base", "true", "--new", "echo broken; exit 4", "-o", "out"]);
    outcome.fails(3, "the run warm-up-new failed: the command failed (exit status: 4)");
    outcome.fails(3, "out/warm-up-new.log");
    assert!(fs::read_to_string(folder.path("out/warm-up-new.log")).unwrap().contains("broken"));
    assert!(!folder.path("out/base-1.log").exists());

    let bench = |flags: &[&str]| {
        folder.run(&[&["bench", "--base", "true", "--new", "true"], flags].concat())
    };
    bench(&["-o", "a", "--markdown", "lost/out.md"]).fails(2, "there is no such folder");
    bench(&["-o", "b", "--from", "30s"]).fails(2, "in warm-up-base");
}

#[test]
fn on_a_phone_each_side_is_prepared_before_each_run_of_the_script() {
    let (folder, phone) = (Folder::new(), IosSimulator::start(&[]));
    let bench = |output, new| {
        let script = r#"echo script >> order; "$0" mark play; sleep 3"#;
        let sides = [
            "bench",
            "--ios",
            "--runs",
            "2",
            "--json",
            "--base",
            "echo old >> order",
            "--new",
            new,
            "-o",
            output,
        ];
        phone.run(&folder, &[&sides[..], &["--", "sh", "-c", script, FRAMETARE]].concat())
    };
    let outcome = bench("out", "echo new >> order");
    let comparison: Value = serde_json::from_str(&outcome.stdout).expect(&outcome.stderr);
    assert!(
        comparison["figures"].to_string().contains("steps[play].ios.foreground.fps.mean"),
        "{comparison}"
    );
    let order = fs::read_to_string(folder.path("order")).unwrap().replace("\nscript\n", " ");
    assert_eq!(order, "old new old new new old ");
    bench("failed", "false")
        .fails(3, "the run warm-up-new failed: the command that prepares it failed");
}

#[test]
fn sides_that_are_not_distinguishable_say_what_could_have_been_found() {
    let folder = Folder::new();
    for (name, time_ms) in
        [("a", 9.9), ("b", 10.0), ("c", 10.1), ("x", 9.901), ("y", 10.001), ("z", 10.101)]
    {
        folder.write_steps(name, &[("all", time_ms)]);
    }
    let outcome = folder.succeed(&["compare", "a", "b", "c", "--with", "x", "y", "z"]);
    // With 4 degrees of freedom, (t(0.978) + t(0.8)) x 0.1 ms x sqrt(2/3) is 0.31 ms.
    assert!(
        outcome.stdout.contains("These runs could have found a change of 3.1% in frames.mean_ms"),
        "{}",
        outcome.stdout
    );
}

#[test]
fn a_busy_machine_is_named_and_gets_more_runs_up_to_the_limit() {
    let folder = Folder::new();
    // The app, the bench and the other work all get one core.
    let status = fs::read_to_string("/proc/self/status").unwrap();
    let cores = status.lines().find_map(|line| line.strip_prefix("Cpus_allowed_list:")).unwrap();
    let core = cores.trim().split([',', '-']).next().unwrap();
    let on_core = |words: &[&str]| {
        let mut command = Command::new("taskset");
        command.args(["-c", core]).args(words).current_dir(&folder.0);
        command
    };
    let _other_work = Running::start(&mut on_core(&["sh", "-c", "while :; do :; done"]));
    // Each side's runs are fast and slow in turns, so the answer stays open.
    let [base, new] = ["base", "new"].map(|side| {
        let gap_ms = format!("$((10 + 10 * ($(wc -l < {side}) % 2)))");
        format!("echo >> {side}; exec {} paced=main:{gap_ms} work_frames=10000", puppet())
    });
    let sides =
        [FRAMETARE, "bench", "--base", &base, "--new", &new, "-o", "out", "--stream", "main"];
    let flags = [
        "--runs",
        "3",
        "--max-runs",
        "4",
        "--duration",
        "1500ms",
        "--json",
        "--markdown",
        "out.md",
    ];
    let outcome = Outcome::capture(on_core(&sides).args(flags));
    outcome.succeeds_saying("the machine is busy: during base-1 other work used");
    outcome.succeeds_saying("run 10 of 10: new-4");

    let comparison: Value = serde_json::from_str(&outcome.stdout).unwrap();
    let bench = &comparison["bench"];
    assert_eq!(
        json!([
            bench["is_machine_busy"],
            bench["added_runs"],
            bench["is_still_open"],
            comparison["new"]
        ]),
        json!([true, 1, true, ["new-1.tare", "new-2.tare", "new-3.tare", "new-4.tare"]])
    );
    let runs = bench["runs"].as_array().unwrap();
    assert!(
        runs.len() == 8 && runs.iter().all(|run| run["core_wait_pct"].as_f64() > Some(1.0)),
        "{bench}"
    );
    let read = |name| fs::read_to_string(folder.path(name)).unwrap();
    assert_eq!(serde_json::from_str::<Value>(&read("out/bench.json")).unwrap(), *bench);
    for page in ["out.md", "out/report.html"] {
        for words in
            ["The app waited for a core for ", "1 run was added to each side", "raise --max-runs"]
        {
            assert!(read(page).contains(words), "{page} lacks {words:?}");
        }
    }
    folder
        .run(&["bench", "--base", "true", "--new", "true", "-o", "x", "--max-runs", "4"])
        .fails(2, "--max-runs is 4, and --runs is 5");
}
