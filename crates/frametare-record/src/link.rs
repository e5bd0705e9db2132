//! The recorder's end of the link. Apps send over sockets, and hooks write to rings. `frametare-link` is their end.

mod callers;
mod clock;
mod connection;
mod decoder;
mod ends;
mod hooked;
mod hub;
mod idle;
mod key_presses;
mod overlay;
mod process;
mod ring_thread;
mod rings;
mod schedstat;
mod shared_memory;
mod sockets;
mod split;
mod workers;

pub(crate) use self::rings::Rings;
pub use self::{
    callers::{CallStack, NameCaller},
    clock::Clock,
    hub::Hub,
    overlay::{Overlay, OverlayTarget},
};
#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
pub(crate) use self::{
    process::own_thread_of,
    ring_thread::RingThread,
    schedstat::{Schedstat, SchedulerTimes},
};
