//! The thread that finds a recorder, and sends it the outbox.
//!
//! An app that a recorder launched connects to the address in its environment. Otherwise, and after
//! that recorder has gone, the thread blocks in `accept` until `frametare record --pid` connects.
//! The hooks' copy of the link has no such thread, and writes to a ring instead.

use std::{
    env, process,
    sync::{Mutex, OnceLock, atomic::Ordering::*},
    task::Waker,
    thread,
    time::Instant,
};

use frametare_core::RecordKinds;

use crate::{
    hooks::writer::{Attachment, Writer},
    os,
    outbox::Outbox,
    socket::{self, ADDRESS_VARIABLE},
    state::{NOT_STARTED, OFF, ON, QUEUE_LENGTH, RING, SENDER, STATE, is_on, lock},
    wire::{AppTime, Message},
};

static OUTBOX: OnceLock<Outbox> = OnceLock::new();
static WAITING_FOR_ATTACH: Mutex<Vec<Waker>> = Mutex::new(Vec::new());

/// Where messages go.
#[derive(Clone, Copy)]
pub(crate) enum Channel {
    Socket(&'static Outbox),
    Ring(Writer),
}

impl Channel {
    #[inline]
    pub fn time_of(self, instant: Instant) -> AppTime {
        match self {
            Self::Socket(outbox) => outbox.time_of(instant),
            Self::Ring(writer) => writer.time_of(instant),
        }
    }

    #[inline]
    pub fn push(self, message: Message) {
        match self {
            Self::Socket(outbox) => outbox.push(message),
            Self::Ring(writer) => writer.push(&message),
        }
    }

    pub fn count_dropped(self, count: u64, kinds: RecordKinds) {
        match self {
            Self::Socket(outbox) => outbox.count_dropped(count, kinds),
            Self::Ring(writer) => writer.count_dropped(count, kinds),
        }
    }
}

/// `None` unless there is a recorder.
#[inline]
pub(crate) fn channel() -> Option<Channel> {
    match STATE.load(Acquire) {
        ON => OUTBOX.get().map(Channel::Socket),
        RING => Attachment::get()?.writer().map(Channel::Ring),
        NOT_STARTED => start(),
        _ => None,
    }
}

pub(crate) fn wake_on_attach(waker: &Waker) {
    let mut waiting = lock(&WAITING_FOR_ATTACH);
    if !waiting.iter().any(|other| other.will_wake(waker)) {
        waiting.push(waker.clone());
    }
}

#[cold]
fn start() -> Option<Channel> {
    // Threads that make their first calls together wait here once, so that no message is lost.
    static STARTED: OnceLock<()> = OnceLock::new();
    STARTED.get_or_init(|| {
        let address = env::var(ADDRESS_VARIABLE).ok().filter(|address| !address.is_empty());
        if address.as_deref() == Some("off") {
            return STATE.store(OFF, Release);
        }
        // The queue opens at once, and holds what comes while the thread connects.
        match address {
            Some(_) => _ = switch_on(),
            None => STATE.store(OFF, Release),
        }
        match thread::Builder::new().name("frametare-link".into()).spawn(move || run(address)) {
            Ok(sender) => _ = SENDER.set(sender.thread().clone()),
            Err(_) => STATE.store(OFF, Release),
        }
    });
    channel()
}

fn switch_on() -> &'static Outbox {
    let outbox = OUTBOX.get_or_init(|| {
        os::at_exit(flush_at_exit);
        Outbox::new(QUEUE_LENGTH.load(Relaxed))
    });
    outbox.clear();
    STATE.store(ON, Release);
    outbox
}

fn run(launcher_address: Option<String>) {
    os::block_signals();
    let listen = || socket::listen_as_app(process::id()).ok();
    // Before the launcher is served, so that a second recorder can tell that it has to wait.
    let listener = listen();
    if let Some((address, outbox)) = launcher_address.zip(OUTBOX.get()) {
        _ = socket::connect(&address).map(|stream| serve(outbox, stream, &address));
        STATE.store(OFF, Release);
    }
    let Some(listener) = listener.or_else(listen) else { return };
    loop {
        let stream = socket::accept(&listener);
        let outbox = switch_on();
        let waiting = std::mem::take(&mut *lock(&WAITING_FOR_ATTACH));
        waiting.into_iter().for_each(Waker::wake);
        serve(outbox, stream, &socket::address_of_app(process::id()));
        STATE.store(OFF, Release);
    }
}

fn serve(outbox: &Outbox, stream: socket::Stream, _address: &str) {
    let send = || _ = outbox.send_until_failure(stream);
    #[cfg(target_os = "linux")]
    let send = || crate::overdue::while_serving(_address, send);
    send();
}

fn flush_at_exit(status: i32) {
    // A forked child inherits the queue but not the sender thread.
    if let Some(outbox) = OUTBOX.get().filter(|outbox| is_on() && outbox.pid == process::id()) {
        outbox.say_goodbye(status as u8);
    }
}
