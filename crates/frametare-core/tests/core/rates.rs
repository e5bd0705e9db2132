//! Rates cover all of the time, and hitches are what their definition says.

use frametare_core::{catalogue::*, *};
use proptest::{prelude::*, test_runner::RngSeed};

use crate::support::ms;

/// The rows of samples that are each a time of arrival, a key and a value.
fn rows(metric: Metric, samples: &[(u64, i64, f64)], length_ms: u64) -> Vec<Row> {
    let (mut pipeline, mut rows) = (Pipeline::new(PublishInterval::default()), Vec::new());
    for (at_ms, key, value) in samples {
        let sample = Sample::polled(ms(*at_ms), 1, *key, *value);
        pipeline.push(Event::Sample(metric.clone().into(), sample), &mut |row| rows.push(row));
    }
    pipeline.close_slots(ms(length_ms), &mut |row| rows.push(row));
    rows
}

fn values(rows: &[Row]) -> Vec<Result<f64, Missing>> {
    rows.iter()
        .filter_map(|row| if let Row::Published(_, it) = row { Some(it.value) } else { None })
        .collect()
}

#[test]
fn a_periodic_load_reads_true_at_every_phase() {
    for phase_ms in (0..1000).step_by(10) {
        let load = |to_ms: u64| {
            (to_ms - 500..to_ms).filter(|at| (at + phase_ms) % 1000 < 220).count() as f64 / 5.0
        };
        let samples = Vec::from_iter(
            (875..5000).step_by(500).map(|at_ms| (at_ms, at_ms as i64, load(at_ms))),
        );
        for value in &values(&rows(PROCESS_CPU, &samples, 5000))[1..] {
            assert!((value.unwrap() - 22.0).abs() < 1e-9, "{phase_ms}: {value:?}");
        }
    }
}

#[test]
fn a_sample_weighs_what_it_covers_on_its_sources_clock_and_is_used_once() {
    // The third arrives just after the second, and covers three times as much. The fourth is a repeat.
    let samples = [(900, 0, 60.0), (1800, 100, 60.0), (1801, 400, 20.0), (1900, 400, 0.0)];
    assert_eq!(
        values(&rows(IOS_FPS, &samples, 3000)),
        [Ok(60.0), Ok(30.0), Err(Missing::NoSample)]
    );
    assert_eq!(values(&rows(IOS_RENDERER, &samples, 2000)), [Ok(60.0), Ok(20.0)]);
    assert_eq!(
        values(&rows(PROCESS_CPU, &[(250, 1, 40.0), (1000 - 250, 2, 10.0)], 1000)),
        [Ok(20.0)]
    );
    let with_nonsense = [(100, 1, 500.0), (600, 2, 10.0), (1100, 3, 10.0)];
    assert_eq!(values(&rows(PROCESS_GPU, &with_nonsense, 2000)), [Err(Missing::Invalid), Ok(10.0)]);
}

#[test]
fn values_are_derived_again_by_the_rule_that_the_recording_gives() {
    let mismatches = |rule| {
        let mut check = DerivationCheck::new(PublishInterval::default());
        for mut row in rows(PROCESS_CPU, &[(400, 1, 40.0), (900, 2, 0.0)], 1000) {
            if let Row::Metric(_, metric) = &mut row {
                std::sync::Arc::make_mut(metric).publish_rule = rule;
            }
            check.push(&row);
        }
        check.finish(ms(1000)).len()
    };
    assert_eq!([PublishRule::TimeWeightedMean, PublishRule::Newest].map(mismatches), [0, 1]);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(16), failure_persistence: None, ..Default::default() })]

    #[test]
    fn hitches_are_as_defined(times_ms in prop::collection::vec(prop_oneof![6 => 3..12_u64, 1 => 8..40_u64], 1..400)) {
        let excesses_ms = (0..times_ms.len()).filter_map(|index| {
            let mut around = times_ms[index.saturating_sub(15)..times_ms.len().min(index + 16)].to_vec();
            around.sort();
            let (time, median) = (times_ms[index], around[around.len().div_ceil(2) - 1]);
            (time > 2 * median && time >= median + 8).then(|| time - median)
        });
        let (mut finder, mut found) = (HitchFinder::default(), Vec::new());
        for time_ms in &times_ms {
            finder.push(ms(0), ms(*time_ms), &FrameParts::UNKNOWN, |hitch| found.push(hitch.excess));
        }
        finder.finish(|hitch| found.push(hitch.excess));
        prop_assert_eq!(found, Vec::from_iter(excesses_ms.map(ms)));
    }
}
