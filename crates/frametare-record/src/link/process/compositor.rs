//! Asks an app's Wayland compositor whether it is running.

use std::{ffi::OsStr, os::fd::OwnedFd, path::Path};

use rustix::{
    io::Errno,
    net::{self, AddressFamily, RecvFlags, SendFlags, SocketAddrUnix, SocketFlags, SocketType},
};

/// `wl_display.sync`: the object, the length in bytes with the opcode 0, and an id for the answer.
const SYNC: [u32; 3] = [1, 12 << 16, 2];

/// A question that has been sent, on a connection of the recorder's own. Nothing here waits.
pub struct CompositorPing(OwnedFd);

impl CompositorPing {
    /// `None` if the process's compositor cannot be reached.
    pub fn send(pid: u32) -> Option<Self> {
        let variables = procfs::process::Process::new(pid.try_into().ok()?).ok()?.environ().ok()?;
        let variable = |name: &str| variables.get(OsStr::new(name)).map(Path::new);
        let folder = variable("XDG_RUNTIME_DIR").unwrap_or(Path::new("/"));
        let path = folder.join(variable("WAYLAND_DISPLAY").unwrap_or(Path::new("wayland-0")));
        // A sandbox has paths of its own.
        let path = Path::new(&format!("/proc/{pid}/root")).join(path.strip_prefix("/").ok()?);

        let flags = SocketFlags::CLOEXEC | SocketFlags::NONBLOCK;
        let socket = net::socket_with(AddressFamily::UNIX, SocketType::STREAM, flags, None).ok()?;
        net::connect(&socket, &SocketAddrUnix::new(path).ok()?).ok()?;
        net::send(&socket, SYNC.map(u32::to_ne_bytes).as_flattened(), SendFlags::NOSIGNAL).ok()?;
        Some(Self(socket))
    }

    pub fn is_answered(&self) -> bool {
        net::recv(&self.0, &mut [0], RecvFlags::PEEK).err() != Some(Errno::AGAIN)
    }
}
