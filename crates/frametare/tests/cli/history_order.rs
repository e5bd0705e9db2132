//! The order of a history's builds.

use std::{process::Command, time::Duration};

use frametare_core::{Info, Origin};
use serde_json::{Value, json};

use crate::support::{Folder, Outcome, step_events};

/// Runs of 2 s on one machine, each with its build and the second at which it started.
fn history(folder: &Folder, runs: &[(&str, u64)], order: &str) -> Outcome {
    let files = Folder::new();
    let paths = runs.iter().enumerate().map(|(index, (build, started_s))| {
        let started_ns = (started_s * 1_000_000_000).to_string();
        let details = [("tag.build", *build), ("started_unix_ns", &started_ns), ("host", "runner")];
        let details = details.map(|(key, value)| (key.into(), value.into())).into();
        let (name, info) =
            (format!("run{index}"), Info { details, ..Info::new(Origin::Simulator) });
        let events = step_events(&[("all", 10.0 + 0.01 * index as f64)]);
        files.write_with_info(&name, &info, Duration::from_secs(2), events);
        files.path(&name)
    });
    let mut command = folder.command(&["history", "--json", "--by", "build", "--order", order]);
    command.env("GIT_CEILING_DIRECTORIES", folder.0.path().parent().unwrap());
    Outcome::capture(command.args(paths))
}

fn builds(outcome: &Outcome) -> Value {
    let history: Value = serde_json::from_str(&outcome.stdout).expect(&outcome.stderr);
    history["builds"].as_array().unwrap().iter().map(|build| build["name"].clone()).collect()
}

#[test]
fn tags_have_their_natural_order() {
    let (folder, runs) = (Folder::new(), [("v1.10", 10), ("v2.0", 20), ("v1.9", 30)]);
    let by_time = history(&folder, &runs, "time");
    assert_eq!((builds(&by_time), &*by_time.stderr), (json!(["v1.10", "v2.0", "v1.9"]), ""));
    assert_eq!(builds(&history(&folder, &runs, "tag")), json!(["v1.9", "v1.10", "v2.0"]));
}

#[test]
fn runs_that_overlap_in_time_get_a_warning() {
    let folder = Folder::new();
    let at_once = [("a", 10), ("b", 11)];
    history(&folder, &at_once, "time").succeeds_saying("time may not give the builds' order");
    let by_tag = history(&folder, &at_once, "tag");
    by_tag.succeeds_saying("run0 and run1 overlap in time on one machine");
    assert!(!by_tag.stderr.contains("order"), "{}", by_tag.stderr);
    history(&folder, &[("a", 10), ("b", 20), ("a", 30)], "time")
        .succeeds_saying("overlap in time, as with b and a");
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs git")]
fn git_orders_by_ancestry_and_takes_no_name_for_an_option() {
    let folder = Folder::new();
    history(&folder, &[("a", 10)], "git").fails(2, "run it in the repository");
    let git = |arguments: &[&str], year: u32| {
        let mut git = Command::new("git");
        git.current_dir(&folder.0).args(["-c", "user.name=a", "-c", "user.email=a@example.com"]);
        git.env("GIT_CONFIG_GLOBAL", "/dev/null")
            .env("GIT_COMMITTER_DATE", format!("{year}-01-01T00:00:00"));
        let outcome = Outcome::capture(git.args(arguments));
        outcome.succeeds();
        outcome.stdout.trim().to_owned()
    };
    git(&["init"], 2020);
    // The commits' own times run backwards too.
    let [first, second, _] = [2023, 2022, 2021].map(|year| {
        git(&["commit", "--allow-empty", "-m", "change"], year);
        git(&["rev-parse", "--short", "HEAD"], year)
    });
    git(&["tag", "-a", "-m", "release", "v1"], 2020);
    let runs = [("v1", 10), ("--output=made", 20), (&*second, 30), ("x\nHEAD", 40), (&*first, 50)];
    let outcome = history(&folder, &runs, "git");
    assert_eq!(builds(&outcome), json!([first, second, "v1"]));
    assert_eq!(outcome.stdout.matches("git has no commit of that name").count(), 2);
    assert!(!folder.path("made").exists());

    history(&folder, &[("lost", 10)], "git").fails(2, "git fetch --unshallow");
    folder.run(&["history", "run.tare", "--order", "git"]).fails(2, "--by commit");
}
