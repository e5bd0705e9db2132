//! Whether a harm comes in most new runs, by a rule that one odd base run does not turn off. Higher is worse here.

use itertools::Itertools;

/// A base run within this share of a new run is as bad. Where both sides stall often, chance picks the longest stalls.
const AS_BAD: f64 = 0.2;

/// The base side's median run by `badness`. Of two in the middle it is the worse, since neither is the odd one.
pub(super) fn usual<T>(base: impl Iterator<Item = T>, badness: impl Fn(&T) -> f64) -> Option<T> {
    let mut sorted = base.sorted_by(|one, other| badness(one).total_cmp(&badness(other)));
    sorted.nth(sorted.len() / 2)
}

/// Whether the harmed new runs, less the share of base runs that are as bad, are most of the `new_runs`.
///
/// `harmed` has the values of the new runs that are far worse than the usual base run. One such run may be the machine's.
pub(super) fn are_most(base: &[f64], harmed: &[f64], new_runs: usize) -> bool {
    harmed.iter().any(|level| {
        let of_base = base.iter().filter(|value| **value >= level - AS_BAD * level.abs()).count();
        let of_new = harmed.iter().filter(|value| *value >= level).count();
        // In whole numbers: of_new / new_runs - of_base / base.len() > 1 / 2.
        of_new > 1 && 2 * of_new * base.len() > (base.len() + 2 * of_base) * new_runs
    })
}

/// The base value that the new runs are held to: the usual one if most of them pass its `limit`, or else the worst.
pub(super) fn yardstick(base: &[f64], new: &[f64], limit: impl Fn(f64) -> f64) -> Option<f64> {
    repeated_past(base, new, limit).or_else(|| base.iter().copied().reduce(f64::max))
}

/// The usual base value, if most new runs pass its `limit`.
pub(super) fn repeated_past(base: &[f64], new: &[f64], limit: impl Fn(f64) -> f64) -> Option<f64> {
    let usual = usual(base.iter().copied(), |value| *value)?;
    let harmed = new.iter().copied().filter(|value| *value > limit(usual)).collect_vec();
    are_most(base, &harmed, new.len()).then_some(usual)
}
