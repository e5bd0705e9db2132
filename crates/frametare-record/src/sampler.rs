//! The thread that polls the sources, and the recorder's own cost.

use std::{
    ops::ControlFlow,
    process,
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicU64, Ordering},
    },
    thread::{self, JoinHandle},
    time::Duration,
};

use frametare_core::{
    Event, Metric, Resources, Sample, SourceInterval, catalogue::RECORDER_METRICS,
};
use frametare_probe::{MIN_INTERVAL, Probe};

use crate::source::{Message, Poller, Request, Sink, Start, Timeline};

/// Each call gives the recorder's memory, and its load since the call before.
pub(crate) fn own_cost_reader() -> impl FnMut() -> Resources + Send {
    let mut probe = Probe::new(process::id()).ok().map(Probe::without_gpu);
    let mut read = move || probe.as_mut().and_then(|probe| probe.sample().ok()).unwrap_or_default();
    // A load needs a first reading to start from.
    read();
    read
}

/// Adds the recorder's own metrics to a recording that is starting. They are read once a slot.
pub(crate) fn add_own_cost(start: &mut Start, request: &Request, file_bytes: Arc<AtomicU64>) {
    let metrics = RECORDER_METRICS.map(Arc::new);
    start.first_events.extend(metrics.iter().cloned().map(Event::Metric));
    let mut read = own_cost_reader();
    let timeline = start.timeline.clone();
    let slot_length = request.interval.get();
    let mut sampled_slot = None;
    start.pollers.push(Box::new(move |key| {
        let slot = timeline.now().as_nanos() / slot_length.as_nanos();
        if sampled_slot.replace(slot) == Some(slot) {
            return ControlFlow::Continue(Vec::new());
        }
        let own = read();
        let sizes = [own.memory_bytes, Some(file_bytes.load(Ordering::Relaxed))];
        let [memory, written] = sizes.map(|bytes| bytes.map(|bytes| bytes as f64));
        let values = metrics.iter().zip([own.cpu_percent, memory, written]);
        ControlFlow::Continue(samples(timeline.now(), process::id(), key, values))
    }));
}

/// How often the sampler must wake, for the sources' pollers and the recorder's own cost.
pub(crate) fn poll_interval(start: &Start, request: &Request) -> SourceInterval {
    let SourceInterval(interval) = request.sampling_interval();
    SourceInterval(if start.pollers.is_empty() {
        interval.max(request.interval.get())
    } else {
        interval
    })
}

/// A sample for each metric that has a value.
pub(crate) fn samples<'a>(
    at: Duration,
    pid: u32,
    key: i64,
    values: impl Iterator<Item = (&'a Arc<Metric>, Option<f64>)>,
) -> Vec<Event> {
    let sample = |(metric, value): (&Arc<Metric>, Option<f64>)| {
        Some(Event::Sample(metric.clone(), Sample::polled(at, pid, key, value?)))
    };
    values.filter_map(sample).collect()
}

/// Dropping it stops and joins the thread. Drop the inbox first: the thread may be waiting for room in it.
pub(crate) struct Sampler {
    thread: Option<JoinHandle<()>>,
    is_stopping: Arc<AtomicBool>,
}

impl Sampler {
    pub fn spawn(
        mut pollers: Vec<Poller>,
        SourceInterval(interval): SourceInterval,
        timeline: Timeline,
        sink: Sink,
    ) -> Self {
        let is_stopping = Arc::new(AtomicBool::new(false));
        let stop = is_stopping.clone();
        let thread = thread::spawn(move || {
            // Polls come a little before the ends of slots, so that jitter moves none across one.
            let lead = interval / 4;
            let mut due = interval - lead;
            loop {
                while !stop.load(Ordering::SeqCst) && timeline.now() < due {
                    timeline.park_until(due);
                }
                if stop.load(Ordering::SeqCst) {
                    return;
                }
                let mut events = Vec::new();
                for poll in &mut pollers {
                    match poll(timeline.now().as_nanos() as i64) {
                        ControlFlow::Continue(polled) => events.extend(polled),
                        ControlFlow::Break(end) => {
                            sink.events(events);
                            return sink.send(Message::End(end));
                        }
                    }
                }
                sink.events(events);
                // After a stall the missed polls stay missed, and the next is not too short to resolve.
                let earliest = timeline.now() + MIN_INTERVAL / 2;
                let polls = (earliest + lead).as_nanos() / interval.as_nanos() + 1;
                due = Duration::from_nanos_u128(polls * interval.as_nanos()) - lead;
            }
        });
        Self { thread: Some(thread), is_stopping }
    }
}

impl Drop for Sampler {
    fn drop(&mut self) {
        self.is_stopping.store(true, Ordering::SeqCst);
        if let Some(thread) = self.thread.take() {
            thread.thread().unpark();
            _ = thread.join();
        }
    }
}
