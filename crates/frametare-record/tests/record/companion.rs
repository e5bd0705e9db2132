//! A source that only its own file knows of, with a metric of its own.
#![cfg(unix)]

use std::{ops::ControlFlow, sync::Arc, time::Duration};

use frametare_core::{Event, Metric, Owner, Row, Sample, Unit};
use frametare_record::{
    Recorder, Request, SystemClock,
    source::{Capture, Context, Description, Opened, OptionSpec, Role, Source, SourceError, Start},
    sources::Desktop,
};

use crate::support::read;

const FAN_SPEED: Metric = Metric::level("device.fan.speed", Unit::Number, Owner::Conditions);

struct Fan;

impl Source for Fan {
    fn description(&self) -> Description {
        let options = [OptionSpec::switch("fan", "Record the fan's speed")];
        let description = Description::new("fan", "the fan", Role::Companion, &options);
        Description { metrics: vec![FAN_SPEED], ..description }
    }

    fn open(&self, _: &Request, _: &mut Context) -> Result<Opened, SourceError> {
        Ok(Opened::new(Self))
    }
}

impl Capture for Fan {
    fn start(&mut self, start: &mut Start) -> Result<(), SourceError> {
        let timeline = start.timeline.clone();
        start.pollers.push(Box::new(move |key| {
            let sample = Sample::polled(timeline.now(), 0, key, 1200.0);
            ControlFlow::Continue(vec![Event::Sample(FAN_SPEED.into(), sample)])
        }));
        Ok(())
    }
}

#[test]
fn its_metric_can_be_chosen_together_with_it_and_not_without() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("run.tare");
    let record = |request: &Request| {
        let recorder =
            Recorder::with_sources(Arc::new(SystemClock), vec![Arc::new(Desktop), Arc::new(Fan)]);
        recorder.record(request, &path, &mut ())
    };
    let mut request = Request {
        metrics: vec![FAN_SPEED.name.into()],
        duration: Some(Duration::from_secs(2)),
        ..Request::of_command(["sleep", "600"])
    };
    let refusal = record(&request).unwrap_err().to_string();
    assert!(refusal.contains("does not give device.fan.speed"), "{refusal}");

    request.options.set("fan", None);
    record(&request).unwrap();
    let recording = read(&path);
    let metrics = &recording.outline.metrics;
    assert!(metrics.iter().all(|metric| metric.owner != Owner::App), "{metrics:?}");
    assert!(recording.rows.iter().any(|row| matches!(row, Row::Published(number, slot)
        if *metrics[*number] == FAN_SPEED && slot.value == Ok(1200.0))));
}
