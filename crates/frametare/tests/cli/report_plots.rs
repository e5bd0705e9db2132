//! Pages whose plots and comparisons could mislead. `tests/browser` reads them.

use std::{fs, sync::Arc, time::Duration};

use frametare_core::*;
use test_support::recordings::{frames, ms, samples};

use crate::{report::browse, support::Folder};

/// A PresentMon log of each program's frame times. One of over 5 s is a hole.
fn write_log(folder: &Folder, name: &str, programs: &[(&str, Vec<u64>)]) {
    let mut log = String::from("Application,ProcessID,TimeInSeconds,MsBetweenPresents\n");
    for (pid, (program, times_ms)) in (1..).zip(programs) {
        let mut at_ms = 0;
        for time_ms in times_ms {
            at_ms += time_ms;
            let shown_ms = if *time_ms > 5000 { 10 } else { *time_ms };
            log += &format!("{program},{pid},{:.3},{shown_ms}\n", at_ms as f64 / 1e3);
        }
    }
    fs::write(folder.path(name), log).unwrap();
}

/// Frames of 604 ms from 2 s and of 479 ms from 4.6 s, and a hole from 7 s to 16 s, beside a steady run.
fn holed() -> Folder {
    let (folder, steady) = (Folder::new(), [10; 200]);
    let times_ms = [&steady[..], &[604], &steady, &[479], &steady, &[9000], &steady].concat();
    write_log(&folder, "holed.csv", &[("game", times_ms)]);
    write_log(&folder, "steady.csv", &[("game", vec![20; 904])]);
    folder.succeed(&["report", "holed.csv", "steady.csv", "-o", "page.html"]);
    folder
}

#[test]
fn a_frame_is_a_step_over_its_own_time_and_a_hole_is_one_runs() {
    browse(&holed(), "longFramesAndHoles");
}

#[test]
fn zooming_keeps_the_hitch_the_address_keeps_the_zoom_and_keys_read_values() {
    browse(&holed(), "findingTheHitch");
}

#[test]
fn each_state_of_the_timeline_has_its_own_look_and_its_reason() {
    let stream = Arc::new(Stream {
        idle_evidence: IdleEvidence::Observed,
        pid: Some(1),
        ..Stream::new("main", Timing::BetweenPresentsLessRests)
    });
    let frame = |at_ms, time_ms| {
        let time = Some(ms(time_ms));
        Event::Frame(
            stream.clone(),
            Frame { at: ms(at_ms), time, requested: time, ..Frame::default() },
            vec![],
        )
    };
    let second_after = |start_ms: u64| (1..=100).map(move |index| frame(start_ms + 10 * index, 10));
    let events = second_after(1000)
        .chain([Event::Rest(stream.clone(), ms(2000)..ms(5000))])
        .chain(second_after(5000))
        .chain([frame(9000, 3000)])
        .chain(second_after(9000))
        .chain([Event::ProcessEnd(ProcessEnd { at: ms(10_000), pid: 1, exit: Exit::Status(0) })]);
    let folder = Folder::new();
    folder.write_recording("run.tare", Origin::Simulator, ms(11_000), events);
    folder.succeed(&["report", "run.tare", "-o", "page.html"]);
    browse(&folder, "states");
}

#[test]
fn a_worst_frame_its_plot_and_its_stack_are_in_view_together() {
    let stream = Arc::new(Stream { pid: Some(1), ..Stream::new("main", Timing::BetweenPresents) });
    let stack = Vec::from_iter((0..12).map(|depth| {
        let (function, location) = (format!("function_{depth}"), Some(format!("game.c:{depth}")));
        Arc::new(StackFrame { function, module: "game".into(), location, is_own: true })
    }));
    let (mut events, mut at) = (samples(catalogue::PROCESS_CPU, &[30.0; 10]), Duration::ZERO);
    for index in 1..900 {
        let time = ms(if index % 300 == 200 { 400 - index / 10 } else { 10 });
        for sample_ms in (30..time.as_millis() as u64).step_by(10) {
            let (sampled, overdue_since, stack) = (at + ms(sample_ms), at + ms(20), stack.clone());
            let sample = StackSample {
                at: sampled,
                weight: ms(10),
                overdue_since,
                pid: 1,
                thread: 1,
                stack,
                ..StackSample::default()
            };
            events.push(Event::Stack(sample.into()));
        }
        at += time;
        events.push(Event::Frame(
            stream.clone(),
            Frame { at, time: Some(time), ..Frame::default() },
            vec![],
        ));
    }
    let folder = Folder::new();
    folder.write_recording("run.tare", Origin::Simulator, at, events);
    folder.succeed(&["report", "run.tare", "-o", "page.html"]);
    browse(&folder, "worstFrames");
}

