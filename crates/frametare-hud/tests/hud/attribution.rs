//! Late frames, their causes and stalls, on a main thread whose every moment is scripted.

use std::{ops::Range, time::Duration};

use frametare_core::{
    Breakdown,
    Cause::{self, *},
    Phase, Stall,
};
use frametare_hud::*;

const SYNC: LiveCause = Task("src/sync.rs", 88);

fn ms(millis: u64) -> Duration {
    Duration::from_millis(millis)
}

fn during(span: Range<u64>) -> Range<Duration> {
    ms(span.start)..ms(span.end)
}

fn work(cause: LiveCause, span: Range<u64>) -> Activity {
    Activity::Work { cause, during: during(span), invalidated: matches!(cause, Input(_)) }
}

fn draw_in(window: u64, span: Range<u64>, invalidations: u64) -> Activity {
    let net = ms(span.end - span.start);
    let app = Some(AppDraw { end: ms(span.end), net, tare: Duration::ZERO, invalidations });
    Activity::Draw {
        window,
        during: during(span),
        phases: [net / 2, net / 4, net / 4],
        app,
        refresh: Some(ms(10)),
    }
}

fn draw(span: Range<u64>) -> Activity {
    draw_in(1, span, 1)
}

fn present(due: u64, span: Range<u64>) -> Activity {
    Activity::Present { window: 1, during: during(span), requested: ms(due), due: Some(ms(due)) }
}

fn view(name: &'static str, span: Range<u64>, own: u64) -> Activity {
    Activity::View { name, phase: Phase::Layout, during: during(span), own: ms(own) }
}

/// Window 1 refreshes every 10 ms, and has had its warm-up.
fn follow(activities: &[Activity]) -> (Vec<LiveBreakdown>, Vec<(LiveCause, u128)>) {
    let (mut attribution, mut frames, mut stalls) = (Attribution::default(), vec![], vec![]);
    attribution.skip_warm_up(1, Duration::ZERO);
    for finding in activities.iter().filter_map(|activity| attribution.take(activity, |_| None)) {
        match finding {
            Finding::Frame { breakdown, .. } => frames.push(breakdown),
            Finding::Stall(stall) => stalls.push((stall.cause, stall.length.as_millis())),
        }
    }
    (frames, stalls)
}

fn late(activities: &[Activity]) -> Option<(u128, LiveCause)> {
    follow(activities).0.last().unwrap().late.map(|(by, cause)| (by.as_millis(), cause))
}

#[test]
fn a_frame_that_fits_is_not_late_however_long_the_window_rested_or_the_display_made_it_wait() {
    assert_eq!(
        late(&[draw(0..2), present(0, 2..3), draw(5000..5004), present(5000, 5004..5011)]),
        None
    );
    assert_eq!(
        late(&[work(SYNC, 0..90), draw(90..92), present(90, 92..93)]),
        None,
        "it was not due yet"
    );
}

#[test]
fn a_late_frame_names_what_took_most_of_it() {
    assert_eq!(late(&[draw(0..3), present(0, 3..28)]), Some((18, Present)));
    let nested = [
        view("Row", 1..4, 3),
        view("Table", 4..30, 26),
        view("Root", 0..31, 2),
        draw(0..32),
        present(0, 32..41),
    ];
    assert_eq!(late(&nested), Some((31, View("Table"))));
    assert_eq!(
        follow(&nested).0[0].views.map(|view| view.map(|view| view.name)),
        [Some("Table"), Some("Row"), Some("Root"), None]
    );
    let many_rows: Vec<_> = (0..20)
        .map(|row| view("Row", row..row + 1, 1))
        .chain([view("Root", 0..25, 5), draw(0..26), present(0, 26..27)])
        .collect();
    assert_eq!(late(&many_rows), Some((17, View("Row"))));
    assert_eq!(
        late(&[view("Table", 0..9, 9), draw(0..30), present(0, 30..31)]),
        Some((21, Cause::Draw))
    );

    let after = |before: &[Activity], invalidations| {
        late(&[before, &[draw_in(1, 50..52, invalidations), present(10, 52..53)]].concat())
            .unwrap()
            .1
    };
    assert_eq!(after(&[work(SYNC, 0..45)], 1), SYNC);
    assert_eq!(
        after(&[work(Action("Save"), 12..48), work(Input("key_down"), 11..49)], 1),
        Action("Save")
    );
    assert_eq!(after(&[draw_in(2, 10..45, 1)], 1), OtherFrame);
    let small = [Activity::SmallTasks { during: during(10..50), total: ms(35) }];
    assert_eq!([after(&small, 5), after(&small, 900)], [SmallTasks, Storm]);
}

