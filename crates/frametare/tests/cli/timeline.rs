//! Start-ups, new swapchains and early ends, in summaries and in verdicts.

use std::{fs, sync::Arc};

use frametare_core::{catalogue::PROCESS_MEMORY, *};
use frametare_store::Writer;
use serde_json::{Value, json};
use test_support::recordings::ms;

use crate::support::Folder;

/// An app that frametare launched. It presents once, loads for `load_ms`, and then draws at 100 fps.
struct Launch {
    /// Whether it was running before the recording instead.
    is_attached: bool,
    /// How long it is idle before its first frame.
    wait_ms: u64,
    load_ms: u64,
    length_ms: u64,
    cause: EndCause,
    duration_limit_ms: Option<u64>,
    memory_mib: Vec<f64>,
}

impl Launch {
    fn new(load_ms: u64, length_ms: u64) -> Self {
        Self {
            is_attached: false,
            wait_ms: 0,
            load_ms,
            length_ms,
            cause: EndCause::CommandExited,
            duration_limit_ms: None,
            memory_mib: vec![],
        }
    }

    fn write(&self, folder: &Folder, name: &str) {
        let mut info = Info::new(Origin::Desktop);
        if !self.is_attached {
            info.details.insert("command".into(), "game".into());
        }
        info.details.extend(
            self.duration_limit_ms
                .map(|limit| ("duration_limit_ns".into(), format!("{limit}000000"))),
        );
        let idle_evidence =
            if self.wait_ms > 0 { IdleEvidence::Observed } else { IdleEvidence::Declared };
        let stream =
            Arc::new(Stream { idle_evidence, ..Stream::new("game", Timing::BetweenPresents) });
        let first_ms = 100 + self.wait_ms;
        let wait =
            (self.wait_ms > 0).then(|| Event::Rest(stream.clone(), ms(90)..ms(first_ms - 10)));
        let mut last_ms = None;
        let frames = [first_ms]
            .into_iter()
            .chain((first_ms + self.load_ms..=self.length_ms).step_by(10))
            .map(|at_ms| {
                let time = last_ms.replace(at_ms).map(|last_ms| ms(at_ms - last_ms));
                Event::Frame(
                    stream.clone(),
                    Frame { at: ms(at_ms), time, ..Frame::default() },
                    Vec::new(),
                )
            });
        let memory = (0..).zip(&self.memory_mib).map(|(slot, mib)| {
            Event::Sample(
                PROCESS_MEMORY.into(),
                Sample::polled(ms(1000 * slot + 500), 1, slot as i64, mib * 1_048_576.0),
            )
        });
        let mut writer = Writer::create(&folder.path(name), &info).unwrap();
        let rows: &mut dyn RowReader = &mut MemoryRows::from_events(
            info,
            ms(self.length_ms),
            wait.into_iter().chain(frames).chain(memory),
        );
        rows.for_each(Wanted::EVERYTHING, |row| writer.write_row(&row).unwrap()).unwrap();
        writer.write_row(&Row::Ending(Ending::new(self.cause))).unwrap();
        writer.seal(ms(self.length_ms)).unwrap();
    }
}

fn texts(summary: &Value) -> Vec<&str> {
    summary["findings"]
        .as_array()
        .unwrap()
        .iter()
        .filter_map(|finding| finding["text"].as_str())
        .collect()
}

/// Three runs a side, each a little unlike the others.
fn compare(base: impl Fn(u64) -> Launch, new: impl Fn(u64) -> Launch) -> Value {
    let folder = Folder::new();
    for run in 0..3 {
        base(run).write(&folder, &format!("base{run}"));
        new(run).write(&folder, &format!("new{run}"));
    }
    let files = ["base0", "base1", "base2", "--with", "new0", "new1", "new2"];
    serde_json::from_str(&folder.succeed(&[&["compare", "--json"], &files[..]].concat()).stdout)
        .unwrap()
}

#[test]
fn the_start_up_is_in_the_figures_and_is_no_hitch_freeze_or_growth() {
    let folder = Folder::new();
    let memory_mib =
        [22.0].into_iter().chain((0..14).map(|second| 201.0 + 1.3 * f64::from(second))).collect();
    Launch { memory_mib, ..Launch::new(2500, 15_000) }.write(&folder, "run.tare");
    let summary = folder.summary("run.tare");
    let stream = &summary["frames"][0];
    assert_eq!(
        json!([stream["startup_s"], stream["frozen_s"], stream["max_ms"], stream["hitches"]]),
        json!([2.6, 0.0, 2500.0, 1])
    );
    let starts = [
        "process.memory grew steadily, from 203.6",
        "Smooth after the start-up: 100 fps",
        "The start-up took 2.6 s",
    ];
    let texts = texts(&summary);
    assert!(
        texts.len() == 3 && texts.iter().zip(starts).all(|(text, start)| text.starts_with(start)),
        "{texts:#?}"
    );
    folder.succeed(&["check", "run.tare", "--require", "frames.p95_ms <= 10"]);
}

