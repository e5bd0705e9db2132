//! Local sockets that only the same user can use.
//!
//! On Linux they are in the abstract namespace, so a killed process leaves no file behind. That has
//! no permissions, so on every Unix each end asks the kernel who the other is. On Windows the pipe's
//! access list does it.

use std::{
    io::{self, Write},
    thread,
    time::{Duration, Instant},
};

use interprocess::local_socket::{GenericNamespaced, ListenerOptions, prelude::*};
pub use interprocess::local_socket::{Listener, Stream};

/// The environment variable that tells a launched app where its recorder listens.
pub const ADDRESS_VARIABLE: &str = "FRAMETARE_LINK";

/// Where an app waits for `frametare record --pid`.
pub fn address_of_app(pid: u32) -> String {
    format!("frametare-app-{pid}")
}

/// Where the recorder of the link at `link_address` listens for presenting threads, under `--stacks`.
pub fn address_for_stacks(link_address: &str) -> String {
    format!("{link_address}-stacks")
}

/// Listens for the rest of the process's life.
pub(crate) fn listen_as_app(pid: u32) -> io::Result<Listener> {
    let listener = listen(&address_of_app(pid))?;
    #[cfg(all(unix, not(any(target_os = "linux", target_os = "android"))))]
    remove_file_at_exit(&listener);
    Ok(listener)
}

/// A listener removes its file when it is dropped, but an app's never is.
#[cfg(all(unix, any(test, not(any(target_os = "linux", target_os = "android")))))]
fn remove_file_at_exit(listener: &Listener) {
    use std::{os::fd::AsFd, os::unix::net::UnixListener, path::PathBuf, sync::OnceLock};

    static FILE: OnceLock<(u32, PathBuf)> = OnceLock::new();
    extern "C" fn remove_file() {
        // A forked child must leave its parent's file alone.
        if let Some((_, path)) = FILE.get().filter(|(pid, _)| *pid == std::process::id()) {
            _ = std::fs::remove_file(path);
        }
    }
    let Listener::UdSocket(listener) = listener;
    let address =
        listener.as_fd().try_clone_to_owned().and_then(|fd| UnixListener::from(fd).local_addr());
    if let Some(path) = address.as_ref().ok().and_then(|address| address.as_pathname()) {
        _ = FILE.set((std::process::id(), path.into()));
        crate::os::at_normal_exit(remove_file);
    }
}

/// Opens a socket, for [`accept`].
pub fn listen(address: &str) -> io::Result<Listener> {
    // Where sockets are files, a dead process that had our id may have left one.
    let options = ListenerOptions::new()
        .name(address.to_ns_name::<GenericNamespaced>()?)
        .try_overwrite(cfg!(not(target_os = "linux")));
    #[cfg(windows)]
    let options = {
        use interprocess::os::windows::{
            local_socket::ListenerOptionsExt, security_descriptor::SecurityDescriptor,
        };
        // All access for the owner, and none for anyone else.
        options.security_descriptor(SecurityDescriptor::deserialize(widestring::u16cstr!(
            "D:P(A;;GA;;;OW)"
        ))?)
    };
    options.create_sync()
}

/// Waits for a connection from this user. Any other is closed unread.
pub fn accept(listener: &Listener) -> Stream {
    loop {
        match listener.accept() {
            Ok(stream) if is_this_user(&stream) => return stream,
            Ok(_) => {}
            // Out of descriptors, perhaps. Trying again at once would spin.
            Err(_) => thread::sleep(Duration::from_secs(1)),
        }
    }
}

/// Connects to a socket. Another user's fails with `PermissionDenied`.
pub fn connect(address: &str) -> io::Result<Stream> {
    let stream = Stream::connect(address.to_ns_name::<GenericNamespaced>()?)?;
    if is_this_user(&stream) { Ok(stream) } else { Err(io::ErrorKind::PermissionDenied.into()) }
}

