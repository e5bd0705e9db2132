//! What a history comes to, in one sentence, and what to do about it.

use frametare_core::stats::median;
use frametare_report::{Dimension, Tone};
use itertools::Itertools;

use super::{FigureTrend, History};
use crate::{Direction, figure::worse_sign};

/// Of each direction, the latest.
const NAMED_BUILDS: usize = 3;
/// The newest build is set against so many before it.
const USUAL_BUILDS: usize = 5;
const FEW_BUILDS: usize = 6;
/// A steady figure that is so many times what it was is worth a word, even with too few runs for a test.
const LARGE_RATIO: f64 = 1.25;

pub(super) struct Verdict {
    pub sentence: String,
    pub tone: Tone,
    pub next_step: &'static str,
}

/// A difference between the newest build and earlier ones that is no change, for want of runs.
struct Unconfirmed<'a> {
    trend: &'a FigureTrend,
    /// The first build of those that differ.
    since: usize,
    before: f64,
    now: f64,
}

impl Unconfirmed<'_> {
    fn is_like_before(&self, value: f64) -> bool {
        (value - self.before).abs() < (value - self.now).abs()
    }

    fn is_worse(&self) -> bool {
        (self.now - self.before) * worse_sign(self.trend.definition.better) > 0.0
    }

    /// 1 or more, in either direction.
    fn ratio(&self) -> f64 {
        (self.now / self.before).max(self.before / self.now)
    }
}

impl History {
    pub(super) fn verdict(&self) -> Verdict {
        let verdict = |sentence: &str, tone, next_step| Verdict {
            sentence: sentence.into(),
            tone,
            next_step,
        };
        if self.builds.iter().all(|build| build.runs.is_empty()) {
            return verdict(
                "Every run was left out",
                Tone::Bad,
                "The table of the runs that were left out says why.",
            );
        }
        let changes = self.changes_in_words();
        if let Some(mut of_newest) = self.verdict_on_newest() {
            of_newest.sentence.extend(changes.map(|changes| format!(". Earlier: {changes}")));
            return of_newest;
        }
        let Some(changes) = changes else {
            let advice = "So few builds show only a large change. `frametare compare` judges two.";
            return match self.builds.len() < FEW_BUILDS {
                true => verdict("No figure changed", Tone::Plain, advice),
                false => verdict("No figure changed", Tone::Good, ""),
            };
        };
        let is_still_worse =
            self.changes.iter().into_group_map_by(|change| change.trend).values().any(|changes| {
                let (first, last) = (changes[0], changes[changes.len() - 1]);
                let sign = worse_sign(self.trends[first.trend].definition.better);
                let loss = |from: f64| (last.after - from) * sign;
                last.verdict == Direction::Worse || loss(first.before) > 0.05 * first.before.abs()
            });
        let sentence = format!("Figures got {changes}");
        match is_still_worse {
            true => verdict(
                &sentence,
                Tone::Bad,
                "`frametare report OLD --with NEW` shows what differs between that build and the one before it.",
            ),
            false => verdict(&sentence, Tone::Good, ""),
        }
    }

    /// Such as `worse at b3 and b7, and better at b9`.
    fn changes_in_words(&self) -> Option<String> {
        let directions =
            self.changes.iter().map(|change| change.verdict).unique_by(|verdict| verdict.words());
        let parts = directions.map(|direction| {
            let changes = self.changes.iter().filter(|change| change.verdict == direction);
            let builds = changes.map(|change| &change.at).dedup().collect_vec();
            let (earlier, named) = builds.split_at(builds.len().saturating_sub(NAMED_BUILDS));
            let more = (!earlier.is_empty()).then(|| format!("{} earlier", earlier.len()));
            let mut names = named.iter().copied().chain(&more).collect_vec();
            let last = names
                .pop()
                .filter(|_| builds.len() > 1)
                .map(|last| format!("{} and {last}", names.iter().join(", ")));
            format!("{} at {}", direction.words(), last.as_ref().unwrap_or(builds[0]))
        });
        Some({ parts }.join(", and ")).filter(|words| !words.is_empty())
    }

