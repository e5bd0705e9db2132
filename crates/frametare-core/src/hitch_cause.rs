//! Why a frame was a hitch, from the parts of its time that grew.

use std::time::Duration;

use crate::{Cause, FrameParts, frame_parts::Part, stats::median};

/// A part that can explain a hitch, with how many rows before and after the hitch's it may be in.
type Suspect = (Part, Cause, [usize; 2]);

/// The parts of the frame's own time. Some lie within others, so the more specific come first.
static PARTS: [Suspect; 7] = [
    (Part::Compilation, Cause::ShaderCompilation, [0, 0]),
    (Part::Running, Cause::Cpu, [0, 0]),
    (Part::CoreWait, Cause::NoFreeCore, [0, 0]),
    (Part::GpuWait, Cause::Gpu, [0, 0]),
    (Part::Blocked, Cause::Blocked, [0, 0]),
    (Part::Script, Cause::Cpu, [0, 0]),
    (Part::Layout, Cause::Layout, [0, 0]),
];

/// What works side by side. The one that grew most held the others up.
static WORKERS: [Suspect; 4] = [
    // An app runs some frames ahead of the GPU before it has to wait.
    (Part::Gpu, Cause::Gpu, [4, 0]),
    // The time between two presents begins with the wait in the first.
    (Part::InPresent, Cause::Gpu, [1, 0]),
    // Unreal's threads work on different frames at one time.
    (Part::GameThread, Cause::GameThread, [1, 1]),
    (Part::RenderThread, Cause::RenderThread, [1, 1]),
];

/// A part that explains at least half of a hitch's excess.
pub(crate) struct Explanation {
    pub cause: Cause,
    /// The part's time in the hitch, and in the frames around it.
    pub time: Duration,
    pub usual: Duration,
}

impl Explanation {
    fn growth(&self) -> Duration {
        self.time.saturating_sub(self.usual)
    }
}

/// Explains the frame at `index` among its neighbours. `is_long` says which of those are slow themselves.
pub(crate) fn explain(
    frames: &[FrameParts],
    index: usize,
    excess: Duration,
    is_long: impl Fn(usize) -> bool,
) -> Option<Explanation> {
    let measure = |(part, cause, [before, after]): &Suspect| {
        // What a long frame has in its row has had its effect there.
        let is_near = |other: &usize| !is_long(*other);
        let earlier = (0..index).rev().take(*before).take_while(is_near);
        let later = (index + 1..frames.len()).take(*after).take_while(is_near);
        let rows = earlier.chain([index]).chain(later);
        let own_ms = rows.filter_map(|row| frames[row].time_ms(*part)).reduce(f32::max)?;
        let usual_ms =
            median(&mut Vec::from_iter(frames.iter().filter_map(|frame| frame.time_ms(*part))))?;
        let [time, usual] =
            [own_ms, usual_ms].map(|ms| Duration::try_from_secs_f32(ms / 1000.0).ok());
        Some(Explanation { cause: cause.clone(), time: time?, usual: usual? })
    };
    let explains = |found: &Explanation| found.growth() >= excess / 2;
    let of_workers = || {
        WORKERS.iter().rev().filter_map(measure).filter(explains).max_by_key(Explanation::growth)
    };
    PARTS.iter().filter_map(measure).find(explains).or_else(of_workers)
}
