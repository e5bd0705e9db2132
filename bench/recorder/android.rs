//! `record --android` at 120 Hz, through the real adb and the simulator.

use std::{path::Path, thread, time::Duration};

use anyhow::{Result, ensure};
use frametare_probe::Probe;
use test_support::Adb;

use crate::{Results, running::Running};

const WATCH: Duration = Duration::from_secs(30);

pub fn recorder(frametare: &Path, folder: &Path, results: &mut Results) -> Result<()> {
    for app in ["view", "game"] {
        let (mut adb, file) = (Adb::start(), folder.join(format!("{app}.tare")));
        adb.plug_in(&frametare.with_file_name("frametare-sim"), &["--hz", "120", "--app", app]);
        let recorder = Running::start(
            adb.command(frametare)
                .args(["record", "--android", "--app", "com.example.demo", "-o"])
                .arg(&file),
        )?;
        thread::sleep(Duration::from_secs(2));
        let mut probe = Probe::new(recorder.0.id())?;
        probe.sample()?;
        thread::sleep(WATCH);
        results.at_most(
            &format!("android_{app}_cpu_percent"),
            probe.sample()?.cpu_percent.unwrap_or(f64::NAN),
            1.0,
        );
        results.at_most(&format!("android_{app}_peak_mib"), recorder.peak_resident_mib()?, 20.0);
        drop(recorder);
        let recording = frametare_store::read(&file)?;
        ensure!(
            recording.dropped.is_empty()
                && recording.streams.iter().any(|it| it.frames.len() > 3000),
            "frames are missing"
        );
    }
    Ok(())
}
