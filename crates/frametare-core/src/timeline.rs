//! What a stream was doing at each moment. No other code decides what a time with no frames means.
//!
//! A [`TimelineBuilder`] notes the gaps between frames as they are read. What each gap was follows at
//! the end, from the rest of the recording: rests, stalls, losses, and how the processes ended.

mod builder;
mod gaps;
mod start_up;
mod stretches;

pub use self::{
    builder::{TimelineBuilder, rest_before},
    start_up::START_UP_FRAMES,
    stretches::{Activity, FREEZE, MIN_STALL, Stretch, Timeline, UnknownCause},
};
