//! Starts an Android app's capture from the command line's flags.

use std::{sync::Arc, time::Duration};

use anyhow::Result;
use frametare_android::{
    AndroidError, Capture, Device, FrameSource, Phone, Server, Settings, Source, Update,
};
use frametare_core::{Dropped, Origin, Record, SourceInterval};
use frametare_link::clock::Clock;

use crate::{
    args::{self, DeviceArgs, SamplingArgs},
    failure::Failure,
    phone::{self, News, Started},
};

pub fn describe(device: &Device) -> String {
    phone::describe(&device.model, "Android", &device.os_version, device.is_simulator)
}

fn settings(
    device: &DeviceArgs,
    sampling: &SamplingArgs,
    source_interval: SourceInterval,
) -> Result<Settings> {
    let available = Settings::METRICS;
    sampling.metrics_of("an Android device", &available.each_ref().map(|it| &*it.name))?;
    let frames = match (device.frames, &device.layer) {
        (None, None) => FrameSource::Auto,
        (Some(args::FrameSource::Gfxinfo), _) => FrameSource::Gfxinfo,
        _ => FrameSource::SurfaceFlinger,
    };
    Ok(Settings {
        package: device.app.clone().unwrap_or_default(),
        frames,
        layer: device.layer.clone(),
        meminfo_every: device.meminfo.map(|every| every.max(Duration::from_secs(1))),
        metrics: sampling.metrics.clone(),
        source_interval,
    })
}

pub fn start(
    args: &DeviceArgs,
    sampling: &SamplingArgs,
    source_interval: SourceInterval,
    connected: impl FnOnce(String),
    deliver: impl Fn(News) + Send + Sync + 'static,
) -> Result<Started, Failure> {
    let settings = settings(args, sampling, source_interval)?;
    let phone = Server::find()
        .and_then(|server| Phone::choose(&server, args.serial.clone()))
        .map_err(failure)?;
    let device = phone.device.clone();
    connected(describe(&device));
    if args.launch {
        phone.launch(&settings.package).map_err(failure)?;
    }
    let (asked, app) = (Clock::start(), settings.package.clone());
    let capture = Capture::new(phone, settings).map_err(failure)?;
    let (first_response, clock, deliver) = (asked.now(), Clock::start(), Arc::new(deliver));
    let at_end = deliver.clone();
    let source = Source::start(
        capture,
        move || clock.now(),
        move |update| {
            deliver(match update {
                Update::Records(records) => News::Records(records),
                Update::FramesFrom(sources) => News::FramesFrom(sources),
            })
        },
    );
    let stop = move || {
        let (at, reason) = (clock.now(), "the device did not give its last frames in time".into());
        if !source.stop() {
            at_end(News::Records(vec![Record::Dropped(Dropped { at, count: 1, reason })]));
        }
        Ok(())
    };
    Ok(Started {
        stop: Box::new(stop),
        clock,
        first_response,
        origin: if device.is_simulator { Origin::Simulator } else { Origin::Device },
        details: [
            ("app".into(), app),
            ("device".into(), describe(&device)),
            ("device_udid".into(), device.serial),
        ]
        .into(),
    })
}

fn failure(error: AndroidError) -> Failure {
    match error {
        AndroidError::BadPackage(_) | AndroidError::BadSetting(..) => error.into(),
        _ => Failure::source(error),
    }
}
