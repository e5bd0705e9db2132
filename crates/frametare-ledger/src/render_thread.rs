//! The thread that may track objects.

use std::{
    cell::Cell,
    sync::atomic::{AtomicU64, Ordering::Relaxed},
    thread,
};

pub(crate) struct RenderThread {
    number: u64,
    pub name: String,
}

/// A unique id of the calling thread. `thread::current()` would cost as much as tracking an object
/// does.
#[inline]
fn thread_number() -> u64 {
    static THREADS: AtomicU64 = AtomicU64::new(0);
    thread_local!(static NUMBER: Cell<u64> = const { Cell::new(0) });
    if NUMBER.get() == 0 {
        NUMBER.set(THREADS.fetch_add(1, Relaxed) + 1);
    }
    NUMBER.get()
}

impl RenderThread {
    pub fn current() -> Self {
        let thread = thread::current();
        let name = thread.name().map_or_else(|| format!("{:?}", thread.id()), str::to_owned);
        Self { number: thread_number(), name }
    }

    #[inline]
    pub fn is_current(&self) -> bool {
        self.number == thread_number()
    }
}
