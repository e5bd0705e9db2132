//! A source while it is being recorded.

use std::{
    collections::BTreeMap,
    ffi::OsString,
    ops::ControlFlow,
    sync::{
        Arc, OnceLock,
        atomic::{AtomicU64, Ordering},
        mpsc,
    },
    time::Duration,
};

use frametare_core::{Event, Marker, Origin};

use super::{
    clock::{Clock, Timeline},
    end::{End, StopFlag},
    error::SourceError,
    frame_sources::FrameSources,
};

/// How often a source that is opening looks for a request to stop.
const STOP_POLL: Duration = Duration::from_millis(100);

/// Something to tell the user, which the recording does not keep.
#[derive(Clone, Debug, PartialEq)]
pub enum Notice {
    /// Progress, which a quiet recorder does not show.
    Progress(String),
    /// Something that the user needs to know.
    Info(String),
    /// Something that may spoil the recording.
    Warning(String),
}

/// What a source sends to the recorder.
#[derive(Debug)]
pub enum Message {
    /// Events for the recording.
    Events(Vec<Event>),
    /// A marker, and who waits to hear that it is in the recording.
    Marker(Marker, mpsc::Sender<()>),
    /// A notice for the user.
    Notice(Notice),
    /// The events so far were held back, and are to be committed at once.
    Commit,
    /// The recording is to end.
    End(End),
}

/// Carries messages to the recorder, from any thread but the recorder's own.
///
/// A call blocks while the recorder's queue is full. After the recording has ended, it does nothing.
#[derive(Clone)]
pub struct Sink(Arc<dyn Fn(Message) + Send + Sync>);

impl Sink {
    /// A sink that gives its messages to `deliver`.
    pub fn new(deliver: impl Fn(Message) + Send + Sync + 'static) -> Self {
        Self(Arc::new(deliver))
    }

    /// Sends a message.
    pub fn send(&self, message: Message) {
        (self.0)(message);
    }

    /// Sends events.
    pub fn events(&self, events: Vec<Event>) {
        self.send(Message::Events(events));
    }
}

/// What the recorder lends a source while it opens.
pub struct Context<'a> {
    /// The recorder's clock.
    pub clock: Arc<dyn Clock>,
    /// Where the source's threads send their messages.
    pub sink: Sink,
    /// Shows a notice at once.
    pub notify: &'a mut dyn FnMut(Notice),
    pub(crate) stop: StopFlag,
}

impl Context<'_> {
    /// Waits for another thread's answer.
    /// Fails with [`SourceError::Interrupted`] if the recorder is asked to stop, or if the thread ends with no answer.
    pub fn receive<T>(&self, answers: &mpsc::Receiver<T>) -> Result<T, SourceError> {
        loop {
            match answers.recv_timeout(STOP_POLL) {
                Ok(answer) => return Ok(answer),
                Err(mpsc::RecvTimeoutError::Timeout) if self.stop.take().is_none() => {}
                Err(_) => return Err(SourceError::Interrupted),
            }
        }
    }
}

/// A source that is ready. The recording's file is made next.
pub struct Opened {
    /// The running source.
    pub capture: Box<dyn Capture>,
    /// What kind of evidence it gives. Only the main source's counts.
    pub origin: Origin,
    /// Details for the recording.
    pub details: BTreeMap<String, String>,
    /// Environment variables that a launched command must get.
    pub environment: Vec<(&'static str, OsString)>,
    /// The recording's time, from a main source that is already sending. Otherwise it starts after the file is made.
    pub timeline: Option<Timeline>,
    /// How long a device took to give its first sample.
    pub first_response: Option<Duration>,
    /// How long an event can take from when it happens until it is sent. The recorder commits often
    /// enough that, with this delay, a crash loses less than a second. The default is 250 ms, for
    /// which a GPUI app may hold a frame.
    pub max_delay: Duration,
    /// Whether it is flushed before the main source, which needs to know what it has seen.
    pub is_flushed_first: bool,
}

impl Opened {
    /// A source on this machine, with no details.
    pub fn new(capture: impl Capture + 'static) -> Self {
        Self {
            capture: Box::new(capture),
            origin: Origin::Desktop,
            details: BTreeMap::new(),
            environment: Vec::new(),
            timeline: None,
            first_response: None,
            max_delay: Duration::from_millis(250),
            is_flushed_first: false,
        }
    }
}

/// Takes one sample. Its key is given, and is the time in nanoseconds. The recorder calls it at each source interval, on its sampling thread.
pub type Poller = Box<dyn FnMut(i64) -> ControlFlow<End, Vec<Event>> + Send>;

/// Tells companions which processes are the recorded app's.
#[derive(Clone, Default)]
pub struct AppProcesses {
    contains: Arc<OnceLock<ContainsPid>>,
    foreign_cpu_ns: Arc<AtomicU64>,
    pub(crate) frame_sources: FrameSources,
}

type ContainsPid = Box<dyn Fn(u32) -> bool + Send + Sync>;

impl AppProcesses {
    /// The main source calls this before the app can draw.
    pub fn define(&self, contains: impl Fn(u32) -> bool + Send + Sync + 'static) {
        _ = self.contains.set(Box::new(contains));
    }

    /// Whether this process is, or was, the app's.
    pub fn contains(&self, pid: u32) -> bool {
        self.contains.get().is_some_and(|contains| contains(pid))
    }

    /// Notes CPU time that one of them spent for the recorder, as `frametare mark` does.
    pub(crate) fn add_foreign_cpu_time(&self, time: Duration) {
        self.foreign_cpu_ns.fetch_add(time.as_nanos() as u64, Ordering::Relaxed);
    }

    /// The time that was noted since the last call. The main source leaves it out of the app's.
    pub(crate) fn take_foreign_cpu_time(&self) -> Duration {
        Duration::from_nanos(self.foreign_cpu_ns.swap(0, Ordering::Relaxed))
    }
}

/// What the captures share as a recording starts. Companions start before the main source.
pub struct Start {
    /// The recording's time.
    pub timeline: Timeline,
    /// The environment variables of all sources, for a launched command.
    pub environment: Vec<(&'static str, OsString)>,
    /// The app's processes.
    pub app: AppProcesses,
    /// Events that a capture adds here go into the recording first.
    pub first_events: Vec<Event>,
    /// A capture that is sampled adds its poller here.
    pub pollers: Vec<Poller>,
}

/// A running source. The recorder calls its methods in this order, and always calls `close`.
pub trait Capture: Send {
    /// The file exists, and time has started.
    /// Fails if the source cannot start. The file is then removed.
    fn start(&mut self, _start: &mut Start) -> Result<(), SourceError> {
        Ok(())
    }

    /// Sees an event that a source has sent.
    fn observe(&mut self, _event: &Event) {}

    /// Sends the last events from before `end`. It runs on a thread of its own, as a rule for the main source first.
    /// Fails, with a few words, if the source did not do what it was asked to. The recording is still sealed.
    fn flush(&mut self, _end: &End) -> Result<(), String> {
        Ok(())
    }

    /// Stops what it started, and joins its threads. `end` is `None` if the recording could not go on.
    fn close(&mut self, _end: Option<&End>, _notify: &mut dyn FnMut(Notice)) {}
}
