//! What overrules the figures: crashes, freezes and missing evidence.

use frametare_core::stats::{mean, seconds};
use itertools::Itertools;

use super::{
    Direction,
    pair::{FigurePair, ONE_WAY_ALARMS},
    repeats,
    run::{FiguresByName, Measured, Run, RunStream},
    steps,
    streams::StreamMatch,
};
use crate::figure::Part;

/// A run is frozen for longer, or starts later, if it passes a base run by this factor and this time.
const LONGER_FACTOR: f64 = 1.25;
const LONGER_S: f64 = 0.9;
const LATE_START_S: f64 = 1.5;
/// A gap is a freeze if it is this much over twice the base side's longest.
const FREEZE_MARGIN_S: f64 = 1.0;
/// A gap of this much over twice the base side's longest rules out "better". In most new runs, this much over
/// twice the usual base run's is worse.
const STALL_MARGIN_S: f64 = 0.1;
/// A run that draws less than this share of what the base side's least does has lost frames for some reason.
const MOST_FRAMES: f64 = 0.8;
/// So many times slower than every base run, a third of the new runs are more than a busy machine explains.
const FAR_SLOWER: f64 = 2.0;
/// A smaller fall in the number of frames is within what start-up changes.
const FEWER_FRAMES: f64 = 0.02;

/// Both sides of a comparison. Lists by run have the base side's first.
pub(super) struct Sides<'a> {
    pub base: &'a [&'a Run],
    pub new: &'a [&'a Run],
    pub streams: &'a [StreamMatch<'a>],
    pub figures: &'a [Vec<Measured>],
    pub by_name: &'a [FiguresByName<'a>],
}

