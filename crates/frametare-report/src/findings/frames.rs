//! The findings about frames.

use frametare_core::{
    Cause, Origin, Timing,
    frame_field::DISPLAYED_TIME,
    stats::{millis, seconds},
};

use super::{Finding, MAX_PER_KIND};
use crate::{
    StreamSummary, Summary, key_figures::sampled_frame_rates, stream::JANK_MS, worst::WorstFrame,
};

/// Fewer late frames than this are a note.
const LATE_PROBLEM_PCT: f64 = 5.0;
/// A shorter time without frames may be the app shutting down.
const FREEZE_S: f64 = 2.0;

const FROZEN_SCREEN_MS: f64 = 250.0;
/// Just under 30, which consoles and phones cap to.
const MIN_SMOOTH_FPS: f64 = 29.0;
/// A hitch is judged against the 31 frames around it.
const MIN_FRAMES: u64 = 31;
/// Frame times must add up to this share of the time from the first frame to the last, where every interval is a frame.
const MIN_COVERED_SHARE: f64 = 0.9;

const RECORD_LONGER: &str = "Record for longer, while the app draws.";

/// The main stream, and the app's other windows. A log's other streams may be of other programs.
fn streams_of_app(summary: &Summary) -> impl Iterator<Item = &StreamSummary> {
    let others = summary.frames.iter().skip(1);
    let is_own = |stream: &&StreamSummary| {
        summary.origin != Origin::Import
            && stream.stream.is_fallback == summary.frames[0].stream.is_fallback
    };
    summary.stream(None).into_iter().chain(others.filter(is_own))
}

pub(super) fn problems(summary: &Summary) -> Vec<Finding> {
    let problems_in = |stream: &StreamSummary| {
        let place =
            if summary.frames.len() > 1 { format!(" in {}", stream.name) } else { String::new() };
        Vec::from_iter(
            hitches(summary, stream, &place)
                .or_else(|| slow_stretch(stream, &place))
                .into_iter()
                .chain(frozen_screen(stream, &place))
                .chain(late_frames(summary, stream, &place)),
        )
    };
    let by_stream =
        streams_of_app(summary).map(problems_in).filter(|findings| !findings.is_empty());
    by_stream
        .take(MAX_PER_KIND)
        .flatten()
        .chain(summary.stream(None).and_then(|main| freeze(summary, main)))
        .collect()
}

fn hitches(summary: &Summary, stream: &StreamSummary, place: &str) -> Option<Finding> {
    let longest = stream.longest_hitches.iter().max_by_key(|hitch| hitch.time)?;
    let (at_s, ms) = (seconds(longest.at), millis(longest.time));
    let evidence = match stream.hitches? {
        1 => format!("1 hitch{place}, of {ms:.0} ms at {at_s:.1} s"),
        count => format!("{count} hitches{place}, the longest {ms:.0} ms at {at_s:.1} s"),
    };
    let listed = summary.worst_frames.iter().find(|frame| frame.key == (stream.number, longest.at));
    Some(Finding::problem(&evidence, &advice(summary, listed)).at(at_s, ms / 1e3))
}

/// What is known of a hitch's cause, and what to do about it.
fn advice(summary: &Summary, frame: Option<&WorstFrame>) -> String {
    let cause = frame.and_then(|frame| frame.cause.as_ref());
    let site = frame.and_then(|frame| {
        let location = frame.culprit.location.as_ref().map(|location| format!(" ({location})"));
        Some(format!(" in {}{}", frame.culprit.function.as_ref()?, location.unwrap_or_default()))
    });
    let can_get_stacks =
        summary.origin == Origin::Desktop && summary.stacks.is_none() && site.is_none();
    let or_stacks = |step| {
        if can_get_stacks {
            "On Linux, `frametare record --stacks` names the function."
        } else {
            step
        }
    };
    let site = site.unwrap_or_default();
    match cause {
        Some(Cause::Cpu) => format!(
            "The CPU was busy{site}. {}",
            or_stacks("Shorten that work, or move it to another thread.")
        ),
        Some(Cause::Blocked) => format!(
            "The thread was blocked{site}. {}",
            or_stacks("Move that wait to another thread.")
        ),
        Some(Cause::Gpu) => format!(
            "It waited for the GPU or the display{site}. Capture that frame in a GPU profiler."
        ),
        Some(Cause::ShaderCompilation) => {
            format!("Shaders were compiled{site}. Compile them ahead, or cache the pipelines.")
        }
        Some(Cause::NoFreeCore) => {
            "Other threads had the cores. Close other programs, and record again.".into()
        }
        Some(cause) => {
            format!("The cause is {cause}. Shorten that work, or spread it over several frames.")
        }
        None => format!(
            "The cause is not known. {}",
            or_stacks("Look at what the app did at that moment.")
        ),
    }
}