#[test]
fn no_culprit_is_guessed() {
    let after = |before: &[Activity]| {
        late(&[before, &[draw(50..52), present(10, 52..53)]].concat()).unwrap().1
    };
    assert_eq!(after(&[]), Unattributed);
    assert_eq!(
        after(&[work(SYNC, 0..25)]),
        Unattributed,
        "most of it was before the frame was due"
    );
    assert_eq!(
        after(&[work(SYNC, 10..23), work(Action("A"), 23..37), work(Action("B"), 37..50)]),
        Unattributed
    );
    assert_eq!(after(&[work(SYNC, 10..45), Activity::Lost(9)]), Lost);
    assert_eq!(after(&[Activity::Lost(9), work(SYNC, 1..2), work(SYNC, 10..45)]), SYNC);
}

#[test]
fn a_stall_is_one_piece_of_work_less_the_frames_within_it() {
    let stalls = |activities: &[Activity]| follow(activities).1;
    assert_eq!(
        stalls(&[draw(0..1), present(0, 1..2), work(SYNC, 10..310), draw(400..401)]),
        [(SYNC, 300)]
    );
    assert_eq!(
        stalls(&[work(SYNC, 0..99), work(SYNC, 99..198), work(SYNC, 200..300)]),
        [(SYNC, 100)]
    );
    assert_eq!(stalls(&[draw(10..150), present(0, 150..190), work(SYNC, 0..200)]), []);
    assert_eq!(
        stalls(&[draw(10..60), work(Action("A"), 5..70), work(SYNC, 0..160)]),
        [(SYNC, 110)]
    );
    let key = Input("key_down");
    assert_eq!(stalls(&[work(Action("Save"), 1..201), work(key, 0..202)]), [(Action("Save"), 200)]);
    assert_eq!(
        stalls(&[work(Action("A"), 0..60), work(Action("B"), 60..120), work(key, 0..121)]),
        [(key, 121)]
    );

    let resize: Vec<_> =
        (0..2000).map(|frame| draw(frame..frame + 1)).chain([work(key, 0..2001)]).collect();
    assert_eq!(stalls(&resize), [], "more draws than are remembered");
    assert_eq!(stalls(&[&resize[..2000], &[work(key, 0..2300)]].concat()), [(key, 300)]);
    assert_eq!(stalls(&[Activity::Lost(500), work(SYNC, 0..2000)]), []);
}

#[test]
fn start_up_is_no_stall() {
    let mut attribution = Attribution::default();
    let mut is_stall =
        |activity| matches!(attribution.take(&activity, |_| None), Some(Finding::Stall(_)));
    for start in (0..u64::from(WARM_UP_FRAMES)).map(|frame| frame * 200) {
        assert!(
            !is_stall(work(SYNC, start..start + 150)) && !is_stall(draw(start + 150..start + 151))
        );
    }
    assert!(is_stall(work(SYNC, 1600..1750)));
}

#[test]
fn a_window_that_rests_after_one_frame_is_watched_too() {
    let mut attribution = Attribution::default();
    let found = [draw(0..1), work(SYNC, 10..500), work(SYNC, 3000..3400)];
    assert_eq!(
        found.map(|activity| attribution.take(&activity, |_| None).is_some()),
        [false, false, true]
    );
}

#[test]
fn two_keys_in_one_frame_or_an_unanswered_one_do_not_end_the_timing_of_input() {
    let key = Input("key_down");
    let (frames, _) = follow(&[
        work(key, 0..1),
        draw(2..3),
        work(key, 4..5),
        draw(8..10),
        present(5, 10..12),
        work(key, 20..21),
        draw(30..31),
        present(29, 31..32),
        work(key, 40..42),
        draw(43..44),
        present(41, 44..45),
    ]);
    let times: Vec<_> = frames.iter().map(|frame| frame.input_to_present).collect();
    assert_eq!(times, [Some(ms(12)), None, Some(ms(5))]);
}

#[test]
fn input_is_timed_to_the_present_that_answers_it() {
    let key = Input("key_down");
    let (frames, _) = follow(&[
        work(key, 0..1),
        work(key, 2..3),
        draw(8..10),
        present(1, 10..12),
        draw(20..21),
        present(20, 21..22),
    ]);
    assert_eq!([frames[0].input_to_present, frames[1].input_to_present], [Some(ms(12)), None]);
}

