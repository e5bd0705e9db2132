//! Reads the rings in which the hooks leave their records. `frametare-link` has their layout.

mod client;
mod display_wait;
mod driver_threads;
mod idle_ledgers;
mod outside_times;
mod overlay_windows;
mod raw_waits;
mod shares;
mod windows;
mod x11_presents;

use std::{
    ffi::OsString,
    hash::{BuildHasher, RandomState},
    io,
    sync::{
        Arc, Mutex,
        atomic::{AtomicBool, Ordering::*},
    },
    thread::{self, JoinHandle},
    time::Duration,
};

use frametare_core::{Event, Loss, RecordKinds};
use frametare_link::protocol::{RING_COUNT, Ring, ring_state};

use self::client::Client;
use super::{connection::Connection, hub::Hub, overlay::Overlay, shared_memory::SharedMemory};
use crate::lock::lock;

/// The hooks wake the reader sooner if a ring fills, and after a slow frame.
const READ_INTERVAL: Duration = Duration::from_millis(200);
/// So many processes can start to draw while the recorder is not running.
const SPARE_RINGS: usize = 8;

/// The arenas of a recording, each with a thread that reads it. Dropping it tells the hooks to stop writing.
///
/// A file is the safer way in, as opening one is what a sandbox allows a driver too. A System V
/// segment reaches a sandbox that hides the file.
pub(crate) struct Rings(Vec<(Arc<ArenaReader>, JoinHandle<()>)>);

/// One arena, with the processes that write to it.
struct ArenaReader {
    hub: Hub,
    memory: Arc<SharedMemory>,
    overlay: Option<Overlay>,
    state: Mutex<State>,
    is_closed: AtomicBool,
}

#[derive(Default)]
struct State {
    /// The rings before this one have memory.
    prepared_count: usize,
    clients: Vec<Client>,
    /// Those whose ring has been freed, and whose first events are still held back.
    holding: Vec<Connection>,
    reported_refusals: u32,
}

impl Rings {
    /// Also returns the value for [`RINGS_VARIABLE`](frametare_link::protocol::RINGS_VARIABLE).
    pub fn open(hub: &Hub, overlay: Option<&Overlay>) -> io::Result<(Self, OsString)> {
        let token = RandomState::new().hash_one(0) | 1;
        let made = [SharedMemory::in_file(), SharedMemory::in_segment()];
        let made = made.map(|memory| ArenaReader::start(hub, memory?, token, overlay.cloned()));
        let mut variable = OsString::from(format!("{token:x}"));
        for arena in made.iter().rev() {
            variable.push(":");
            variable
                .push(arena.as_ref().map(|(reader, _)| reader.memory.name()).unwrap_or_default());
        }
        match made {
            [Err(error), Err(_)] => Err(error),
            made => Ok((Self(made.into_iter().flatten().collect()), variable)),
        }
    }

    /// Delivers all that has been written, and holds nothing back.
    pub fn drain(&self) {
        self.0.iter().for_each(|(reader, _)| _ = reader.read(true));
    }
}

impl Drop for Rings {
    fn drop(&mut self) {
        for (reader, thread) in self.0.drain(..) {
            reader.is_closed.store(true, SeqCst);
            reader.memory.token.store(0, Release);
            reader.memory.ring_doorbell();
            // The stack sampler may hold on to the memory for a while.
            reader.memory.remove_file();
            _ = thread.join();
        }
    }
}

impl ArenaReader {
    fn start(
        hub: &Hub,
        memory: SharedMemory,
        token: u64,
        overlay: Option<Overlay>,
    ) -> io::Result<(Arc<Self>, JoinHandle<()>)> {
        let mut state = State::default();
        state.prepare_spare_rings(&memory)?;
        if let Some(overlay) = &overlay {
            memory.allocate_panel()?;
            memory.panel.set_keys(overlay.keys());
        }
        memory.token.store(token, Release);
        let reader = Arc::new(Self {
            hub: hub.clone(),
            memory: memory.into(),
            overlay,
            state: state.into(),
            is_closed: false.into(),
        });
        let own = reader.clone();
        Ok((reader, thread::Builder::new().name("rings".into()).spawn(move || own.serve())?))
    }

