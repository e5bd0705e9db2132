//! One figure on both sides.

use frametare_report::figures::{Better, Shape};

use super::{
    Change, Direction,
    interval::{Difference, Side},
    run::{FiguresByName, Measured},
    worsening::Worsening,
};
use crate::figure::{Figure, Part};

/// How often one figure of two equal sides may seem to have changed in one direction.
pub(super) const ONE_WAY_ALARMS: f64 = 0.025;
/// With one run a side, nothing shows how runs differ by themselves. A smaller change gets no verdict.
pub(super) const ONE_RUN_FLOOR: f64 = 0.10;
/// The same for a change for the worse from one base run, since the spread of the new ones may be capped away.
const ONE_BASE_RUN_FLOOR: f64 = 0.05;
/// Runs that are locked to a display agree so well that a microsecond would be a certain change.
const LEAST_CHANGE: f64 = 0.005;
/// With fewer runs on a side, the base runs too often have no hitch, or as many, where each new run has one more.
const RUNS_FOR_RARE_EVENTS: usize = 4;

pub(super) struct FigurePair {
    pub name: String,
    pub figure: Figure,
    pub is_main: bool,
    pub is_of_step: bool,
    /// `Neither` for a figure that is not judged.
    pub better: Better,
    pub base: Option<f64>,
    pub new: Option<f64>,
    pub difference: Option<Difference>,
    /// Whether a change for the better is only what fewer frames would bring.
    pub cannot_gain: bool,
    /// `None` unless it is judged.
    pub worsening: Option<Worsening>,
    /// A smaller change for the worse, as a share of the base, gets no verdict.
    floor: f64,
    /// A smaller change for the worse, in the figure's unit, does not decide the verdict of the whole.
    least_to_decide: f64,
}

/// The least change for the worse that decides the whole, for a figure that rests on a few hitches or stalls.
fn least_to_decide(figure: &Figure, base_runs: usize, new_runs: usize) -> f64 {
    if base_runs.min(new_runs) >= RUNS_FOR_RARE_EVENTS {
        return 0.0;
    }
    let has_one_base_run = base_runs == 1;
    match (&figure.part, figure.definition.key) {
        // These are what about three hitches or stalls add.
        (Part::Frames, "hitches" | "jank" | "big_jank") | (Part::Stalls, "count") => 3.0,
        (Part::Frames, "hitch_ms_per_s") => 20.0,
        (Part::Frames, "stutter_pct" | "late_pct") => 2.0,
        (Part::Stalls, _) => 300.0,
        // One run may have had no hitch by luck, and its blocks then agree. The other figures of the slowest frames repeat this one.
        (Part::Frames, "max_ms") if has_one_base_run => 50.0,
        (Part::Frames, "low1_fps" | "low01_fps" | "p999_ms" | "max_gap_s") if has_one_base_run => {
            f64::INFINITY
        }
        _ => 0.0,
    }
}

impl FigurePair {
    /// Counts are judged only between runs of one length.
    pub fn new(
        example: &Measured,
        base: &[FiguresByName],
        new: &[FiguresByName],
        have_one_length: bool,
    ) -> Self {
        let definition = example.figure.definition;
        let is_judged = example.is_main && (have_one_length || definition.shape != Shape::Total);
        let [before, after] = [base, new].map(|runs| Side::new(runs, &example.name));
        let sign = crate::figure::worse_sign(definition.better);
        let sides = before
            .as_ref()
            .zip(after.as_ref())
            .filter(|_| is_judged && definition.better != Better::Neither);
        Self {
            worsening: sides.map(|(base, new)| Worsening::new(base.scaled(sign), new.scaled(sign))),
            name: example.name.clone(),
            figure: example.figure.clone(),
            is_main: example.is_main,
            is_of_step: example.step.is_some(),
            better: if is_judged { definition.better } else { Better::Neither },
            base: before.as_ref().map(|side| side.value),
            new: after.as_ref().map(|side| side.value),
            difference: before.zip(after).and_then(|(base, new)| Difference::between(&base, &new)),
            cannot_gain: false,
            least_to_decide: least_to_decide(&example.figure, base.len(), new.len()),
            floor: match (base.len(), new.len()) {
                (1, 1) => ONE_RUN_FLOOR,
                (1, _) => ONE_BASE_RUN_FLOOR,
                _ => 0.0,
            },
        }
    }

    pub fn is_judged(&self) -> bool {
        self.better != Better::Neither
    }

    /// What the figure says, if it may raise so many false alarms in each direction.
    pub fn verdict(&self, one_way_alarms: f64) -> Direction {
        match self.direction(one_way_alarms) {
            Direction::Better if self.cannot_gain => Direction::NotDistinguishable,
            direction => direction,
        }
    }

    /// Whether it makes the whole worse. Unlike its interval, this stays so if a new run gets worse.
    pub fn is_surely_worse(&self, one_way_alarms: f64) -> bool {
        self.worsening.as_ref().zip(self.base).is_some_and(|(test, base)| {
            let least_change = self.least_to_decide.max(LEAST_CHANGE * base.abs());
            test.is_shown(one_way_alarms, self.floor * base.abs(), least_change)
        })
    }

    fn direction(&self, one_way_alarms: f64) -> Direction {
        let (Some(difference), Some(base), Some(new)) = (self.difference, self.base, self.new)
        else {
            return Direction::Unknown;
        };
        let least = self.floor * base.abs();
        if self.is_surely_worse(one_way_alarms) {
            return Direction::Worse;
        }
        let (low, high) = difference.interval(2.0 * one_way_alarms);
        let is_for_worse = self.is_judged() && (new > base) == (self.better == Better::Lower);
        let least = if is_for_worse || self.floor == ONE_RUN_FLOOR { least } else { 0.0 };
        let matters = (new - base).abs() >= LEAST_CHANGE * base.abs();
        if !matters || (low <= least && high >= -least) {
            return Direction::NotDistinguishable;
        }
        match (self.better, low > least) {
            (Better::Higher, true) | (Better::Lower, false) => Direction::Better,
            (Better::Higher, false) | (Better::Lower, true) => Direction::Worse,
            (_, true) => Direction::Higher,
            (_, false) => Direction::Lower,
        }
    }

    /// Whether it would read better, if the new side did not draw fewer frames.
    pub fn has_gain_from_fewer_frames(&self) -> bool {
        self.cannot_gain && self.direction(ONE_WAY_ALARMS) == Direction::Better
    }

    /// The change, in percent of the base, that would be called worse four times in five.
    pub fn least_detectable_pct(&self, one_way_alarms: f64) -> Option<f64> {
        const MISSES: f64 = 0.2;
        let (difference, base) = (self.difference?, self.base.filter(|base| *base != 0.0)?.abs());
        let share =
            self.floor + (difference.reach(one_way_alarms) + difference.reach(MISSES)) / base;
        Some(100.0 * share.max(LEAST_CHANGE))
    }

    pub fn to_change(&self) -> Change {
        let change = self.new.zip(self.base).map(|(new, base)| new - base);
        let base = self.base.filter(|base| *base != 0.0);
        Change {
            figure: self.name.clone(),
            base: self.base,
            new: self.new,
            change,
            change_pct: change.zip(base).map(|(change, base)| 100.0 * change / base.abs()),
            interval: self.difference.map(|difference| difference.interval(2.0 * ONE_WAY_ALARMS)),
            verdict: self.verdict(ONE_WAY_ALARMS),
            dimension: self.figure.definition.dimension,
        }
    }
}
