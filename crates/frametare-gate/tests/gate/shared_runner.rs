//! How often `compare --fail-if-worse` fails on a noisy machine, for runs whose truth is known.

use fastrand::Rng;
use frametare_gate::{Direction, Run, compare};

use crate::compare::{frame_times_ms, run_of};

const POOL_RUNS: usize = 300;
const TRIALS: u32 = 1000;

/// The run's first 10 s, had it been so much slower, and had it frozen for so long at a third of its frames.
fn run(times_ms: &[f64], slowdown: f64, freeze_ms: f64) -> Run {
    let freeze = |index| if index == times_ms.len() / 3 { freeze_ms } else { 0.0 };
    let mut elapsed_ms = 0.0;
    let times =
        times_ms.iter().cycle().enumerate().map(|(index, ms)| slowdown * ms + freeze(index));
    run_of(times.take_while(|ms| {
        elapsed_ms += ms;
        elapsed_ms - ms < 10_000.0
    }))
}

struct Pools(Vec<Vec<f64>>);

impl Pools {
    fn new(random: &mut Rng) -> Self {
        Self((0..POOL_RUNS).map(|_| frame_times_ms(random, 800)).collect())
    }

    fn of(&self, slowdown: f64, freeze_ms: f64) -> Vec<Run> {
        self.0.iter().map(|times_ms| run(times_ms, slowdown, freeze_ms)).collect()
    }
}

fn fails(base: &[&Run], new: &[&Run]) -> bool {
    matches!(compare(base, new).verdict, Direction::Worse | Direction::Unknown)
}

/// So many different places in a pool.
fn places(count: usize, random: &mut Rng) -> Vec<usize> {
    let mut places = random.choose_multiple(0..POOL_RUNS, count);
    random.shuffle(&mut places);
    places
}

/// Each side has a pool for each of its runs.
fn failure_pct(base: &[&Vec<Run>], new: &[&Vec<Run>], random: &mut Rng) -> f64 {
    let trial = |_: &u32| {
        let places = places(base.len() + new.len(), random);
        let runs =
            Vec::from_iter(base.iter().chain(new).zip(places).map(|(pool, place)| &pool[place]));
        fails(&runs[..base.len()], &runs[base.len()..])
    };
    100.0 * (0..TRIALS).filter(trial).count() as f64 / f64::from(TRIALS)
}

#[test]
fn one_slow_run_neither_fails_equal_builds_nor_hides_a_change() {
    let random = &mut Rng::with_seed(28);
    let pools = Pools::new(random);
    let [equal, plus_5, plus_10, plus_30, plus_35] =
        &[1.0, 1.05, 1.1, 1.3, 1.35].map(|slowdown| pools.of(slowdown, 0.0));
    let frozen = &pools.of(1.0, 900.0);
    let mut cases = vec![
        (
            "one new run 35% slow",
            vec![equal; 5],
            vec![equal, equal, plus_35, equal, equal],
            0.0..=10.0,
        ),
        ("5% slower", vec![equal; 5], vec![plus_5; 5], 80.0..=100.0),
        (
            "one base run 30% slow",
            vec![equal, plus_30, equal, equal, equal],
            vec![plus_10; 5],
            80.0..=100.0,
        ),
        ("3 of 5 frozen", vec![equal; 5], vec![frozen, frozen, frozen, equal, equal], 95.0..=100.0),
    ];
    for (base, new) in [(5, 5), (1, 1), (1, 5), (5, 1), (2, 2), (3, 3), (2, 8), (8, 3), (10, 10)] {
        cases.push(("equal", vec![equal; base], vec![equal; new], 0.0..=5.0));
    }
    let misses = cases.into_iter().filter(|(name, base, new, allowed_pct)| {
        let pct = failure_pct(base, new, random);
        println!("{name}, {} against {}: {pct}%", base.len(), new.len());
        !allowed_pct.contains(&pct)
    });
    assert_eq!(misses.count(), 0);
}

#[test]
fn making_a_new_run_worse_never_turns_a_failure_into_a_pass() {
    let random = &mut Rng::with_seed(29);
    let pools = Pools::new(random);
    let [equal, slower] = [1.0, 1.05].map(|slowdown| pools.of(slowdown, 0.0));
    let harmed = [(1.05, 300.0), (1.05, 900.0), (1.1, 0.0), (1.4, 0.0)]
        .map(|(slowdown, freeze_ms)| pools.of(slowdown, freeze_ms));
    let (mut failures, mut passes_after_harm) = (0, 0);
    for _ in 0..300 {
        let places = places(10, random);
        let base = Vec::from_iter(places[..5].iter().map(|place| &equal[*place]));
        let mut new = Vec::from_iter(places[5..].iter().map(|place| &slower[*place]));
        if fails(&base, &new) {
            failures += 1;
            for pool in &harmed {
                new[0] = &pool[places[5]];
                passes_after_harm += u32::from(!fails(&base, &new));
            }
        }
    }
    assert!(
        failures > 200 && passes_after_harm == 0,
        "{passes_after_harm} after {failures} failures"
    );
}
