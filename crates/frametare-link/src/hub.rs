//! The recorder's end: a thread for each connected app.

use std::{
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

use frametare_core::{Event, LossFacts, Note, NoteFacts, NoteKind, RecordKinds};

use crate::{
    callers::NameCaller,
    clock::Clock,
    decoder::{Decoder, Names},
    hooked::{self, FrameSenders, Hooked},
    lock,
    socket::{self, Stream},
    wire::{self, Message},
    workers::Workers,
};

/// The most apps that can be connected at once.
const MAX_CONNECTIONS: usize = 256;
const MAX_BATCH: usize = 1024;
/// An app listens from its first call to the link, which may come long after we start.
const ATTACH_EVERY: Duration = Duration::from_millis(500);
const GREETING_TIMEOUT: Duration = Duration::from_secs(2);

/// Receives from apps, until [`Hub::close`] or the end of the process.
#[derive(Clone)]
pub struct Hub(Arc<Shared>);

struct Shared {
    clock: Clock,
    deliver: Box<dyn Fn(Vec<Event>) + Send + Sync>,
    names: Arc<Mutex<Names>>,
    address: String,
    workers: Workers,
    connections: AtomicUsize,
    /// How many connections have ended with no greeting: those are our own, from [`Hub::drain`].
    empty_connections: AtomicUsize,
    is_listening: AtomicBool,
    /// The app that has been attached to, until it greets us or the user has been warned.
    silent_app: Mutex<Option<u32>>,
    frame_senders: Mutex<FrameSenders>,
    hooked: Mutex<Vec<Weak<Mutex<Hooked>>>>,
    /// Where it listens for presenting threads, and what names callers. Only `--stacks` sets them.
    stacks: OnceLock<(String, Arc<NameCaller>)>,
}

impl Hub {
    /// A hub that gives what it receives to `deliver`. While that blocks, apps drop records and count them.
    pub fn with_events(clock: Clock, deliver: impl Fn(Vec<Event>) + Send + Sync + 'static) -> Self {
        Self(Arc::new(Shared {
            clock,
            deliver: Box::new(deliver),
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

    /// Takes connections from apps that have the returned address in [`ADDRESS_VARIABLE`](crate::ADDRESS_VARIABLE).
    ///
    /// # Errors
    /// If the socket cannot be opened, or no thread can be started.
    pub fn listen(&self) -> io::Result<&str> {
        let listener = socket::listen(&self.0.address)?;
        let hub = self.clone();
        self.0.workers.spawn("link listener", move || {
            loop {
                let stream = socket::accept(&listener);
                if hub.0.workers.is_closed() {
                    return;
                }
                hub.serve(stream);
            }
        })?;
        self.0.is_listening.store(true, SeqCst);
        Ok(&self.0.address)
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
    ///
    /// # Errors
    /// If no thread can be started.
    pub fn attach(&self, pid: u32) -> io::Result<()> {
        let hub = self.clone();
        self.0.workers.spawn("link", move || loop {
            match socket::connect(&socket::address_of_app(pid)) {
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
    /// It must come before they connect.
    ///
    /// # Errors
    /// If the socket cannot be opened, or no thread can be started.
    #[cfg(target_os = "linux")]
    #[doc(hidden)]
    pub fn ask_for_stacks(
        &self,
        pid: Option<u32>,
        on_thread: Arc<dyn Fn(crate::overdue::PresentingThread) + Send + Sync>,
        name_caller: Arc<NameCaller>,
    ) -> io::Result<()> {
        let address =
            crate::overdue::address(&pid.map_or(self.0.address.clone(), socket::address_of_app));
        let listener = socket::listen(&address)?;
        _ = self.0.stacks.set((address, name_caller));
        let hub = self.clone();
        self.0.workers.spawn("stacks listener", move || {
            loop {
                let stream = socket::accept(&listener);
                if hub.0.workers.is_closed() {
                    return;
                }
                let (own_hub, on_thread) = (hub.clone(), on_thread.clone());
                _ = hub.0.workers.spawn("stacks link", move || {
                    crate::overdue::receive(&own_hub.0.workers.register(stream), &*on_thread);
                });
            }
        })
    }

    /// Waits until every app has disconnected and all that it sent has been delivered, or for `timeout`.
    pub fn drain(&self, timeout: Duration) {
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
        self.0.stacks.get().inspect(|(address, _)| _ = socket::connect(address));
        self.0.workers.join();
    }

    fn wake_listener(&self) -> bool {
        self.0.is_listening.load(SeqCst) && socket::connect(&self.0.address).is_ok()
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
            Err(_) => _ = self.0.empty_connections.fetch_add(1, SeqCst),
        }
        self.0.connections.fetch_sub(1, SeqCst);
    }

    fn receive_from(&self, pid: u32, input: &mut BufReader<impl Read>) {
        self.set_silent_app(None);
        let mut decoder = Decoder::new(pid, self.0.clock, self.0.names.clone());
        decoder.name_callers_with(self.0.stacks.get().map(|(_, name)| name.clone()));
        let mut batch = Batch::default();
        let mut said_goodbye = false;
        let mut hooked = None;
        let mut sends_frames = false;
        let error = loop {
            match wire::read_message(input) {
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
                            lock(&self.0.frame_senders).add(pid);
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
                "process {pid} {}, so the last records that it made may be missing",
                Note::ENDED_ABRUPTLY
            );
            let facts = NoteFacts::new(NoteKind::AbruptExit, Some(pid));
            batch.events.push(Event::Note(Note { at: self.0.clock.now(), text }, facts));
        }
        self.deliver(pid, hooked.as_deref(), batch);
    }

    fn deliver(&self, pid: u32, hooked: Option<&Mutex<Hooked>>, batch: Batch) {
        let Batch { mut events, unknown_messages } = batch;
        if unknown_messages > 0 {
            let reason = format!(
                "process {pid} sent messages that this frametare does not know; update frametare"
            );
            let facts = LossFacts::of(RecordKinds::empty());
            events.push(Event::loss(self.0.clock.now(), unknown_messages, reason, facts));
        }
        let Some(mut hooked) = hooked.map(lock) else { return self.deliver_if_any(events) };
        self.deliver_if_any(hooked.push(events));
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
        let app_sends_frames = lock(&self.0.frame_senders).contains(hooked.pid);
        self.deliver_if_any(hooked.take(app_sends_frames));
    }

    fn deliver_if_any(&self, events: Vec<Event>) {
        if !events.is_empty() {
            (self.0.deliver)(events);
        }
    }

    /// An app serves one recorder at a time, and leaves another waiting.
    fn expect_greeting(&self, pid: u32) {
        self.set_silent_app(Some(pid));
        let hub = self.clone();
        _ = self.0.workers.spawn("link greeting", move || {
            if hub.0.workers.sleep(GREETING_TIMEOUT) {
                hub.warn_if_not_greeted();
            }
        });
    }

    fn warn_if_not_greeted(&self) {
        if let Some(pid) = self.set_silent_app(None) {
            self.warn(format!(
                "process {pid} sent no frames at first: it was stopped, or another recorder had it"
            ));
        }
    }

    /// Returns the earlier value.
    fn set_silent_app(&self, pid: Option<u32>) -> Option<u32> {
        std::mem::replace(&mut lock(&self.0.silent_app), pid)
    }

    fn warn(&self, text: String) {
        (self.0.deliver)(vec![Event::warning(self.0.clock.now(), text)]);
    }
}

#[derive(Default)]
struct Batch {
    events: Vec<Event>,
    unknown_messages: u64,
}
