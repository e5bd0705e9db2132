//! What `--profile` costs beside `perf`, and what a zone costs. `docs/reference/performance.md` has the method.

mod beside_perf;
mod hour;
mod zones;

use std::{
    env,
    path::Path,
    process::{Command, ExitCode},
};

use anyhow::{Context, Result, ensure};
use bench_support::Results;

fn main() -> Result<ExitCode> {
    let argument = env::args().nth(1).context("usage: scripts/bench-profile")?;
    if argument == "--zones" {
        while !frametare_link::is_recording() {
            std::thread::yield_now();
        }
        println!("{}", zones::time_in_bursts_ns());
        return Ok(ExitCode::SUCCESS);
    }
    let (frametare, folder) = (Path::new(&argument).canonicalize()?, tempfile::tempdir()?);
    let mut results = Results::default();
    zones::measure(&frametare, folder.path(), &mut results)?;
    beside_perf::measure(&frametare, folder.path(), &mut results)?;
    hour::measure(&frametare, folder.path(), &mut results)?;
    Ok(results.finish())
}

/// Runs a line of the shell in `folder`, with `program` as `$0`, and returns what it printed.
fn shell(folder: &Path, program: &Path, line: &str) -> Result<String> {
    let ran = Command::new("sh").current_dir(folder).args(["-c", line]).arg(program).output()?;
    ensure!(ran.status.success(), "{line}: {}", String::from_utf8_lossy(&ran.stderr));
    Ok(String::from_utf8(ran.stdout)?)
}
