//! What the OpenGL hooks add to an app, beside MangoHud, and to processes that never draw.
//! `docs/reference/performance.md` has the method.

#[path = "../mangohud.rs"]
mod mangohud;

use std::{
    env,
    path::Path,
    process::{Command, ExitCode},
    time::Instant,
};

use anyhow::{Result, bail, ensure};
use bench_support::{Results, programs};
use tempfile::TempDir;

use crate::mangohud::{Bench, FRAMETARE, NEITHER, median};

const FRAMES: u32 = 12_000;
const START_ROUNDS: usize = 21;

fn main() -> Result<ExitCode> {
    let arguments = Vec::from_iter(env::args().skip(1));
    match &Vec::from_iter(arguments.iter().map(String::as_str))[..] {
        ["--app", app, frames] => {
            let mut command =
                Command::new(if env::var_os("MANGOHUD").is_some() { "mangohud" } else { "env" });
            mangohud::measure(command.args([app, frames]), frames.parse()?)?;
        }
        ["--starts", empty_library] => time_starts(empty_library)?,
        [frametare] => return compare(Path::new(frametare)),
        _ => bail!("usage: scripts/bench-opengl"),
    }
    Ok(ExitCode::SUCCESS)
}

fn compare(frametare: &Path) -> Result<ExitCode> {
    let folder = TempDir::new()?;
    let compile = |name, file, flags: &[&str]| {
        programs::compile(&folder.path().join(name), &format!("opengl/{file}"), flags)
    };
    let driver = compile("driver.so", "idle_driver.c", &["-shared", "-fPIC"])?;
    let swaps = compile("swaps", "time_swaps.c", &[&driver])?;
    let app = compile("app", "app.c", &["-lGL", "-lX11"])?;

    let mut results = Results::default();
    let this = &*env::current_exe()?.display().to_string();
    let bench = Bench { frametare, record_flags: &[], has_split: false };
    bench.time_hooks(&[&swaps], 500.0, &mut results)?;
    let with_stacks = Bench { frametare, record_flags: &["--stacks"], has_split: true };
    let bare_hook = compile("bare_hook.so", "bare_hook.c", &["-shared", "-fPIC"])?;
    time_sleeping_swaps(&bench, &with_stacks, &swaps, &bare_hook, &mut results)?;
    // Only where `perf_event_open` is denied does a sample stop the thread.
    let plain_kernel = compile("plain_kernel", "../../tests/hooks/c/plain_kernel.c", &[])?;
    let denied = folder.path().join("denied.tare");
    let mut record = Command::new(plain_kernel);
    record.arg(frametare).args(["record", "-q", "--no-summary", "--stacks", "-o"]).arg(&denied);
    ensure!(
        record.args(["--", &app, "4000", "--hitches"]).status()?.success(),
        "it was not recorded"
    );
    let summary = Command::new(frametare).args(["summary", "--json"]).arg(denied).output()?;
    let stacks = &serde_json::from_slice::<serde_json::Value>(&summary.stdout)?["stacks"];
    results.note(
        "stack_samples_that_stopped_the_thread",
        stacks["stops"].as_f64().unwrap_or(f64::NAN),
    );
    results.at_most(
        "stack_sample_held_us",
        1e3 * stacks["held_median_ms"].as_f64().unwrap_or(f64::NAN),
        200.0,
    );
    // The driver that does nothing is as good as an empty library.
    let starts = bench.run(folder.path(), FRAMETARE, &[this, "--starts", &driver])?;
    results.note("start_with_empty_library_us", starts[0]);
    results.at_most("start_ratio_to_empty_library", starts[1], 1.1);
    bench.compare_costs(&[this, "--app", &app, &FRAMES.to_string()], &mut results)?;
    bench.compare_frame_times(&[this, "--app", &app, &(30 * FRAMES).to_string()], &mut results)?;
    Ok(results.finish())
}

/// Calls that return at once need no system call. These figures are of a frame that needs them all.
fn time_sleeping_swaps(
    bare: &Bench,
    with_stacks: &Bench,
    swaps: &str,
    bare_hook: &str,
    results: &mut Results,
) -> Result<()> {
    let split = Bench { has_split: true, ..*bare };
    let round = |_| -> Result<_> {
        let time_ns =
            |side: &Bench| side.record(&[swaps, "--sleep"]).map(|(printed, _)| printed[0]);
        let [bare_ns, split_ns, stacks_ns] =
            [time_ns(bare)?, time_ns(&split)?, time_ns(with_stacks)?];
        let floor = ["env", &format!("LD_PRELOAD={bare_hook}"), swaps, "--sleep"];
        let floor_ns = bare.run(Path::new(""), NEITHER, &floor)?[0];
        Ok([bare_ns, split_ns - bare_ns, stacks_ns - split_ns, floor_ns])
    };
    let rounds = (0..5).map(round).collect::<Result<Vec<_>>>()?;
    for (index, name) in ["hook", "split", "stacks", "floor"].into_iter().enumerate() {
        let time_ns = median(rounds.iter().map(|round| round[index]));
        results.note(&format!("sleeping_swap_{name}_ns"), time_ns);
    }
    let default_ns = median(rounds.iter().map(|[hook_ns, split_ns, ..]| hook_ns + split_ns));
    results.at_most("sleeping_swap_default_ns", default_ns, 2500.0);
    Ok(())
}

/// Runs under the hooks. Prints the time to start a process with the empty library, and the ratio to that with the hooks.
fn time_starts(empty_library: &str) -> Result<()> {
    let hooks = env::var("LD_PRELOAD")?;
    let time_s = |preloaded: &str| -> Result<f64> {
        let script = "for number in $(seq 1000); do /bin/true; done";
        let start = Instant::now();
        let mut shell = Command::new("sh");
        if preloaded != hooks {
            // The hooks would put themselves back into the list.
            shell.env_remove("FRAMETARE_PRELOAD");
        }
        let output = shell.args(["-c", script]).env("LD_PRELOAD", preloaded).output()?;
        ensure!(output.status.success() && output.stderr.is_empty(), "{output:?}");
        Ok(start.elapsed().as_secs_f64())
    };
    let rounds = (0..START_ROUNDS).map(|_| Ok((time_s(empty_library)?, time_s(&hooks)?)));
    let rounds = rounds.collect::<Result<Vec<_>>>()?;
    let ratio = median(rounds.iter().map(|(empty_s, hooked_s)| hooked_s / empty_s));
    println!("{} {ratio}", median(rounds.iter().map(|(empty_s, _)| empty_s * 1e3)));
    Ok(())
}
