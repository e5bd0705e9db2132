//! The values of a frame that decide whether it is a hitch, and why.

use std::{sync::Arc, time::Duration};

use crate::{FrameField, frame_field::*};

/// One of the times in [`FrameParts`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Part {
    Compilation,
    Running,
    CoreWait,
    GpuWait,
    Blocked,
    ThreadWait,
    DriverWait,
    Script,
    Layout,
    Gpu,
    GpuAfterPresent,
    GpuAwaited,
    SoftwareWait,
    InPresent,
    GameThread,
    RenderThread,
    EventWait,
    PollDelay,
    Displayed,
}

const PART_COUNT: usize = Part::Displayed as usize + 1;

/// A time that a person waits for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Latency {
    /// [`UNTIL_DISPLAYED`].
    UntilDisplayed,
    /// [`INPUT_TO_FRAME`].
    InputToFrame,
    /// [`INPUT_TO_DISPLAY`].
    InputToDisplay,
}

/// What a field's values are for.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Role {
    Time(Part),
    VsyncInterval,
    Latency(Latency),
    LogLine,
    LogTime,
}

static ROLES: [(FrameField, Role); PART_COUNT + 6] = [
    (COMPILATION, Role::Time(Part::Compilation)),
    (CPU_TIME, Role::Time(Part::Running)),
    (CORE_WAIT, Role::Time(Part::CoreWait)),
    (GPU_WAIT, Role::Time(Part::GpuWait)),
    (BLOCKED, Role::Time(Part::Blocked)),
    (THREAD_WAIT, Role::Time(Part::ThreadWait)),
    (DRIVER_WAIT, Role::Time(Part::DriverWait)),
    (SCRIPT_TIME, Role::Time(Part::Script)),
    (LAYOUT_TIME, Role::Time(Part::Layout)),
    (GPU_TIME, Role::Time(Part::Gpu)),
    (GPU_AFTER_PRESENT, Role::Time(Part::GpuAfterPresent)),
    (SOFTWARE_WAIT, Role::Time(Part::SoftwareWait)),
    (GPU_AWAITED, Role::Time(Part::GpuAwaited)),
    (CPU_WAIT, Role::Time(Part::InPresent)),
    (GAME_THREAD_TIME, Role::Time(Part::GameThread)),
    (RENDER_THREAD_TIME, Role::Time(Part::RenderThread)),
    (EVENT_WAIT, Role::Time(Part::EventWait)),
    (POLL_DELAY, Role::Time(Part::PollDelay)),
    (DISPLAYED_TIME, Role::Time(Part::Displayed)),
    (VSYNC_INTERVAL, Role::VsyncInterval),
    (UNTIL_DISPLAYED, Role::Latency(Latency::UntilDisplayed)),
    (INPUT_TO_FRAME, Role::Latency(Latency::InputToFrame)),
    (INPUT_TO_DISPLAY, Role::Latency(Latency::InputToDisplay)),
    (LOG_LINE, Role::LogLine),
    (LOG_TIME_S, Role::LogTime),
];

/// Where a frame is in the log that it was read from.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct LogPlace {
    /// The number of its line, from 1.
    pub line: Option<u32>,
    /// Its timestamp.
    pub time_s: Option<f64>,
}

/// The presenting thread's time in a frame, in milliseconds. The first four parts add up to the frame's time.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct TimeSplit {
    /// Running, outside the calls that wait for the GPU.
    pub running_ms: f32,
    /// In the calls that wait for the GPU or the display.
    pub gpu_wait_ms: f32,
    /// Waiting for something else.
    pub blocked_ms: f32,
    /// Ready to run, with no core. `None` where that is not read.
    pub core_wait_ms: Option<f32>,
    /// The part of `blocked_ms` in which other threads ran.
    pub thread_wait_ms: f32,
    /// The part of `gpu_wait_ms` in which the driver's threads worked.
    pub driver_wait_ms: f32,
}

/// One frame's value for each field that bears on hitches.
#[derive(Clone, Copy, Debug)]
pub struct FrameParts {
    /// NaN where it has none.
    times_ms: [f32; PART_COUNT],
    /// 0 if it has none.
    log_line: u32,
    log_time_s: f64,
}

impl FrameParts {
    /// The parts of a frame that has no further values.
    pub const UNKNOWN: Self = Self { times_ms: [f32::NAN; _], log_line: 0, log_time_s: f64::NAN };

    /// The GPU's busy time in milliseconds, where the source has it.
    pub fn gpu_ms(&self) -> Option<f32> {
        self.time_ms(Part::Gpu)
    }

    /// The most that the app can have waited for the GPU's work on this frame. `None` without the GPU's timestamps.
    #[inline]
    pub fn gpu_work_ms(&self) -> Option<f32> {
        let timed_ms = self.gpu_ms().or(self.time_ms(Part::GpuAfterPresent))?;
        let further = [Part::GpuAwaited, Part::SoftwareWait]
            .into_iter()
            .filter_map(|part| self.time_ms(part));
        Some(timed_ms + further.sum::<f32>())
    }

