//! Receives from apps that have the link, on a thread for each.

use std::{
    io::{self, BufReader, Read},
    sync::atomic::Ordering::SeqCst,
    time::Duration,
};

use frametare_core::{Event, Loss, Note, NoteKind, RecordKinds};
use frametare_link::protocol::{self, Stream};

use super::{
    connection::Connection,
    hub::{Hub, wait_while},
};
use crate::lock::lock;

/// The most apps that can be connected at once.
const MAX_CONNECTIONS: usize = 256;
const MAX_BATCH: usize = 1024;
/// An app listens from its first call to the link, which may come long after we start.
const ATTACH_EVERY: Duration = Duration::from_millis(500);
const GREETING_TIMEOUT: Duration = Duration::from_secs(2);
/// An app sends something each second. After a longer silence, the recorder was not running.
const MAX_SILENCE: Duration = Duration::from_millis(1500);

impl Hub {
    /// Takes connections from apps that have the returned address in [`ADDRESS_VARIABLE`](frametare_link::ADDRESS_VARIABLE).
    pub(crate) fn listen(&self) -> io::Result<&str> {
        self.accept_at(&self.0.address, "link listener", Self::serve)?;
        self.0.sockets.is_listening.store(true, SeqCst);
        Ok(&self.0.address)
    }

    fn accept_at(
        &self,
        address: &str,
        thread_name: &str,
        serve: impl Fn(&Self, Stream) + Send + 'static,
    ) -> io::Result<()> {
        let (hub, listener) = (self.clone(), protocol::listen(address)?);
        self.0.workers.spawn(thread_name, move || {
            loop {
                let stream = protocol::accept(&listener);
                if hub.0.workers.is_closed() {
                    return;
                }
                serve(&hub, stream);
            }
        })
    }

    fn serve(&self, stream: Stream) {
        let (hub, pid) = (self.clone(), peer_pid(&stream));
        let receive = move || hub.receive(&*hub.0.workers.register(stream), pid);
        let has_room = self.0.sockets.connections.fetch_add(1, SeqCst) < MAX_CONNECTIONS;
        if !has_room || self.0.workers.spawn("link", receive).is_err() {
            self.0.sockets.connections.fetch_sub(1, SeqCst);
            self.warn(format!(
                "an app was not recorded: at most {MAX_CONNECTIONS} can send at once"
            ));
        }
    }

    /// Connects to a running app, now or whenever it first uses the link.
    pub(crate) fn attach(&self, pid: u32) -> io::Result<()> {
        let hub = self.clone();
        self.0.workers.spawn("link", move || loop {
            match protocol::connect(&protocol::address_of_app(pid)) {
                Ok(stream) => {
                    hub.0.sockets.connections.fetch_add(1, SeqCst);
                    hub.expect_greeting(pid);
                    return hub.receive(&*hub.0.workers.register(stream), Some(pid));
                }
                Err(error) if error.kind() == io::ErrorKind::PermissionDenied => {
                    return hub.warn(format!("process {pid} is another user's, so its frames are not recorded; record as that user"));
                }
                Err(_) if hub.0.workers.sleep(ATTACH_EVERY) => {}
                Err(_) => return,
            }
        })
    }

    /// Asks apps for their presenting threads: the one with `pid`, or else those that are launched.
    /// It must come before they connect. `receive_threads` reads one app's socket until it ends.
    #[cfg(all(target_os = "linux", target_arch = "x86_64"))]
    pub(crate) fn ask_for_stacks(
        &self,
        pid: Option<u32>,
        receive_threads: std::sync::Arc<dyn Fn(&std::os::unix::net::UnixStream) + Send + Sync>,
        on_ring_threads: Box<dyn Fn(Vec<super::ring_thread::RingThread>) + Send + Sync>,
        name_caller: std::sync::Arc<super::callers::NameCaller>,
    ) -> io::Result<()> {
        let address = protocol::address_for_stacks(
            &pid.map_or(self.0.address.clone(), protocol::address_of_app),
        );
        self.accept_at(&address, "stacks listener", move |hub, stream| {
            let (stream, receive_threads) =
                (hub.0.workers.register(stream), receive_threads.clone());
            _ = hub.0.workers.spawn("stacks link", move || {
                let Stream::UdSocket(socket) = &*stream;
                receive_threads(socket.inner());
            });
        })?;
        _ = self.0.stacks.set(super::hub::Stacks { address, on_ring_threads, name_caller });
        Ok(())
    }

    /// Disconnects every app, and joins the hub's threads. The apps go on, and can be recorded again.
    pub fn close(&self) {
        self.0.workers.close();
        self.wake_listener();
        self.0.stacks.get().inspect(|stacks| _ = protocol::connect(&stacks.address));
        self.0.workers.join();
    }

