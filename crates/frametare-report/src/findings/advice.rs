//! What is known of a hitch's cause, and what to do about it.

use frametare_core::{Cause, Origin, StackFrame, catalogue::GPU_TIME_KEY};
use itertools::Itertools;

use crate::{Summary, culprit::Culprit, worst::WorstFrame};

/// So many of the function's own callers are named, since it may be a small helper.
const MAX_CALLERS: usize = 2;

pub(super) fn advice(summary: &Summary, frame: Option<&WorstFrame>) -> String {
    let unknown = Culprit::default();
    let culprit = frame.map_or(&unknown, |frame| &frame.culprit);
    let can_get_stacks =
        summary.origin == Origin::Desktop && summary.stacks.is_none() && culprit.function.is_none();
    let or_stacks = |step| match can_get_stacks {
        true => "On Linux, `frametare record --stacks` names the function.",
        false => step,
    };
    let marker = frame.and_then(|frame| frame.marker.as_ref());
    let site =
        site(culprit) + &marker.map(|name| format!(", at the marker {name:?}")).unwrap_or_default();
    let cause = frame.and_then(|frame| frame.cause.as_ref());
    let cause_ms = frame.and_then(|frame| frame.cause_ms).unwrap_or_default();
    let is_on_other_thread = frame.is_some_and(|frame| frame.is_on_other_thread);
    let is_known_awaited = !culprit.awaited_frames.is_empty();
    let (what, next_step) = match cause {
        Some(Cause::Cpu) if is_known_awaited => (
            format!("{}, which was busy{site}", waited_for(culprit)),
            "Shorten that work, or do not let the frame wait for it.",
        ),
        Some(Cause::Cpu) if is_on_other_thread => (
            format!("The frame waited{site} while another thread was busy"),
            or_stacks("Shorten that thread's work, or do not let the frame wait for it."),
        ),
        Some(Cause::Cpu) => (
            format!("The CPU was busy{site}"),
            or_stacks("Shorten that work, or move it to another thread."),
        ),
        Some(Cause::Blocked) if is_known_awaited => (
            format!("{}, which held its lock and was blocked{site}", waited_for(culprit)),
            "Release the lock before that wait.",
        ),
        Some(Cause::Blocked) => (
            format!("The thread was blocked{site}"),
            or_stacks("Move that wait to another thread."),
        ),
        Some(Cause::GpuOrDisplay) => (
            format!("It waited for the GPU or the display{site}"),
            match summary.details.contains_key("hooks")
                && !summary.details.contains_key(GPU_TIME_KEY)
            {
                true => "`frametare record --gpu-time` tells which.",
                false => "Capture that frame in a GPU profiler.",
            },
        ),
        Some(Cause::Gpu) => {
            (format!("It waited for the GPU's work{site}"), "Capture that frame in a GPU profiler.")
        }
        Some(Cause::Display) => (
            format!("It waited for the display{site}, and the GPU had no more work than usual"),
            "Look at the compositor, and at what else was drawing.",
        ),
        Some(Cause::DriverThread) => (
            format!("It waited for work on the driver's thread{site}"),
            "That is often a shader for a new state. Draw with each state once while loading.",
        ),
        Some(Cause::ShaderCompilation) => {
            (format!("Shaders were compiled{site}"), "Compile them ahead, or cache the pipelines.")
        }
        Some(Cause::NoFreeCore) => {
            ("Other threads had the cores".into(), "Close other programs, and record again.")
        }
        Some(thread @ (Cause::GameThread | Cause::RenderThread)) => (
            format!("The {thread} took {cause_ms:.0} ms{site}"),
            "Capture that frame in Unreal Insights.",
        ),
        Some(Cause::Layout) => (
            format!("Style and layout took {cause_ms:.0} ms{site}"),
            "Change fewer elements in one frame.",
        ),
        Some(cause) => (
            format!("The cause is {cause}"),
            "Shorten that work, or spread it over several frames.",
        ),
        None if culprit.zone.is_some() => {
            (format!("The time went by{site}"), or_stacks("Shorten that work."))
        }
        None => {
            let marker = marker.map(|name| format!(", and the marker {name:?} was set within it"));
            (
                format!("The cause is not known{}", marker.unwrap_or_default()),
                or_stacks("Look at what the app did at that moment."),
            )
        }
    };
    let core_wait =
        frame.and_then(|frame| frame.core_wait_ms).filter(|_| cause != Some(&Cause::NoFreeCore));
    let core_wait = core_wait
        .map(|ms| format!("It also waited {ms:.0} ms for a core, which other threads had."));
    let stripped = culprit.place().filter(|place| place.is_own && !place.has_name());
    let hint = stripped.map(|place| stripped_hint(&place.module));
    [Some(format!("{what}.")), Some(next_step.into()), core_wait, hint]
        .into_iter()
        .flatten()
        .join(" ")
}

pub(crate) fn stripped_hint(module: &str) -> String {
    format!(
        "{module} has no symbols. For names and lines, build it with -g and do not strip it, or install its debug symbols."
    )
}

/// Such as ` in load (src/load.c:12), called from start, in the zone "level"`. It is empty if nothing is known.
fn site(culprit: &Culprit) -> String {
    let function = culprit.function.as_ref().map(|function| {
        let location = culprit.location.as_ref().map(|location| format!(" ({location})"));
        let callers = own_functions(culprit.frames()).skip(1).take(MAX_CALLERS);
        let callers = callers.filter(|caller| caller.has_name() && !is_entry(caller));
        let callers = callers.map(|caller| &caller.function).join(" and ");
        let callers = (!callers.is_empty()).then(|| format!(", called from {callers}"));
        format!(" in {function}{}{}", location.unwrap_or_default(), callers.unwrap_or_default())
    });
    let zone = culprit.zone.as_ref().map(|zone| {
        let thread =
            culprit.thread.as_ref().filter(|thread| function.is_none() && *thread != "main");
        format!(
            " in the zone {zone:?}{}",
            thread.map(|name| format!(", on {}", thread_words(name))).unwrap_or_default()
        )
    });
    function.into_iter().chain(zone).join(",")
}

fn waited_for(culprit: &Culprit) -> String {
    let waiter = own_functions(&culprit.presenting_frames).find(|frame| frame.has_name());
    let waiter = waiter.map(|frame| format!(" in {}", frame.function));
    let thread = culprit.thread.as_deref().map_or("another thread".into(), thread_words);
    format!("The frame waited{} for {thread}", waiter.unwrap_or_default())
}

/// Such as `the main thread`, or `the thread "loader"`.
pub(crate) fn thread_words(name: &str) -> String {
    match name {
        "main" => "the main thread".into(),
        _ if name.starts_with("thread ") || name.ends_with(" threads") => name.into(),
        _ => format!("the thread {name:?}"),
    }
}

fn own_functions(frames: &[std::sync::Arc<StackFrame>]) -> impl Iterator<Item = &StackFrame> {
    frames
        .iter()
        .map(|frame| &**frame)
        .filter(|frame| frame.is_own)
        .dedup_by(|one, next| one.function == next.function)
}

/// Everything is called from these.
fn is_entry(frame: &StackFrame) -> bool {
    ["main", "_start", "<module>"].contains(&&*frame.function) || frame.function.ends_with("::main")
}
