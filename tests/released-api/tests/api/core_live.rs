//! `frametare-core`: what a HUD for another toolkit is built from.

use std::{ops::Range, time::Duration};

use frametare_core::*;

use crate::{Data, ms};

#[test]
fn the_huds_own_time_is_subtracted_from_a_draw() {
    let (mut tare, mut history) = (Tare::default(), FrameHistory::new(10));
    tare.request(ms(0));
    tare.charge(ms(2), ms(1));
    let draw =
        closed! { Draw { start: Duration = ms(1), end: Duration = ms(6), invalidations: u64 = 2 } };
    let draw = closed! { tare.weigh(draw).unwrap() => AppDraw { end: Duration, net: Duration, tare: Duration, invalidations: u64 } };
    assert_eq!((draw.net, draw.tare, draw.invalidations), (ms(4), ms(1), 1));
    match tare.present() {
        Presenter::App => (0..=WARM_UP_FRAMES).for_each(|_| history.push_draw(draw)),
        Presenter::Meter => panic!("the app asked for this frame"),
    }
    let figures = closed! { history.figures(ms(6), UNKNOWN_DISPLAY_BUDGET, None) => FrameFigures { kept: usize, max_fps: f64,
    fps: f64, interval: Option<Duration>, mean_draw: Option<Duration>, p95_draw: Option<Duration>,
    drop_percent: Option<f64>, mean_invalidations: Option<f64>, mean_tare: Option<Duration>, idle: bool } };
    assert_eq!((figures.mean_draw, history.draw_times().last()), (Some(ms(4)), Some(ms(4))));
    let grades = [4, 20, 40].map(|draw| match Grade::of_frame(ms(draw), ms(16)) {
        Grade::Good => 'g',
        Grade::Warn => 'w',
        Grade::Bad => 'b',
    });
    assert_eq!(grades, ['g', 'w', 'b']);
    signatures! {
        [FrameHistory::push_present, FrameHistory::start_watching] => [fn(&mut FrameHistory, Duration); 2];
        FrameHistory::set_capacity => fn(&mut FrameHistory, usize);
        FrameHistory::note_gap => fn(&mut FrameHistory);
        FrameHistory::frames_counted => fn(&FrameHistory) -> u64;
        FrameHistory::last_draw_had_meter => fn(&FrameHistory) -> bool;
        Grade::of_drop => fn(f64) -> Grade;
        stats::nearest_rank => fn(&mut [u8], usize) -> Option<u8>;
        stats::rank => fn(usize, usize) -> usize;
        stats::rate_hz => fn(usize, Duration) -> Option<f64>;
        stats::mean => fn(Vec<f64>) -> Option<f64>;
        [stats::millis, stats::seconds] => [fn(Duration) -> f64; 2];
    }
    implements! {
        [Data + Copy] Draw, AppDraw, Presenter, Grade, FrameFigures, Cause, Finding, LiveBreakdown, Stall<Cause>,
            SlownessFigures, Resources, ResourceSample;
        [Default + Send + Sync] Tare, Attribution, SlownessHistory, ResourceMeans, Resources, AppDraw, SlownessFigures;
        [Clone + Send + Sync] FrameHistory, SlownessHistory, Activity;
    }
}

fn time_of(activity: Activity) -> Option<Range<Duration>> {
    match activity {
        Activity::Work { source: _, during, invalidated: _ }
        | Activity::SmallTasks { during, total: _ }
        | Activity::View { name: _, phase: _, during, own: _ }
        | Activity::Draw { window: _, during, phases: [_, _, _], app: _, refresh: _ }
        | Activity::Present { window: _, during, requested: _, due: _ } => Some(during),
        Activity::Lost(_) => None,
    }
}

#[test]
fn long_work_is_a_stall_with_its_cause() {
    let (mut attribution, mut history) = (Attribution::default(), SlownessHistory::default());
    attribution.stall_threshold = STALL_THRESHOLD;
    attribution.skip_warm_up(1, ms(0));
    let work = Activity::Work {
        source: Cause::Action("Save"),
        during: ms(100)..ms(400),
        invalidated: false,
    };
    match attribution.take(&work, |_: u64| Some(ms(16))).unwrap() {
        Finding::Frame { window: _, requested: _, budget: _, warm_up: _, breakdown } => {
            history.push_frame(breakdown, 10)
        }
        Finding::Stall(stall) => history.push_stall(stall),
    }
    let figures = closed! { history.figures(time_of(work).unwrap().end) => SlownessFigures { cause: Option<Cause>,
    late_percent: Option<f64>, mean_phases: Option<[Duration; 4]>, input_to_present: Option<Duration>,
    slowest_views: [Option<(&'static str, Duration)>; 3], stalls: [Option<Stall<Cause>>; 8] } };
    assert_eq!(
        figures.stalls[0],
        Some(Stall { at: ms(400), length: ms(300), source: Cause::Action("Save") })
    );
    signatures! {
        Attribution::warm_since => fn(&Attribution) -> Option<Duration>;
        Attribution::close => fn(&mut Attribution, u64);
        SlownessHistory::frame_of_draw => fn(&SlownessHistory, Duration)
            -> Option<&Breakdown<Cause, [Option<ViewTime<&'static str>>; 4]>>;
        short_name => fn(&str) -> &str;
        [Cause::View(""), Cause::Draw, Cause::Present, Cause::Task("", 1_u32), Cause::Input(""), Cause::SmallTasks,
            Cause::Storm, Cause::OtherFrame, Cause::HudFrame, Cause::Unattributed, Cause::Lost] => [Cause; 11];
    }
}

#[test]
fn resources_are_averaged() {
    let resources = closed! { Resources { cpu_percent: Option<f64> = Some(50.0), memory_bytes: Option<u64> = Some(1024),
    gpu_percent: Option<f64> = None } };
    let mut means = ResourceMeans::default();
    means.push(closed! { ResourceSample { start: Duration = ms(0), end: Duration = ms(500),
    resources: Resources = resources, cores: u32 = 2 } });
    assert_eq!((means.means(), means.moved_from(&resources)), (resources, false));
    signatures! { ResourceMeans::note_frame => fn(&mut ResourceMeans, Presenter, Duration, Duration); }
}
