//! `frametare history`, and the Parquet tables.

use std::{fs, process::Command, time::Duration};

use frametare_core::{Info, Origin};
use serde_json::{Value, json};
use test_support::python_tool;

use crate::support::{Folder, Outcome, SCRIPT_MARKER, step_events};

/// A run of build number `build`. Names sort against the order of time.
fn write_run(folder: &Folder, build: u32, run: u32, time_ms: f64, device: &str) -> String {
    let commit = if build == 7 { SCRIPT_MARKER.into() } else { format!("c{build}") };
    let details = [
        ("tag.commit", commit),
        ("started_unix_ns", (100 * build + run).to_string()),
        ("device", device.into()),
    ];
    let details = details.map(|(name, value)| (name.into(), value)).into();
    let name = format!("{}-{run}.tare", 99 - build);
    let noise_ms = 0.01 * f64::from((build * 7 + run) % 5);
    let info = Info { details, ..Info::new(Origin::Simulator) };
    folder.write_with_info(
        &name,
        &info,
        Duration::from_secs(2),
        step_events(&[("all", time_ms + noise_ms)]),
    );
    name
}

fn history(folder: &Folder, mut files: Vec<String>, flags: &[&str]) -> Outcome {
    files.sort();
    Outcome::capture(folder.command(&["history", "--by", "commit"]).args(files).args(flags))
}

fn changes_of_mean(outcome: &Outcome) -> (Value, Value) {
    let history: Value = serde_json::from_str(&outcome.stdout).expect(&outcome.stderr);
    let changes = history["changes"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|change| change["figure"] == "frames.mean_ms");
    let tenths = |value: &Value| (10.0 * value.as_f64().unwrap()).round() / 10.0;
    (
        changes
            .map(|change| {
                json!([
                    change["at"],
                    tenths(&change["before"]),
                    tenths(&change["after"]),
                    change["verdict"]
                ])
            })
            .collect(),
        history,
    )
}

#[test]
fn it_names_the_build_of_a_change_and_not_an_odd_or_a_broken_run() {
    let folder = Folder::new();
    let time_ms = |build| match build {
        3 | 19 => 30.0,
        7..14 => 12.0,
        _ => 10.0,
    };
    let mut files =
        Vec::from_iter((0..20).map(|build| write_run(&folder, build, 0, time_ms(build), "Phone")));
    files.extend([
        write_run(&folder, 16, 1, 40.0, "Phone"),
        write_run(&folder, 17, 1, 40.0, "Phone"),
        "damaged".into(),
    ]);
    folder.edit("82-1.tare", "DELETE FROM frames WHERE id = 5");
    fs::write(folder.path("damaged"), "?").unwrap();

    let (changes, all) =
        changes_of_mean(&history(&folder, files.clone(), &["--json", "-o", "page.html"]));
    assert_eq!(
        changes,
        json!([[SCRIPT_MARKER, 10.0, 12.0, "worse"], ["c14", 12.0, 10.0, "better"]])
    );
    assert_eq!(
        json!([all["left_out"][0]["run"], all["left_out"][1]["run"]]),
        json!(["82-1.tare", "damaged"])
    );
    assert_eq!(all["trends"][0]["odd_builds"], json!(["c3", "c19"]));
    let page = fs::read_to_string(folder.path("page.html")).unwrap();
    assert!(page.contains("better at c14") && !page.contains("<b>"));
    let text = history(&folder, files, &[]).stdout;
    assert!(
        text.contains("The newest build, c19, looks worse") && text.contains("82-1.tare"),
        "{text}"
    );
}

