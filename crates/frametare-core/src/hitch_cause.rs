//! Why a frame was a hitch, from the parts of its time that grew.

use std::time::Duration;

use crate::{Cause, FrameParts, frame_parts::Part, stats::median};

/// A part that can explain a hitch, with how many rows before and after the hitch's it may be in.
type Suspect = (Part, Cause, [usize; 2]);

const CORE_WAIT: Suspect = (Part::CoreWait, Cause::NoFreeCore, [0, 0]);
const THREAD_WAIT: Suspect = (Part::ThreadWait, Cause::Cpu, [0, 0]);
/// A thread that is waited for may get only this part of a core, on a busy machine.
const THREAD_WAIT_DIVISOR: u32 = 3;

/// An app runs up to so many frames ahead of the GPU before it has to wait.
const FRAMES_AHEAD: usize = 4;

/// The parts of the frame's own time. Some lie within others, so the more specific come first.
static PARTS: [Suspect; 8] = [
    (Part::Compilation, Cause::ShaderCompilation, [0, 0]),
    (Part::Running, Cause::Cpu, [0, 0]),
    (Part::DriverWait, Cause::DriverThread, [0, 0]),
    CORE_WAIT,
    (Part::GpuWait, Cause::GpuOrDisplay, [0, 0]),
    (Part::Blocked, Cause::Blocked, [0, 0]),
    (Part::Script, Cause::Cpu, [0, 0]),
    (Part::Layout, Cause::Layout, [0, 0]),
];

/// What works side by side. The one that grew most held the others up.
static WORKERS: [Suspect; 4] = [
    (Part::Gpu, Cause::GpuOrDisplay, [FRAMES_AHEAD, 0]),
    // The time between two presents begins with the wait in the first.
    (Part::InPresent, Cause::GpuOrDisplay, [1, 0]),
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
    /// Whether the presenting thread waited, while other threads ran.
    pub is_on_other_thread: bool,
}

impl Explanation {
    fn growth(&self) -> Duration {
        self.time.saturating_sub(self.usual)
    }
}

/// What is known of why a frame was a hitch.
pub(crate) struct Diagnosis {
    pub explanation: Option<Explanation>,
    /// How much longer than usual it waited for a core, if that is a quarter of its excess or more.
    pub core_wait: Option<Duration>,
}

/// Explains the frame at `index` among its neighbours. `is_long` says which of those are slow
/// themselves, and `makes_hitch` whether an excess is enough for a hitch.
pub(crate) fn diagnose(
    frames: &[FrameParts],
    index: usize,
    excess: Duration,
    is_long: impl Fn(usize) -> bool,
    makes_hitch: impl Fn(Duration) -> bool,
) -> Diagnosis {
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
        let cause = cause.clone();
        Some(Explanation { cause, time: time?, usual: usual?, is_on_other_thread: false })
    };
    let explain = |excess: Duration, may_be_cores: bool| {
        let explains = |found: &Explanation| {
            found.growth() >= excess / 2 && (may_be_cores || found.cause != Cause::NoFreeCore)
        };
        let workers = WORKERS.iter().rev().filter_map(measure).filter(explains);
        let of_parts = PARTS.iter().filter_map(measure).find(explains);
        of_parts.or_else(|| workers.max_by_key(Explanation::growth))
    };
    let growth_of = |suspect| measure(suspect).map_or(Duration::ZERO, |found| found.growth());

    // Longer work waits for a core more often. If it makes a hitch by itself, it is the thing to fix.
    let core_wait = growth_of(&CORE_WAIT);
    let own_excess = excess.saturating_sub(core_wait);
    let of_own = makes_hitch(own_excess).then(|| explain(own_excess, false)).flatten();
    let explanation = of_own.or_else(|| explain(excess, true)).map(|found| {
        let did_others_run = growth_of(&THREAD_WAIT) >= found.growth() / THREAD_WAIT_DIVISOR;
        match found.cause {
            Cause::Blocked if did_others_run => {
                Explanation { cause: Cause::Cpu, is_on_other_thread: true, ..found }
            }
            Cause::GpuOrDisplay if frames[index].split().is_some() => {
                let cause = gpu_or_display(frames, index, found.growth(), &is_long);
                Explanation { cause, ..found }
            }
            _ => found,
        }
    });
    Diagnosis { explanation, core_wait: (core_wait >= excess / 4).then_some(core_wait) }
}

/// Which of the two a hooked frame waited for, if the GPU's timestamps tell.
fn gpu_or_display(
    frames: &[FrameParts],
    index: usize,
    growth: Duration,
    is_long: impl Fn(usize) -> bool,
) -> Cause {
    let Some(usual_ms) =
        median(&mut Vec::from_iter(frames.iter().filter_map(FrameParts::gpu_work_ms)))
    else {
        return Cause::GpuOrDisplay;
    };
    let earlier = (0..index).rev().take(FRAMES_AHEAD).take_while(|row| !is_long(*row));
    let mut works_ms = earlier.chain([index]).map(|row| frames[row].gpu_work_ms());
    let least_ms = usual_ms + growth.as_secs_f32() * 1000.0 / 2.0;
    if works_ms.clone().flatten().any(|ms| ms >= least_ms) {
        Cause::Gpu
    } else if works_ms.all(|ms| ms.is_some()) {
        Cause::Display
    } else {
        Cause::GpuOrDisplay
    }
}
