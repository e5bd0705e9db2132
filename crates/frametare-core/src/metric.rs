//! What a metric is.

use std::borrow::Cow;

use crate::{LedgerPart, named::named_enum};

named_enum! {
    /// What a metric's values are in.
    Unit {
        /// A plain number, or one whose unit is not known.
        Number = "number",
        /// A number of things.
        Count = "count",
        /// Bytes.
        Bytes = "bytes",
        /// Percent. For CPU, 100 is one core.
        Percent = "percent",
        /// Milliseconds.
        Milliseconds = "ms",
        /// Frames a second.
        Fps = "fps",
    }
}

named_enum! {
    /// What a metric describes.
    Scope {
        /// One process, with its children if it was launched.
        Process = "process",
        /// The whole machine or phone.
        Device = "device",
    }
}

named_enum! {
    /// What a metric measures.
    Owner {
        /// The recorded app.
        App = "app",
        /// The recorder. Its cost is no part of the app's.
        Recorder = "recorder",
        /// The whole machine or phone.
        Device = "device",
        /// Whatever is on a phone's screen, which need not be one app.
        Foreground = "foreground",
        /// The conditions that the app ran in, such as a phone's heat. No value is better than another.
        Conditions = "conditions",
    }
}

named_enum! {
    /// When a metric's samples come.
    Sampling {
        /// At a steady rate, so that every slot should have a value.
        Regular = "regular",
        /// Seldom, by design, because it changes slowly or reading it disturbs the app.
        Sparse = "sparse",
        /// Whenever the app sends one.
        Gauge = "gauge",
    }
}

named_enum! {
    /// How a slot gets its value from the samples that are new in it.
    PublishRule {
        /// The newest one. This is for a level, such as memory.
        Newest = "newest",
        /// Their mean, weighted by the time that each covers. This is for a value that describes the
        /// time since the sample before, such as CPU load. Its samples' keys must be a clock, in any unit.
        TimeWeightedMean = "time_weighted_mean",
    }
}

/// A quantity that is sampled over time.
#[derive(Clone, Debug, PartialEq)]
pub struct Metric {
    /// Its name, such as `process.cpu`. No other metric of the recording has it.
    pub name: Cow<'static, str>,
    /// Its name, without what was added to tell it from another process's metric.
    pub base_name: Cow<'static, str>,
    /// What its values are in.
    pub unit: Unit,
    /// The least value that is possible.
    pub min: f64,
    /// The greatest value that is possible.
    pub max: f64,
    /// What it measures.
    pub owner: Owner,
    /// When its samples come.
    pub sampling: Sampling,
    /// How its slots get their values.
    pub publish_rule: PublishRule,
    /// The process that first sent it, for a gauge. Each sample has its own process too.
    pub pid: Option<u32>,
    /// Its place in a GPU memory ledger, if it has one.
    pub ledger: Option<LedgerPart>,
}

impl Metric {
    /// A metric whose samples each describe one moment, such as memory. It is never negative.
    pub const fn level(name: &'static str, unit: Unit, owner: Owner) -> Self {
        Self::measured(name, unit, owner, PublishRule::Newest)
    }

    /// A metric whose samples each describe the time since the one before, such as CPU load. It is never negative.
    pub const fn rate(name: &'static str, unit: Unit, owner: Owner) -> Self {
        Self::measured(name, unit, owner, PublishRule::TimeWeightedMean)
    }

    const fn measured(name: &'static str, unit: Unit, owner: Owner, rule: PublishRule) -> Self {
        Self {
            name: Cow::Borrowed(name),
            base_name: Cow::Borrowed(name),
            unit,
            min: 0.0,
            max: f64::MAX,
            owner,
            sampling: Sampling::Regular,
            publish_rule: rule,
            pid: None,
            ledger: None,
        }
    }

    /// A gauge that an app has named. It cannot pass for a metric that the recorder measures: a
    /// name under `process.` or `recorder.` gets `app.` in front.
    pub fn gauge(name: &str, unit: Unit) -> Self {
        let reserved = ["process.", "recorder."].iter().any(|prefix| name.starts_with(prefix));
        let name = if reserved { format!("app.{name}") } else { name.to_owned() };
        Self {
            ledger: LedgerPart::from_gauge_name(&name),
            base_name: name.clone().into(),
            name: name.into(),
            min: f64::MIN,
            sampling: Sampling::Gauge,
            ..Self::level("", unit, Owner::App)
        }
    }

    /// The same metric, with a sample outside this range being invalid.
    pub const fn within(mut self, min: f64, max: f64) -> Self {
        self.min = min;
        self.max = max;
        self
    }

    /// The same metric, sampled seldom by design.
    pub const fn sparse(mut self) -> Self {
        self.sampling = Sampling::Sparse;
        self
    }

    /// Whether it describes a process or the whole device.
    pub fn scope(&self) -> Scope {
        match self.owner {
            Owner::App | Owner::Recorder => Scope::Process,
            Owner::Device | Owner::Foreground | Owner::Conditions => Scope::Device,
        }
    }

    /// Whether a value lies within the metric's range.
    pub fn admits(&self, value: f64) -> bool {
        (self.min..=self.max).contains(&value)
    }

    /// The process that it belongs to, if another process of the app had its name first.
    pub fn further_pid(&self) -> Option<u32> {
        self.pid.filter(|_| self.base_name != self.name)
    }

    /// Whether it is about one kind of a ledger's objects, and so is shown with the ledger.
    pub fn is_ledger_kind(&self) -> bool {
        self.ledger.as_ref().is_some_and(|part| part.kind.is_some())
    }

    /// Whether a choice of metric names includes it. An empty choice includes all.
    pub fn is_chosen(&self, choice: &[String]) -> bool {
        choice.is_empty() || choice.iter().any(|name| *name == self.name)
    }
}
