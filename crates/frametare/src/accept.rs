//! `frametare accept`: runs an attempt's rounds. `frametare-gate` judges them.

mod round;

use std::{
    io::{self, IsTerminal, Write},
    path::Path,
    thread,
    time::{Duration, Instant, SystemTime},
};

use anyhow::{Context, anyhow};
use frametare_core::{Unit, metric::CONDITIONS_INTERVAL};
use frametare_gate::accept::{Attempt, INTERRUPTED, Plan, Verdict, cooldown_left};
use frametare_record::sources;
use frametare_source::StopFlag;

use crate::{
    args::AcceptArgs,
    failure::{Failure, Outcome},
    output, signals,
};

/// For the manifest, the page and a recording's journal.
const SPARE_DISK_BYTES: u64 = 32 << 20;

pub fn run(args: &AcceptArgs) -> Outcome {
    let stop = StopFlag::default();
    signals::stop_recording_on_signal(&stop).context("cannot catch signals")?;
    let sources = Vec::from_iter(sources::built_in().iter().map(|source| source.description()));
    let version = frametare_record::tool_version();
    let mut attempt = Attempt::begin_with(&args.plan, &args.output, &version, &sources)?;
    let plan = attempt.plan().clone();
    let folder = args
        .plan
        .parent()
        .filter(|folder| !folder.as_os_str().is_empty())
        .unwrap_or(Path::new("."));
    let mut stopped = None;
    for number in 1..=plan.rounds {
        let cooldown = if number > 1 { plan.cooldown } else { Duration::ZERO };
        stopped = cool_down(cooldown, number, &stop)
            .and_then(|()| wait_until_cool(&plan, &stop))
            .and_then(|()| check_disk(&args.output, plan.budget.file_bytes))
            .err();
        if stopped.is_some() {
            break;
        }
        output::say(&format!(
            "round {number} of {}: recording for {}",
            plan.rounds,
            humantime::format_duration(plan.length)
        ));
        let ran = round::run(&attempt, folder, &stop);
        if !attempt.end_round(ran.err())? {
            break;
        }
    }
    let verdict = attempt.end(stopped)?;
    output::say(&format!("wrote {}", args.output.join("index.html").display()));
    conclude(&verdict, args.json)
}

pub fn conclude(verdict: &Verdict, json: bool) -> Outcome {
    output::print_as(json, verdict)?;
    match (verdict.tampering.first(), verdict.failures.first()) {
        _ if verdict.passed => Ok(()),
        (Some(change), _) => {
            Err(Failure::Verdict(anyhow!("the attempt does not verify: {change}")))
        }
        (_, failure) => Err(Failure::Verdict(anyhow!(
            "the attempt failed: {}",
            failure.map_or("", String::as_str)
        ))),
    }
}

fn check_disk(directory: &Path, file_bytes: u64) -> Result<(), String> {
    let free = fs4::available_space(directory)
        .map_err(|error| format!("the disk's free space cannot be read: {error}"))?;
    let needed = file_bytes.saturating_add(SPARE_DISK_BYTES);
    let size = |bytes: u64| Unit::Bytes.format(bytes as f64);
    if free >= needed {
        Ok(())
    } else {
        Err(format!("the disk has {} free, and a round may need {}", size(free), size(needed)))
    }
}

fn cool_down(cooldown: Duration, next_round: u32, stop: &StopFlag) -> Result<(), String> {
    let monotonic = Instant::now();
    let wall = SystemTime::now();
    let mut said_s = None;
    let is_terminal = io::stderr().is_terminal();
    let outcome = loop {
        let left = cooldown_left(cooldown, monotonic.elapsed(), wall.elapsed().ok());
        if stop.take().is_some() {
            break Err(INTERRUPTED.into());
        } else if left.is_zero() {
            break Ok(());
        }
        let left_s = left.as_secs_f64().ceil() as u64;
        let line = format!(
            "cooling down: round {next_round} starts in {}:{:02}",
            left_s / 60,
            left_s % 60
        );
        if is_terminal && said_s.replace(left_s) != Some(left_s) {
            _ = write!(io::stderr(), "\rframetare: {line} ");
        } else if !is_terminal && said_s.is_none_or(|said_s| said_s.abs_diff(left_s) >= 30) {
            said_s = Some(left_s);
            output::say(&line);
        }
        thread::sleep(left.min(Duration::from_millis(200)));
    };
    if is_terminal && said_s.is_some() {
        _ = writeln!(io::stderr());
    }
    outcome
}

/// Waits for the phone's thermal state to be normal, if the plan asks for that.
fn wait_until_cool(plan: &Plan, stop: &StopFlag) -> Result<(), String> {
    let sources = sources::built_in();
    let source = sources.iter().find(|source| plan.options.has(source.description().name));
    let Some((longest, source)) = plan.thermal_wait.zip(source) else { return Ok(()) };
    let began = Instant::now();
    let mut said_state = None;
    loop {
        let state = source.thermal_state(&plan.options).map_err(|error| error.to_string())?;
        let state = state.ok_or("the device reports no thermal state; leave thermal_wait out")?;
        if state == 0.0 {
            return Ok(());
        } else if began.elapsed() >= longest {
            return Err(format!(
                "the device's thermal state was still {state} after {}; cool it, or raise thermal_wait",
                humantime::format_duration(longest)
            ));
        } else if said_state.replace(state) != Some(state) {
            output::say(&format!("waiting for the device to cool: its thermal state is {state}"));
        }
        let next_reading = (began.elapsed() + CONDITIONS_INTERVAL).min(longest);
        while began.elapsed() < next_reading {
            if stop.take().is_some() {
                return Err(INTERRUPTED.into());
            }
            thread::sleep(Duration::from_millis(100));
        }
    }
}
