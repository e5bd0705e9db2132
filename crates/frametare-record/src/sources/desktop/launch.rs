//! Starts the recorded command, waits for it, and stops it.

use std::{
    ffi::OsString,
    process::Command,
    sync::{
        Arc,
        mpsc::{self, Receiver, RecvTimeoutError, Sender},
    },
    thread::{self, JoinHandle},
    time::{Duration, Instant},
};

use super::{detached::Detached, family::Family};
use crate::{
    link::Hub,
    source::{End, Message, Notice, Sink, SourceError, Start},
};

/// How long a command has to exit by itself, each time that it is asked to.
const GRACE: Duration = Duration::from_secs(4);
const POLL_DESCENDANTS_EVERY: Duration = Duration::from_millis(250);

/// When a command counts as having ended.
pub(crate) enum Lifetime {
    /// When its own process has exited.
    Own,
    /// When all that it started has exited too. The hub says which processes draw.
    WithDescendants { adopts_orphans: bool, hub: Hub },
}

pub(crate) struct Launched {
    pub pid: u32,
    pub(super) family: Arc<Family>,
    adopts_orphans: bool,
    hub: Option<Hub>,
    waiter: JoinHandle<()>,
    /// Dropping it ends the wait for descendants.
    keep_waiting: Sender<()>,
}

impl Launched {
    /// The command keeps our standard streams and our process group, so the terminal treats it as its own.
    pub fn start(
        words: &[OsString],
        lifetime: Lifetime,
        start: &Start,
        sink: Sink,
    ) -> Result<Self, SourceError> {
        let (adopts_orphans, hub) = match lifetime {
            Lifetime::Own => (false, None),
            Lifetime::WithDescendants { adopts_orphans, hub } => (adopts_orphans, Some(hub)),
        };
        let family = Arc::<Family>::default();
        let members = family.clone();
        start.app.define(move |pid| members.contains(pid));
        let program = &words[0];
        let mut command = Command::new(program);
        command.args(&words[1..]).envs(start.environment.iter().cloned());
        if adopts_orphans {
            os::set_subreaper(true);
        }
        let mut child = family.spawn(&mut command, adopts_orphans).map_err(|error| {
            if adopts_orphans {
                os::set_subreaper(false);
            }
            SourceError::Failed(format!(
                "cannot run {}: {error}; check its name and that it is executable",
                program.display()
            ))
        })?;

        let pid = child.id();
        let (keep_waiting, waiting) = mpsc::channel();
        let (members, own_hub) = (family.clone(), hub.clone());
        let waiter = thread::spawn(move || {
            let on_exit =
                |pid, status| _ = own_hub.as_ref().inspect(|hub| hub.ends().reaped(pid, status));
            // With SIGCHLD ignored by whoever started us, the system keeps no status.
            let status = os::wait_for(&mut child, adopts_orphans, on_exit).unwrap_or_default();
            // A launcher that succeeds has usually handed over to the app.
            if let Some(hub) = own_hub.as_ref().filter(|_| status.success()) {
                wait_for_descendants(&members, adopts_orphans, hub, &waiting, &sink);
            }
            sink.send(Message::End(End::CommandExited(status)));
        });
        Ok(Self { pid, family, adopts_orphans, hub, waiter, keep_waiting })
    }

    /// Asks the command and its children to exit, and kills those that do not. Daemons that it
    /// started stay, unless they draw. After Ctrl-C the terminal has asked already, and they may be saving their work.
    pub fn terminate(&self, after_ctrl_c: bool, notify: &mut dyn FnMut(Notice)) {
        let first_timeout = if after_ctrl_c { GRACE } else { Duration::ZERO };
        for (timeout, force) in [(first_timeout, false), (GRACE, true)] {
            let running = self.running_after(timeout);
            if !running.is_empty() && !timeout.is_zero() {
                let action = if force { "killing it" } else { "asking it to exit" };
                notify(Notice::Info(format!(
                    "the command is still running after {timeout:?}; {action}"
                )));
            }
            running.into_iter().for_each(|pid| os::terminate(pid, force));
        }
        self.running_after(GRACE);
    }

    pub fn is_running(&self) -> bool {
        self.family.running().iter().any(|member| member.pid == self.pid)
    }

    /// The processes that have not exited within `timeout`.
    fn running_after(&self, timeout: Duration) -> Vec<u32> {
        let start = Instant::now();
        let draws =
            |pid| self.hub.as_ref().is_some_and(|hub| hub.ends().is_drawing(pid) == Some(true));
        loop {
            let members = self.family.running().into_iter();
            let running = members
                .filter(|member| !member.is_daemon || member.pid == self.pid || draws(member.pid));
            let pids = Vec::from_iter(running.map(|member| member.pid));
            if pids.is_empty() || start.elapsed() >= timeout {
                return pids;
            }
            thread::sleep(Duration::from_millis(20));
        }
    }

