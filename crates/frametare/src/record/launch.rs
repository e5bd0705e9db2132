//! Starts the recorded command, waits for it, and stops it.

use std::{
    ffi::OsString,
    process::{Child, Command, ExitStatus},
    thread,
    time::{Duration, Instant},
};

use anyhow::{Result, anyhow};
use frametare_probe::FamilyProbe;

use super::{
    events::{Event, Events},
    session::End,
};

/// How long a command has to exit by itself once it is asked to.
const GRACE: Duration = Duration::from_secs(3);

pub struct Launched {
    pub pid: u32,
}

impl Launched {
    /// The command keeps our standard streams and our process group, so the terminal treats it as its own.
    pub fn start(
        command: &[OsString],
        link_address: &str,
        events: Events,
    ) -> Result<(Self, FamilyProbe)> {
        // The children of a launcher that exits then become ours, and stay in view.
        #[cfg(target_os = "linux")]
        let _ = rustix::process::set_child_subreaper(Some(rustix::process::getpid()));

        let family = FamilyProbe::new();
        let child = (Command::new(&command[0])
            .args(&command[1..])
            .env(frametare_link::ADDRESS_VARIABLE, link_address)
            .spawn())
        .map_err(|error| {
            anyhow!(
                "cannot run {}: {error}; check its name and that it is executable",
                command[0].display()
            )
        })?;
        let pid = child.id();
        thread::spawn(move || {
            let status = wait(child);
            // A launcher that succeeds has usually handed over to the app. Daemons do not count.
            let mut family = FamilyProbe::new();
            let mut has_heirs =
                || status.success() && family.running().iter().any(|(_, is_daemon)| !is_daemon);
            if has_heirs() {
                events.send(Event::Say(
                    "the command has exited; recording goes on until what it started has too"
                        .into(),
                ));
                while has_heirs() {
                    thread::sleep(Duration::from_millis(250));
                }
            }
            events.send(Event::Ended(End::CommandExited(status)));
        });
        Ok((Self { pid }, family))
    }

    /// Asks the command and its children to exit, and ends those that do not. Daemons that it started stay.
    pub fn stop(self) {
        let mut family = FamilyProbe::new();
        let mut running = || {
            family
                .running()
                .into_iter()
                .filter(|(pid, is_daemon)| !is_daemon || *pid == self.pid)
                .map(|(pid, _)| pid)
                .collect::<Vec<_>>()
        };
        for force in [false, true] {
            running().into_iter().for_each(|pid| terminate(pid, force));
            let start = Instant::now();
            while !running().is_empty() && start.elapsed() < GRACE {
                thread::sleep(Duration::from_millis(20));
            }
        }
    }
}

/// Also reaps the orphans that we adopt, then and later.
#[cfg(unix)]
fn wait(child: Child) -> ExitStatus {
    use std::{os::unix::process::ExitStatusExt, sync::mpsc};

    use rustix::{
        io::Errno,
        process::{Pid, WaitOptions, wait},
    };
    let (sender, exit) = mpsc::channel();
    thread::spawn(move || {
        loop {
            match wait(WaitOptions::empty()) {
                Ok(Some((pid, status))) if pid == Pid::from_child(&child) => {
                    _ = sender.send(ExitStatus::from_raw(status.as_raw()))
                }
                Ok(_) | Err(Errno::INTR) => {}
                Err(_) => return,
            }
        }
    });
    // With SIGCHLD ignored by whoever started us, the system keeps no status.
    exit.recv().unwrap_or_default()
}

#[cfg(windows)]
fn wait(mut child: Child) -> ExitStatus {
    child.wait().unwrap_or_default()
}

#[cfg(unix)]
fn terminate(pid: u32, force: bool) {
    use rustix::process::{Pid, Signal, kill_process};
    if let Some(pid) = pid.try_into().ok().and_then(Pid::from_raw) {
        _ = kill_process(pid, if force { Signal::KILL } else { Signal::TERM });
    }
}

/// Without `/F` it asks the process's windows to close.
#[cfg(windows)]
fn terminate(pid: u32, force: bool) {
    _ = Command::new("taskkill")
        .args(["/PID", &pid.to_string()])
        .args(force.then_some("/F"))
        .output();
}
