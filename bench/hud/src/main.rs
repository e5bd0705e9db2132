//! What each HUD adds to a window. `docs/performance.md` has the method.

mod app;

use std::{
    env,
    process::{Command, ExitCode, Stdio},
};

use anyhow::{Context, Result, ensure};
use serde_json::json;

use crate::app::{Hud, Measured, Scene};

const HUDS: [Hud; 3] = [Hud::None, Hud::Peer, Hud::Ours];

/// One run of each HUD, in the order of [`HUDS`].
type Round = [Measured; 3];

fn main() -> Result<ExitCode> {
    let arguments: Vec<String> = env::args().skip(1).collect();
    match &arguments[..] {
        [flag, run] if flag == "--run" => {
            let (hud, scene) = serde_json::from_str(run)?;
            app::run(hud, scene);
            Ok(ExitCode::SUCCESS)
        }
        [flag, rounds] if flag == "--rounds" => {
            compare(rounds.parse().context("--rounds takes a number")?)
        }
        [] => compare(7),
        _ => anyhow::bail!("usage: scripts/bench-hud [--rounds N]"),
    }
}

fn compare(rounds: usize) -> Result<ExitCode> {
    ensure!(rounds > 0, "--rounds takes 1 or more");
    let animated = run_rounds(Scene::Animated, rounds)?;
    let idle = run_rounds(Scene::Idle, rounds.div_ceil(4))?;

    let medians = |figure: fn(&Measured) -> f64| {
        [0, 1, 2].map(|hud| median(animated.iter().map(|round| figure(&round[hud]))))
    };
    // Within a round, so that a machine that slows down over the minutes affects both sides.
    let added = |figure: fn(&Measured) -> f64| {
        [0, 1, 2]
            .map(|hud| median(animated.iter().map(|round| figure(&round[hud]) - figure(&round[0]))))
    };
    let (draw, cpu, memory) =
        (added(|run| run.draw_us), added(|run| run.cpu_percent), added(|run| run.memory_kib));
    let idle_frames =
        [0, 1, 2].map(|hud| idle.iter().map(|round| round[hud].frames).fold(0.0, f64::max));

    println!("{:<28}{:>10}{:>10}{:>10}", "", "no HUD", "gpui-fps", "frametare");
    for (name, [none, peer, ours]) in [
        ("frames a second", medians(|run| run.fps)),
        ("draw, µs", medians(|run| run.draw_us)),
        ("  added", draw),
        ("process CPU, %", medians(|run| run.cpu_percent)),
        ("  added", cpu),
        ("memory added, KiB", memory),
        ("idle frames in 15 s, worst", idle_frames),
    ] {
        println!("{name:<28}{none:>10.1}{peer:>10.1}{ours:>10.1}");
    }

    ensure!(
        draw[1] > 0.0 && cpu[1] > 0.0,
        "gpui-fps added nothing, so there is no ratio; is the machine busy?"
    );
    let (draw_ratio, cpu_ratio) = (draw[2] / draw[1], cpu[2] / cpu[1]);
    let idle_fps = idle.iter().filter_map(|round| round[2].readout_fps).reduce(f64::max);
    let met = draw_ratio <= 0.125
        && cpu_ratio <= 0.125
        && idle_frames[2] <= 3.0
        && idle_fps == Some(0.0)
        && memory[2] < 1024.0;
    let result = json!({
        "draw_added_ratio": draw_ratio,
        "cpu_added_ratio": cpu_ratio,
        "idle_frames": idle_frames[2] as u64,
        "idle_fps": idle_fps,
        "memory_added_kib": memory[2],
        "draw_added_us": draw[2],
        "tare_us": median(animated.iter().map(|round| round[2].readout_tare_us.unwrap_or(f64::NAN))),
        "targets_met": met,
    });
    println!("{result}");
    Ok(if met { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn run_rounds(scene: Scene, count: usize) -> Result<Vec<Round>> {
    (0..count)
        .map(|number| {
            eprintln!("{scene:?}: round {} of {count}", number + 1);
            let mut round = Round::default();
            // Each round starts with another HUD, so that none always follows the same one.
            for index in (number..number + HUDS.len()).map(|turn| turn % HUDS.len()) {
                let run = json!((HUDS[index], scene)).to_string();
                let output = Command::new(env::current_exe()?)
                    .args(["--run", &run])
                    .stderr(Stdio::inherit())
                    .output()?;
                round[index] = serde_json::from_slice(&output.stdout)
                    .with_context(|| format!("the run {run} gave no result"))?;
            }
            Ok(round)
        })
        .collect()
}

fn median(values: impl Iterator<Item = f64>) -> f64 {
    let mut values: Vec<_> = values.collect();
    values.sort_by(f64::total_cmp);
    (values[(values.len() - 1) / 2] + values[values.len() / 2]) / 2.0
}
