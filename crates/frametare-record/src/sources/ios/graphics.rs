//! The graphics channel, which all of the GPU's metrics share.

use std::{
    collections::{HashSet, VecDeque},
    sync::Arc,
    time::Duration,
};

use frametare_core::{
    Event, Metric, Policy, RawEvent, Sample,
    catalogue::*,
    stats::{median, rate_hz},
};

use super::{
    archive::Object,
    connection::{Channel, Connection},
    error::IosError,
};
use crate::source::Request;

pub const FIELDS: [(&str, Metric); 5] = [
    ("Renderer Utilization %", IOS_RENDERER),
    ("Tiler Utilization %", IOS_TILER),
    ("Device Utilization %", IOS_DEVICE),
    ("CoreAnimationFramesPerSecond", IOS_FPS),
    ("In use system memory", IOS_GPU_MEMORY),
];
const TIMESTAMP: &str = "XRVideoCardRunTimeStamp";
/// How long samples must have been arriving before their rate is checked.
const CHECK_RATE_AFTER: Duration = Duration::from_secs(3);
/// The rate comes from the median of this many recent gaps, so that one late sample is ignored and
/// a lasting drop shows within seconds.
const RECENT_GAPS: usize = 7;

/// The policy, if it applies: exactly when Renderer is wanted and values are published each second.
pub fn policy(request: &Request) -> Option<Policy> {
    (IOS_RENDERER.is_chosen(&request.metrics) && request.interval.get() == Duration::from_secs(1))
        .then(|| Policy { name: IOS_POLICY.into(), requested: IOS_POLICY_RATE })
}

/// The state of the GPU's sampling, which persists across reconnects.
#[derive(Default)]
pub struct Graphics {
    fields: Vec<(&'static str, Arc<Metric>)>,
    policy: Option<Policy>,
    epoch: u32,
    /// `None` until this epoch's first sample.
    arrivals: Option<Arrivals>,
    /// The topics already warned about, so that each warning is recorded once.
    warned: HashSet<&'static str>,
}

struct Arrivals {
    first: Duration,
    last: Duration,
    gaps: VecDeque<Duration>,
    highest_key: Option<i64>,
    has_real_timestamps: bool,
}

impl Arrivals {
    /// A floating-point timestamp's key is its bit pattern, which preserves order. Its unit is
    /// unknown, so rounding could merge distinct timestamps.
    fn key_of(&self, timestamp: &Object) -> Option<i64> {
        if !self.has_real_timestamps {
            return timestamp.key();
        }
        let real = timestamp.number().filter(|real| real.is_finite())?;
        Some(real.abs().to_bits() as i64 * if real < 0.0 { -1 } else { 1 })
    }

    fn recent_hz(&mut self, arrived: Duration) -> Option<f64> {
        let gap = arrived.saturating_sub(std::mem::replace(&mut self.last, arrived));
        self.gaps.truncate(RECENT_GAPS - 1);
        self.gaps.push_front(gap);
        let usual_gap = median(&mut Vec::from_iter(self.gaps.iter().copied()))?;
        rate_hz(2, usual_gap).filter(|_| arrived.saturating_sub(self.first) >= CHECK_RATE_AFTER)
    }
}

impl Graphics {
    /// `None` if none of its metrics is wanted.
    pub fn new(request: &Request) -> Option<Self> {
        let wanted = FIELDS.into_iter().filter(|(_, metric)| metric.is_chosen(&request.metrics));
        let fields: Vec<_> = wanted.map(|(field, metric)| (field, metric.into())).collect();
        (!fields.is_empty()).then(|| Self { fields, policy: policy(request), ..Self::default() })
    }

    pub fn metrics(&self) -> impl Iterator<Item = &Arc<Metric>> {
        self.fields.iter().map(|(_, metric)| metric)
    }

    pub async fn start(
        &mut self,
        connection: &mut Connection<'_>,
        channel: Channel,
    ) -> Result<(), IosError> {
        connection.stop_at_close(channel, "stopSampling", Vec::new());
        if let Some(policy) = &self.policy {
            let rate = [Object::Real(policy.requested)];
            match connection.call(channel, "setSamplingRate:", &rate).await {
                Err(IosError::Refused { reason, .. }) => return Err(IosError::RateNotSet(reason)),
                Err(IosError::NoAnswer(_)) => {
                    return Err(IosError::RateNotSet("it gave no answer within 8 s".into()));
                }
                set => set?,
            };
        }
        connection.call(channel, "startSamplingAtTimeInterval:", &[Object::Real(0.0)]).await?;
        self.epoch += 1;
        self.arrivals = None;
        Ok(())
    }

    /// Converts a sample into events. Returns false for a repeat: a sample whose timestamp has not
    /// increased.
    pub fn on_sample(
        &mut self,
        sample: &Object,
        arrived: Duration,
        events: &mut Vec<Event>,
    ) -> bool {
        let epoch = self.epoch;
        let timestamp = sample.get(TIMESTAMP);
        let is_first = self.arrivals.is_none();
        let arrivals = self.arrivals.get_or_insert_with(|| Arrivals {
            first: arrived,
            last: arrived,
            gaps: VecDeque::new(),
            highest_key: None,
            has_real_timestamps: matches!(timestamp, Some(Object::Real(_))),
        });
        let key = timestamp.and_then(|timestamp| arrivals.key_of(timestamp));
        let is_repeat = key.is_some() && key <= arrivals.highest_key;
        arrivals.highest_key = arrivals.highest_key.max(key);
        let hz = if is_first { None } else { arrivals.recent_hz(arrived) };

        let channel = IOS_GRAPHICS.into();
        let fields = sample.to_json();
        let policy = self.policy.clone();
        events.push(Event::Raw(RawEvent { arrived, channel, epoch, key, fields, policy }));
        // The first frame rate covers only part of an interval, and always reads 0.
        let fields =
            self.fields.iter().filter(|(_, metric)| !is_first || metric.name != IOS_FPS.name);
        events.extend(fields.filter_map(|(field, metric)| {
            let key = key?;
            let value = sample.get(field)?.reading()?;
            let sample = Sample { arrived, taken: arrived, epoch, subject: 0, key, value };
            Some(Event::Sample(metric.clone(), sample))
        }));

        let mut warn = |topic, text: String| {
            if self.warned.insert(topic) {
                events.push(Event::warning(arrived, text));
            }
        };
        let outcome = "such samples are kept raw and not published";
        if key.is_none() {
            let cause = format!("a sample had no {TIMESTAMP}, so it cannot be told from a repeat");
            warn(TIMESTAMP, format!("{cause}: {outcome}"));
        } else if is_repeat {
            warn("repeat", format!("a sample's timestamp had not risen: {outcome}"));
        }
        for (field, metric) in self.fields.iter().filter(|(field, _)| sample.get(field).is_none()) {
            let name = &metric.name;
            warn(
                field,
                format!("a sample had no \"{field}\": while that is so, {name} is missing"),
            );
        }
        if let Some(hz) = hz.filter(|hz| self.policy.is_some() && *hz < IOS_POLICY_MIN_HZ) {
            let text = format!(
                "the device sends at {hz:.2} Hz, under the {IOS_POLICY_MIN_HZ} Hz that {IOS_POLICY} should give, so some seconds may have no value"
            );
            warn("rate", text);
        }
        !is_repeat
    }
}
