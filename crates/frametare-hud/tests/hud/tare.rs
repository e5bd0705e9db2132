//! Whose frame is it, and how much of it?

use std::time::Duration;

use frametare_hud::{AppDraw, Draw, Presenter, Tare};

fn ms(millis: u64) -> Duration {
    Duration::from_millis(millis)
}

/// A draw of 10 ms, 2 of them the meter's.
fn draw_with_meter(tare: &mut Tare, start_ms: u64, invalidations: u64) -> Draw {
    tare.charge(ms(start_ms + 2), ms(1));
    tare.charge(ms(start_ms + 5), ms(1));
    Draw { start: ms(start_ms), end: ms(start_ms + 10), invalidations }
}

fn weigh(tare: &mut Tare, start_ms: u64, invalidations: u64) -> Option<AppDraw> {
    let draw = draw_with_meter(tare, start_ms, invalidations);
    tare.weigh(draw)
}

#[test]
fn a_frame_that_only_the_meter_asked_for_is_left_out() {
    let mut tare = Tare::default();
    tare.request(ms(0));
    assert_eq!(weigh(&mut tare, 0, 1), None);
    assert_eq!(tare.present(), Presenter::Meter);
}

#[test]
fn a_shared_frame_counts_without_the_meters_time_and_request() {
    let mut tare = Tare::default();
    tare.request(ms(0));
    assert_eq!(
        weigh(&mut tare, 0, 3),
        Some(AppDraw { end: ms(10), net: ms(8), tare: ms(2), invalidations: 2 })
    );
    assert_eq!(tare.present(), Presenter::App);
}

#[test]
fn requests_that_pile_up_are_one_frame() {
    let mut tare = Tare::default();
    (0..5).for_each(|_| tare.request(ms(0)));
    assert_eq!(weigh(&mut tare, 0, 5), None);
    assert_eq!(weigh(&mut tare, 20, 1).map(|draw| draw.invalidations), Some(1));
}

#[test]
fn a_frame_drawn_before_the_request_is_the_apps() {
    let mut tare = Tare::default();
    let before = draw_with_meter(&mut tare, 0, 1);
    tare.request(ms(15));
    assert!(tare.weigh(before).is_some());
    assert_eq!(weigh(&mut tare, 20, 1), None);
}

#[test]
fn a_frame_that_nobody_invalidated_is_the_apps() {
    assert!(weigh(&mut Tare::default(), 0, 0).is_some());
}

#[test]
fn a_present_after_two_draws_is_the_apps_if_either_was() {
    let mut tare = Tare::default();
    weigh(&mut tare, 0, 1);
    tare.request(ms(15));
    weigh(&mut tare, 20, 1);
    assert_eq!([tare.present(), tare.present()], [Presenter::App, Presenter::Meter]);
}

#[test]
fn the_share_of_an_unreported_draw_is_not_taken_off_another() {
    let mut tare = Tare::default();
    tare.request(ms(0));
    draw_with_meter(&mut tare, 0, 1);
    let later = tare.weigh(Draw { start: ms(50), end: ms(60), invalidations: 1 });
    assert_eq!(later.map(|draw| draw.net), Some(ms(10)));
}

#[test]
fn a_request_from_before_the_meter_was_hidden_does_not_claim_its_return() {
    let mut tare = Tare::default();
    tare.request(ms(0));
    let hiding = tare.weigh(Draw { start: ms(1), end: ms(2), invalidations: 2 });
    assert_eq!(hiding.map(|draw| draw.invalidations), Some(1));
    assert!(weigh(&mut tare, 20, 1).is_some());
}

#[test]
fn a_request_after_a_draw_began_is_not_that_draws() {
    let mut tare = Tare::default();
    tare.request(ms(5));
    assert!(tare.weigh(Draw { start: ms(0), end: ms(4), invalidations: 1 }).is_some());
    assert!(tare.weigh(Draw { start: ms(6), end: ms(9), invalidations: 1 }).is_none());
}
