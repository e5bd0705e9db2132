//! A gate: rules, with the span and the stream that they apply to.

use std::{mem, num::NonZeroU64, path::Path};

use frametare_core::{Marker, PublishInterval};
use frametare_report::{Bounds, Span};
use serde::Deserialize;
use toml::Spanned;

use crate::{
    MinCoverage, UsageError,
    document::{Document, Place, suggestion},
    rule::RuleText,
};

/// With the figures that are only shown. Each span costs a summary.
const MAX_RULES: usize = 1000;

/// The gates that come with frametare: each one's name and text.
pub const PRESETS: [(&str, &str); 2] = [
    ("ios-renderer", include_str!("../presets/ios-renderer.toml")),
    ("overhead", include_str!("../presets/overhead.toml")),
];

/// Rules that pass or fail together.
#[derive(Clone, Debug)]
pub struct Gate {
    pub(crate) name: String,
    /// The app's own metrics, which a rule may name though a recording lacks them.
    pub(crate) gauges: Vec<String>,
    pub(crate) sections: Vec<Section>,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Section {
    pub scope: Scope,
    /// In the place of the scope's span: every step of this name.
    pub step: Option<String>,
    pub min_coverage: Option<MinCoverage>,
    pub rules: Vec<RuleText>,
    pub shown: Vec<RuleText>,
}

/// The part of a recording that rules apply to. By default, all of it and its main stream.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Scope {
    /// The stream that `frames` stands for.
    pub stream: Option<String>,
    /// Where the span starts: a marker or a time.
    pub from: Option<String>,
    /// Where the span ends: a marker or a time.
    pub to: Option<String>,
    /// In the place of `from` and `to`: so many slots from the start.
    pub first_slots: Option<NonZeroU64>,
}

/// The top of a file, and each `[[span]]` in it.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Table {
    name: Option<String>,
    #[serde(default)]
    gauges: Vec<String>,
    stream: Option<String>,
    from: Option<String>,
    to: Option<String>,
    first_slots: Option<Spanned<NonZeroU64>>,
    step: Option<Spanned<String>>,
    #[serde(alias = "min-coverage")]
    min_coverage: Option<Spanned<toml::Value>>,
    #[serde(default)]
    require: Vec<Spanned<String>>,
    #[serde(default)]
    show: Vec<Spanned<String>>,
    #[serde(default)]
    span: Vec<Spanned<Table>>,
}

impl Gate {
    /// A gate of rules from the command line.
    pub fn of_rules(name: &str, rules: &[String], scope: Scope) -> Self {
        let written =
            |text: &String| RuleText { text: text.clone(), place: Place::Flag(text.clone()) };
        let rules = rules.iter().map(written).collect();
        let sections = vec![Section { scope, rules, ..Section::default() }];
        Self { name: name.into(), gauges: vec![], sections }
    }

    /// The gate, with this coverage in the place of its own.
    pub fn with_min_coverage(mut self, min_coverage: MinCoverage) -> Self {
        self.sections.iter_mut().for_each(|section| section.min_coverage = Some(min_coverage));
        self
    }

    /// The gate, with every rule applied to each step of this name in the place of its own span.
    pub fn with_step(mut self, name: &str) -> Self {
        self.sections.iter_mut().for_each(|section| section.step = Some(name.into()));
        self
    }

    /// The gate, with its rules free to name these metrics though a recording lacks them.
    pub fn with_metrics(mut self, names: impl IntoIterator<Item = String>) -> Self {
        self.gauges.extend(names);
        self
    }

    /// Whether it has a rule with exactly this text, on the whole recording and its main stream.
    pub fn requires(&self, rule: &str) -> bool {
        let is_whole =
            |section: &&Section| section.scope == Scope::default() && section.step.is_none();
        let mut rules = self.sections.iter().filter(is_whole).flat_map(|section| &section.rules);
        rules.any(|written| written.text == rule)
    }

    /// A preset by its name, or a TOML file.
    pub fn open(name_or_path: &Path) -> Result<Self, UsageError> {
        Self::parse(&Self::read(name_or_path, Path::new(""))?)
    }

    /// The text of a preset, or of a file in `folder`. A preset's name always means the preset, so
    /// that a stray file cannot stand in for it.
    pub fn read(name_or_path: &Path, folder: &Path) -> Result<Document, UsageError> {
        let path = folder.join(name_or_path);
        match PRESETS.iter().find(|(name, _)| name_or_path.as_os_str() == *name) {
            Some((name, text)) => Ok(Document { name: (*name).into(), text: (*text).into() }),
            None if !path.exists() && path.extension().is_none() => {
                let name = name_or_path.to_string_lossy();
                let nearest = suggestion(&name, PRESETS.map(|(name, _)| name));
                Err(UsageError::new(name, format!("no such file or preset{nearest}")))
            }
            None => Document::read(&path),
        }
    }

