//! The findings about frames. Each is found on its own, so that no problem hides another.

use std::{ops::RangeInclusive, time::Duration};

use frametare_core::{
    SlowStretch,
    stats::{millis, seconds},
    timeline::Activity,
};
use itertools::Itertools;

use super::{Finding, MAX_PER_KIND, advice::advice, gaps};
use crate::{StreamSummary, Summary};

/// Fewer late frames than this are a note.
const LATE_PROBLEM_PCT: f64 = 5.0;
/// The frames of a slow stretch take this many times as long as the usual one.
const SLOW_STRETCH_FACTOR: f64 = 3.0;

/// The problems of the streams that lost most time.
pub(super) fn problems(summary: &Summary, span: &RangeInclusive<Duration>) -> Vec<Finding> {
    let problems_in = |stream: &StreamSummary| {
        let place =
            &if summary.frames.len() > 1 { format!(" in {}", stream.name) } else { String::new() };
        let of_frames = [
            hitches(summary, stream, place),
            held_frame(stream, place),
            late_frames(summary, stream, place),
        ];
        // A further window with a few frames, such as a palette, is drawn only when it changes.
        let is_static = stream.number != summary.frames[0].number && !stream.has_animated();
        let of_gaps =
            if is_static { Vec::new() } else { gaps::problems(summary, stream, place, span) };
        Vec::from_iter(
            of_frames.into_iter().flatten().chain(slow_stretches(stream, place)).chain(of_gaps),
        )
    };
    let lost_s = |findings: &[Finding]| findings.iter().map(|finding| finding.lost_s).sum::<f64>();
    let by_stream =
        summary.streams_of_app().map(problems_in).filter(|findings| !findings.is_empty());
    let worst_first = by_stream.sorted_by(|one, other| lost_s(other).total_cmp(&lost_s(one)));
    worst_first.take(MAX_PER_KIND).flatten().collect()
}

fn hitches(summary: &Summary, stream: &StreamSummary, place: &str) -> Option<Finding> {
    let hitches = &stream.hitch_details.while_drawing;
    let longest = hitches.longest.as_ref()?;
    let (at_s, ms) = (seconds(longest.at), millis(longest.time));
    // The figure of hitches counts freezes too, which have a finding of their own.
    let named = hitches.count + stream.hitch_details.in_start_up.count;
    let place = &if stream.hitches > Some(named) {
        format!("{place} apart from longer gaps")
    } else {
        place.into()
    };
    let evidence = match hitches.count {
        1 => format!("1 hitch{place}, of {ms:.0} ms at {at_s:.1} s"),
        count => format!("{count} hitches{place}, the longest {ms:.0} ms at {at_s:.1} s"),
    };
    let listed = summary.worst_frames.iter().find(|frame| frame.key == (stream.number, longest.at));
    let finding = Finding::problem(&evidence, &advice(summary, listed));
    Some(finding.at(at_s, ms / 1e3).losing(hitches.excess))
}

fn slow_stretches(stream: &StreamSummary, place: &str) -> Vec<Finding> {
    let Some(usual_ms) = stream.p50_ms else { return Vec::new() };
    let is_slow = |stretch: &&SlowStretch| {
        millis(stretch.total) > SLOW_STRETCH_FACTOR * usual_ms * stretch.count as f64
            && stream.timeline.activity_before(stretch.to) != Activity::Starting
    };
    let stretches = Vec::from_iter(stream.slow_stretches.iter().filter(is_slow));
    let findings = stretches.iter().take(MAX_PER_KIND).zip(1..).map(|(stretch, rank)| {
        let [from_s, to_s] = [stretch.from, stretch.to].map(seconds);
        let evidence = format!(
            "A stretch of slow frames{place}, of up to {:.0} ms at {:.1} s",
            millis(stretch.longest.0),
            seconds(stretch.longest.1)
        );
        let others = match stretches.len().saturating_sub(MAX_PER_KIND) {
            count @ 1.. if rank == MAX_PER_KIND => format!(" Shorter stretches: {count}."),
            _ => String::new(),
        };
        let next_step = format!(
            "It ran at {:.1} fps from {from_s:.1} s to {to_s:.1} s, and the usual frame takes {usual_ms:.0} ms.{others} Look at what the app did then.",
            stretch.count as f64 / seconds(stretch.total)
        );
        let lost_s = (millis(stretch.total) - usual_ms * stretch.count as f64) / 1e3;
        Finding { lost_s, ..Finding::problem(&evidence, &next_step).at(to_s, to_s - from_s) }
    });
    findings.collect()
}

/// The app went on presenting, and its frames were not shown.
fn held_frame(stream: &StreamSummary, place: &str) -> Option<Finding> {
    let held = stream.held_frame?;
    let (shown_ms, shown_s) = (millis(held.on_screen), seconds(held.on_screen));
    let evidence =
        format!("One frame{place} stayed on screen for {shown_ms:.0} ms while the app drew on");
    let next_step = "Check whether the window was hidden, or the compositor or the GPU was stuck.";
    let finding = Finding::problem(&evidence, next_step).losing(held.on_screen);
    Some(finding.at(seconds(held.presented) + shown_s, shown_s))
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
    let lost_ms: f64 =
        summary.causes.iter().filter(|lost| lost.stalls == 0).map(|lost| lost.lost_ms).sum();
    let finding = Finding { lost_s: lost_ms / 1e3, ..finding };
    let worst = summary.worst_frames.iter().find(|frame| frame.key.0 == stream.number);
    Some(match worst {
        Some(frame) => finding.at(frame.at_s, frame.ms / 1e3),
        None => finding,
    })
}

/// What to know of how the frames were drawn.
pub(super) fn notes(main: &StreamSummary) -> impl Iterator<Item = Finding> {
    // With the hooks' times, the note on what limits it says this.
    let gpu_bound =
        main.gpu_bound_pct.filter(|percent| *percent >= 50.0 && main.holdback.is_none());
    let gpu_bound = gpu_bound.map(|percent| {
        let next_step = "A faster CPU side would not raise the frame rate. Lower the resolution or the shaders' cost.";
        Finding::note(&format!("GPU-bound in {percent:.0}% of frames"), next_step)
    });
    let software = main.software_rendering.then(|| {
        Finding::note(
            "A software renderer drew the frames",
            "Record on a real GPU before you judge the speed.",
        )
    });
    let bursts = main.in_bursts.map(|count| {
        let evidence = format!("{count} of {} presents came in bursts, as with frame generation", main.count);
        Finding::note(&evidence, "Hitches and lows go by those frames' times on screen, and the percentiles by their presents.")
    });
    let held_up = (main.held_up > 0).then(|| {
        let evidence = format!("frametare's own polls held up {} frames", main.held_up);
        Finding::note(&evidence, "That time makes no hitch or late frame, but is in the other figures. `--frames surfaceflinger` avoids it.")
    });
    [bursts, held_up, gpu_bound, latency(main), software].into_iter().flatten()
}

fn latency(main: &StreamSummary) -> Option<Finding> {
    let latency = &main.latency;
    let (usual_ms, longest_ms) =
        latency.input_to_frame_p50_ms.zip(latency.input_to_frame_max_ms)?;
    let shown = latency
        .input_to_display_p50_ms
        .map(|ms| format!(" It reaches the display after {ms:.0} ms."));
    let evidence = format!("A key or a click gets its frame after {usual_ms:.0} ms");
    let count = latency.inputs?;
    let next_step = format!(
        "That is the median of {count}, and the longest took {longest_ms:.0} ms.{}",
        shown.unwrap_or_default()
    );
    Some(Finding::note(&evidence, &next_step))
}
