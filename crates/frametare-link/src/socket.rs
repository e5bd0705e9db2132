//! Local sockets that only the same user can use.
//!
//! On Linux they are in the abstract namespace, so a killed process leaves no file behind. That has
//! no permissions, so on every Unix each end asks the kernel who the other is. On Windows the pipe's
//! access list does it.

use std::{io, thread, time::Duration};

use interprocess::local_socket::{GenericNamespaced, ListenerOptions, prelude::*};
pub(crate) use interprocess::local_socket::{Listener, Stream};

/// Where an app waits for `frametare record --pid`.
pub(crate) fn address_of_app(pid: u32) -> String {
    format!("frametare-app-{pid}")
}

pub(crate) fn listen(address: &str) -> io::Result<Listener> {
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
pub(crate) fn accept(listener: &Listener) -> Stream {
    loop {
        match listener.accept() {
            Ok(stream) if is_this_user(&stream) => return stream,
            Ok(_) => {}
            // Out of descriptors, perhaps. Trying again at once would spin.
            Err(_) => thread::sleep(Duration::from_secs(1)),
        }
    }
}

pub(crate) fn connect(address: &str) -> io::Result<Stream> {
    let stream = Stream::connect(address.to_ns_name::<GenericNamespaced>()?)?;
    if is_this_user(&stream) { Ok(stream) } else { Err(io::ErrorKind::PermissionDenied.into()) }
}

/// Ends a read that another thread is blocked in. A Windows pipe has no such call.
pub(crate) fn shut_down(stream: &Stream) {
    cfg_select! {
        unix => {
            let Stream::UdSocket(socket) = stream;
            _ = socket.inner().shutdown(std::net::Shutdown::Both);
        }
        _ => { _ = stream; }
    }
}

#[cfg(unix)]
fn is_this_user(stream: &Stream) -> bool {
    stream.peer_creds().is_ok_and(|peer| peer.euid() == Some(crate::os::user_id()))
}

#[cfg(windows)]
fn is_this_user(_: &Stream) -> bool {
    true
}
