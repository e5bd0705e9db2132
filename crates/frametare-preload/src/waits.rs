//! Tells the hooks when a thread waits for events, so that such time is no frame time.
//!
//! A wait for events is a poll that includes the display's connection. Libraries wait on that connection
//! for replies and for the next frame too, so their own polls count only inside their functions for
//! events. Qt reads the connection on another thread, so its event loop is known by its function.

use core::{
    ffi::c_int,
    slice,
    sync::atomic::{AtomicI32, AtomicUsize, Ordering::Relaxed},
};

use crate::{
    frame_callbacks,
    functions::Function,
    loader::{self, Next, call_next},
    wait_step::{self, IN_EVENT_LOOP, WaitStep},
};

const FOREVER: c_int = -1;

/// A connection to a display, or an `epoll` that has one.
struct Display {
    /// The connection's address, or [`EPOLL`], or 0 while the place is free.
    owner: AtomicUsize,
    descriptor: AtomicI32,
    /// The display that an `epoll` has.
    member: AtomicI32,
}

const EPOLL_CTL_ADD: c_int = 1;
const EPOLL_CTL_DEL: c_int = 2;
const EPOLL: usize = 1;
static DISPLAYS: [Display; 16] = [const {
    Display { owner: AtomicUsize::new(0), descriptor: AtomicI32::new(0), member: AtomicI32::new(0) }
}; _];

/// The first argument of the last event loop. An app that leaves its polls to libwayland never asks for the descriptor.
static LOOP_OWNER: AtomicUsize = AtomicUsize::new(0);

fn is_connection(address: usize) -> bool {
    let mut owners = DISPLAYS.iter().map(|display| &display.owner).chain([&LOOP_OWNER]);
    address > EPOLL && owners.any(|owner| owner.load(Relaxed) == address)
}

fn displays() -> impl Iterator<Item = c_int> {
    let taken = DISPLAYS.iter().filter(|display| display.owner.load(Relaxed) != 0);
    taken.map(|display| display.descriptor.load(Relaxed))
}

fn is_display(descriptor: c_int) -> bool {
    displays().any(|known| known == descriptor)
}

/// Whether a wait for this descriptor is one for a display. An `epoll` may have been closed since, and its number used again.
fn is_still_display(descriptor: c_int) -> bool {
    const EEXIST: c_int = 17;
    let is_it = |display: &&Display| {
        display.descriptor.load(Relaxed) == descriptor && display.owner.load(Relaxed) != 0
    };
    let Some(display) = DISPLAYS.iter().find(is_it) else { return false };
    let control = |operation: c_int| {
        let (member, no_events) = (display.member.load(Relaxed) as usize, [0_u64; 2]);
        let arguments =
            [descriptor as usize, operation as usize, member, no_events.as_ptr() as usize, 0, 0];
        // SAFETY: the event is valid. It asks for nothing, so the app is not woken by it.
        unsafe { call_next(Next::EpollCtl, arguments) }
    };
    let has_member = || match control(EPOLL_CTL_ADD) {
        0 => {
            control(EPOLL_CTL_DEL);
            false
        }
        _ => loader::errno() == EEXIST,
    };
    let is_display = display.owner.load(Relaxed) != EPOLL || loader::keeping_errno(has_member);
    if !is_display {
        remove_displays(|_, known| known == descriptor);
    }
    is_display
}

fn add_display(owner: usize, descriptor: c_int, member: c_int) {
    let take = |place: &&Display| place.owner.compare_exchange(0, owner, Relaxed, Relaxed).is_ok();
    if descriptor >= 0 && !is_display(descriptor) {
        DISPLAYS.iter().find(take).inspect(|place| {
            place.member.store(member, Relaxed);
            place.descriptor.store(descriptor, Relaxed);
        });
    }
}

fn remove_displays(is_gone: impl Fn(usize, c_int) -> bool) {
    for display in &DISPLAYS {
        if is_gone(display.owner.load(Relaxed), display.descriptor.load(Relaxed)) {
            display.descriptor.store(-1, Relaxed);
            display.owner.store(0, Relaxed);
        }
    }
}

fn tell(listener: usize, step: WaitStep, timeout_ms: c_int) -> c_int {
    loader::keeping_errno(|| wait_step::tell(listener, step, timeout_ms as isize))
}

