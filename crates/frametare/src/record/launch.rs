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

use crate::output;

/// How long a command has to exit by itself, each time that it is asked to.
const GRACE: Duration = Duration::from_secs(4);

pub struct Launched {
    pub pid: u32,
    family: FamilyProbe,
}

impl Launched {
    /// The command keeps our standard streams and our process group, so the terminal treats it as its own.
    pub fn start(
        command: &[OsString],
        link_address: &str,
        environment: &[(&str, OsString)],
        events: Events,
    ) -> Result<(Self, FamilyProbe)> {
        // The children of a launcher that exits then become ours, and stay in view.
        #[cfg(target_os = "linux")]
        let _ = rustix::process::set_child_subreaper(Some(rustix::process::getpid()));

        let [to_sample, to_await, to_stop] = [(); 3].map(|()| FamilyProbe::new());
        let child = (Command::new(&command[0])
            .args(&command[1..])
            .env(frametare_link::ADDRESS_VARIABLE, link_address)
            .envs(environment.iter().cloned())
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
            // A launcher that succeeds has usually handed over to the app.
            if status.success() {
                await_heirs(to_await, &events);
            }
            events.send(Event::Ended(End::CommandExited(status)));
        });
        Ok((Self { pid, family: to_stop }, to_sample))
    }

    /// Asks the command and its children to exit, and ends those that do not. Daemons that it
    /// started stay. After Ctrl-C the terminal has asked already, and they may be saving their work.
    pub fn stop(mut self, after_ctrl_c: bool) {
        let mut patience = if after_ctrl_c { GRACE } else { Duration::ZERO };
        for force in [false, true] {
            let start = Instant::now();
            while !self.running().is_empty() && start.elapsed() < patience {
                thread::sleep(Duration::from_millis(20));
            }
            let running = self.running();
            if !running.is_empty() && !patience.is_zero() {
                output::say(&format!(
                    "the command is still running after {patience:?}; {}",
                    if force { "killing it" } else { "asking it to exit" }
                ));
            }
            running.into_iter().for_each(|pid| terminate(pid, force));
            patience = GRACE;
        }
    }

    fn running(&mut self) -> Vec<u32> {
        self.family
            .running()
            .into_iter()
            .filter(|(pid, is_daemon)| !is_daemon || *pid == self.pid)
            .map(|(pid, _)| pid)
            .collect()
    }
}

fn await_heirs(mut family: FamilyProbe, events: &Events) {
    for round in 0.. {
        let running = family.running();
        if running.iter().all(|(_, is_daemon)| *is_daemon) {
            if let Some((pid, _)) = running.first() {
                events.send(Event::Say(format!(
                    "the command left a detached process running; to record that, use --pid {pid}"
                )));
            }
            return;
        }
        // Not at once: a child that is about to detach or exit is no news.
        if round == 1 {
            events.send(Event::Say(
                "the command has exited; recording goes on until what it started has too".into(),
            ));
        }
        thread::sleep(Duration::from_millis(250));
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
