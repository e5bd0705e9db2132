//! The verdict of all figures together.
//!
//! Among many figures one would raise a false alarm, so each gets a share of the 5% that is allowed
//! (Bonferroni). The shares are unequal: finding a slowdown of the frames matters most.

use super::{DetectableChange, Direction, row::Row};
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
pub(super) fn verdict(rows: &[Row], speed: Option<&str>) -> Direction {
    let judged =
        Vec::from_iter(rows.iter().filter(|row| row.is_judged() && row.difference.is_some()));
    let is_speed = |row: &Row| Some(&*row.name) == speed;
    // A figure that does not vary, such as no jank in any run, cannot raise a false alarm.
    let varies = |row: &Row| !is_speed(row) && row.difference.is_some_and(|it| it.varies());
    let varying = Vec::from_iter(judged.iter().filter(|row| varies(row)).map(|row| group_of(row)));
    let part_count =
        (0..varying.len()).filter(|at| !varying[..*at].contains(&varying[*at])).count();
    // Each part of the summary gets an equal share, so that the many figures of frames do not crowd out CPU.
    let share = |row: &Row, allowance: &Allowance| {
        let siblings = varying.iter().filter(|part| **part == group_of(row)).count();
        if is_speed(row) {
            allowance.speed
        } else {
            allowance.others / (part_count * siblings).max(1) as f64
        }
    };
    let has_speed = judged.iter().any(|row| is_speed(row));
    let found = [(Direction::Worse, &WORSE), (Direction::Better, &BETTER)].into_iter().find(
        |(direction, allowance)| {
            let allowance = if has_speed { allowance } else { &WITHOUT_FRAMES };
            judged.iter().any(|row| row.verdict(share(row, allowance)) == *direction)
        },
    );
    match found {
        Some((direction, _)) => direction,
        None if judged.is_empty() => Direction::Unknown,
        None => Direction::NotDistinguishable,
    }
}

/// All steps together get the share of one part.
fn group_of(row: &Row) -> Option<&Part> {
    (!row.is_of_step).then_some(&row.figure.part)
}

/// The slowdown that these runs would have shown, in the frames' speed or else in the first figure that is judged.
pub(super) fn least_detectable(rows: &[Row], speed: Option<&str>) -> Option<DetectableChange> {
    let mut judged = rows.iter().filter(|row| row.is_judged() && row.difference.is_some());
    let (row, one_way_alarms) = match speed {
        Some(speed) => (judged.find(|row| row.name == speed)?, WORSE.speed),
        None => (judged.clone().next()?, WITHOUT_FRAMES.others / judged.count() as f64),
    };
    Some(DetectableChange {
        figure: row.name.clone(),
        change_pct: row.least_detectable_pct(one_way_alarms)?,
    })
}
