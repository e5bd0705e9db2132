//! Starts an iPhone's capture from the command line's flags.

use std::{
    collections::BTreeMap,
    sync::{Arc, mpsc},
    time::Duration,
};

use anyhow::{Result, ensure};
use frametare_core::{Origin, Record, SourceInterval};
use frametare_ios::{Device, Route, Settings, Source, Update};
use frametare_link::clock::Clock;

use crate::{
    args::{DeviceArgs, SamplingArgs},
    failure::Failure,
    output,
    phone::{self, SIGNAL_POLL, Started, interrupted},
    record::Signals,
};

/// The longest time between a device's GPU samples at its default rate.
const DEFAULT_GAP: Duration = Duration::from_millis(1020);

pub fn route(udid: Option<String>, rsd: Option<(String, u16)>) -> Route {
    rsd.map_or(Route::Usbmuxd(udid), |(host, port)| Route::Rsd(host, port))
}

pub fn describe(device: &Device) -> String {
    phone::describe(&device.model, "iOS", &device.os_version, device.is_simulator)
}

pub fn settings(
    device: &DeviceArgs,
    sampling: &SamplingArgs,
    source_interval: SourceInterval,
) -> Result<Settings> {
    let mut settings = Settings {
        metrics: Vec::new(),
        app: device.app.clone(),
        launch: device.launch,
        interval: sampling.interval,
        source_interval,
    };
    let available = settings.available();
    let names = Vec::from_iter(available.iter().map(|it| &*it.name));
    let for_others =
        if device.app.is_none() { ", and with --app, process.cpu and process.memory" } else { "" };
    settings.metrics = sampling.metrics_of("an iPhone", &names, for_others)?;
    // A capture starts with its first sample.
    ensure!(
        sampling.metrics.is_empty() || !settings.metrics.is_empty(),
        "--metrics names nothing of the iPhone's; add one of its metrics, or leave the flag out"
    );
    let wants_gpu =
        settings.metrics.is_empty() || settings.metrics.iter().any(|name| name.starts_with("ios."));
    if wants_gpu && settings.policy().is_none() && settings.interval.get() < DEFAULT_GAP {
        output::say(
            "warning: the policy is off, so the device sends just under once a second, and some slots will be missing",
        );
    }
    Ok(settings)
}

/// A source, until its first sample.
pub struct Starting<'a> {
    source: Option<Source>,
    announced: mpsc::Receiver<Update>,
    clock: Clock,
    signals: &'a Signals,
}

impl<'a> Starting<'a> {
    /// `deliver` gets records, or why there will be no more.
    pub fn new(
        device: &DeviceArgs,
        signals: &'a Signals,
        deliver: impl Fn(Result<Vec<Record>, String>) + Send + Sync + 'static,
    ) -> Result<Self, Failure> {
        let (clock, (announce, announced), deliver) =
            (Clock::start(), mpsc::channel(), Arc::new(deliver));
        let report_failure = deliver.clone();
        let source = Source::new(
            route(device.udid.clone(), device.rsd.clone()),
            move || clock.now(),
            move |update| match update {
                Update::Records(records) => deliver(Ok(records)),
                other => _ = announce.send(other),
            },
            move |error| report_failure(Err(error.to_string())),
        );
        Ok(Self { source: Some(source.map_err(Failure::source)?), announced, clock, signals })
    }

    /// Connects, and starts nothing.
    pub fn open(&mut self) -> Result<Device, Failure> {
        self.source.iter().for_each(Source::open);
        self.wait(|update| if let Update::Opened(device) = update { Some(device) } else { None })
    }

    /// Starts sampling, and waits for the first sample.
    pub fn start(mut self, settings: Settings) -> Result<Started, Failure> {
        let mut details = BTreeMap::from_iter(settings.app.clone().map(|app| ("app".into(), app)));
        details.extend(settings.policy().map(|policy| ("policy".into(), policy.name.into())));
        self.source.iter().for_each(|source| source.start(settings.clone()));
        let ready =
            self.wait(|update| if let Update::Ready(ready) = update { Some(ready) } else { None })?;
        details.extend([
            ("device".into(), describe(&ready.device)),
            ("device_udid".into(), ready.device.udid),
        ]);
        let source = self.source.take().ok_or_else(interrupted)?;
        Ok(Started {
            stop: Box::new(|| source.stop().map_err(Failure::source)),
            clock: self.clock.starting_at(ready.at),
            first_response: ready.first_response,
            origin: if ready.device.is_simulator { Origin::Simulator } else { Origin::Device },
            details,
        })
    }

    fn wait<T>(&mut self, wanted: impl Fn(Update) -> Option<T>) -> Result<T, Failure> {
        loop {
            match self.announced.recv_timeout(SIGNAL_POLL).map(&wanted) {
                Ok(Some(it)) => return Ok(it),
                Ok(None) | Err(mpsc::RecvTimeoutError::Timeout)
                    if self.signals.take().is_none() => {}
                _ => {
                    self.source.take().map(Source::stop).transpose().map_err(Failure::source)?;
                    return Err(interrupted());
                }
            }
        }
    }
}