/// Makes a call that the hooks are told of, before and after.
pub fn between<T>([before, after]: [WaitStep; 2], call: impl FnOnce() -> T) -> T {
    let listeners = loader::wait_listeners();
    let answers = listeners.map(|listener| tell(listener, before, FOREVER));
    let result = call();
    for (listener, _) in listeners.into_iter().zip(answers).filter(|(_, answer)| *answer != 0) {
        tell(listener, after, 0);
    }
    result
}

/// Makes a call of a window system's or of a toolkit's. `first` is its first argument.
pub fn call_for_events(function: Function, first: usize, call: impl FnOnce() -> usize) -> usize {
    match function {
        Function::DisplayDescriptor => {
            let descriptor = call();
            add_display(first, descriptor as c_int, -1);
            descriptor
        }
        Function::Disconnect => {
            remove_displays(|owner, _| owner == first);
            loader::tell_all(WaitStep::Disconnect, first as _);
            call()
        }
        Function::WaitForEvent => between([WaitStep::Begin, WaitStep::WokenByDisplay], call),
        Function::RunEventLoop | Function::DispatchWayland => {
            LOOP_OWNER.store(first, Relaxed);
            between([WaitStep::EnterLoop, WaitStep::LeaveLoop], call)
        }
        Function::AddListener => {
            // Once it has its listener, another thread may destroy it.
            frame_callbacks::note_listener(first, is_connection);
            call()
        }
        Function::DestroyProxy => {
            frame_callbacks::note_destruction(first);
            call()
        }
        Function::WaitForWork => between([WaitStep::Park, WaitStep::Unpark], call),
        Function::LibraryPresent => between([WaitStep::EnterPresent, WaitStep::LeavePresent], call),
        _ => call(),
    }
}

/// Makes a poll. `has_display` says whether it includes a display, or with `true` whether that is ready.
/// The app's memory is read only for a thread that presents.
#[inline(always)]
fn polled(
    function: Next,
    arguments: [usize; 6],
    timeout_ms: impl Fn() -> c_int,
    has_display: impl Fn(bool) -> bool,
) -> c_int {
    // SAFETY: the app's own arguments go down.
    let call = || unsafe { call_next(function, arguments) };
    let listeners = loader::wait_listeners();
    if listeners == [0; 2] {
        return call();
    }
    let answers = listeners.map(|listener| {
        let answer = tell(listener, WaitStep::Ask, 0);
        let counts =
            answer != 0 && timeout_ms() != 0 && (answer == IN_EVENT_LOOP || has_display(false));
        if counts && tell(listener, WaitStep::Begin, timeout_ms()) != 0 { answer } else { 0 }
    });
    let ready_count = call();
    for (listener, answer) in listeners.into_iter().zip(answers).filter(|(_, answer)| *answer != 0)
    {
        let step = match ready_count {
            0 => WaitStep::TimedOut,
            1.. if answer == IN_EVENT_LOOP || has_display(true) => WaitStep::WokenByDisplay,
            _ => WaitStep::Woken,
        };
        tell(listener, step, 0);
    }
    ready_count
}

#[repr(C)]
struct PollEntry {
    descriptor: c_int,
    wanted: i16,
    ready: i16,
}

fn poll_has_display(entries: usize, count: usize, must_be_ready: bool) -> bool {
    const POLLIN: i16 = 1;
    // SAFETY: the app has passed so many entries.
    let entries = (entries != 0)
        .then(|| unsafe { slice::from_raw_parts(entries as *const PollEntry, count) });
    entries.into_iter().flatten().any(|entry| {
        (if must_be_ready { entry.ready } else { entry.wanted }) & POLLIN != 0
            && is_still_display(entry.descriptor)
    })
}

/// After the call, the set has only the descriptors that are ready.
fn set_has_display(count: usize, set: usize) -> bool {
    let mut in_range = displays().filter(|descriptor| (0..count as c_int).contains(descriptor));
    // SAFETY: the app has passed a set with a bit for each descriptor below `count`.
    set != 0
        && in_range.any(|descriptor| unsafe {
            *(set as *const u64).add(descriptor as usize / 64) >> (descriptor % 64) & 1 != 0
        } && is_still_display(descriptor))
}

