//! Starts and stops PresentMon.

use std::{
    fs::File,
    io::{self, Read, Seek},
    path::{Path, PathBuf},
    process::{self, Child, ChildStdout, Command, Stdio},
    sync::atomic::{AtomicU32, Ordering},
    thread,
    time::{Duration, Instant},
};

use encoding_rs::UTF_8;

use crate::logs::text;

const MAX_MESSAGE_BYTES: u64 = 512;

pub(super) struct Process {
    program: PathBuf,
    /// Names its trace session. Another PresentMon with the same name would refuse to start.
    session_name: String,
    child: Child,
    errors: File,
}

impl Process {
    /// Without `only_pid` it traces every process, since the app may hand over to a child.
    pub fn spawn(program: &Path, only_pid: Option<u32>) -> io::Result<(Self, ChildStdout)> {
        static SESSIONS: AtomicU32 = AtomicU32::new(0);
        let number = SESSIONS.fetch_add(1, Ordering::Relaxed);
        let session_name = format!("frametare-{}-{number}", process::id());
        let errors = tempfile::tempfile()?;
        let mut command = Command::new(program);
        command.args(["--output_stdout", "--no_console_stats", "--session_name", &session_name]);
        if let Some(pid) = only_pid {
            command.args(["--process_id", &pid.to_string()]);
        }
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(errors.try_clone()?);
        let mut child = command.spawn()?;
        let output = child.stdout.take().expect("it was piped");
        Ok((Self { program: program.into(), session_name, child, errors }, output))
    }

    /// A trace session outlives a PresentMon that is killed. So a second one is asked to end the session.
    pub fn stop(&mut self, timeout: Duration) {
        if has_exited(&mut self.child) {
            return;
        }
        let deadline = Instant::now() + timeout;
        let terminator = Command::new(&self.program)
            .args(["--terminate_existing_session", "--session_name", &self.session_name])
            .stdin(Stdio::null())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn();
        terminator.into_iter().for_each(|mut child| wait_or_kill(&mut child, deadline));
        wait_or_kill(&mut self.child, deadline);
    }

    /// The start of what it wrote to its standard error, on one line.
    pub fn last_words(&mut self) -> String {
        _ = self.errors.rewind();
        let words = text::read_to_string((&self.errors).take(MAX_MESSAGE_BYTES), UTF_8);
        // Control characters must not reach the terminal.
        let words = words
            .unwrap_or_default()
            .replace(|sign: char| sign.is_control() && !sign.is_whitespace(), "");
        Vec::from_iter(words.split_whitespace()).join(" ")
    }
}

/// An error means that a recorder which adopts orphans has reaped it.
fn has_exited(child: &mut Child) -> bool {
    !matches!(child.try_wait(), Ok(None))
}

fn wait_or_kill(child: &mut Child, deadline: Instant) {
    while !has_exited(child) {
        if Instant::now() >= deadline {
            _ = child.kill();
            _ = child.wait();
            return;
        }
        thread::sleep(Duration::from_millis(10));
    }
}
