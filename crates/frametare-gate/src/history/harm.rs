//! Finds the builds at which runs began to crash or hang.

use std::ops::Range;

use itertools::Itertools;

/// Twice the log of the likelihood ratio that a stretch needs, if it reaches an end of the history and if it does not.
pub(super) struct LeastEvidence {
    pub at_end: f64,
    pub within: f64,
}

const OF_CRASHES: LeastEvidence = LeastEvidence { at_end: 12.0, within: 17.0 };

/// Some runs, and how many of them were harmed.
#[derive(Clone, Copy, Default)]
pub(super) struct Tally {
    pub runs: usize,
    pub harmed: usize,
}

impl Tally {
    pub fn sum(tallies: &[Self]) -> Self {
        tallies.iter().fold(Self::default(), |sum, tally| sum.plus(*tally))
    }

    pub fn percent(self) -> f64 {
        100.0 * self.harmed as f64 / self.runs as f64
    }

    fn plus(self, other: Self) -> Self {
        Self { runs: self.runs + other.runs, harmed: self.harmed + other.harmed }
    }

    fn less(self, other: Self) -> Self {
        Self { runs: self.runs - other.runs, harmed: self.harmed - other.harmed }
    }

    fn log_likelihood(self) -> f64 {
        let counts = [self.harmed, self.runs - self.harmed].into_iter().filter(|count| *count > 0);
        counts.map(|count| count as f64 * (count as f64 / self.runs as f64).ln()).sum()
    }
}

/// The stretches of builds whose runs were harmed more often than the others', in order. Each starts with a harmed run.
///
/// An app that has always crashed now and then has none.
pub(super) fn stretches(builds: &[Tally]) -> Vec<Range<usize>> {
    each_stretch(builds, |rest| likeliest_stretch(rest, &OF_CRASHES).or_else(|| only_stretch(rest)))
}

/// Takes out the stretches that `next` finds, until it finds none. They are in order.
pub(super) fn each_stretch(
    builds: &[Tally],
    next: impl Fn(&[Tally]) -> Option<Range<usize>>,
) -> Vec<Range<usize>> {
    let (mut rest, mut found) = (builds.to_vec(), Vec::<Range<usize>>::new());
    while let Some(stretch) = next(&rest) {
        rest[stretch.clone()].fill(Tally::default());
        found.retain(|inner| !stretch.contains(&inner.start));
        found.push(stretch);
    }
    found.sort_by_key(|stretch| stretch.start);
    found
}

pub(super) fn likeliest_stretch(builds: &[Tally], least: &LeastEvidence) -> Option<Range<usize>> {
    let mut totals = vec![Tally::default()];
    builds.iter().for_each(|build| totals.push(totals[totals.len() - 1].plus(*build)));
    let all = totals[builds.len()];
    let harmed = builds.iter().positions(|build| build.harmed > 0).collect_vec();
    let candidates = harmed.iter().enumerate().flat_map(|(index, start)| {
        let ends = harmed[index..].iter().map(|last| last + 1).chain([builds.len()]);
        ends.map(|end| *start..end)
    });
    let scored = candidates.filter_map(|stretch| {
        let within = totals[stretch.end].less(totals[stretch.start]);
        let outside = all.less(within);
        let evidence =
            2.0 * (within.log_likelihood() + outside.log_likelihood() - all.log_likelihood());
        let is_at_end = stretch.start == 0 || stretch.end == builds.len();
        let margin = evidence - if is_at_end { least.at_end } else { least.within };
        (margin > 0.0 && within.harmed > 1 && within.percent() > outside.percent())
            .then_some((stretch, margin))
    });
    scored.max_by(|one, other| one.1.total_cmp(&other.1)).map(|(stretch, _)| stretch)
}

/// Harm in builds in a row where no other has any, as `compare` judges it. One run long ago may have been the machine's fault.
fn only_stretch(builds: &[Tally]) -> Option<Range<usize>> {
    let (first, last) = builds.iter().positions(|build| build.harmed > 0).minmax().into_option()?;
    let within = &builds[first..=last];
    let is_evident = Tally::sum(within).harmed > 1 || last + 1 == builds.len();
    (is_evident && within.iter().all(|build| build.harmed > 0)).then_some(first..last + 1)
}