/// Of a `timespec` or a `timeval`, rounded up.
fn millis_of(time: usize, parts_per_ms: u64) -> c_int {
    // SAFETY: the app has passed null, or a time of two words.
    let time = unsafe { (time as *const [u64; 2]).as_ref() };
    time.map_or(FOREVER, |[seconds, parts]| {
        let ms = seconds.saturating_mul(1000).saturating_add(parts.div_ceil(parts_per_ms));
        ms.try_into().unwrap_or(FOREVER)
    })
}

const NS_PER_MS: u64 = 1_000_000;
const US_PER_MS: u64 = 1000;

macro_rules! exports {
    ($(fn $name:ident($($argument:ident),*) $body:block)*) => {$(
        #[cfg_attr(feature = "export", unsafe(no_mangle))]
        unsafe extern "C" fn $name($($argument: usize),*) -> c_int $body
    )*};
}

exports! {
    fn poll(entries, count, timeout) {
        let arguments = [entries, count, timeout, 0, 0, 0];
        polled(Next::Poll, arguments, || timeout as _, |ready| poll_has_display(entries, count, ready))
    }
    fn __poll_chk(entries, count, timeout, bytes) {
        let arguments = [entries, count, timeout, bytes, 0, 0];
        polled(Next::CheckedPoll, arguments, || timeout as _, |ready| poll_has_display(entries, count, ready))
    }
    fn ppoll(entries, count, timeout, signals) {
        let (arguments, timeout_ms) = ([entries, count, timeout, signals, 0, 0], || millis_of(timeout, NS_PER_MS));
        polled(Next::Ppoll, arguments, timeout_ms, |ready| poll_has_display(entries, count, ready))
    }
    fn __ppoll_chk(entries, count, timeout, signals, bytes) {
        let (arguments, timeout_ms) = ([entries, count, timeout, signals, bytes, 0], || millis_of(timeout, NS_PER_MS));
        polled(Next::CheckedPpoll, arguments, timeout_ms, |ready| poll_has_display(entries, count, ready))
    }
    fn select(count, read, write, error, timeout) {
        let arguments = [count, read, write, error, timeout, 0];
        polled(Next::Select, arguments, || millis_of(timeout, US_PER_MS), |_| set_has_display(count, read))
    }
    fn pselect(count, read, write, error, timeout, signals) {
        let arguments = [count, read, write, error, timeout, signals];
        polled(Next::Pselect, arguments, || millis_of(timeout, NS_PER_MS), |_| set_has_display(count, read))
    }
    fn epoll_wait(epoll, events, count, timeout) {
        let arguments = [epoll, events, count, timeout, 0, 0];
        polled(Next::EpollWait, arguments, || timeout as _, |ready| !ready && is_still_display(epoll as _))
    }
    fn epoll_pwait(epoll, events, count, timeout, signals) {
        let arguments = [epoll, events, count, timeout, signals, 0];
        polled(Next::EpollPwait, arguments, || timeout as _, |ready| !ready && is_still_display(epoll as _))
    }
    fn epoll_ctl(epoll, operation, descriptor, event) {
        match operation as c_int {
            _ if !is_display(descriptor as _) => {}
            EPOLL_CTL_DEL => remove_displays(|owner, known| (owner, known) == (EPOLL, epoll as _)),
            _ => add_display(EPOLL, epoll as _, descriptor as _),
        }
        // SAFETY: the app's own arguments go down.
        unsafe { call_next(Next::EpollCtl, [epoll, operation, descriptor, event, 0, 0]) }
    }
}

extern "C" fn poll_in_library(entries: usize, count: usize, timeout: usize) -> c_int {
    polled(Next::Poll, [entries, count, timeout, 0, 0, 0], || timeout as _, |_| false)
}

extern "C" fn ppoll_in_library(
    entries: usize,
    count: usize,
    timeout: usize,
    signals: usize,
) -> c_int {
    let arguments = [entries, count, timeout, signals, 0, 0];
    polled(Next::Ppoll, arguments, || millis_of(timeout, NS_PER_MS), |_| false)
}

/// What libxcb or libwayland is to call in the place of the function with this name.
pub fn poll_for_library(name: &[u8], has_event_loop: bool) -> Option<usize> {
    let next = loader::next(Next::Poll)?;
    match (name, has_event_loop) {
        (b"poll", true) => Some(poll_in_library as *const () as usize),
        (b"ppoll", true) => Some(ppoll_in_library as *const () as usize),
        (b"poll", false) => Some(next),
        _ => None,
    }
}
