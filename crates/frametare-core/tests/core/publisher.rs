//! The publisher's rules, through the pipeline that every source feeds.

use std::{collections::HashSet, sync::Arc, time::Duration};

use frametare_core::{
    Event, Info, MAX_METRICS, MemoryRows, Metric, Missing, Origin, Owner, Pipeline,
    PublishInterval, Row, Sample, State, Unit,
};
use proptest::{prelude::*, test_runner::RngSeed};

use crate::support::{first_mismatch, ms, published, samples};

const LEVEL: Metric = Metric::level("level", Unit::Percent, Owner::App).within(0.0, 100.0);

/// A sample that arrives, or with `None` the recorder waking up.
type Step = (Duration, Option<Sample>);

fn sample(at_ms: u64, key: i64, value: f64) -> Sample {
    Sample::polled(ms(at_ms), 7, key, value)
}

fn run(interval_ms: u64, steps: &[Step], end: Duration) -> MemoryRows {
    let interval = PublishInterval::new(ms(interval_ms)).unwrap();
    let mut recording = MemoryRows::new(
        Info { origin: Origin::Desktop, interval, details: [].into() },
        State::Sealed,
        end,
    );
    let (mut pipeline, metric) = (Pipeline::new(interval), Arc::new(LEVEL));
    let keep = &mut |row| recording.push(row);
    pipeline.push(Event::Metric(metric.clone()), keep);
    for (at, sample) in steps {
        match sample {
            Some(sample) => pipeline.push(Event::Sample(metric.clone(), *sample), keep),
            None => pipeline.close_slots(*at, keep),
        }
    }
    pipeline.close_slots(end, keep);
    recording
}

/// Each slot's raw sample and value.
fn slots(recording: &MemoryRows) -> Vec<(Option<u64>, Result<f64, Missing>)> {
    let mut slots = Vec::new();
    for published in published(recording) {
        assert_eq!(published.slot, slots.len() as u64, "slots follow each other");
        slots.extend((0..published.slots).map(|_| (published.sample, published.value)));
    }
    slots
}

fn values(interval_ms: u64, samples: &[Sample], end_ms: u64) -> Vec<Result<f64, Missing>> {
    let steps: Vec<Step> = samples.iter().map(|sample| (sample.arrived, Some(*sample))).collect();
    slots(&run(interval_ms, &steps, ms(end_ms))).into_iter().map(|(_, value)| value).collect()
}

#[test]
fn the_newest_is_published_once_and_older_ones_never() {
    let samples = [sample(100, 1, 10.), sample(600, 2, 0.), sample(2000, 3, 30.)];
    assert_eq!(values(1000, &samples, 3900), [Ok(0.), Err(Missing::NoSample), Ok(30.)]);
}

#[test]
fn out_of_range_and_nan_are_missing() {
    let samples = [
        sample(0, 1, 100.1),
        sample(1000, 2, 50.),
        sample(1500, 3, f64::NAN),
        sample(2000, 4, -1.),
        sample(3000, 5, 100.),
    ];
    assert_eq!(
        values(1000, &samples, 4000),
        [Err(Missing::Invalid), Err(Missing::Invalid), Err(Missing::Invalid), Ok(100.)]
    );
}

#[test]
fn a_sample_may_be_two_seconds_old_or_two_slow_intervals() {
    let last = |interval_ms, taken_ms| {
        *values(interval_ms, &[Sample { taken: ms(taken_ms), ..sample(29_950, 1, 5.) }], 30_000)
            .last()
            .unwrap()
    };
    assert_eq!([last(100, 28_000), last(1000, 28_000), last(10_000, 10_000)], [Ok(5.); 3]);
    assert_eq!(
        [last(100, 27_999), last(1000, 27_999), last(10_000, 9_999)],
        [Err(Missing::Stale); 3]
    );
}

#[test]
fn keys_must_rise_for_one_subject_within_an_epoch() {
    let samples = [
        sample(0, 5, 1.),
        sample(1000, 5, 2.),
        Sample { subject: 8, ..sample(2000, 6, 3.) },
        Sample { epoch: 1, subject: 8, ..sample(3000, 0, 4.) },
        sample(4000, 9, 5.),
    ];
    let none = Err(Missing::NoSample);
    assert_eq!(values(1000, &samples, 5000), [Ok(1.), none, none, Ok(4.), none]);
}

#[test]
fn a_night_of_suspend_is_one_run_of_missing_slots() {
    let night = Duration::from_secs(8 * 3600);
    let recording = run(1000, &[(ms(500), Some(sample(500, 1, 1.))), (night, None)], night);
    let runs: Vec<_> =
        published(&recording).iter().map(|published| (published.slots, published.value)).collect();
    assert_eq!(runs, [(1, Ok(1.)), (8 * 3600 - 1, Err(Missing::NoSample))]);
}

