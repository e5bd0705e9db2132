//! MangoHud. A row is a frame, or with `log_interval` set a timed sample.

use std::{sync::Arc, time::Duration};

use frametare_core::{Frame, Metric, Record, Sample, Scope, Stream, Timing, Unit, stats::rank};

use crate::{
    ImportError, Log,
    table::{Columns, Table},
};

/// The rate that MangoHud showed. It is only kept where there are no frames to work from.
const FPS: Metric = Metric::known("mangohud.fps", Unit::Fps, Scope::Process, f64::MAX);
const SENSORS: [(&str, Metric); 2] = [
    ("cpu_load", Metric::known("mangohud.cpu_load", Unit::Percent, Scope::Device, 100.0)),
    ("gpu_load", Metric::known("mangohud.gpu_load", Unit::Percent, Scope::Device, 100.0)),
];

struct Line {
    fps: Option<f64>,
    frametime: Duration,
    elapsed: Duration,
    sensors: [Option<f64>; 2],
}

fn needed(columns: &Columns) -> Option<[usize; 3]> {
    Some([columns.find("fps")?, columns.find("frametime")?, columns.find("elapsed")?])
}

pub(crate) fn is_header(columns: &Columns) -> bool {
    needed(columns).is_some()
}

pub(crate) fn read(table: &mut Table, log: &mut Log) -> Result<(), ImportError> {
    let [fps, frametime, elapsed] = needed(&table.columns).ok_or(ImportError::NoFrames)?;
    let sensors = SENSORS.map(|(name, _)| table.columns.find(name));
    let mut lines = Vec::new();
    table.for_each_row(|row| {
        // As milliseconds. If they turn out to be microseconds, they are divided.
        let (Some(frametime), Some(elapsed)) = (row.time(frametime, 1e6)?, row.time(elapsed, 1.0)?)
        else {
            return Ok(false);
        };
        // A frame of no length has the rate `inf`.
        let unchecked = |column| row.number(column).ok().flatten();
        lines.push(Line {
            fps: unchecked(fps),
            frametime,
            elapsed,
            sensors: sensors.map(|column| unchecked(column?)),
        });
        Ok(true)
    })?;
    let Some(first) = lines.first() else { return Ok(()) };
    let first_elapsed = first.elapsed;

    // The header is the same in both units. The rate was smoothed in old versions, so be tolerant.
    match quantile(
        lines.iter().filter_map(|line| Some(line.fps? * line.frametime.as_secs_f64())),
        50,
    ) {
        Some(0.1..10.0) => {}
        Some(100.0..10_000.0) => lines.iter_mut().for_each(|line| line.frametime /= 1000),
        _ => return Err(ImportError::UnknownUnit),
    }
    describe(table, log);

    let sampled = is_sampled(&lines);
    let stream =
        Arc::new(Stream { name: "frames".into(), timing: Timing::BetweenPresents, budget: None });
    let fps = Arc::new(FPS);
    // MangoHud writes 0 for a sensor that it cannot read.
    let sensors = [0, 1].map(|index| {
        lines
            .iter()
            .any(|line| line.sensors[index].is_some_and(|value| value != 0.0))
            .then(|| Arc::new(SENSORS[index].1.clone()))
    });
    for (number, line) in (0..).zip(&lines) {
        // A frame ends where the frames before it add up to, which a rounded `elapsed` cannot spoil.
        let at = if sampled {
            line.elapsed.saturating_sub(first_elapsed).max(log.duration)
        } else {
            log.duration + line.frametime
        };
        log.duration = at;
        if !sampled {
            log.records.push(Record::Frame(
                stream.clone(),
                Frame { at, time: Some(line.frametime), ..Frame::default() },
            ));
        }
        let values = [
            (sampled.then_some(&fps), line.fps),
            (sensors[0].as_ref(), line.sensors[0]),
            (sensors[1].as_ref(), line.sensors[1]),
        ];
        let sample = |(metric, value): (Option<&Arc<Metric>>, Option<f64>)| {
            Some(Record::Sample(metric?.clone(), Sample::polled(at, 0, number, value?)))
        };
        log.records.extend(values.into_iter().filter_map(sample));
    }
    if sampled {
        log.warn("this log is sampled and not per frame, so it has no frame figures; capture with log_interval=0".into());
    }
    Ok(())
}

/// In a log of every frame, `elapsed` moves on by each frame's time.
fn is_sampled(lines: &[Line]) -> bool {
    let pairs = || {
        lines.array_windows().map(|[before, line]| {
            (
                line.elapsed.saturating_sub(before.elapsed).as_secs_f64(),
                line.frametime.as_secs_f64(),
            )
        })
    };
    let within =
        |share: f64, (step, time): (f64, f64)| (step - time).abs() <= share * step.max(time);
    let most_rows_agree = 2 * pairs().filter(|pair| within(0.02, *pair)).count() >= pairs().count();
    // Where the two are stamped a little apart, or rounded, they still add up and spread alike.
    let totals_agree = within(
        0.02,
        pairs().fold((0.0, 0.0), |(steps, times), (step, time)| (steps + step, times + time)),
    );
    let spread_agrees = |percent| {
        quantile(pairs().map(|pair| pair.0), percent)
            .zip(quantile(pairs().map(|pair| pair.1), percent))
            .is_some_and(|pair| within(0.15, pair))
    };
    !(most_rows_agree || (totals_agree && [25, 75].into_iter().any(spread_agrees)))
}

fn quantile(values: impl Iterator<Item = f64>, percent: usize) -> Option<f64> {
    let mut values: Vec<f64> = values.collect();
    let index = rank(values.len(), percent) - 1;
    (!values.is_empty()).then(|| *values.select_nth_unstable_by(index, f64::total_cmp).1)
}

/// Above the header are a line of names and a line of values about the machine.
fn describe(table: &Table, log: &mut Log) {
    log.set_detail("log_format", "MangoHud");
    let mut lines = table
        .preamble
        .lines()
        .map(|line| table.cells_of(line))
        .filter(|cells| cells.iter().any(|cell| !cell.is_empty()));
    let names = lines.find(|cells| cells[0].eq_ignore_ascii_case("os")).unwrap_or_default();
    for (name, value) in
        names.iter().map(|name| name.to_lowercase()).zip(lines.next().unwrap_or_default())
    {
        if ["os", "cpu", "gpu", "kernel", "driver"].contains(&&*name) {
            log.set_detail(&name, &value);
        }
    }
}
