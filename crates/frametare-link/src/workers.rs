//! The hub's threads, kept so that they can be stopped and joined.

use std::{
    io,
    sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError, Weak},
    thread::{self, JoinHandle},
    time::{Duration, Instant},
};

use crate::socket::{self, Stream};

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
        let mut state = self.lock();
        state.threads.retain(|thread| !thread.is_finished());
        state.threads.push(thread::Builder::new().name(name.into()).spawn(work)?);
        Ok(())
    }

    /// Has [`Workers::close`] end the reads of this stream.
    pub fn register(&self, stream: Stream) -> Arc<Stream> {
        let stream = Arc::new(stream);
        let mut state = self.lock();
        if state.is_closed {
            socket::shut_down(&stream);
        }
        state.streams.retain(|other| other.strong_count() > 0);
        state.streams.push(Arc::downgrade(&stream));
        stream
    }

    pub fn is_closed(&self) -> bool {
        self.lock().is_closed
    }

    /// Returns `false`, and early, once the hub is closed.
    pub fn sleep(&self, time: Duration) -> bool {
        let waited = self.closing.wait_timeout_while(self.lock(), time, |state| !state.is_closed);
        !waited.unwrap_or_else(PoisonError::into_inner).0.is_closed
    }

    pub fn close(&self) {
        let mut state = self.lock();
        state.is_closed = true;
        state.streams.iter().filter_map(Weak::upgrade).for_each(|it| socket::shut_down(&it));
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
        self.lock().threads.pop()
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
