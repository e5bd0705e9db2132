//! Watches one process from outside. Each system has a `Process` with `open(pid)` and `state()`.

#[cfg(target_os = "linux")]
mod compositor;
#[cfg(target_os = "linux")]
mod epoll;
#[cfg_attr(target_os = "linux", path = "process/linux.rs")]
#[cfg_attr(not(target_os = "linux"), path = "process/portable.rs")]
mod os;
#[cfg(target_os = "linux")]
mod x11;

use std::process::ExitStatus;

use frametare_core::Exit;

pub(crate) use self::os::own_thread_of;
#[cfg(not(target_os = "linux"))]
pub(super) use self::os::{CompositorPing, EpollWatch, PresentWatch};
pub(super) use self::os::{Process, own_pid_of};
#[cfg(target_os = "linux")]
pub(super) use self::{compositor::CompositorPing, epoll::EpollWatch, x11::PresentWatch};

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum State {
    Running,
    /// With its status, if the system tells it.
    Ended(Option<ExitStatus>),
}

pub(super) fn exit_of(status: ExitStatus) -> Exit {
    #[cfg(unix)]
    if let Some(signal) = std::os::unix::process::ExitStatusExt::signal(&status) {
        return Exit::Signal(signal);
    }
    status.code().map_or(Exit::Unknown, Exit::Status)
}
