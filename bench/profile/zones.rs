//! The time that a zone takes its thread.

use std::{
    env,
    hint::black_box,
    path::Path,
    thread,
    time::{Duration, Instant},
};

use anyhow::{Result, ensure};
use bench_support::Results;
use frametare_core::stats::median;

use crate::shell;

const NAMES: [&str; 4] =
    ["physics", "animation", "bevy_render::render_asset::prepare_assets", "ui"];
const ZONES_IN_FRAME: usize = 10_000;
const FRAMES: usize = 300;

/// The median over frames of 10,000 zones each, at about 60 fps.
pub fn time_in_bursts_ns() -> f64 {
    let frames = (0..FRAMES).map(|_| {
        let start = Instant::now();
        for name in NAMES.iter().cycle().take(ZONES_IN_FRAME) {
            drop(frametare_link::zone(black_box(name)));
        }
        let time_ns = start.elapsed().as_secs_f64() * 1e9 / ZONES_IN_FRAME as f64;
        frametare_link::frame();
        thread::sleep(Duration::from_millis(16));
        time_ns
    });
    median(&mut Vec::from_iter(frames)).unwrap_or(f64::NAN)
}

pub fn measure(frametare: &Path, folder: &Path, results: &mut Results) -> Result<()> {
    results.at_most("zone_with_no_recorder_ns", time_in_bursts_ns(), 2.0);
    let line = format!(
        "$0 record -q --no-summary -o zones.tare -- '{}' --zones",
        env::current_exe()?.display()
    );
    results.at_most(
        "zone_with_a_recorder_ns",
        shell(folder, frametare, &line)?.trim().parse()?,
        50.0,
    );
    let summary: serde_json::Value =
        serde_json::from_str(&shell(folder, frametare, "$0 summary --json zones.tare")?)?;
    let counts =
        summary["zones"].as_array().into_iter().flatten().filter_map(|zone| zone["count"].as_u64());
    // A zone that is dropped costs less. The summary has only the zones between the first frame and the last.
    let least_count = (FRAMES - 1) * ZONES_IN_FRAME - ZONES_IN_FRAME / 100;
    ensure!(counts.sum::<u64>() >= least_count as u64, "zones were lost");
    results.note(
        "recorder_cpu_with_those_zones_pct",
        summary["metrics"]["recorder.cpu"]["mean"].as_f64().unwrap_or(f64::NAN),
    );
    Ok(())
}
