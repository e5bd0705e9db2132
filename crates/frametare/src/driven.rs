//! How `bench` tells its recorder that a desktop's script is done, and learns that the app is up.
//!
//! The recorder counts all its own children as the app, so `bench` runs the script. They share a folder. The
//! recorder makes a file in it at the app's first frame, and ends once `bench` unlocks another or is killed.

use std::{
    fs::File,
    io,
    path::{Path, PathBuf},
    thread,
    time::Duration,
};

use anyhow::{Context, Result};
use frametare_core::Row;
use frametare_record::{Controller, Notice, Observer};
use tempfile::TempDir;

const APP_IS_UP: &str = "up";
const SCRIPT_RUNS: &str = "running";
/// Frames otherwise wait for the next commit, and the script would start up to a second late.
const LOOK_FOR_FRAMES_EVERY: Duration = Duration::from_millis(25);

/// The end that `bench` has.
pub struct Driver {
    lock: File,
    folder: TempDir,
}

impl Driver {
    pub fn new() -> io::Result<Self> {
        let folder = TempDir::with_prefix("frametare-bench-")?;
        let lock = File::create(folder.path().join(SCRIPT_RUNS))?;
        lock.lock()?;
        Ok(Self { lock, folder })
    }

    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    pub fn is_app_up(&self) -> bool {
        self.folder().join(APP_IS_UP).exists()
    }

    pub fn end_recording(&self) -> io::Result<()> {
        self.lock.unlock()
    }
}

/// The recorder's end. It passes on what a quiet recorder shows.
pub struct Driven<'a> {
    inner: &'a mut dyn Observer,
    /// The file to make, until the first frame.
    up_path: Option<PathBuf>,
    last_tick: Duration,
}

impl<'a> Driven<'a> {
    pub fn start(
        folder: &Path,
        controller: Controller,
        inner: &'a mut dyn Observer,
    ) -> Result<Self> {
        let lock = File::options().read(true).write(true).open(folder.join(SCRIPT_RUNS));
        let lock = lock.context("--driven-through is for `bench` alone; leave it out")?;
        thread::spawn(move || {
            while lock.lock().is_err_and(|error| error.kind() == io::ErrorKind::Interrupted) {}
            controller.end_with_script();
        });
        Ok(Self { inner, up_path: Some(folder.join(APP_IS_UP)), last_tick: Duration::ZERO })
    }
}

impl Observer for Driven<'_> {
    fn on_notice(&mut self, notice: Notice) {
        self.inner.on_notice(notice);
    }

    fn on_row(&mut self, row: Row) {
        if let Some(path) = self.up_path.take_if(|_| matches!(row, Row::Frame(..)))
            && let Err(error) = File::create(path)
        {
            self.on_notice(Notice::Warning(format!(
                "cannot tell bench that the app is up: {error}"
            )));
        }
        self.inner.on_row(row);
    }

    fn next_tick(&self) -> Duration {
        if self.up_path.is_some() { self.last_tick + LOOK_FOR_FRAMES_EVERY } else { Duration::MAX }
    }

    fn wakes_for_ticks(&self) -> bool {
        self.up_path.is_some()
    }

    fn on_tick(&mut self, now: Duration) {
        self.last_tick = now;
    }
}
