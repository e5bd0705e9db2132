//! What each HUD adds to a window. `docs/reference/performance.md` has the method.

mod app;

use std::{
    env,
    io::{BufRead, BufReader, Write},
    process::{Command, ExitCode, Stdio},
    time::Duration,
};

use anyhow::{Context, Result, ensure};
use serde_json::json;

use crate::app::{Hud, Measured, Scene, Turn};

const HUDS: [Hud; 5] = [Hud::None, Hud::Peer, Hud::Ours, Hud::Details, Hud::Floor];

/// The turns that each process takes in a row, in the order of [`HUDS`].
type Round = [Vec<Measured>; HUDS.len()];

fn main() -> Result<ExitCode> {
    let arguments: Vec<String> = env::args().skip(1).collect();
    match &arguments[..] {
        [flag, run] if flag == "--run" => {
            let (hud, scene) = serde_json::from_str(run)?;
            app::run(hud, scene);
            Ok(ExitCode::SUCCESS)
        }
        [flag, starts] if flag == "--starts" => {
            compare(starts.parse().context("--starts takes a number")?)
        }
        [] => compare(5),
        _ => anyhow::bail!("usage: scripts/bench-hud [--starts N]"),
    }
}

fn compare(starts: usize) -> Result<ExitCode> {
    ensure!(starts > 0, "--starts takes 1 or more");
    let turn = |settle_ms, measure_ms, is_hud_shown| Turn {
        settle: Duration::from_millis(settle_ms),
        measure: Duration::from_millis(measure_ms),
        is_hud_shown,
    };
    let mut animated = Vec::new();
    for start in 1..=starts {
        eprintln!("animated window: start {start} of {starts}");
        // The first round only fills the charts.
        let pair = vec![turn(100, 500, false), turn(200, 500, true)];
        let rounds = [vec![vec![turn(3000, 1, true)]], vec![pair; 9]].concat();
        animated.extend(take_turns(Scene::Animated, &rounds)?.into_iter().skip(1));
    }
    eprintln!("idle window");
    // Settled: the load of starting up has left the 3 s means.
    let idle = take_turns(Scene::Idle, &[vec![turn(10_000, 15_000, true)]])?
        .remove(0)
        .map(|turns| turns[0]);

    type Figure = fn(&Measured) -> f64;
    let of_rounds = |read: &dyn Fn(&Round, usize) -> f64| {
        [0, 1, 2, 3, 4].map(|hud| median(animated.iter().map(|round| read(round, hud))))
    };
    let medians = |figure: Figure| of_rounds(&|round, hud| figure(&round[hud][1]));
    // The software rasteriser's speed differs between processes by more than our HUD costs.
    let differences = |figure: Figure, hud: usize| {
        animated.iter().map(move |round| figure(&round[hud][1]) - figure(&round[hud][0]))
    };
    let added = |figure: Figure| [0, 1, 2, 3, 4].map(|hud| median(differences(figure, hud)));
    let margin = |figure: Figure| [0, 1, 2, 3, 4].map(|hud| margin(differences(figure, hud)));
    let over_other_process =
        |figure: Figure| of_rounds(&|round, hud| figure(&round[hud][1]) - figure(&round[0][1]));
    let (draw, memory) = (added(|run| run.draw_us), over_other_process(|run| run.memory_kib));
    // A HUD that costs frames would seem to take less CPU in a second.
    let (cpu_a_frame, main_thread) =
        (added(|run| run.cpu_us_a_frame), added(|run| run.main_thread_us_a_frame));
    let idle_frames = idle.map(|turn| turn.frames);

    println!(
        "{:<28}{:>10}{:>10}{:>10}{:>10}{:>10}",
        "", "no HUD", "gpui-fps", "frametare", "details", "floor"
    );
    for (name, [none, peer, ours, details, floor]) in [
        ("frames a second", medians(|run| run.fps)),
        ("draw, µs", medians(|run| run.draw_us)),
        ("  added", draw),
        ("  give or take", margin(|run| run.draw_us)),
        ("  over another process", over_other_process(|run| run.draw_us)),
        ("CPU for a frame, µs", medians(|run| run.cpu_us_a_frame)),
        ("  added", cpu_a_frame),
        ("  give or take", margin(|run| run.cpu_us_a_frame)),
        ("  of that, main thread", main_thread),
        ("  over another process", over_other_process(|run| run.cpu_us_a_frame)),
        ("memory added, KiB", memory),
        ("idle frames in 15 s", idle_frames),
    ] {
        println!("{name:<28}{none:>10.1}{peer:>10.1}{ours:>10.1}{details:>10.1}{floor:>10.1}");
    }

    ensure!(
        draw[1] > 0.0 && cpu_a_frame[1] > 0.0,
        "gpui-fps added nothing, so there is no ratio; is the machine busy?"
    );
    let (draw_ratio, cpu_ratio) = (draw[2] / draw[1], cpu_a_frame[2] / cpu_a_frame[1]);
    let (details_draw_ratio, details_cpu_ratio) =
        (draw[3] / draw[1], cpu_a_frame[3] / cpu_a_frame[1]);
    let idle_fps = idle[2].readout_fps;
    let met = draw_ratio <= 1.0 / 20.0
        && cpu_ratio <= 1.0 / 12.0
        && details_draw_ratio.max(details_cpu_ratio) <= 1.0 / 6.0
        && idle_frames[2] == 0.0
        && idle_fps == Some(0.0)
        && memory[2] < 1024.0;
    let result = json!({
        "draw_added_ratio": draw_ratio,
        "cpu_added_ratio": cpu_ratio,
        "main_thread_added_ratio": main_thread[2] / main_thread[1],
        "details_draw_added_ratio": details_draw_ratio,
        "details_cpu_added_ratio": details_cpu_ratio,
        "floor_draw_added_ratio": draw[4] / draw[1],
        "floor_cpu_added_ratio": cpu_a_frame[4] / cpu_a_frame[1],
        "idle_frames": idle_frames[2] as u64,
        "idle_fps": idle_fps,
        "memory_added_kib": memory[2],
        "draw_added_us": draw[2],
        "tare_us": median(animated.iter().map(|round| round[2][1].readout_tare_us.unwrap_or(f64::NAN))),
        "targets_met": met,
    });
    println!("{result}");
    Ok(if met { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// Starts a process for each HUD and gives each the turns of each round. The machine's speed drifts
/// over seconds by more than our HUD costs, so only neighbouring turns are compared.
fn take_turns(scene: Scene, turns_by_round: &[Vec<Turn>]) -> Result<Vec<Round>> {
    let mut players = Vec::new();
    for hud in HUDS {
        let mut child = Command::new(env::current_exe()?)
            .args(["--run", &json!((hud, scene)).to_string()])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()?;
        let replies = BufReader::new(child.stdout.take().context("no pipe")?).lines();
        players.push((child, replies));
    }
    let mut rounds = Vec::new();
    for (number, turns) in turns_by_round.iter().enumerate() {
        let mut round = Round::default();
        // Each round starts with another HUD.
        for index in (number..number + HUDS.len()).map(|place| place % HUDS.len()) {
            let (child, replies) = &mut players[index];
            for turn in turns {
                writeln!(child.stdin.as_mut().context("no pipe")?, "{}", json!(turn))?;
                round[index]
                    .push(serde_json::from_str(&replies.next().context("a window ended early")??)?);
            }
        }
        rounds.push(round);
    }
    for (mut child, _) in players {
        child.wait()?;
    }
    Ok(rounds)
}

fn sorted(values: impl Iterator<Item = f64>) -> Vec<f64> {
    let mut values: Vec<_> = values.collect();
    values.sort_by(f64::total_cmp);
    values
}

fn median(values: impl Iterator<Item = f64>) -> f64 {
    let values = sorted(values);
    (values[(values.len() - 1) / 2] + values[values.len() / 2]) / 2.0
}

/// Half of the median's 95% confidence interval, from the ranks of the values.
fn margin(values: impl Iterator<Item = f64>) -> f64 {
    let values = sorted(values);
    let count = values.len() as f64;
    let outside = (count / 2.0 - 0.98 * count.sqrt()).max(0.0) as usize;
    (values[values.len() - 1 - outside] - values[outside]) / 2.0
}