    fn serve(&self) {
        loop {
            let doorbell = self.memory.doorbell.load(Acquire);
            if self.is_closed.load(SeqCst) {
                return;
            }
            let has_work = self.read(false) | self.hub.0.ends.settle();
            let timeout = match has_work {
                true if lock(&self.state).clients.iter().any(Client::has_raw_waits) => {
                    raw_waits::LOOK_INTERVAL
                }
                true => READ_INTERVAL,
                false => Duration::from_secs(3600),
            };
            self.memory.wait_for_doorbell(doorbell, timeout);
        }
    }

    /// Delivers all that has been written. Returns whether there may be more without a doorbell.
    fn read(&self, is_last: bool) -> bool {
        let hub = &self.hub;
        let mut state = lock(&self.state);
        let State { clients, holding, prepared_count, .. } = &mut *state;
        let is_new = |index: &usize| {
            self.memory.states[*index].load(Acquire) == ring_state::IN_USE
                && clients.iter().all(|client| client.index != *index)
        };
        let mut threads = Vec::new();
        let mut new = Vec::from_iter((0..*prepared_count).filter(is_new)).into_iter();
        // One at a time, and after those that are known: a process that has called `exec` ends before it starts again.
        let mut unread = 0;
        loop {
            let newcomers = Vec::from_iter(new.clone().map(|index| &self.memory.rings[index]));
            let mut read =
                |client: &mut Client| client.read(hub, &newcomers, is_last, &mut threads);
            for client in clients.extract_if(unread.., |client| !read(client)) {
                let index = client.index;
                holding.push(client.close());
                self.memory.rings[index].fill([]);
                self.memory.states[index].store(ring_state::FREE, Release);
            }
            unread = clients.len();
            let Some(index) = new.next() else { break };
            hub.0.has_attached.store(true, SeqCst);
            clients.push(Client::new(hub, self.memory.clone(), index, self.overlay.clone()));
        }
        holding.retain_mut(|connection| {
            connection.deliver(is_last);
            connection.is_holding()
        });
        hub.0.stacks.get().inspect(|stacks| (stacks.on_ring_threads)(threads));
        // With no room for more, later processes are refused and counted.
        _ = state.prepare_spare_rings(&self.memory);
        state.report_refusals(&self.memory, hub);
        !(state.clients.is_empty() && state.holding.is_empty())
    }
}

impl State {
    fn prepare_spare_rings(&mut self, memory: &SharedMemory) -> io::Result<()> {
        while self.prepared_count < RING_COUNT.min(self.clients.len() + SPARE_RINGS) {
            memory.allocate_ring(self.prepared_count)?;
            memory.states[self.prepared_count].store(ring_state::FREE, Release);
            self.prepared_count += 1;
        }
        Ok(())
    }

    fn report_refusals(&mut self, memory: &SharedMemory, hub: &Hub) {
        let total = memory.refused_count.load(Relaxed);
        let count = total.wrapping_sub(std::mem::replace(&mut self.reported_refusals, total));
        if count > 0 {
            let reason = format!(
                "a process was not recorded: at most {RING_COUNT} can draw at once, and {SPARE_RINGS} can start to while the recorder is held up"
            );
            let loss = Loss::new(hub.clock().now(), count.into(), reason, RecordKinds::FRAMES);
            hub.send(vec![Event::Loss(loss)]);
        }
    }
}

impl Hub {
    /// Takes these bytes as all that a ring holds. It is for the fuzz target.
    pub fn receive_ring_bytes(&self, bytes: &[u8]) {
        let ring = Ring::unshared();
        ring.fill(bytes.as_chunks().0.iter().map(|word| u64::from_le_bytes(*word)));
        client::read_to_end(self, &ring);
    }
}