#[test]
#[cfg(target_os = "linux")]
fn the_page_leads_with_what_got_worse_and_at_which_build() {
    for (newest_ms, verdict) in [
        (15.0, "^Figures got worse at c10 and c15$"),
        (22.0, r"^The newest build, c20, looks worse. Frame rate: 45.\d* fps, from 66"),
    ] {
        let (folder, times_ms) =
            (Folder::new(), [&[10.0; 10][..], &[12.0; 5], &[15.0; 5], &[newest_ms]].concat());
        let mut files = Vec::from_iter(
            (0..)
                .zip(times_ms)
                .map(|(build, time_ms)| write_run(&folder, build, 0, time_ms, "Phone")),
        );
        files.push(write_run(&folder, 16, 1, 15.0, "Phone"));
        fs::copy(folder.path("83-1.tare"), folder.path("copy.tare")).unwrap();
        files.push("copy.tare".into());
        history(&folder, files, &["-o", "page.html"]).succeeds();
        crate::report::browse_with(&folder, "chromium", "history", &[("VERDICT", verdict)]);
    }
}

#[test]
fn the_headline_says_what_differs_where_too_few_runs_show_a_change() {
    let headline = |times_ms: &[f64], last_device| {
        let folder = Folder::new();
        let files = (0..).zip(times_ms).map(|(build, time_ms)| {
            let device = if build as usize + 1 == times_ms.len() { last_device } else { "Phone" };
            write_run(&folder, build, 0, *time_ms, device)
        });
        history(&folder, files.collect(), &[]).stdout.lines().next().unwrap().to_owned()
    };
    let recovered = [10.0, 10.0, 10.0, 10.0, 10.0, 10.0, 20.0, 20.0, 20.0, 10.0];
    for (times_ms, last_device, words) in [
        (
            &[10.0, 20.0][..],
            "Phone",
            "The newest build, c1, looks worse. Frame rate: 49.95 fps, from 100 fps",
        ),
        (&[10.0, 20.0, 20.0, 20.0, 20.0, 20.0, 20.0], "Phone", "The builds from c1 on look worse"),
        (
            &[20.0, 20.0, 20.0, 20.0, 20.0, 20.0, 10.0],
            "Phone",
            "The newest build, c6, looks better",
        ),
        (&recovered, "Phone", "c9, looks better"),
        (
            &[10.0, 10.0, 10.0, 10.0, 10.0, 10.0, 20.0],
            "Tablet",
            "c6, is of another machine or program",
        ),
        (&[10.0, 10.5], "Phone", "No figure changed"),
    ] {
        let headline = headline(times_ms, last_device);
        assert!(headline.contains(words), "{headline}");
    }
}

#[test]
fn a_hitch_in_the_newest_builds_is_named_and_not_the_mean_that_it_moves() {
    let folder = Folder::new();
    let names = (0..10).map(|build| {
        let rows = (0..600).map(|row| if build >= 8 && row == 300 { "100\n" } else { "16.7\n" });
        let log = format!("MsBetweenPresents\n16.{build}\n{}", String::from_iter(rows));
        fs::write(folder.path(&format!("b{build}")), log).unwrap();
        format!("b{build}")
    });
    let text = Outcome::capture(folder.command(&["history", "--order", "tag"]).args(names)).stdout;
    assert!(text.contains("from b8 on look worse. Longest frame: 100 ms, from 16.7 ms"), "{text}");
}

#[test]
fn two_steps_in_a_row_are_two_changes_and_an_odd_newest_run_gets_a_warning() {
    let folder = Folder::new();
    let times_ms = [&[10.0; 10][..], &[12.0], &[15.0; 8], &[30.0]].concat();
    let files =
        (0..).zip(times_ms).map(|(build, time_ms)| write_run(&folder, build, 0, time_ms, "Phone"));
    let outcome = history(&folder, files.collect(), &["--json"]);
    assert_eq!(
        changes_of_mean(&outcome).0,
        json!([["c10", 10.0, 12.0, "worse"], ["c11", 12.0, 15.0, "worse"]])
    );
    outcome.succeeds_saying("the newest build, c19, differs");
}

#[test]
fn imported_logs_keep_the_order_of_their_files() {
    let folder = Folder::new();
    for (name, day) in [("later", 2), ("earlier", 1)] {
        fs::write(folder.path(name), "MsBetweenPresents\n10\n10\n").unwrap();
        let file = fs::File::options().write(true).open(folder.path(name)).unwrap();
        file.set_modified(std::time::UNIX_EPOCH + Duration::from_secs(86_400 * day)).unwrap();
        folder.succeed(&[
            "import",
            name,
            "-o",
            &format!("{name}.tare"),
            "--tag",
            &format!("commit={name}"),
        ]);
    }
    let outcome = history(&folder, vec!["later.tare".into(), "earlier.tare".into()], &["--json"]);
    assert_eq!(changes_of_mean(&outcome).1["builds"][0]["name"], "earlier");
    outcome.succeeds_saying("ordered by their files' times");
}

