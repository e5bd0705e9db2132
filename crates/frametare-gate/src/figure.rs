//! The names that rules and comparisons use, for the figures in `frametare_report::figures`.

use std::collections::BTreeMap;

use frametare_core::{
    Metric, Outline, Owner, Sampling, Unit,
    catalogue::{self, ANDROID_APP, IOS_APP, IOS_GRAPHICS, LedgerNames},
};
use frametare_report::{
    Dimension, StreamSummary, Summary,
    figures::{self, Better, Definition},
};
use itertools::Itertools;
use serde_json::Value;

use crate::document::suggestion;

/// The part of a summary that a figure is in.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Part {
    Recording,
    Frames,
    Stalls,
    Zone(String),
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
    let definitions = table.iter().map(|figure| figure.definition);
    definitions.map(|definition| Figure { part: part.clone(), definition }).collect()
}

/// The figures that are no metric's, in the order in which a comparison shows them.
pub(crate) fn built_in() -> impl Iterator<Item = Figure> {
    let ledgers = catalogue::ALL_LEDGERS
        .iter()
        .map(|ledger| figures_of(Part::Ledger(ledger), figures::OF_LEDGER));
    let channels = [IOS_GRAPHICS, IOS_APP, ANDROID_APP]
        .map(|name| figures_of(Part::Channel(name), figures::OF_CHANNEL));
    let others = [
        figures_of(Part::Frames, figures::OF_STREAM),
        figures_of(Part::Stalls, figures::OF_STALLS),
        figures_of(Part::Recording, figures::OF_RECORDING),
    ];
    others.into_iter().chain(ledgers).chain(channels).flatten()
}

pub(crate) fn of_frames() -> impl Iterator<Item = Figure> {
    figures_of(Part::Frames, figures::OF_STREAM).into_iter()
}

pub(crate) fn of_zone(name: &str) -> Vec<Figure> {
    figures_of(Part::Zone(name.into()), figures::OF_ZONE)
}

/// The figures of a metric, of which only the name may be known.
pub(crate) fn of_metric(name: &str, known: Option<&Metric>) -> Vec<Figure> {
    let mut figures = figures_of(Part::Metric(name.into()), figures::OF_METRIC);
    for Figure { definition, .. } in &mut figures {
        if let (Dimension::OfMetric, Some(metric)) = (definition.dimension, known) {
            definition.dimension = Dimension::from(metric.unit);
        }
        if definition.better == Better::AsMetric {
            definition.better = known.map_or(Better::Neither, better_for);
        }
    }
    figures
}

/// The one figure by which a metric is compared. `None` for the recorder's own metrics and a ledger's kinds.
pub(crate) fn main_of_metric(metric: &Metric) -> Option<Figure> {
    // Memory steps up once and stays, so its start-up would distort a mean.
    let key = if metric.unit == Unit::Bytes { "median" } else { "mean" };
    let is_shown = metric.owner != Owner::Recorder && !metric.is_ledger_kind();
    let figures = of_metric(&metric.name, Some(metric));
    figures.into_iter().find(|figure| is_shown && figure.definition.key == key)
}

/// Of an app's own gauge, and of a whole machine's load in a log, it is not known which way is better.
fn better_for(metric: &Metric) -> Better {
    let is_known = || catalogue::catalogue().any(|known| known.name == metric.name);
    match metric.unit {
        _ if matches!(metric.owner, Owner::Recorder | Owner::Conditions) => Better::Neither,
        _ if metric.sampling == Sampling::Gauge && metric.ledger.is_none() => Better::Neither,
        Unit::Fps => Better::Higher,
        _ if metric.ledger.is_some() || is_known() => Better::Lower,
        _ => Better::Neither,
    }
}

/// Whether an app's gauge has taken the name of a metric that frametare measures.
pub(crate) fn is_impostor(metric: &Metric) -> bool {
    // An app may well report its battery's level itself.
    let is_measured =
        |known: &Metric| known.sampling != Sampling::Gauge && known.owner != Owner::Conditions;
    metric.sampling == Sampling::Gauge
        && catalogue::catalogue().any(|known| known.name == metric.name && is_measured(&known))
}

impl Catalogue {
    /// frametare's own figures, those of the metrics and zones that the recordings have, and those of `gauges`.
    pub fn new<'a>(recordings: impl IntoIterator<Item = &'a Outline>, gauges: &[String]) -> Self {
        let declared = gauges.iter().flat_map(|name| of_metric(name, None));
        let known =
            catalogue::catalogue().flat_map(|metric| of_metric(&metric.name, Some(&metric)));
        let recorded = recordings.into_iter().flat_map(|outline| {
            let of_metrics =
                outline.metrics.iter().flat_map(|metric| of_metric(&metric.name, Some(metric)));
            of_metrics.chain(outline.zones.iter().flat_map(|name| of_zone(name)))
        });
        // Of two figures with one name, the later one stays.
        let all = declared.chain(recorded).chain(known).chain(built_in());
        Self(all.map(|figure| (figure.name(), figure)).collect())
    }

    /// A gate may name any zone, since a run in which it never ran must fail and is no fault of the gate's.
    pub fn find(&self, name: &str) -> Option<Figure> {
        self.0.get(name).cloned().or_else(|| {
            let (zone, key) = name.strip_prefix("zones.")?.rsplit_once('.')?;
            of_zone(zone).into_iter().find(|figure| figure.definition.key == key)
        })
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
            Part::Zone(name) => format!("zones.{name}.{key}"),
            Part::Ledger(ledger) => format!("{}.{key}", ledger.key),
            Part::Metric(name) => format!("{name}.{key}"),
            Part::Channel(name) => format!("{name}.{key}"),
        }
    }

    /// Its value in one part of a summary, which must be of the table's kind.
    pub fn read<T>(&self, table: &[figures::Figure<T>], part: &T) -> Value {
        figures::find(table, self.definition.key).map_or(Value::Null, |figure| (figure.read)(part))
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
            Part::Zone(name) => {
                let absent = || {
                    let nearest = suggestion(name, summary.zones.iter().map(|zone| &zone.name));
                    format!("no zone {name:?} ran{nearest}")
                };
                let zone = summary.zones.iter().find(|zone| zone.name == *name);
                self.read(figures::OF_ZONE, zone.ok_or_else(absent)?)
            }
            Part::Ledger(names) => {
                let ledger = summary.ledgers.iter().find(|ledger| ledger.names == *names);
                self.read(figures::OF_LEDGER, ledger.ok_or(names.absent_hint)?)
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
        let streams = summary.frames.iter().filter(|stream| stream.count > 0);
        let names = streams.take(10).map(|stream| format!("{:?}", stream.name)).join(", ");
        match name.filter(|_| !names.is_empty()) {
            Some(name) => format!("no stream {name:?} has frames; those that do are {names}"),
            None if summary.from_s > 0.0 => "the recording has no frames in this span".into(),
            None => "the recording has no frames".into(),
        }
    })
}

/// The factor that makes higher values worse.
pub(crate) fn worse_sign(better: Better) -> f64 {
    if better == Better::Higher { -1.0 } else { 1.0 }
}
