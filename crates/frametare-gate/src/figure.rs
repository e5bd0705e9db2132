//! The names that rules use, which are paths into a summary.

use std::{collections::BTreeMap, time::Duration};

use frametare_core::{
    FrameStats, MetricStats, Outline, PublishInterval, RawStats, Series, Unit,
    metric::{self, IOS_APP, IOS_GRAPHICS, PROCESS_CPU},
};
use serde::Serialize;
use serde_json::Value;

/// What a figure is measured in.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Dimension {
    Seconds,
    Milliseconds,
    Bytes,
    Percent,
    Hertz,
    Fps,
    Number,
    /// A gauge that no recording has shown yet.
    Unknown,
    Text,
}

/// The part of a summary that a figure is in.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Part {
    Recording,
    Frames,
    Metric(String),
    Channel(String),
    /// An object at the top of the summary, with why it may be absent.
    Object(&'static str, &'static str),
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Figure {
    pub part: Part,
    pub key: String,
    pub dimension: Dimension,
}

/// Every figure that a rule may name.
pub(crate) struct Catalogue(pub BTreeMap<String, Figure>);

fn keys(stats: impl Serialize) -> Vec<String> {
    let object = serde_json::to_value(stats).unwrap_or_default();
    object.as_object().into_iter().flat_map(|object| object.keys().cloned()).collect()
}

impl Dimension {
    pub fn of_key(key: &str) -> Self {
        match key.rsplit('_').next() {
            Some("s") => Self::Seconds,
            Some("ms") => Self::Milliseconds,
            Some("bytes") => Self::Bytes,
            Some("pct") => Self::Percent,
            Some("hz") => Self::Hertz,
            Some("fps") => Self::Fps,
            Some("policy" | "origin") => Self::Text,
            _ => Self::Number,
        }
    }

    pub fn of_unit(unit: Unit) -> Self {
        match unit {
            Unit::Bytes => Self::Bytes,
            Unit::Percent => Self::Percent,
            Unit::Milliseconds => Self::Milliseconds,
            Unit::Fps => Self::Fps,
            Unit::Number | Unit::Count => Self::Number,
        }
    }

    /// With so many decimals, or with all.
    pub fn words(self, value: f64, decimals: Option<usize>) -> (String, f64) {
        let sizes = [(1 << 30, " GiB"), (1 << 20, " MiB"), (1 << 10, " KiB")];
        let (scale, unit) = match self {
            Self::Bytes => (sizes.into_iter().filter(|_| decimals.is_some()))
                .find(|(size, _)| value.abs() >= f64::from(*size))
                .unwrap_or((1, " B")),
            Self::Seconds => (1, " s"),
            Self::Milliseconds => (1, " ms"),
            Self::Percent => (1, "%"),
            Self::Hertz => (1, " Hz"),
            Self::Fps => (1, " fps"),
            Self::Number | Self::Unknown | Self::Text => (1, ""),
        };
        let scaled = value / f64::from(scale);
        let shown = decimals
            .and_then(|decimals| format!("{scaled:.decimals$}").parse().ok())
            .unwrap_or(scaled);
        // Adding zero turns -0 into 0.
        (format!("{}{unit}", shown + 0.0), shown * f64::from(scale))
    }
}

