//! What a history comes to, in one sentence, and what to do about it.

use frametare_core::stats::median;
use frametare_report::{Tone, figures::Better};
use itertools::Itertools;

use super::{FigureTrend, History};
use crate::Direction;

/// Of each direction, the latest.
const NAMED_BUILDS: usize = 3;
/// The newest build is set against so many before it.
const USUAL_BUILDS: usize = 5;
const FEW_BUILDS: usize = 6;

pub(super) struct Verdict {
    pub sentence: String,
    pub tone: Tone,
    pub next_step: &'static str,
}

impl History {
    pub(super) fn verdict(&self) -> Verdict {
        let verdict = |sentence: &str, tone, next_step| Verdict {
            sentence: sentence.into(),
            tone,
            next_step,
        };
        let Some(newest) =
            self.builds.last().filter(|_| self.builds.iter().any(|build| !build.runs.is_empty()))
        else {
            return verdict(
                "Every run was left out",
                Tone::Bad,
                "The table of the runs that were left out says why.",
            );
        };
        let is_known =
            !newest.runs.is_empty() || self.changes.iter().any(|change| change.at == newest.name);
        let of_newest = match is_known {
            true => self.trends.iter().find_map(|trend| self.drop_in_newest(trend)),
            false => Some("has no run that counts".into()),
        };
        let changes = self.changes_in_words();
        if let Some(words) = of_newest {
            let earlier =
                changes.map(|changes| format!(". Before it: {changes}")).unwrap_or_default();
            let sentence = format!("The newest build, {}, {words}{earlier}", newest.name);
            return verdict(
                &sentence,
                Tone::Bad,
                "Record the newest build again, to tell a change from an odd run.",
            );
        }
        let Some(changes) = changes else {
            let advice =
                "So few builds show only a very large change. `frametare compare` judges two.";
            return match self.builds.len() < FEW_BUILDS {
                true => verdict("No figure changed", Tone::Plain, advice),
                false => verdict("No figure changed", Tone::Good, ""),
            };
        };
        let is_still_worse =
            self.changes.iter().into_group_map_by(|change| change.trend).values().any(|changes| {
                let (first, last) = (changes[0], changes[changes.len() - 1]);
                let loss = |from: f64| (last.after - from) * self.trends[first.trend].worse_sign();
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
            let more = if earlier.is_empty() {
                String::new()
            } else {
                format!(" and {} earlier", earlier.len())
            };
            format!("{} at {}{more}", direction.words(), named.iter().join(" and "))
        });
        Some({ parts }.join(", and ")).filter(|words| !words.is_empty())
    }

    /// `None` unless the newest build stands out for the worse, with too few runs for that to be a change.
    fn drop_in_newest(&self, trend: &FigureTrend) -> Option<String> {
        let (newest, earlier) = trend.values.split_last().filter(|_| trend.is_newest_odd)?;
        let usual =
            median(&mut earlier.iter().flatten().rev().take(USUAL_BUILDS).copied().collect_vec())?;
        let value = newest.filter(|value| (value - usual) * trend.worse_sign() > 0.0)?;
        let [value, usual] = [value, usual].map(|value| trend.words(value));
        Some(format!("looks worse. {}: {value}, from {usual}", self.plain_title_of(trend)))
    }
}

impl FigureTrend {
    fn worse_sign(&self) -> f64 {
        if self.definition.better == Better::Higher { -1.0 } else { 1.0 }
    }
}
