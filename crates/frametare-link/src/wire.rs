//! The messages that an app sends.
//!
//! Apps that are already deployed send these, so no message ever changes: `encoding/pinned.rs`
//! pins the bytes of each. A new message goes after the last numbered one, and a recorder skips those it does not know.
#![allow(missing_docs, reason = "only the hidden `protocol` module exports the messages")]

mod overlay;

use std::time::{Duration, Instant};

use arrayvec::ArrayString;
use frametare_core::{Occasion, Phase, RecordKinds, Unit};
use serde::{Deserialize, Serialize};

pub use self::overlay::{ColorSpace, Obstacle, PixelFormat, PixelLayout};

/// The longest name of a stream, gauge or marker. A longer one is cut, and ends in `…`.
pub const MAX_NAME_BYTES: usize = 200;

pub type Name = ArrayString<MAX_NAME_BYTES>;

/// The longest name of a frame's field. A longer one is cut, and ends in `…`.
pub const MAX_FIELD_NAME_BYTES: usize = 32;
/// As many as leave the message no larger than the others, whose size every place in the queue has.
pub(crate) const VALUES_IN_A_MESSAGE: usize = 5;

/// Deep enough to get through a library such as wgpu, to the app's own code.
pub(crate) const CALL_STACK_DEPTH: usize = 20;

/// Set for a command that is recorded with `--stacks`. Its hooks then send call stacks.
pub const STACKS_VARIABLE: &str = "FRAMETARE_STACKS";
/// In a group's site, comes before the number of a call stack. No description has it.
pub const CALLER_SEPARATOR: char = '\u{1f}';
/// Objects from further call stacks have no function.
pub const MAX_CALL_STACKS: usize = 4096;
/// The id of the module that is the program itself.
pub const PROGRAM_ID: u16 = 1;

/// The text of a cause.
pub type Words = ArrayString<140>;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct FrameValue {
    pub name: ArrayString<MAX_FIELD_NAME_BYTES>,
    pub unit: Unit,
    pub value: f64,
}

/// A thread's totals since its first present. Only hooks send them, and those are of the recorder's own build.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ThreadTimes {
    /// On Linux its id, as the process sees it.
    pub thread: u32,
    pub running_ns: u64,
    pub gpu_wait_ns: u64,
    pub compilation_ns: u64,
    /// In sleeps that are too long to be a way of waiting for another thread.
    pub slept_ns: u64,
    /// Running while it drew the overlay, which is in no other total.
    pub overlay_ns: u64,
    /// Those of the process's other threads.
    pub others_running_ns: u64,
    pub others_compilation_ns: u64,
    /// The recorder fills these in.
    pub core_wait_ns: Option<u64>,
    pub driver_busy_ns: Option<u64>,
    /// The mean of a software renderer's threads.
    pub drawing_ns: Option<u64>,
}

/// As many as leave the message no larger than the others.
pub(crate) const ZONES_IN_A_MESSAGE: usize = 16;

/// One run of a zone.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ZoneRun {
    /// That of a [`Message::ZoneName`]. With 0 it is no run.
    pub id: u16,
    /// From the end of the run before it, or from the message's time, to its own end.
    pub later_ns: u32,
    pub length_ns: u64,
}

