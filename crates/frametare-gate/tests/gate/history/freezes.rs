//! Histories in which some builds freeze, quit early or are far slower.

use std::{
    sync::Arc,
    time::{Duration, SystemTime},
};

use fastrand::Rng;
use frametare_core::{Event, Frame, Info, MemoryRows, Origin, Stream, Timing};
use frametare_gate::{Direction, History, HistoryEntry, Scope, history};

use crate::compare::normal;

#[derive(Clone, Copy)]
struct Build {
    frame_ms: f64,
    frames: usize,
    freeze_ms: f64,
}

const SOUND: Build = Build { frame_ms: 12.0, frames: 830, freeze_ms: 0.0 };
const FROZEN: Build = Build { freeze_ms: 3000.0, ..SOUND };

/// Ten seeded histories of so many builds.
fn histories(builds: u64, build_at: impl Fn(u64) -> Build) -> impl Iterator<Item = History> {
    let entry = move |place: u64, random: &mut Rng| {
        let build = build_at(place);
        let level_ms = build.frame_ms * (0.02 * normal(random)).exp();
        let stream = Arc::new(Stream::new("main", Timing::BetweenPresents));
        let mut at = Duration::ZERO;
        let frames = Vec::from_iter((0..build.frames).map(|frame| {
            let freeze_ms = if frame == 200 { build.freeze_ms } else { 0.0 };
            let time_ms = level_ms * (0.08 * normal(random)).exp() + freeze_ms;
            let time = Duration::from_secs_f64(time_ms / 1e3);
            at += time;
            let frame = Frame { at, time: Some(time), ..Frame::default() };
            Event::Frame(stream.clone(), frame, Vec::new())
        }));
        let mut recording = MemoryRows::from_events(Info::new(Origin::Simulator), at, frames);
        let started = SystemTime::UNIX_EPOCH + Duration::from_secs(100 * place);
        HistoryEntry::read(&place.to_string(), &mut recording, &Scope::default(), None, started)
            .unwrap()
    };
    (0..10).map(move |seed| {
        let random = &mut Rng::with_seed(seed);
        history((0..builds).map(|place| entry(place, random)).collect())
    })
}

fn worse_at<'a>(history: &'a History, figure: &str) -> Vec<&'a str> {
    let changes = history.changes.iter().filter(|change| change.figure == figure);
    changes.filter(|change| change.verdict == Direction::Worse).map(|change| &*change.at).collect()
}

#[test]
fn an_old_freeze_does_not_hide_those_of_the_last_builds() {
    for history in histories(12, |place| if matches!(place, 2 | 10..) { FROZEN } else { SOUND }) {
        assert_eq!(worse_at(&history, "frames.max_gap_s"), ["10"], "{history}");
    }
}

#[test]
fn builds_that_begin_to_freeze_half_of_the_time_are_a_change() {
    for first in [12, 13] {
        let freezes = |place| place >= first && place % 2 == first % 2;
        for history in histories(24, |place| if freezes(place) { FROZEN } else { SOUND }) {
            assert_eq!(worse_at(&history, "frames.max_gap_s"), [first.to_string()], "{history}");
        }
    }
    for history in histories(24, |place| if place % 2 == 1 { FROZEN } else { SOUND }) {
        assert!(worse_at(&history, "frames.max_gap_s").is_empty(), "{history}");
    }
}

#[test]
fn a_freeze_of_the_newest_build_is_named() {
    for history in histories(12, |place| if matches!(place, 2 | 11) { FROZEN } else { SOUND }) {
        let warning = &history.warnings[0];
        assert!(warning.starts_with("the newest build, 11, stalled or froze for 3.0"), "{warning}");
    }
}

#[test]
fn faster_builds_that_freeze_or_quit_early_are_never_better() {
    let fast = Build { frame_ms: 7.0, frames: 1400, ..SOUND };
    let has_gain = |history: &History| {
        history.changes.iter().any(|change| change.verdict == Direction::Better)
    };
    let from_the_middle = |later| histories(12, move |place| if place < 6 { SOUND } else { later });
    assert!(from_the_middle(fast).all(|history| has_gain(&history)));
    for later in [Build { freeze_ms: 2500.0, ..fast }, Build { frames: 300, ..fast }] {
        for history in from_the_middle(later) {
            assert!(!has_gain(&history) && !history.changes.is_empty(), "{history}");
        }
    }
}

#[test]
fn a_first_run_that_quit_early_does_not_hide_builds_that_do() {
    let quit = Build { frames: 250, ..SOUND };
    for history in histories(12, |place| if matches!(place, 0 | 8..) { quit } else { SOUND }) {
        assert_eq!(worse_at(&history, "workload_pct"), ["8"], "{history}");
    }
}

#[test]
fn a_far_slower_run_does_not_hide_a_slowdown_of_the_last_builds() {
    for (first, worst) in [(9, 9), (9, 10), (9, 11), (10, 10), (10, 11)] {
        let build_at = |place| match place {
            _ if place < first => SOUND,
            _ => Build { frame_ms: if place == worst { 30.0 } else { 14.4 }, ..SOUND },
        };
        for history in histories(12, build_at) {
            assert!(!worse_at(&history, "frames.mean_ms").is_empty(), "{history}");
        }
    }
}