/// Sixteen slow frames in a row are their own neighbours, and so none of them is a hitch.
fn slow_stretch(stream: &StreamSummary, place: &str) -> Option<Finding> {
    let (usual_ms, max_ms) = stream.p50_ms.zip(stream.max_ms)?;
    let at_s = seconds(stream.longest_at);
    let evidence =
        format!("A stretch of slow frames{place}, of up to {max_ms:.0} ms at {at_s:.1} s");
    let next_step =
        format!("The usual frame takes {usual_ms:.0} ms. Look at what the app did then.");
    (max_ms > JANK_MS.max(3.0 * usual_ms))
        .then(|| Finding::problem(&evidence, &next_step).at(at_s, max_ms / 1e3))
}

/// The app went on presenting, and its frames were not shown.
fn frozen_screen(stream: &StreamSummary, place: &str) -> Option<Finding> {
    let shown_ms = stream.values.get(&DISPLAYED_TIME.key())?.max;
    let evidence =
        format!("One frame{place} stayed on screen for {shown_ms:.0} ms while the app drew on");
    let next_step = "Check whether the window was hidden, or the compositor or the GPU was stuck.";
    let is_frozen = shown_ms > stream.max_ms? + FROZEN_SCREEN_MS;
    is_frozen
        .then(|| Finding { length_s: shown_ms / 1e3, ..Finding::problem(&evidence, next_step) })
}

fn late_frames(summary: &Summary, stream: &StreamSummary, place: &str) -> Option<Finding> {
    let late_pct = stream.late_pct.filter(|percent| *percent >= LATE_PROBLEM_PCT)?;
    let cause = summary
        .causes
        .iter()
        .filter(|lost| lost.late_frames > 0)
        .max_by_key(|lost| lost.late_frames);
    let next_step = cause
        .map(|lost| format!("The most common cause is {}. Shorten that work first.", lost.cause));
    let finding = Finding::problem(
        &format!("{late_pct:.0}% of frames{place} were late"),
        &next_step.unwrap_or_default(),
    );
    let worst = summary.worst_frames.iter().find(|frame| frame.key.0 == stream.number);
    Some(match worst {
        Some(frame) => finding.at(frame.at_s, frame.ms / 1e3),
        None => finding,
    })
}

fn counts_every_interval(stream: &StreamSummary) -> bool {
    matches!(stream.frame_time, Timing::BetweenPresents | Timing::BetweenFrameStarts)
}

/// A frame that never comes has no frame time, and so is no hitch.
fn freeze(summary: &Summary, main: &StreamSummary) -> Option<Finding> {
    let last_frame =
        main.active.as_ref().filter(|_| counts_every_interval(main) && summary.dropped == 0)?.end();
    let end_s = summary.from_s + summary.duration_s;
    // An app that makes a new swapchain goes on in another stream.
    let latest =
        summary.frames.iter().filter_map(|stream| Some(stream.active.as_ref()?.end())).max()?;
    let from_s = seconds(*if summary.origin == Origin::Import { last_frame } else { latest });
    let evidence = format!("No frames in the last {:.1} s, from {from_s:.1} s on", end_s - from_s);
    let next_step = "The app froze, unless it draws only on demand. See what it did then.";
    (end_s - from_s >= FREEZE_S)
        .then(|| Finding::problem(&evidence, next_step).at(end_s, end_s - from_s))
}

