//! Opens the sources, runs a session, and closes them.

use std::{
    fs,
    path::Path,
    sync::{
        Arc, OnceLock,
        atomic::{AtomicU64, Ordering::Relaxed},
        mpsc,
    },
};

use frametare_core::{Event, Marker, SourceInterval};
use frametare_store::{StoreError, Writer};

use crate::{
    captures::{self, Captures},
    details,
    error::RecordError,
    inbox::{self, Inbox, Waker},
    marks::{MarkListener, MarkServer, RECORDING_VARIABLE},
    observer::Observer,
    qualify::{self, Qualified},
    sampler::{self, Sampler},
    session::{Session, SessionParts},
    source::{
        Clock, Context, End, Message, Notice, Request, Role, Sink, Source, SourceError, Start,
        StopFlag, StopKind, Timeline,
    },
    sources::{self, Launched, Lifetime},
    storage::Storage,
};

/// Makes one recording.
pub struct Recorder {
    clock: Arc<dyn Clock>,
    sources: Vec<Arc<dyn Source>>,
    controller: Controller,
    // Dropped in this order: a thread that waits for room in the inbox cannot be joined.
    inbox: Option<Inbox>,
    marks: Option<MarkServer>,
    /// Drives a phone. It is not measured, and the recording ends with it.
    script: Option<Launched>,
    sampler: Option<Sampler>,
    captures: Captures,
}

/// Reaches a recorder from other threads.
#[derive(Clone)]
pub struct Controller {
    sink: Sink,
    stop: StopFlag,
    waker: Waker,
    timeline: Arc<OnceLock<Timeline>>,
    unnamed_markers: Arc<AtomicU64>,
}

impl Controller {
    /// Asks the recorder to seal the file, stop a launched command, and return.
    pub fn stop(&self, kind: StopKind) {
        self.stop.request(kind);
        self.waker.wake();
    }

    /// Ends the recording as planned, with [`End::ScriptEnded`], and stops a launched command.
    ///
    /// It blocks while the recorder's queue is full, so do not call it from an [`Observer`].
    pub fn end_with_script(&self) {
        self.sink.send(Message::End(End::ScriptEnded));
    }

    /// Has the recorder ask its [`Observer`] for the time of the next tick again.
    pub fn wake(&self) {
        self.waker.wake();
    }

    /// The flag behind [`Controller::stop`], for a signal handler. The recorder looks at it at least once a second.
    pub fn stop_flag(&self) -> &StopFlag {
        &self.stop
    }

    /// Sets a marker now. Before the recording starts and after it ends, this does nothing.
    ///
    /// It blocks while the recorder's queue is full, so do not call it from an [`Observer`].
    pub fn mark(&self, name: &str) {
        if let Some(timeline) = self.timeline.get() {
            self.sink.events(vec![Event::Marker(Marker { at: timeline.now(), name: name.into() })]);
        }
    }

    /// As [`Controller::mark`], but it waits for the recorder. Returns whether the marker is in the recording.
    pub fn mark_and_wait(&self, name: &str) -> bool {
        let Some(timeline) = self.timeline.get() else { return false };
        let (stored, answer) = mpsc::channel();
        self.sink.send(Message::Marker(Marker { at: timeline.now(), name: name.into() }, stored));
        answer.recv().is_ok()
    }

    /// `marker 1`, and at each call the next number.
    pub fn next_marker_name(&self) -> String {
        format!("marker {}", self.unnamed_markers.fetch_add(1, Relaxed) + 1)
    }
}

impl Recorder {
    /// A recorder with [the built-in sources](sources::built_in).
    pub fn new(clock: impl Clock + 'static) -> Self {
        Self::with_sources(Arc::new(clock), sources::built_in())
    }