    /// Waits until every app has disconnected and all that it sent has been delivered, or for `timeout`.
    pub(crate) fn drain(&self, timeout: Duration) {
        let sockets = &self.0.sockets;
        // Connections are accepted in order, so once ours has been, none is still waiting.
        let expected = sockets.empty_connections.load(SeqCst) + usize::from(self.wake_listener());
        wait_while(timeout, || {
            sockets.empty_connections.load(SeqCst) < expected
                || sockets.connections.load(SeqCst) > 0
        });
        self.warn_if_not_greeted();
    }

    fn wake_listener(&self) -> bool {
        self.0.sockets.is_listening.load(SeqCst) && protocol::connect(&self.0.address).is_ok()
    }

    /// Takes these bytes as all that one app sends. It is for the fuzz target.
    pub fn receive_bytes(&self, mut bytes: &[u8]) {
        if let Ok(pid) = protocol::read_greeting(&mut bytes) {
            self.receive_from(Connection::open(self, pid, false), &mut BufReader::new(bytes));
        }
    }

    /// `peer_pid` is the system's word. The app's own is of another use in a pid namespace.
    fn receive(&self, stream: impl Read, peer_pid: Option<u32>) {
        let mut input = BufReader::with_capacity(32 << 10, stream);
        match protocol::read_greeting(&mut input) {
            Ok(pid) => {
                self.receive_from(Connection::open(self, peer_pid.unwrap_or(pid), true), &mut input)
            }
            Err(error) if error.kind() == io::ErrorKind::InvalidData => {
                self.warn(format!("an app was not recorded: {error}"))
            }
            Err(_) => _ = self.0.sockets.empty_connections.fetch_add(1, SeqCst),
        }
        self.0.sockets.connections.fetch_sub(1, SeqCst);
        let mut pause = Duration::from_millis(2);
        while self.0.ends.settle() && self.0.workers.sleep(pause) {
            pause = ATTACH_EVERY.min(2 * pause);
        }
    }

    fn receive_from(&self, mut connection: Connection, input: &mut BufReader<impl Read>) {
        *lock(&self.0.sockets.silent_app) = None;
        let (pid, clock) = (connection.pid, self.clock());
        let mut unknown_messages = 0;
        let error = loop {
            let read = protocol::read_message(input);
            match read {
                Ok(Some(message)) => connection.take(message, clock.now()),
                Ok(None) => unknown_messages += 1,
                Err(_) => {}
            }
            if self.0.workers.is_closed() {
                return;
            }
            if read.is_err()
                || connection.waiting_events().len() >= MAX_BATCH
                || input.buffer().is_empty()
            {
                if unknown_messages > 0 {
                    let reason = format!(
                        "process {pid} sent messages that this frametare does not know; update frametare"
                    );
                    let count = std::mem::take(&mut unknown_messages);
                    connection.add_event(Event::Loss(Loss::new(
                        clock.now(),
                        count,
                        reason,
                        RecordKinds::empty(),
                    )));
                }
                connection.deliver(true);
            }
            if let Err(error) = read {
                break error;
            }
        };
        let now = clock.now();
        if now < connection.alive_at() + MAX_SILENCE {
            connection.note_alive_at(now);
        }
        if error.kind() == io::ErrorKind::InvalidData {
            self.warn(format!("the link to process {pid} was closed: {error}"));
        } else if connection.said.is_none() {
            let text = format!(
                "process {pid} ended abruptly, so the last records that it made may be missing"
            );
            let kind = NoteKind::AbruptExit;
            connection.add_event(Event::Note(Note { at: now, text, kind, pid: Some(pid) }));
        }
        connection.close();
    }

    /// An app serves one recorder at a time, and leaves another waiting.
    fn expect_greeting(&self, pid: u32) {
        *lock(&self.0.sockets.silent_app) = Some(pid);
        let hub = self.clone();
        _ = self.0.workers.spawn("link greeting", move || {
            if hub.0.workers.sleep(GREETING_TIMEOUT) {
                hub.warn_if_not_greeted();
            }
        });
    }

    fn warn_if_not_greeted(&self) {
        let silent_app = lock(&self.0.sockets.silent_app).take();
        if let Some(pid) = silent_app {
            self.warn(format!(
                "process {pid} sent no frames at first: it was stopped, or another recorder had it"
            ));
        }
    }
}

fn peer_pid(stream: &Stream) -> Option<u32> {
    use interprocess::local_socket::traits::StreamCommon;
    #[allow(clippy::useless_conversion, reason = "its type differs by system")]
    stream.peer_creds().ok()?.pid()?.try_into().ok()
}
