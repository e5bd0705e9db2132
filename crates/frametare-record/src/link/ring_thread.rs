//! What the hooks say of a presenting thread, for `--stacks`.
#![cfg_attr(
    not(all(target_os = "linux", target_arch = "x86_64")),
    expect(dead_code, reason = "there is no --stacks")
)]

use std::{
    sync::{Arc, Weak, atomic::Ordering::Relaxed},
    time::Duration,
};

use frametare_link::protocol::PresentingThread;

use super::{clock::Clock, shared_memory::SharedMemory};

const WAITING_LOOK_INTERVAL: Duration = Duration::from_millis(10);

pub(crate) struct RingThread {
    pub pid: u32,
    pub id: u32,
    pub(super) id_in_ring: u32,
    pub(super) memory: Arc<SharedMemory>,
    /// Its ring, and its place there.
    pub(super) place: (usize, usize),
    pub(super) tenure: Weak<()>,
}

impl RingThread {
    /// `None` once the place is another thread's, or the ring another process's.
    fn shared(&self) -> Option<&PresentingThread> {
        let thread = &self.memory.rings[self.place.0].threads[self.place.1];
        (self.tenure.strong_count() > 0 && thread.id.load(Relaxed) == self.id_in_ring)
            .then_some(thread)
    }

    /// When its next frame is overdue. `None` once it no longer presents through this ring.
    pub fn due(&self, clock: Clock) -> Option<Duration> {
        let thread = self.shared()?;
        let due = clock.time_of(Duration::from_nanos(thread.due_ns.load(Relaxed)));
        // A thread that waits for events is not overdue, and sets a new deadline when it wakes.
        let is_waiting = thread.waiting_since.load(Relaxed) != 0;
        Some(if is_waiting { due.max(clock.now() + WAITING_LOOK_INTERVAL) } else { due })
    }

    pub fn is_in_graphics_call(&self) -> bool {
        self.shared().is_some_and(|thread| thread.is_in_call.load(Relaxed) != 0)
    }
}