#[test]
fn the_costliest_cause_is_named_for_two_seconds_and_a_draw_finds_its_frame() {
    let slow = [
        view("Table", 0..30, 30),
        draw(0..30),
        present(0, 30..31),
        draw(100..101),
        present(100, 101..102),
        draw(200..201),
        present(200, 201..215),
    ];
    let mut history = SlownessHistory::default();
    follow(&slow).0.into_iter().for_each(|frame| history.push_frame(frame, 4));
    let figures = history.figures(ms(300));
    assert_eq!(
        (figures.cause, figures.late_percent.map(f64::round)),
        (Some(View("Table")), Some(67.0))
    );
    assert_eq!(figures.slowest_views, [Some(("Table", ms(30))), None, None]);
    assert_eq!([2100, 2300].map(|now| history.figures(ms(now)).cause), [Some(Present), None]);
    assert_eq!(
        [101, 150].map(|end| history.frame_of_draw(ms(end)).map(|frame| frame.at)),
        [Some(ms(102)), None]
    );
}

/// The cause of a frame that waited from 10 to 50 ms, while these ran one after another up to its draw.
fn culprit_among(shares_ms: &[(LiveCause, u64)]) -> LiveCause {
    let mut end = 50 - shares_ms.iter().map(|(_, share)| share).sum::<u64>();
    let works = shares_ms.iter().map(|(cause, share)| {
        end += share;
        work(*cause, end - share..end)
    });
    late(&Vec::from_iter(works.chain([draw(50..52), present(10, 52..53)]))).unwrap().1
}

#[test]
fn what_took_over_half_of_the_wait_is_named_in_whatever_pieces_it_came() {
    let (random, causes) = (&mut 7_u64, [SYNC, Action("A"), Action("B")]);
    let mut next = |below: u64| {
        *random = random.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (*random >> 33) % below
    };
    for _ in 0..2000 {
        let shares = [0; 5].map(|_| (causes[next(3) as usize], 1 + next(8)));
        let total = |cause: &LiveCause| {
            shares.iter().filter(|(own, _)| own == cause).map(|(_, ms)| ms).sum::<u64>()
        };
        let largest = causes.into_iter().max_by_key(total).unwrap();
        if total(&largest) != 20 {
            let expected = if total(&largest) > 20 { largest } else { Unattributed };
            assert_eq!(culprit_among(&shares), expected, "{shares:?}");
        }
    }
    assert_eq!(culprit_among(&[(SYNC, 20)]), SYNC);
    assert_eq!(culprit_among(&[(SYNC, 15), (Action("A"), 9), (SYNC, 8)]), SYNC);
    assert_eq!(culprit_among(&[(Action("A"), 20), (SYNC, 20)]), SYNC, "of two halves, the later");
}

#[test]
fn lateness_and_blame_start_just_past_their_limits() {
    assert_eq!(late(&[draw(0..10), present(0, 10..11)]), None);
    assert_eq!(late(&[draw(0..11), present(0, 11..11)]), Some((1, Cause::Draw)));
    assert_eq!(late(&[draw(0..6), present(0, 6..12)]), Some((2, Cause::Draw)));
    assert_eq!(late(&[draw(0..6), present(0, 6..13)]), Some((3, Present)));
    let after_loss =
        |end| late(&[Activity::Lost(1), work(SYNC, 0..end), draw(20..40), present(10, 40..41)]);
    assert_eq!([10, 11].map(|end| after_loss(end).unwrap().1), [Cause::Draw, Lost]);
}

#[test]
fn only_a_frames_own_draws_are_its_drawing() {
    let frames = follow(&[draw(0..30), present(0, 30..31), draw(31..32), present(0, 32..33)]).0;
    assert_eq!((frames[1].waited, frames[1].late), (ms(31), Some((ms(23), OtherFrame))));
    let behind = |due| {
        let other = Activity::Present { window: 2, during: during(0..30), requested: ms(0), due };
        late(&[other, draw(30..31), present(0, 31..32)]).unwrap().1
    };
    assert_eq!([None, Some(ms(0))].map(behind), [OtherFrame, HudFrame]);
}

