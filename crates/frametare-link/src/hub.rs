//! The recorder's end: a thread for each connected app.

use std::{
    hash::{BuildHasher, RandomState},
    io::{self, BufReader, Read},
    process,
    sync::{
        Arc, Mutex,
        atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst},
    },
    thread,
    time::{Duration, Instant},
};

use frametare_core::{Note, Record};

use crate::{
    clock::Clock,
    decoder::{Decoder, Names},
    socket,
    wire::{self, Message},
};

/// The most apps that can be connected at once.
const MAX_CONNECTIONS: usize = 256;
const MAX_BATCH: usize = 1024;
/// An app listens from its first call to the link, which may come long after we start.
const ATTACH_EVERY: Duration = Duration::from_millis(500);

const GREETING_PATIENCE: Duration = Duration::from_secs(2);

/// Receives from apps, until the process ends.
#[derive(Clone)]
pub struct Hub(Arc<Shared>);

struct Shared {
    clock: Clock,
    deliver: Box<dyn Fn(Vec<Record>) + Send + Sync>,
    names: Arc<Mutex<Names>>,
    address: String,
    connections: AtomicUsize,
    /// How many connections have ended without a word: those are our own, from [`Hub::drain`].
    silent_connections: AtomicUsize,
    listening: AtomicBool,
    greeted: AtomicBool,
}

impl Hub {
    /// A hub that hands what it receives to `deliver`. If that blocks, apps drop and count.
    pub fn new(clock: Clock, deliver: impl Fn(Vec<Record>) + Send + Sync + 'static) -> Self {
        Self(Arc::new(Shared {
            clock,
            deliver: Box::new(deliver),
            names: Arc::default(),
            address: format!(
                "frametare-recorder-{}-{:016x}",
                process::id(),
                RandomState::new().hash_one(0)
            ),
            connections: AtomicUsize::new(0),
            silent_connections: AtomicUsize::new(0),
            listening: AtomicBool::new(false),
            greeted: AtomicBool::new(false),
        }))
    }

    /// Takes connections from apps that have the returned address in [`ADDRESS_VARIABLE`](crate::ADDRESS_VARIABLE).
    pub fn listen(&self) -> io::Result<&str> {
        let (listener, hub) = (socket::listen(&self.0.address)?, self.clone());
        thread::Builder::new().name("link listener".into()).spawn(move || {
            loop {
                let (stream, receiver) = (socket::accept(&listener), hub.clone());
                let has_room = hub.0.connections.fetch_add(1, SeqCst) < MAX_CONNECTIONS;
                if !has_room
                    || thread::Builder::new()
                        .name("link".into())
                        .spawn(move || receiver.receive(stream))
                        .is_err()
                {
                    hub.0.connections.fetch_sub(1, SeqCst);
                    hub.warn(format!(
                        "an app was not recorded: at most {MAX_CONNECTIONS} can send at once"
                    ));
                }
            }
        })?;
        self.0.listening.store(true, SeqCst);
        Ok(&self.0.address)
    }

    /// Connects to a running app, now or whenever it first uses the link.
    pub fn attach(&self, pid: u32) -> io::Result<()> {
        let hub = self.clone();
        let attach = move || loop {
            match socket::connect(&socket::address_of_app(pid)) {
                Ok(stream) => {
                    hub.0.connections.fetch_add(1, SeqCst);
                    hub.warn_if_not_greeted(pid);
                    return hub.receive(stream);
                }
                Err(error) if error.kind() == io::ErrorKind::PermissionDenied => {
                    return hub.warn(format!("process {pid} is another user's, so its frames are not recorded; record as that user"));
                }
                Err(_) => thread::sleep(ATTACH_EVERY),
            }
        };
        thread::Builder::new().name("link".into()).spawn(attach).map(drop)
    }

    /// Waits until every app has disconnected and all that it sent has been delivered, or for `patience`.
    pub fn drain(&self, patience: Duration) {
        let (start, shared) = (Instant::now(), &self.0);
        // Connections are accepted in order, so once ours has been, none is still waiting.
        let expected = shared.silent_connections.load(SeqCst)
            + usize::from(
                shared.listening.load(SeqCst) && socket::connect(&shared.address).is_ok(),
            );
        while (shared.silent_connections.load(SeqCst) < expected
            || shared.connections.load(SeqCst) > 0)
            && start.elapsed() < patience
        {
            thread::sleep(Duration::from_millis(2));
        }
    }

    /// Takes these bytes as all that one app sends.
    #[cfg(feature = "fuzzing")]
    pub fn receive_bytes(&self, bytes: &[u8]) {
        self.0.connections.fetch_add(1, SeqCst);
        self.receive(bytes);
    }

    fn receive(&self, stream: impl Read) {
        let mut input = BufReader::with_capacity(32 << 10, stream);
        match wire::read_greeting(&mut input) {
            Ok(pid) => self.receive_from(pid, &mut input),
            Err(error) if error.kind() == io::ErrorKind::InvalidData => {
                self.warn(format!("an app was not recorded: {error}"))
            }
            Err(_) => _ = self.0.silent_connections.fetch_add(1, SeqCst),
        }
        self.0.connections.fetch_sub(1, SeqCst);
    }

    fn receive_from(&self, pid: u32, input: &mut BufReader<impl Read>) {
        self.0.greeted.store(true, SeqCst);
        let mut decoder = Decoder::new(pid, self.0.clock, self.0.names.clone());
        let (mut batch, mut said_goodbye) = (Vec::new(), false);
        let error = loop {
            match wire::read_message(input) {
                Ok(message) => {
                    said_goodbye |= message == Message::Goodbye;
                    batch.extend(decoder.record(message, self.0.clock.now()));
                }
                Err(error) => break error,
            }
            if batch.len() == MAX_BATCH || (input.buffer().is_empty() && !batch.is_empty()) {
                (self.0.deliver)(std::mem::take(&mut batch));
            }
        };
        (self.0.deliver)(batch);
        if error.kind() == io::ErrorKind::InvalidData {
            self.warn(format!("the link to process {pid} was closed: {error}"));
        } else if !said_goodbye {
            self.warn(format!(
                "process {pid} {}, so the last records that it made may be missing",
                Note::ENDED_ABRUPTLY
            ));
        }
    }

    /// An app serves one recorder at a time, and leaves another waiting.
    fn warn_if_not_greeted(&self, pid: u32) {
        let hub = self.clone();
        _ = thread::Builder::new().spawn(move || {
            thread::sleep(GREETING_PATIENCE);
            if !hub.0.greeted.load(SeqCst) {
                hub.warn(format!("process {pid} sent no frames at first: it was stopped, or another recorder had it"));
            }
        });
    }

    fn warn(&self, text: String) {
        (self.0.deliver)(vec![Record::Note(Note { at: self.0.clock.now(), text })]);
    }
}