/// `is_even` says that there was no crash, stall or hitch.
pub(super) fn notes(summary: &Summary, is_even: bool) -> Vec<Finding> {
    let Some(main) = summary.stream(None) else { return vec![without_frames(summary)] };
    let gpu_bound = main.gpu_bound_pct.filter(|percent| *percent >= 50.0).map(|percent| {
        let next_step = "A faster CPU side would not raise the frame rate. Lower the resolution or the shaders' cost.";
        Finding::note(&format!("GPU-bound in {percent:.0}% of frames"), next_step)
    });
    let software = main.software_rendering.then(|| {
        Finding::note(
            "A software renderer drew the frames",
            "Record on a real GPU before you judge the speed.",
        )
    });
    [is_even.then(|| smoothness(summary, main)), gpu_bound, software]
        .into_iter()
        .flatten()
        .collect()
}

/// For a stream with no hitches.
fn smoothness(summary: &Summary, main: &StreamSummary) -> Finding {
    let Some((fps, low1_fps)) = main.fps.zip(main.low1_fps).filter(|_| main.count >= MIN_FRAMES)
    else {
        return Finding::note(&format!("Too few frames to judge: {}", main.count), RECORD_LONGER);
    };
    let rates = format!("{fps:.0} fps, with a 1% low of {low1_fps:.0} fps");
    let longest_s = main.max_ms.unwrap_or_default() / 1e3;
    let drawing_s =
        main.active.as_ref().map_or(0.0, |active| seconds(*active.end() - *active.start()));
    let has_holes = counts_every_interval(main)
        && (main.count as f64 / fps < MIN_COVERED_SHARE * drawing_s
            || main.max_gap_s > Some(longest_s + FREEZE_S.min(summary.duration_s / 3.0)));
    if summary.dropped > 0 || has_holes {
        let evidence = format!("No hitches in the frames that were kept, at {rates}");
        return Finding::note(
            &evidence,
            "Some of the time has no frames, so there may have been hitches there.",
        );
    }
    // A phase of slow frames is no hitch, since the frames around each are as slow.
    if low1_fps < MIN_SMOOTH_FPS.min(0.8 * fps) || fps < MIN_SMOOTH_FPS {
        let evidence = format!(
            "No hitches, but slow{}: {rates}",
            if fps < MIN_SMOOTH_FPS { "" } else { " at times" }
        );
        return Finding::note(
            &evidence,
            "Under 30 fps, motion looks uneven. Lower the cost of each frame.",
        );
    }
    // A frame that misses one vsync takes just twice as long, which is not yet a hitch.
    let is_uneven = |(p50_ms, p99_ms): &(f64, f64)| *p99_ms >= (1.9 * p50_ms).max(p50_ms + 8.0);
    if let Some((p50_ms, p99_ms)) = main.p50_ms.zip(main.p99_ms).filter(is_uneven) {
        let next_step = format!(
            "The usual frame takes {p50_ms:.0} ms, and 1% take {p99_ms:.0} ms or more. Look at the plot of frame times."
        );
        return Finding::note(&format!("No hitches, but uneven: {rates}"), &next_step);
    }
    let late = main
        .late_pct
        .filter(|percent| *percent > 0.0)
        .map(|percent| format!("{percent:.1}% of frames were late."));
    Finding {
        is_smooth: true,
        ..Finding::note(&format!("Smooth: {rates} and no hitches"), &late.unwrap_or_default())
    }
}

fn without_frames(summary: &Summary) -> Finding {
    let rate = sampled_frame_rates(&summary.metrics).find_map(|rate| rate.mean.zip(rate.min));
    match rate {
        Some((mean, least)) => Finding::note(
            &format!("{mean:.0} fps on average, and {least:.0} fps at the least"),
            "This source has no frame times, so hitches cannot be seen.",
        ),
        None if !summary.frames.is_empty() => {
            Finding::note("Too few frames to judge", RECORD_LONGER)
        }
        None => Finding::note("There are no frames, so smoothness is not known", ""),
    }
}