    /// A recorder with these sources and no others.
    pub fn with_sources(clock: Arc<dyn Clock>, sources: Vec<Arc<dyn Source>>) -> Self {
        let (sink, inbox) = inbox::channel();
        let controller = Controller {
            sink,
            stop: StopFlag::default(),
            waker: inbox.waker(),
            timeline: Arc::default(),
            unnamed_markers: Arc::default(),
        };
        Self {
            clock,
            sources,
            controller,
            inbox: Some(inbox),
            marks: None,
            script: None,
            sampler: None,
            captures: Captures::default(),
        }
    }

    /// A handle with which other threads can stop the recording, or set markers in it.
    pub fn controller(&self) -> Controller {
        self.controller.clone()
    }

    /// Records into a new file, and blocks until it is sealed. Returns why the recording ended.
    ///
    /// Its threads have been joined by then, with two exceptions. One waits for a command that was
    /// left running, and one that is blocked on a silent Android device ends at adb's timeout.
    /// A command or a source that fails later is no error: see [`End::is_failure`].
    pub fn record(
        self,
        request: &Request,
        path: &Path,
        observer: &mut dyn Observer,
    ) -> Result<End, RecordError> {
        self.run(request, path, true, observer)
    }

    /// As [`Recorder::record`], but it makes no file. To [`mark`](crate::mark), it goes by the path `name`.
    pub fn watch(
        self,
        request: &Request,
        name: &Path,
        observer: &mut dyn Observer,
    ) -> Result<End, RecordError> {
        self.run(request, name, false, observer)
    }

    fn run(
        mut self,
        request: &Request,
        path: &Path,
        has_file: bool,
        observer: &mut dyn Observer,
    ) -> Result<End, RecordError> {
        let recorded = self.record_and_seal(request, path, has_file, observer);
        self.close(recorded.as_ref().ok().map(|(end, _)| end.trigger()), observer);
        recorded.map(|(end, failures)| match failures.is_empty() {
            true => end,
            false => End::SourceFailed(format!("{end}, and {}", failures.join(", and "))),
        })
    }

    fn record_and_seal(
        &mut self,
        request: &Request,
        path: &Path,
        has_file: bool,
        observer: &mut dyn Observer,
    ) -> Result<(End, Vec<String>), RecordError> {
        let cannot_create = |cause| RecordError::Create { path: path.into(), cause };
        let chosen =
            captures::choose(&self.sources, request, &mut |notice| observer.on_notice(notice))?;
        // The file is made at a device's first sample, and this should not have to wait for that.
        if has_file && path.exists() {
            return Err(cannot_create(StoreError::Exists));
        }
        self.open(&chosen, request, observer)?;
        let has_script =
            chosen[0].description().role == Role::Device && !request.command.is_empty();
        let marks = listen_for_marks(request, path, observer);
        let mut info = self.captures.info(request);
        let mut details = details::machine_and_request(request, &*self.clock);
        if has_script {
            details.extend(sources::command_details("script", &request.command, request));
        }
        details.extend(info.details);
        if let Some(time) = self.captures.main().first_response {
            details.insert("first_response_ns".into(), time.as_nanos().to_string());
        }
        info.details = details;
        let writer = has_file.then(|| Writer::create(path, &info)).transpose();
        let writer = Storage(writer.map_err(cannot_create)?);
        observer.on_info(&info);

        let started = self.start(marks.as_ref()).and_then(|start| {
            let controller = self.controller();
            self.marks = marks.map(|marks| {
                marks.serve(move |name| controller.mark_and_wait(name), start.app.clone())
            });
            if has_script {
                // A server that the script leaves behind, such as adb's, is no reason to go on recording.
                let sink = self.controller.sink.clone();
                self.script = Some(Launched::start(&request.command, Lifetime::Own, &start, sink)?);
            }
            Ok(start)
        });
        let mut start = match started {
            Ok(start) => start,
            Err(error) => {
                if let Some(writer) = writer.0 {
                    drop(writer);
                    _ = fs::remove_file(path);
                }
                return Err(error.into());
            }
        };
        let file_bytes = Arc::new(AtomicU64::new(writer.size_bytes()));
        let poll_interval = sampler::poll_interval(&start, request);
        sampler::add_own_cost(&mut start, request, file_bytes.clone());
        self.spawn_sampler(&mut start, poll_interval);
        observer.on_start();
        let parts = SessionParts {
            writer,
            timeline: start.timeline,
            inbox: self.inbox.as_ref().expect("only `close` takes the inbox"),
            stop: &self.controller.stop,
            observer,
            captures: &mut self.captures.opened,
            file_bytes,
        };
        let recorded = Session::new(parts, request).run(start.first_events, path);
        observer.on_end();
        recorded
    }

