//! The names that rules and comparisons use, for the figures in `frametare_report::figures`.

use std::collections::BTreeMap;

use frametare_core::{
    Metric, MetricFacts, MetricOutline, Outline, Owner, Sampling, Unit,
    metric::{self, ANDROID_APP, APP_LEDGER, IOS_APP, IOS_GRAPHICS, LedgerNames, OPENGL_OBJECTS},
};
use frametare_report::{
    Dimension, StreamSummary, Summary,
    figures::{self, Better, Definition},
};
use serde_json::Value;

use crate::edition::Edition;

/// The part of a summary that a figure is in.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Part {
    Recording,
    Frames,
    Stalls,
    Ledger(&'static LedgerNames),
    Metric(String),
    Channel(&'static str),
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Figure {
    pub part: Part,
    /// With the dimension and the direction of its metric, where it has those.
    pub definition: Definition,
}

/// Every figure that a rule may name.
pub(crate) struct Catalogue(pub BTreeMap<String, Figure>);

fn figures_of<T>(part: Part, table: &'static [figures::Figure<T>]) -> Vec<Figure> {
    table.iter().map(|it| Figure { part: part.clone(), definition: it.definition }).collect()
}

/// The figures that are no metric's, in the order in which a comparison shows them.
pub(crate) fn built_in() -> impl Iterator<Item = Figure> {
    let ledgers =
        metric::ALL_LEDGERS.iter().map(|it| figures_of(Part::Ledger(it), figures::OF_LEDGER));
    let channels = [IOS_GRAPHICS, IOS_APP, ANDROID_APP]
        .map(|name| figures_of(Part::Channel(name), figures::OF_CHANNEL));
    let others = [
        figures_of(Part::Frames, figures::OF_STREAM),
        figures_of(Part::Stalls, figures::OF_STALLS),
        figures_of(Part::Recording, figures::OF_RECORDING),
    ];
    others.into_iter().chain(ledgers).chain(channels).flatten()
}

/// The figures of a metric, of which only the name may be known.
pub(crate) fn of_metric(name: &str, known: Option<(&Metric, &MetricFacts)>) -> Vec<Figure> {
    let mut figures = figures_of(Part::Metric(name.into()), figures::OF_METRIC);
    for Figure { definition, .. } in &mut figures {
        if let (Dimension::OfMetric, Some((metric, _))) = (definition.dimension, known) {
            definition.dimension = Dimension::of_unit(metric.unit);
        }
        if definition.better == Better::AsMetric {
            definition.better = known.map_or(Better::Neither, |(it, facts)| better_for(it, facts));
        }
    }
    figures
}

/// The one figure by which a metric is compared. `None` for the recorder's own metrics and a ledger's kinds.
pub(crate) fn main_of_metric(name: &str, known: &MetricOutline) -> Option<Figure> {
    // Memory steps up once and stays, so its start-up would distort a mean.
    let key = if known.metric.unit == Unit::Bytes { "median" } else { "mean" };
    let is_shown = known.facts.owner != Owner::Recorder && !known.facts.is_ledger_kind();
    of_metric(name, Some((&known.metric, &known.facts)))
        .into_iter()
        .find(|it| is_shown && it.definition.key == key)
}

/// Of an app's own gauge, and of a whole machine's load in a log, it is not known which way is better.
fn better_for(metric: &Metric, facts: &MetricFacts) -> Better {
    let is_gauge = facts.sampling == Sampling::Gauge;
    match metric.unit {
        _ if matches!(facts.owner, Owner::Recorder | Owner::Conditions) => Better::Neither,
        _ if is_gauge && facts.ledger.is_none() => Better::Neither,
        Unit::Fps => Better::Higher,
        _ if facts.ledger.is_some()
            || metric::catalogue().any(|known| known.name == metric.name) =>
        {
            Better::Lower
        }
        _ => Better::Neither,
    }
}

/// Whether an app's gauge has taken the name of a metric that frametare measures.
pub(crate) fn is_impostor(name: &str, facts: &MetricFacts) -> bool {
    // An app may well report its battery's level itself.
    let is_measured = |known: &Metric| {
        let facts = MetricFacts::of(known);
        facts.sampling != Sampling::Gauge && facts.owner != Owner::Conditions
    };
    facts.sampling == Sampling::Gauge
        && metric::catalogue().any(|known| known.name == name && is_measured(&known))
}

impl Catalogue {
    /// frametare's own figures, those of the metrics that the recordings have, and those of `gauges`.
    pub fn new<'a>(
        recordings: impl IntoIterator<Item = &'a Outline>,
        gauges: &[String],
        edition: Edition,
    ) -> Self {
        let declared = gauges.iter().flat_map(|name| of_metric(name, None));
        let known = metric::catalogue()
            .flat_map(|it| of_metric(&it.name, Some((&it, &MetricFacts::of(&it)))));
        let recorded = (recordings.into_iter().flat_map(|outline| &outline.metrics))
            .flat_map(|it| of_metric(&it.metric.name, Some((&it.metric, &it.facts))));
        // Of two figures with one name, the later one stays.
        let all: Vec<_> = match edition {
            Edition::First => built_in().chain(declared).chain(known).chain(recorded).collect(),
            Edition::Second => declared.chain(recorded).chain(known).chain(built_in()).collect(),
        };
        Self(all.into_iter().map(|figure| (figure.name(), figure)).collect())
    }
}

impl Figure {
    /// Its name in a rule.
    pub fn name(&self) -> String {
        let key = self.definition.key;
        match &self.part {
            Part::Recording => key.into(),
            Part::Frames => format!("frames.{key}"),
            Part::Stalls => format!("stalls.{key}"),
            Part::Ledger(ledger) => format!("{}.{key}", ledger.key),
            Part::Metric(name) => format!("{name}.{key}"),
            Part::Channel(name) => format!("{name}.{key}"),
        }
    }

    /// Its value in one part of a summary, which must be of the table's kind.
    pub fn read<T>(&self, table: &[figures::Figure<T>], part: &T) -> Value {
        figures::find(table, self.definition.key).map(|it| (it.read)(part)).unwrap_or_default()
    }

    /// Its value in a summary, or why there is none.
    pub fn value_in(&self, summary: &Summary, stream: Option<&str>) -> Result<Value, String> {
        let value = match &self.part {
            Part::Recording => self.read(figures::OF_RECORDING, summary),
            Part::Frames => self.read(figures::OF_STREAM, stream_in(summary, stream)?),
            Part::Stalls => {
                let unwatched = "the recording's source did not watch for stalls to the end";
                self.read(figures::OF_STALLS, summary.stalls.as_ref().ok_or(unwatched)?)
            }
            Part::Ledger(names) => {
                let absent = match **names {
                    APP_LEDGER => "the recording has no GPU memory ledger",
                    OPENGL_OBJECTS => "the recording has no OpenGL memory; record it with --opengl",
                    _ => "the recording has nothing from the Vulkan layer",
                };
                let ledger = summary.ledgers().find(|ledger| ledger.names == *names);
                self.read(figures::OF_LEDGER, ledger.ok_or(absent)?)
            }
            Part::Metric(name) => {
                let absent = || format!("the recording has no {name}");
                self.read(figures::OF_METRIC, summary.metrics.get(name).ok_or_else(absent)?)
            }
            Part::Channel(name) => {
                let absent = || format!("the recording has no messages of {name}");
                self.read(figures::OF_CHANNEL, summary.raw.get(*name).ok_or_else(absent)?)
            }
        };
        Some(value).filter(|value| !value.is_null()).ok_or_else(|| self.why_null())
    }

    fn why_null(&self) -> String {
        match (&self.part, self.definition.key) {
            (Part::Channel(_), "policy" | "requested") => {
                "not every message is tagged with one policy".into()
            }
            (Part::Ledger(_), "leaked_bytes" | "leaked_count") => {
                "a context or device was not destroyed, so its leaks are not known".into()
            }
            (Part::Metric(name), _) => format!("{name} has too few values to give it"),
            _ => "the recording does not give it".into(),
        }
    }
}

/// [`Summary::stream`], or why there is none.
fn stream_in<'a>(summary: &'a Summary, name: Option<&str>) -> Result<&'a StreamSummary, String> {
    summary.stream(name).ok_or_else(|| {
        let streams = summary.frames.iter().filter(|stream| stream.stats.count > 0);
        let names = Vec::from_iter(streams.take(10).map(|stream| format!("{:?}", stream.stream)));
        match name.filter(|_| !names.is_empty()) {
            Some(name) => {
                format!("no stream {name:?} has frames; those that do are {}", names.join(", "))
            }
            None if summary.from_s > 0.0 => "the recording has no frames in this span".into(),
            None => "the recording has no frames".into(),
        }
    })
}
