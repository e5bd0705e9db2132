//! What recording costs. `docs/reference/performance.md` has the method.

#[cfg(target_os = "linux")]
mod android;
mod in_process;
mod ios;
mod ios_flood;
mod long_files;
mod long_trace;
mod many_runs;
mod running;
mod whole_program;

use std::{env, path::PathBuf, process::ExitCode};

use anyhow::{Context, Result};
use bench_support::Results;

fn main() -> Result<ExitCode> {
    let argument = env::args()
        .nth(1)
        .context("usage: bench-recorder FRAMETARE [--ios PYMOBILEDEVICE3 | --long]")?;
    if argument == "--app" {
        whole_program::be_an_app();
    } else if argument == "--long-app" {
        long_files::be_a_long_app();
    }
    let frametare = PathBuf::from(argument);
    let folder = tempfile::tempdir()?;
    let mut results = Results::default();
    if let Some(peer) = env::args().skip_while(|word| word != "--ios").nth(1) {
        ios_flood::measure(&frametare, folder.path(), &mut results)?;
        ios::real_time(&frametare, peer.as_ref(), folder.path(), &mut results)?;
        return Ok(results.finish());
    }
    if env::args().any(|word| word == "--long") {
        long_files::measure(&frametare, folder.path(), &mut results)?;
        many_runs::measure(&frametare, folder.path(), &mut results)?;
        #[cfg(target_os = "linux")]
        android::commands(&frametare, folder.path(), &mut results)?;
        return Ok(results.finish());
    }
    // First, while the heap holds nothing that the others have freed.
    in_process::eight_hours(folder.path(), &mut results)?;
    in_process::publisher(&mut results);
    in_process::idle_link(&mut results);
    let files = in_process::frames_into_files(folder.path(), &mut results)?;
    whole_program::summary(&frametare, &files, &mut results)?;
    whole_program::recorder(&frametare, folder.path(), &mut results)?;
    #[cfg(all(target_os = "linux", target_arch = "x86_64"))]
    whole_program::recorder_with_stacks(&frametare, folder.path(), &mut results)?;
    #[cfg(target_os = "linux")]
    android::recorder(&frametare, folder.path(), &mut results)?;
    Ok(results.finish())
}
