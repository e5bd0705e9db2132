//! How the time of `history` grows with its files, and the size of a very long run's page.

use std::{
    fs,
    path::Path,
    process::{Command, Stdio},
    sync::Arc,
    time::{Duration, Instant},
};

use anyhow::{Result, ensure};
use frametare_core::{
    Event, Frame, Info, Metric, Origin, Pipeline, Sample, Stream, Timing, Unit, UntilError,
};
use frametare_store::Writer;

use crate::{Results, long_files::frame_times};

const ROUNDS: usize = 5;

/// About 240 frames a second, and a value of each metric.
fn write_run(path: &Path, seconds: u32, metric_count: u32) -> Result<()> {
    let info = Info::new(Origin::Simulator);
    let (mut writer, mut pipeline) = (Writer::create(path, &info)?, Pipeline::new(info.interval));
    let mut written = UntilError::new(|row| writer.write_row(&row));
    let mut keep = |row| written.push(row);
    let stream = Arc::new(Stream::new("main", Timing::BetweenPresents));
    let metrics = Vec::from_iter(
        (0..metric_count)
            .map(|number| Arc::new(Metric::gauge(&format!("gauge{number}"), Unit::Bytes))),
    );
    let mut at = Duration::ZERO;
    for time in frame_times(240 * seconds) {
        let is_new_second = (at + time).as_secs() > at.as_secs();
        at += time;
        let frame = Frame { at, time: Some(time), draw: Some(time / 3), ..Frame::default() };
        pipeline.push(Event::Frame(stream.clone(), frame, Vec::new()), &mut keep);
        for metric in metrics.iter().filter(|_| is_new_second) {
            let sample = Sample::polled(at, 1, at.as_secs() as i64, 97.0 * time.as_nanos() as f64);
            pipeline.push(Event::Sample(metric.clone(), sample), &mut keep);
        }
    }
    pipeline.close_slots(at, &mut keep);
    written.finish()?;
    writer.seal(at)?;
    Ok(())
}

fn time_s(command: &mut Command) -> Result<f64> {
    let began = Instant::now();
    ensure!(
        command.stdout(Stdio::null()).stderr(Stdio::null()).status()?.success(),
        "{command:?} failed"
    );
    Ok(began.elapsed().as_secs_f64())
}

pub fn measure(frametare: &Path, folder: &Path, results: &mut Results) -> Result<()> {
    let (long, page) = (folder.join("eight-hours.tare"), folder.join("eight-hours.html"));
    write_run(&long, 8 * 3600, 20)?;
    time_s(Command::new(frametare).arg("report").arg(&long).arg("-o").arg(&page))?;
    results.at_most("eight_hours_page_mb", page.metadata()?.len() as f64 / 1e6, 3.0);

    let paths = Vec::from_iter((0..1000).map(|build| folder.join(format!("build-{build}.tare"))));
    write_run(&paths[0], 10, 3)?;
    paths[1..].iter().try_for_each(|path| fs::copy(&paths[0], path).map(drop))?;
    let history_s = |count| time_s(Command::new(frametare).arg("history").args(&paths[..count]));
    let rounds = (0..ROUNDS).map(|_| Ok((history_s(1000)?, history_s(100)?)));
    let mut rounds = rounds.collect::<Result<Vec<_>>>()?;
    rounds.sort_by(|one, other| (one.0 / one.1).total_cmp(&(other.0 / other.1)));
    let (many_s, few_s) = rounds[ROUNDS / 2];
    results.note("history_1000_s", many_s);
    results.at_most("history_1000_to_100", many_s / few_s, 12.0);
    Ok(())
}
