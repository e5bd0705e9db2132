//! The gates' own limits on a time with no frames, which take the place of the 2 s of a freeze.

use std::time::Duration;

use crate::{
    Gate, Scope,
    figure::{Catalogue, Part},
    gate::Section,
    rule::Rule,
};

pub(super) struct GapLimits<'a>(Vec<(&'a Section, Duration)>);

impl<'a> GapLimits<'a> {
    /// A rule with a mistake is passed over here, and reported where it is judged.
    pub fn of_gates(gates: &'a [Gate]) -> Self {
        let catalogue = &Catalogue::new([], &[]);
        let limits = gates.iter().flat_map(|gate| &gate.sections).flat_map(|section| {
            let texts = section.rules.iter().filter(|written| written.text.contains("frames."));
            let rules = texts.filter_map(|written| written.as_rule(catalogue, true).ok());
            rules.filter_map(move |rule| Some((section, limit_of(&rule)?)))
        });
        Self(limits.collect())
    }

    /// The least limit on the span of `section`, or else on its stream in the whole recording.
    pub fn for_section(&self, section: &Section) -> Option<Duration> {
        let least_on = |scope: &Scope, step: Option<&String>| {
            let limits = self.0.iter();
            let own =
                limits.filter(|(other, _)| other.scope == *scope && other.step.as_ref() == step);
            own.map(|(_, limit)| *limit).min()
        };
        let whole = Scope { stream: section.scope.stream.clone(), ..Scope::default() };
        least_on(&section.scope, section.step.as_ref()).or_else(|| least_on(&whole, None))
    }
}

fn limit_of(rule: &Rule) -> Option<Duration> {
    let is_on_gaps = rule.figure.part == Part::Frames
        && matches!(rule.figure.definition.key, "max_gap_s" | "frozen_s")
        && matches!(rule.comparison, "<" | "<=");
    let limit_s = rule.limit.as_f64().filter(|_| is_on_gaps)?.max(0.0);
    // A limit against the baseline is no length, and its own rule judges it.
    let limit = Duration::try_from_secs_f64(limit_s).ok().filter(|_| rule.against.is_none());
    Some(limit.unwrap_or(Duration::MAX))
}
