//! The graphics channel, which all of the GPU's metrics share.

use std::{sync::Arc, time::Duration};

use frametare_core::{Metric, Note, Policy, RawEvent, Record, Sample, metric::*, stats::rate_hz};

use crate::{
    IosError, MIN_POLICY_HZ, Settings,
    archive::Object,
    connection::{Channel, Connection},
};

pub(crate) const FIELDS: [(&str, Metric); 5] = [
    ("Renderer Utilization %", IOS_RENDERER),
    ("Tiler Utilization %", IOS_TILER),
    ("Device Utilization %", IOS_DEVICE),
    ("CoreAnimationFramesPerSecond", IOS_FPS),
    ("In use system memory", IOS_GPU_MEMORY),
];
const TIMESTAMP: &str = "XRVideoCardRunTimeStamp";
/// How long samples must have come before their rate is judged.
const JUDGE_RATE_AFTER: Duration = Duration::from_secs(3);

/// What lasts from one connection to the next.
pub(crate) struct Graphics {
    fields: Vec<(&'static str, Arc<Metric>)>,
    policy: Option<Policy>,
    epoch: u32,
    /// When this epoch's first sample came, and how many have.
    arrivals: Option<(Duration, usize)>,
    warned_of_rate: bool,
    warned_of_key: bool,
}

impl Graphics {
    /// `None` if none of its metrics is wanted.
    pub fn new(settings: &Settings) -> Option<Self> {
        let wanted = FIELDS.into_iter().filter(|(_, metric)| settings.wants(metric));
        let fields: Vec<_> = wanted.map(|(field, metric)| (field, metric.into())).collect();
        (!fields.is_empty()).then(|| Self {
            fields,
            policy: settings.policy(),
            epoch: 0,
            arrivals: None,
            warned_of_rate: false,
            warned_of_key: false,
        })
    }

    pub fn metrics(&self) -> impl Iterator<Item = &Arc<Metric>> {
        self.fields.iter().map(|(_, metric)| metric)
    }

    pub async fn start(
        &mut self,
        connection: &mut Connection<'_>,
        channel: Channel,
    ) -> Result<(), IosError> {
        if let Some(policy) = &self.policy {
            let rate = [Object::Real(policy.requested)];
            match connection.call(channel, "setSamplingRate:", &rate).await {
                Err(IosError::Refused { reason, .. }) => return Err(IosError::RateRefused(reason)),
                set => set?,
            };
        }
        connection.call(channel, "startSamplingAtTimeInterval:", &[Object::Real(0.0)]).await?;
        (self.epoch, self.arrivals, self.warned_of_rate) = (self.epoch + 1, None, false);
        Ok(())
    }

    pub fn take(&mut self, sample: &Object, arrived: Duration, records: &mut Vec<Record>) {
        let (epoch, key) = (self.epoch, sample.get(TIMESTAMP).and_then(Object::key));
        records.push(Record::Raw(RawEvent {
            arrived,
            channel: IOS_GRAPHICS.into(),
            epoch,
            key,
            fields: sample.to_json(),
            policy: self.policy.clone(),
        }));
        let (first, count) = self.arrivals.get_or_insert((arrived, 0));
        *count += 1;

        // The first frame rate is of a part of an interval, and always reads 0.
        let fields =
            self.fields.iter().filter(|(_, metric)| *count > 1 || metric.name != IOS_FPS.name);
        records.extend(fields.filter_map(|(field, metric)| {
            let (key, value) = (key?, sample.get(field)?.reading()?);
            let sample = Sample { arrived, taken: arrived, epoch, subject: 0, key, value };
            Some(Record::Sample(metric.clone(), sample))
        }));

        let mut warn = |text| records.push(Record::Note(Note { at: arrived, text }));
        if key.is_none() && !std::mem::replace(&mut self.warned_of_key, true) {
            warn(format!(
                "a sample had no {TIMESTAMP}, so it cannot be told from a repeat: such samples are kept raw and not published"
            ));
        }
        let span = arrived.saturating_sub(*first);
        if let Some((policy, hz)) = self.policy.as_ref().zip(rate_hz(*count, span))
            && span >= JUDGE_RATE_AFTER
            && hz < MIN_POLICY_HZ
            && !std::mem::replace(&mut self.warned_of_rate, true)
        {
            warn(format!(
                "the device sends at {hz:.3} Hz, under the {MIN_POLICY_HZ} Hz that {} should give, so some seconds may have no value; `frametare qualify --ios` measures it",
                policy.name
            ));
        }
    }
}
