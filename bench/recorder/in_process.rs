//! The pipeline and the file, on a simulated clock.

use std::{
    hint::black_box,
    path::{Path, PathBuf},
    sync::Arc,
    time::{Duration, Instant},
};

use anyhow::{Context, Result};
use frametare_core::{
    Event, Frame, Info, Metric, Origin, Pipeline, PublishInterval, Sample, Stream, Timing,
    catalogue::*, stats::percentile,
};
use frametare_probe::Probe;
use frametare_store::Writer;

use crate::Results;

const HALF_SECOND: Duration = Duration::from_millis(500);

fn metrics() -> [Arc<Metric>; 5] {
    [PROCESS_CPU, PROCESS_MEMORY, PROCESS_GPU, RECORDER_CPU, RECORDER_MEMORY].map(Arc::new)
}

pub fn publisher(results: &mut Results) {
    let (mut pipeline, metrics) = (Pipeline::new(PublishInterval::default()), metrics());
    let mut times: Vec<Duration> = (0..50_000_u32)
        .map(|event| {
            let sample =
                Sample::polled(HALF_SECOND * (event / 5), 1, event.into(), f64::from(event % 100));
            let event = Event::Sample(metrics[event as usize % 5].clone(), sample);
            let start = Instant::now();
            pipeline.push(black_box(event), &mut |row| _ = black_box(row));
            start.elapsed()
        })
        .collect();
    let mut micros =
        |percent| percentile(&mut times, percent).map_or(f64::NAN, |time| time.as_secs_f64() * 1e6);
    results.at_most("publisher_p95_us", micros(95), 1.0);
    results.note("publisher_worst_us", micros(100));
}

pub fn idle_link(results: &mut Results) {
    const CALLS: u32 = 100_000_000;
    let start = Instant::now();
    (0..CALLS).for_each(|call| frametare_link::gauge("entities", black_box(call).into()));
    results.note(
        "link_call_with_no_recorder_ns",
        start.elapsed().as_secs_f64() * 1e9 / f64::from(CALLS),
    );
}

/// A 60 Hz app and five metrics, written as a recorder would, `frames_per_commit` at a time.
fn simulate(
    path: &Path,
    frames: u32,
    frames_per_commit: u32,
    mut after_commit: impl FnMut(Duration),
) -> Result<()> {
    let interval = PublishInterval::default();
    let mut writer = Writer::create(path, &Info::new(Origin::Simulator))?;
    let stream = Arc::new(Stream::new("window 1", Timing::BetweenPresentsLessRests));
    let (mut pipeline, metrics, mut at) = (Pipeline::new(interval), metrics(), Duration::ZERO);
    for number in 1..=frames {
        let keep = &mut |row| writer.write_row(&row).expect("room on the disk");
        // Scattered over a millisecond, so that sorting has its usual work.
        let time = Duration::from_nanos(
            16_166_667 + u64::from(number.wrapping_mul(2_654_435_761) % 1_000_000),
        );
        at += time;
        let frame = Frame {
            at,
            time: Some(time),
            requested: Some(time),
            draw: Some(time / 4),
            ..Frame::default()
        };
        pipeline.push(Event::Frame(stream.clone(), frame, Vec::new()), keep);
        for metric in metrics.iter().filter(|_| number % 30 == 0) {
            pipeline.push(
                Event::Sample(
                    metric.clone(),
                    Sample::polled(at, 1, number.into(), f64::from(number % 97)),
                ),
                keep,
            );
        }
        if number % frames_per_commit == 0 {
            pipeline.close_slots(at, keep);
            writer.commit(at)?;
            after_commit(at);
        }
    }
    Ok(writer.seal(at).map(drop)?)
}

/// Gives files of a hundred thousand frames and of a million.
pub fn frames_into_files(folder: &Path, results: &mut Results) -> Result<[PathBuf; 2]> {
    let [small, large] = ["small.tare", "large.tare"].map(|name| folder.join(name));
    simulate(&small, 100_000, 100_000, |_| ())?;
    let (start, mut written) = (Instant::now(), Duration::ZERO);
    simulate(&large, 1_000_000, 100_000, |_| written = start.elapsed())?;
    results.at_least("frames_into_file_per_s", 1e6 / written.as_secs_f64(), 500_000.0);
    results.note("seal_million_frames_s", (start.elapsed() - written).as_secs_f64());
    results.note("file_bytes_per_frame", large.metadata()?.len() as f64 / 1e6);
    Ok([small, large])
}

pub fn eight_hours(folder: &Path, results: &mut Results) -> Result<()> {
    let (mut probe, mut hourly_bytes) = (Probe::new(std::process::id())?, Vec::new());
    simulate(&folder.join("long.tare"), 8 * 3600 * 60 + 600, 45, |at| {
        if at.as_secs() / 3600 > hourly_bytes.len() as u64 {
            hourly_bytes.push(probe.sample().ok().and_then(|read| read.memory_bytes));
        }
    })?;
    let kib = |hour: usize| Some((*hourly_bytes.get(hour - 1)?)? as f64 / 1024.0);
    let (first, last) = kib(1).zip(kib(8)).context("memory could not be read")?;
    results.note("memory_after_1_hour_kib", first);
    results.at_most("memory_growth_to_8_hours_kib", last - first, 64.0);
    Ok(())
}
