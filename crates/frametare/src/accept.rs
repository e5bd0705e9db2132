//! `frametare accept`: several rounds with no second chances, in a directory that can be verified later.
//!
//! Every verdict here is derived from the directory's files, with the rules of `frametare-gate`.

mod attempt;
mod cooling;
mod files;
mod frozen;
mod judge;
mod manifest;
mod plan;
mod runner;
#[cfg(test)]
mod tests;
mod verdict;
mod verification;

use std::{path::Path, time::Duration};

use anyhow::{Result, bail, ensure};
use frametare_core::Unit;
use frametare_record::source::StopFlag;

pub use self::verification::verify;
use self::{
    attempt::Attempt,
    cooling::{cool_down, wait_until_cool},
    verdict::Verdict,
};
use crate::{args::AcceptArgs, failure::Failure, output, signals};

/// For the manifest, the page and a recording's journal.
const SPARE_DISK_BYTES: u64 = 32 << 20;

pub fn run(args: &AcceptArgs) -> Result<()> {
    let stop = StopFlag::default();
    signals::stop_recording_on_signal(&stop)?;
    let version = frametare_record::tool_version();
    let mut attempt = Attempt::begin(&args.plan, &args.output, &version)?;
    let plan = attempt.plan().clone();
    let folder = args.plan.parent().filter(|folder| *folder != "").unwrap_or(Path::new("."));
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
        let length = humantime::format_duration(plan.length);
        output::say(&format!("round {number} of {}: recording for {length}", plan.rounds));
        let ran = runner::run(&attempt, folder, &stop);
        if !attempt.end_round(ran.err())? {
            break;
        }
    }
    let verdict = attempt.end(stopped)?;
    output::say(&format!("wrote {}", args.output.join("index.html").display()));
    conclude(&verdict, args.json)
}

pub fn conclude(verdict: &Verdict, json: bool) -> Result<()> {
    output::print_as(json, verdict)?;
    if let Some(change) = verdict.tampering.first() {
        bail!(Failure::Verdict(format!("the attempt does not verify: {change}")));
    }
    let failure = verdict.failures.first().map_or("", String::as_str);
    ensure!(verdict.passed, Failure::Verdict(format!("the attempt failed: {failure}")));
    Ok(())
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
