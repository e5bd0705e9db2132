//! `frametare history` on builds that crash, hang or stall.

use std::{fs, sync::Arc};

use frametare_core::{
    EndCause, Ending, Event, Frame, Info, Marker, Origin, Sample, Stream, Timing,
    catalogue::PROCESS_CPU,
};
use serde_json::{Value, json};
use test_support::recordings::ms;

use crate::support::{Folder, Outcome};

const BUILDS: u64 = 12;

#[derive(Clone, Copy)]
enum Fate {
    Sound,
    Slow,
    /// It draws, and then uses no CPU, from this millisecond on.
    Hangs(u64),
    Stalls,
    Crashes,
    Damaged,
}

/// Ten seconds of frames, and of CPU that falls with the frame rate. The marker `play` is at 1 s.
fn write_run(folder: &Folder, build: u64, fate: Fate) -> String {
    let (time_ms, until_ms) = match fate {
        Fate::Slow => (30, 10_000),
        Fate::Hangs(at_ms) => (20, at_ms),
        Fate::Crashes => (10, 500),
        _ => (20, 10_000),
    };
    let stream = Arc::new(Stream::new("main", Timing::BetweenPresents));
    let (mut events, mut at_ms) = (Vec::new(), build);
    while at_ms + time_ms < until_ms {
        let time_ms =
            if matches!(fate, Fate::Stalls) && events.len() == 200 { 180 } else { time_ms };
        at_ms += time_ms;
        let frame = Frame { at: ms(at_ms), time: Some(ms(time_ms)), ..Frame::default() };
        events.push(Event::Frame(stream.clone(), frame, Vec::new()));
    }
    let length_ms = if matches!(fate, Fate::Crashes) { until_ms } else { 10_000 };
    events.extend((0..length_ms / 1000).map(|slot| {
        let cpu = if 1000 * slot < until_ms { 1000.0 / time_ms as f64 } else { 0.0 };
        Event::Sample(
            PROCESS_CPU.into(),
            Sample::polled(ms(1000 * slot + 500), 1, slot as i64, cpu),
        )
    }));
    if length_ms > 1000 {
        events.push(Event::Marker(Marker { at: ms(1000), name: "play".into() }));
    }
    let details =
        [("started_unix_ns", format!("{}000000000", 60 * (build + 1))), ("hooks", "opengl".into())];
    let info = Info {
        details: details.map(|(key, value)| (key.into(), value)).into(),
        ..Info::new(Origin::Simulator)
    };
    let name = format!("b{build}");
    folder.write_with_info(&name, &info, ms(length_ms), events);
    match fate {
        Fate::Crashes => folder
            .reseal(&name, |run| run.outline.ending = Some(Ending::new(EndCause::CommandFailed))),
        Fate::Damaged => fs::write(folder.path(&name), "?").unwrap(),
        _ => {}
    }
    name
}

fn history(fate_of: impl Fn(u64) -> Fate, flags: &[&str]) -> Outcome {
    let folder = Folder::new();
    let files = (0..BUILDS).map(|build| write_run(&folder, build, fate_of(build)));
    Outcome::capture(folder.command(&["history", "--order", "tag"]).args(files).args(flags))
}

fn changes(fate_of: impl Fn(u64) -> Fate, flags: &[&str]) -> Vec<Value> {
    let outcome = history(fate_of, &[&["--json"], flags].concat());
    let history: Value = serde_json::from_str(&outcome.stdout).expect(&outcome.stderr);
    history["changes"].as_array().unwrap().clone()
}

#[track_caller]
fn assert_only_worse_at(build: &str, figure: &str, changes: &[Value]) {
    let is_worse_there = |change: &Value| change["at"] == build && change["verdict"] == "worse";
    assert!(
        changes.iter().all(is_worse_there)
            && changes.iter().any(|change| change["figure"] == figure),
        "expected {figure} at {build} in {changes:#?}"
    );
}

#[test]
fn builds_that_begin_to_hang_stall_crash_or_slow_down_are_worse_and_never_better() {
    for (fate, figure) in [
        (Fate::Hangs(7000), "crashed_or_hung_pct"),
        (Fate::Hangs(2000), "crashed_or_hung_pct"),
        (Fate::Hangs(0), "crashed_or_hung_pct"),
        (Fate::Stalls, "frames.max_ms"),
        (Fate::Crashes, "crashed_or_hung_pct"),
        (Fate::Slow, "steps[play].frames.mean_ms"),
    ] {
        for first in [4, 9] {
            let changes = changes(|build| if build < first { Fate::Sound } else { fate }, &[]);
            assert_only_worse_at(&format!("b{first}"), figure, &changes);
        }
    }
}

#[test]
fn a_crash_of_the_newest_build_is_a_change_even_before_the_marker_of_from() {
    let fate_of = |build| if build < 11 { Fate::Sound } else { Fate::Crashes };
    assert_only_worse_at("b11", "crashed_or_hung_pct", &changes(fate_of, &["--from", "play"]));
    let text = history(fate_of, &[]).stdout;
    assert!(text.contains("From b11 on, 1 of 1 runs"), "{text}");
}

#[test]
fn one_crash_long_ago_is_no_change_and_hides_none() {
    assert_eq!(
        json!(changes(|build| if build == 5 { Fate::Crashes } else { Fate::Sound }, &[])),
        json!([])
    );
    let fate_of = |build| match build {
        10 => Fate::Crashes,
        11 => Fate::Slow,
        _ => Fate::Sound,
    };
    let changes = changes(fate_of, &[]);
    assert_only_worse_at("b11", "frames.mean_ms", &changes);
    assert_eq!(changes[0]["could_also_be"], json!(["b10"]));
}

#[test]
fn a_left_out_build_that_could_be_the_one_is_named() {
    let fate_of = |build| match build {
        2 | 6 => Fate::Damaged,
        7.. => Fate::Slow,
        _ => Fate::Sound,
    };
    assert_eq!(changes(fate_of, &[])[0]["could_also_be"], json!(["b6"]));
    let outcome = history(fate_of, &[]);
    outcome.succeeds_saying("the change at b7 may have come earlier, with b6,");
    assert!(outcome.stdout.contains("b7 (or b6)"), "{}", outcome.stdout);
}

#[test]
fn a_stream_or_a_marker_that_no_run_has_is_an_error() {
    let sound = |_| Fate::Sound;
    history(sound, &["--stream", "mian"]).fails(2, r#"a stream "mian"; --stream can be "main""#);
    history(sound, &["--stream", "main"]).succeeds();
    history(sound, &["--from", "paly"]).fails(2, "no run has the span");
    history(|_| Fate::Damaged, &[]).fails(2, "no run can be used");
}
