//! The 3 s means of the resource rows.

use std::time::Duration;

use frametare_core::{Presenter, ResourceMeans, ResourceSample, Resources};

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
fn constant_meter_frames_do_not_starve_the_rows() {
    let mut means = ResourceMeans::default();
    for index in 0..2 {
        means.note_frame(Presenter::Meter, ms(500 * index + 100), ms(500 * index + 150));
        push(&mut means, index, Resources { memory_bytes: Some(10 * index), ..cpu(5.0) });
    }
    assert_eq!(means.means(), Resources { memory_bytes: Some(5), ..cpu(5.0) });
}

#[test]
fn only_a_real_change_has_moved() {
    let memory = |bytes| Resources { memory_bytes: Some(bytes), ..Resources::default() };
    assert!(!cpu(1.1).moved_from(&cpu(0.3)));
    assert!(cpu(1.4).moved_from(&cpu(0.3)));
    assert!(!cpu(144.0).moved_from(&cpu(140.0)));
    assert!(cpu(0.0).moved_from(&Resources::default()));
    assert!(!memory(500_000).moved_from(&memory(0)));
    assert!(memory(0).moved_from(&memory(1 << 20)));
}