impl Sides<'_> {
    fn runs(&self) -> impl Iterator<Item = &Run> {
        self.base.iter().chain(self.new).copied()
    }

    /// What makes the new side worse, whatever its figures say.
    pub fn harms(&self) -> Vec<String> {
        let crash = |run: &&Run| {
            Some(format!("in {}, {}", run.name, run.early_end.as_ref().filter(|end| end.is_crash)?))
        };
        let mut harms = Vec::new();
        if self.base.iter().all(|run| crash(run).is_none()) {
            harms.extend(self.new.iter().filter_map(crash));
        }
        harms.extend(self.freezes());
        harms.extend(self.late_starts());
        let gaps = Some(self.repeated_stalls()).filter(|stalls| !stalls.is_empty());
        let gaps = gaps.unwrap_or_else(|| self.gaps(FREEZE_MARGIN_S));
        let is_frozen = |identity| {
            self.new.iter().any(|run| run.identity == identity && !run.freezes.is_empty())
        };
        let has_named_freezes = !self.freezes().is_empty();
        let gaps = gaps.into_iter().filter(|(run, _)| !(has_named_freezes && is_frozen(*run)));
        harms.extend(gaps.map(|(_, words)| words));
        harms.extend(self.new_leak(|base| base == Some(0.0)));
        harms
    }

    /// The longest freeze of each new run that is frozen for longer than the base side.
    fn freezes(&self) -> Vec<String> {
        let frozen_s =
            |run: &Run| run.freezes.iter().map(|freeze| seconds(freeze.length)).sum::<f64>();
        let base = self.base.iter().map(|run| frozen_s(run)).collect_vec();
        // Frames that a device did not deliver are no freeze.
        let new = self.new.iter().map(|run| if run.is_whole() { frozen_s(run) } else { 0.0 });
        let new = new.collect_vec();
        let limit_s = |base_s| if base_s > 0.0 { LONGER_FACTOR * base_s + LONGER_S } else { 0.0 };
        let least_s = limit_s(repeats::yardstick(&base, &new, limit_s).unwrap_or_default());
        let frozen = self.new.iter().zip(new).filter(|(_, frozen_s)| *frozen_s > least_s);
        let words = frozen.filter_map(|(run, _)| {
            Some(format!(
                "in {}, {}",
                run.name,
                run.freezes.iter().max_by_key(|freeze| freeze.length)?
            ))
        });
        words.collect()
    }

    /// The figures leave the start-up out, so a freeze in it needs a rule of its own.
    fn late_starts(&self) -> Vec<String> {
        let Some(main) = self.streams.first() else { return Vec::new() };
        let (base, new) = main.in_runs.split_at(self.base.len());
        let base = base.iter().flatten().map(|stream| stream.startup_s).collect_vec();
        let new = new.iter().map(|stream| stream.map_or(0.0, |stream| stream.startup_s));
        let new = new.collect_vec();
        let limit_s = |base_s| LONGER_FACTOR * base_s + LATE_START_S;
        let Some(base_s) = repeats::yardstick(&base, &new, limit_s) else { return Vec::new() };
        let late = self.new.iter().zip(new).filter(|(_, startup_s)| *startup_s > limit_s(base_s));
        let words = late.map(|(run, startup_s)| {
            format!(
                "in {}, the start-up takes {startup_s:.1} s, and the base side's {base_s:.1} s",
                run.name
            )
        });
        words.collect()
    }

    /// A new run that ends before every base run, or with most others before the usual one.
    fn early_quit(&self) -> Option<String> {
        let (base, new) = self.streams.first()?.in_runs.split_at(self.base.len());
        let base = base.iter().flatten().copied().collect_vec();
        let shorter_than = |base: &[&RunStream]| {
            let runs = self.new.iter().zip(new).filter_map(|(run, stream)| Some((run, (*stream)?)));
            let short = runs.filter(|(run, stream)| {
                base.iter().all(|base| run.share_done(stream, base).is_some())
            });
            short.map(|(run, stream)| (&run.name, stream.running_s)).collect_vec()
        };
        let usual = repeats::usual(base.iter().copied(), |stream| -stream.running_s)?;
        let short = shorter_than(&[usual]);
        let is_repeated = repeats::are_most(
            &base.iter().map(|stream| -stream.running_s).collect_vec(),
            &short.iter().map(|(_, running_s)| -running_s).collect_vec(),
            new.len(),
        );
        let (name, running_s) = *if is_repeated { short } else { shorter_than(&base) }.first()?;
        Some(format!(
            "{name} ended early, after {running_s:.1} s of frames where the usual base run has {:.1} s; if that is as it should be, give --to",
            usual.running_s
        ))
    }

    /// New runs that are far slower than every base run. The runs that are not slow can hide those from the statistics.
    pub fn slow_runs(&self) -> Vec<String> {
        let rates = self.frame_rates();
        let least_rate = rates[..self.base.len()].iter().copied().fold(f64::INFINITY, f64::min);
        let mean_ms = |index: usize| Some(self.by_name[index].get("frames.mean_ms")?.value);
        let most_ms = (0..self.base.len()).filter_map(mean_ms).reduce(f64::max);
        // Fewer frames that are each as quick may be an app that rests more.
        let slowdown = |index: usize| match most_ms {
            Some(most_ms) => {
                (least_rate / rates[index]).min(mean_ms(index).unwrap_or(0.0) / most_ms)
            }
            None if rates[index] > 0.0 => least_rate / rates[index],
            None => 0.0,
        };
        let slower_than = |factor: f64| {
            let slowdowns = self.new.iter().zip((self.base.len()..).map(slowdown));
            slowdowns.filter(|(_, slowdown)| *slowdown > factor).collect_vec()
        };
        let (slow, far_slower) = (slower_than(1.0 / MOST_FRAMES), slower_than(FAR_SLOWER));
        let are_enough = (slow.len() > 1 && self.is_most(slow.len()))
            || (far_slower.len() > 1 && 3 * far_slower.len() >= self.new.len());
        let words = slow.iter().filter(|_| are_enough).map(|(run, slowdown)| {
            format!(
                "in {}, a frame takes {slowdown:.1} times as long as in the slowest base run",
                run.name
            )
        });
        words.collect()
    }

    fn is_most(&self, new_runs: usize) -> bool {
        2 * new_runs > self.new.len()
    }

    /// A leak in any new run, if `is_clean` holds for what each base run leaked.
    fn new_leak(&self, is_clean: fn(Option<f64>) -> bool) -> Option<String> {
        let (base, new) = self.figures.split_at(self.base.len());
        self.new.iter().zip(new).find_map(|(run, figures)| {
            let mut leaks = figures.iter().filter(|measured| {
                measured.figure.definition.key == "leaked_bytes" && measured.value > 0.0
            });
            let value_in = |run: &[Measured], name: &str| {
                run.iter().find(|measured| measured.name == name).map(|measured| measured.value)
            };
            let leak =
                leaks.find(|leak| base.iter().all(|run| is_clean(value_in(run, &leak.name))))?;
            Some(format!(
                "in {}, {} is {}, and the base side shows no leak",
                run.name, leak.name, leak.value
            ))
        })
    }

    /// The gaps in new runs that pass twice the base side's longest by `margin_s`, each with its run's identity.
    fn gaps(&self, margin_s: f64) -> Vec<(u64, String)> {
        self.gaps_past("longest gap is", margin_s, |base, _| base.iter().copied().reduce(f64::max))
    }

    /// The stalls of the streams that have one in most new runs. One stall may be the machine's.
    fn repeated_stalls(&self) -> Vec<(u64, String)> {
        self.gaps_past("longest gap is usually", STALL_MARGIN_S, |base, new| {
            repeats::repeated_past(base, new, |base_s| 2.0 * base_s + STALL_MARGIN_S)
        })
    }

    /// `yardstick` picks the base side's gap from each side's longest gaps in a stream.
    fn gaps_past(
        &self,
        yardstick_words: &str,
        margin_s: f64,
        yardstick: impl Fn(&[f64], &[f64]) -> Option<f64>,
    ) -> Vec<(u64, String)> {
        let mut harms = Vec::new();
        for matched in self.streams {
            let (base, new) = matched.in_runs.split_at(self.base.len());
            let base_gaps_s = base.iter().flatten().map(|stream| stream.max_gap_s).collect_vec();
            // Frames that a device did not deliver are no freeze.
            let whole =
                self.new.iter().zip(new).map(|(run, stream)| stream.filter(|_| run.is_whole()));
            let gaps_s = whole.clone().map(|stream| stream.map_or(0.0, |stream| stream.max_gap_s));
            let Some(base_s) = yardstick(&base_gaps_s, &gaps_s.collect_vec()) else { continue };
            let whole = self.new.iter().zip(whole).filter_map(|(run, stream)| Some((run, stream?)));
            let frozen = whole.filter(|(_, stream)| stream.max_gap_s > 2.0 * base_s + margin_s);
            harms.extend(frozen.map(|(run, stream)| {
                let words = format!(
                    "in {}, {:?} has no frame for {:.2} s, and the base side's {yardstick_words} {base_s:.2} s",
                    run.name, stream.name, stream.max_gap_s
                );
                (run.identity, words)
            }));
        }
        harms
    }

    /// Why the sides cannot be called equal, or the new one better.
    pub fn objections(&self, pairs: &[FigurePair], speed: Option<&str>) -> Vec<String> {
        let mut objections = Vec::new();
        let base_ran_its_time = self.base.iter().all(|run| run.ran_its_time == Some(true));
        for (index, run) in self.runs().enumerate() {
            let judged = pairs.iter().filter(|pair| pair.is_judged());
            let judged = judged.filter_map(|pair| self.by_name[index].get(&*pair.name));
            let ended_early = (base_ran_its_time && run.ran_its_time == Some(false))
                .then(|| format!("the recording ended early, at {:.1} s", run.duration_s));
            let loss = judged.clone().find_map(|measured| {
                Some(format!("for {}, {}", measured.name, measured.loss.as_ref()?))
            });
            let shortfall = judged
                .filter(|measured| index >= self.base.len() && self.base_covers(&measured.name))
                .find_map(|measured| measured.shortfall.clone());
            let early_end = run.early_end.as_ref().map(ToString::to_string);
            let hang = run.freezes.iter().find(|freeze| freeze.is_hang).map(ToString::to_string);
            let objection =
                run.fault.clone().or(early_end).or(ended_early).or(loss).or(hang).or(shortfall);
            objections.extend(objection.map(|objection| format!("in {}, {objection}", run.name)));
        }
        // A short step may have a value in one run and none in the next, but a stall through it is no excuse.
        let has_stall = !self.gaps(STALL_MARGIN_S).is_empty();
        let lost = pairs.iter().find(|pair| {
            (!pair.is_of_step || (has_stall && pair.figure.part == Part::Frames))
                && pair.is_judged()
                && pair.base.is_some()
                && pair.new.is_none()
        });
        if let Some(name) = self.lost_stream() {
            objections.push(format!(
                "a new run has no frames of {name:?}; to compare another stream, give --stream"
            ));
        } else if let Some(lost) = lost {
            objections.push(format!("a new run lacks {}, which the base side has", lost.name));
        }
        objections.extend(self.new_leak(|base| base.is_none_or(|bytes| bytes == 0.0)));
        objections.extend(self.early_quit().filter(|_| objections.is_empty()));
        objections.extend(steps::objection(self.base, self.new).filter(|_| objections.is_empty()));
        objections.extend(self.run_with_few_frames().filter(|_| objections.is_empty()));
        let is_speed_known =
            pairs.iter().any(|pair| Some(&*pair.name) == speed && pair.difference.is_some());
        if speed.is_some() && !is_speed_known && objections.is_empty() {
            objections.push(
                "the frames cannot be compared: a run has none, or a side's only run is too short"
                    .into(),
            );
        }
        objections
    }

    fn base_covers(&self, name: &str) -> bool {
        let of_base = self.by_name[..self.base.len()].iter();
        of_base.filter_map(|run| run.get(name)).all(|measured| measured.shortfall.is_none())
    }

    fn lost_stream(&self) -> Option<&str> {
        self.streams.iter().find_map(|matched| {
            let (base, new) = matched.in_runs.split_at(self.base.len());
            base[0].filter(|_| new.iter().any(Option::is_none)).map(|stream| &*stream.name)
        })
    }

    /// Each run's frames for each second after its start-up and before its shutdown.
    fn frame_rates(&self) -> Vec<f64> {
        let rates = self.runs().enumerate().map(|(index, run)| match self.streams.first() {
            Some(main) => main.in_runs[index]
                .map_or(0.0, |stream| stream.count as f64 / stream.running_s.max(f64::EPSILON)),
            None => {
                let rate = run.figures.iter().find(|measured| measured.is_frame_rate_metric());
                rate.map_or(0.0, |measured| measured.value)
            }
        });
        rates.collect()
    }

    /// The frames that are missing have no times, so no figure need show them. One such run may be the machine's.
    fn run_with_few_frames(&self) -> Option<String> {
        let rates = self.frame_rates();
        let (base, new) = rates.split_at(self.base.len());
        let least = base.iter().copied().reduce(f64::min)?;
        let few =
            self.new.iter().zip(new).filter(|(_, rate)| **rate < MOST_FRAMES * least).collect_vec();
        let (run, rate) = *few.first().filter(|_| self.is_most(few.len()))?;
        let percent = 100.0 * (1.0 - rate / least);
        Some(format!("{} draws {percent:.0}% fewer frames a second than any base run", run.name))
    }

    fn shorter_run(&self) -> Option<String> {
        let (base, new) = self.streams.first()?.in_runs.split_at(self.base.len());
        let least = base.iter().flatten().map(|stream| stream.count).min()? as f64;
        let (run, _) = self.new.iter().zip(new).find(|(_, stream)| {
            stream.is_some_and(|stream| (stream.count as f64) < MOST_FRAMES * least)
        })?;
        let name = &run.name;
        Some(format!("some figures are better, but {name} has far fewer frames than any base run"))
    }

    /// Says so, if the new side draws fewer frames a second. A build that does less is not better for costing less.
    pub fn fewer_frames(&self) -> Option<String> {
        let rates = self.frame_rates();
        let (base, new) = rates.split_at(self.base.len());
        let (base, new) = (mean(base.iter().copied())?, mean(new.iter().copied())?);
        (new < (1.0 - FEWER_FRAMES) * base).then(|| {
            let percent = 100.0 * (1.0 - new / base);
            format!("the new side draws {percent:.0}% fewer frames, so a lower cost is no gain")
        })
    }

    /// Why a gain in some figure does not make the new side better.
    pub fn against_better(&self, pairs: &[FigurePair]) -> Option<String> {
        let step_pairs = pairs.iter().filter(|pair| pair.is_of_step).count() as f64;
        let alarms = |pair: &FigurePair| {
            if pair.is_of_step { ONE_WAY_ALARMS / step_pairs } else { ONE_WAY_ALARMS }
        };
        let worse = pairs.iter().find(|pair| pair.verdict(alarms(pair)) == Direction::Worse);
        worse
            .map(|pair| format!("some figures are better, and {} is worse", pair.name))
            .or_else(|| self.fewer_frames())
            .or_else(|| {
                let is_better = |pair: &FigurePair| pair.verdict(alarms(pair)) == Direction::Better;
                let has_better_step = pairs.iter().any(|pair| pair.is_of_step && is_better(pair));
                let mix = steps::other_mix(self.base, self.new).filter(|_| !has_better_step)?;
                Some(format!("no step is better, and {mix}"))
            })
            .or_else(|| Some(self.gaps(STALL_MARGIN_S).pop()?.1))
            .or_else(|| self.shorter_run())
    }
}