/// Nanoseconds on the app's own `Instant` clock, from an origin of its choosing.
pub type AppTime = i64;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Message {
    /// One moment on both clocks. Frame times come from the app's, so a suspend is no slow frame.
    Clocks {
        app: AppTime,
        since_boot_ns: u64,
    },
    Frame {
        stream: Name,
        at: AppTime,
        requested: Option<AppTime>,
        draw_ns: Option<u64>,
        budget_ns: Option<u64>,
        warm_up: bool,
        /// The link's number for the thread that sent it. It follows the other fields, so a recorder may ignore it.
        #[serde(skip)]
        thread: Option<u32>,
    },
    Gauge {
        name: Name,
        unit: Unit,
        at: AppTime,
        value: f64,
    },
    Marker {
        name: Name,
        at: AppTime,
    },
    /// So many records were lost between the messages before and after this one.
    Dropped(u64),
    /// The app is exiting, and has sent everything.
    Goodbye,
    /// A group of the census with this id, which follows its groups.
    Group {
        census: u32,
        kind: ArrayString<32>,
        label: ArrayString<100>,
        file: ArrayString<100>,
        line: u32,
        count: u64,
        bytes: u64,
    },
    Census {
        census: u32,
        ledger: Name,
        occasion: Occasion,
        at: AppTime,
        listed: u8,
        count: u64,
        bytes: u64,
    },
    /// It comes after its frame and before that frame's breakdown. The times are
    /// its own, when it began before the present, and its length.
    View {
        frame: AppTime,
        name: Name,
        phase: Phase,
        times_ns: [u64; 3],
    },
    /// The times are drawn, waited, draw, layout, prepaint, paint and present.
    Breakdown {
        frame: AppTime,
        times_ns: [u64; 7],
        invalidations: u64,
        input_to_present_ns: Option<u64>,
        late: Option<(u64, Words)>,
    },
    Stall {
        at: AppTime,
        length_ns: u64,
        source: Words,
    },
    StallWatch {
        at: AppTime,
        threshold_ns: u64,
    },
    /// This process is a fork, whose GPU memory the hooks do not record.
    Forked,
    /// Further values of the frame with this time of present, which follows.
    FrameValues {
        frame: AppTime,
        values: [Option<FrameValue>; VALUES_IN_A_MESSAGE],
    },
    /// This connection is that of frametare's hooks, and not the app's own. It comes first.
    Hooks(Purpose),
    /// A frame that hooks saw, with the totals of the thread that presented it.
    SplitFrame {
        /// Hooks name their streams briefly, which leaves room for the times.
        stream: ArrayString<128>,
        at: AppTime,
        times: ThreadTimes,
    },
    /// What draws the streams whose first frames follow.
    Renderer {
        name: Name,
        is_software: bool,
    },
    /// A program or library, for the call stacks that follow. The program has [`PROGRAM_ID`].
    Module {
        id: u16,
        path: ArrayString<256>,
    },
    /// Where GPU objects were made: return addresses, each as a module's id and an address in its file. An id of 0 is no frame.
    CallStack {
        id: u32,
        frames: [(u16, u32); CALL_STACK_DEPTH],
    },
    /// The hooks see this process's waits for events.
    WaitsSeen,
    /// A thread has waited for events. `times` are its totals at the end.
    EventWait {
        thread: u32,
        from: AppTime,
        to: AppTime,
        timeout_ms: Option<u32>,
        wake: Wake,
        times: Option<ThreadTimes>,
    },
    /// A presenting thread begins or ceases to wait for the main thread to give it work.
    Parked {
        thread: u32,
        at: AppTime,
        is_parked: bool,
    },
    /// A stream's window has been destroyed.
    Closed {
        stream: Name,
        at: AppTime,
    },
    /// The compositor's answer to the last present has come, and late.
    DisplayReady {
        at: AppTime,
    },
    /// The name of a thread whose zones follow.
    Thread {
        id: u32,
        name: Name,
    },
    /// The name of a zone whose runs follow.
    ZoneName {
        id: u16,
        name: Name,
    },
    /// The zones that a thread has left, in that order.
    Zones {
        thread: u32,
        at: AppTime,
        runs: [ZoneRun; ZONES_IN_A_MESSAGE],
    },
    /// The call that presented the frame with this time, which follows. Its outcomes go by `id`.
    PresentCall {
        id: u32,
        frame: AppTime,
        called: AppTime,
        x11: Option<X11Present>,
    },
    /// It may come before its call's own message, or long after.
    Outcome {
        id: u32,
        outcome: Outcome,
    },
    /// A key press or a click: when it happened, and when it was read. `thread` took it from
    /// the display's library, and is `None` if that is not known.
    Input {
        at: AppTime,
        read: AppTime,
        thread: Option<u32>,
    },
    /// After an input, a presenting thread has looked for more events again and again, and drawn nothing.
    Polled {
        from: AppTime,
        to: AppTime,
    },
    /// A window that the overlay could be in. It is sent about once a second while the window presents.
    Surface {
        stream: Name,
        number: u32,
        size: [u32; 2],
        format: Result<PixelFormat, Obstacle>,
    },
    /// One of the overlay's keys, by its index, has gone down or up. The time is the display's.
    OverlayKey {
        index: u8,
        is_down: bool,
        time_ms: u32,
    },
    /// A thread, numbered as in `Frame`, says that it had nothing to draw. A time that goes on is sent again as it grows.
    Idle {
        thread: u32,
        from: AppTime,
        to: AppTime,
    },
    /// `Dropped`, with the kinds of record that may be among the lost. It is sent as `Dropped` and
    /// one more byte, which a recorder may ignore. Such variants stay last, so that they take no number.
    #[serde(skip)]
    DroppedOf(u64, RecordKinds),
    /// `Goodbye`, with an exit status other than 0. It is sent in the same way.
    #[serde(skip)]
    Failed(u8),
    /// `Clocks`, from an app that will send its own frames. It is sent in the same way.
    #[serde(skip)]
    FramesFollow {
        app: AppTime,
        since_boot_ns: u64,
    },
}

