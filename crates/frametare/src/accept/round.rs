//! Runs one round, and stops it when something goes wrong.

use std::{
    env,
    fs::{self, File},
    path::Path,
    process::Command,
    thread,
    time::{Duration, Instant},
};

use frametare_core::Unit;
use frametare_gate::accept::{Attempt, EARLY_CHECK_AFTER, INTERRUPTED, Source};
use frametare_probe::Probe;
use frametare_report::format;

use super::group::Group;
use crate::record::Signals;

const POLL_EVERY: Duration = Duration::from_millis(100);

/// The recorder is a process of its own, so that each round starts afresh and has its own memory.
fn recorder(attempt: &Attempt) -> Result<Command, String> {
    let plan = attempt.plan();
    let mut command = Command::new(
        env::current_exe().map_err(|error| format!("frametare cannot find itself: {error}"))?,
    );
    command.args(["record", "--quiet", "--output"]).arg(&attempt.paths()[0]);
    command
        .arg(format!("--duration={}ns", plan.length.as_nanos()))
        .arg(format!("--interval={}ns", plan.interval.as_nanos()));
    // The budget itself is watched from here, where passing it can stop the app too.
    command.arg(format!("--max-size={}", plan.budget.file_bytes.saturating_mul(2).max(1 << 20)));
    command.args(attempt.tags().map(|(name, value)| format!("--tag={name}={value}")));
    if plan.source != Source::Desktop {
        let flags = [
            ("udid", &plan.udid),
            ("rsd", &plan.rsd),
            ("serial", &plan.serial),
            ("app", &plan.app),
        ]
        .into_iter();
        command
            .args([if plan.source == Source::Ios { "--ios" } else { "--android" }, "--launch"])
            .args(flags.filter_map(|(flag, value)| Some(format!("--{flag}={}", value.as_ref()?))));
    } else {
        command.arg("--").args(&plan.workload);
    }
    Ok(command)
}

/// Gives why the round failed, if that is something that its recording may not show.
pub fn run(attempt: &Attempt, folder: &Path, signals: &Signals) -> Result<(), String> {
    let (plan, paths, began) = (attempt.plan(), attempt.paths(), Instant::now());
    let log = File::options().append(true).create_new(true).open(&paths[1]);
    let log = log.map_err(|error| format!("its log cannot be written: {error}"))?;
    let start = |command: &mut Command, what| {
        command.current_dir(folder).env("FRAMETARE_ROUND", attempt.round().to_string());
        Group::start(command, &log).map_err(|error| format!("{what} cannot be started: {error}"))
    };
    let mut recorder = start(&mut recorder(attempt)?, "the recorder")?;
    let mut probe = Probe::new(recorder.pid()).ok().map(Probe::without_gpu);
    let mut to_start = plan.workload.split_first().filter(|_| plan.source != Source::Desktop);
    let (mut workload, mut check_at) = (None, Some(EARLY_CHECK_AFTER));
    loop {
        // The file is made at the device's first sample, when the fresh app is running.
        if let Some((program, arguments)) = to_start.take_if(|_| paths[0].exists()) {
            let is_path = program.contains(std::path::is_separator);
            let program = if is_path {
                std::path::absolute(folder.join(program)).unwrap_or_default()
            } else {
                program.into()
            };
            workload = Some(start(Command::new(program).args(arguments), "the workload")?);
        }
        let (recorded, worked) = (recorder.status(), workload.as_mut().map(Group::status));
        let file_bytes: u64 = paths.iter().flat_map(fs::metadata).map(|file| file.len()).sum();
        let memory_bytes =
            probe.as_mut().and_then(|probe| probe.sample().ok()?.memory_bytes).unwrap_or(0);
        let size = |bytes: u64| format::value(bytes as f64, Unit::Bytes);

        if signals.take().is_some() {
            return Err(INTERRUPTED.into());
        } else if recorded.is_some_and(|status| !status.success()) {
            return Err(format!("the recording failed: {}", last_error(&paths[1])));
        } else if let Some(status) = worked.flatten().filter(|status| !status.success()) {
            return Err(format!(
                "the workload failed ({status}); its output is in the round's log"
            ));
        } else if file_bytes > plan.budget.file_bytes {
            return Err(format!(
                "its files passed their budget of {}",
                size(plan.budget.file_bytes)
            ));
        } else if memory_bytes > plan.budget.recorder_bytes {
            return Err(format!(
                "the recorder passed its budget of {}",
                size(plan.budget.recorder_bytes)
            ));
        } else if recorded.is_some() && worked != Some(None) {
            return Ok(());
        } else if began.elapsed() > plan.budget.time {
            return Err(format!(
                "it passed its budget of {}",
                humantime::format_duration(plan.budget.time)
            ));
        }
        if check_at.is_some_and(|at| began.elapsed() >= at) && recorded.is_none() {
            let checked = attempt.check_early().transpose()?;
            check_at = checked.is_none().then(|| began.elapsed() + Duration::from_millis(500));
        }
        thread::sleep(POLL_EVERY);
    }
}

fn last_error(log: &Path) -> String {
    let text = String::from_utf8_lossy(&fs::read(log).unwrap_or_default()).into_owned();
    let ours = text
        .lines()
        .rev()
        .find_map(|line| line.strip_prefix("frametare: ").or(line.strip_prefix("error: ")));
    ours.map_or("see the round's log".into(), |line| line.chars().take(500).collect())
}
