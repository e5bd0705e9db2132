//! The figures of a stream, from values worked out by hand.

use std::{sync::Arc, time::Duration};

use frametare_core::{Frame, Stream, Timing};
use frametare_report::StreamSummary;

fn figures_with_timing(timing: Timing, frames: &[Frame]) -> StreamSummary {
    StreamSummary::from_frames(&Arc::new(Stream::new("window", timing)), frames)
}

fn figures(frames: &[Frame]) -> StreamSummary {
    figures_with_timing(Timing::BetweenPresents, frames)
}

fn ms(millis: u64) -> Duration {
    Duration::from_millis(millis)
}

fn frames(times_ms: &[u64]) -> Vec<Frame> {
    times_ms.iter().map(|time| Frame { time: Some(ms(*time)), ..Frame::default() }).collect()
}

#[test]
fn fps_is_frames_over_time_and_the_low_is_the_mean_of_the_slowest_hundredth() {
    let stats = figures(&frames(&[vec![10; 99], vec![30, 50]].concat()));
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
        let stats = figures(&frames(times_ms));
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
    assert_eq!(figures(&frames(&[10, 20, 20, 150])).stutter_pct, Some(75.));
}

#[test]
fn warm_up_and_untimed_frames_add_no_time() {
    let warm_up =
        Frame { time: Some(ms(900)), draw: Some(ms(900)), warm_up: true, ..Frame::default() };
    let stats = figures(&[warm_up, Frame { draw: Some(ms(4)), ..Frame::default() }]);
    assert_eq!((stats.count, stats.warm_up, stats.draw_mean_ms), (1, 1, Some(4.)));
    assert_eq!((stats.fps, stats.p95_ms, stats.jank, stats.stutter_pct), (None, None, None, None));
}

#[test]
fn a_jank_is_longer_than_its_limits_and_hidden_frames_are_counted() {
    let janks = |time_us| {
        let long = Frame { time: Some(Duration::from_micros(time_us)), ..Frame::default() };
        let stats = figures(&[frames(&[10; 3]), vec![long]].concat());
        [stats.jank, stats.big_jank].map(Option::unwrap)
    };
    assert_eq!([83_300, 83_301, 125_000, 125_001].map(janks), [[0, 0], [1, 0], [1, 0], [1, 1]]);
    assert_eq!(figures(&frames(&[0])).fps, None);
    let shown =
        [false, true, false].map(|shown| Frame { displayed: Some(shown), ..Frame::default() });
    assert_eq!(figures(&shown).not_displayed, Some(2));
}

#[test]
fn where_frame_time_is_a_latency_the_rate_comes_from_the_starts_less_rests() {
    let frames = [(0, 30), (10, 30), (40, 30), (270, 30)].map(|(start, time)| Frame {
        at: ms(start + time),
        time: Some(ms(time)),
        ..Default::default()
    });
    let stats = figures_with_timing(Timing::FromIntendedVsync, &frames);
    assert_eq!([stats.fps, stats.low1_fps, stats.mean_ms], [50.0, 1000.0 / 30.0, 30.0].map(Some));
    assert_eq!(figures_with_timing(Timing::FromIntendedVsync, &frames[..2]).low1_fps, Some(100.0));
    assert_eq!(figures(&frames).fps, Some(1000.0 / 30.0));
}

#[test]
fn stutter_is_a_share_of_the_time_and_not_of_summed_latency() {
    // 14 s at 100 Hz, with frames of 4 ms and five of 200.
    let (mut frames, mut start_ms) = (Vec::new(), 0);
    while start_ms < 14_000 {
        let time_ms = if start_ms % 3000 == 1000 { 200 } else { 4 };
        frames.push(Frame {
            at: ms(start_ms + time_ms),
            time: Some(ms(time_ms)),
            ..Frame::default()
        });
        start_ms += time_ms.next_multiple_of(10);
    }
    let stutter_pct = figures_with_timing(Timing::FromIntendedVsync, &frames).stutter_pct.unwrap();
    assert!((stutter_pct - 100.0 / 14.0).abs() < 0.01, "{stutter_pct}");
}
