//! `frametare qualify`: listens to a device, and keeps no file.

use std::{process, slice, sync::mpsc, time::Duration};

use anyhow::{Context, anyhow};
use frametare_core::{
    Info, MetricStats, Pipeline, RawStats, Recording, State,
    metric::{IOS_GRAPHICS, IOS_POLICY_MIN_HZ},
};
use frametare_probe::Probe;
use frametare_report::Qualification;

use crate::{
    args::QualifyArgs,
    failure::{Failure, Outcome},
    output,
    phone::{self, News},
    record::{self, Signals},
};

/// Hours of samples. A device that floods ends the listening early.
const MOST_RAW_BYTES: usize = 32 << 20;

pub fn run(args: &QualifyArgs) -> Outcome {
    args.device.check()?;
    let source_interval = record::source_interval(&args.sampling, &args.device);
    let signals = Signals::catch().context("cannot catch signals")?;
    let (deliver, inbox) = mpsc::sync_channel(1024);
    let started = phone::start(
        (&args.device, &args.sampling),
        source_interval,
        &signals,
        drop,
        move |news| _ = deliver.send(news),
    )?;
    output::say(&format!("listening for {}", humantime::format_duration(args.duration)));

    let mut probe = Probe::new(process::id()).ok().map(Probe::without_gpu);
    let mut own_cost = || probe.as_mut().and_then(|probe| probe.sample().ok()).unwrap_or_default();
    own_cost();
    let info =
        Info { origin: started.origin, interval: args.sampling.interval, details: started.details };
    let (mut pipeline, mut raw_bytes) = (Pipeline::new(info.interval), 0);
    let mut recording = Recording::new(info, State::Log, Duration::ZERO);
    while let Some(left) = args.duration.checked_sub(started.clock.now())
        && signals.take().is_none()
        && raw_bytes < MOST_RAW_BYTES
    {
        let records = match inbox.recv_timeout(left.min(Duration::from_millis(600))) {
            Ok(News::Records(records)) => records,
            Ok(News::FramesFrom(sources)) => {
                recording.info.details.insert("frames_from".into(), sources);
                continue;
            }
            Err(mpsc::RecvTimeoutError::Timeout) => continue,
            Ok(News::Failed(_)) | Err(_) => break,
        };
        let (known, warned) = (recording.raw.len(), recording.notes.len());
        records
            .into_iter()
            .for_each(|record| pipeline.push(record, &mut |entry| _ = recording.keep(entry)));
        recording.notes[warned..].iter().for_each(|note| output::warn(slice::from_ref(&note.text)));
        raw_bytes +=
            recording.raw[known..].iter().map(|event| 256 + event.fields.len()).sum::<usize>();
    }
    recording.duration = started.clock.now();
    pipeline.advance(recording.duration, &mut |entry| _ = recording.keep(entry));
    let cost = own_cost();
    drop(inbox);
    (started.stop)()?;

    let mut found = Qualification::of(&recording, started.first_response);
    (found.recorder_cpu_percent, found.recorder_memory_bytes) =
        (cost.cpu_percent, cost.memory_bytes);
    output::print_as(args.json, &found)?;
    judge(&found, &recording, args.duration)
}

fn judge(found: &Qualification, recording: &Recording, asked: Duration) -> Outcome {
    let interval = recording.info.interval;
    // A load or a frame rate needs two samples, so the first slot may have none.
    let span = interval.start_of(1)..=recording.duration;
    let slots = interval.slots_within(&span);
    if recording.duration < asked || slots.is_empty() {
        return Err(Failure::Verdict(anyhow!(
            "it listened for too short a time to judge; let it run for 20 s"
        )));
    }
    let graphics = found.raw.get(IOS_GRAPHICS);
    let is_slow =
        |stats: &RawStats| stats.policy.is_some() && stats.source_hz < Some(IOS_POLICY_MIN_HZ);
    let of_channel = [
        (graphics.is_some_and(is_slow), format!("its rate is under {IOS_POLICY_MIN_HZ} Hz")),
        (
            graphics.is_some_and(|stats| stats.keys_not_rising > 0),
            "its keys do not rise strictly".into(),
        ),
        (!recording.dropped.is_empty(), "frames or records were lost".into()),
    ];
    let of_metrics = recording
        .metrics
        .iter()
        .filter(|series| !series.metric.name.starts_with("android.meminfo."))
        .map(|series| {
            let MetricStats { slots, valid, .. } = MetricStats::of(series, interval, &span);
            (
                valid < slots,
                format!("{} had a value in {valid} of {slots} slots", series.metric.name),
            )
        });
    let faults: Vec<_> = of_channel
        .into_iter()
        .chain(of_metrics)
        .filter_map(|(is_so, fault)| is_so.then_some(fault))
        .collect();
    if faults.is_empty() {
        output::say("qualified: each metric had a new value in every slot");
        return Ok(());
    }
    Err(Failure::Verdict(anyhow!(
        "the device did not qualify: {}; try another cable, a longer --interval, or fewer --metrics",
        faults.join("; ")
    )))
}
