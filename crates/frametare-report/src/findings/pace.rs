//! The notes on how fast and how even the frames are apart from hitches, and on what limits them.

use std::time::Duration;

use frametare_core::{
    SortedTimes, Timing, UNKNOWN_DISPLAY_BUDGET,
    frame_field::EVENT_WAIT,
    stats::{millis, seconds},
    timeline::Activity,
};

use super::{Finding, limit};
use crate::{StreamSummary, Summary, key_figures::sampled_frame_rates, stream::Hitches};

/// Just under 30, which consoles and phones cap to.
const MIN_SMOOTH_FPS: f64 = 29.0;
/// So many frames must be slow, or take twice as long as the others, for that to be worth a note.
const SLOW_SHARE: f64 = 0.005;
const UNEVEN_SHARE: f64 = 0.01;
/// Frame times must add up to this share of the time in which the stream was drawing.
const MIN_COVERED_SHARE: f64 = 0.9;

const RECORD_LONGER: &str = "Record for longer, while the app draws.";

/// The frames that are no hitches.
struct UsualFrames<'a> {
    all: &'a SortedTimes,
    hitches: &'a Hitches,
}

impl UsualFrames<'_> {
    fn count(&self) -> f64 {
        self.all.count().saturating_sub(self.hitches.times.count()) as f64
    }

    fn fps(&self) -> f64 {
        1000.0 / self.hitches.mean_of_others_ms(self.all).unwrap_or(f64::NAN)
    }

    fn share_from(&self, ms: f64) -> f64 {
        count_from(self.all, ms).saturating_sub(count_from(&self.hitches.times, ms)) as f64
            / self.count()
    }
}

fn count_from(times: &SortedTimes, ms: f64) -> u64 {
    times.count()
        - times.count_below(Duration::try_from_secs_f64(ms / 1e3).unwrap_or(Duration::MAX))
}

/// `has_problems` says that there was a crash, a stall, a hitch or a freeze.
pub(super) fn notes(
    summary: &Summary,
    main: &StreamSummary,
    times: &SortedTimes,
    has_problems: bool,
) -> Vec<Finding> {
    let limit = limit::sentences(summary, main).filter(|_| main.has_animated());
    let limit = limit.map(|(evidence, next_step)| Finding::note(&evidence, &next_step));
    pace(summary, main, times, has_problems).into_iter().chain(limit).collect()
}

