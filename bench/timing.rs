//! What `--gpu-time` and `--latency` add to a frame. `docs/reference/performance.md` has the method.

#[allow(dead_code, reason = "the benchmarks of the hooks use the rest")]
mod mangohud;

use std::{
    env,
    path::Path,
    process::{Command, ExitCode},
};

use anyhow::{Result, bail};
use bench_support::{Results, programs};
use tempfile::TempDir;
use test_support::Desktop;

use crate::mangohud::{Bench, median};

const FRAMES: u32 = 6000;
const ROUNDS: usize = 9;
const LIMIT_US: f64 = 20.0;

fn main() -> Result<ExitCode> {
    let arguments = Vec::from_iter(env::args().skip(1));
    match &arguments[..] {
        [frametare] => return compare(Path::new(frametare)),
        [flag, line] if flag == "--app" => {
            mangohud::measure(Command::new("sh").args(["-c", line]), FRAMES)?
        }
        _ => bail!("usage: scripts/bench-timing"),
    }
    Ok(ExitCode::SUCCESS)
}

fn compare(frametare: &Path) -> Result<ExitCode> {
    let folder = TempDir::new()?;
    let compile = |name, source, flags| programs::compile(&folder.path().join(name), source, flags);
    let glx = compile("glx", "opengl/app.c", &["-lGL", "-lX11"])?;
    let egl = compile(
        "egl",
        "../tests/hooks/c/reconnect.c",
        &["-lwayland-client", "-lwayland-egl", "-lEGL"],
    )?;
    let wayland = Desktop::headless_wayland(128, 128);
    let variables = wayland.command("env");
    let variables = variables
        .get_envs()
        .filter(|(name, _)| ["WAYLAND_DISPLAY", "XDG_RUNTIME_DIR"].iter().any(|own| name == own));
    let on_wayland = String::from_iter(variables.map(|(name, value)| {
        format!("{}={} ", name.display(), value.unwrap_or_default().display())
    }));
    let vkcube = "--width 32 --height 32 --c";

    let mut results = Results::default();
    let this = &*env::current_exe()?.display().to_string();
    for (name, app, flags) in [
        ("opengl", format!("exec {glx}"), &["--gpu-time", "--latency"][..]),
        ("vulkan", format!("exec vkcube --present_mode 0 {vkcube}"), &["--gpu-time", "--latency"]),
        ("opengl_wayland", format!("{on_wayland}exec {egl}"), &["--latency"]),
        (
            "vulkan_wayland",
            format!("{on_wayland}exec vkcube-wayland --present_mode 1 {vkcube}"),
            &["--latency"],
        ),
    ] {
        let line = format!("{app} {FRAMES}");
        let cpu_us = |record_flags: &[&str]| -> Result<f64> {
            Ok(Bench { frametare, record_flags, has_split: true }
                .record(&[this, "--app", &line])?
                .0[0])
        };
        let round = |_| -> Result<Vec<f64>> {
            [&[][..]].into_iter().chain(flags.chunks(1)).map(cpu_us).collect()
        };
        let rounds = (0..ROUNDS).map(round).collect::<Result<Vec<_>>>()?;
        results.note(&format!("{name}_frame_us"), median(rounds.iter().map(|round| round[0])));
        for (side, flag) in (1..).zip(flags) {
            let added_us = median(rounds.iter().map(|round| round[side] - round[0]));
            results.at_most(
                &format!("{name}_{}_us", flag[2..].replace('-', "_")),
                added_us,
                LIMIT_US,
            );
        }
    }
    Ok(results.finish())
}
