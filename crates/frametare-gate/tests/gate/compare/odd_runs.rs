//! `compare` where some runs of a side are unlike the others, for any numbers of runs.

use fastrand::Rng;
use frametare_gate::{Comparison, Direction, Run, compare};

use super::{frame_times_ms, run_of};

const POOL_RUNS: usize = 300;

/// Runs that are each like the one at their place in every other pool, but for `harm`.
fn pool(frames: usize, harm: impl Fn(usize, f64) -> f64) -> Vec<Run> {
    let random = &mut Rng::with_seed(41);
    let run = |_| {
        let times_ms = frame_times_ms(random, 830).into_iter().take(frames);
        run_of(times_ms.enumerate().map(|(frame, ms)| harm(frame, ms)))
    };
    (0..POOL_RUNS).map(run).collect()
}

fn slower(factor: f64) -> Vec<Run> {
    pool(830, |_, ms| factor * ms)
}

fn stalled(factor: f64, stall_ms: f64) -> Vec<Run> {
    pool(830, |frame, ms| factor * ms + if frame == 400 { stall_ms } else { 0.0 })
}

/// Each side has a pool for each of its runs.
fn compared(base: &[&Vec<Run>], new: &[&Vec<Run>], seed: u64) -> Comparison {
    let random = &mut Rng::with_seed(seed);
    let mut places = random.choose_multiple(0..POOL_RUNS, base.len() + new.len());
    random.shuffle(&mut places);
    let runs = Vec::from_iter(base.iter().chain(new).zip(places).map(|(pool, place)| &pool[place]));
    compare(&runs[..base.len()], &runs[base.len()..])
}

fn fails(base: &[&Vec<Run>], new: &[&Vec<Run>], seed: u64) -> bool {
    matches!(compared(base, new, seed).verdict, Direction::Worse | Direction::Unknown)
}

fn run_counts() -> impl Iterator<Item = (usize, usize)> {
    let few = (1..=5).flat_map(|base| (1..=5).map(move |new| (base, new)));
    few.chain([(2, 8), (3, 8), (8, 3), (1, 10), (10, 1)])
}

#[test]
fn equal_sides_of_any_sizes_fail_at_most_one_time_in_twenty() {
    let equal = &slower(1.0);
    let misses = run_counts().filter(|(base, new)| {
        let failures =
            (0..1000).filter(|seed| fails(&vec![equal; *base], &vec![equal; *new], *seed));
        let pct = failures.count() as f64 / 10.0;
        println!("equal, {base} against {new}: {pct}%");
        pct > 5.0
    });
    assert_eq!(Vec::from_iter(misses), []);
}

#[test]
fn a_worse_new_run_turns_no_failure_into_a_pass_for_any_numbers_of_runs() {
    let equal = &slower(1.0);
    let mut flips = Vec::new();
    for factor in [1.07, 1.17] {
        let slow = &slower(factor);
        let stretch = |frame| if (100..180).contains(&frame) { 3.0 } else { 1.0 };
        let harmed = [
            slower(1.35 * factor),
            stalled(factor, 900.0),
            pool(830, |frame, ms| factor * stretch(frame) * ms),
        ];
        for (base_runs, new_runs) in run_counts() {
            let (base, mut new) = (vec![equal; base_runs], vec![slow; new_runs]);
            let failing = Vec::from_iter((0..50).filter(|seed| fails(&base, &new, *seed)));
            println!(
                "{factor} times as slow, {base_runs} against {new_runs}: {}%",
                2 * failing.len()
            );
            for (harm, pool) in harmed.iter().enumerate() {
                new[0] = pool;
                let passing = failing.iter().filter(|seed| !fails(&base, &new, **seed));
                flips.extend(passing.map(|seed| (factor, base_runs, new_runs, harm, *seed)));
            }
        }
    }
    assert_eq!(flips, []);
}

#[test]
fn one_odd_base_run_excuses_no_harm_of_most_new_runs() {
    let sound = &slower(1.0);
    let quit = &pool(250, |_, ms| ms);
    let [short_stall, stall, freeze, long_freeze] =
        &[500.0, 900.0, 3000.0, 4000.0].map(|stall_ms| stalled(1.0, stall_ms));
    let cases =
        [(quit, quit, 5), (freeze, long_freeze, 3), (freeze, freeze, 4), (short_stall, stall, 3)];
    for (case, (odd, harmed, count)) in cases.into_iter().enumerate() {
        let base = [sound, odd, sound, sound, sound];
        let new = [vec![harmed; count], vec![sound; 5 - count]].concat();
        assert!((0..50).all(|seed| fails(&base, &new, seed)), "case {case}");
        // A harm that both sides have now and then is no change.
        let alike = [odd, sound, sound, sound, sound];
        let failures = (0..100).filter(|seed| fails(&base, &alike, *seed)).count();
        assert!(failures <= 10, "case {case}: {failures}");
    }
}

#[test]
fn several_far_slower_runs_are_worse() {
    let [sound, twice, thrice] = &[1.0, 2.0, 3.0].map(slower);
    for new in [[thrice, sound, thrice, sound, sound], [twice, sound, twice, sound, twice]] {
        assert!((0..50).all(|seed| compared(&[sound; 5], &new, seed).verdict == Direction::Worse));
    }
    let one = [thrice, sound, sound, sound, sound];
    assert!((0..200).filter(|seed| fails(&[sound; 5], &one, *seed)).count() <= 20);
}

#[test]
fn markdown_gives_the_reason_for_unknown_before_anything_else() {
    let page = compared(&[&slower(1.0)], &[&pool(250, |_, ms| ms)], 0).markdown();
    let start = "### frametare verdict: unknown\n\nThe sides cannot be compared: run ended early";
    assert!(page.starts_with(start) && page.matches("ended early").count() == 1, "{page}");
}

#[test]
fn equal_builds_that_both_stall_now_and_then_seldom_fail() {
    let sound = &slower(1.0);
    let stalls = [200.0, 300.0, 450.0, 600.0, 750.0, 900.0].map(|stall_ms| stalled(1.0, stall_ms));
    let random = &mut Rng::with_seed(42);
    // Three stalls against a shorter one must fail, and frequent stalls fall so by chance.
    for (share, most_pct) in [(0.1, 5.0), (0.2, 7.0), (0.4, 10.0)] {
        let failures = (0..1000).filter(|seed| {
            let pools: [_; 10] = std::array::from_fn(|_| match random.f64() < share {
                true => &stalls[random.usize(..stalls.len())],
                false => sound,
            });
            fails(&pools[..5], &pools[5..], *seed)
        });
        let pct = failures.count() as f64 / 10.0;
        println!("equal, and {share} of all runs stall: {pct}%");
        assert!(pct <= most_pct);
    }
}