fn pace(
    summary: &Summary,
    main: &StreamSummary,
    times: &SortedTimes,
    has_problems: bool,
) -> Option<Finding> {
    let figures = main.fps.zip(main.low1_fps).zip(main.p50_ms).filter(|_| main.has_animated());
    let Some(((fps, low1_fps), p50_ms)) = figures else {
        let evidence = format!("Too few frames to judge: {}", main.count);
        return (!has_problems).then(|| Finding::note(&evidence, RECORD_LONGER));
    };
    let usual = UsualFrames {
        all: main.seen_times.as_ref().unwrap_or(times),
        hitches: &main.hitch_details,
    };
    let p50_ms = usual.all.percentile(50).map_or(p50_ms, millis);
    let is_latency = main.frame_time == Timing::FromIntendedVsync;
    let usual_fps = if is_latency { fps } else { usual.fps() };
    let (rates, lead) = match main.hitches {
        Some(0) => (format!("{fps:.0} fps, with a 1% low of {low1_fps:.0} fps"), "No hitches, but"),
        _ => (format!("{usual_fps:.0} fps"), "Apart from its long frames, it is"),
    };

    // A video's frames are shown at the display's refreshes, so some take half as long again.
    let paced_fps = main.holdback.and_then(|holdback| holdback.paced_fps);
    let slow_ms = (1000.0 / MIN_SMOOTH_FPS)
        .max(if paced_fps.is_some() { 1600.0 } else { 1250.0 } / usual_fps);
    let is_slow = usual_fps < MIN_SMOOTH_FPS && paced_fps.is_none();
    let slow_share = match is_latency {
        // Each hitch leaves one long time between vsyncs.
        true => {
            let slow_count =
                main.vsync_intervals.as_ref().map_or(0, |all| count_from(all, slow_ms));
            slow_count.saturating_sub(usual.hitches.times.count() + main.held_up) as f64
                / usual.count()
        }
        false => usual.share_from(slow_ms),
    };
    if is_slow || slow_share >= SLOW_SHARE {
        let is_always = is_slow && (is_latency || p50_ms * MIN_SMOOTH_FPS > 1000.0);
        let evidence = match is_always {
            true => format!("{lead} slow: {rates}"),
            false => format!(
                "{lead} slow at times: {:.1}% of frames take {slow_ms:.0} ms or more, at {rates}",
                100.0 * slow_share
            ),
        };
        let next_step = match main.holdback {
            Some(_) => "Under 30 fps, motion looks uneven.",
            None => "Under 30 fps, motion looks uneven. Lower the cost of each frame.",
        };
        return Some(Finding::note(&evidence, next_step));
    }
    // A frame that misses one vsync takes just twice as long, which is not yet a hitch.
    let is_on_demand = main.values.contains_key(&EVENT_WAIT.key());
    let vsync_ms = if is_on_demand { p50_ms.max(millis(UNKNOWN_DISPLAY_BUDGET)) } else { p50_ms };
    let uneven_ms = (1.9 * vsync_ms).max(vsync_ms + 8.0);
    let uneven_share = usual.share_from(uneven_ms) - main.held_up as f64 / usual.count();
    if uneven_share > UNEVEN_SHARE {
        let next_step = format!(
            "The usual frame takes {p50_ms:.0} ms, and {:.0}% take {uneven_ms:.0} ms or more. Look at the plot of frame times.",
            100.0 * uneven_share
        );
        return Some(Finding::note(&format!("{lead} uneven: {rates}"), &next_step));
    }
    (!has_problems).then(|| smooth(summary, main, &rates, fps))
}

fn smooth(summary: &Summary, main: &StreamSummary, rates: &str, fps: f64) -> Finding {
    let drawing = main.active.as_ref().filter(|_| main.frame_time != Timing::FromIntendedVsync);
    let drawing_s = drawing.map_or(0.0, |active| {
        let length = active.end().saturating_sub(*active.start());
        seconds(length.saturating_sub(main.timeline.time_in(active, Activity::Idle)))
    });
    if summary.dropped > 0 || (main.count as f64 / fps) < MIN_COVERED_SHARE * drawing_s {
        return Finding::note(
            &format!("No hitches in the frames that were kept, at {rates}"),
            "Some of the time has no frames, so there may have been hitches there.",
        );
    }
    let late_pct = main.late_pct.filter(|percent| *percent > 0.0);
    let late = late_pct.map(|percent| format!("{percent:.1}% of frames were late."));
    let since = if main.hitches == Some(0) { "" } else { " after the start-up" };
    let evidence = format!("Smooth{since}: {rates} and no hitches");
    Finding { is_smooth: true, ..Finding::note(&evidence, &late.unwrap_or_default()) }
}

pub(super) fn without_frames(summary: &Summary) -> Finding {
    let rate = sampled_frame_rates(&summary.metrics).find_map(|rate| rate.mean.zip(rate.min));
    match rate {
        Some((mean, least)) => Finding::note(
            &format!("{mean:.0} fps on average, and {least:.0} fps at the least"),
            match summary.no_frames {
                Some(_) => "There are no frame times, so hitches cannot be seen.",
                None => "This source has no frame times, so hitches cannot be seen.",
            },
        ),
        None if !summary.frames.is_empty() => {
            Finding::note("Too few frames to judge", RECORD_LONGER)
        }
        None => Finding::note("There are no frames, so smoothness is not known", ""),
    }
}