#[test]
fn a_view_is_placed_at_its_longest_and_the_smallest_of_too_many_give_way() {
    let views_of = |views: Vec<Activity>| {
        follow(&[views, vec![draw(0..90), present(0, 90..100)]].concat()).0[0].views
    };
    let row = views_of(vec![view("Row", 0..2, 2), view("Row", 10..15, 5), view("Row", 20..26, 5)])
        [0]
    .unwrap();
    assert_eq!((row.own, row.began, row.length), (ms(12), ms(90), ms(5)));

    let crowd = |count: usize| {
        Vec::from_iter((0..count).map(|number| view(number.to_string().leak(), 0..1, 3)))
    };
    let slowest = |count, pieces_ms: &[u64]| {
        let pieces = pieces_ms.iter().map(|own| view("Late", 0..1, *own));
        views_of(crowd(count).into_iter().chain(pieces).collect())[0].unwrap().name
    };
    assert_eq!(
        [slowest(63, &[3, 3]), slowest(64, &[3, 3]), slowest(64, &[4])],
        ["Late", "0", "Late"]
    );
}

#[test]
fn a_window_has_its_warm_up_and_has_it_again_under_a_reused_id() {
    let mut attribution = Attribution::default();
    assert_eq!(attribution.warm_since(), None);
    let is_warm_up = |attribution: &mut Attribution| {
        attribution.take(&draw(0..1), |_| None);
        matches!(
            attribution.take(&present(0, 1..2), |_| None),
            Some(Finding::Frame { warm_up: true, .. })
        )
    };
    assert_eq!((0..20).filter(|_| is_warm_up(&mut attribution)).count(), 8);
    assert_eq!(attribution.warm_since(), Some(ms(1)));
    attribution.close(1);
    assert!(is_warm_up(&mut attribution));
}

#[test]
fn a_cause_is_a_few_words() {
    assert_eq!(
        [View("app::Table<app::Row>"), SYNC].map(|cause| cause.to_string()),
        ["draw: Table", "task: src/sync.rs:88"]
    );
}

#[test]
fn an_android_frame_past_its_deadline_blames_its_longest_stage() {
    let stages = [1, 2, 3, 9, 4, 5, 6, 7].map(ms);
    let frame = Breakdown::from_stages(ms(100), stages, ms(30));
    assert_eq!(
        [frame.at, frame.waited, frame.draw, frame.present, frame.drawn],
        [100, 1, 18, 18, 36].map(ms)
    );
    assert_eq!((frame.stages, frame.late), (Some(stages), Some((ms(7), Stage("layout".into())))));
    assert_eq!(Breakdown::from_stages(ms(100), stages, ms(37)).late, None);
}

#[test]
fn the_huds_figures_are_of_the_frames_that_it_keeps() {
    let mut history = SlownessHistory::default();
    let empty = history.figures(ms(0));
    assert_eq!((empty.late_percent, empty.mean_phases), (None, None));
    let frames = follow(&[
        view("Gone", 0..80, 80),
        draw(0..80),
        present(0, 80..81),
        work(Input("key"), 99..100),
        view("A", 100..101, 1),
        view("B", 101..105, 4),
        draw(100..108),
        present(100, 108..109),
        view("A", 200..203, 3),
        view("B", 203..205, 2),
        view("C", 205..207, 2),
        view("D", 207..209, 2),
        draw(200..216),
        present(200, 216..219),
    ]);
    frames.0.into_iter().for_each(|frame| history.push_frame(frame, 2));
    let figures = history.figures(ms(300));
    assert_eq!((figures.late_percent, figures.input_to_present), (Some(50.0), Some(ms(10))));
    assert_eq!(figures.mean_phases, Some([6, 3, 3, 2].map(ms)));
    assert_eq!(figures.slowest_views, [("B", ms(4)), ("A", ms(3)), ("C", ms(2))].map(Some));
    assert_eq!([109, 110].map(|end| history.frame_of_draw(ms(end)).is_some()), [true, false]);
    assert_eq!([2218, 2219].map(|now| history.figures(ms(now)).cause), [Some(Cause::Draw), None]);

    for number in 0..10 {
        history.push_stall(Stall { at: ms(5000 + number), length: ms(100), cause: SYNC });
    }
    history.push_stall(Stall { at: ms(5010), length: ms(900), cause: Action("A") });
    let figures = history.figures(ms(5010));
    assert_eq!((figures.cause, figures.stalls[7].unwrap().at), (Some(SYNC), ms(5003)));
}
