//! The 3 s means of the resource rows.

use std::time::Duration;

use frametare_core::Resources;
use frametare_hud::{Presenter, ResourceMeans, ResourceSample};

fn ms(millis: u64) -> Duration {
    Duration::from_millis(millis)
}

fn cpu(percent: f64) -> Resources {
    Resources { cpu_percent: Some(percent), ..Resources::default() }
}

/// Pushes the sample of half-second number `index`.
fn push(means: &mut ResourceMeans, index: u64, resources: Resources) -> Resources {
    means.push(ResourceSample {
        start: ms(500 * index),
        end: ms(500 * (index + 1)),
        resources,
        cores: 2,
    });
    means.means()
}

#[test]
fn a_row_is_the_mean_of_the_last_three_seconds() {
    let mut means = ResourceMeans::default();
    push(&mut means, 0, cpu(600.0));
    (1..5).for_each(|index| _ = push(&mut means, index, cpu(0.0)));
    assert_eq!(push(&mut means, 5, cpu(0.0)), cpu(100.0));
    assert_eq!(push(&mut means, 6, cpu(0.0)), cpu(0.0));
}

#[test]
fn a_missed_sample_is_no_dip_and_no_samples_are_no_value() {
    let mut means = ResourceMeans::default();
    let busy =
        Resources { cpu_percent: Some(140.0), memory_bytes: Some(4096), gpu_percent: Some(40.0) };
    push(&mut means, 0, busy);
    assert_eq!(push(&mut means, 1, Resources::default()), busy);
    assert_eq!(push(&mut means, 6, Resources::default()), Resources::default());
}

/// The mean after a quiet half second, and then one with `frames` of 50 ms and this much CPU.
fn mean_after(frames: &[Presenter], cpu_percent: f64) -> Resources {
    let mut means = ResourceMeans::default();
    push(&mut means, 0, cpu(0.0));
    frames.iter().for_each(|&presenter| means.note_frame(presenter, ms(600), ms(650)));
    push(&mut means, 1, cpu(cpu_percent))
}

#[test]
fn load_is_left_out_only_where_the_meters_frame_could_explain_it() {
    assert_eq!(mean_after(&[Presenter::Meter], 20.0), cpu(0.0));
    assert_eq!(mean_after(&[Presenter::Meter], 100.0), cpu(50.0));
    assert_eq!(mean_after(&[Presenter::Meter, Presenter::App], 20.0), cpu(10.0));
    assert_eq!(mean_after(&[], 20.0), cpu(10.0));
}

#[test]
fn after_its_own_frame_the_meter_waits_for_a_clean_sample() {
    let mut means = ResourceMeans::default();
    let growing = |index: u64| Resources { memory_bytes: Some(index << 24), ..cpu(5.0) };
    let shown = push(&mut means, 0, growing(0));
    means.note_frame(Presenter::Meter, ms(600), ms(650));
    push(&mut means, 1, growing(1));
    assert!(!means.moved_from(&shown));
    push(&mut means, 2, growing(2));
    assert!(means.moved_from(&shown));
}

#[test]
fn one_sample_shows_a_real_change_and_wavering_is_none() {
    let moved = |before: Resources, after: Resources| {
        let mut means = ResourceMeans::default();
        (0..6).for_each(|index| _ = push(&mut means, index, before));
        push(&mut means, 6, after);
        means.moved_from(&before)
    };
    let memory = |bytes| Resources { memory_bytes: Some(bytes), ..Resources::default() };
    assert!(
        moved(cpu(0.3), cpu(7.0))
            && moved(Resources::default(), cpu(0.0))
            && moved(memory(0), memory(1 << 20))
    );
    assert!(
        !moved(cpu(0.3), cpu(3.0))
            && !moved(cpu(140.0), cpu(160.0))
            && !moved(memory(0), memory(500_000))
    );
}

#[test]
fn a_load_has_moved_from_a_twentieth_of_it_on() {
    let mut means = ResourceMeans::default();
    push(&mut means, 0, cpu(105.0));
    assert_eq!([100.0, 100.5].map(|shown| means.moved_from(&cpu(shown))), [true, false]);
}

#[test]
fn only_frames_that_reach_into_a_sample_count_in_it() {
    let is_left_out = |app_end_ms, meter_start_ms| {
        let mut means = ResourceMeans::default();
        means.note_frame(Presenter::App, ms(0), ms(app_end_ms));
        means.note_frame(Presenter::Meter, ms(meter_start_ms), ms(meter_start_ms + 10));
        push(&mut means, 1, cpu(1.0)).cpu_percent.is_none()
    };
    assert_eq!([500, 501].map(|end| is_left_out(end, 600)), [true, false]);
    assert_eq!(
        [465, 466, 999, 1000].map(|start| is_left_out(1, start)),
        [false, true, true, false]
    );
}
