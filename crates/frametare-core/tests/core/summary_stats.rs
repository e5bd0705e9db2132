//! The figures of a summary, from values worked out by hand.

use std::time::Duration;

use frametare_core::{
    Frame, FrameStats, MetricStats, Missing, PublishInterval, Published, Sample, Series,
    metric::PROCESS_CPU,
};

fn ms(millis: u64) -> Duration {
    Duration::from_millis(millis)
}

fn frames(times_ms: &[u64]) -> Vec<Frame> {
    times_ms.iter().map(|time| Frame { time: Some(ms(*time)), ..Frame::default() }).collect()
}

#[test]
fn fps_is_frames_over_time_and_the_low_is_the_mean_of_the_slowest_hundredth() {
    let stats = FrameStats::of(&frames(&[vec![10; 99], vec![30, 50]].concat()));
    assert!((stats.fps.unwrap() - 101.0 / 1.07).abs() < 1e-9);
    assert_eq!(
        (stats.p50_ms, stats.p99_ms, stats.max_ms, stats.low1_fps),
        (Some(10.), Some(30.), Some(50.), Some(25.))
    );
    assert_eq!(
        (stats.jank, stats.stutter_pct, stats.draw_mean_ms, stats.not_displayed),
        (Some(0), Some(0.), None, None)
    );
}

#[test]
fn a_jank_is_long_both_in_itself_and_beside_the_three_before() {
    let janks = |times_ms| {
        let stats = FrameStats::of(&frames(times_ms));
        (stats.jank.unwrap(), stats.big_jank.unwrap())
    };
    assert_eq!(
        [janks(&[10, 10, 10, 83]), janks(&[50, 50, 50, 100]), janks(&[10, 10, 500])],
        [(0, 0); 3]
    );
    assert_eq!(
        [janks(&[10, 10, 10, 84]), janks(&[50, 50, 50, 101]), janks(&[10, 10, 10, 125])],
        [(1, 0); 3]
    );
    assert_eq!(janks(&[10, 10, 10, 126]), (1, 1));
    assert_eq!(FrameStats::of(&frames(&[10, 20, 20, 150])).stutter_pct, Some(75.));
}

#[test]
fn warm_up_and_untimed_frames_add_no_time() {
    let warm_up =
        Frame { time: Some(ms(900)), draw: Some(ms(900)), warm_up: true, ..Frame::default() };
    let stats = FrameStats::of(&[warm_up, Frame { draw: Some(ms(4)), ..Frame::default() }]);
    assert_eq!((stats.count, stats.warm_up, stats.draw_mean_ms), (1, 1, Some(4.)));
    assert_eq!((stats.fps, stats.p95_ms, stats.jank, stats.stutter_pct), (None, None, None, None));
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
    let series = Series {
        metric: PROCESS_CPU.into(),
        samples: [100, 600, 1700, 2100].map(|at| (at, Sample::polled(ms(at), 0, 0, 0.))).into(),
        published: (0..).zip(values).map(slot).collect(),
    };
    MetricStats::of(&series, PublishInterval::default(), &(ms(from_ms)..=ms(to_ms)))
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
fn a_jank_is_longer_than_its_limits_and_hidden_frames_are_counted() {
    let janks = |time_us| {
        let long = Frame { time: Some(Duration::from_micros(time_us)), ..Frame::default() };
        let stats = FrameStats::of(&[frames(&[10; 3]), vec![long]].concat());
        [stats.jank, stats.big_jank].map(Option::unwrap)
    };
    assert_eq!([83_300, 83_301, 125_000, 125_001].map(janks), [[0, 0], [1, 0], [1, 0], [1, 1]]);
    assert_eq!(FrameStats::of(&frames(&[0])).fps, None);
    let shown = [false, true, false].map(|it| Frame { displayed: Some(it), ..Frame::default() });
    assert_eq!(FrameStats::of(&shown).not_displayed, Some(2));
}

#[test]
fn a_slope_and_a_rate_need_two_points_and_go_by_the_interval() {
    let slot = |slot, value| Published { slot, slots: 1, sample: Some(slot), value: Ok(value) };
    let series = Series {
        metric: PROCESS_CPU.into(),
        samples: vec![],
        published: vec![slot(0, 1.0), slot(1, 2.0)],
    };
    let interval = PublishInterval::new(ms(2000)).unwrap();
    let growth = |to_ms| MetricStats::of(&series, interval, &(ms(0)..=ms(to_ms))).growth_per_min;
    assert_eq!([2000, 4000].map(growth), [None, Some(30.0)]);
    let rate = |(count, span_ms)| frametare_core::stats::rate_hz(count, ms(span_ms));
    assert_eq!([(1, 500), (2, 0), (2, 500)].map(rate), [None, None, Some(2.0)]);
}
