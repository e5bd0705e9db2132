//! The size limit holds however much a source delivers at once.

use std::{sync::Arc, time::Duration};

use frametare_core::{Event, Frame, Stream, Timing};
use frametare_record::source::{Capture, Context, Description, Opened, Role, Source, SourceError};
use frametare_record::{Clock, End, Recorder, Request};

use crate::support::{frames, read};

const FRAMES: u64 = 100_000;
const LIMIT_BYTES: u64 = 128 << 10;

/// An app that sends all its frames at once, and a clock that stands still.
struct Burst;

impl Clock for Burst {
    fn now(&self) -> Duration {
        Duration::ZERO
    }

    fn park(&self, timeout: Duration) {
        std::thread::park_timeout(timeout);
    }
}

impl Capture for Burst {}

impl Source for Burst {
    fn description(&self) -> Description {
        Description::new("app", "an app", Role::Desktop, &[])
    }

    fn open(&self, _: &Request, context: &mut Context) -> Result<Opened, SourceError> {
        let stream = Arc::new(Stream::new("app", Timing::BetweenPresents));
        let frames =
            (0..FRAMES).map(|_| Event::Frame(stream.clone(), Frame::default(), Vec::new()));
        context.sink.events(frames.collect());
        Ok(Opened::new(Self))
    }
}

#[test]
fn one_large_delivery_stops_at_the_limit_and_the_rest_is_a_loss() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("run.tare");
    let request = Request { max_size_bytes: LIMIT_BYTES, ..Request::default() };
    let recorder = Recorder::with_sources(Arc::new(Burst), vec![Arc::new(Burst)]);
    assert_eq!(recorder.record(&request, &path, &mut ()).unwrap(), End::SizeLimit(LIMIT_BYTES));

    let size_bytes = path.metadata().unwrap().len();
    assert!((LIMIT_BYTES..LIMIT_BYTES + (16 << 10)).contains(&size_bytes), "{size_bytes}");
    let recording = read(&path);
    assert_eq!(frames(&recording).count() as u64 + recording.outline.losses[0].count, FRAMES);
}
