//! Why a frame was a hitch, from the parts of its time that grew.

use std::{sync::Arc, time::Duration};

use crate::{Cause, FrameField, frame_field, stats::median};

/// The fields that can explain a hitch. Some lie within others, so the more specific come first.
static PARTS: [(FrameField, Cause); PART_COUNT] = [
    (frame_field::COMPILATION, Cause::ShaderCompilation),
    (frame_field::CPU_TIME, Cause::Cpu),
    (frame_field::CORE_WAIT, Cause::NoFreeCore),
    (frame_field::GPU_WAIT, Cause::Gpu),
    (frame_field::BLOCKED, Cause::Blocked),
    (frame_field::GPU_TIME, Cause::Gpu),
    (frame_field::CPU_WAIT, Cause::Gpu),
];
const PART_COUNT: usize = 7;
const COMPILATION: usize = 0;
const CORE_WAIT: usize = 2;
const BLOCKED: usize = 4;
const GPU_TIME: usize = 5;
/// It is picked after the others, and explains no hitch.
const EVENT_WAIT: usize = PART_COUNT;

/// One frame's value for each field that can explain a hitch, in milliseconds, or NaN if it has none.
#[derive(Clone, Copy, Debug)]
pub struct FrameParts([f32; PART_COUNT + 1]);

impl FrameParts {
    /// The parts of a frame that has no further values.
    pub const UNKNOWN: Self = Self([f32::NAN; _]);

    /// The GPU's busy time in milliseconds, where the source has it.
    pub fn gpu_ms(&self) -> Option<f32> {
        self.time_ms(GPU_TIME)
    }

    /// The time in which the app was free to answer an event. `None` if it drew without a pause.
    pub(crate) fn event_wait_ns(&self) -> Option<u64> {
        (self.0[EVENT_WAIT] >= 0.0).then(|| (self.0[EVENT_WAIT] * 1e6) as u64)
    }

    /// The cause that explains at least half of `excess`, and the time that it usually takes.
    /// `around` includes this frame.
    pub(crate) fn cause(&self, around: &[Self], excess: Duration) -> Option<(Cause, Duration)> {
        PARTS.iter().enumerate().find_map(|(part, (_, cause))| {
            let own_ms = self.time_ms(part)?;
            let mut others_ms =
                Vec::from_iter(around.iter().filter_map(|frame| frame.time_ms(part)));
            let usual_ms = median(&mut others_ms)?;
            let usual = Duration::try_from_secs_f32(usual_ms / 1000.0).ok()?;
            (2.0 * (own_ms - usual_ms) >= excess.as_secs_f32() * 1000.0)
                .then(|| (cause.clone(), usual))
        })
    }

    fn time_ms(&self, part: usize) -> Option<f32> {
        // `max` passes NaN over.
        let time_ms = match part {
            COMPILATION => self.0[part].max(0.0),
            BLOCKED if self.0[part] >= 0.0 => {
                let explained_ms = self.0[CORE_WAIT].max(0.0) + self.0[EVENT_WAIT].max(0.0);
                (self.0[part] - explained_ms).max(0.0)
            }
            _ => self.0[part],
        };
        (time_ms >= 0.0).then_some(time_ms)
    }
}

/// Picks a frame's [`FrameParts`] out of its values.
#[derive(Clone, Debug, Default)]
pub struct PartPicker {
    /// By the field's number.
    parts: Vec<Option<usize>>,
    are_displayed_times: Vec<bool>,
}

impl PartPicker {
    /// A picker for a recording that has these fields.
    pub fn new(fields: &[Arc<FrameField>]) -> Self {
        let mut picker = Self::default();
        fields.iter().for_each(|field| picker.declare(field));
        picker
    }

    /// Adds the recording's next field.
    pub fn declare(&mut self, field: &FrameField) {
        let known = PARTS.iter().map(|(known, _)| known.key());
        let mut known = known.chain([frame_field::EVENT_WAIT.key()]);
        self.parts.push(known.position(|key| key == field.key()));
        self.are_displayed_times.push(field.is_displayed_time());
    }

    /// Whether the field with this number has times on screen.
    #[inline]
    pub fn is_displayed_time(&self, field: usize) -> bool {
        self.are_displayed_times.get(field) == Some(&true)
    }

    /// The parts among `values`, which go by their fields' numbers.
    #[inline]
    pub fn pick(&self, values: &[(usize, f64)]) -> FrameParts {
        let mut parts = FrameParts::UNKNOWN;
        for (field, value) in values {
            if let Some(Some(part)) = self.parts.get(*field) {
                parts.0[*part] = *value as f32;
            }
        }
        parts
    }
}
