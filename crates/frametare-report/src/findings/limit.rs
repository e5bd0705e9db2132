//! The sentences on what holds the usual frame back.

use frametare_core::catalogue::GPU_TIME_KEY;

use super::advice::{stripped_hint, thread_words};
use crate::{
    StreamSummary, Summary,
    stream::{Holdback, Limit},
};

/// A function with less of the CPU's time in a frame is not the one to name.
const MIN_NAMED_SHARE: f64 = 0.1;

/// What limits it, with no full stop, and then what to do about that.
pub(super) fn sentences(summary: &Summary, main: &StreamSummary) -> Option<(String, String)> {
    let Holdback { limit, time_ms, paced_fps, is_gpu_timed } = main.holdback?;
    let time = if time_ms < 10.0 { format!("{time_ms:.1} ms") } else { format!("{time_ms:.0} ms") };
    let lacks_flag = !summary.details.contains_key(GPU_TIME_KEY);
    let renderer = if main.software_rendering { "software renderer" } else { "GPU" };
    let (evidence, next_step) = match (limit, paced_fps) {
        (Limit::Cpu, _) => return Some(of_cpu(summary, &time, time_ms)),
        (Limit::Display, Some(fps)) => (
            format!("The display paces it, at {fps} fps"),
            if lacks_flag {
                "`frametare record --gpu-time` shows how much time the GPU has to spare."
            } else {
                ""
            },
        ),
        (Limit::Display, None) => (
            format!(
                "The display limits it: each frame waits {time}, and the GPU is done long before"
            ),
            "A lighter frame would not raise the rate. Look at vsync and the compositor.",
        ),
        (Limit::Waiting, Some(fps)) => (format!("A limiter or a timer paces it, at {fps} fps"), ""),
        (Limit::Waiting, None) => (
            format!("Waiting limits it: {time} of each frame goes to a limiter, a timer or a lock"),
            "",
        ),
        (Limit::Gpu, _) if !is_gpu_timed => (
            format!(
                "The {renderer} or the display limits it: each frame waits {time} for one of the two"
            ),
            match lacks_flag {
                true => "`frametare record --gpu-time` tells which.",
                false => "If a smaller window raises the rate, it is not the display.",
            },
        ),
        (Limit::Gpu, _) => (
            match main.gpu_mean_ms {
                Some(ms) => {
                    format!("The {renderer} limits it, with {ms:.1} ms of work in each frame")
                }
                None => format!("The {renderer} limits it: each frame waits {time} for that"),
            },
            "Lower the resolution or the shaders' cost.",
        ),
        (Limit::NoFreeCore, _) => (
            format!("Busy cores limit it: each frame waits {time} for one"),
            "Close other programs, or run fewer threads.",
        ),
    };
    Some((evidence, next_step.into()))
}

fn of_cpu(summary: &Summary, time: &str, time_ms: f64) -> (String, String) {
    let own = summary.functions.iter().find(|function| function.is_own);
    let own = own.filter(|function| function.ms_per_frame >= MIN_NAMED_SHARE * time_ms);
    let Some(function) = own else {
        let next_step = match summary.details.contains_key("profile") {
            true => {
                "No one function takes much of that. The report's flame graph shows how it adds up."
            }
            false => "On Linux, `frametare record --profile` names the costliest functions.",
        };
        return (format!("The CPU limits it, with {time} of work in each frame"), next_step.into());
    };
    let location = function.location.as_ref().map(|location| format!(" ({location})"));
    let thread =
        (function.thread != "main").then(|| format!(", on {}", thread_words(&function.thread)));
    let evidence = format!(
        "The CPU limits it: {:.1} ms of each frame is in {}{}{}",
        function.ms_per_frame,
        function.name,
        location.unwrap_or_default(),
        thread.unwrap_or_default()
    );
    (evidence, function.stripped_module.as_deref().map(stripped_hint).unwrap_or_default())
}
