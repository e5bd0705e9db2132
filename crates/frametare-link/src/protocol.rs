//! What an app and its recorder share: the messages, the sockets and rings that carry them, and the clocks.
//!
//! The recorder's end of the link, in `frametare-record`, is built on this. Apps do not need it.

pub use crate::{
    encoding::{append, read_greeting, read_message},
    os::{pid_namespace, since_boot, thread_cpu_time},
    ring::{
        Arena, Damaged, ENDING_EXEC, ENDING_SIGNAL, KEY_COUNT, Key, MAX_PICTURE_BYTES, Mapping,
        Panel, Placement, PresentingThread, RING_COUNT, RINGS_VARIABLE, Ring, RingReader, WindowId,
        ring_state,
    },
    socket::{Listener, Stream, accept, address_for_stacks, address_of_app, connect, listen},
    wire::{
        AppTime, CALLER_SEPARATOR, ColorSpace, FrameValue, MAX_CALL_STACKS, Message, Name,
        Obstacle, Outcome, PROGRAM_ID, PixelFormat, PixelLayout, Purpose, STACKS_VARIABLE,
        ThreadTimes, Wake, X11Present, ZoneRun, cut, name,
    },
};
