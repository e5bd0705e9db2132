//! The process source: polls the recorded process and the recorder itself.

use std::{
    process,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering},
    },
    thread,
    time::Duration,
};

use frametare_core::{Metric, Record, Resources, Sample, SourceInterval, metric::*};
use frametare_link::clock::Clock;
use frametare_probe::{FamilyProbe, MIN_INTERVAL, Probe, ProbeError};

use super::{
    events::{Event, Events},
    session::End,
};

/// What `--metrics` takes for a process.
pub const METRICS: [&str; 6] = [
    "process.cpu",
    "process.memory",
    "process.gpu",
    "recorder.cpu",
    "recorder.memory",
    "recorder.bytes_written",
];

/// What is recorded, with the id that its samples carry.
pub enum Subject {
    Process(u32, Box<Probe>),
    Family(u32, Box<FamilyProbe>),
    /// A device has a source of its own, so only the recorder is polled.
    Device,
}

/// The metrics for CPU, memory and GPU, where they are wanted.
type Metrics = [Option<Arc<Metric>>; 3];

pub struct Sampler {
    subject: Subject,
    metrics: Metrics,
    own_probe: Option<Probe>,
    own_metrics: Metrics,
    file_bytes: (Arc<Metric>, Arc<AtomicU64>),
    /// A GPU that was asked for by name shows as missing. Otherwise no counter is no metric.
    expects_gpu: bool,
    clock: Clock,
}

impl Sampler {
    pub fn new(
        subject: Subject,
        wanted: &[String],
        file_bytes: Arc<AtomicU64>,
        clock: Clock,
    ) -> Self {
        let is_named = |metric: &Metric| wanted.iter().any(|name| *name == metric.name);
        let is_polled = !matches!(subject, Subject::Device);
        Self {
            subject,
            metrics: [PROCESS_CPU, PROCESS_MEMORY, PROCESS_GPU].map(|metric| {
                (is_polled && (wanted.is_empty() || is_named(&metric))).then(|| metric.into())
            }),
            own_probe: Probe::new(process::id()).ok().map(Probe::without_gpu),
            own_metrics: [Some(RECORDER_CPU.into()), Some(RECORDER_MEMORY.into()), None],
            file_bytes: (RECORDER_BYTES_WRITTEN.into(), file_bytes),
            expects_gpu: is_named(&PROCESS_GPU),
            clock,
        }
    }

    /// The metrics whose slots show even if no sample comes.
    pub fn expected(&self) -> Vec<Record> {
        let polled =
            self.metrics[..2 + usize::from(self.expects_gpu)].iter().chain(&self.own_metrics);
        polled.flatten().chain([&self.file_bytes.0]).cloned().map(Record::Expect).collect()
    }

    pub fn spawn(mut self, SourceInterval(interval): SourceInterval, events: Events) {
        thread::spawn(move || {
            // Loads need a first reading to start from. A family starts from nothing.
            _ = self.own_probe.as_mut().map(Probe::sample);
            if let Subject::Process(_, probe) = &mut self.subject {
                _ = probe.sample();
            }
            // Polls come a little before the ends of slots, so that jitter moves none across one.
            let lead = interval / 4;
            let mut due = interval - lead;
            for key in 0.. {
                thread::sleep(due.saturating_sub(self.clock.now()));
                let event = self.poll(key).map_or(Event::Ended(End::ProcessExited), Event::Records);
                let is_last = matches!(event, Event::Ended(_));
                events.send(event);
                if is_last {
                    return;
                }
                // After a stall the missed polls stay missed, and the next is not too short to resolve.
                let earliest = self.clock.now() + MIN_INTERVAL / 2;
                due = Duration::from_nanos_u128(
                    ((earliest + lead).as_nanos() / interval.as_nanos() + 1) * interval.as_nanos(),
                ) - lead;
            }
        });
    }

    /// `None` once the process has gone.
    fn poll(&mut self, key: i64) -> Option<Vec<Record>> {
        let (pid, resources) = match &mut self.subject {
            Subject::Device => (0, Resources::default()),
            Subject::Family(pid, family) => (*pid, family.sample()),
            Subject::Process(pid, probe) => match probe.sample() {
                Err(ProbeError::Gone { .. }) => return None,
                read => (*pid, read.unwrap_or_default()),
            },
        };
        let own = self.own_probe.as_mut().and_then(|probe| probe.sample().ok()).unwrap_or_default();
        let at = self.clock.now();
        let (size_metric, size) = &self.file_bytes;
        let size = Sample::polled(at, process::id(), key, size.load(Ordering::Relaxed) as f64);
        let records =
            |metrics: &Metrics, subject, Resources { cpu_percent, memory_bytes, gpu_percent }| {
                let values = metrics.clone().into_iter().zip([
                    cpu_percent,
                    memory_bytes.map(|bytes| bytes as f64),
                    gpu_percent,
                ]);
                values.filter_map(move |(metric, value)| {
                    Some(Record::Sample(metric?, Sample::polled(at, subject, key, value?)))
                })
            };
        Some(
            records(&self.metrics, pid, resources)
                .chain(records(&self.own_metrics, process::id(), own))
                .chain([Record::Sample(size_metric.clone(), size)])
                .collect(),
        )
    }
}
