//! A simulated Android device of the test's own, behind the real adb.

use std::process::{Command, Stdio};

use frametare_core::MemoryRows;
use serde_json::Value;
use test_support::{Adb, Running, built};

use crate::{
    ios_simulator::APP,
    rows::{frame_count, frames},
    support::{FRAMETARE, Folder, NOWHERE},
};

pub struct AndroidSimulator {
    pub adb: Adb,
    pub folder: Folder,
    pub serial: String,
}

impl AndroidSimulator {
    pub fn start(flags: &[&str]) -> Self {
        let mut adb = Adb::start();
        Self { serial: adb.plug_in(&built("frametare-sim"), flags), adb, folder: Folder::new() }
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = self.adb.command(FRAMETARE);
        command
            .current_dir(&self.folder.0)
            .args(arguments)
            .env("USBMUXD_SOCKET_ADDRESS", NOWHERE)
            .stdin(Stdio::null());
        command
    }

    pub fn record(&self, flags: &[&str]) -> Command {
        self.command(
            &[&["record", "-q", "-o", "run.tare", "--android", "--app", APP], flags].concat(),
        )
    }

    /// Records until that holds, and gives the summary.
    pub fn record_until(&self, flags: &[&str], holds: impl Fn(&MemoryRows) -> bool) -> Value {
        let mut recorder =
            Running::start(self.record(flags).stdout(Stdio::null()).stderr(Stdio::null()));
        self.folder.wait_for_recording("the script", holds);
        recorder.signal("TERM");
        assert!(recorder.0.wait().unwrap().success());
        self.folder.succeed(&["verify", "run.tare"]);
        self.adb.log();
        self.folder.summary("run.tare")
    }

    /// Goes on for a second after so many frames, in which any that are doubled would come.
    pub fn record_frames(&self, flags: &[&str], count: usize) -> Value {
        self.record_until(flags, |recording| {
            let last = frames(recording).map(|frame| frame.at).max();
            frame_count(recording) >= count
                && last.is_some_and(|at| recording.outline.duration.as_secs() > at.as_secs() + 1)
        })
    }
}

pub fn near(value: &Value, expected: f64, within: f64) -> bool {
    value.as_f64().is_some_and(|number| (number - expected).abs() <= within)
}
