//! A gate: rules, with the span and the stream that they apply to.

use std::{num::NonZeroU64, path::Path};

use frametare_core::{Marker, PublishInterval};
use frametare_report::{Bounds, Span};
use serde::Deserialize;
use toml::Spanned;

use crate::{
    MinCoverage, UsageError,
    document::{Document, Place, suggestion},
    rule::Written,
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

#[derive(Clone, Debug)]
pub(crate) struct Section {
    pub scope: Scope,
    /// In the place of the scope's span: every step of this name.
    pub step: Option<String>,
    pub min_coverage: Option<MinCoverage>,
    pub rules: Vec<Written>,
    pub shown: Vec<Written>,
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
        let rules = rules
            .iter()
            .map(|text| Written { text: text.clone(), place: Place::Flag(text.clone()) });
        let sections = vec![Section {
            scope,
            step: None,
            min_coverage: None,
            rules: rules.collect(),
            shown: vec![],
        }];
        Self { name: name.into(), gauges: vec![], sections }
    }

    /// The gate, with this demand on coverage in the place of its own.
    pub fn with_min_coverage(mut self, min_coverage: MinCoverage) -> Self {
        self.sections.iter_mut().for_each(|section| section.min_coverage = Some(min_coverage));
        self
    }

    /// The gate, with every rule applied to each step of this name in the place of its own span.
    pub fn with_step(mut self, name: &str) -> Self {
        self.sections.iter_mut().for_each(|section| section.step = Some(name.into()));
        self
    }

    /// A preset by its name, or a TOML file.
    ///
    /// # Errors
    /// If the file cannot be read, or is no gate.
    pub fn open(name_or_path: &Path) -> Result<Self, UsageError> {
        Self::parse(&Self::read(name_or_path, Path::new(""))?)
    }

    /// A preset's name always means the preset, so that a stray file cannot stand in for it.
    pub(crate) fn read(name_or_path: &Path, folder: &Path) -> Result<Document, UsageError> {
        let path = folder.join(name_or_path);
        match PRESETS.iter().find(|(name, _)| name_or_path.as_os_str() == *name) {
            Some((name, text)) => Ok(Document { name: (*name).into(), text: (*text).into() }),
            None if !path.exists() && path.extension().is_none() => {
                let nearest =
                    suggestion(&name_or_path.to_string_lossy(), PRESETS.map(|(name, _)| name));
                Err(UsageError::new(
                    name_or_path.display(),
                    format!("no such file or preset{nearest}"),
                ))
            }
            None => Document::read(&path),
        }
    }

    pub(crate) fn parse(document: &Document) -> Result<Self, UsageError> {
        let mut top: Table = document.parse()?;
        let stem =
            Path::new(&document.name).file_stem().unwrap_or_default().to_string_lossy().into();
        let mut gate = Self {
            name: top.name.take().unwrap_or(stem),
            gauges: std::mem::take(&mut top.gauges),
            sections: vec![],
        };
        let spans = std::mem::take(&mut top.span);
        if top.require.is_empty() && spans.is_empty() {
            return Err(document.place(0).error(
                0,
                "the gate has no rules; add some, as in require = [\"frames.p95_ms <= 16.7\"]",
            ));
        }
        let written = |table: &Table| table.require.len() + table.show.len();
        if written(&top) + spans.iter().map(|span| written(span.get_ref())).sum::<usize>()
            > MAX_RULES
        {
            return Err(document
                .place(0)
                .error(0, "it has over 1,000 rules; split it into several gates"));
        }
        let top = section(top, None, document)?;
        gate.sections.push(top.clone());
        for span in spans {
            let (place, span) = (document.place(span.span().start), span.into_inner());
            if span.require.is_empty() {
                return Err(place.error(0, "this span has no rules; add some with `require`"));
            }
            if span.name.is_some() || !span.gauges.is_empty() || !span.span.is_empty() {
                return Err(place
                    .error(0, "`name`, `gauges` and `span` go at the top, before any [[span]]"));
            }
            let inner = section(span, Some(&top), document)?;
            gate.sections
                .push(Section { min_coverage: inner.min_coverage.or(top.min_coverage), ..inner });
        }
        Ok(gate)
    }
}

fn section(
    table: Table,
    outer: Option<&Section>,
    document: &Document,
) -> Result<Section, UsageError> {
    let Table { stream, from, to, first_slots, step, .. } = table;
    if let Some(step) =
        step.as_ref().filter(|_| from.is_some() || to.is_some() || first_slots.is_some())
    {
        return Err(document
            .place(step.span().start)
            .error(0, "a step has its own start and end; leave out from, to and first_slots"));
    }
    if let Some(slots) = first_slots.as_ref().filter(|_| from.is_some() || to.is_some()) {
        return Err(document
            .place(slots.span().start)
            .error(0, "give either first_slots, or from and to"));
    }
    let own = Scope { stream: None, from, to, first_slots: first_slots.map(Spanned::into_inner) };
    let (span, step) = match outer.filter(|_| own == Scope::default() && step.is_none()) {
        Some(outer) => (outer.scope.clone(), outer.step.clone()),
        None => (own, step.map(Spanned::into_inner)),
    };
    let written = |texts: Vec<Spanned<String>>| {
        // The text starts after its quote.
        let place = |text: &Spanned<String>| document.place(text.span().start + 1);
        texts
            .into_iter()
            .map(|text| Written { place: place(&text), text: text.into_inner() })
            .collect()
    };
    let scope = Scope { stream: stream.or_else(|| outer?.scope.stream.clone()), ..span };
    let min_coverage = table.min_coverage.map(|value| {
        let text = match value.get_ref() {
            toml::Value::String(text) => text.clone(),
            toml::Value::Integer(number) => number.to_string(),
            toml::Value::Float(number) => number.to_string(),
            _ => String::new(),
        };
        text.parse().map_err(|problem: String| document.place(value.span().start).error(0, problem))
    });
    Ok(Section {
        scope,
        step,
        min_coverage: min_coverage.transpose()?,
        rules: written(table.require),
        shown: written(table.show),
    })
}

impl Section {
    /// Its span. With a step, `earlier` is how many of that name come before.
    pub fn bounds(&self, interval: PublishInterval, earlier: usize) -> Bounds {
        match &self.step {
            Some(name) => Bounds::of_step(name, earlier),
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
        [self.scope.words(), step, place]
            .into_iter()
            .flatten()
            .reduce(|all, part| format!("{all}, {part}"))
    }
}

impl Scope {
    pub(crate) fn bounds(&self, interval: PublishInterval) -> Bounds {
        match self.first_slots {
            Some(slots) => Span::until(interval.start_of(slots.get())).into(),
            None => Bounds::as_asked(self.from.as_deref(), self.to.as_deref()),
        }
    }

    /// Such as `first 120 slots`. Nothing for the default.
    pub(crate) fn words(&self) -> Option<String> {
        let parts = [
            self.stream.as_ref().map(|stream| format!("stream {stream}")),
            self.from.as_ref().map(|from| format!("from {from}")),
            self.to.as_ref().map(|to| format!("to {to}")),
            self.first_slots.map(|slots| format!("first {slots} slots")),
        ];
        Some(parts.into_iter().flatten().collect::<Vec<_>>().join(", "))
            .filter(|words| !words.is_empty())
    }
}
