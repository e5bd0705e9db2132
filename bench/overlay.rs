//! What the overlay adds to an app, beside MangoHud with like figures. `docs/reference/performance.md` has the method.

use std::{
    env,
    path::Path,
    process::{Command, ExitCode, Stdio},
    thread,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, bail, ensure};
use bench_support::{Results, programs};
use frametare_core::stats::median;
use tempfile::TempDir;

const ROUNDS: usize = 9;
/// The time of the short run is taken off that of the long one, which leaves each tool's start out.
const FRAME_COUNTS: [u32; 2] = [1500, 7500];
const MANGOHUD_FIGURES: &str =
    "legacy_layout=0,fps,frametime,frame_timing,cpu_stats,gpu_stats,procmem,vram";

fn main() -> Result<ExitCode> {
    let arguments = Vec::from_iter(env::args().skip(1));
    match &arguments[..] {
        [flag, app @ ..] if flag == "--measure" => measure(app).map(|()| ExitCode::SUCCESS),
        [frametare] => compare(Path::new(frametare)),
        _ => bail!("usage: scripts/bench-overlay"),
    }
}

fn compare(frametare: &Path) -> Result<ExitCode> {
    let folder = TempDir::new()?;
    let gl_app = programs::compile(
        &folder.path().join("app"),
        "opengl/app.c",
        &["-DSIZE=640,480", "-lGL", "-lX11"],
    )?;
    let vkcube = Vec::from_iter("vkcube --present_mode 0 --width 400 --height 300 --c".split(' '));

    let mut results = Results::default();
    for (api, app) in [("opengl", &[&*gl_app][..]), ("vulkan", &vkcube)] {
        // For each round and side, the µs of a frame and the peak MiB.
        let mut rounds = [[[0.0; 2]; 3]; ROUNDS];
        for (number, round) in rounds.iter_mut().enumerate() {
            for side in (number..number + 3).map(|place| place % 3) {
                let [short, long] = FRAME_COUNTS.map(|count| run(frametare, side, app, count));
                let ((short_s, _), (long_s, peak_mib)) = (short?, long?);
                round[side] = [
                    1e6 * (long_s - short_s) / f64::from(FRAME_COUNTS[1] - FRAME_COUNTS[0]),
                    peak_mib,
                ];
            }
        }
        for (index, unit) in ["us_a_frame", "mib"].into_iter().enumerate() {
            let of_rounds = |read: &dyn Fn([f64; 3]) -> f64| {
                median(&mut rounds.map(|round| read(round.map(|side| side[index]))))
                    .unwrap_or(f64::NAN)
            };
            let theirs = of_rounds(&|[bare, _, theirs]| theirs - bare);
            results.note(&format!("{api}_bare_{unit}"), of_rounds(&|[bare, ..]| bare));
            results.note(&format!("{api}_mangohud_added_{unit}"), theirs);
            results.at_most(
                &format!("{api}_added_{unit}"),
                of_rounds(&|[bare, ours, _]| ours - bare),
                theirs / 5.0,
            );
        }
    }
    Ok(results.finish())
}

/// The sides are bare, the overlay and MangoHud. Returns the seconds that the app ran, and its peak MiB.
fn run(frametare: &Path, side: usize, app: &[&str], frame_count: u32) -> Result<(f64, f64)> {
    let mut command = Command::new(if side == 1 { frametare } else { Path::new("env") });
    command.args(if side == 1 { &["overlay", "--"][..] } else { &[] });
    command.arg(env::current_exe()?).arg("--measure");
    if side == 2 {
        command.arg("mangohud").env("MANGOHUD_CONFIG", MANGOHUD_FIGURES);
    }
    let output = command.args(app).arg(frame_count.to_string()).output()?;
    let errors = String::from_utf8_lossy(&output.stderr);
    ensure!(output.status.success() && !errors.contains("warning: the overlay"), "{errors}");
    let printed = String::from_utf8(output.stdout)?;
    let (seconds, mib) = printed.trim().split_once(' ').context("it printed no figures")?;
    Ok((seconds.parse()?, mib.parse()?))
}

fn measure(app: &[String]) -> Result<()> {
    let start = Instant::now();
    let mut child = Command::new(&app[0]).args(&app[1..]).stdout(Stdio::null()).spawn()?;
    let pid = child.id();
    let watcher = thread::spawn(move || programs::last_peak_mib(pid, Duration::from_millis(50)));
    ensure!(child.wait()?.success(), "the app failed");
    let seconds = start.elapsed().as_secs_f64();
    println!("{seconds} {}", watcher.join().ok().context("the watcher failed")??);
    Ok(())
}
