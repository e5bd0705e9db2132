//! Runs an app under frametare's hooks and under MangoHud, for the benchmarks of both APIs.

use std::{
    fs,
    path::Path,
    process::{Command, Stdio},
    time::Duration,
};

use anyhow::{Context, Result, bail, ensure};
use bench_support::{Results, programs};
use serde_json::Value;
use tempfile::TempDir;

const ROUNDS: usize = 21;
const HOOK_ROUNDS: usize = 5;

/// What an app runs under.
#[derive(Clone, Copy)]
pub struct Tools {
    pub frametare: bool,
    pub mangohud: bool,
}

pub const FRAMETARE: Tools = Tools { frametare: true, mangohud: false };
const MANGOHUD: Tools = Tools { frametare: false, mangohud: true };
pub const NEITHER: Tools = Tools { frametare: false, mangohud: false };
const BOTH: Tools = Tools { frametare: true, mangohud: true };

/// How to start things.
pub struct Bench<'a> {
    pub frametare: &'a Path,
    pub record_flags: &'a [&'a str],
    /// Whether the hooks split each frame's time.
    pub has_split: bool,
}

/// What a run of the app cost.
#[derive(Clone, Copy, Default)]
struct Cost {
    cpu_us_a_frame: f64,
    peak_mib: f64,
}