    /// `None` if the changes say all that there is to say of the newest build.
    fn verdict_on_newest(&self) -> Option<Verdict> {
        let newest = self.builds.last()?;
        let about_newest = |words: &str, tone, next_step| {
            Some(Verdict {
                sentence: format!("The newest build, {}, {words}", newest.name),
                tone,
                next_step,
            })
        };
        if self.unknown_newest_build().is_some() {
            return about_newest("has no run that counts", Tone::Bad, "Record it again.");
        }
        let is_followed = |trend: &FigureTrend| trend.values.iter().flatten().count() > 1;
        let mut of_newest = self.trends.iter().filter(|trend| trend.newest().is_some());
        if !self.machine_changes.is_empty() && !of_newest.any(is_followed) {
            let next_step = "To compare it, record an earlier build in the same way.";
            return about_newest(
                "is of another machine or program, and is compared with nothing",
                Tone::Plain,
                next_step,
            );
        }
        let found = self.unconfirmed()?;
        let (direction, tone) =
            if found.is_worse() { ("worse", Tone::Bad) } else { ("better", Tone::Plain) };
        let [now, before] = [found.now, found.before].map(|value| found.trend.words(value));
        let figure = format!("{}: {now}, from {before}", self.plain_title_of(found.trend));
        match &self.builds[found.since] {
            first if first == newest => {
                let next_step = "Record the newest build again, to tell a change from an odd run.";
                about_newest(&format!("looks {direction}. {figure}"), tone, next_step)
            }
            first => Some(Verdict {
                sentence: format!("The builds from {} on look {direction}. {figure}", first.name),
                tone,
                next_step: "Record that build and the one before it again, to tell a change from odd runs.",
            }),
        }
    }

    /// What is worse comes first.
    fn unconfirmed(&self) -> Option<Unconfirmed<'_>> {
        let found = self.trends.iter().enumerate().filter_map(|(place, trend)| {
            let odd = trend.is_newest_odd.then(|| trend.odd_at_end()).flatten();
            odd.or_else(|| self.large_difference(place))
        });
        let first = found.min_by_key(|found| !found.is_worse())?;
        // One long frame moves every mean a little, and is then the news.
        let longest = self.trends.iter().filter(|trend| trend.figure == "frames.max_ms");
        let mut longest = longest.filter_map(|trend| trend.odd_at_end());
        let is_news = |longest: &Unconfirmed| {
            longest.is_worse() && (longest.ratio() > 2.0 * first.ratio() || !first.trend.is_steady)
        };
        Some(longest.find(is_news).unwrap_or(first))
    }

    /// The newest build against the first, in a figure in which no change was found.
    fn large_difference(&self, place: usize) -> Option<Unconfirmed<'_>> {
        // A small load or a short time doubles by chance.
        let is_rate_or_size =
            matches!(self.trends[place].definition.dimension, Dimension::Fps | Dimension::Bytes);
        let trend = Some(&self.trends[place]).filter(|trend| trend.is_steady && is_rate_or_size)?;
        let before = *trend.values.iter().flatten().next()?;
        let found = trend.against(before)?;
        // Among many builds, a slow first one or a figure that swings is no news.
        let is_one_step =
            trend.values[..found.since].iter().flatten().all(|value| found.is_like_before(*value));
        let is_large = before > 0.0
            && found.ratio() >= LARGE_RATIO
            && (found.is_worse() || self.builds.len() < FEW_BUILDS);
        (is_large && is_one_step && self.changes.iter().all(|change| change.trend != place))
            .then_some(found)
    }
}

impl FigureTrend {
    fn newest(&self) -> Option<f64> {
        *self.values.last()?
    }

    /// The newest build against the usual one of those before it.
    fn odd_at_end(&self) -> Option<Unconfirmed<'_>> {
        let earlier = self.values.split_last()?.1.iter().flatten().rev().take(USUAL_BUILDS);
        self.against(median(&mut earlier.copied().collect_vec())?)
    }

    fn against(&self, before: f64) -> Option<Unconfirmed<'_>> {
        let found = Unconfirmed { trend: self, since: 0, before, now: self.newest()? };
        let last = self
            .values
            .iter()
            .rposition(|value| value.is_some_and(|value| found.is_like_before(value)))?;
        Some(Unconfirmed { since: last + 1, ..found })
    }
}
