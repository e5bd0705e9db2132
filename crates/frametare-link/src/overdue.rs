//! Tells `record --stacks` when a frame is overdue, without waking it for frames that are on time.
//!
//! Each presenting thread has a timer, which it sets again at each present. It passes that timer to
//! the recorder once, over a socket of its own. The timer is readable for as long as a frame is overdue.

use std::{
    cell::RefCell,
    io::IoSlice,
    mem::MaybeUninit,
    os::fd::{AsFd, OwnedFd},
    process,
    sync::{
        Mutex,
        atomic::{AtomicU32, Ordering::Relaxed},
    },
    time::{Duration, Instant},
};

use frametare_core::stats;
use rustix::{
    net::{self, SendAncillaryBuffer, SendAncillaryMessage, SendFlags},
    time::{self, Itimerspec, TimerfdClockId, TimerfdFlags, TimerfdTimerFlags},
};

use crate::{
    socket::{self, Stream},
    state::lock,
};

/// A frame is overdue after a quarter more than the usual time, and at least this much more.
const MIN_MARGIN: Duration = Duration::from_millis(3);
/// The usual time is the fourth longest of the last 16. That passes over hitches, and over the
/// short times between the presents of several windows.
const KEPT_TIMES: usize = 16;
const USUAL_PERCENTILE: usize = 76;
/// Setting a timer is a system call. At thousands of frames a second it is set only this often, so a
/// frame can be overdue this much early.
const MIN_SET_INTERVAL: Duration = Duration::from_micros(500);
/// A frame that is sent later than this says nothing of what the thread does now.
const MAX_SEND_DELAY: Duration = Duration::from_millis(2);

static RECORDER: Mutex<Option<Stream>> = Mutex::new(None);
/// Counts the recorders that have asked for stacks. It is 0 while none does.
static RECORDER_NUMBER: AtomicU32 = AtomicU32::new(0);

/// Runs `serve`. Meanwhile threads set their timers, if the recorder at `link_address` wants stacks.
pub(crate) fn while_serving<T>(link_address: &str, serve: impl FnOnce() -> T) -> T {
    static COUNT: AtomicU32 = AtomicU32::new(0);
    if let Ok(stream) = socket::connect(&socket::address_for_stacks(link_address)) {
        *lock(&RECORDER) = Some(stream);
        RECORDER_NUMBER.store(COUNT.fetch_add(1, Relaxed) + 1, Relaxed);
    }
    let result = serve();
    RECORDER_NUMBER.store(0, Relaxed);
    *lock(&RECORDER) = None;
    result
}

/// Sets this thread's timer. `flag_address` gives that of the thread's "in a graphics call", or 0.
#[inline]
pub(crate) fn presented(at: Instant, flag_address: impl FnOnce() -> u64) {
    let recorder = RECORDER_NUMBER.load(Relaxed);
    if recorder != 0 && at.elapsed() < MAX_SEND_DELAY {
        set_timer(recorder, at, flag_address());
    }
}

struct Watch {
    recorder: u32,
    /// `None` if it could not be made or sent.
    timer: Option<OwnedFd>,
    last_present: Instant,
    set_at: Option<Instant>,
    times: [Duration; KEPT_TIMES],
    frames: usize,
}

fn set_timer(recorder: u32, at: Instant, flag_address: u64) {
    thread_local! {
        static WATCH: RefCell<Option<Watch>> = const { RefCell::new(None) };
    }
    _ = WATCH.try_with(|watch| match &mut *watch.try_borrow_mut().ok()? {
        Some(watch) if watch.recorder == recorder => watch.set(at),
        other => {
            // If another thread has the socket, the next frame tries again.
            let timer = send_timer(RECORDER.try_lock().ok()?.as_ref()?, flag_address);
            *other = Some(Watch {
                recorder,
                timer,
                last_present: at,
                set_at: None,
                times: Default::default(),
                frames: 0,
            });
            None
        }
    });
}

impl Watch {
    fn set(&mut self, at: Instant) -> Option<()> {
        let time = at.saturating_duration_since(std::mem::replace(&mut self.last_present, at));
        self.times[self.frames % KEPT_TIMES] = time;
        self.frames += 1;
        if self.set_at.is_some_and(|set_at| at < set_at + MIN_SET_INTERVAL) {
            return None;
        }
        self.set_at = Some(at);
        let known = self.frames.min(KEPT_TIMES);
        let mut times = self.times;
        let usual = stats::percentile(&mut times[..known], USUAL_PERCENTILE)?;
        let it_value = (usual + MIN_MARGIN.max(usual / 4)).try_into().ok()?;
        let once = Itimerspec { it_interval: Default::default(), it_value };
        time::timerfd_settime(self.timer.as_ref()?, TimerfdTimerFlags::empty(), &once)
            .ok()
            .map(drop)
    }
}

/// Sends the process's id, the thread's, and `flag_address`, each as a `u64`, with the timer.
fn send_timer(Stream::UdSocket(socket): &Stream, flag_address: u64) -> Option<OwnedFd> {
    let timer = time::timerfd_create(
        TimerfdClockId::Monotonic,
        TimerfdFlags::CLOEXEC | TimerfdFlags::NONBLOCK,
    )
    .ok()?;
    let thread = rustix::thread::gettid().as_raw_nonzero().get() as u64;
    let words = [process::id().into(), thread, flag_address].map(u64::to_le_bytes);
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
    let descriptors = [timer.as_fd()];
    let mut control = SendAncillaryBuffer::new(&mut space);
    control.push(SendAncillaryMessage::ScmRights(&descriptors));
    let flags = SendFlags::DONTWAIT | SendFlags::NOSIGNAL;
    net::sendmsg(socket.inner(), &[IoSlice::new(words.as_flattened())], &mut control, flags)
        .ok()?;
    Some(timer)
}