    /// Tests a source for `request.duration`, or for 20 s, and keeps no file.
    pub fn qualify(
        mut self,
        request: &Request,
        observer: &mut dyn Observer,
    ) -> Result<Qualified, RecordError> {
        let chosen =
            captures::choose(&self.sources, request, &mut |notice| observer.on_notice(notice))?;
        self.open(&chosen, request, observer)?;
        let mut start = self.start(None)?;
        self.spawn_sampler(&mut start, request.sampling_interval());
        observer.on_start();
        let inbox = self.inbox.as_ref().expect("only `close` takes the inbox");
        let (captures, stop) = (&self.captures, &self.controller.stop);
        let qualified = qualify::run(&*chosen[0], captures, request, start, inbox, stop, observer);
        observer.on_end();
        self.close(Some(&End::Duration), observer);
        Ok(qualified?)
    }

    fn open(
        &mut self,
        chosen: &[Arc<dyn Source>],
        request: &Request,
        observer: &mut dyn Observer,
    ) -> Result<(), SourceError> {
        let Controller { sink, stop, .. } = self.controller.clone();
        let mut notify = |notice| observer.on_notice(notice);
        let mut context = Context { clock: self.clock.clone(), sink, stop, notify: &mut notify };
        for source in chosen {
            self.captures.opened.push(source.open(request, &mut context)?);
        }
        Ok(())
    }

    fn start(&mut self, marks: Option<&MarkListener>) -> Result<Start, SourceError> {
        let timeline = self.captures.main().timeline.clone();
        let timeline = timeline.unwrap_or_else(|| Timeline::starting_now(self.clock.clone()));
        _ = self.controller.timeline.set(timeline.clone());
        let of_sources = self.captures.opened.iter().flat_map(|opened| opened.environment.clone());
        let for_marks = marks.map(|marks| (RECORDING_VARIABLE, marks.path.clone().into()));
        let mut start = Start {
            timeline,
            environment: of_sources.chain(for_marks).collect(),
            app: Default::default(),
            first_events: Vec::new(),
            pollers: Vec::new(),
        };
        self.captures.start(&mut start)?;
        Ok(start)
    }

    fn spawn_sampler(&mut self, start: &mut Start, interval: SourceInterval) {
        self.sampler = (!start.pollers.is_empty()).then(|| {
            let pollers = std::mem::take(&mut start.pollers);
            let sink = self.controller.sink.clone();
            Sampler::spawn(pollers, interval, start.timeline.clone(), sink)
        });
    }

    fn close(&mut self, end: Option<&End>, observer: &mut dyn Observer) {
        self.inbox = None;
        self.marks = None;
        let notify = &mut |notice| observer.on_notice(notice);
        if let Some(script) = self.script.take() {
            // A script must not go on tapping on a phone that nobody records.
            if !matches!(end, Some(End::CommandExited(_))) {
                script.terminate(end == Some(&End::Interrupted(StopKind::CtrlC)), notify);
            }
            script.stop_watching();
        }
        self.sampler = None;
        self.captures.close(end, notify);
    }
}

fn listen_for_marks(
    request: &Request,
    path: &Path,
    observer: &mut dyn Observer,
) -> Option<MarkListener> {
    let warn = |error| {
        observer.on_notice(Notice::Warning(format!(
            "`frametare mark` cannot reach this recording: {error}"
        )))
    };
    request.accepts_marks.then(|| MarkListener::open(path))?.map_err(warn).ok()
}
