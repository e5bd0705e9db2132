//! Reads PresentMon's frames, and places them on the recording's timeline.
//!
//! PresentMon writes frames in bursts, some time after they were shown. So a stream is placed as
//! late as it can be without any frame coming after its own arrival. Frame times are not changed.

use std::{
    collections::{BTreeMap, HashMap},
    io::Read,
    sync::mpsc::{self, Receiver, SyncSender},
    thread::{self, JoinHandle},
    time::Duration,
};

use frametare_core::{Event, Loss};

use crate::{
    logs::{ImportError, read_presentmon_output},
    source::{Sink, Timeline},
};

/// How long the rows of one burst may take to come.
const BURST: Duration = Duration::from_millis(50);
const QUEUE_LENGTH: usize = 8192;
/// After so many rows the processes are looked up again, since ids are reused.
const ROWS_PER_LOOKUP: u32 = 10_000;

/// What came of reading.
pub(super) struct OutputSummary {
    /// Each stream's name, and the time of its last frame.
    pub streams: BTreeMap<String, Duration>,
    /// When the output ended.
    pub ended_at: Duration,
    /// What was wrong with the output.
    pub error: Option<String>,
}

/// An event or an unreadable row, and when it came.
type Arrival = (Duration, Result<Event, String>);

pub(super) struct Reader {
    thread: Option<JoinHandle<()>>,
    summary: Receiver<OutputSummary>,
}

impl Reader {
    pub fn spawn(
        output: impl Read + Send + 'static,
        is_wanted: impl Fn(u32) -> bool + Send + 'static,
        timeline: Timeline,
        sink: Sink,
    ) -> Self {
        let (report, summary) = mpsc::channel();
        let thread = thread::spawn(move || {
            let (queue, arrivals) = mpsc::sync_channel(QUEUE_LENGTH);
            let forwarder = thread::spawn(move || forward(&arrivals, &sink));
            let error = parse(output, is_wanted, &timeline, queue);
            let ended_at = timeline.now();
            let streams = forwarder.join().unwrap_or_default();
            _ = report.send(OutputSummary { streams, ended_at, error });
        });
        Self { thread: Some(thread), summary }
    }

    /// Waits for the output to end. `None` if it does not, or if this was called before.
    pub fn finish(&mut self, timeout: Duration) -> Option<OutputSummary> {
        let thread = self.thread.take()?;
        let summary = self.summary.recv_timeout(timeout).ok()?;
        thread.join().ok().map(|()| summary)
    }
}

fn parse(
    output: impl Read,
    is_wanted: impl Fn(u32) -> bool,
    timeline: &Timeline,
    queue: SyncSender<Arrival>,
) -> Option<String> {
    let mut answers = HashMap::new();
    let mut rows = 0;
    let mut is_wanted = |pid| {
        rows = (rows + 1) % ROWS_PER_LOOKUP;
        if rows == 0 {
            answers.retain(|_, is_wanted| *is_wanted);
        }
        *answers.entry(pid).or_insert_with(|| is_wanted(pid))
    };
    let mut deliver = |item| _ = queue.send((timeline.now(), item));
    match read_presentmon_output(output, &mut is_wanted, &mut deliver) {
        Ok(()) | Err(ImportError::NoFrames) => None,
        Err(ImportError::NotALog(why)) => Some(format!("its output is no frame log: {why}")),
        Err(error) => Some(error.to_string()),
    }
}

/// Where a stream is on the timeline.
struct Placement {
    /// What to add to PresentMon's times.
    offset_ns: i128,
    last_frame: Duration,
}

fn forward(arrivals: &Receiver<Arrival>, sink: &Sink) -> BTreeMap<String, Duration> {
    let mut placements = BTreeMap::<String, Placement>::new();
    while let Ok(first) = arrivals.recv() {
        thread::sleep(BURST);
        let burst =
            Vec::from_iter([first].into_iter().chain(arrivals.try_iter().take(QUEUE_LENGTH)));
        for (arrived, item) in &burst {
            if let Ok(Event::Frame(stream, frame, _)) = item {
                let offset_ns = arrived.as_nanos() as i128 - frame.at.as_nanos() as i128;
                let first = Placement { offset_ns, last_frame: Duration::ZERO };
                let placement = placements.entry(stream.name.clone()).or_insert(first);
                placement.offset_ns = placement.offset_ns.min(offset_ns);
            }
        }
        let mut events = Vec::new();
        let mut bad_rows = None;
        for (arrived, item) in burst {
            match item {
                Ok(event) => events.push(place(event, &mut placements)),
                Err(problem) => bad_rows.get_or_insert((arrived, 0, problem)).1 += 1,
            }
        }
        if let Some((at, count, problem)) = bad_rows {
            let problem = problem.split(';').next().unwrap_or_default();
            let reason = format!("PresentMon wrote a row that cannot be read: {problem}");
            // Its stream is not known, but it is none that the app sends itself.
            let losses = placements.keys().map(|name| Loss::in_stream(at, count, &reason, name));
            events.extend(losses.map(Event::Loss));
        }
        sink.events(events);
    }
    placements.into_iter().map(|(name, placement)| (name, placement.last_frame)).collect()
}

fn place(mut event: Event, placements: &mut BTreeMap<String, Placement>) -> Event {
    if let Event::Frame(stream, frame, _) = &mut event
        && let Some(placement) = placements.get_mut(&stream.name)
    {
        let at_ns = (frame.at.as_nanos() as i128 + placement.offset_ns).max(0);
        frame.at = Duration::from_nanos_u128(at_ns as u128).max(placement.last_frame);
        placement.last_frame = frame.at;
    }
    event
}
