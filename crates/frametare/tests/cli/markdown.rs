//! What `--markdown` leads with, and that names in it stay text.

use std::{fs, process::Command, time::Duration};

use frametare_core::{
    Event, Info, Origin, Sample,
    catalogue::{PROCESS_CPU, PROCESS_MEMORY},
};
use test_support::{python_tool, recordings::ms};

use crate::support::{Folder, Outcome, step_events};

struct Build<'a> {
    details: &'a [(&'a str, &'a str)],
    steps: &'a [&'a str],
    frame_ms: f64,
    cpu_pct: f64,
    memory_bytes: f64,
}

const USUAL: Build =
    Build { details: &[], steps: &["all"], frame_ms: 10.0, cpu_pct: 50.0, memory_bytes: 1e8 };

/// The page for three runs of each.
fn page(folder: &Folder, base: Build, new: Build) -> String {
    for (side, build) in [("base", base), ("new", new)] {
        for run in 0..3 {
            let noise = 1.0 + 0.001 * f64::from(run);
            let mut events = step_events(&Vec::from_iter(
                build.steps.iter().map(|name| (*name, build.frame_ms * noise)),
            ));
            let length_s = 2 * build.steps.len() as u64;
            events.extend((0..length_s).flat_map(|slot| {
                [(PROCESS_CPU, build.cpu_pct), (PROCESS_MEMORY, build.memory_bytes)].map(
                    |(metric, value)| {
                        Event::Sample(
                            metric.into(),
                            Sample::polled(ms(1000 * slot + 500), 1, slot as i64, value * noise),
                        )
                    },
                )
            }));
            let details = build
                .details
                .iter()
                .map(|(key, value)| (key.to_string(), value.to_string()))
                .collect();
            let info = Info { details, ..Info::new(Origin::Simulator) };
            folder.write_with_info(
                &format!("{side}{run}"),
                &info,
                Duration::from_secs(length_s),
                events,
            );
        }
    }
    folder.succeed(&[
        "compare",
        "base0",
        "base1",
        "base2",
        "--with",
        "new0",
        "new1",
        "new2",
        "--markdown",
        "out.md",
    ]);
    fs::read_to_string(folder.path("out.md")).unwrap()
}

/// The name and the verdict of each row that is not folded away.
fn leading_rows(page: &str) -> Vec<String> {
    let rows =
        page.split_once("<details>").unwrap().0.lines().filter_map(|line| line.strip_prefix("| "));
    rows.skip(2).map(|row| Vec::from_iter(row.split(" | ").take(2)).join(": ")).collect()
}

#[test]
fn a_slower_build_leads_with_what_got_worse_and_not_with_the_cpu_that_it_saved() {
    let slower = Build { frame_ms: 15.0, cpu_pct: 30.0, memory_bytes: 2e8, ..USUAL };
    let page = page(&Folder::new(), USUAL, slower);
    let rows = leading_rows(&page);
    assert!(page.starts_with("### frametare verdict: worse\n"), "{page}");
    assert_eq!(rows[..2], ["Mean frame time: worse", "1% low: worse"], "{page}");
    assert!(rows.len() <= 7 && rows.contains(&"Memory: worse".into()), "{page}");
    assert!(rows.iter().all(|row| row.ends_with(": worse")), "{page}");
    assert!(page.split_once("<details>").unwrap().1.contains("| CPU | "), "{page}");
}

#[test]
fn the_frame_time_is_shown_whichever_figure_decided() {
    for (cpu_pct, verdict) in [(80.0, "worse"), (20.0, "better")] {
        let page = page(&Folder::new(), USUAL, Build { cpu_pct, ..USUAL });
        let rows = leading_rows(&page);
        assert_eq!(rows[0], format!("CPU: {verdict}"), "{page}");
        assert_eq!(rows.last().unwrap(), "Mean frame time: not distinguishable", "{page}");
    }
}

#[test]
fn a_freeze_in_one_run_leads() {
    let folder = Folder::new();
    for (name, noise_ms) in
        ["a", "b", "c", "x", "y", "z"].into_iter().zip([0.0, 0.1, 0.2, 0.01, 0.11, 0.21])
    {
        let second_ms = if name == "y" { 1900.0 } else { 10.0 };
        folder.write_steps(name, &[("all", 10.0 + noise_ms), ("all", second_ms), ("all", 10.0)]);
    }
    folder.succeed(&["compare", "a", "b", "c", "--with", "x", "y", "z", "--markdown", "out.md"]);
    let page = fs::read_to_string(folder.path("out.md")).unwrap();
    assert_eq!(leading_rows(&page)[0], "Longest time with no frame: worse in some runs", "{page}");
}

