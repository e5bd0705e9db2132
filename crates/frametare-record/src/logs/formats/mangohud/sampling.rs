//! Tells a MangoHud log of timed samples from one of every frame. Their headers are the same.

use frametare_core::stats;

use crate::logs::clock::Step;

/// Within this share, a step of the clock and a frame time are equal.
const EQUAL: f64 = 0.02;
/// Frame times must vary by this much in the mean, in seconds, before a steady clock means anything.
const LEAST_VARIATION_S: f64 = 5e-6;

/// In a log of every frame, `elapsed` moves on by each frame's time. The steps are in seconds.
pub(super) fn is_sampled(steps: &[Step]) -> bool {
    let within =
        |share: f64, (step, time): (f64, f64)| (step - time).abs() <= share * step.max(time);
    let pairs = || steps.iter().map(|step| (step.ticks.max(0.0), step.frame_time_s));
    let most_rows_agree = 2 * pairs().filter(|pair| within(EQUAL, *pair)).count() >= steps.len();
    // Where the two are stamped a little apart, or rounded, they still add up and spread alike.
    let totals =
        pairs().fold((0.0, 0.0), |(steps, times), (step, time)| (steps + step, times + time));
    let spread_agrees = |percent| {
        percentile(pairs().map(|pair| pair.0), percent)
            .zip(percentile(pairs().map(|pair| pair.1), percent))
            .is_some_and(|pair| within(0.15, pair))
    };
    let agrees =
        most_rows_agree || (within(EQUAL, totals) && [25, 75].into_iter().any(spread_agrees));
    !agrees || follows_a_timer(steps)
}

/// At about the frame rate, most samples agree with their step by chance. But where a frame time
/// differs from the usual, the step of a sample does not follow it.
fn follows_a_timer(steps: &[Step]) -> bool {
    let Some(usual_time_s) = percentile(steps.iter().map(|step| step.frame_time_s), 50) else {
        return false;
    };
    let usual_step_s = percentile(steps.iter().map(|step| step.ticks), 50).unwrap_or_default();
    let (mut variation_s, mut followed_s) = (0.0, 0.0);
    for step in steps {
        let change_s = step.frame_time_s - usual_time_s;
        let step_change_s = (step.ticks - usual_step_s) * change_s.signum();
        variation_s += change_s.abs();
        followed_s += step_change_s.clamp(0.0, change_s.abs());
    }
    // A clock that was rounded, or stamped a little apart, is less steady than the frames. A timer is more so.
    let unsteadiness =
        |percent| percentile(steps.iter().map(|step| (step.ticks - usual_step_s).abs()), percent);
    let mean_variation_s = variation_s / steps.len() as f64;
    mean_variation_s > LEAST_VARIATION_S
        && followed_s < 0.25 * variation_s
        && unsteadiness(75) < Some(mean_variation_s)
}

fn percentile(values: impl Iterator<Item = f64>, percent: usize) -> Option<f64> {
    stats::percentile(&mut Vec::from_iter(values), percent)
}
