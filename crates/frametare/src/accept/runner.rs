//! Runs one round, and stops it when something goes wrong.

use std::{
    fs,
    path::Path,
    process::Command,
    thread,
    time::{Duration, Instant},
};

use frametare_core::Unit;
use frametare_probe::Probe;
use frametare_record::{RECORDING_VARIABLE, source::StopFlag};

use super::attempt::{Attempt, EARLY_CHECK_AFTER, INTERRUPTED};
use crate::group::{self, Group, last_error};

const POLL_EVERY: Duration = Duration::from_millis(100);

fn recorder(attempt: &Attempt) -> Result<Command, String> {
    let plan = attempt.plan();
    let [recording, _] = attempt.paths();
    let mut command = group::recorder(&recording, &plan.options)?;
    command
        .arg(format!("--duration={}ns", plan.length.as_nanos()))
        .arg(format!("--interval={}ns", plan.interval.as_nanos()));
    // The budget itself is watched from here, where passing it can stop the app too.
    command.arg(format!("--max-size={}", plan.budget.file_bytes.saturating_mul(2).max(1 << 20)));
    command.args(attempt.tags().map(|(name, value)| format!("--tag={name}={value}")));
    command.args(plan.tags.iter().map(|(name, value)| format!("--tag={name}={value}")));
    command.args(plan.metrics.iter().map(|name| format!("--metrics={name}")));
    command
        .args(plan.source_interval.map(|time| format!("--source-interval={}ns", time.as_nanos())));
    if plan.is_desktop() {
        command.arg("--").args(&plan.workload);
    }
    Ok(command)
}

/// Gives why the round failed, if that is something that its recording may not show.
pub fn run(attempt: &Attempt, folder: &Path, stop: &StopFlag) -> Result<(), String> {
    let plan = attempt.plan();
    let (budget, paths) = (plan.budget, attempt.paths());
    let [recording_path, log_path] = &paths;
    let began = Instant::now();
    let log = group::create_log(log_path)?;
    let start = |mut command: Command, what| {
        command.current_dir(folder).env("FRAMETARE_ROUND", attempt.round().to_string());
        Group::start(command, &log).map_err(|error| format!("{what} cannot be started: {error}"))
    };
    let mut recorder = start(recorder(attempt)?, "the recorder")?;
    let mut probe = Probe::new(recorder.pid()).ok().map(Probe::without_gpu);
    let mut to_start = plan.workload.split_first().filter(|_| !plan.is_desktop());
    let mut workload = None;
    let mut check_at = Some(EARLY_CHECK_AFTER);
    loop {
        // The file is made at the device's first sample, when the fresh app is running.
        if let Some((program, arguments)) = to_start.take_if(|_| recording_path.exists()) {
            let is_path = program.contains(std::path::is_separator);
            let program = if is_path {
                std::path::absolute(folder.join(program)).unwrap_or_default()
            } else {
                program.into()
            };
            let mut command = Command::new(program);
            command
                .args(arguments)
                .env(RECORDING_VARIABLE, std::path::absolute(recording_path).unwrap_or_default());
            workload = Some(start(command, "the workload")?);
        }
        let recorded = recorder.status();
        let worked = workload.as_mut().map(Group::status);
        let file_bytes: u64 = paths.iter().flat_map(fs::metadata).map(|file| file.len()).sum();
        let memory_bytes =
            probe.as_mut().and_then(|probe| probe.sample().ok()?.memory_bytes).unwrap_or(0);
        let size = |bytes: u64| Unit::Bytes.format(bytes as f64);

        if stop.take().is_some() {
            return Err(INTERRUPTED.into());
        } else if recorded.is_some_and(|status| !status.success()) {
            return Err(format!("the recording failed: {}", last_error(log_path)));
        } else if let Some(status) = worked.flatten().filter(|status| !status.success()) {
            return Err(format!(
                "the workload failed ({status}); its output is in the round's log"
            ));
        } else if file_bytes > budget.file_bytes {
            return Err(format!("its files passed their budget of {}", size(budget.file_bytes)));
        } else if memory_bytes > budget.recorder_bytes {
            let limit = size(budget.recorder_bytes);
            return Err(format!("the recorder passed its budget of {limit}"));
        } else if recorded.is_some() && worked != Some(None) {
            return Ok(());
        } else if began.elapsed() > budget.time {
            let limit = humantime::format_duration(budget.time);
            return Err(format!("it passed its budget of {limit}"));
        }
        if check_at.is_some_and(|at| began.elapsed() >= at) && recorded.is_none() {
            let checked = attempt.check_early().transpose()?;
            check_at = checked.is_none().then(|| began.elapsed() + Duration::from_millis(500));
        }
        thread::sleep(POLL_EVERY);
    }
}