#[test]
fn the_commands_come_before_the_figures_and_without_secrets() {
    let old_format = Build { details: &[("command", "./old --token hunter2")], ..USUAL };
    let kept = [("command", "./new --password=hunter2 --size 600"), ("arguments", "kept")];
    let folder = Folder::new();
    let page = page(&folder, old_format, Build { details: &kept, ..USUAL });
    let lines = Vec::from_iter(page.lines());
    assert!(lines[2].starts_with("- Base: 3 runs of `./old --token …"), "{page}");
    assert!(lines[3].starts_with("- New: 3 runs of `./new --password=… --size 600"), "{page}");
    assert!(!page.contains("hunter2"), "{page}");
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs a POSIX shell")]
fn a_bench_shows_its_shell_lines_without_secrets() {
    let folder = Folder::new();
    let sides = [
        "--base",
        "TOKEN=hunter2 true && sleep 600",
        "--new",
        "true --api-key hunter2 && sleep 600",
    ];
    let flags = [
        "-o",
        "out",
        "--runs",
        "1",
        "--max-runs",
        "1",
        "--duration",
        "300ms",
        "--markdown",
        "out.md",
    ];
    folder.succeed(&[&["bench"], &sides[..], &flags].concat());
    let page = fs::read_to_string(folder.path("out.md")).unwrap();
    assert!(page.contains("- Base: 1 run of `TOKEN=… true && sleep 600"), "{page}");
    assert!(page.contains("- New: 1 run of `true --api-key … && sleep 600"), "{page}");
}

/// Prints the links, the text in code and the text outside it, as GitHub's own renderer has them.
const RENDER: &str = r#"
import sys, json, cmarkgfm, html.parser
found = {"tags": [], "code": "", "text": "", "all": ""}
class Reader(html.parser.HTMLParser):
    within = "text"
    def handle_starttag(self, tag, _):
        found["tags"].append(tag)
        self.within = "code" if tag == "code" else "text"
    def handle_endtag(self, _): self.within = "text"
    def handle_data(self, data):
        found[self.within] += data
        found["all"] += data
Reader().feed(cmarkgfm.github_flavored_markdown_to_html(open(sys.argv[1], encoding="utf-8").read()))
print(json.dumps(found))
"#;

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs the Python of scripts/setup")]
fn names_become_no_links_or_mentions_when_rendered() {
    let names = [
        "@octocat",
        "fixes #12",
        "GH-12",
        "www.example.com",
        "(https://example.com/a_b)",
        "me@example.com",
        ":tada:",
        "a1b2c3d",
        "[x](y)",
        "`@a` ``",
        r"@a\|b|@c\",
        "<b>*x*</b>",
    ];
    let folder = Folder::new();
    let command = [
        ("command", "./game ` @octocat | www.example.com"),
        ("arguments", "left out"),
        ("host", "@host"),
    ];
    page(
        &folder,
        Build { steps: &names, ..USUAL },
        Build { steps: &names, details: &command, frame_ms: 12.0, ..USUAL },
    );
    fs::rename(folder.path("new0"), folder.path("@octocat")).unwrap();
    let rule = ["--require", "frames.mean_ms < 1", "--require", "frames.mean_ms > 1"];
    let check =
        ["check", "@octocat", "--from", names[3], "--to", names[10], "--markdown", "check.md"];
    folder.run(&[&check[..], &rule].concat()).fails(1, "failed 1 of 2");

    for (file, names) in [("out.md", &names[..]), ("check.md", &[names[0], names[3], names[10]])] {
        let outcome = Outcome::capture(
            Command::new(python_tool("python")).args(["-c", RENDER]).arg(folder.path(file)),
        );
        let found: serde_json::Value =
            serde_json::from_str(&outcome.stdout).expect(&outcome.stderr);
        let text_of = |key: &str| found[key].as_str().unwrap();
        assert!(
            ["a", "b", "em"]
                .iter()
                .all(|tag| !found["tags"].as_array().unwrap().contains(&(*tag).into())),
            "{found}"
        );
        // GitHub finds these later, in all text outside code.
        for sign in ["@", "#12", "GH-12", ":tada:", "a1b2c3d"] {
            assert!(!text_of("text").contains(sign), "{sign} in {found}");
        }
        names
            .iter()
            .for_each(|name| assert!(text_of("all").contains(name), "no {name} in {found}"));
    }
    let page = fs::read_to_string(folder.path("check.md")).unwrap();
    let (leading, folded) = page.split_once("<details>").unwrap();
    assert!(!leading.contains("| pass |") && folded.contains("| pass |"), "{page}");
}