    /// Joins the waiting thread. While the command itself still runs, that thread stays to reap it.
    pub fn stop_watching(self) {
        drop(self.keep_waiting);
        if self.family.running().iter().all(|member| member.pid != self.pid) {
            _ = self.waiter.join();
        }
        if self.adopts_orphans {
            os::set_subreaper(false);
        }
    }
}

fn wait_for_descendants(
    family: &Family,
    adopts_orphans: bool,
    hub: &Hub,
    waiting: &Receiver<()>,
    sink: &Sink,
) {
    let progress = |text: String| sink.send(Message::Notice(Notice::Progress(text)));
    let mut detached = Detached::default();
    for poll in 0.. {
        if adopts_orphans {
            os::reap_exited(|pid, status| hub.ends().reaped(pid, status));
        }
        let running = family.running();
        if running
            .iter()
            .filter(|member| !member.is_daemon || detached.draws_or_may(member.pid, hub))
            .count()
            == 0
        {
            if let Some(daemon) = running.first() {
                let pid = daemon.pid;
                progress(format!(
                    "the command left a detached process running, which does not draw; to record that, use --pid {pid}"
                ));
            }
            return;
        }
        // Not at once: a child may be about to detach or exit.
        if poll == 2 {
            progress(
                "the command has exited; recording goes on until what it started has too".into(),
            );
        }
        // The second look tells a detached process that is idle. It comes soon, so that the recording ends with the app.
        let pause = if poll == 0 { POLL_DESCENDANTS_EVERY / 5 } else { POLL_DESCENDANTS_EVERY };
        if waiting.recv_timeout(pause) != Err(RecvTimeoutError::Timeout) {
            return;
        }
    }
}

#[cfg(unix)]
mod os {
    use std::process::{Child, ExitStatus};

    use rustix::process::{self, Pid, Signal};

    #[cfg(all(target_os = "linux", target_arch = "x86_64"))]
    use crate::stacks::reap;

    /// The children of a launcher that exits then become ours, and stay in view. Only Linux has this.
    pub fn set_subreaper(_is_on: bool) {
        #[cfg(target_os = "linux")]
        let _ = process::set_child_subreaper(_is_on.then(process::getpid));
    }

    pub fn wait_for(
        child: &mut Child,
        reaps_others: bool,
        on_exit: impl Fn(u32, ExitStatus),
    ) -> Option<ExitStatus> {
        let exits = std::iter::from_fn(|| reap((!reaps_others).then(|| child.id()), true));
        exits
            .inspect(|(pid, status)| on_exit(*pid, *status))
            .find(|(pid, _)| *pid == child.id())
            .map(|(_, status)| status)
    }

    pub fn reap_exited(on_exit: impl Fn(u32, ExitStatus)) {
        std::iter::from_fn(|| reap(None, false)).for_each(|(pid, status)| on_exit(pid, status));
    }

    /// Waits for this child to exit, or with `None` for any.
    #[cfg(not(all(target_os = "linux", target_arch = "x86_64")))]
    fn reap(child: Option<u32>, may_block: bool) -> Option<(u32, ExitStatus)> {
        use std::os::unix::process::ExitStatusExt;

        let options =
            if may_block { process::WaitOptions::empty() } else { process::WaitOptions::NOHANG };
        let (pid, status) = rustix::io::retry_on_intr(|| match child {
            Some(pid) => process::waitpid(Pid::from_raw(pid as i32), options),
            None => process::wait(options),
        })
        .ok()??;
        Some((pid.as_raw_nonzero().get() as u32, ExitStatus::from_raw(status.as_raw())))
    }

    pub fn terminate(pid: u32, force: bool) {
        if let Some(pid) = pid.try_into().ok().and_then(Pid::from_raw) {
            _ = process::kill_process(pid, if force { Signal::KILL } else { Signal::TERM });
        }
    }
}

/// Windows has no orphans to adopt, and no zombies to reap.
#[cfg(windows)]
mod os {
    use std::process::{Child, Command, ExitStatus};

    pub fn set_subreaper(_: bool) {}

    pub fn wait_for(
        child: &mut Child,
        _: bool,
        on_exit: impl Fn(u32, ExitStatus),
    ) -> Option<ExitStatus> {
        child.wait().ok().inspect(|status| on_exit(child.id(), *status))
    }

    pub fn reap_exited(_: impl Fn(u32, ExitStatus)) {}

    /// Without `/F` it asks the process's windows to close.
    pub fn terminate(pid: u32, force: bool) {
        _ = Command::new("taskkill")
            .args(["/PID", &pid.to_string()])
            .args(force.then_some("/F"))
            .output();
    }
}