impl Bench<'_> {
    /// Runs a command that prints numbers, and returns those. Files go into `folder`.
    pub fn run(&self, folder: &Path, tools: Tools, app: &[&str]) -> Result<Vec<f64>> {
        let mut command =
            Command::new(if tools.frametare { self.frametare } else { Path::new("env") });
        if tools.frametare {
            command.env("FRAMETARE_SPLIT", if self.has_split { "on" } else { "off" });
            command.args(["record", "-q", "--no-summary"]).args(self.record_flags);
            command.arg("-o").arg(folder.join("run.tare")).arg("--");
        }
        if tools.mangohud {
            let settings = format!(
                "no_display,autostart_log=1,log_interval=0,log_duration=10,output_folder={}",
                folder.display()
            );
            command.env("MANGOHUD", "1").env("MANGOHUD_CONFIG", settings);
        }
        let output = command.args(app).output()?;
        ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        let words = String::from_utf8(output.stdout)?;
        Ok(words.split_whitespace().map_while(|word| word.parse().ok()).collect())
    }

    /// The numbers that `app` prints under the hooks, and the recording's summary.
    pub fn record(&self, app: &[&str]) -> Result<(Vec<f64>, Value)> {
        let folder = TempDir::new()?;
        let printed = self.run(folder.path(), FRAMETARE, app)?;
        let mut summary = Command::new(self.frametare);
        let summary =
            summary.args(["summary", "--json"]).arg(folder.path().join("run.tare")).output()?;
        let summary: Value = serde_json::from_slice(&summary.stdout)?;
        ensure!(summary["frames"][0]["count"].as_u64() > Some(0), "the hooks saw no frame");
        ensure!(summary["dropped"] == 0, "frames were dropped, which is cheaper");
        ensure!(
            summary["frames"][0]["cpu_mean_ms"].is_number() == self.has_split,
            "the split was not as asked"
        );
        Ok((printed, summary))
    }

    /// Judges the bare hook, the split and `--stacks`. `app` prints the nanoseconds of a present, and of a waiting call.
    pub fn time_hooks(&self, app: &[&str], limit_ns: f64, results: &mut Results) -> Result<()> {
        let with_stacks = [self.record_flags, &["--stacks"]].concat();
        let split = Self { has_split: true, ..*self };
        let sides = [self, &split, &Bench { record_flags: &with_stacks, ..split }];
        let mut rounds = Vec::new();
        for _ in 0..HOOK_ROUNDS {
            let times = |side: &Bench| -> Result<(f64, f64)> {
                let [present_ns, wait_ns] = side.record(app)?.0[..] else {
                    bail!("it printed no times")
                };
                Ok((present_ns, wait_ns))
            };
            let [bare, split, stacks] = sides.map(times);
            let ((bare_ns, bare_wait_ns), (split_ns, split_wait_ns)) = (bare?, split?);
            let wait_ns = split_wait_ns - bare_wait_ns;
            // A present is a waiting call too.
            rounds.push([bare_ns, wait_ns, split_ns - bare_ns - wait_ns, stacks?.0 - split_ns]);
        }
        let limits = [
            ("present_hook_ns", limit_ns),
            ("split_waiting_call_ns", 1500.0),
            ("split_frame_ns", 1000.0),
            ("stacks_frame_on_time_ns", 1000.0),
        ];
        for (index, (name, limit_ns)) in limits.into_iter().enumerate() {
            results.at_most(name, median(rounds.iter().map(|round| round[index])), limit_ns);
        }
        Ok(())
    }

    /// Judges what each tool adds to a command that prints as [`measure`] does.
    pub fn compare_costs(&self, app: &[&str], results: &mut Results) -> Result<()> {
        let mut rounds = [[Cost::default(); 3]; ROUNDS];
        for (number, round) in rounds.iter_mut().enumerate() {
            for side in (number..number + 3).map(|place| place % 3) {
                let figures =
                    self.run(TempDir::new()?.path(), [NEITHER, FRAMETARE, MANGOHUD][side], app)?;
                round[side] = Cost { cpu_us_a_frame: figures[0], peak_mib: figures[1] };
            }
        }
        let added = |side: usize, figure: fn(Cost) -> f64| {
            median(rounds.iter().map(|round| figure(round[side]) - figure(round[0])))
        };
        results.note(
            "bare_cpu_us_a_frame",
            median(rounds.iter().map(|round| round[0].cpu_us_a_frame)),
        );
        results.note("mangohud_added_cpu_us_a_frame", added(2, |cost| cost.cpu_us_a_frame));
        results.at_most(
            "added_cpu_us_a_frame",
            added(1, |cost| cost.cpu_us_a_frame),
            added(2, |cost| cost.cpu_us_a_frame),
        );
        results.note("mangohud_added_mib", added(2, |cost| cost.peak_mib));
        results.at_most("added_mib", added(1, |cost| cost.peak_mib), 1.0);
        Ok(())
    }

    /// Judges our frame times by MangoHud's log of the same run, which must last over 11 s.
    pub fn compare_frame_times(&self, app: &[&str], results: &mut Results) -> Result<()> {
        let folder = TempDir::new()?;
        self.run(folder.path(), BOTH, app)?;
        let is_log = |name: &str| name.ends_with(".csv") && !name.contains("summary");
        let log = fs::read_dir(&folder)?
            .flatten()
            .find(|file| is_log(&file.file_name().to_string_lossy()))
            .context("MangoHud wrote no log")?;
        let frame_times_ms = |file: &Path| -> Result<Vec<f64>> {
            let rows = Command::new(self.frametare)
                .args(["export", "--format", "csv"])
                .arg(file)
                .output()?;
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
            same_frames(&ours, theirs).context("MangoHud logged more frames than the hooks saw")?;
        let ratio = ours.iter().sum::<f64>() / theirs.iter().sum::<f64>();
        results.note("frames_in_both", theirs.len() as f64);
        results.at_most("mean_frame_time_difference_pct", 100.0 * (ratio - 1.0).abs(), 1.0);
        Ok(())
    }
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

/// Prints an app's CPU time for a frame, with all its threads, and its peak memory.
pub fn measure(app: &mut Command, frames: u32) -> Result<()> {
    let mut child = app.stdout(Stdio::null()).spawn()?;
    let peak_mib = programs::last_peak_mib(child.id(), Duration::from_millis(50))?;
    println!("{} {peak_mib}", programs::cpu_s(child.id())? * 1e6 / f64::from(frames));
    ensure!(child.wait()?.success(), "the app failed");
    Ok(())
}

pub fn median(values: impl Iterator<Item = f64>) -> f64 {
    frametare_core::stats::median(&mut Vec::from_iter(values)).unwrap_or(f64::NAN)
}
