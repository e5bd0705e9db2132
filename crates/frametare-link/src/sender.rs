//! The app's end: the thread that finds a recorder, and sends it the outbox.
//!
//! An app that a recorder launched connects to the address in its environment. Otherwise, and after
//! that recorder has gone, the thread blocks in `accept` until `frametare record --pid` connects.

use std::{
    env,
    io::Write,
    process,
    sync::{
        Mutex, OnceLock,
        atomic::{AtomicU8, AtomicUsize, Ordering::*},
    },
    task::Waker,
    thread::{self, Thread},
};

use crate::{
    ADDRESS_VARIABLE, hooks, lock, os,
    outbox::{Outbox, opening_bytes},
    socket,
    wire::{self, Message},
};

/// The queue's capacity in messages. The default takes about 1 MiB, allocated only once there is a
/// recorder.
pub(crate) static QUEUE_LENGTH: AtomicUsize = AtomicUsize::new(4096);

const OFF: u8 = 0;
const ON: u8 = 1;
const NOT_STARTED: u8 = 2;
/// Only hooks get here: the process is a fork of one that was sending, and has sent nothing itself.
const FORKED: u8 = 3;

static STATE: AtomicU8 = AtomicU8::new(NOT_STARTED);
static OUTBOX: OnceLock<Outbox> = OnceLock::new();
static SENDER: OnceLock<Thread> = OnceLock::new();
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
        let is_for_hooks = hooks::purpose().is_some();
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
    let is_apps = hooks::purpose().is_none();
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

#[cold]
pub(crate) fn report_if_forked() {
    if OUTBOX.get().is_some_and(|outbox| outbox.pid != process::id())
        && matches!(STATE.swap(OFF, AcqRel), ON | FORKED)
    {
        let mut bytes = opening_bytes(process::id());
        [Message::Forked, Message::Goodbye]
            .iter()
            .for_each(|message| wire::append(message, &mut bytes));
        _ = env::var(ADDRESS_VARIABLE).map(|address| {
            let mut stream = socket::connect(&address)?;
            socket::suppress_sigpipe(&stream)?;
            stream.write_all(&bytes)
        });
    }
}

pub(crate) fn wake_sender() {
    SENDER.get().inspect(|sender| sender.unpark());
}

pub(crate) fn is_on() -> bool {
    STATE.load(Acquire) == ON
}

fn flush_at_exit(status: i32) {
    // A forked child inherits the queue but not the sender thread.
    if let Some(outbox) = OUTBOX.get().filter(|outbox| is_on() && outbox.pid == process::id()) {
        outbox.say_goodbye(status as u8);
    }
}
