//! The HUD's frame figures, from invented timings.

use std::time::Duration;

use frametare_core::UNKNOWN_DISPLAY_BUDGET;
use frametare_hud::{AppDraw, FrameFigures, FrameHistory, Grade, WARM_UP_FRAMES};
use proptest::{prelude::*, test_runner::RngSeed};

const SIXTY_HZ: Duration = Duration::from_nanos(16_666_667);

fn ms(millis: u64) -> Duration {
    Duration::from_millis(millis)
}

fn draw(net: Duration) -> AppDraw {
    AppDraw { end: Duration::ZERO, net, tare: Duration::ZERO, invalidations: 1 }
}

/// A history that has seen its warm-up, slow as those frames are, and then `draws_ms`.
fn history_of(draws_ms: &[u64]) -> FrameHistory {
    let mut history = FrameHistory::new(120);
    for _ in 0..WARM_UP_FRAMES {
        history.push_draw(draw(ms(900)));
        history.push_present(Duration::ZERO);
    }
    draws_ms.iter().for_each(|&millis| history.push_draw(draw(ms(millis))));
    history
}

fn figures_of(draws_ms: &[u64], refresh: Option<Duration>) -> FrameFigures {
    history_of(draws_ms).figures(Duration::ZERO, UNKNOWN_DISPLAY_BUDGET, refresh)
}

#[test]
fn max_fps_is_capped_only_by_a_known_refresh_rate() {
    let max_fps = |draws_ms, refresh| format!("{:.1}", figures_of(draws_ms, refresh).max_fps);
    assert_eq!(max_fps(&[3], Some(SIXTY_HZ)), "60.0");
    assert_eq!(max_fps(&[20], Some(SIXTY_HZ)), "50.0");
    assert_eq!(max_fps(&[3], None), "333.3");
    assert_eq!(max_fps(&[], Some(SIXTY_HZ)), "0.0");
    assert_eq!(max_fps(&[0], None), "0.0");
}

#[test]
fn warm_up_frames_are_in_no_figure() {
    let figures = figures_of(&[], None);
    assert_eq!((figures.kept, figures.fps, figures.interval), (0, 0.0, None));
    assert_eq!((figures.mean_draw, figures.p95_draw, figures.drop_percent), (None, None, None));
    assert_eq!(figures_of(&[4], None).mean_draw, Some(ms(4)));
}

#[test]
fn rates_come_back_exactly_when_read_in_one_batch() {
    for hz in [30, 60, 120, 144, 2_000] {
        let mut history = history_of(&[1]);
        let presents = (0..3 * hz).map(|index| Duration::from_secs(index) / hz as u32);
        presents.for_each(|at| history.push_present(at));
        // Reading late must not stretch the span.
        let figures = history.figures(ms(3_400), SIXTY_HZ, None);
        assert!((figures.fps - hz as f64).abs() < 1e-4, "{hz} Hz read as {}", figures.fps);
        assert!(
            figures.interval.unwrap().abs_diff(ms(1_000) / hz as u32) <= Duration::from_nanos(1)
        );
    }
}

#[test]
fn an_idle_window_falls_to_zero_and_keeps_its_frames() {
    let mut history = history_of(&[]);
    for at in [ms(100), ms(200)] {
        history.push_draw(AppDraw { end: at, ..draw(ms(4)) });
        history.push_present(at);
    }
    let busy = history.figures(ms(300), SIXTY_HZ, None);
    assert_eq!((busy.fps, busy.idle), (10.0, false));
    let idle = history.figures(ms(1_300), SIXTY_HZ, None);
    assert_eq!((idle.fps, idle.interval, idle.idle), (0.0, None, true));
    assert_eq!((idle.kept, idle.max_fps), (2, 250.0));
}

#[test]
fn a_window_is_not_idle_before_it_has_been_watched_for_a_second() {
    let mut history = history_of(&[4]);
    history.start_watching(ms(5_000));
    assert_eq!(
        [5_100, 6_100].map(|now| history.figures(ms(now), SIXTY_HZ, None).idle),
        [false, true]
    );
}

#[test]
fn no_rate_is_taken_across_a_gap() {
    let mut history = history_of(&[1]);
    history.push_present(ms(0));
    history.note_gap();
    history.push_present(ms(800));
    history.push_present(ms(810));
    assert_eq!(history.figures(ms(810), SIXTY_HZ, None).fps, 100.0);
}

#[test]
fn p95_is_a_real_frame() {
    let p95 = |fast: usize, slow: usize| {
        figures_of(&[vec![80; slow], vec![4; fast]].concat(), None).p95_draw
    };
    assert_eq!(p95(18, 2), Some(ms(80)));
    assert_eq!(p95(19, 1), Some(ms(4)));
}

#[test]
fn drop_counts_frames_strictly_over_budget() {
    let figures = history_of(&[10, 10, 10, 11]).figures(Duration::ZERO, ms(10), None);
    assert_eq!(figures.drop_percent, Some(25.0));
}

#[test]
fn invalidations_and_tare_are_means() {
    let mut history = history_of(&[]);
    history.push_draw(AppDraw { invalidations: 1, tare: ms(1), ..draw(ms(4)) });
    history.push_draw(AppDraw { invalidations: 4, tare: ms(3), ..draw(ms(4)) });
    let figures = history.figures(Duration::ZERO, SIXTY_HZ, None);
    assert_eq!((figures.mean_invalidations, figures.mean_tare), (Some(2.5), Some(ms(2))));
}

#[test]
fn capacity_is_bounded_and_drops_the_oldest() {
    let mut history = history_of(&[1, 2, 3]);
    history.set_capacity(0);
    assert_eq!(history.draw_times().collect::<Vec<_>>(), [ms(3)]);
    history.set_capacity(usize::MAX);
    assert_eq!(history.capacity(), FrameHistory::MAX_CAPACITY);
}

#[test]
fn grades_change_just_past_their_limits() {
    use Grade::{Bad, Good, Warn};
    assert_eq!(
        [10, 11, 20, 21].map(|draw| Grade::for_draw(ms(draw), ms(10))),
        [Good, Warn, Warn, Bad]
    );
    assert_eq!([0.0, 0.1, 5.0, 5.1].map(Grade::for_drop_percent), [Good, Warn, Warn, Bad]);
    assert_eq!(
        Grade::for_drop_percent(
            figures_of(&[vec![4; 19], vec![80]].concat(), None).drop_percent.unwrap()
        ),
        Warn
    );
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(2), failure_persistence: None, ..Default::default() })]

    #[test]
    fn p95_is_the_least_kept_frame_that_covers_95_percent(draws_ms in prop::collection::vec(0..200_u64, 1..300)) {
        let kept = &draws_ms[draws_ms.len().saturating_sub(120)..];
        let covers = |limit: &u64| 100 * kept.iter().filter(|draw| *draw <= limit).count() >= 95 * kept.len();
        let expected = kept.iter().copied().filter(covers).min().map(ms);
        prop_assert_eq!(figures_of(&draws_ms, None).p95_draw, expected);
    }
}

#[test]
fn a_second_ago_is_within_the_last_second() {
    let mut history = history_of(&[1]);
    assert!(!history.last_draw_had_meter());
    history.push_draw(AppDraw { tare: ms(1), ..draw(ms(1)) });
    assert!(history.last_draw_had_meter());
    [0, 500].into_iter().for_each(|at| history.push_present(ms(at)));
    let figures = [1000, 1001].map(|now| history.figures(ms(now), SIXTY_HZ, None));
    assert_eq!(figures.map(|figures| (figures.fps, figures.idle)), [(2.0, false), (0.0, true)]);
}
