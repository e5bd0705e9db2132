//! `record --android` at 120 Hz, through the real adb and the simulator.

use std::{path::Path, thread, time::Duration};

use anyhow::{Result, ensure};
use frametare_core::{MemoryRows, Row};
use frametare_probe::Probe;
use frametare_store::RecordingFile;
use test_support::Adb;

use crate::{Results, running::Running};

const WATCH: Duration = Duration::from_secs(30);
const APPS: [&str; 2] = ["view", "game"];

/// Starts a device, and a recorder that has had 2 s to settle.
fn start(frametare: &Path, app: &str, file: &Path) -> Result<(Adb, Running)> {
    let mut adb = Adb::start();
    adb.plug_in(&frametare.with_file_name("frametare-sim"), &["--hz", "120", "--app", app]);
    let mut command = adb.command(frametare);
    command.args(["record", "--android", "--app", "com.example.demo", "-o"]).arg(file);
    let recorder = Running::start(&mut command)?;
    thread::sleep(Duration::from_secs(2));
    Ok((adb, recorder))
}

pub fn recorder(frametare: &Path, folder: &Path, results: &mut Results) -> Result<()> {
    for app in APPS {
        let file = folder.join(format!("{app}.tare"));
        let (_adb, recorder) = start(frametare, app, &file)?;
        let mut probe = Probe::new(recorder.0.id())?;
        probe.sample()?;
        thread::sleep(WATCH);
        let cpu_percent = probe.sample()?.cpu_percent.unwrap_or(f64::NAN);
        results.at_most(&format!("android_{app}_cpu_percent"), cpu_percent, 1.0);
        results.at_most(&format!("android_{app}_peak_mib"), recorder.peak_resident_mib()?, 20.0);
        drop(recorder);
        let recording = MemoryRows::load(&mut RecordingFile::open(&file)?)?;
        let frames = recording.rows.iter().filter(|row| matches!(row, Row::Frame(..)));
        ensure!(recording.outline.losses.is_empty() && frames.count() > 3000, "frames are missing");
    }
    Ok(())
}

/// The commands that reach the device in a minute. Both apps are recorded at once.
pub fn commands(frametare: &Path, folder: &Path, results: &mut Results) -> Result<()> {
    let mut runs = Vec::new();
    for app in APPS {
        runs.push((
            format!("android_{app}"),
            start(frametare, app, &folder.join(format!("{app}.tare")))?,
        ));
    }
    let starts = Vec::from_iter(runs.iter().map(|(_, (adb, _))| adb.log().len()));
    thread::sleep(Duration::from_secs(60));
    for ((name, (adb, _)), start) in runs.iter().zip(starts) {
        let log = &adb.log()[start..];
        results.note(&format!("{name}_commands_per_min"), log.lines().count() as f64);
        results.note(&format!("{name}_gfxinfo_per_min"), log.matches("gfxinfo").count() as f64);
    }
    Ok(())
}