#[test]
fn another_device_is_marked_and_is_no_regression() {
    let folder = Folder::new();
    let run = |build| if build < 8 { (10.0, "New phone") } else { (20.0, "Old phone") };
    let files =
        (0..16).map(|build| write_run(&folder, build, 0, run(build).0, run(build).1)).collect();
    let (_, all) = changes_of_mean(&history(&folder, files, &["--json"]));
    assert_eq!(
        json!([all["changes"], all["machine_changes"]]),
        json!([[], [{ "at": "c8", "machine": "Old phone" }]])
    );
}

#[test]
fn logs_get_their_tags_at_import_and_a_tag_that_no_run_has_is_an_error() {
    let folder = Folder::new();
    fs::write(folder.path("log"), "MsBetweenPresents\n10\n10\n").unwrap();
    history(&folder, vec!["log".into()], &[]).fails(2, "`import --tag`");
    folder.succeed(&["import", "log", "-o", "run.tare", "--tag", "commit=1a2b"]);
    assert!(folder.succeed(&["summary", "run.tare"]).stdout.contains("Tags: commit=1a2b"));
    assert_eq!(
        changes_of_mean(&history(&folder, vec!["run.tare".into()], &["--json"])).1["builds"][0]["name"],
        "1a2b"
    );
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs the Python of scripts/setup")]
fn the_query_of_the_docs_gives_the_summarys_figures_in_duckdb() {
    let folder = Folder::new();
    folder.write_example("made-up.tare");
    // More frames than one row group has.
    let rows = String::from_iter(
        (0..70_000).map(|index| format!("a,1,{}\nb,2,5\n", 4.0 + f64::from(index % 977) / 100.0)),
    );
    fs::write(
        folder.path("log.csv"),
        format!("Application,ProcessID,MsBetweenPresents\na,1,9\n{rows}"),
    )
    .unwrap();
    folder.succeed(&["import", "log.csv", "-o", "log.tare", "--tag", "commit=1a2b"]);
    fs::copy(folder.path("log.tare"), folder.path("copy.tare")).unwrap();
    let export =
        ["export", "log.tare", "made-up.tare", "copy.tare", "--format", "parquet", "-o", "tables"];
    folder.run(&export).succeeds_saying("copy.tare is a copy of log.tare");
    folder.run(&export).fails(2, "is not empty");
    folder
        .run(&["export", "log.tare", "copy.tare", "--format", "csv"])
        .fails(2, "--format parquet");

    let docs = include_str!("../../../../docs/reference/exports.md");
    let query = docs.split_once("```sql\n").unwrap().1.split_once("```").unwrap().0;
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/cli/query_duckdb.py");
    let outcome = Outcome::capture(
        Command::new(python_tool("python")).arg(script).arg(folder.path("tables")).arg(query),
    );
    let found: Vec<Value> = serde_json::from_str(&outcome.stdout).expect(&outcome.stderr);
    assert_eq!(found.len(), 2);
    for row in found {
        let summary = folder.summary(row["file"].as_str().unwrap());
        assert_eq!(row["commit_id"], summary["tags"]["commit"]);
        let figures = ["count", "fps", "mean_ms", "p95_ms", "max_ms"]
            .map(|key| (key, &summary["frames"][0][key]));
        for (key, ours) in
            figures.into_iter().chain([("cpu_mean", &summary["metrics"]["process.cpu"]["mean"])])
        {
            let is_near = row[key]
                .as_f64()
                .zip(ours.as_f64())
                .is_some_and(|(theirs, ours)| (theirs - ours).abs() < 1e-6);
            assert!(is_near || row[key] == *ours, "{key} is {ours}, and not as in {row}");
        }
    }
}
