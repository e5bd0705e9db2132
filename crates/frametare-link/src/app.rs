//! What an app calls.

use std::{
    future,
    sync::atomic::Ordering::Relaxed,
    task::Poll,
    time::{Duration, Instant},
};

use frametare_core::{FrameField, Unit};

use crate::{
    clock_pair, idle,
    sender::{self, Channel},
    state::{MEMORY_HOOKS, QUEUE_LENGTH},
    wire::{self, FrameValue, Message, VALUES_IN_A_MESSAGE, ns},
};

/// One present, with as much as the app knows about it.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Frame {
    /// When it was presented.
    pub presented: Instant,
    /// When it was first asked for. With this, idle time before the frame does not count as frame time.
    pub requested: Option<Instant>,
    /// The CPU time in the app's draw.
    pub draw: Option<Duration>,
    /// The time that a frame may take. Without it, idle time is a wait of over 16,666,667 ns.
    pub budget: Option<Duration>,
    /// Whether to store it and leave it out of the figures.
    pub warm_up: bool,
}

impl Frame {
    /// A frame of which only the time of its present is known.
    pub fn presented_at(presented: Instant) -> Self {
        Self { presented, requested: None, draw: None, budget: None, warm_up: false }
    }
}

/// Sets how many records can wait to be sent, from 256 to 65,536. It is 4,096 otherwise, at 288 bytes
/// each. Call it before any other function of this crate.
pub fn set_queue_length(records: usize) {
    QUEUE_LENGTH.store(records.clamp(256, 65_536), Relaxed);
}

/// Whether a recorder is listening. Use it to skip work that only feeds the link.
#[inline]
pub fn is_recording() -> bool {
    sender::channel().is_some()
}

/// Waits until a recorder is listening. It needs no runtime and no polling.
pub async fn recording_starts() {
    future::poll_fn(|context| {
        sender::wake_on_attach(context.waker());
        if is_recording() { Poll::Ready(()) } else { Poll::Pending }
    })
    .await;
}

/// Says that this process will send its own frames, so that the recorder takes none from its hooks.
/// A first frame says so too, so this is only for an app that holds its frames back for a while.
pub fn announce_frames() {
    send(|channel| {
        let (now, since_boot_ns) = clock_pair::now();
        Message::FramesFollow { app: channel.time_of(now), since_boot_ns }
    });
}

/// Sends a frame that the app has just presented, in the stream named `frames`.
#[inline]
pub fn frame() {
    if is_recording() {
        frame_of("frames", Frame::presented_at(Instant::now()));
    }
}

/// Sends a frame of the window or swapchain that the app calls `stream`.
#[inline]
pub fn frame_of(stream: &str, frame: Frame) {
    send(|channel| {
        let at = channel.time_of(frame.presented);
        let requested = frame.requested.map(|requested| channel.time_of(requested));
        if let Some(idle) = idle::end_by_frame(requested.unwrap_or(at)) {
            channel.push(idle);
        }
        #[cfg(target_os = "linux")]
        crate::overdue::presented(frame.presented, at);
        Message::Frame {
            stream: wire::name(stream),
            at,
            requested,
            draw_ns: frame.draw.map(ns),
            budget_ns: frame.budget.map(ns),
            warm_up: frame.warm_up,
            thread: Some(idle::this_thread()),
        }
    });
}

/// [`frame_of`], with further values such as [`GPU_TIME`](frametare_core::frame_field::GPU_TIME).
pub fn frame_with_values(stream: &str, frame: Frame, values: &[(&FrameField, f64)]) {
    for chunk in values.chunks(VALUES_IN_A_MESSAGE) {
        send(|channel| Message::FrameValues {
            frame: channel.time_of(frame.presented),
            values: std::array::from_fn(|index| {
                let (field, value) = *chunk.get(index)?;
                Some(FrameValue { name: wire::cut(&field.name), unit: field.unit, value })
            }),
        });
    }
    frame_of(stream, frame);
}

/// Says that this thread has nothing to draw in any of its windows, and is about to wait for input.
///
/// The time until [`idle_end`] is then no freeze, and no part of a frame. It counts only for the streams whose frames this thread sends.
/// A frame ends the idle time too, and then has no frame time unless it has [`Frame::requested`].
pub fn idle_begin() {
    idle::begin(sender::channel().map(|channel| channel.time_of(Instant::now())));
}

/// Says that the wait is over. From a thread that neither sends frames nor waits, it ends the wait of every thread.
pub fn idle_end() {
    let channel = sender::channel();
    idle::end(channel.map(|channel| channel.time_of(Instant::now())), |idle| {
        channel.inspect(|channel| channel.push(idle));
    });
}

/// Sends the current value of a plain number.
#[inline]
pub fn gauge(name: &str, value: f64) {
    gauge_in(name, Unit::Number, value);
}

/// Sends the current value of something that has a unit.
#[inline]
pub fn gauge_in(name: &str, unit: Unit, value: f64) {
    send(|channel| Message::Gauge {
        name: wire::name(name),
        unit,
        at: channel.time_of(Instant::now()),
        value,
    });
}

/// Names this moment, such as "scroll starts". `--from` and `--to` take such names.
#[inline]
pub fn marker(name: &str) {
    send(|channel| {
        MEMORY_HOOKS.get().inspect(|hooks| (hooks.before_marker)());
        Message::Marker { name: wire::name(name), at: channel.time_of(Instant::now()) }
    });
}

/// Says that `count` records were lost before they got to the link. The recording shows the loss,
/// and takes no frame time across it.
pub fn dropped(count: u64) {
    if let Some(channel) = sender::channel() {
        channel.count_dropped(count, frametare_core::RecordKinds::all());
    }
}

/// Waits until the queue has been sent, or for 200 ms. A normal exit does this by itself; call it
/// before an end that runs no exit handlers.
pub fn flush() {
    if let Some(Channel::Socket(outbox)) = sender::channel() {
        outbox.flush();
    }
}

#[inline]
pub(crate) fn send(message: impl FnOnce(Channel) -> Message) {
    if let Some(channel) = sender::channel() {
        channel.push(message(channel));
    }
}
