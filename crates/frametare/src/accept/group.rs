//! A program with its children, none of which outlives its round.

use std::{
    fs::File,
    io,
    process::{Child, Command, ExitStatus, Stdio},
};

pub struct Group(Child);

impl Group {
    /// In a process group of its own, so that Ctrl-C reaches only us and we decide how it ends.
    pub fn start(command: &mut Command, log: &File) -> io::Result<Self> {
        #[cfg(unix)]
        std::os::unix::process::CommandExt::process_group(command, 0);
        command
            .stdin(Stdio::null())
            .stdout(log.try_clone()?)
            .stderr(log.try_clone()?)
            .spawn()
            .map(Self)
    }

    pub fn pid(&self) -> u32 {
        self.0.id()
    }

    pub fn status(&mut self) -> Option<ExitStatus> {
        self.0.try_wait().ok().flatten()
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        #[cfg(unix)]
        {
            use std::{
                thread,
                time::{Duration, Instant},
            };

            use rustix::process::{Pid, Signal, kill_process, kill_process_group};
            /// A recorder needs this long to seal, and to stop an app that does not want to.
            const STOP_PATIENCE: Duration = Duration::from_secs(12);

            let (pid, asked) = (Pid::from_child(&self.0), Instant::now());
            if self.status().is_none() {
                _ = kill_process(pid, Signal::TERM);
            }
            while self.status().is_none() && asked.elapsed() < STOP_PATIENCE {
                thread::sleep(Duration::from_millis(20));
            }
            _ = kill_process_group(pid, Signal::KILL);
        }
        _ = self.0.kill();
        _ = self.0.wait();
    }
}
