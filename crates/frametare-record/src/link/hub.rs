//! What all the connections of one recording share.

use std::{
    hash::{BuildHasher, RandomState},
    sync::{
        Arc, Mutex, OnceLock,
        atomic::{AtomicBool, AtomicUsize},
    },
    thread,
    time::{Duration, Instant},
};

use frametare_core::Event;

use super::{
    callers::NameCaller, clock::Clock, decoder::Names, ends::Ends, ring_thread::RingThread,
    workers::Workers,
};
use crate::source::{FrameSources, Sink};

/// How long a process may take to end, once it has closed its socket.
const ENDING_TIMEOUT: Duration = Duration::from_millis(300);

/// Receives from apps, until [`Hub::close`] or the end of the process.
#[derive(Clone)]
pub struct Hub(pub(super) Arc<HubState>);

pub(super) struct HubState {
    pub clock: Clock,
    pub sink: Sink,
    pub names: Arc<Mutex<Names>>,
    pub address: String,
    pub workers: Workers,
    pub sockets: Sockets,
    pub ends: Ends,
    pub frame_sources: FrameSources,
    /// Whether any hooks have claimed a ring.
    pub has_attached: AtomicBool,
    pub first_frame_at: OnceLock<Instant>,
    pub stacks: OnceLock<Stacks>,
}

/// What `--stacks` wants of the hub.
pub(super) struct Stacks {
    /// Where it listens for the presenting threads of apps.
    pub address: String,
    /// Gets the hooks' new threads, each time that the rings have been read.
    pub on_ring_threads: Box<dyn Fn(Vec<RingThread>) + Send + Sync>,
    pub name_caller: Arc<NameCaller>,
}

#[derive(Default)]
pub(super) struct Sockets {
    pub connections: AtomicUsize,
    /// How many connections have ended with no greeting: those are our own, from `Hub::drain`.
    pub empty_connections: AtomicUsize,
    pub is_listening: AtomicBool,
    /// The app that has been attached to, until it greets us or the user has been warned.
    pub silent_app: Mutex<Option<u32>>,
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
            frame_sources,
            has_attached: false.into(),
            first_frame_at: OnceLock::new(),
            stacks: OnceLock::new(),
        }))
    }

    /// Waits until the ends of the processes that have disconnected are known, and delivers them.
    pub(crate) fn settle_ends(&self) {
        wait_while(ENDING_TIMEOUT, || self.0.ends.settle());
        let early_crash = self.0.ends.early_crash().filter(|_| self.first_frame_at().is_none());
        self.send(early_crash.into_iter().map(Event::ProcessEnd).collect());
    }

    pub(crate) fn ends(&self) -> &Ends {
        &self.0.ends
    }

    /// When the first frame of any process arrived.
    pub(crate) fn first_frame_at(&self) -> Option<Instant> {
        self.0.first_frame_at.get().copied()
    }

    /// Whether the hooks have reached the recorder from any process.
    #[cfg(target_os = "linux")]
    pub(crate) fn has_attached(&self) -> bool {
        self.0.has_attached.load(std::sync::atomic::Ordering::SeqCst)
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

pub(super) fn wait_while(timeout: Duration, mut holds: impl FnMut() -> bool) {
    let start = Instant::now();
    while holds() && start.elapsed() < timeout {
        thread::sleep(Duration::from_millis(2));
    }
}
