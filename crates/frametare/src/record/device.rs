//! Records a phone.

use std::thread;

use anyhow::anyhow;
use frametare_store::StoreError;

use super::{
    Recorder,
    events::{Event, Inbox},
    sampler::Subject,
    session::End,
};
use crate::{
    failure::Failure,
    output,
    phone::{self, News},
};

pub fn record(recorder: &Recorder, inbox: Inbox) -> Result<End, Failure> {
    let Recorder { args, events, signals, source_interval, .. } = recorder;
    // The file is made at the first sample, and this should not have to wait for that.
    if recorder.path.exists() {
        return Err(
            anyhow!("cannot write {}: {}", recorder.path.display(), StoreError::Exists).into()
        );
    }
    let events_of_device = events.clone();
    let connected =
        |device| _ = (!args.quiet).then(|| output::say(&format!("connected to {device}")));
    let started = phone::start(
        (&args.device, &args.sampling),
        *source_interval,
        signals,
        connected,
        move |news| {
            events_of_device.send(match news {
                News::Records(records) => Event::Records(records),
                News::FramesFrom(sources) => Event::FramesFrom(sources),
                News::Failed(reason) => Event::Ended(End::SourceFailed(reason)),
            });
        },
    )?;

    let mut stop = Some(started.stop);
    let response = ("first_response_ns".into(), started.first_response.as_nanos().to_string());
    let recorded =
        match recorder.create_file(started.origin, started.details.into_iter().chain([response])) {
            Ok(writer) => recorder.record(writer, Subject::Device, started.clock, inbox, |_| {
                let (stop, events) = (stop.take(), events.clone());
                thread::spawn(move || {
                    // A failure has been heard of already, as the end.
                    _ = stop.map(|stop| stop());
                    events.send(Event::Drained);
                });
            }),
            Err(error) => {
                drop(inbox);
                Err(error.into())
            }
        };
    // Whatever went wrong, the device is not left sampling.
    _ = stop.map(|stop| stop());
    recorded
}
