//! A phone's capture, of either kind.

use std::{collections::BTreeMap, time::Duration};

use frametare_core::{Origin, Record, SourceInterval};
use frametare_link::clock::Clock;

use crate::{
    android,
    args::{DeviceArgs, SamplingArgs},
    failure::{Failure, Outcome},
    ios,
    record::Signals,
};

/// What a capture has to say.
pub enum News {
    Records(Vec<Record>),
    /// Where its frames come from, each time that this changes.
    FramesFrom(String),
    /// Why there will be no more.
    Failed(String),
}

/// A capture that is delivering.
pub struct Started {
    pub stop: Box<dyn FnOnce() -> Outcome + Send>,
    /// It reads zero when the source became ready.
    pub clock: Clock,
    pub first_response: Duration,
    pub origin: Origin,
    pub details: BTreeMap<String, String>,
}

/// `connected` hears what the device is, before the wait for its first sample.
pub fn start(
    (device, sampling): (&DeviceArgs, &SamplingArgs),
    source_interval: SourceInterval,
    signals: &Signals,
    connected: impl FnOnce(String),
    deliver: impl Fn(News) + Send + Sync + 'static,
) -> Result<Started, Failure> {
    if device.android {
        return android::start(device, sampling, source_interval, signals, connected, deliver);
    }
    let settings = ios::settings(device, sampling, source_interval)?;
    let mut starting = ios::Starting::new(device, signals, move |records| {
        deliver(records.map_or_else(News::Failed, News::Records))
    })?;
    connected(ios::describe(&starting.open()?));
    starting.start(settings)
}

/// How often a source that is starting looks for Ctrl-C.
pub const SIGNAL_POLL: Duration = Duration::from_millis(100);

pub fn interrupted() -> Failure {
    Failure::Source(anyhow::anyhow!(
        "interrupted before the device's first sample; nothing was recorded"
    ))
}

/// Such as `iPhone14,2, iOS 17.4`.
pub fn describe(
    model: &Option<String>,
    system: &str,
    version: &Option<String>,
    is_simulator: bool,
) -> String {
    let version = version.as_ref().map(|version| format!("{system} {version}"));
    [model.clone(), version, is_simulator.then(|| "simulated".into())]
        .into_iter()
        .flatten()
        .collect::<Vec<_>>()
        .join(", ")
}