/// As [`connect`], but gives up on a pipe that is still busy at `deadline`.
#[cfg(windows)]
pub(crate) fn connect_before(address: &str, deadline: Instant) -> io::Result<Stream> {
    use interprocess::{ConnectWaitMode, os::windows::named_pipe::DuplexPipeStream};

    let wait = ConnectWaitMode::Timeout(deadline.saturating_duration_since(Instant::now()));
    let pipe =
        DuplexPipeStream::connect_by_path_with_wait_mode(format!(r"\\.\pipe\{address}"), wait)?;
    Ok(Stream::NamedPipe(pipe.into()))
}

/// A socket's backlog takes a connection at once.
#[cfg(unix)]
pub(crate) fn connect_before(address: &str, _: Instant) -> io::Result<Stream> {
    connect(address)
}

/// Apple's systems send SIGPIPE to the process, so blocking it on the thread that writes is not enough.
#[cfg(target_vendor = "apple")]
pub(crate) fn suppress_sigpipe(Stream::UdSocket(socket): &Stream) -> io::Result<()> {
    crate::os::set_no_sigpipe(socket.inner())
}

#[cfg(not(target_vendor = "apple"))]
pub(crate) fn suppress_sigpipe(_: &Stream) -> io::Result<()> {
    Ok(())
}

/// Gives up at `deadline` if the other end is not reading.
pub(crate) fn write_all_before(
    mut stream: &Stream,
    mut bytes: &[u8],
    deadline: Instant,
) -> io::Result<()> {
    // A Windows pipe that may not block takes nothing of a write that is larger than its buffer.
    const PIECE_BYTES: usize = 256;
    stream.set_nonblocking(true)?;
    while !bytes.is_empty() {
        match stream.write(&bytes[..bytes.len().min(PIECE_BYTES)]) {
            Ok(written @ 1..) => bytes = &bytes[written..],
            Err(error) if error.kind() != io::ErrorKind::WouldBlock => return Err(error),
            _ if Instant::now() >= deadline => return Err(io::ErrorKind::TimedOut.into()),
            _ => thread::yield_now(),
        }
    }
    Ok(())
}

#[cfg(unix)]
fn is_this_user(stream: &Stream) -> bool {
    stream.peer_creds().is_ok_and(|peer| peer.euid() == Some(crate::os::user_id()))
}

#[cfg(windows)]
fn is_this_user(_: &Stream) -> bool {
    true
}

#[cfg(test)]
#[cfg(unix)]
mod tests {
    use std::{env, process::Command};

    use interprocess::local_socket::GenericFilePath;

    use super::*;

    #[test]
    fn a_socket_that_is_a_file_is_removed_at_exit() {
        const VARIABLE: &str = "FRAMETARE_TEST_SOCKET";
        if let Some(path) = env::var_os(VARIABLE) {
            let name = path.as_os_str().to_fs_name::<GenericFilePath>().unwrap();
            let listener = ListenerOptions::new().name(name).create_sync().unwrap();
            remove_file_at_exit(&listener);
            std::process::exit(if std::fs::exists(path).unwrap() { 7 } else { 1 });
        }
        let path = env::temp_dir().join(format!("frametare-test-{}", std::process::id()));
        let mut child = Command::new(env::current_exe().unwrap());
        let exited = child.arg("is_removed_at_exit").env(VARIABLE, &path).output().unwrap();
        assert_eq!((exited.status.code(), path.exists()), (Some(7), false));
    }

    #[test]
    fn the_last_write_gives_up_on_a_recorder_that_does_not_read() {
        let address = format!("frametare-test-stalled-{}", std::process::id());
        let _listener = listen(&address).unwrap();
        let stream = connect(&address).unwrap();
        assert!(write_all_before(&stream, &[0; 1000], Instant::now()).is_ok());
        let written = write_all_before(&stream, &vec![0; 16 << 20], Instant::now());
        assert_eq!(written.unwrap_err().kind(), io::ErrorKind::TimedOut);
    }
}
