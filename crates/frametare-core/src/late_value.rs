//! What is learned of a frame after it has been recorded, such as when the GPU finished it.

use crate::Frame;

/// A late value may be of one of so many frames, the latest of all streams. An earlier frame stays without it.
pub const MAX_LATE_FRAMES: usize = 8192;

/// One such value. `Field` is a [`FrameField`](crate::FrameField) in an event, and its number in a row.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum LateValue<Field = usize> {
    /// Whether the frame reached the screen.
    Displayed(bool),
    /// One of its further values.
    Value(Field, f64),
}

impl LateValue {
    /// Makes it part of its frame. It replaces an earlier late value of the same field.
    pub(crate) fn add_to(self, frame: &mut Frame, values: &mut Vec<(usize, f64)>) {
        match self {
            Self::Displayed(displayed) => frame.displayed = Some(displayed),
            Self::Value(field, value) => {
                values.retain(|(other, _)| *other != field);
                values.push((field, value));
            }
        }
    }
}