#[test]
fn a_sample_stamped_before_a_closed_slot_goes_into_the_open_one() {
    let recording = run(1000, &[(ms(1001), None), (ms(999), Some(sample(999, 1, 1.)))], ms(2000));
    assert_eq!(slots(&recording), [(None, Err(Missing::NoSample)), (Some(1), Ok(1.))]);
    assert_eq!(first_mismatch(&recording, |_| {}), None);
}

#[test]
fn metrics_past_the_limit_are_dropped_and_counted() {
    let (mut pipeline, mut dropped) = (Pipeline::new(PublishInterval::default()), 0);
    let keep = &mut |row| {
        if let Row::Loss(loss) = row {
            dropped += loss.count;
        }
    };
    for index in 0..MAX_METRICS + 3 {
        pipeline.push(
            Event::Sample(Metric::gauge(&index.to_string(), Unit::Count).into(), sample(0, 0, 0.)),
            keep,
        );
    }
    pipeline.close_slots(ms(1), keep);
    assert_eq!(dropped, 3);
}

fn steps() -> impl Strategy<Value = Vec<Step>> {
    let value = prop_oneof![8 => 0.0..100.0, 1 => Just(0.0), 1 => Just(f64::NAN), 1 => Just(101.0)];
    let gap_ms = prop_oneof![6 => 0..900_u64, 2 => Just(500), 1 => 900..20_000_u64];
    let oddity = || prop::bool::weighted(0.15);
    let step = (gap_ms, oddity(), value, (oddity(), oddity(), oddity(), oddity()));
    prop::collection::vec(step, 0..80).prop_map(|steps| {
        let mut at = Duration::ZERO;
        let steps = steps.into_iter().zip(0..).map(
            |((gap_ms, wake, value, (late, epoch, subject, repeat)), index)| {
                at += ms(gap_ms);
                let taken = at.saturating_sub(ms(1700) * u32::from(late));
                let (epoch, key) = (
                    index / 20 + u32::from(epoch && late),
                    i64::from(index % 20) - i64::from(repeat),
                );
                (
                    at,
                    (!wake).then_some(Sample {
                        arrived: at,
                        taken,
                        epoch,
                        subject: subject.into(),
                        key,
                        value,
                    }),
                )
            },
        );
        steps.collect()
    })
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(3), failure_persistence: None, ..Default::default() })]

    #[test]
    fn every_slot_is_what_the_rules_say(steps in steps(), interval_ms in prop::sample::select(vec![250, 1000, 3000])) {
        let end = steps.last().map_or(Duration::ZERO, |step| step.0) + ms(1234);
        let recording = run(interval_ms, &steps, end);
        let raw = &samples(&recording);
        prop_assert_eq!(raw.len(), steps.iter().filter(|step| step.1.is_some()).count(), "every raw sample is kept");

        // The rules again, by looking at all earlier samples and keeping no state.
        let mut counted: Vec<(u64, Sample)> = Vec::new();
        for (id, new) in raw {
            let follows = |old: &Sample| old.epoch < new.epoch || (old.epoch, old.subject, old.key < new.key) == (new.epoch, new.subject, true);
            if counted.iter().all(|(_, old)| follows(old)) {
                counted.push((*id, *new));
            }
        }
        let expected: Vec<_> = (0..end.as_millis() as u64 / interval_ms)
            .map(|slot| {
                let during = ms(slot * interval_ms)..ms((slot + 1) * interval_ms);
                match counted.iter().rfind(|(_, sample)| during.contains(&sample.arrived)) {
                    None => (None, Err(Missing::NoSample)),
                    Some((id, sample)) if during.end - sample.taken > ms(2 * interval_ms.max(1000)) => (Some(*id), Err(Missing::Stale)),
                    Some((id, sample)) if sample.value <= 100.0 => (Some(*id), Ok(sample.value)),
                    Some((id, _)) => (Some(*id), Err(Missing::Invalid)),
                }
            })
            .collect();
        prop_assert_eq!(slots(&recording), expected);

        let mut seen = HashSet::new();
        prop_assert!(slots(&recording).iter().filter_map(|slot| slot.0).all(|id| seen.insert(id)), "none is published twice");
    }

    #[test]
    fn published_values_derive_again_and_any_edit_shows(steps in steps(), pick in any::<prop::sample::Index>()) {
        let recording = run(1000, &steps, steps.last().map_or(Duration::ZERO, |step| step.0) + ms(1000));
        prop_assert_eq!(first_mismatch(&recording, |_| {}), None);
        let slot = pick.get(&published(&recording)).slot;
        let mismatch = first_mismatch(&recording, |slots| {
            let edited = pick.get_mut(slots);
            edited.value = Ok(edited.value.unwrap_or(0.0) + 1.0);
        });
        prop_assert!(mismatch.is_some_and(|first| first <= slot));
    }
}
