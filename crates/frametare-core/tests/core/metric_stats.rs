//! The figures of a metric, from values worked out by hand.

use frametare_core::{
    Frame, MetricAccumulator, MetricStats, Missing, PublishInterval, Published, Sample, stats,
};

use crate::support::ms;

#[test]
fn a_percentile_is_one_of_the_values_and_no_values_have_none() {
    assert_eq!(stats::median(&mut [4.0, 1.0, 3.0, 2.0]), Some(2.0));
    assert_eq!(stats::percentile(&mut Vec::from_iter(1..=20_u64), 95), Some(19));
    assert_eq!(stats::median::<f64>(&mut []), None);
}

#[test]
fn only_a_wait_of_over_a_budget_before_the_request_is_a_rest() {
    let time = |requested_ms: Option<u64>| Frame::time_of(ms(100), requested_ms.map(ms), ms(16));
    assert_eq!(
        [time(Some(83)), time(Some(84)), time(Some(200)), time(None)],
        [ms(83), ms(100), ms(100), ms(100)]
    );
}

/// The figures of 1 s slots with these values, between two times.
fn stats(values: &[Option<f64>], from_ms: u64, to_ms: u64) -> MetricStats {
    let slot = |(slot, value): (u64, &Option<f64>)| Published {
        slot,
        slots: 1,
        sample: None,
        value: value.ok_or(Missing::NoSample),
    };
    let span = ms(from_ms)..=ms(to_ms);
    let mut metric = MetricAccumulator::default();
    (0..).zip(values).map(slot).for_each(|slot| metric.push_published(&slot));
    for at in [100, 600, 1700, 2100].map(ms).into_iter().filter(|at| span.contains(at)) {
        metric.push_sample(&Sample::polled(at, 0, 0, 0.));
    }
    let interval = PublishInterval::default();
    metric.stats(interval, interval.slots_within(&span))
}

#[test]
fn a_metrics_figures_come_from_its_valid_slots_and_real_arrivals() {
    let stats = stats(&[Some(0.), Some(2.), None, Some(6.), Some(8.)], 0, 5900);
    assert_eq!((stats.slots, stats.valid, stats.mean, stats.median), (5, 4, Some(4.), Some(2.)));
    assert_eq!(
        (stats.min, stats.max, stats.last, stats.growth_per_min),
        (Some(0.), Some(8.), Some(8.), Some(120.))
    );
    assert_eq!(
        (stats.max_gap_s, stats.source_hz, stats.max_arrival_gap_s),
        (Some(2.), Some(1.5), Some(1.1))
    );
}

#[test]
fn missing_slots_at_either_end_are_gaps() {
    let gap = |values: [Option<f64>; 3]| stats(&values, 0, 3000).max_gap_s;
    let one = Some(1.);
    assert_eq!(
        [gap([one; 3]), gap([None, None, one]), gap([one, one, None]), gap([None; 3])],
        [Some(1.), Some(3.), Some(2.), None]
    );
}

#[test]
fn a_span_holds_only_whole_slots() {
    let values = [1., 2., 3., 4.].map(Some);
    let inner = stats(&values, 500, 3500);
    assert_eq!((inner.slots, inner.min, inner.max), (2, Some(2.), Some(3.)));
    let none = stats(&values, 1200, 1300);
    assert_eq!((none.slots, none.mean, none.growth_per_min, none.source_hz), (0, None, None, None));
}

#[test]
fn a_slope_and_a_rate_need_two_points_and_go_by_the_interval() {
    let slot = |slot, value| Published { slot, slots: 1, sample: Some(slot), value: Ok(value) };
    let mut metric = MetricAccumulator::default();
    [slot(0, 1.0), slot(1, 2.0)].iter().for_each(|slot| metric.push_published(slot));
    let interval = PublishInterval::new(ms(2000)).unwrap();
    let growth =
        |to_ms| metric.stats(interval, interval.slots_within(&(ms(0)..=ms(to_ms)))).growth_per_min;
    assert_eq!([2000, 4000].map(growth), [None, Some(30.0)]);
    let rate = |(count, span_ms)| stats::rate_hz(count, ms(span_ms));
    assert_eq!([(1, 500), (2, 0), (2, 500)].map(rate), [None, None, Some(2.0)]);
}
