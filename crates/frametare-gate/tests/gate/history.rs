//! How often a history finds a step in noisy builds, and how often it finds one that is not there.

mod freezes;

use std::{
    sync::Arc,
    time::{Duration, SystemTime},
};

use frametare_core::{
    Event, Frame, Info, MemoryRows, Origin, Sample, Stream, Timing,
    catalogue::{PROCESS_CPU, PROCESS_MEMORY},
};
use frametare_gate::{Direction, History, HistoryEntry, Scope, history};

use crate::compare::normal;

const BUILDS: u64 = 30;
const NOISE: f64 = 0.02;
const SERIES: usize = 1000;

/// Frames, CPU and memory each have their own noise from run to run, and frames more from one to the next.
fn run(build: u64, slowdown: f64, random: &mut fastrand::Rng) -> HistoryEntry {
    let [mean_ms, cpu, memory] =
        [16.0 * slowdown, 40.0, 2e8].map(|usual| usual * (1.0 + NOISE * normal(random)));
    let stream = Arc::new(Stream::new("main", Timing::BetweenPresents));
    let (mut at, length) = (Duration::ZERO, Duration::from_secs(3));
    let frames = std::iter::from_fn(|| {
        let time = Duration::from_secs_f64(mean_ms * (1.0 + 0.05 * normal(random)) / 1e3);
        at += time;
        (at < length).then(|| {
            Event::Frame(
                stream.clone(),
                Frame { at, time: Some(time), ..Frame::default() },
                Vec::new(),
            )
        })
    });
    let samples = (0..3_u8).flat_map(|slot| {
        let at = Duration::from_millis(1000 * u64::from(slot) + 500);
        [(PROCESS_CPU, cpu), (PROCESS_MEMORY, memory)].map(|(metric, value)| {
            Event::Sample(metric.into(), Sample::polled(at, 1, slot.into(), value))
        })
    });
    let mut recording =
        MemoryRows::from_events(Info::new(Origin::Simulator), length, samples.chain(frames));
    let started = SystemTime::UNIX_EPOCH + Duration::from_secs(build);
    HistoryEntry::read(&build.to_string(), &mut recording, &Scope::default(), None, started)
        .unwrap()
}

fn series(step_at: u64, random: &mut fastrand::Rng) -> History {
    let found = history(
        (0..BUILDS)
            .map(|build| run(build, if build < step_at { 1.0 } else { 1.1 }, random))
            .collect(),
    );
    assert!(found.left_out.is_empty() && found.trends.len() > 9, "{found}");
    found
}

#[test]
fn a_step_of_a_tenth_is_put_on_the_right_build_nine_times_in_ten() {
    let random = &mut fastrand::Rng::with_seed(1);
    let right = (0..SERIES).filter(|_| {
        let step_at = random.u64(2..=BUILDS - 2);
        let changes =
            series(step_at, random).changes.into_iter().filter(|it| it.figure == "frames.mean_ms");
        Vec::from_iter(changes.map(|it| (it.at, it.verdict)))
            == [(step_at.to_string(), Direction::Worse)]
    });
    let right = right.count();
    println!("{right} of {SERIES}");
    assert!(10 * right >= 9 * SERIES, "{right} of {SERIES}");
}

#[test]
fn at_most_one_level_series_in_twenty_has_a_change_in_any_figure() {
    let random = &mut fastrand::Rng::with_seed(2);
    let alarms = (0..SERIES).filter(|_| !series(BUILDS, random).changes.is_empty()).count();
    println!("{alarms} of {SERIES}");
    assert!(20 * alarms <= SERIES, "{alarms} of {SERIES}");
}
