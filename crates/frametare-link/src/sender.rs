//! The thread that finds a recorder, and sends it the outbox.
//!
//! An app that a recorder launched connects to the address in its environment. Otherwise, and after
//! that recorder has gone, the thread blocks in `accept` until `frametare record --pid` connects.

use std::{
    env,
    io::Write,
    process,
    sync::{Mutex, OnceLock, atomic::Ordering::*},
    task::Waker,
    thread,
};

use crate::{
    os,
    outbox::{Outbox, opening_bytes},
    socket::{self, ADDRESS_VARIABLE},
    state::{FORKED, NOT_STARTED, OFF, ON, PURPOSE, QUEUE_LENGTH, SENDER, STATE, is_on, lock},
    wire::{self, Message},
};

static OUTBOX: OnceLock<Outbox> = OnceLock::new();
static WAITING_FOR_ATTACH: Mutex<Vec<Waker>> = Mutex::new(Vec::new());

/// The queue, if there is a recorder.
#[inline]
pub(crate) fn outbox() -> Option<&'static Outbox> {
    match STATE.load(Acquire) {
        OFF => None,
        ON => OUTBOX.get(),
        NOT_STARTED => start(),
        _ => {
            report_if_forked();
            None
        }
    }
}

pub(crate) fn wake_on_attach(waker: &Waker) {
    let mut waiting = lock(&WAITING_FOR_ATTACH);
    if !waiting.iter().any(|other| other.will_wake(waker)) {
        waiting.push(waker.clone());
    }
}

#[cold]
fn start() -> Option<&'static Outbox> {
    // Threads that make their first calls together wait here once, so that no message is lost.
    static STARTED: OnceLock<()> = OnceLock::new();
    STARTED.get_or_init(|| {
        let address = env::var(ADDRESS_VARIABLE).ok().filter(|address| !address.is_empty());
        let is_for_hooks = PURPOSE.get().is_some();
        if address.as_ref().map_or(is_for_hooks, |address| address == "off") {
            return STATE.store(OFF, Release);
        }
        if is_for_hooks {
            os::in_forked_child(note_fork);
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
    outbox()
}

extern "C" fn note_fork() {
    _ = STATE.compare_exchange(ON, FORKED, AcqRel, Acquire);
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
    // The address belongs to the app's own link.
    let is_apps = PURPOSE.get().is_none();
    let listen = || is_apps.then(|| socket::listen_as_app(process::id()).ok())?;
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

/// In a forked child, which inherits the link's queue but not its thread, tells the recorder that
/// records are lost and switches the link off. It does I/O only in that case, and only once.
#[cold]
pub fn report_if_forked() {
    if OUTBOX.get().is_some_and(|outbox| outbox.pid != process::id())
        && matches!(STATE.swap(OFF, AcqRel), ON | FORKED)
    {
        let mut bytes = opening_bytes(process::id());
        wire::append(&Message::Forked, &mut bytes);
        wire::append(&Message::Goodbye, &mut bytes);
        _ = env::var(ADDRESS_VARIABLE).map(|address| {
            let mut stream = socket::connect(&address)?;
            socket::suppress_sigpipe(&stream)?;
            stream.write_all(&bytes)
        });
    }
}

fn flush_at_exit(status: i32) {
    // A forked child inherits the queue but not the sender thread.
    if let Some(outbox) = OUTBOX.get().filter(|outbox| is_on() && outbox.pid == process::id()) {
        outbox.say_goodbye(status as u8);
    }
}
