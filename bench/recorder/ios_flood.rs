//! What the sampling policy costs in a flood of messages.
//!
//! Each core's speed drifts by a fifth within seconds. So the recorders run at once and on one core,
//! where they share the drift. A second recorder with no policy shows how much noise is left.

use std::{path::Path, process::Command, thread};

use anyhow::{Context, Result, ensure};
use frametare_core::{MemoryRows, Row};
use frametare_store::RecordingFile;

use crate::{Results, ios::Simulator};

const MESSAGES: usize = 50_000;
const ROUNDS: usize = 5;

struct Cost {
    cpu_s: f64,
    peak_mib: f64,
}

pub fn measure(frametare: &Path, folder: &Path, results: &mut Results) -> Result<()> {
    let round = |policies: &[bool], core| -> Result<Vec<Cost>> {
        let folder = tempfile::tempdir_in(folder)?;
        thread::scope(|scope| {
            let runs = Vec::from_iter(policies.iter().enumerate().map(|(side, has_policy)| {
                let file = folder.path().join(format!("{side}.tare"));
                scope.spawn(move || cost_of_flood(frametare, &file, *has_policy, core))
            }));
            runs.into_iter().map(|run| run.join().expect("it does not panic")).collect()
        })
    };
    let rounds = |policies: &[bool], core| -> Result<Vec<_>> {
        (0..ROUNDS).map(|_| round(policies, core)).collect()
    };
    let ratios = |rounds: &[Vec<Cost>], side: usize| {
        let mut ratios =
            Vec::from_iter(rounds.iter().map(|round| round[side].cpu_s / round[0].cpu_s));
        ratios.sort_by(f64::total_cmp);
        ratios
    };

    let unpinned = ratios(&rounds(&[false, true], None)?, 1);
    results.note("flood_on_any_core_ratio", unpinned[ROUNDS / 2]);
    results.note("flood_on_any_core_ratio_range", unpinned[ROUNDS - 1] - unpinned[0]);

    let pinned = rounds(&[false, true, false], Some("0"))?;
    let (policy, control) = (ratios(&pinned, 1), ratios(&pinned, 2));
    results.at_most("flood_time_ratio", policy[ROUNDS / 2], 1.15);
    results.note("flood_time_ratio_range", policy[ROUNDS - 1] - policy[0]);
    results.note("flood_control_ratio", control[ROUNDS / 2]);
    let peak_mib =
        |side: usize| pinned.iter().map(|round| round[side].peak_mib).fold(0.0, f64::max);
    results.at_most("flood_memory_difference_mib", (peak_mib(1) - peak_mib(0)).abs(), 8.0);
    Ok(())
}

/// An interval of 1001 ms turns the policy off, and nothing else.
fn cost_of_flood(
    frametare: &Path,
    file: &Path,
    has_policy: bool,
    core: Option<&str>,
) -> Result<Cost> {
    let mut simulator = Simulator::start(frametare, &["--flood", &MESSAGES.to_string()])?;
    let mut command = Command::new("env");
    command.args(core.into_iter().flat_map(|core| ["taskset", "--cpu-list", core]));
    let interval = if has_policy { "1s" } else { "1001ms" };
    command.arg(frametare).args(["record", "--ios", "-q", "--interval", interval, "-o"]).arg(file);
    let recorder = simulator.client(&mut command)?;
    simulator.wait_for("flooded")?;
    let cost = Cost { cpu_s: recorder.cpu_s()?, peak_mib: recorder.peak_resident_mib()? };
    drop(recorder);
    let mut file = RecordingFile::open(file).context("the recorder left no file")?;
    let rows = MemoryRows::load(&mut file)?.rows;
    let raw = Vec::from_iter(rows.iter().filter_map(|row| match row {
        Row::Raw(event) => Some(event),
        _ => None,
    }));
    let is_as_meant =
        raw.len() == MESSAGES && raw.iter().all(|event| event.policy.is_some() == has_policy);
    ensure!(is_as_meant, "{} messages were stored, or with the wrong policy", raw.len());
    Ok(cost)
}
