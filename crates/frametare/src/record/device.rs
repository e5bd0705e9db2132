//! Records an iPhone or iPad.

use std::thread;

use anyhow::anyhow;
use frametare_store::StoreError;

use super::{
    Recorder,
    events::{Event, Inbox},
    sampler::Subject,
    session::End,
};
use crate::{failure::Failure, ios, output};

pub fn record(recorder: &Recorder, inbox: Inbox) -> Result<End, Failure> {
    let Recorder { args, events, signals, source_interval, .. } = recorder;
    let settings = ios::settings(&args.device, &args.sampling, *source_interval)?;
    // The file is made at the first sample, and this should not have to wait for that.
    if recorder.path.exists() {
        return Err(
            anyhow!("cannot write {}: {}", recorder.path.display(), StoreError::Exists).into()
        );
    }
    let events_of_device = events.clone();
    let mut starting = ios::Starting::new(&args.device, signals, move |records| {
        events_of_device.send(
            records.map_or_else(|reason| Event::Ended(End::SourceFailed(reason)), Event::Records),
        );
    })?;
    let device = starting.open()?;
    if !args.quiet {
        output::say(&format!("connected to {}", ios::describe(&device)));
    }
    let started = starting.start(settings)?;

    let mut source = Some(started.source);
    let recorded = match recorder.create_file(started.origin, started.details) {
        Ok(writer) => recorder.record(writer, Subject::Device, started.clock, inbox, |_| {
            let (source, events) = (source.take(), events.clone());
            thread::spawn(move || {
                // A failure has been heard of already, as the end.
                _ = source.map(|source| source.stop());
                events.send(Event::Drained);
            });
        }),
        Err(error) => {
            drop(inbox);
            Err(error.into())
        }
    };
    // Whatever went wrong, the device is not left sampling.
    _ = source.map(|source| source.stop());
    recorded
}
