//! The `frametare` program, measured from outside.

use std::{
    env, fs,
    path::{Path, PathBuf},
    process::Command,
    thread,
    time::{Duration, Instant},
};

use anyhow::{Result, ensure};
use bench_support::programs;
use frametare_core::stats::median;
use frametare_probe::Probe;

use crate::{Results, running::Running};

const WATCH: Duration = Duration::from_secs(30);

pub fn summary(frametare: &Path, files: &[PathBuf; 2], results: &mut Results) -> Result<()> {
    let mut times = [Vec::new(), Vec::new()];
    for _ in 0..9 {
        for (file, times) in files.iter().zip(&mut times) {
            let start = Instant::now();
            ensure!(
                Command::new(frametare)
                    .args(["summary", "--json"])
                    .arg(file)
                    .output()?
                    .status
                    .success(),
                "summary failed"
            );
            times.push(start.elapsed());
        }
    }
    let [small_s, large_s] =
        times.map(|mut times| median(&mut times).map_or(f64::NAN, |time| time.as_secs_f64()));
    results.at_most("summary_million_frames_s", large_s, 1.0);
    results.at_most("summary_ten_times_the_data_ratio", large_s / small_s, 12.0);
    Ok(())
}

/// Sends 60 frames a second until it is stopped.
pub fn be_an_app() -> ! {
    loop {
        frametare_link::frame();
        thread::sleep(Duration::from_micros(16_600));
    }
}

/// The recorder at its default settings, beside `pidstat` on the same process at the same time.
pub fn recorder(frametare: &Path, folder: &Path, results: &mut Results) -> Result<()> {
    let this = env::current_exe()?.display().to_string();
    let hooked = programs::compile(
        &folder.join("paced"),
        "opengl/app.c",
        &["-DPAUSE_US=16400", "-lGL", "-lX11"],
    )?;
    for (name, app) in [
        ("process", ["sleep", "600"]),
        ("frames", [&this, "--app"]),
        ("hooked", [&hooked, "36000"]),
    ] {
        let pid_file = folder.join(format!("{name}.pid"));
        let mut command = Command::new(frametare);
        command.args(["record", "-o"]).arg(folder.join(format!("{name}.tare")));
        let recorder = Running::start(
            command
                .args(["--", "sh", "-c", r#"echo $$ >"$0"; exec "$@""#])
                .arg(&pid_file)
                .args(app),
        )?;
        thread::sleep(Duration::from_secs(1));
        let pidstat = Running::start(Command::new("pidstat").args([
            "-u",
            "-r",
            "-p",
            fs::read_to_string(pid_file)?.trim(),
            "1",
        ]))?;
        thread::sleep(Duration::from_secs(1));

        let [ours, peers] = cpu_percent([&recorder, &pidstat])?;
        results.at_most(&format!("{name}_recorder_cpu_percent"), ours, 0.2);
        results.note(&format!("{name}_pidstat_cpu_percent"), peers);
        match name {
            "process" => results.note("process_cpu_ratio", ours / peers),
            _ => results.at_most(&format!("{name}_cpu_ratio"), ours / peers, 3.0),
        }
        results.at_most(&format!("{name}_recorder_peak_mib"), recorder.peak_resident_mib()?, 20.0);
        results.note(&format!("{name}_pidstat_peak_mib"), pidstat.peak_resident_mib()?);
    }
    Ok(())
}

/// Two recorders at once, each on its own app with no hitches.
#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
pub fn recorder_with_stacks(frametare: &Path, folder: &Path, results: &mut Results) -> Result<()> {
    let this = env::current_exe()?;
    let [usual, with_stacks] = [&[][..], &["--stacks"]].map(|flags| {
        let mut command = Command::new(frametare);
        command
            .arg("record")
            .args(flags)
            .arg("-o")
            .arg(folder.join(format!("stacks-{}.tare", flags.len())));
        Running::start(command.arg("--").arg(&this).arg("--app"))
    });
    thread::sleep(Duration::from_secs(2));
    let [usual, with_stacks] = cpu_percent([&usual?, &with_stacks?])?;
    results.at_most("stacks_recorder_cpu_ratio", with_stacks / usual, 1.5);
    Ok(())
}

fn cpu_percent(programs: [&Running; 2]) -> Result<[f64; 2]> {
    let mut probes = [Probe::new(programs[0].0.id())?, Probe::new(programs[1].0.id())?];
    probes.iter_mut().try_for_each(|probe| probe.sample().map(drop))?;
    thread::sleep(WATCH);
    Ok(probes
        .map(|mut probe| probe.sample().ok().and_then(|read| read.cpu_percent).unwrap_or(f64::NAN)))
}
