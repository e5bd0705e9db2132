//! Starts an Android app's capture from the command line's flags.

use std::{
    sync::{Arc, mpsc},
    thread,
    time::Duration,
};

use anyhow::Result;
use frametare_android::{
    AndroidError, Capture, Device, FrameSource, Phone, Server, Settings, Source, Update,
};
use frametare_core::{Dropped, Origin, Record, SourceInterval};
use frametare_link::clock::Clock;

use crate::{
    args::{self, DeviceArgs, SamplingArgs},
    failure::Failure,
    phone::{self, News, SIGNAL_POLL, Started, interrupted},
    record::Signals,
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
    sampling.metrics_of("an Android device", &available.each_ref().map(|it| &*it.name), "")?;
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
    signals: &Signals,
    connected: impl FnOnce(String),
    deliver: impl Fn(News) + Send + Sync + 'static,
) -> Result<Started, Failure> {
    let settings = settings(args, sampling, source_interval)?;
    let (serial, launch, app) = (args.serial.clone(), args.launch, settings.package.clone());
    let phone = unless_interrupted(signals, move || Phone::choose(&Server::find()?, serial))?;
    let device = phone.device.clone();
    connected(describe(&device));
    let (asked, capture) = unless_interrupted(signals, move || {
        if launch {
            phone.launch(&settings.package)?;
        }
        Ok((Clock::start(), Capture::new(phone, settings)?))
    })?;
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

/// adb's calls block, so they get a thread that can be left behind.
fn unless_interrupted<T: Send + 'static>(
    signals: &Signals,
    call: impl FnOnce() -> Result<T, AndroidError> + Send + 'static,
) -> Result<T, Failure> {
    let (sender, answer) = mpsc::channel();
    thread::spawn(move || _ = sender.send(call()));
    loop {
        match answer.recv_timeout(SIGNAL_POLL) {
            Ok(answer) => return answer.map_err(failure),
            Err(mpsc::RecvTimeoutError::Timeout) if signals.take().is_none() => {}
            Err(_) => return Err(interrupted()),
        }
    }
}

fn failure(error: AndroidError) -> Failure {
    match error {
        AndroidError::BadPackage(_) | AndroidError::BadSetting(..) => error.into(),
        _ => Failure::source(error),
    }
}
