//! `compare` on seeded runs whose truth is known.

mod odd_runs;

use std::{sync::Arc, time::Duration};

use fastrand::Rng;
use frametare_core::*;
use frametare_gate::{Change, Comparison, Direction, Run, Scope, compare};

pub fn normal(random: &mut Rng) -> f64 {
    (-2.0 * (1.0 - random.f64()).ln()).sqrt() * (std::f64::consts::TAU * random.f64()).cos()
}

/// Frames of about 12 ms. Runs differ by 2%, frames by 8%, and there is a hitch each 5 s.
pub fn frame_times_ms(random: &mut Rng, count: usize) -> Vec<f64> {
    let level_ms = 12.0 * (0.02 * normal(random)).exp();
    let mut deviation = 0.0;
    let frame = |_| {
        deviation = 0.7 * deviation + 0.057 * normal(random);
        let hitch_ms = if random.f64() < 0.0024 { 15.0 + 30.0 * random.f64() } else { 0.0 };
        level_ms * f64::exp(deviation) + hitch_ms
    };
    (0..count).map(frame).collect()
}

pub fn run_of(times_ms: impl Iterator<Item = f64>) -> Run {
    let mut at = Duration::ZERO;
    let stream = Arc::new(Stream::new("window", Timing::BetweenPresents));
    let frames = times_ms.map(|ms| {
        let time = Duration::from_secs_f64(ms / 1000.0);
        at += time;
        Event::Frame(stream.clone(), Frame { at, time: Some(time), ..Frame::default() }, Vec::new())
    });
    let frames = Vec::from_iter(frames);
    let mut recording = MemoryRows::from_events(Info::new(Origin::Desktop), at, frames);
    Run::read("run", &mut recording, &Scope::default()).unwrap()
}

/// Frames wander by 3% about the run's own level, each keeping 0.9 of the one before's deviation.
fn noisy_run(level_ms: f64, random: &mut Rng) -> Run {
    let mut deviation = normal(random);
    run_of((0..2000).map(|_| {
        deviation = 0.9 * deviation + 0.19_f64.sqrt() * normal(random);
        level_ms * (1.0 + 0.03 * deviation)
    }))
}

fn figure<'a>(comparison: &'a Comparison, name: &str) -> &'a Change {
    comparison.figures.iter().find(|change| change.figure == name).unwrap()
}

/// The share of pairs in which each figure, and then the whole, gets one of these verdicts.
fn shares(
    pools: [&[Run]; 2],
    runs: [usize; 2],
    verdicts: &[Direction],
    random: &mut Rng,
) -> [f64; 4] {
    const PAIRS: u32 = 5000;
    let mut counts = [0; 4];
    for _ in 0..PAIRS {
        let mut taken = Vec::new();
        let [base, new] = [0, 1].map(|side| {
            let places = std::iter::repeat_with(|| random.usize(..pools[side].len()));
            let fresh = places.filter(|place| {
                !taken.contains(place) && {
                    taken.push(*place);
                    true
                }
            });
            fresh.take(runs[side]).map(|place| &pools[side][place]).collect::<Vec<_>>()
        });
        let comparison = compare(&base, &new);
        let [mean, fps, p95] = ["frames.mean_ms", "frames.fps", "frames.p95_ms"]
            .map(|name| figure(&comparison, name).verdict);
        for (count, verdict) in counts.iter_mut().zip([mean, fps, p95, comparison.verdict]) {
            *count += u32::from(verdicts.contains(&verdict));
        }
    }
    counts.map(|count| f64::from(count) / f64::from(PAIRS))
}

#[test]
fn false_alarms_are_rare_and_a_slowdown_of_5_percent_is_found() {
    let random = &mut Rng::with_seed(6);
    let [equal, slow] = [16.0, 16.8].map(|level_ms| {
        (0..2000)
            .map(|_| noisy_run(level_ms * (1.0 + 0.02 * normal(random)), random))
            .collect::<Vec<_>>()
    });
    for runs in [[5, 5], [3, 8], [5, 1], [1, 1]] {
        let alarms = shares([&equal, &equal], runs, &[Direction::Worse, Direction::Better], random);
        println!("{runs:?}: false alarms {alarms:?}");
        assert!(
            alarms.iter().all(|share| *share <= 0.06) && alarms[3] <= 0.05,
            "{runs:?}: {alarms:?}"
        );
    }
    let found = shares([&equal, &slow], [5, 5], &[Direction::Worse], random);
    println!("found {found:?}");
    assert!(found[..2].iter().all(|share| *share >= 0.9) && found[3] >= 0.85, "{found:?}");
}

#[test]
fn the_interval_is_students() {
    let [base, new] = [[10.0, 11.0, 12.0], [14.0, 15.0, 16.0]]
        .map(|levels| levels.map(|ms| run_of([ms; 9].into_iter())));
    let comparison = compare(&base.each_ref(), &new.each_ref());
    let mean = figure(&comparison, "frames.mean_ms");
    // t is 2.7764 with 4 degrees of freedom, and the standard error is the root of 2/3.
    let (low, high) = mean.interval.unwrap();
    assert!((low - 1.733).abs() < 0.001 && (high - 6.267).abs() < 0.001, "{mean:?}");
    assert_eq!((mean.base, mean.new, mean.verdict), (Some(11.0), Some(15.0), Direction::Worse));
    assert_eq!(
        figure(&compare(&new.each_ref(), &base.each_ref()), "frames.fps").verdict,
        Direction::Better
    );
}

#[test]
fn one_run_a_side_shows_a_large_change_and_says_what_it_cannot() {
    let random = &mut Rng::with_seed(7);
    let [base, near, double] = [16.0, 16.8, 32.0].map(|level_ms| noisy_run(level_ms, random));
    assert_eq!(compare(&[&base], &[&double]).verdict, Direction::Worse);
    let near = compare(&[&base], &[&near]);
    assert!(near.verdict == Direction::NotDistinguishable && near.notes[0].contains("cannot show"));

    let short = run_of([32.0; 100].into_iter());
    assert_eq!(compare(&[&base], &[&short]).verdict, Direction::Unknown);
    let copies = compare(&[&base; 5], &[&double, &double.clone()]);
    assert_eq!((copies.base.len(), copies.new.len(), copies.warnings.len()), (1, 1, 5));
}