#[test]
fn ten_logs_of_several_programs_are_ten_lines_in_ten_colours() {
    let folder = Folder::new();
    let names = Vec::from_iter((0..10).map(|run| format!("{run}.csv")));
    for (run, name) in (0..).zip(&names) {
        write_log(
            &folder,
            name,
            &[("game", vec![10 + run; 2000 / (10 + run as usize)]), ("dwm", vec![25; 80])],
        );
    }
    let names = Vec::from_iter(names.iter().map(String::as_str));
    folder.succeed(&[&["report", "-o", "page.html"], &names[..]].concat());
    browse(&folder, "manyRuns");
}

#[test]
fn every_worst_frame_is_of_a_stream_that_has_a_plot() {
    let events = (0..12).flat_map(|window: u64| {
        let times_ms =
            [&vec![10; 100 - window as usize][..], &[390 + 10 * window], &[10; 50]].concat();
        frames(&format!("window {window}"), &times_ms)
    });
    let folder = Folder::new();
    folder.write_recording("run.tare", Origin::Simulator, ms(2000), events);
    folder.succeed(&["report", "run.tare", "-o", "page.html"]);
    browse(&folder, "manyStreams");
}

#[test]
fn a_spike_in_a_thinned_line_is_as_wide_as_its_frame() {
    let folder = Folder::new();
    let times_ms = [vec![4; 25_003], vec![200], vec![4; 175_000]].concat();
    write_log(&folder, "long.csv", &[("game", times_ms)]);
    folder.succeed(&["report", "long.csv", "-o", "page.html"]);
    browse(&folder, "thinnedSpike");
}

/// The page of some logs, each with one frame time for so many frames, or of `None` for `--with`.
fn page_of(logs: &[Option<(u64, usize)>]) -> String {
    let folder = Folder::new();
    let words = (0..).zip(logs).map(|(number, log)| match log {
        None => "--with".into(),
        Some((time_ms, count)) => {
            let times_ms = [vec![*time_ms; *count], vec![*time_ms + 1; number]].concat();
            write_log(&folder, &format!("{number}.csv"), &[("game", times_ms)]);
            format!("{number}.csv")
        }
    });
    let words = Vec::from_iter(words);
    let words = Vec::from_iter(words.iter().map(String::as_str));
    folder.succeed(&[&["report", "-o", "page.html"], &words[..]].concat());
    fs::read_to_string(folder.path("page.html")).unwrap()
}

#[test]
fn a_slow_run_among_several_gets_no_all_clear() {
    let page = page_of(&[Some((16, 100)), Some((80, 100))]);
    assert!(page.contains(">1 of 2 runs is not shown to be smooth<"));
    assert!(page.contains("1.csv:</strong> No hitches, but slow"));
}

#[test]
fn sides_that_cannot_be_compared_have_no_green_figure() {
    let [base, short] = [Some((16, 1000)), Some((12, 500))];
    let page = page_of(&[base, base, base, None, short, short, short]);
    assert!(page.contains("The sides cannot be compared") && page.contains(", not comparable<"));
    assert!(!page.contains(", better<"));
}

/// Compares five runs with five. `further` gives a run's other events, by whether it is new and by its number.
fn compared(further: impl Fn(bool, u64) -> Vec<Event>) -> Folder {
    let folder = Folder::new();
    for (side, run) in
        ["base", "new"].into_iter().flat_map(|side| (0..5).map(move |run| (side, run)))
    {
        let events = [
            frames("main", &[&[10; 999][..], &[8 + run % 2]].concat()),
            further(side == "new", run),
        ]
        .concat();
        folder.write_recording(&format!("{side}{run}"), Origin::Simulator, ms(10_000), events);
    }
    let command =
        "report base0 base1 base2 base3 base4 --with new0 new1 new2 new3 new4 -o page.html";
    folder.succeed(&Vec::from_iter(command.split(' ')));
    folder
}

#[test]
fn stalls_that_the_base_did_not_have_lead_a_comparison() {
    let folder = compared(|is_new, run| {
        let watches = (0..=20).map(|half| {
            Event::StallWatch(StallWatch { at: ms(500 * half), threshold: ms(100) }, None)
        });
        let stalls = (1..4).filter(|_| is_new).map(|second| {
            Event::Stall(Stall { at: ms(1000 * second), length: ms(200 + run), cause: Cause::Cpu })
        });
        watches.chain(stalls).collect()
    });
    browse(&folder, "addedStalls");
}

#[test]
fn a_figure_that_may_be_worse_by_chance_is_not_red_and_says_so() {
    let folder = compared(|is_new, run| {
        let noise = 4.0 * run as f64;
        let others = [catalogue::PROCESS_GPU, catalogue::PROCESS_MEMORY]
            .map(|metric| samples(metric, &[50.0 + noise; 10]));
        [
            samples(catalogue::PROCESS_CPU, &[50.0 + noise + if is_new { 10.0 } else { 0.0 }; 10]),
            others.concat(),
        ]
        .concat()
    });
    browse(&folder, "chance");
}
