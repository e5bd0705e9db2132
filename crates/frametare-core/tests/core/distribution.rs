//! A distribution gives what a sorted list gives.

use std::time::Duration;

use frametare_core::{Distribution, stats::percentile};
use proptest::{prelude::*, test_runner::RngSeed};

fn assert_agrees(times_ns: &[u64], limit_ns: u64) {
    let mut times = Vec::from_iter(times_ns.iter().copied().map(Duration::from_nanos));
    let mut distribution = Distribution::default();
    times.iter().for_each(|time| distribution.push(*time));
    let sorted = distribution.into_sorted();
    for percent in [1, 50, 95, 99, 100] {
        assert_eq!(sorted.percentile(percent), percentile(&mut times, percent));
    }
    let below = times_ns.iter().filter(|ns| **ns < limit_ns).count();
    assert_eq!(sorted.count_below(Duration::from_nanos(limit_ns)), below as u64);
    times.sort();
    let longest = &times[times.len().saturating_sub(3)..];
    let mean_ms = longest.iter().sum::<Duration>().as_secs_f64() * 1e3 / longest.len() as f64;
    match sorted.mean_of_longest_ms(3) {
        Some(ours_ms) => assert!((ours_ms - mean_ms).abs() < 1e-9),
        None => assert!(times.is_empty()),
    }
}

#[test]
fn pages_that_have_turned_into_counters_stay_exact() {
    let times_ns = Vec::from_iter((0..500_000).map(|index| 16_600_000 + index * 7919 % 140_000));
    assert_agrees(&times_ns, 16_666_667);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(15), failure_persistence: None, ..Default::default() })]

    #[test]
    fn any_times_agree(
        times_ns in prop::collection::vec(prop_oneof![65_530..65_540_u64, 0..400_000_u64, 0..1_u64 << 36], 0..200),
        limit_ns in prop_oneof![65_530..65_540_u64, 0..400_000_u64],
    ) {
        assert_agrees(&times_ns, limit_ns);
    }
}
