//! Starts an iPhone's capture from the command line's flags.

use std::{
    collections::BTreeMap,
    sync::{Arc, mpsc},
    time::Duration,
};

use anyhow::{Result, anyhow, bail};
use frametare_core::{Origin, Record, SourceInterval};
use frametare_ios::{Device, Route, Settings, Source, Update};
use frametare_link::clock::Clock;

use crate::{
    args::{DeviceArgs, SamplingArgs},
    failure::Failure,
    record::Signals,
};

/// A capture whose first sample has come.
pub struct Started {
    pub source: Source,
    /// It reads zero at that sample.
    pub clock: Clock,
    pub first_response: Duration,
    pub origin: Origin,
    pub details: BTreeMap<String, String>,
}

pub fn route(udid: Option<String>, rsd: Option<(String, u16)>) -> Route {
    rsd.map_or(Route::Usbmuxd(udid), |(host, port)| Route::Rsd(host, port))
}

/// Such as `iPhone14,2, iOS 17.4`.
pub fn describe(device: &Device) -> String {
    let version = device.os_version.as_ref().map(|version| format!("iOS {version}"));
    let simulated = device.is_simulator.then(|| "simulated".into());
    [device.model.clone(), version, simulated].into_iter().flatten().collect::<Vec<_>>().join(", ")
}

pub fn settings(
    device: &DeviceArgs,
    sampling: &SamplingArgs,
    source_interval: SourceInterval,
) -> Result<Settings> {
    let metrics =
        sampling.metrics.iter().filter(|name| !name.starts_with("recorder.")).cloned().collect();
    let settings =
        Settings { metrics, app: device.app.clone(), interval: sampling.interval, source_interval };
    let available: Vec<_> =
        settings.available().into_iter().map(|metric| metric.name.into_owned()).collect();
    let unavailable = settings.metrics.iter().find(|name| !available.contains(name));
    if let Some(name) =
        unavailable.or(sampling.metrics.first().filter(|_| settings.metrics.is_empty()))
    {
        bail!(
            "the device does not give {name}; --metrics can have {}{}",
            available.join(", "),
            if device.app.is_none() {
                ", and with --app, process.cpu and process.memory"
            } else {
                ""
            }
        );
    }
    Ok(settings)
}

/// Connects, and waits for the first sample. `deliver` gets records, or why there will be no more.
pub fn start(
    device: &DeviceArgs,
    settings: Settings,
    signals: &Signals,
    deliver: impl Fn(Result<Vec<Record>, String>) + Send + Sync + 'static,
) -> Result<Started, Failure> {
    let mut details = BTreeMap::from_iter(settings.app.clone().map(|app| ("app".into(), app)));
    details.extend(settings.policy().map(|policy| ("policy".into(), policy.name.into())));
    let (clock, (announce, announced)) = (Clock::start(), mpsc::channel());
    let deliver = Arc::new(deliver);
    let report_failure = deliver.clone();
    let source = Source::start(
        route(device.udid.clone(), device.rsd.clone()),
        settings,
        move || clock.now(),
        move |update| match update {
            Update::Ready(ready) => _ = announce.send(ready),
            Update::Records(records) => deliver(Ok(records)),
        },
        move |error| report_failure(Err(error.to_string())),
    );
    let source = source.map_err(Failure::source)?;
    let ready = loop {
        match announced.recv_timeout(Duration::from_millis(100)) {
            Ok(ready) => break ready,
            Err(mpsc::RecvTimeoutError::Timeout) if signals.take().is_none() => {}
            Err(_) => {
                source.stop().map_err(Failure::source)?;
                return Err(Failure::Source(anyhow!(
                    "interrupted before the device's first sample; nothing was recorded"
                )));
            }
        }
    };
    details.extend([
        ("device".into(), describe(&ready.device)),
        ("device_udid".into(), ready.device.udid),
        ("first_response_ns".into(), ready.first_response.as_nanos().to_string()),
    ]);
    Ok(Started {
        source,
        clock: clock.starting_at(ready.at),
        first_response: ready.first_response,
        origin: if ready.device.is_simulator { Origin::Simulator } else { Origin::Device },
        details,
    })
}
