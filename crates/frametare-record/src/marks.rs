//! Markers from other processes: how a recorder takes them, and how [`mark`] finds the recorder.
//!
//! A recorder listens at an address made from its file's path. It also leaves that path in the
//! user's cache, so that a program which it did not start can find it.

use std::{
    env, fs, io,
    path::{self, Path, PathBuf},
    time::Duration,
};

use frametare_link::marks::{self, MarkServer, MarkSocket};
use frametare_source::AppProcesses;
use sha2::{Digest, Sha256};
use sysinfo::System;
use tempfile::TempPath;

/// The environment variable in which a launched command or script finds the path of its recording.
pub const RECORDING_VARIABLE: &str = "FRAMETARE_RECORDING";

/// A shell can become `frametare mark` through `exec`, and its own work until then must still count.
const MAX_MARK_CPU_TIME: Duration = Duration::from_millis(50);

/// Why no marker was set.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum MarkError {
    /// This user has no running recording.
    #[error("nothing is being recorded")]
    NoRecording,
    /// This file is not being recorded by this user.
    #[error("{} is not being recorded", .0.display())]
    NotRunning(PathBuf),
    /// The recorder of this file is stopped or stuck.
    #[error("the recorder of {} does not answer", .0.display())]
    NoAnswer(PathBuf),
    /// These files are all being recorded.
    #[error("several recordings are running; choose one with --recording: {}", Vec::from_iter(.0.iter().map(|it| it.to_string_lossy())).join(", "))]
    Several(Vec<PathBuf>),
}

/// Sets a marker in a recording that [accepts them](crate::Request::accepts_marks), from any process of the same user.
///
/// Without `recording`, it goes to the one that this process runs under, or else to the only one that is running.
///
/// # Errors
/// If there is no such recording, or there are several.
pub fn mark(name: &str, recording: Option<&Path>) -> Result<(), MarkError> {
    let inherited = env::var_os(RECORDING_VARIABLE).filter(|path| !path.is_empty());
    let path = match recording.map(PathBuf::from).or(inherited.map(PathBuf::from)) {
        Some(path) => path,
        None => only_running()?,
    };
    marks::send(&address_of(&path), name).map_err(|error| match error.kind() {
        io::ErrorKind::WouldBlock | io::ErrorKind::TimedOut => MarkError::NoAnswer(path),
        _ => MarkError::NotRunning(path),
    })
}

fn only_running() -> Result<PathBuf, MarkError> {
    let entries = registry().and_then(|folder| fs::read_dir(folder).ok()).into_iter().flatten();
    let mut running = Vec::from_iter(entries.flatten().filter_map(|entry| {
        if !marks::is_open(entry.file_name().to_str()?) {
            // Its recorder was killed.
            _ = fs::remove_file(entry.path());
            return None;
        }
        fs::read_to_string(entry.path()).ok().map(PathBuf::from)
    }));
    running.sort();
    match running.len() {
        0 | 1 => running.pop().ok_or(MarkError::NoRecording),
        _ => Err(MarkError::Several(running)),
    }
}

/// Machines can share a home folder, so each has a folder of its own.
fn registry() -> Option<PathBuf> {
    Some(dirs::cache_dir()?.join("frametare/running").join(System::host_name().unwrap_or_default()))
}

/// The same for every spelling of the path, before the file exists and after.
fn full_path(path: &Path) -> PathBuf {
    let path =
        fs::canonicalize(path).or_else(|_| path::absolute(path)).unwrap_or_else(|_| path.into());
    let folder = path.parent().and_then(|folder| fs::canonicalize(folder).ok());
    folder.zip(path.file_name()).map_or_else(|| path.clone(), |(folder, name)| folder.join(name))
}

fn address_of(path: &Path) -> String {
    let hash = Sha256::digest(full_path(path).to_string_lossy().as_bytes());
    format!(
        "frametare-mark-{}",
        String::from_iter(hash[..8].iter().map(|byte| format!("{byte:02x}")))
    )
}

/// A recorder's socket for markers. It opens before the file is made, so whoever sees the file can mark.
pub(crate) struct Listening {
    socket: MarkSocket,
    entry: Option<TempPath>,
    pub path: PathBuf,
}

/// Takes markers until it is dropped.
pub(crate) struct Serving {
    _entry: Option<TempPath>,
    _server: MarkServer,
}

impl Listening {
    pub fn open(path: &Path) -> io::Result<Self> {
        let (path, address) = (full_path(path), address_of(path));
        let socket = MarkSocket::open(&address)?;
        // Without a cache, the variable and --recording still work.
        let entry = registry().and_then(|folder| {
            fs::create_dir_all(&folder).ok()?;
            fs::write(folder.join(&address), path.to_string_lossy().as_bytes()).ok()?;
            TempPath::try_from_path(folder.join(&address)).ok()
        });
        Ok(Self { socket, entry, path })
    }

    pub fn serve(self, set_marker: impl Fn(&str) + Send + 'static, app: AppProcesses) -> Serving {
        let server = self.socket.serve(move |mark| {
            set_marker(&mark.name);
            // Only Linux adds the time of a child that has exited to its parent's.
            if cfg!(target_os = "linux") && app.contains(mark.pid) {
                app.add_foreign_cpu_time(mark.cpu_time.min(MAX_MARK_CPU_TIME));
            }
        });
        Serving { _entry: self.entry, _server: server }
    }
}
