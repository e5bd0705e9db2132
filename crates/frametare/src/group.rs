//! A program with its descendants, none of which outlives its run. `accept` and `bench` start their recorders so.

use std::{
    env,
    fs::{self, File},
    io,
    path::Path,
    process::{Command, ExitStatus, Stdio},
};

use frametare_record::source::Options;
use process_wrap::std::{ChildWrapper, CommandWrap};

pub struct Group(Box<dyn ChildWrapper>);

impl Group {
    /// In a process group of its own, so that Ctrl-C reaches only us and we decide how it ends. On Windows, in a job.
    pub fn start(mut command: Command, log: &File) -> io::Result<Self> {
        command.stdin(Stdio::null()).stdout(log.try_clone()?).stderr(log.try_clone()?);
        let mut command = CommandWrap::from(command);
        #[cfg(unix)]
        command.wrap(process_wrap::std::ProcessGroup::leader());
        #[cfg(windows)]
        command.wrap(process_wrap::std::JobObject);
        command.spawn().map(Self)
    }

    pub fn pid(&self) -> u32 {
        self.0.id()
    }

    /// The status of the program itself, whether or not its descendants have exited.
    pub fn status(&mut self) -> Option<ExitStatus> {
        self.0.inner_mut().try_wait().ok().flatten()
    }

    #[cfg(unix)]
    fn ask_to_exit(&mut self) {
        use std::{
            thread,
            time::{Duration, Instant},
        };
        /// A recorder needs this long to seal, and to stop an app that does not want to.
        const TIMEOUT: Duration = Duration::from_secs(12);

        let asked = Instant::now();
        if self.status().is_none() {
            _ = self.0.inner().signal(libc::SIGTERM);
        }
        while self.status().is_none() && asked.elapsed() < TIMEOUT {
            thread::sleep(Duration::from_millis(20));
        }
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        #[cfg(unix)]
        self.ask_to_exit();
        _ = self.0.start_kill();
        _ = self.0.inner_mut().wait();
    }
}

/// `frametare record`. It is a process of its own, so that each run starts afresh and has its own memory.
pub fn recorder(recording: &Path, options: &Options) -> Result<Command, String> {
    let this =
        env::current_exe().map_err(|error| format!("frametare cannot find itself: {error}"))?;
    let mut command = Command::new(this);
    // The summary's memory would count as the recorder's.
    command.args(["record", "--quiet", "--no-summary", "--output"]).arg(recording);
    command.args(options.iter().map(|(name, value)| match value {
        Some(value) => format!("--{name}={value}"),
        None => format!("--{name}"),
    }));
    Ok(command)
}

pub fn create_log(path: &Path) -> Result<File, String> {
    let log = File::options().append(true).create_new(true).open(path);
    log.map_err(|error| format!("its log cannot be written: {error}"))
}

/// Why the recorder that wrote this log failed.
pub fn last_error(log: &Path) -> String {
    let text = String::from_utf8_lossy(&fs::read(log).unwrap_or_default()).into_owned();
    let mut lines = text.lines().rev();
    let ours =
        lines.find_map(|line| line.strip_prefix("frametare: ").or(line.strip_prefix("error: ")));
    ours.map_or("see its log".into(), |line| line.chars().take(500).collect())
}
