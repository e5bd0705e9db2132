//! Looks at a command's processes for why the hooks see no frames. A process can be looked at only while it runs.

use std::{
    collections::HashMap,
    env,
    fs::{self, File},
    io::Read,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
    sync::{
        Arc,
        mpsc::{self, RecvTimeoutError, Sender},
    },
    thread::{self, JoinHandle},
    time::{Duration, Instant},
};

use frametare_core::{
    Event,
    no_frames::{CAUSE_KEY, NoFramesCause, PROGRAM_KEY},
};
use frametare_link::{hooks::VULKAN_VARIABLE, protocol::RINGS_VARIABLE};

use super::family::Family;
use crate::{
    link::Hub,
    source::End,
    sources::injected::{Environment, layer},
};

/// The time between looks is this part of the time so far, within the two limits below.
const INTERVAL_PART: u32 = 3;
const MIN_INTERVAL: Duration = Duration::from_millis(20);
const MAX_INTERVAL: Duration = Duration::from_secs(10);
const MAX_PROCESSES: usize = 64;
/// A launcher that hands over to a running instance exits within this time.
const HANDOVER_TIME: Duration = Duration::from_secs(1);
const GRAPHICS_LIBRARIES: [&str; 6] =
    ["/libGL.", "/libGLX", "/libEGL", "/libGLES", "/libOpenGL", "/libvulkan"];

/// Looks until a frame comes, or until it is finished.
pub(super) struct Inspector {
    thread: JoinHandle<Option<Finding>>,
    keep_looking: Sender<()>,
    started: Instant,
}

struct Finding {
    cause: NoFramesCause,
    program: String,
    /// The process that is highest in this is taken for the app: one that was kept from drawing, or else the largest.
    rank: (bool, u64),
}

/// What the command was given, to compare with what a process has.
pub(super) struct Given {
    rings_file: String,
    hooks_folder: Option<PathBuf>,
}

impl Given {
    /// `None` if the command has no hooks.
    pub fn in_environment(environment: &Environment) -> Option<Self> {
        let value =
            |wanted| environment.iter().find(|(name, _)| *name == wanted).map(|(_, value)| value);
        let rings = value(RINGS_VARIABLE)?.to_string_lossy();
        let folder = value(layer::SEARCH_VARIABLE).and_then(|list| env::split_paths(list).last());
        Some(Self { rings_file: rings.splitn(3, ':').nth(2)?.into(), hooks_folder: folder })
    }
}

impl Inspector {
    pub fn start(family: Arc<Family>, hub: Hub, given: Given) -> Self {
        let (keep_looking, stop) = mpsc::channel();
        let started = Instant::now();
        let thread = thread::spawn(move || {
            let mut findings = HashMap::new();
            let mut is_last = false;
            while !is_last {
                let interval =
                    (started.elapsed() / INTERVAL_PART).clamp(MIN_INTERVAL, MAX_INTERVAL);
                is_last = stop.recv_timeout(interval) != Err(RecvTimeoutError::Timeout);
                if hub.first_frame_at().is_some() {
                    return None;
                }
                for member in family.running().into_iter().rev().take(MAX_PROCESSES) {
                    findings
                        .extend(inspect(member.pid, &given).map(|finding| (member.pid, finding)));
                }
                if findings.len() > 2 * MAX_PROCESSES {
                    findings = findings
                        .drain()
                        .max_by_key(|(_, finding)| finding.rank)
                        .into_iter()
                        .collect();
                }
            }
            findings.into_values().max_by_key(|finding| finding.rank)
        });
        Self { thread, keep_looking, started }
    }

    /// Stores the cause, unless there are frames.
    pub fn finish(self, hub: &Hub, end: &End) {
        let was_brief = matches!(end, End::CommandExited(status) if status.success())
            && self.started.elapsed() < HANDOVER_TIME;
        drop(self.keep_looking);
        let finding = self.thread.join().ok().flatten();
        let (cause, program) = match finding {
            _ if hub.first_frame_at().is_some() => return,
            _ if hub.ends().early_crash().is_some() => (NoFramesCause::Crashed, None),
            Some(found) if found.cause != NoFramesCause::NoGpuApi => {
                (found.cause, Some(found.program))
            }
            _ if hub.has_attached() => (NoFramesCause::NeverPresented, None),
            found if !was_brief => (NoFramesCause::NoGpuApi, found.map(|found| found.program)),
            _ => (NoFramesCause::ExitedAtOnce, None),
        };
        let details = [(CAUSE_KEY, Some(cause.name().into())), (PROGRAM_KEY, program)];
        let details =
            details.into_iter().filter_map(|(key, value)| Some(Event::Detail(key.into(), value?)));
        hub.send(details.collect());
    }
}

