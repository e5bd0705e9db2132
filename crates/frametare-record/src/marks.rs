//! Markers from other processes: how a recorder takes them, and how [`mark`] finds the recorder.
//!
//! A recorder listens at an address made from its file's path. It also leaves that path in the
//! user's cache, so that a program which it did not start can find it. Only the same user can connect.
//!
//! A request is the sender's process id, its CPU time in microseconds, and a name after its length.
//! The recorder answers with one byte once it has set the marker.

use std::{
    env, fs,
    io::{self, Read, Write},
    path::{self, Path, PathBuf},
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::SeqCst},
    },
    thread::{self, JoinHandle},
    time::Duration,
};

use frametare_link::protocol::{self, Listener, Stream};
use interprocess::local_socket::traits::Stream as _;
use sha2::{Digest, Sha256};
use sysinfo::System;
use tempfile::TempPath;

use crate::source::AppProcesses;

/// The environment variable in which a launched command or script finds the path of its recording.
pub const RECORDING_VARIABLE: &str = "FRAMETARE_RECORDING";

/// A shell can become `frametare mark` through `exec`, and its own work until then must still count.
const MAX_MARK_CPU_TIME: Duration = Duration::from_millis(50);
/// A sender that says nothing must not keep the others waiting.
const REQUEST_TIMEOUT: Duration = Duration::from_secs(1);
/// A recorder whose disk is slow may take a while, but one that is stopped must not hang a script.
const ANSWER_TIMEOUT: Duration = Duration::from_secs(10);

/// Why no marker was set.
#[derive(Debug, thiserror::Error)]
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
    #[error("several recordings are running; choose one with --recording: {}", Vec::from_iter(.0.iter().map(|path| path.to_string_lossy())).join(", "))]
    Several(Vec<PathBuf>),
}

/// Sets a marker in a recording that [accepts them](crate::Request::accepts_marks), from any process of the same user.
///
/// Without `recording`, it goes to the one that this process runs under, or else to the only one that is running.
/// Fails if there is no such recording, or there are several.
pub fn mark(name: &str, recording: Option<&Path>) -> Result<(), MarkError> {
    let inherited = env::var_os(RECORDING_VARIABLE).filter(|path| !path.is_empty());
    let path = match recording.map(PathBuf::from).or(inherited.map(PathBuf::from)) {
        Some(path) => path,
        None => only_running()?,
    };
    send(&address_of(&path), name).map_err(|error| match error.kind() {
        io::ErrorKind::WouldBlock | io::ErrorKind::TimedOut => MarkError::NoAnswer(path),
        _ => MarkError::NotRunning(path),
    })
}

fn send(address: &str, name: &str) -> io::Result<()> {
    let mut stream = protocol::connect(address)?;
    _ = stream.set_recv_timeout(Some(ANSWER_TIMEOUT));
    let name = protocol::name(name);
    let cpu_us = protocol::thread_cpu_time().map_or(0, |time| time.as_micros() as u32);
    let (pid, cpu_us) = (std::process::id().to_le_bytes(), cpu_us.to_le_bytes());
    stream.write_all(&[&pid[..], &cpu_us, &[name.len() as u8], name.as_bytes()].concat())?;
    stream.read_exact(&mut [0])
}

fn only_running() -> Result<PathBuf, MarkError> {
    let entries = registry().and_then(|folder| fs::read_dir(folder).ok()).into_iter().flatten();
    let mut running = Vec::from_iter(entries.flatten().filter_map(|entry| {
        if protocol::connect(entry.file_name().to_str()?).is_err() {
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
pub(crate) struct MarkListener {
    listener: Listener,
    address: String,
    entry: Option<TempPath>,
    pub path: PathBuf,
}

/// Takes markers until it is dropped.
pub(crate) struct MarkServer {
    address: String,
    entry: Option<TempPath>,
    is_closed: Arc<AtomicBool>,
    thread: Option<JoinHandle<()>>,
}

impl MarkListener {
    pub fn open(path: &Path) -> io::Result<Self> {
        let (path, address) = (full_path(path), address_of(path));
        let listener = protocol::listen(&address)?;
        // Without a cache, the variable and --recording still work.
        let entry = registry().and_then(|folder| {
            fs::create_dir_all(&folder).ok()?;
            fs::write(folder.join(&address), path.to_string_lossy().as_bytes()).ok()?;
            TempPath::try_from_path(folder.join(&address)).ok()
        });
        Ok(Self { listener, address, entry, path })
    }

    pub fn serve(
        self,
        set_marker: impl Fn(&str) -> bool + Send + 'static,
        app: AppProcesses,
    ) -> MarkServer {
        let is_closed = Arc::new(AtomicBool::new(false));
        let is_over = is_closed.clone();
        let thread = thread::spawn(move || {
            loop {
                let mut stream = protocol::accept(&self.listener);
                if is_over.load(SeqCst) {
                    return;
                }
                _ = answer(&mut stream, &set_marker, &app);
            }
        });
        MarkServer { address: self.address, entry: self.entry, is_closed, thread: Some(thread) }
    }
}

impl Drop for MarkServer {
    fn drop(&mut self) {
        drop(self.entry.take());
        self.is_closed.store(true, SeqCst);
        // Only a connection ends the thread's wait.
        if protocol::connect(&self.address).is_ok() {
            _ = self.thread.take().map(JoinHandle::join);
        }
    }
}

fn answer(
    stream: &mut Stream,
    set_marker: impl Fn(&str) -> bool,
    app: &AppProcesses,
) -> io::Result<()> {
    // Windows has no timeouts on pipes.
    _ = stream.set_recv_timeout(Some(REQUEST_TIMEOUT));
    let (mut pid, mut cpu_us, mut length) = ([0; 4], [0; 4], [0]);
    [&mut pid[..], &mut cpu_us, &mut length]
        .into_iter()
        .try_for_each(|part| stream.read_exact(part))?;
    let mut name = vec![0; length[0].into()];
    stream.read_exact(&mut name)?;
    if !set_marker(&String::from_utf8_lossy(&name)) {
        return Ok(());
    }
    // Only Linux adds the time of a child that has exited to its parent's.
    if cfg!(target_os = "linux") && app.contains(u32::from_le_bytes(pid)) {
        let cpu_time = Duration::from_micros(u32::from_le_bytes(cpu_us).into());
        app.add_foreign_cpu_time(cpu_time.min(MAX_MARK_CPU_TIME));
    }
    stream.write_all(&[1])
}
