//! The recorder's end of the link: a thread for each connected app. `frametare-link` is the app's end.

mod callers;
mod clock;
mod decoder;
mod hooked;
mod split;
mod workers;

use std::{
    collections::HashSet,
    hash::{BuildHasher, RandomState},
    io::{self, BufReader, Read},
    process,
    sync::{
        Arc, Mutex, OnceLock, Weak,
        atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst},
    },
    thread,
    time::{Duration, Instant},
};

use frametare_core::{Event, Loss, MAX_STREAMS, Note, NoteKind, RecordKinds};
use frametare_link::protocol::{self, Message, Stream};

pub use self::{
    callers::{CallStack, NameCaller},
    clock::Clock,
};
use self::{
    decoder::{Decoder, Names},
    hooked::Hooked,
    workers::Workers,
};
use crate::{lock::lock, source::Sink};

/// The most apps that can be connected at once.
const MAX_CONNECTIONS: usize = 256;
const MAX_BATCH: usize = 1024;
/// An app listens from its first call to the link, which may come long after we start.
const ATTACH_EVERY: Duration = Duration::from_millis(500);
const GREETING_TIMEOUT: Duration = Duration::from_secs(2);

/// Receives from apps, until [`Hub::close`] or the end of the process.
#[derive(Clone)]
pub struct Hub(Arc<HubState>);

struct HubState {
    clock: Clock,
    sink: Sink,
    names: Arc<Mutex<Names>>,
    address: String,
    workers: Workers,
    connections: AtomicUsize,
    /// How many connections have ended with no greeting: those are our own, from `Hub::drain`.
    empty_connections: AtomicUsize,
    is_listening: AtomicBool,
    /// The app that has been attached to, until it greets us or the user has been warned.
    silent_app: Mutex<Option<u32>>,
    /// The processes that send their own frames.
    frame_senders: Mutex<HashSet<u32>>,
    hooked: Mutex<Vec<Weak<Mutex<Hooked>>>>,
    /// Where it listens for presenting threads, and what names callers. Only `--stacks` sets them.
    stacks: OnceLock<(String, Arc<NameCaller>)>,
}

impl Hub {
    /// A hub that gives what it receives to `sink`. While that blocks, apps drop records and count them.
    pub fn new(clock: Clock, sink: Sink) -> Self {
        Self(Arc::new(HubState {
            clock,
            sink,
            names: Arc::default(),
            address: format!(
                "frametare-recorder-{}-{:016x}",
                process::id(),
                RandomState::new().hash_one(0)
            ),
            workers: Workers::default(),
            connections: AtomicUsize::new(0),
            empty_connections: AtomicUsize::new(0),
            is_listening: AtomicBool::new(false),
            silent_app: Mutex::new(None),
            frame_senders: Mutex::default(),
            hooked: Mutex::default(),
            stacks: OnceLock::new(),
        }))
    }

