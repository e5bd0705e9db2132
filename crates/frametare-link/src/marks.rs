//! The socket through which `frametare mark` reaches a recorder. Only the same user can use it.
//!
//! A request is the sender's process id, its CPU time in microseconds, and a name after its length.
//! The recorder answers with one byte once it has set the marker.

use std::{
    io::{self, Read, Write},
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::SeqCst},
    },
    thread::{self, JoinHandle},
    time::Duration,
};

use interprocess::local_socket::traits::Stream as _;

use crate::{
    socket::{self, Listener, Stream},
    wire::{self, MAX_NAME_BYTES},
};

/// A sender that says nothing must not keep the others waiting.
const REQUEST_TIMEOUT: Duration = Duration::from_secs(1);
/// A recorder whose disk is slow may take a while, but one that is stopped must not hang a script.
const ANSWER_TIMEOUT: Duration = Duration::from_secs(10);

/// A request for a marker.
pub struct Mark {
    /// The marker's name.
    pub name: String,
    /// The sender's process id.
    pub pid: u32,
    /// The CPU time that the sender has used.
    pub cpu_time: Duration,
}

/// A socket that is open, and whose requests wait until it is served.
pub struct MarkSocket {
    listener: Listener,
    address: String,
}

/// Serves a socket until it is dropped.
pub struct MarkServer {
    address: String,
    is_closed: Arc<AtomicBool>,
    thread: Option<JoinHandle<()>>,
}

impl MarkSocket {
    /// # Errors
    /// If the address is taken.
    pub fn open(address: &str) -> io::Result<Self> {
        Ok(Self { listener: socket::listen(address)?, address: address.into() })
    }

    /// Calls `set` for each request, on a thread of its own.
    pub fn serve(self, mut set: impl FnMut(Mark) + Send + 'static) -> MarkServer {
        let is_closed = Arc::new(AtomicBool::new(false));
        let is_over = is_closed.clone();
        let thread = thread::spawn(move || {
            loop {
                let mut stream = socket::accept(&self.listener);
                if is_over.load(SeqCst) {
                    return;
                }
                if let Ok(mark) = receive(&mut stream) {
                    set(mark);
                    _ = stream.write_all(&[1]);
                }
            }
        });
        MarkServer { address: self.address, is_closed, thread: Some(thread) }
    }
}

impl Drop for MarkServer {
    fn drop(&mut self) {
        self.is_closed.store(true, SeqCst);
        // Only a connection ends the thread's wait.
        if socket::connect(&self.address).is_ok() {
            _ = self.thread.take().map(JoinHandle::join);
        }
    }
}

fn receive(stream: &mut Stream) -> io::Result<Mark> {
    // Windows has no timeouts on pipes.
    _ = stream.set_recv_timeout(Some(REQUEST_TIMEOUT));
    let (mut pid, mut cpu_us, mut length) = ([0; 4], [0; 4], [0]);
    [&mut pid[..], &mut cpu_us, &mut length]
        .into_iter()
        .try_for_each(|part| stream.read_exact(part))?;
    let mut name = vec![0; length[0].into()];
    stream.read_exact(&mut name)?;
    Ok(Mark {
        name: String::from_utf8_lossy(&name).into(),
        pid: u32::from_le_bytes(pid),
        cpu_time: Duration::from_micros(u32::from_le_bytes(cpu_us).into()),
    })
}

/// Whether a recorder of this user has the address.
pub fn is_open(address: &str) -> bool {
    socket::connect(address).is_ok()
}

/// Asks the recorder at `address` for a marker, and waits until it is set.
///
/// # Errors
/// If no recorder of this user is there, or it does not answer.
pub fn send(address: &str, name: &str) -> io::Result<()> {
    let mut stream = socket::connect(address)?;
    _ = stream.set_recv_timeout(Some(ANSWER_TIMEOUT));
    let name = wire::cut::<MAX_NAME_BYTES>(name);
    let cpu_us = crate::os::thread_cpu_time().map_or(0, |time| time.as_micros() as u32);
    let (pid, cpu_us) = (std::process::id().to_le_bytes(), cpu_us.to_le_bytes());
    stream.write_all(&[&pid[..], &cpu_us, &[name.len() as u8], name.as_bytes()].concat())?;
    stream.read_exact(&mut [0])
}
