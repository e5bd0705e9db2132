//! The recorder's end of the link. Apps send over sockets, and hooks write to rings. `frametare-link` is their end.

mod callers;
mod clock;
mod connection;
mod decoder;
mod ends;
mod hooked;
mod process;
mod rings;
mod sockets;
mod split;
mod workers;

use std::{
    ffi::OsString,
    hash::{BuildHasher, RandomState},
    io,
    sync::{
        Arc, Mutex, OnceLock,
        atomic::{AtomicBool, Ordering::SeqCst},
    },
    thread,
    time::{Duration, Instant},
};

use frametare_core::Event;
use frametare_link::protocol;

#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
pub(crate) use self::process::own_thread_of;
pub use self::{
    callers::{CallStack, NameCaller},
    clock::Clock,
};
use self::{decoder::Names, rings::Rings, sockets::Sockets, workers::Workers};
pub(crate) use self::{ends::Ends, rings::RingThread};
use crate::source::{FrameSources, Sink};

/// How long a process may take to end, once it has closed its socket.
const ENDING_TIMEOUT: Duration = Duration::from_millis(300);

/// Receives from apps, until [`Hub::close`] or the end of the process.
#[derive(Clone)]
pub struct Hub(Arc<HubState>);

struct HubState {
    clock: Clock,
    sink: Sink,
    names: Arc<Mutex<Names>>,
    address: String,
    workers: Workers,
    sockets: Sockets,
    rings: OnceLock<Vec<Arc<Rings>>>,
    ends: Ends,
    frame_sources: FrameSources,
    /// Whether any hooks have claimed a ring, and whether any process has sent a frame.
    has_attached: AtomicBool,
    has_frames: AtomicBool,
    stacks: OnceLock<Stacks>,
}

/// What `--stacks` wants of the hub.
struct Stacks {
    /// Where it listens for the presenting threads of apps.
    address: String,
    /// Gets the hooks' new threads, each time that the rings have been read.
    on_ring_threads: Box<dyn Fn(Vec<RingThread>) + Send + Sync>,
    name_caller: Arc<NameCaller>,
}

impl Hub {
    /// A hub that gives what it receives to `sink`. While that blocks, apps drop records and count them.
    pub fn new(clock: Clock, sink: Sink) -> Self {
        Self::beside(FrameSources::default(), clock, sink)
    }

    /// A hub whose hooks give way to the frames of these sources.
    pub(crate) fn beside(frame_sources: FrameSources, clock: Clock, sink: Sink) -> Self {
        let unique = RandomState::new().hash_one(0);
        Self(Arc::new(HubState {
            clock,
            ends: Ends::new(clock, sink.clone()),
            sink,
            names: Arc::default(),
            address: format!("frametare-recorder-{}-{unique:016x}", std::process::id()),
            workers: Workers::default(),
            sockets: Sockets::default(),
            rings: OnceLock::new(),
            frame_sources,
            has_attached: false.into(),
            has_frames: false.into(),
            stacks: OnceLock::new(),
        }))
    }

    /// Reads the hooks of processes that have the returned value in [`protocol::RINGS_VARIABLE`].
    pub(crate) fn open_rings(&self) -> io::Result<OsString> {
        let (arenas, variable) = rings::create()?;
        for rings in self.0.rings.get_or_init(|| arenas) {
            let (hub, rings) = (self.clone(), rings.clone());
            self.0.workers.spawn("rings", move || rings.serve(&hub))?;
        }
        Ok(variable)
    }

    /// Asks apps for their presenting threads: the one with `pid`, or else those that are launched.
    /// It must come before they connect. `receive_threads` reads one app's socket until it ends.
    #[cfg(all(target_os = "linux", target_arch = "x86_64"))]
    pub(crate) fn ask_for_stacks(
        &self,
        pid: Option<u32>,
        receive_threads: Arc<dyn Fn(&std::os::unix::net::UnixStream) + Send + Sync>,
        on_ring_threads: Box<dyn Fn(Vec<RingThread>) + Send + Sync>,
        name_caller: Arc<NameCaller>,
    ) -> io::Result<()> {
        let address = protocol::address_for_stacks(
            &pid.map_or(self.0.address.clone(), protocol::address_of_app),
        );
        self.accept_at(&address, "stacks listener", move |hub, stream| {
            let (stream, receive_threads) =
                (hub.0.workers.register(stream), receive_threads.clone());
            _ = hub.0.workers.spawn("stacks link", move || {
                let protocol::Stream::UdSocket(socket) = &*stream;
                receive_threads(socket.inner());
            });
        })?;
        _ = self.0.stacks.set(Stacks { address, on_ring_threads, name_caller });
        Ok(())
    }

    /// Delivers all that has been sent, and how processes have ended. It waits for connected apps for `timeout` at most.
    pub(crate) fn drain(&self, timeout: Duration) {
        self.drain_sockets(timeout);
        self.arenas().for_each(|rings| _ = rings.read(self, true));
        wait_while(ENDING_TIMEOUT, || self.0.ends.settle());
    }

    /// Disconnects every app, and joins the hub's threads. The apps go on, and can be recorded again.
    pub fn close(&self) {
        self.0.workers.close();
        self.wake_listener();
        self.arenas().for_each(|rings| rings.close());
        self.0.stacks.get().inspect(|stacks| _ = protocol::connect(&stacks.address));
        self.0.workers.join();
    }

    fn arenas(&self) -> impl Iterator<Item = &Arc<Rings>> {
        self.0.rings.get().into_iter().flatten()
    }

    /// Takes these bytes as all that one ring holds. It is for the fuzz target.
    pub fn receive_ring_bytes(&self, bytes: &[u8]) {
        rings::receive_bytes(self, bytes);
    }

    pub(crate) fn ends(&self) -> &Ends {
        &self.0.ends
    }

    /// Whether any process has sent a frame.
    pub(crate) fn has_frames(&self) -> bool {
        self.0.has_frames.load(SeqCst)
    }

    /// Whether the hooks have reached the recorder from any process.
    #[cfg(target_os = "linux")]
    pub(crate) fn has_attached(&self) -> bool {
        self.0.has_attached.load(SeqCst)
    }

    pub(crate) fn send(&self, events: Vec<Event>) {
        if !events.is_empty() {
            self.0.sink.events(events);
        }
    }

    pub(crate) fn clock(&self) -> Clock {
        self.0.clock
    }

    pub(crate) fn warn(&self, text: String) {
        self.send(vec![Event::warning(self.clock().now(), text)]);
    }
}

fn wait_while(timeout: Duration, mut holds: impl FnMut() -> bool) {
    let start = Instant::now();
    while holds() && start.elapsed() < timeout {
        thread::sleep(Duration::from_millis(2));
    }
}
