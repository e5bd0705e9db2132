//! The verdict of all figures together.
//!
//! Among many figures one would raise a false alarm, so each gets a share of the 5% that is allowed
//! (Bonferroni). The shares are unequal: finding a slowdown of the frames matters most.

use super::{DetectableChange, Direction, pair::FigurePair};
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
    // A figure that does not vary, such as no jank in any run, cannot raise a false alarm.
    let varies = |pair: &FigurePair| {
        !is_speed(pair) && pair.difference.is_some_and(|difference| difference.varies())
    };
    let varying =
        Vec::from_iter(judged.iter().filter(|pair| varies(pair)).map(|pair| group_of(pair)));
    let part_count =
        (0..varying.len()).filter(|at| !varying[..*at].contains(&varying[*at])).count();
    // Each part of the summary gets an equal share, so that the many figures of frames do not crowd out CPU.
    let share = |pair: &FigurePair, allowance: &Allowance| {
        let siblings = varying.iter().filter(|part| **part == group_of(pair)).count();
        if is_speed(pair) {
            allowance.speed
        } else {
            allowance.others / (part_count * siblings).max(1) as f64
        }
    };
    let has_speed = judged.iter().any(|pair| is_speed(pair));
    for (direction, allowance) in [(Direction::Worse, &WORSE), (Direction::Better, &BETTER)] {
        let allowance = if has_speed { allowance } else { &WITHOUT_FRAMES };
        if judged.iter().any(|pair| pair.verdict(share(pair, allowance)) == direction) {
            return direction;
        }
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
