//! The HUD's CPU, memory and GPU rows: means of the last 3 s, less the meter's own frames.
//!
//! Left alone, an idle window would feed on itself: the HUD draws a new CPU figure, drawing costs
//! CPU, and so the figure changes again. No counter says what one frame cost in all threads, so
//! nothing can be subtracted. Instead, the load in a sample is left out when the meter's frames
//! were the only ones drawn during it and could account for all of that load.

use std::{collections::VecDeque, time::Duration};

use crate::{Presenter, stats};

/// CPU time for what a frame sets off after its present has returned.
const FRAME_AFTERMATH: Duration = Duration::from_millis(25);

/// What a process uses. `None` is a counter that could not be read, which is not zero.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Resources {
    /// CPU time over wall time: 100 is one core.
    pub cpu_percent: Option<f64>,
    /// The memory that the process answers for.
    pub memory_bytes: Option<u64>,
    /// The load of its busiest GPU engine, 0 to 100.
    pub gpu_percent: Option<f64>,
}

/// [`Resources`] whose loads were measured from `start` to `end`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ResourceSample {
    /// When the previous sample was taken.
    pub start: Duration,
    /// When this one was.
    pub end: Duration,
    /// What was read.
    pub resources: Resources,
    /// How many cores a frame could have kept busy.
    pub cores: u32,
}

/// The time from the start of a draw to the end of its present.
#[derive(Clone, Copy, Debug)]
struct Span {
    start: Duration,
    end: Duration,
}

/// Means over the 3 s that end with the latest sample.
#[derive(Debug, Default)]
pub struct ResourceMeans {
    loads: VecDeque<ResourceSample>,
    memory: VecDeque<ResourceSample>,
    last_app_frame_end: Option<Duration>,
    /// The meter draws twice a second at most, so its last two frames cover a usual sample.
    meter_frames: [Option<Span>; 2],
    left_out_last: bool,
}

impl ResourceMeans {
    /// How far back the means reach.
    pub const SPAN: Duration = Duration::from_secs(3);

    /// Notes a frame of any window of the process, from the start of its draw to the end of its present.
    pub fn note_frame(&mut self, presenter: Presenter, start: Duration, end: Duration) {
        match presenter {
            Presenter::App => self.last_app_frame_end = Some(end),
            Presenter::Meter => {
                self.meter_frames = [self.meter_frames[1], Some(Span { start, end })]
            }
        }
    }

    /// Adds a sample. Note the frames up to its end first.
    pub fn push(&mut self, sample: ResourceSample) {
        keep(&mut self.memory, sample);
        self.left_out_last = self.meter_could_explain(&sample);
        if !self.left_out_last {
            keep(&mut self.loads, sample);
        }
    }

    /// The means. A sample that lacks a value adds nothing to that value's mean.
    pub fn means(&self) -> Resources {
        let loads = || self.loads.iter().map(|sample| sample.resources);
        let memory = self.memory.iter().filter_map(|sample| sample.resources.memory_bytes);
        Resources {
            cpu_percent: stats::mean(loads().filter_map(|load| load.cpu_percent)),
            memory_bytes: stats::mean(memory.map(|bytes| bytes as f64)).map(|bytes| bytes as u64),
            gpu_percent: stats::mean(loads().filter_map(|load| load.gpu_percent)),
        }
    }

    /// Whether the process has changed since `shown` by more than a resting one wavers: a point of
    /// load or 5% of it, whichever is more, or 1 MiB.
    pub fn moved_from(&self, shown: &Resources) -> bool {
        // After a sample that was left out, the next must be free of the meter's frames.
        if self.left_out_last {
            return false;
        }
        let load_moved = |new: Option<f64>, old: Option<f64>| match (new, old) {
            (Some(new), Some(old)) => (new - old).abs() >= (old * 0.05).max(1.0),
            _ => new.is_some() != old.is_some(),
        };
        let means = self.means();
        // Memory does not waver, so its newest sample need not wait for the mean to follow.
        let newest_memory = self.memory.back().and_then(|sample| sample.resources.memory_bytes);
        let memory_moved = match (newest_memory.or(means.memory_bytes), shown.memory_bytes) {
            (Some(new), Some(old)) => new.abs_diff(old) >= 1 << 20,
            (new, old) => new != old,
        };
        memory_moved
            || load_moved(means.cpu_percent, shown.cpu_percent)
            || load_moved(means.gpu_percent, shown.gpu_percent)
    }

    fn meter_could_explain(&self, sample: &ResourceSample) -> bool {
        if self.last_app_frame_end.is_some_and(|end| end > sample.start) {
            return false;
        }
        let most: Duration = (self.meter_frames.iter().flatten())
            .filter(|frame| frame.start < sample.end && frame.end + FRAME_AFTERMATH > sample.start)
            .map(|frame| frame.end.saturating_sub(frame.start) * sample.cores + FRAME_AFTERMATH)
            .sum();
        let span = sample.end.saturating_sub(sample.start);
        let used_s = span.as_secs_f64() * sample.resources.cpu_percent.unwrap_or(0.0) / 100.0;
        !most.is_zero() && used_s <= most.as_secs_f64()
    }
}

fn keep(samples: &mut VecDeque<ResourceSample>, newest: ResourceSample) {
    samples.retain(|sample| newest.end.saturating_sub(sample.end) < ResourceMeans::SPAN);
    samples.push_back(newest);
}