#[test]
fn a_comparison_judges_the_start_up_apart() {
    let comparison =
        compare(|run| Launch::new(300 + run, 8000), |run| Launch::new(900 + run, 8600));
    let worse = comparison["figures"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|change| change["verdict"] == "worse");
    assert_eq!(Vec::from_iter(worse.map(|change| &change["figure"])), ["frames.startup_s"]);
    assert_eq!(comparison["verdict"], "worse");
}

#[test]
fn a_wait_before_the_first_frame_is_a_launched_apps_start_up_and_else_in_no_figure() {
    let verdict = |is_attached, [base_ms, new_ms]: [u64; 2]| {
        let waiting = |wait_ms| Launch { is_attached, wait_ms, ..Launch::new(10, wait_ms + 8000) };
        compare(|run| waiting(base_ms + run), |run| waiting(new_ms + run))["verdict"].clone()
    };
    // A summary takes a wait of under a second for start-up, and a longer one for idle time.
    assert_eq!(
        json!([verdict(false, [900, 1500]), verdict(false, [1500, 900])]),
        json!(["worse", "better"])
    );
    for waits_ms in [[2000, 5000], [5000, 2000]] {
        assert_eq!(verdict(true, waits_ms), "not_distinguishable");
    }
}

#[test]
fn the_first_frame_is_not_judged_in_a_span_that_starts_later() {
    let folder = Folder::new();
    for run in 0..3 {
        for (side, wait_ms) in [("base", 1500), ("new", 2100)] {
            Launch { wait_ms: wait_ms + run, ..Launch::new(10, 10_000) }
                .write(&folder, &format!("{side}{run}"));
        }
    }
    let words = "compare --json --from 2s base0 base1 base2 --with new0 new1 new2";
    let comparison = folder.succeed(&Vec::from_iter(words.split(' '))).stdout;
    let figures = serde_json::from_str::<Value>(&comparison).unwrap()["figures"].to_string();
    assert!(figures.contains("frames.fps") && !figures.contains("frames.first_s"), "{figures}");
}

#[test]
fn a_run_that_ended_early_is_no_pass() {
    let folder = Folder::new();
    let interrupted = Launch { cause: EndCause::Interrupted, ..Launch::new(10, 2000) };
    interrupted.write(&folder, "stopped.tare");
    Launch { duration_limit_ms: Some(60_000), ..interrupted }.write(&folder, "cut.tare");
    let check = |file, flags: &[&str]| {
        folder.run(&[&["check", file, "--require", "frames.p95_ms <= 10"], flags].concat())
    };
    check("stopped.tare", &[]).succeeds();
    check("cut.tare", &[]).fails_verdict("was to last 60 s, was interrupted at 2.0 s");
    check("cut.tare", &["--to", "1s"]).succeeds();

    let quit =
        compare(|run| Launch::new(10, 8000 + 10 * run), |run| Launch::new(10, 3000 + 10 * run));
    assert!(
        quit["verdict"] == "unknown"
            && quit["reasons"][0].as_str().unwrap().contains("ended early"),
        "{quit}"
    );
}

/// The names, counts and longest frames of a log's streams. Each part has its address, its start and its frames of 10 ms.
fn streams_of(parts: &[(&str, u32, u32)]) -> Value {
    let rows = parts.iter().flat_map(|(address, from_ms, count)| {
        (1..=*count).map(move |frame| (from_ms + 10 * frame, address))
    });
    let mut rows = Vec::from_iter(rows);
    rows.sort();
    let rows = String::from_iter(
        rows.iter().map(|(at_ms, address)| format!("game,7,{address},{at_ms}.0,10\n")),
    );
    let folder = Folder::new();
    fs::write(
        folder.path("log"),
        format!("Application,ProcessID,SwapChainAddress,TimeInMs,MsBetweenPresents\n{rows}"),
    )
    .unwrap();
    let summary = folder.summary("log");
    let streams = summary["frames"].as_array().unwrap().iter();
    streams
        .map(|stream| {
            json!([stream["stream"], stream["count"], stream["max_ms"].as_f64().unwrap().round()])
        })
        .collect()
}

#[test]
fn a_swapchain_that_replaces_another_continues_its_stream() {
    let replaced = [("0xA", 0, 300), ("0xB", 3400, 200), ("0xA", 5500, 200), ("0xC", 7500, 5)];
    assert_eq!(streams_of(&replaced), json!([["game 7 0xA", 705, 410.0]]));
    for second in [("0xB", 1005, 100), ("0x0", 3400, 100)] {
        let name = format!("game 7 {}", second.0);
        assert_eq!(
            streams_of(&[("0xA", 0, 300), second]),
            json!([["game 7 0xA", 300, 10.0], [name, 100, 10.0]])
        );
    }
}
