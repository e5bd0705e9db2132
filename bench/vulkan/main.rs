//! What the Vulkan layer adds to vkcube, beside MangoHud. `docs/reference/performance.md` has the method.

mod hooks;
#[path = "../mangohud.rs"]
mod mangohud;

use std::{
    env,
    path::Path,
    process::{Command, ExitCode},
};

use anyhow::{Context, Result};
use bench_support::Results;

use crate::mangohud::{Bench, median};

const FRAMES: u32 = 12_000;

fn main() -> Result<ExitCode> {
    match env::args().nth(1).context("usage: scripts/bench-vulkan")?.as_str() {
        "--hooks" => hooks::run()?,
        "--vkcube" => measure_vkcube(FRAMES)?,
        "--vkcube-long" => measure_vkcube(10 * FRAMES)?,
        frametare => return compare(Path::new(frametare)),
    }
    Ok(ExitCode::SUCCESS)
}

fn compare(frametare: &Path) -> Result<ExitCode> {
    let mut results = Results::default();
    let this = &*env::current_exe()?.display().to_string();
    let bench = Bench { frametare, record_flags: &["--vulkan"], has_split: false };
    bench.time_hooks(&[this, "--hooks"], 1000.0, &mut results)?;
    bench.compare_costs(&[this, "--vkcube"], &mut results)?;
    bench.compare_frame_times(&[this, "--vkcube-long"], &mut results)?;
    Ok(results.finish())
}

fn measure_vkcube(frames: u32) -> Result<()> {
    // A small window, so that the software rasteriser does not drown what a layer costs.
    let arguments = ["--present_mode", "0", "--width", "32", "--height", "32", "--c"];
    mangohud::measure(Command::new("vkcube").args(arguments).arg(frames.to_string()), frames)
}
