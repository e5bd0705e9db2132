//! What the Vulkan layer adds to vkcube, beside MangoHud. `docs/performance.md` has the method.

mod hooks;

use std::{
    env, fs,
    path::Path,
    process::{Command, ExitCode, Stdio},
    thread,
    time::Duration,
};

use anyhow::{Context, Result, ensure};
use bench_results::Results;
use serde_json::Value;
use tempfile::TempDir;

const ROUNDS: usize = 21;
const FRAMES: u32 = 12_000;

/// What a run of vkcube cost.
#[derive(Clone, Copy, Default)]
struct Cost {
    cpu_us_a_frame: f64,
    peak_mib: f64,
}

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
    let (mut results, this) = (Results::default(), env::current_exe()?);
    let run = |folder: &Path, flag, with_layer: bool, with_mangohud: bool| -> Result<Vec<f64>> {
        let mut command = Command::new(if with_layer { frametare } else { &this });
        if with_layer {
            command
                .args(["record", "-q", "--vulkan", "-o"])
                .arg(folder.join("run.tare"))
                .arg("--")
                .arg(&this);
        }
        if with_mangohud {
            let settings = format!(
                "no_display,autostart_log=1,log_interval=0,log_duration=10,output_folder={}",
                folder.display()
            );
            command.env("MANGOHUD", "1").env("MANGOHUD_CONFIG", settings);
        }
        let output = command.arg(flag).output()?;
        ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        Ok(String::from_utf8(output.stdout)?
            .split_whitespace()
            .map_while(|word| word.parse().ok())
            .collect())
    };
    let summary = |file: &Path| -> Result<Value> {
        Ok(serde_json::from_slice(
            &Command::new(frametare).args(["summary", "--json"]).arg(file).output()?.stdout,
        )?)
    };

    let folder = TempDir::new()?;
    results.at_most("present_hook_ns", run(folder.path(), "--hooks", true, false)?[0], 1000.0);
    ensure!(
        summary(&folder.path().join("run.tare"))?["dropped"] == 0,
        "presents were dropped, which is cheaper"
    );

    let mut rounds = [[Cost::default(); 3]; ROUNDS];
    for (number, round) in rounds.iter_mut().enumerate() {
        for side in (number..number + 3).map(|place| place % 3) {
            let figures = run(TempDir::new()?.path(), "--vkcube", side == 1, side == 2)?;
            round[side] = Cost { cpu_us_a_frame: figures[0], peak_mib: figures[1] };
        }
    }
    let added = |side: usize, figure: fn(Cost) -> f64| {
        median(rounds.iter().map(|round| figure(round[side]) - figure(round[0])))
    };
    results.note("bare_cpu_us_a_frame", median(rounds.iter().map(|round| round[0].cpu_us_a_frame)));
    results.note("mangohud_added_cpu_us_a_frame", added(2, |it| it.cpu_us_a_frame));
    results.at_most(
        "added_cpu_us_a_frame",
        added(1, |it| it.cpu_us_a_frame),
        added(2, |it| it.cpu_us_a_frame),
    );
    results.note("mangohud_added_mib", added(2, |it| it.peak_mib));
    results.at_most("added_mib", added(1, |it| it.peak_mib), 2.0);

    let folder = TempDir::new()?;
    run(folder.path(), "--vkcube-long", true, true)?;
    let is_log = |name: &str| name.ends_with(".csv") && !name.contains("summary");
    let log = fs::read_dir(&folder)?
        .flatten()
        .find(|file| is_log(&file.file_name().to_string_lossy()))
        .context("MangoHud wrote no log")?;
    let frame_times_ms = |file: &Path| -> Result<Vec<f64>> {
        let rows =
            Command::new(frametare).args(["export", "--format", "csv"]).arg(file).output()?;
        let rows = String::from_utf8(rows.stdout)?;
        let frames = rows.lines().filter(|row| row.starts_with("frame,"));
        Ok(frames.filter_map(|row| row.split(',').nth(3)?.parse().ok()).collect())
    };
    let (theirs, ours) =
        (frame_times_ms(&log.path())?, frame_times_ms(&folder.path().join("run.tare"))?);
    // Its first row is from before any present, and right after its last it stops the app to write the log.
    let theirs =
        theirs.get(100..theirs.len().saturating_sub(100)).context("the log is too short")?;
    let ours =
        same_frames(&ours, theirs).context("MangoHud logged more frames than the layer saw")?;
    let ratio = ours.iter().sum::<f64>() / theirs.iter().sum::<f64>();
    results.note("frames_in_both", theirs.len() as f64);
    results.at_most("mean_frame_time_difference_pct", 100.0 * (ratio - 1.0).abs(), 1.0);
    Ok(results.finish())
}

/// The two have different clocks, so MangoHud's first frames are found among ours by their pattern.
/// That is taken in sums, as each may put a pause into another of two neighbouring frames.
fn same_frames<'a>(ours: &'a [f64], theirs: &[f64]) -> Option<&'a [f64]> {
    let sums = |times: &[f64]| -> Vec<f64> {
        times.chunks(50).take(50).map(|chunk| chunk.iter().sum()).collect()
    };
    let pattern = sums(theirs);
    let misfit = |ours| sums(ours).iter().zip(&pattern).map(|(a, b)| (a - b).abs()).sum::<f64>();
    let fits = ours.windows(theirs.len().max(1)).map(|ours| (misfit(ours), ours));
    fits.min_by(|one, other| one.0.total_cmp(&other.0)).map(|(_, ours)| ours)
}

/// Prints vkcube's CPU time for a frame, with all its threads, and its peak memory.
fn measure_vkcube(frames: u32) -> Result<()> {
    // A small window, so that the software rasteriser does not drown what a layer costs.
    let arguments =
        ["--present_mode", "0", "--width", "32", "--height", "32", "--c", &frames.to_string()];
    let mut vkcube = Command::new("vkcube").args(arguments).stdout(Stdio::null()).spawn()?;
    let read = |file| fs::read_to_string(format!("/proc/{}/{file}", vkcube.id()));
    let peak_kib = || {
        read("status").ok()?.lines().find_map(|line| {
            line.strip_prefix("VmHWM:")?.split_whitespace().next()?.parse::<f64>().ok()
        })
    };
    let peak_kib = std::iter::from_fn(peak_kib)
        .inspect(|_| thread::sleep(Duration::from_millis(50)))
        .last()
        .context("vkcube ended at once")?;
    let stat = read("stat")?;
    let ticks = stat
        .rsplit(") ")
        .next()
        .unwrap_or_default()
        .split(' ')
        .skip(11)
        .take(2)
        .map(str::parse::<f64>);
    println!("{} {}", ticks.sum::<Result<f64, _>>()? * 1e4 / f64::from(frames), peak_kib / 1024.0);
    ensure!(vkcube.wait()?.success(), "vkcube failed");
    Ok(())
}

fn median(values: impl Iterator<Item = f64>) -> f64 {
    let mut values: Vec<_> = values.collect();
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}