impl Catalogue {
    /// frametare's own figures, those of the metrics that the recordings have, and those of `gauges`.
    pub fn new<'a>(recordings: impl IntoIterator<Item = &'a Outline>, gauges: &[String]) -> Self {
        let mut catalogue = Self(BTreeMap::new());
        let named = |names: &[&str]| names.iter().map(|name| (*name).to_owned()).collect();
        catalogue.add(
            "",
            Part::Recording,
            named(&["duration_s", "interval_s", "dropped", "origin"]),
            None,
        );
        catalogue.add("frames.", Part::Frames, keys(FrameStats::of([])), None);
        catalogue.add("frames.", Part::Frames, named(&["late_pct", "max_gap_s"]), None);
        let stalls =
            Part::Object("stalls", "the recording's source did not watch for stalls to the end");
        catalogue.add(
            "stalls.",
            stalls,
            named(&["count", "max_ms", "total_ms", "threshold_ms"]),
            None,
        );
        for ledger in metric::LEDGERS {
            let why = if *ledger == metric::APP_LEDGER {
                "the recording has no GPU memory ledger"
            } else {
                "the recording has nothing from the Vulkan layer"
            };
            catalogue.add(
                &format!("{}.", ledger.key),
                Part::Object(ledger.key, why),
                named(&["leaked_bytes", "leaked_count", "peak_bytes"]),
                None,
            );
        }
        for channel in [IOS_GRAPHICS, IOS_APP, metric::ANDROID_APP] {
            catalogue.add(
                &format!("{channel}."),
                Part::Channel(channel.into()),
                keys(RawStats::of(&[])),
                None,
            );
        }

        let empty = Series { metric: PROCESS_CPU.into(), samples: vec![], published: vec![] };
        let stats = keys(MetricStats::of(
            &empty,
            PublishInterval::default(),
            &(Duration::ZERO..=Duration::ZERO),
        ));
        let recorded = recordings
            .into_iter()
            .flat_map(|it| &it.metrics)
            .map(|series| (*series.metric).clone());
        let typed = metric::catalogue()
            .chain(recorded)
            .map(|it| (it.name.into_owned(), Dimension::of_unit(it.unit)));
        for (name, dimension) in
            gauges.iter().map(|name| (name.clone(), Dimension::Unknown)).chain(typed)
        {
            catalogue.add(&format!("{name}."), Part::Metric(name), stats.clone(), Some(dimension));
        }
        catalogue
    }

    fn add(&mut self, prefix: &str, part: Part, keys: Vec<String>, of_values: Option<Dimension>) {
        for key in keys {
            let is_value =
                matches!(&*key, "mean" | "median" | "min" | "max" | "last" | "growth_per_min");
            let dimension = of_values.filter(|_| is_value).unwrap_or(Dimension::of_key(&key));
            self.0.insert(format!("{prefix}{key}"), Figure { part: part.clone(), key, dimension });
        }
    }
}

impl Figure {
    /// Its value in a summary's JSON, or why there is none.
    pub fn value_in<'a>(
        &self,
        summary: &'a Value,
        stream: Option<&str>,
    ) -> Result<&'a Value, String> {
        let part = match &self.part {
            Part::Recording => summary,
            Part::Frames => stream_in(summary, stream)?,
            Part::Metric(name) => {
                summary["metrics"].get(name).ok_or(format!("the recording has no {name}"))?
            }
            Part::Channel(name) => summary["raw"]
                .get(name)
                .ok_or(format!("the recording has no messages of {name}"))?,
            Part::Object(name, why) => {
                Some(&summary[name]).filter(|it| !it.is_null()).ok_or(*why)?
            }
        };
        Some(&part[&self.key]).filter(|value| !value.is_null()).ok_or_else(|| {
            match (&self.part, &*self.key) {
                (Part::Channel(_), "policy" | "requested") => {
                    "not every message is tagged with one policy".into()
                }
                (_, "leaked_bytes" | "leaked_count") => {
                    "a context or device was not destroyed, so its leaks are not known".into()
                }
                (Part::Metric(name), _) => format!("{name} has too few values to give it"),
                _ => "the recording does not give it".into(),
            }
        })
    }
}

/// The named stream, or the one with most frames.
pub(crate) fn stream_in<'a>(summary: &'a Value, name: Option<&str>) -> Result<&'a Value, String> {
    let streams =
        || summary["frames"].as_array().into_iter().flatten().filter(|stream| stream["count"] != 0);
    streams().find(|stream| name.is_none_or(|name| stream["stream"] == name)).ok_or_else(|| {
        let names: Vec<_> = streams().take(10).map(|stream| stream["stream"].to_string()).collect();
        match name.filter(|_| !names.is_empty()) {
            Some(name) => {
                format!("no stream {name:?} has frames; those that do are {}", names.join(", "))
            }
            None => "the recording has no frames".into(),
        }
    })
}
