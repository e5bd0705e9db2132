//! `frametare qualify`: listens to a device, and keeps no file.

use std::{process, sync::mpsc, time::Duration};

use anyhow::{Context, anyhow};
use frametare_core::{Info, Pipeline, Recording, State, metric::IOS_GRAPHICS};
use frametare_ios::MIN_POLICY_HZ;
use frametare_probe::Probe;
use frametare_report::Qualification;

use crate::{
    args::QualifyArgs,
    failure::{Failure, Outcome},
    ios, output,
    record::{self, Signals},
};

/// Hours of samples. A device that floods ends the listening early.
const MOST_RAW_BYTES: usize = 32 << 20;

pub fn run(args: &QualifyArgs) -> Outcome {
    let settings =
        ios::settings(&args.device, &args.sampling, record::source_interval(&args.sampling))?;
    let signals = Signals::catch().context("cannot catch signals")?;
    let (deliver, inbox) = mpsc::sync_channel(1024);
    let started =
        ios::start(&args.device, settings, &signals, move |records| _ = deliver.send(records))?;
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
            Ok(Ok(records)) => records,
            Err(mpsc::RecvTimeoutError::Timeout) => continue,
            Ok(Err(_)) | Err(_) => break,
        };
        let known = recording.raw.len();
        records
            .into_iter()
            .for_each(|record| pipeline.push(record, &mut |entry| _ = recording.keep(entry)));
        raw_bytes +=
            recording.raw[known..].iter().map(|event| 256 + event.fields.len()).sum::<usize>();
    }
    recording.duration = started.clock.now();
    let cost = own_cost();
    drop(inbox);
    started.source.stop().map_err(Failure::source)?;

    let mut found = Qualification::of(&recording, started.first_response);
    (found.recorder_cpu_percent, found.recorder_memory_bytes) =
        (cost.cpu_percent, cost.memory_bytes);
    if args.json {
        output::print_json(&found)?;
    } else {
        output::print(|out| write!(out, "{found}"))?;
    }
    output::warn(&found.warnings);
    judge(&found, recording.duration)
}

fn judge(found: &Qualification, listened: Duration) -> Outcome {
    let Some(graphics) = found.raw.get(IOS_GRAPHICS).filter(|stats| stats.policy.is_some()) else {
        return Ok(());
    };
    let silence_at_end_s = listened.as_secs_f64() - graphics.span_s.unwrap_or(0.0);
    let faults = [
        (
            graphics.source_hz.is_none_or(|hz| hz < MIN_POLICY_HZ),
            format!("its rate is under {MIN_POLICY_HZ} Hz"),
        ),
        (
            graphics.max_arrival_gap_s.unwrap_or(0.0).max(silence_at_end_s) > 1.0,
            "it left a gap of over 1 s".into(),
        ),
        (graphics.keys_not_rising > 0, "its keys do not rise strictly".into()),
    ];
    let faults: Vec<_> =
        faults.into_iter().filter_map(|(is_so, fault)| is_so.then_some(fault)).collect();
    if faults.is_empty() {
        output::say("qualified: it gave a new sample in every second");
        return Ok(());
    }
    Err(Failure::Verdict(anyhow!(
        "the device may leave seconds without a sample: {}; try another cable, or record with --interval 2s",
        faults.join(", and ")
    )))
}