/// How an X server's Present extension knows a frame.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct X11Present {
    pub window: u32,
    pub serial: u32,
}

/// What became of a frame after its present call.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Outcome {
    GpuBusy { ns: u64 },
    GpuAfterPresent { ns: u64 },
    GpuAwaited { ns: u64 },
    Displayed { at: AppTime },
    Discarded,
}

/// What ended a wait for events.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Wake {
    Timeout,
    Display,
    Other,
}

/// Why frametare's hooks are in a process.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Purpose {
    /// Nobody asked for them. What goes wrong with them counts only against their own frames.
    Default,
    /// The user asked for them, for the app's memory.
    Requested,
    /// The user asked for them, and their frames count as the app's own.
    RequestedWithFrames,
}

impl Message {
    /// What a recording lacks if this message is lost.
    pub(crate) fn kinds(&self) -> RecordKinds {
        match self {
            Self::Frame { .. }
            | Self::SplitFrame { .. }
            | Self::FrameValues { .. }
            | Self::View { .. }
            | Self::WaitsSeen
            | Self::EventWait { .. }
            | Self::Idle { .. }
            | Self::Parked { .. }
            | Self::Closed { .. }
            | Self::DisplayReady { .. }
            | Self::PresentCall { .. }
            | Self::Outcome { .. }
            | Self::Input { .. }
            | Self::Polled { .. }
            | Self::Breakdown { .. } => RecordKinds::FRAMES,
            Self::Gauge { .. } => RecordKinds::GAUGES,
            Self::Marker { .. } => RecordKinds::MARKERS,
            Self::Group { .. } | Self::Census { .. } => RecordKinds::CENSUSES,
            Self::Stall { .. } | Self::StallWatch { .. } => RecordKinds::STALLS,
            Self::Thread { .. } | Self::ZoneName { .. } | Self::Zones { .. } => RecordKinds::ZONES,
            Self::Clocks { .. }
            | Self::Dropped(_)
            | Self::DroppedOf(..)
            | Self::Goodbye
            | Self::Failed(_)
            | Self::FramesFollow { .. }
            | Self::Hooks(_)
            | Self::Renderer { .. }
            | Self::Module { .. }
            | Self::CallStack { .. }
            | Self::Surface { .. }
            | Self::OverlayKey { .. }
            | Self::Forked => RecordKinds::empty(),
        }
    }
}

pub(crate) fn ns(duration: Duration) -> u64 {
    duration.as_nanos().try_into().unwrap_or(u64::MAX)
}

#[inline]
pub(crate) fn time_since(origin: Instant, instant: Instant) -> AppTime {
    let signed_ns = |time: Duration| time.as_nanos().try_into().unwrap_or(AppTime::MAX);
    instant.checked_duration_since(origin).map_or_else(|| -signed_ns(origin - instant), signed_ns)
}

pub fn name(text: &str) -> Name {
    cut(text)
}

pub fn cut<const BYTES: usize>(text: &str) -> ArrayString<BYTES> {
    ArrayString::from(text).unwrap_or_else(|_| {
        let mut cut = ArrayString::new();
        cut.push_str(&text[..text.floor_char_boundary(BYTES - '…'.len_utf8())]);
        cut.push('…');
        cut
    })
}

/// Keeps the end, which is what tells one path from another.
pub(crate) fn cut_start<const BYTES: usize>(text: &str) -> ArrayString<BYTES> {
    ArrayString::from(text).unwrap_or_else(|_| {
        let mut cut = ArrayString::new();
        cut.push('…');
        cut.push_str(&text[text.ceil_char_boundary(text.len() - (BYTES - '…'.len_utf8()))..]);
        cut
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_path_keeps_its_end() {
        assert_eq!(cut_start::<12>("/home/é/src/é.rs").as_str(), "…src/é.rs");
    }
}
