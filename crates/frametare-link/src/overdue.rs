//! Tells `record --stacks` when a frame is overdue, without waking it for frames that are on time.
//!
//! Each presenting thread has a timer, which it sets again at each present. It passes that timer to
//! the recorder once, over a socket of its own. The timer is readable for as long as a frame is overdue.
//! The hooks have no timer, and put the deadline in their ring.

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

use rustix::{
    net::{self, SendAncillaryBuffer, SendAncillaryMessage, SendFlags},
    time::{self, Itimerspec, TimerfdClockId, TimerfdFlags, TimerfdTimerFlags},
};

use crate::{
    os,
    pace::Pace,
    socket::{self, Stream},
    state::lock,
    wire::AppTime,
};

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

/// Sets this thread's timer.
#[inline]
pub(crate) fn presented(instant: Instant, at: AppTime) {
    let recorder = RECORDER_NUMBER.load(Relaxed);
    if recorder != 0 && instant.elapsed() < MAX_SEND_DELAY {
        set_timer(recorder, at);
    }
}

struct Watch {
    recorder: u32,
    /// `None` if it could not be made or sent.
    timer: Option<OwnedFd>,
    pace: Pace,
}

fn set_timer(recorder: u32, at: AppTime) {
    thread_local! {
        static WATCH: RefCell<Option<Watch>> = const { RefCell::new(None) };
    }
    _ = WATCH.try_with(|watch| match &mut *watch.try_borrow_mut().ok()? {
        Some(watch) if watch.recorder == recorder => watch.set(at),
        other => {
            // If another thread has the socket, the next frame tries again.
            let timer = send_timer(RECORDER.try_lock().ok()?.as_ref()?);
            *other = Some(Watch { recorder, timer, pace: Pace::new(at) });
            None
        }
    });
}

impl Watch {
    fn set(&mut self, at: AppTime) -> Option<()> {
        self.pace.add(at);
        let it_value = self.pace.new_allowed_time()?.try_into().ok()?;
        let once = Itimerspec { it_interval: Default::default(), it_value };
        time::timerfd_settime(self.timer.as_ref()?, TimerfdTimerFlags::empty(), &once)
            .ok()
            .map(drop)
    }
}

/// Sends the process's id, the thread's, and a 0, each as a `u64`, with the timer.
fn send_timer(Stream::UdSocket(socket): &Stream) -> Option<OwnedFd> {
    let timer = time::timerfd_create(
        TimerfdClockId::Monotonic,
        TimerfdFlags::CLOEXEC | TimerfdFlags::NONBLOCK,
    )
    .ok()?;
    let words = [process::id().into(), os::thread_id().into(), 0].map(u64::to_le_bytes);
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
    let descriptors = [timer.as_fd()];
    let mut control = SendAncillaryBuffer::new(&mut space);
    control.push(SendAncillaryMessage::ScmRights(&descriptors));
    let flags = SendFlags::DONTWAIT | SendFlags::NOSIGNAL;
    net::sendmsg(socket.inner(), &[IoSlice::new(words.as_flattened())], &mut control, flags)
        .ok()?;
    Some(timer)
}
