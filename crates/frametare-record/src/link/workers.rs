//! The hub's threads, kept so that they can be stopped and joined.

use std::{
    io,
    sync::{Arc, Condvar, Mutex, PoisonError, Weak},
    thread::{self, JoinHandle},
    time::{Duration, Instant},
};

use frametare_link::protocol::Stream;

use crate::lock::lock;

/// On Windows a blocked read ends only with the app's next heartbeat, which comes each second.
const JOIN_TIMEOUT: Duration = Duration::from_secs(2);

#[derive(Default)]
pub(crate) struct Workers {
    state: Mutex<State>,
    closing: Condvar,
}

#[derive(Default)]
struct State {
    is_closed: bool,
    threads: Vec<JoinHandle<()>>,
    streams: Vec<Weak<Stream>>,
}

impl Workers {
    pub fn spawn(&self, name: &str, work: impl FnOnce() + Send + 'static) -> io::Result<()> {
        let mut state = lock(&self.state);
        state.threads.retain(|thread| !thread.is_finished());
        state.threads.push(thread::Builder::new().name(name.into()).spawn(work)?);
        Ok(())
    }

    /// Has [`Workers::close`] end the reads of this stream.
    pub fn register(&self, stream: Stream) -> Arc<Stream> {
        let stream = Arc::new(stream);
        let mut state = lock(&self.state);
        if state.is_closed {
            shut_down(&stream);
        }
        state.streams.retain(|other| other.strong_count() > 0);
        state.streams.push(Arc::downgrade(&stream));
        stream
    }

    pub fn is_closed(&self) -> bool {
        lock(&self.state).is_closed
    }

    /// Returns `false`, and early, once the hub is closed.
    pub fn sleep(&self, time: Duration) -> bool {
        let waited =
            self.closing.wait_timeout_while(lock(&self.state), time, |state| !state.is_closed);
        !waited.unwrap_or_else(PoisonError::into_inner).0.is_closed
    }

    pub fn close(&self) {
        let mut state = lock(&self.state);
        state.is_closed = true;
        state.streams.iter().filter_map(Weak::upgrade).for_each(|stream| shut_down(&stream));
        self.closing.notify_all();
    }

    pub fn join(&self) {
        let deadline = Instant::now() + JOIN_TIMEOUT;
        while let Some(thread) = self.take_thread() {
            while !thread.is_finished() && Instant::now() < deadline {
                thread::sleep(Duration::from_millis(1));
            }
            if thread.is_finished() {
                _ = thread.join();
            }
        }
    }

    fn take_thread(&self) -> Option<JoinHandle<()>> {
        lock(&self.state).threads.pop()
    }
}

/// Ends a read that another thread is blocked in.
#[cfg(unix)]
fn shut_down(Stream::UdSocket(socket): &Stream) {
    _ = socket.inner().shutdown(std::net::Shutdown::Both);
}

/// A Windows pipe has no such call.
#[cfg(windows)]
fn shut_down(_: &Stream) {}
