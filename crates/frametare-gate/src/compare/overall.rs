//! The verdict of all figures together.
//!
//! Among many figures one would raise a false alarm, so each gets a share of the 5% that is allowed
//! (Bonferroni). The shares are unequal: finding a slowdown of the frames matters most.

use super::{DetectableChange, Direction, pair::FigurePair, worsening::Worsening};
use crate::figure::Part;

/// The false alarms that are allowed for one direction.
struct Allowance {
    /// For the figure of the frames' speed.
    speed: f64,
    /// For all other figures together.
    others: f64,
}

const WORSE: Allowance = Allowance { speed: 0.022, others: 0.02 };
const BETTER: Allowance = Allowance { speed: 0.004, others: 0.004 };
const WITHOUT_FRAMES: Allowance = Allowance { speed: 0.0, others: 0.025 };

/// What the figures say by themselves. `speed` names the figure of the frames' speed.
pub(super) fn verdict(pairs: &[FigurePair], speed: Option<&str>) -> Direction {
    let judged =
        Vec::from_iter(pairs.iter().filter(|pair| pair.is_judged() && pair.difference.is_some()));
    let is_speed = |pair: &FigurePair| Some(&*pair.name) == speed;
    // A figure that does not vary, such as no jank in any run, seldom raises a false alarm. Only the base side
    // counts here, or a stall in a new run would lower the other figures' shares.
    let varies = |pair: &FigurePair| {
        !is_speed(pair) && pair.worsening.as_ref().is_some_and(Worsening::base_varies)
    };
    let varying = judged.iter().filter(|pair| varies(pair)).map(|pair| group_of(pair));
    let varying = Vec::from_iter(varying);
    let part_count =
        (0..varying.len()).filter(|at| !varying[..*at].contains(&varying[*at])).count();
    // Each part of the summary gets an equal share, so that the many figures of frames do not crowd out CPU.
    let share = |pair: &FigurePair, allowance: &Allowance| {
        let siblings = varying.iter().filter(|part| **part == group_of(pair)).count();
        if is_speed(pair) {
            allowance.speed
        } else {
            allowance.others / (part_count.max(1) * siblings.max(1)) as f64
        }
    };
    let [worse, better] = match judged.iter().any(|pair| is_speed(pair)) {
        true => [&WORSE, &BETTER],
        false => [&WITHOUT_FRAMES; 2],
    };
    if judged.iter().any(|pair| pair.is_surely_worse(share(pair, worse))) {
        return Direction::Worse;
    }
    if judged.iter().any(|pair| pair.verdict(share(pair, better)) == Direction::Better) {
        return Direction::Better;
    }
    if judged.is_empty() { Direction::Unknown } else { Direction::NotDistinguishable }
}

/// All steps together get the share of one part.
fn group_of(pair: &FigurePair) -> Option<&Part> {
    (!pair.is_of_step).then_some(&pair.figure.part)
}

/// The slowdown that these runs would have shown, in the frames' speed or else in the first figure that is judged.
pub(super) fn least_detectable(
    pairs: &[FigurePair],
    speed: Option<&str>,
) -> Option<DetectableChange> {
    let mut judged = pairs.iter().filter(|pair| pair.is_judged() && pair.difference.is_some());
    let (pair, one_way_alarms) = match speed {
        Some(speed) => (judged.find(|pair| pair.name == speed)?, WORSE.speed),
        None => (judged.clone().next()?, WITHOUT_FRAMES.others / judged.count() as f64),
    };
    let change_pct = pair.least_detectable_pct(one_way_alarms)?;
    Some(DetectableChange { figure: pair.name.clone(), change_pct })
}