    /// Takes connections from apps that have the returned address in [`ADDRESS_VARIABLE`](frametare_link::ADDRESS_VARIABLE).
    pub(crate) fn listen(&self) -> io::Result<&str> {
        self.accept_at(&self.0.address, "link listener", Self::serve)?;
        self.0.is_listening.store(true, SeqCst);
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
        let hub = self.clone();
        let receive = move || hub.receive(&*hub.0.workers.register(stream));
        let has_room = self.0.connections.fetch_add(1, SeqCst) < MAX_CONNECTIONS;
        if !has_room || self.0.workers.spawn("link", receive).is_err() {
            self.0.connections.fetch_sub(1, SeqCst);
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
                    hub.0.connections.fetch_add(1, SeqCst);
                    hub.expect_greeting(pid);
                    return hub.receive(&*hub.0.workers.register(stream));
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
        receive_threads: Arc<dyn Fn(&std::os::unix::net::UnixStream) + Send + Sync>,
        name_caller: Arc<NameCaller>,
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
        _ = self.0.stacks.set((address, name_caller));
        Ok(())
    }

    /// Waits until every app has disconnected and all that it sent has been delivered, or for `timeout`.
    pub(crate) fn drain(&self, timeout: Duration) {
        let start = Instant::now();
        let shared = &self.0;
        // Connections are accepted in order, so once ours has been, none is still waiting.
        let expected = shared.empty_connections.load(SeqCst) + usize::from(self.wake_listener());
        while (shared.empty_connections.load(SeqCst) < expected
            || shared.connections.load(SeqCst) > 0)
            && start.elapsed() < timeout
        {
            thread::sleep(Duration::from_millis(2));
        }
        let hooked = Vec::from_iter(lock(&shared.hooked).iter().filter_map(Weak::upgrade));
        hooked.iter().for_each(|hooked| self.stop_holding(hooked));
        self.warn_if_not_greeted();
    }

    /// Disconnects every app, and joins the hub's threads. The apps go on, and can be recorded again.
    pub fn close(&self) {
        self.0.workers.close();
        self.wake_listener();
        self.0.stacks.get().inspect(|(address, _)| _ = protocol::connect(address));
        self.0.workers.join();
    }

    fn wake_listener(&self) -> bool {
        self.0.is_listening.load(SeqCst) && protocol::connect(&self.0.address).is_ok()
    }

    /// Takes these bytes as all that one app sends. It is for the fuzz target.
    pub fn receive_bytes(&self, bytes: &[u8]) {
        self.0.connections.fetch_add(1, SeqCst);
        self.receive(bytes);
    }

    fn receive(&self, stream: impl Read) {
        let mut input = BufReader::with_capacity(32 << 10, stream);
        match protocol::read_greeting(&mut input) {
            Ok(pid) => self.receive_from(pid, &mut input),
            Err(error) if error.kind() == io::ErrorKind::InvalidData => {
                self.warn(format!("an app was not recorded: {error}"))
            }
            Err(_) => _ = self.0.empty_connections.fetch_add(1, SeqCst),
        }
        self.0.connections.fetch_sub(1, SeqCst);
    }

    fn receive_from(&self, pid: u32, input: &mut BufReader<impl Read>) {
        *lock(&self.0.silent_app) = None;
        let mut decoder = Decoder::new(pid, self.0.clock, self.0.names.clone());
        decoder.call_stacks.name = self.0.stacks.get().map(|(_, name)| name.clone());
        let mut batch = Batch::default();
        let mut said_goodbye = false;
        let mut hooked = None;
        let mut sends_frames = false;
        let error = loop {
            match protocol::read_message(input) {
                Ok(Some(message)) => {
                    said_goodbye |= matches!(message, Message::Goodbye | Message::Failed(_));
                    match message {
                        Message::Hooks(purpose) if hooked.is_none() => {
                            hooked = Some(self.start_holding(Hooked::new(pid, purpose)));
                        }
                        Message::Frame { .. }
                        | Message::SplitFrame { .. }
                        | Message::FramesFollow { .. }
                            if hooked.is_none() && !sends_frames =>
                        {
                            sends_frames = true;
                            let mut senders = lock(&self.0.frame_senders);
                            if senders.len() < MAX_STREAMS {
                                senders.insert(pid);
                            }
                        }
                        _ => {}
                    }
                    decoder.decode(message, self.0.clock.now(), &mut batch.events);
                }
                Ok(None) => batch.unknown_messages += 1,
                Err(error) => break error,
            }
            if batch.events.len() >= MAX_BATCH || input.buffer().is_empty() {
                if self.0.workers.is_closed() {
                    return;
                }
                self.deliver(pid, hooked.as_deref(), std::mem::take(&mut batch));
            }
        };
        if error.kind() == io::ErrorKind::InvalidData {
            self.warn(format!("the link to process {pid} was closed: {error}"));
        } else if !said_goodbye && !self.0.workers.is_closed() {
            let text = format!(
                "process {pid} ended abruptly, so the last records that it made may be missing"
            );
            let (at, kind) = (self.0.clock.now(), NoteKind::AbruptExit);
            batch.events.push(Event::Note(Note { at, text, kind, pid: Some(pid) }));
        }
        self.deliver(pid, hooked.as_deref(), batch);
    }

    fn deliver(&self, pid: u32, hooked: Option<&Mutex<Hooked>>, batch: Batch) {
        let Batch { mut events, unknown_messages } = batch;
        if unknown_messages > 0 {
            let reason = format!(
                "process {pid} sent messages that this frametare does not know; update frametare"
            );
            let loss =
                Loss::new(self.0.clock.now(), unknown_messages, reason, RecordKinds::empty());
            events.push(Event::Loss(loss));
        }
        let Some(mut hooked) = hooked.map(lock) else { return self.send(events) };
        self.send(hooked.push(events));
        self.deliver_waiting(&mut hooked);
    }

    fn start_holding(&self, hooked: Hooked) -> Arc<Mutex<Hooked>> {
        let hooked = Arc::new(Mutex::new(hooked));
        let mut all = lock(&self.0.hooked);
        all.retain(|other| other.strong_count() > 0);
        all.push(Arc::downgrade(&hooked));
        drop(all);
        let (hub, held) = (self.clone(), hooked.clone());
        let timer = self.0.workers.spawn("link hold", move || {
            hub.0.workers.sleep(hooked::HOLD);
            hub.stop_holding(&held);
        });
        if timer.is_err() {
            self.stop_holding(&hooked);
        }
        hooked
    }

    fn stop_holding(&self, hooked: &Mutex<Hooked>) {
        let mut hooked = lock(hooked);
        hooked.stop_holding();
        self.deliver_waiting(&mut hooked);
    }

    /// The caller's lock keeps the events in order.
    fn deliver_waiting(&self, hooked: &mut Hooked) {
        let app_sends_frames = lock(&self.0.frame_senders).contains(&hooked.pid);
        hooked.release(app_sends_frames, &self.0.sink);
    }

    pub(crate) fn send(&self, events: Vec<Event>) {
        if !events.is_empty() {
            self.0.sink.events(events);
        }
    }

    /// An app serves one recorder at a time, and leaves another waiting.
    fn expect_greeting(&self, pid: u32) {
        *lock(&self.0.silent_app) = Some(pid);
        let hub = self.clone();
        _ = self.0.workers.spawn("link greeting", move || {
            if hub.0.workers.sleep(GREETING_TIMEOUT) {
                hub.warn_if_not_greeted();
            }
        });
    }

    fn warn_if_not_greeted(&self) {
        let silent_app = lock(&self.0.silent_app).take();
        if let Some(pid) = silent_app {
            self.warn(format!(
                "process {pid} sent no frames at first: it was stopped, or another recorder had it"
            ));
        }
    }

    pub(crate) fn clock(&self) -> Clock {
        self.0.clock
    }

    pub(crate) fn warn(&self, text: String) {
        self.send(vec![Event::warning(self.clock().now(), text)]);
    }
}

#[derive(Default)]
struct Batch {
    events: Vec<Event>,
    unknown_messages: u64,
}
