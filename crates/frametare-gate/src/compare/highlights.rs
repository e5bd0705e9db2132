//! The few figures that decided a verdict.

use std::{cmp::Reverse, collections::BTreeMap};

use itertools::Itertools;

use super::{
    Direction,
    pair::{FigurePair, ONE_WAY_ALARMS},
    plain_names::plain_name,
};
use crate::figure::Part;

const MAX_FIGURES: usize = 7;
/// A slowdown changes a dozen figures of the frames, which must not crowd out CPU and memory.
const MAX_OF_ONE_KIND: usize = 2;
/// Of figures that are equally certain, readers know these best.
const FAMILIAR_KEYS: [&str; 4] = ["low1_fps", "max_ms", "hitches", "mean_ms"];
/// A freeze or a leak in one run decides a verdict, however wide its interval is.
const HARM_KEYS: [&str; 3] = ["max_gap_s", "frozen_s", "leaked_bytes"];

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Highlights {
    /// The names of the figures to show first, in order.
    pub leading: Vec<String>,
    /// Those of them that a freeze or a leak made worse, though not in enough runs for their intervals to say so.
    pub worse_in_some_runs: Vec<String>,
    plain_names: BTreeMap<String, String>,
}

impl Highlights {
    /// `speed` names the figure of the frames' speed, which is always among them.
    pub fn new(
        pairs: &[FigurePair],
        speed: Option<&str>,
        verdict: Direction,
        has_fewer_frames: bool,
    ) -> Self {
        let main = pairs.iter().filter(|pair| pair.is_main);
        let is_gain = verdict == Direction::Better && !has_fewer_frames;
        let wanted = if is_gain { Direction::Better } else { Direction::Worse };
        // The frame rate says what the mean frame time does.
        let is_repeat = |pair: &FigurePair| Some(&*pair.name) == speed || pair.name == "frames.fps";
        let others = main.clone().filter(|pair| pair.is_judged() && !is_repeat(pair));
        let certainties = others.map(|pair| (pair, certainty(pair, wanted, verdict)));
        let ranked = certainties.filter(|(_, certainty)| *certainty > 0).sorted_by_key(
            |(pair, certainty)| {
                let familiar =
                    FAMILIAR_KEYS.iter().position(|key| *key == pair.figure.definition.key);
                (Reverse(*certainty), pair.is_of_step, familiar.unwrap_or(FAMILIAR_KEYS.len()))
            },
        );

        let mut leading = Vec::<&FigurePair>::new();
        for (pair, _) in ranked {
            let is_alike = |other: &&&FigurePair| kind_of(other) == kind_of(pair);
            if leading.len() + 1 < MAX_FIGURES
                && leading.iter().filter(is_alike).count() < MAX_OF_ONE_KIND
            {
                leading.push(pair);
            }
        }
        if let Some(speed) = main.clone().find(|pair| Some(&*pair.name) == speed) {
            let place = if speed.verdict(ONE_WAY_ALARMS) == wanted { 0 } else { leading.len() };
            leading.insert(place, speed);
        }
        let in_some_runs = leading.iter().filter(|pair| {
            shows_harm(pair, verdict) && pair.verdict(ONE_WAY_ALARMS) != Direction::Worse
        });
        Self {
            worse_in_some_runs: in_some_runs.map(|pair| pair.name.clone()).collect(),
            leading: leading.iter().map(|pair| pair.name.clone()).collect(),
            plain_names: main.map(|pair| (pair.name.clone(), plain_name(pair))).collect(),
        }
    }

    pub fn plain_name<'a>(&'a self, figure: &'a str) -> &'a str {
        self.plain_names.get(figure).map_or(figure, String::as_str)
    }
}

/// All steps are one kind.
fn kind_of(pair: &FigurePair) -> Option<&Part> {
    (!pair.is_of_step).then_some(&pair.figure.part)
}

/// 0 if the figure did not go the `wanted` way, and more the stricter a test it passes.
fn certainty(pair: &FigurePair, wanted: Direction, verdict: Direction) -> usize {
    const ALARMS: [f64; 4] = [ONE_WAY_ALARMS, 5e-3, 1e-3, 1e-4];
    if shows_harm(pair, verdict) {
        return ALARMS.len() + 1;
    }
    ALARMS.into_iter().take_while(|alarms| pair.verdict(*alarms) == wanted).count()
}

fn shows_harm(pair: &FigurePair, verdict: Direction) -> bool {
    let has_doubled = pair.base.zip(pair.new).is_some_and(|(base, new)| new > 2.0 * base);
    verdict == Direction::Worse && has_doubled && HARM_KEYS.contains(&pair.figure.definition.key)
}
