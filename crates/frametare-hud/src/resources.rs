//! The HUD's CPU, memory and GPU rows: means of the last 3 s, excluding the load of the HUD's own
//! frames.
//!
//! Without that exclusion, an idle window would redraw forever: the HUD draws a new CPU figure,
//! drawing costs CPU, and so the figure changes again. No counter says what one frame cost across
//! all threads, so that cost cannot be subtracted. Instead, a sample's load is left out when the
//! HUD's frames were the only ones drawn during the sample and could account for all of that load.

use std::{collections::VecDeque, ops::Range, time::Duration};

use frametare_core::{Resources, stats};

use crate::tare::Presenter;

/// An allowance for the CPU time that a frame causes after its present has returned.
const POST_PRESENT_CPU: Duration = Duration::from_millis(25);

/// [`Resources`] whose loads were measured from `start` to `end`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ResourceSample {
    /// When the previous sample was taken.
    pub start: Duration,
    /// When this sample was taken.
    pub end: Duration,
    /// The values that were read.
    pub resources: Resources,
    /// How many cores a frame could have kept busy.
    pub cores: u32,
}

/// Means over the 3 s that end with the latest sample.
#[derive(Debug, Default)]
pub struct ResourceMeans {
    loads: VecDeque<ResourceSample>,
    memory: VecDeque<ResourceSample>,
    last_app_frame_end: Option<Duration>,
    /// The HUD draws at most twice a second, so its last two frames cover a usual sample.
    /// Each is from the start of a draw to the end of its present.
    hud_frames: [Option<Range<Duration>>; 2],
    last_load_excluded: bool,
}

impl ResourceMeans {
    /// How far back the means reach.
    pub const SPAN: Duration = Duration::from_secs(3);

    /// Notes a frame of any window of the process, from the start of its draw to the end of its present.
    pub fn note_frame(&mut self, presenter: Presenter, start: Duration, end: Duration) {
        match presenter {
            Presenter::App => self.last_app_frame_end = Some(end),
            Presenter::Meter => self.hud_frames = [self.hud_frames[1].take(), Some(start..end)],
        }
    }

    /// Adds a sample. First call [`Self::note_frame`] for every frame up to the sample's end.
    pub fn push(&mut self, sample: ResourceSample) {
        push_and_expire(&mut self.memory, sample);
        self.last_load_excluded = self.hud_could_explain(&sample);
        if !self.last_load_excluded {
            push_and_expire(&mut self.loads, sample);
        }
    }

    /// The mean of each resource, or `None` for one that no sample has. A sample that lacks a value
    /// is left out of that value's mean.
    pub fn means(&self) -> Resources {
        let loads = || self.loads.iter().map(|sample| sample.resources);
        let memory = self.memory.iter().filter_map(|sample| sample.resources.memory_bytes);
        Resources {
            cpu_percent: stats::mean(loads().filter_map(|load| load.cpu_percent)),
            memory_bytes: stats::mean(memory.map(|bytes| bytes as f64)).map(|bytes| bytes as u64),
            gpu_percent: stats::mean(loads().filter_map(|load| load.gpu_percent)),
        }
    }

    /// Whether the means differ from `shown` by more than an idle process's noise: 1 percentage
    /// point of load or 5% of the load, whichever is more, or 1 MiB.
    pub fn moved_from(&self, shown: &Resources) -> bool {
        // After an excluded sample, request no redraw, so that the next sample has none of the
        // HUD's frames.
        if self.last_load_excluded {
            return false;
        }
        let load_moved = |new: Option<f64>, old: Option<f64>| match (new, old) {
            (Some(new), Some(old)) => (new - old).abs() >= (old * 0.05).max(1.0),
            _ => new.is_some() != old.is_some(),
        };
        let means = self.means();
        // Memory is not noisy, so compare its newest sample without waiting for the mean to follow.
        let newest_memory = self.memory.back().and_then(|sample| sample.resources.memory_bytes);
        let memory_moved = match (newest_memory.or(means.memory_bytes), shown.memory_bytes) {
            (Some(new), Some(old)) => new.abs_diff(old) >= 1 << 20,
            (new, old) => new != old,
        };
        memory_moved
            || load_moved(means.cpu_percent, shown.cpu_percent)
            || load_moved(means.gpu_percent, shown.gpu_percent)
    }

    fn hud_could_explain(&self, sample: &ResourceSample) -> bool {
        if self.last_app_frame_end.is_some_and(|end| end > sample.start) {
            return false;
        }
        let max_hud_cpu: Duration = (self.hud_frames.iter().flatten())
            .filter(|frame| frame.start < sample.end && frame.end + POST_PRESENT_CPU > sample.start)
            .map(|frame| frame.end.saturating_sub(frame.start) * sample.cores + POST_PRESENT_CPU)
            .sum();
        let span = sample.end.saturating_sub(sample.start);
        let used_s = span.as_secs_f64() * sample.resources.cpu_percent.unwrap_or(0.0) / 100.0;
        !max_hud_cpu.is_zero() && used_s <= max_hud_cpu.as_secs_f64()
    }
}

fn push_and_expire(samples: &mut VecDeque<ResourceSample>, newest: ResourceSample) {
    samples.retain(|sample| newest.end.saturating_sub(sample.end) < ResourceMeans::SPAN);
    samples.push_back(newest);
}