    /// `None` unless the hooks have split the frame's time.
    #[inline]
    pub fn split(&self) -> Option<TimeSplit> {
        let (running_ms, in_calls_ms) =
            (self.time_ms(Part::Running)?, self.time_ms(Part::GpuWait)?);
        let off_core_ms = Some(self.times_ms[Part::Blocked as usize]).filter(|ms| *ms >= 0.0)?;
        let core_wait_ms = self.time_ms(Part::CoreWait).map(|ms| ms.min(off_core_ms + in_calls_ms));
        let rest_ms = off_core_ms - core_wait_ms.unwrap_or(0.0);
        let (blocked_ms, gpu_wait_ms) =
            (rest_ms.max(0.0), (in_calls_ms + rest_ms.min(0.0)).max(0.0));
        Some(TimeSplit {
            running_ms,
            gpu_wait_ms,
            blocked_ms,
            core_wait_ms,
            thread_wait_ms: self.time_ms(Part::ThreadWait)?.min(blocked_ms),
            driver_wait_ms: self.time_ms(Part::DriverWait)?.min(gpu_wait_ms),
        })
    }

    /// The time for which the recorder itself may have held the frame up.
    #[inline]
    pub fn poll_delay(&self) -> Duration {
        self.time(Part::PollDelay).unwrap_or_default()
    }

    #[inline]
    pub(crate) fn time(&self, part: Part) -> Option<Duration> {
        self.time_ms(part).map(|ms| duration_of(ms.into()))
    }

    #[inline]
    pub(crate) fn time_ms(&self, part: Part) -> Option<f32> {
        // `max` passes NaN over.
        let or_zero = |part: Part| self.times_ms[part as usize].max(0.0);
        let time_ms = match (part, self.times_ms[part as usize]) {
            (Part::Compilation | Part::ThreadWait | Part::DriverWait, _) => or_zero(part),
            (Part::Blocked, ms @ 0.0..) => {
                (ms - (or_zero(Part::CoreWait) + or_zero(Part::EventWait))).max(0.0)
            }
            (_, ms) => ms,
        };
        (time_ms >= 0.0).then_some(time_ms)
    }

    /// Its times, with those of another frame added.
    pub(crate) fn plus(mut self, other: &Self) -> Self {
        for (sum, ms) in self.times_ms.iter_mut().zip(other.times_ms).filter(|(_, ms)| *ms >= 0.0) {
            *sum = sum.max(0.0) + ms;
        }
        self
    }

    pub(crate) fn with_times_of(self, other: &Self) -> Self {
        Self { times_ms: other.times_ms, ..self }
    }

    pub(crate) fn log_place(&self) -> LogPlace {
        let time_s = Some(self.log_time_s).filter(|time_s| time_s.is_finite());
        LogPlace { line: Some(self.log_line).filter(|line| *line > 0), time_s }
    }
}

/// To the microsecond's tenth, as logs have it. An `f32` has noise below that.
#[inline]
fn duration_of(ms: f64) -> Duration {
    Duration::from_nanos(((ms * 1e4).round() as u64).saturating_mul(100))
}

/// Picks a frame's [`FrameParts`] out of its values.
#[derive(Clone, Debug, Default)]
pub struct PartPicker {
    /// By the field's number.
    roles: Vec<Option<Role>>,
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
        let known = ROLES.iter().find(|(known, _)| known.key() == field.key());
        self.roles.push(known.map(|(_, role)| *role));
        self.are_displayed_times.push(field.is_displayed_time());
    }

    /// Whether the field with this number has times on screen.
    #[inline]
    pub fn is_displayed_time(&self, field: usize) -> bool {
        self.are_displayed_times.get(field) == Some(&true)
    }

    /// The latency that the field with this number has, if any.
    #[inline]
    pub fn latency(&self, field: usize) -> Option<Latency> {
        if let Some(Role::Latency(latency)) = self.role_of(field) { Some(latency) } else { None }
    }

    /// The parts among `values`, which go by their fields' numbers.
    #[inline]
    pub fn pick(&self, values: &[(usize, f64)]) -> FrameParts {
        let mut parts = FrameParts::UNKNOWN;
        for (field, value) in values {
            match self.role_of(*field) {
                Some(Role::Time(part)) => parts.times_ms[part as usize] = *value as f32,
                Some(Role::LogLine) => parts.log_line = *value as u32,
                Some(Role::LogTime) => parts.log_time_s = *value,
                Some(Role::VsyncInterval | Role::Latency(_)) | None => {}
            }
        }
        parts
    }

    /// The value of [`VSYNC_INTERVAL`] among `values`.
    pub fn vsync_interval(&self, values: &[(usize, f64)]) -> Option<Duration> {
        let (_, ms) =
            values.iter().find(|(field, _)| self.role_of(*field) == Some(Role::VsyncInterval))?;
        Some(Duration::from_nanos((ms * 1e6).round() as u64))
    }

    #[inline]
    fn role_of(&self, field: usize) -> Option<Role> {
        *self.roles.get(field)?
    }
}