    /// The gate that a document describes.
    pub fn parse(document: &Document) -> Result<Self, UsageError> {
        let mut top: Table = document.parse()?;
        let stem = Path::new(&document.name).file_stem().unwrap_or_default().to_string_lossy();
        let name = top.name.take().unwrap_or(stem.into());
        let (gauges, spans) = (mem::take(&mut top.gauges), mem::take(&mut top.span));
        if top.require.is_empty() && spans.is_empty() {
            let problem =
                "the gate has no rules; add some, as in require = [\"frames.p95_ms <= 16.7\"]";
            return Err(document.error_at(0, problem));
        }
        let tables = spans.iter().map(Spanned::get_ref).chain([&top]);
        if tables.map(|table| table.require.len() + table.show.len()).sum::<usize>() > MAX_RULES {
            return Err(
                document.error_at(0, "it has over 1,000 rules; split it into several gates")
            );
        }
        let mut sections = vec![section(top, None, document)?];
        for span in spans {
            let (place, span) = (document.place(span.span().start), span.into_inner());
            if span.require.is_empty() {
                return Err(place.error(0, "this span has no rules; add some with `require`"));
            }
            if span.name.is_some() || !span.gauges.is_empty() || !span.span.is_empty() {
                let problem = "`name`, `gauges` and `span` go at the top, before any [[span]]";
                return Err(place.error(0, problem));
            }
            sections.push(section(span, sections.first(), document)?);
        }
        Ok(Self { name, gauges, sections })
    }
}

fn section(
    table: Table,
    outer: Option<&Section>,
    document: &Document,
) -> Result<Section, UsageError> {
    let Table { stream, from, to, first_slots, step, .. } = table;
    let has_ends = from.is_some() || to.is_some();
    if let Some(step) = step.as_ref().filter(|_| has_ends || first_slots.is_some()) {
        let problem = "a step has its own start and end; leave out from, to and first_slots";
        return Err(document.error_at(step.span().start, problem));
    }
    if let Some(slots) = first_slots.as_ref().filter(|_| has_ends) {
        let problem = "give either first_slots, or from and to";
        return Err(document.error_at(slots.span().start, problem));
    }
    let own = Scope { stream: None, from, to, first_slots: first_slots.map(Spanned::into_inner) };
    let (span, step) = match outer.filter(|_| own == Scope::default() && step.is_none()) {
        Some(outer) => (outer.scope.clone(), outer.step.clone()),
        None => (own, step.map(Spanned::into_inner)),
    };
    let written = |text: Spanned<String>| {
        // The text starts after its quote.
        RuleText { place: document.place(text.span().start + 1), text: text.into_inner() }
    };
    let scope = Scope { stream: stream.or_else(|| outer?.scope.stream.clone()), ..span };
    let min_coverage = table.min_coverage.map(|value| {
        let text = match value.get_ref() {
            toml::Value::String(text) => text.clone(),
            toml::Value::Integer(number) => number.to_string(),
            toml::Value::Float(number) => number.to_string(),
            _ => String::new(),
        };
        text.parse().map_err(|problem: String| document.error_at(value.span().start, problem))
    });
    Ok(Section {
        scope,
        step,
        min_coverage: min_coverage.transpose()?.or_else(|| outer?.min_coverage),
        rules: table.require.into_iter().map(written).collect(),
        shown: table.show.into_iter().map(written).collect(),
    })
}

impl Section {
    /// Its span. With a step, `earlier` is how many of that name come before.
    pub fn bounds(&self, interval: PublishInterval, earlier: usize) -> Bounds {
        match &self.step {
            Some(name) => Bounds::step(name, earlier),
            None => self.scope.bounds(interval),
        }
    }

    /// How many spans it has in a recording. A step that is missing still has one, on which its rules fail.
    pub fn span_count(&self, markers: &[Marker]) -> usize {
        markers.iter().filter(|marker| Some(&marker.name) == self.step.as_ref()).count().max(1)
    }

    /// Such as `step scroll, 2 of 3`. Nothing for the default.
    pub fn words(&self, earlier: usize, span_count: usize) -> Option<String> {
        let step = self.step.as_ref().map(|name| format!("step {name}"));
        let place = (span_count > 1).then(|| format!("{} of {span_count}", earlier + 1));
        joined([self.scope.words(), step, place])
    }
}

impl Scope {
    pub(crate) fn bounds(&self, interval: PublishInterval) -> Bounds {
        match self.first_slots {
            Some(slots) => Span::until(interval.start_of(slots.get())).into(),
            None => Bounds::between_unclamped(self.from.as_deref(), self.to.as_deref()),
        }
    }

    /// Such as `first 120 slots`. Nothing for the default.
    pub(crate) fn words(&self) -> Option<String> {
        joined([
            self.stream.as_ref().map(|stream| format!("stream {stream}")),
            self.from.as_ref().map(|from| format!("from {from}")),
            self.to.as_ref().map(|to| format!("to {to}")),
            self.first_slots.map(|slots| format!("first {slots} slots")),
        ])
    }
}

fn joined(parts: impl IntoIterator<Item = Option<String>>) -> Option<String> {
    parts.into_iter().flatten().reduce(|all, part| format!("{all}, {part}"))
}