/// `None` if the process is gone, or is in the middle of an `exec`.
fn inspect(pid: u32, given: &Given) -> Option<Finding> {
    let folder = PathBuf::from(format!("/proc/{pid}"));
    let status =
        procfs::process::Process::new(pid as i32).and_then(|process| process.status()).ok()?;
    let maps = fs::read(folder.join("maps")).ok();
    let maps = maps.as_deref().map(String::from_utf8_lossy);
    let process = Process { folder, maps: maps.as_deref().unwrap_or_default() };
    let uses_graphics = GRAPHICS_LIBRARIES.iter().any(|name| process.has(name));
    let is_other_user = status.euid != rustix::process::geteuid().as_raw();
    let cause = match &maps {
        None if is_other_user => NoFramesCause::OtherUser,
        _ if !process.has("[stack]") => return None,
        _ => process.cause(uses_graphics, is_other_user, given),
    };
    let program = fs::read_link(process.folder.join("exe")).ok();
    let program = program
        .as_deref()
        .and_then(Path::file_name)
        .map_or(status.name, |name| name.to_string_lossy().into());
    Some(Finding {
        cause,
        program,
        rank: (uses_graphics && cause != NoFramesCause::NoGpuApi, status.vmrss?),
    })
}

struct Process<'a> {
    folder: PathBuf,
    maps: &'a str,
}

impl Process<'_> {
    fn cause(&self, uses_graphics: bool, is_other_user: bool, given: &Given) -> NoFramesCause {
        use NoFramesCause::*;
        let has_hooks = self.has("/libframetare_opengl.so") || self.has("/libframetare_vulkan.so");
        if self.sees("/.flatpak-info".as_ref()) && !has_hooks {
            Flatpak
        } else if self.variable("SNAP_NAME").is_some()
            && self.has(" /snap/")
            && !self.has("/libframetare_")
        {
            Snap
        } else if !self.has("/ld-linux") && !self.has("/ld-2.") {
            NotGlibc
        } else if !uses_graphics {
            NoGpuApi
        } else if is_other_user {
            OtherUser
        } else if self.is_32_bit() {
            ThirtyTwoBit
        } else if has_hooks {
            self.cause_with_hooks(given)
        } else if given.hooks_folder.as_ref().is_some_and(|folder| !self.sees(folder)) {
            HiddenHooks
        } else if !self.has("/libframetare_preload.so") || self.has_lost_layer() {
            ClearedEnvironment
        } else if self.has("/libvulkan") && self.variable("VK_LOADER_LAYERS_DISABLE").is_some() {
            LayersDisabled
        } else {
            NoGpuApi
        }
    }

    fn cause_with_hooks(&self, given: &Given) -> NoFramesCause {
        let namespace =
            |folder: &Path| fs::metadata(folder.join("ns/ipc")).map(|link| link.ino()).ok();
        if self.has(&given.rings_file)
            || namespace(&self.folder) == namespace("/proc/self".as_ref())
        {
            match self.variable(RINGS_VARIABLE) {
                Some(rings) if !rings.ends_with(&given.rings_file) => NoFramesCause::OtherRecorder,
                Some(_) => NoFramesCause::NeverPresented,
                None => NoFramesCause::ClearedEnvironment,
            }
        } else {
            NoFramesCause::HiddenMemory
        }
    }

    fn has_lost_layer(&self) -> bool {
        // Some programs write their title over their environment, so one of our other variables must be there.
        self.has("/libvulkan")
            && self.variable(VULKAN_VARIABLE).is_some()
            && self.variable(layer::SEARCH_VARIABLE).is_none_or(|list| !list.contains("/hooks-"))
    }

    /// Whether it has mapped a file with this in its path.
    fn has(&self, part: &str) -> bool {
        self.maps.contains(part)
    }

    fn sees(&self, path: &Path) -> bool {
        self.folder.join("root").join(path.strip_prefix("/").unwrap_or(path)).exists()
    }

    fn variable(&self, name: &str) -> Option<String> {
        let all = fs::read(self.folder.join("environ")).ok()?;
        let all = String::from_utf8_lossy(&all);
        all.split('\0')
            .find_map(|variable| variable.strip_prefix(name)?.strip_prefix('='))
            .map(String::from)
    }

    fn is_32_bit(&self) -> bool {
        let mut start = [0; 5];
        let read =
            File::open(self.folder.join("exe")).and_then(|mut file| file.read_exact(&mut start));
        read.is_ok() && start == *b"\x7fELF\x01"
    }
}
