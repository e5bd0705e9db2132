//! How often a bench fails on a busy machine, where it adds runs while the answer is open.

use fastrand::Rng;
use frametare_gate::{Direction, Run, compare, is_answer_open};

use crate::compare::{normal, run_of};

const RUNS: usize = 5;
const MAX_RUNS: usize = 15;
const POOL_RUNS: usize = 600;

/// Six seconds at about 20 ms. Runs differ by `spread`, and frames by 15%, with a hitch now and then.
fn pool(slowdown: f64, spread: f64, random: &mut Rng) -> Vec<Run> {
    let run = |_| {
        let level_ms = 20.0 * slowdown * (spread * normal(random)).exp();
        let mut elapsed_ms = 0.0;
        run_of(std::iter::from_fn(|| {
            let hitch_ms = if random.f64() < 0.01 { 20.0 + 40.0 * random.f64() } else { 0.0 };
            let time_ms = level_ms * (0.15 * normal(random)).exp() + hitch_ms;
            elapsed_ms += time_ms;
            (elapsed_ms < 6000.0).then_some(time_ms)
        }))
    };
    (0..POOL_RUNS).map(run).collect()
}

fn fails(base: &[&Run], new: &[&Run]) -> bool {
    matches!(compare(base, new).verdict, Direction::Worse | Direction::Unknown)
}

/// The percentage of benches that fail, and their mean number of runs a side.
fn benches(
    pools: [&[Run]; 2],
    trials: u32,
    adds_runs: fn(&[&Run], &[&Run]) -> bool,
    random: &mut Rng,
) -> (f64, f64) {
    let (mut failures, mut runs) = (0, 0);
    for _ in 0..trials {
        let mut places = random.choose_multiple(0..POOL_RUNS, 2 * MAX_RUNS);
        random.shuffle(&mut places);
        let [base, new] = [0, 1].map(|side| {
            Vec::from_iter(
                places[side * MAX_RUNS..][..MAX_RUNS].iter().map(|place| &pools[side][*place]),
            )
        });
        let count = (RUNS..MAX_RUNS)
            .find(|count| !adds_runs(&base[..*count], &new[..*count]))
            .unwrap_or(MAX_RUNS);
        failures += u32::from(fails(&base[..count], &new[..count]));
        runs += count as u32;
    }
    let result =
        (100.0 * f64::from(failures) / f64::from(trials), f64::from(runs) / f64::from(trials));
    println!("{:.1}% of {trials} fail, after {:.1} runs", result.0, result.1);
    result
}

#[test]
fn added_runs_keep_false_failures_under_five_percent() {
    let random = &mut Rng::with_seed(31);
    for spread in [0.03, 0.05, 0.1] {
        let equal = &pool(1.0, spread, random)[..];
        let (failure_pct, runs) = benches([equal; 2], 1000, is_answer_open, random);
        assert!(failure_pct <= 5.0 && runs > 6.0, "with a spread of {spread}");
    }
    // The test can tell: to go on until the verdict is bad does break the limit.
    let equal = &pool(1.0, 0.05, random)[..];
    assert!(benches([equal; 2], 1000, |base, new| !fails(base, new), random).0 > 5.0);
}

#[test]
fn added_runs_find_a_slowdown_that_noise_hid_and_a_plain_answer_gets_none() {
    let random = &mut Rng::with_seed(32);
    let [equal, slower, far_slower] =
        &[1.0, 1.07, 1.6].map(|slowdown| pool(slowdown, 0.05, random));
    assert!(benches([equal, slower], 200, |_, _| false, random).0 < 60.0);
    assert!(benches([equal, slower], 200, is_answer_open, random).0 > 85.0);
    let (failure_pct, runs) = benches([equal, far_slower], 100, is_answer_open, random);
    assert!(failure_pct == 100.0 && runs < 5.2);
    let steady = &pool(1.0, 0.005, random)[..];
    assert!(benches([steady; 2], 100, is_answer_open, random).1 < 5.2);
}
