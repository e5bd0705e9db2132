//! Finds the builds at which runs began to stall or freeze now and then. Such runs are at no level, so they are counted.

use std::ops::Range;

use frametare_core::stats::{mean, percentile};
use itertools::Itertools;

use super::harm::{self, LeastEvidence, Tally};

/// A gap of this much over twice the usual longest one is a stall, as in a comparison.
pub(super) const MARGIN_S: f64 = 0.1;
/// Half of the runs may stall, so the usual run is below the median.
const USUAL_PCT: usize = 25;
/// Less than for crashes, since no single stall is a change, which leaves more of the false alarms for this.
const LEAST_EVIDENCE: LeastEvidence = LeastEvidence { at_end: 10.0, within: 17.0 };
/// How likely it may be that the newest builds all stall by chance, at the rate of those before.
const MAX_CHANCE_OF_NEWEST: f64 = 0.015;

/// The gap past which a run has stalled.
pub(super) fn limit_s(usual_s: f64) -> f64 {
    2.0 * usual_s + MARGIN_S
}

/// Builds whose runs stall more often than those before.
pub(super) struct Onset {
    pub builds: Range<usize>,
    pub tally: Tally,
    /// The means of the longest gaps.
    pub before_s: f64,
    pub after_s: f64,
    pub longest_s: f64,
}

#[derive(Default)]
pub(super) struct Stalls {
    pub onsets: Vec<Onset>,
    /// The last build's longest gap, if that is a stall.
    pub last_s: Option<f64>,
}

/// `gaps_s` has the longest gap of each build's runs, and `level` is the builds between two steps of that figure.
pub(super) fn find(gaps_s: &[&[f64]], level: Range<usize>) -> Stalls {
    let (first, gaps_s) = (level.start, &gaps_s[level]);
    let Some(limit_s) = percentile(&mut gaps_s.concat(), USUAL_PCT).map(limit_s) else {
        return Stalls::default();
    };
    let tally = |runs: &&[f64]| Tally {
        runs: runs.len(),
        harmed: runs.iter().filter(|gap_s| **gap_s > limit_s).count(),
    };
    let tallies = gaps_s.iter().map(tally).collect_vec();
    let stretches = harm::each_stretch(&tallies, |rest| {
        harm::likeliest_stretch(rest, &LEAST_EVIDENCE).or_else(|| newest_stretch(rest))
    });
    let longest_s = |builds: &[&[f64]]| builds.concat().into_iter().fold(0.0, f64::max);
    let mut previous_end = 0;
    let onsets = stretches.iter().filter_map(|stretch| {
        let before = &gaps_s
            [std::mem::replace(&mut previous_end, stretch.end).min(stretch.start)..stretch.start];
        Some(Onset {
            builds: first + stretch.start..first + stretch.end,
            tally: Tally::sum(&tallies[stretch.clone()]),
            before_s: mean(before.concat())?,
            after_s: mean(gaps_s[stretch.clone()].concat())?,
            longest_s: longest_s(&gaps_s[stretch.clone()]),
        })
    });
    let onsets = onsets.collect_vec();
    let last_s = longest_s(&gaps_s[gaps_s.len() - 1..]);
    Stalls { onsets, last_s: (last_s > limit_s).then_some(last_s) }
}

/// The builds at the end in which most runs stall, unless earlier runs did so too often.
fn newest_stretch(builds: &[Tally]) -> Option<Range<usize>> {
    let start = builds.iter().rposition(|build| 2 * build.harmed <= build.runs)? + 1;
    let (before, within) = (Tally::sum(&builds[..start]), Tally::sum(&builds[start..]));
    let excess = (2 * within.harmed - within.runs) as f64;
    let chance = (before.percent() / 100.0).powf(excess);
    (excess >= 2.0 && chance <= MAX_CHANCE_OF_NEWEST).then_some(start..builds.len())
}
