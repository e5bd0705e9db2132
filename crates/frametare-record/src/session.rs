//! The recorder's loop: events in, through the pipeline, into the file.

use std::{
    path::Path,
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicU64, Ordering},
        mpsc::Sender,
    },
    thread,
    time::Duration,
};

use frametare_core::{
    Event, Loss, Marker, NoteKind, Pipeline, ProcessEnd, RecordKinds, Row, UntilError,
};
use frametare_store::StoreError;

use crate::{
    error::RecordError,
    inbox::Inbox,
    observer::Observer,
    source::{Capture, End, Message, Notice, Opened, Request, StopFlag, Timeline},
    storage::Storage,
};

/// The most that a crash may lose: the time between commits, and a source's own delay.
const MAX_LOSS: Duration = Duration::from_millis(990);
const MIN_COMMIT_INTERVAL: Duration = Duration::from_millis(250);
/// The most that a plain row adds to the file, but for the rare one with a long name.
const ROW_BYTES: u64 = 48;
/// A source may deliver megabytes at once, and the size limit must stop within them.
const EVENTS_PER_SIZE_CHECK: usize = 64;

/// A recorder that wakes this long after the end was held up, and its other threads with it. They get as long again to report.
const MAX_LATENESS: Duration = Duration::from_millis(200);
/// Later crashes are stored, and get no warning of their own.
const MAX_CRASH_WARNINGS: usize = 20;

/// What a session works with.
pub(crate) struct SessionParts<'a> {
    pub writer: Storage,
    pub timeline: Timeline,
    pub inbox: &'a Inbox,
    pub stop: &'a StopFlag,
    pub observer: &'a mut dyn Observer,
    /// The main source's first.
    pub captures: &'a mut Vec<Opened>,
    /// For the sampler to read.
    pub file_bytes: Arc<AtomicU64>,
}

pub(crate) struct Session<'a> {
    parts: SessionParts<'a>,
    pipeline: Pipeline,
    commit_interval: Duration,
    max_size_bytes: u64,
    /// Nothing after this is recorded.
    ends_at: Duration,
    committed: Duration,
    is_held_by_reader: bool,
    /// An estimate of what the next commit adds to the file.
    uncommitted_bytes: u64,
    /// How many events from before the end did not fit under the size limit, and the time of the earliest.
    unstored_count: u64,
    unstored_since: Option<Duration>,
    /// The ends that are crashes, unless the recording turns out to have been stopped just then.
    bad_ends: Vec<ProcessEnd>,
}

impl<'a> Session<'a> {
    pub fn new(parts: SessionParts<'a>, request: &Request) -> Self {
        let max_delay =
            parts.captures.iter().map(|opened| opened.max_delay).max().unwrap_or_default();
        Self {
            parts,
            pipeline: Pipeline::new(request.interval),
            commit_interval: MAX_LOSS.saturating_sub(max_delay).max(MIN_COMMIT_INTERVAL),
            max_size_bytes: request.max_size_bytes,
            ends_at: request.duration.unwrap_or(Duration::MAX),
            committed: Duration::ZERO,
            is_held_by_reader: false,
            uncommitted_bytes: 0,
            unstored_count: 0,
            unstored_since: None,
            bad_ends: Vec::new(),
        }
    }

    /// Records and seals. Returns the end, and what each source that did not do its job has to say.
    ///
    /// `first_events` do not go through the queue: a source may have filled that already, and only
    /// this thread empties it.
    pub fn run(
        mut self,
        first_events: Vec<Event>,
        path: &Path,
    ) -> Result<(End, Vec<String>), RecordError> {
        let ended = self.store(first_events).and_then(|()| self.record_until_end());
        let finished = ended.and_then(|end| self.finish(end));
        let committed = self.committed;
        let sealed = finished.and_then(|end| self.parts.writer.seal(self.ends_at).map(|_| end));
        sealed.map_err(|cause| RecordError::Write { path: path.into(), cause, committed })
    }

    fn record_until_end(&mut self) -> Result<End, StoreError> {
        let mut commit_at = self.commit_interval;
        let mut stops_at = self.ends_at;
        let end = loop {
            let observer = &self.parts.observer;
            let tick_at =
                if observer.wakes_for_ticks() { observer.next_tick() } else { Duration::MAX };
            let mut ended = None;
            let deadline = if stops_at > self.ends_at {
                stops_at
            } else {
                commit_at.min(stops_at).min(tick_at)
            };
            for message in self.parts.inbox.take(&self.parts.timeline, deadline) {
                match message {
                    Message::Events(events) => self.store(events)?,
                    Message::Marker(marker, stored) => self.store_marker(marker, &stored)?,
                    Message::Notice(notice) => self.parts.observer.on_notice(notice),
                    Message::Commit => commit_at = Duration::ZERO,
                    Message::End(end) => ended = ended.or(Some(end)),
                }
            }
            let now = self.parts.timeline.now();
            if stops_at == self.ends_at && now.saturating_sub(stops_at) > MAX_LATENESS {
                stops_at = now + MAX_LATENESS;
            }
            // Ctrl-C reaches the command too, and its death is then no failure.
            let interrupted = self.parts.stop.take().map(End::Interrupted);
            if let Some(end) = interrupted.or(ended).or((now >= stops_at).then_some(End::Duration))
            {
                break end;
            }
            if now >= self.ends_at {
                continue;
            }
            if now >= commit_at {
                self.commit(now)?;
                commit_at = now + self.commit_interval;
            }
            if self.is_full() {
                break End::SizeLimit(self.max_size_bytes);
            }
            if now >= self.parts.observer.next_tick() {
                self.close_slots(now)?;
                self.parts.observer.on_tick(now);
            }
        };
        self.ends_at = self.ends_at.min(self.parts.timeline.now());
        Ok(end)
    }

    /// Stores what is still on its way from before the end, and commits it.
    fn finish(&mut self, end: End) -> Result<(End, Vec<String>), StoreError> {
        // The sources may take seconds, in which a crash should lose nothing.
        self.commit(self.pipeline.now())?;
        let mut failures = Vec::new();
        let mut order = Vec::from_iter(0..self.parts.captures.len());
        order.sort_by_key(|index| !self.parts.captures[*index].is_flushed_first);
        for index in order {
            let mut opened = self.parts.captures.remove(index);
            let flushed = self.flush(&mut *opened.capture, &end);
            self.parts.captures.insert(index, opened);
            failures.extend(flushed?.err());
        }
        let mut crashes = std::mem::take(&mut self.bad_ends);
        crashes.retain(|crash| crash.is_crash(Some(end.ending()), self.ends_at));
        self.store(
            crashes.iter().map(|crash| Event::warning(crash.at, crash.to_string())).collect(),
        )?;
        self.write(|pipeline, mut keep| pipeline.flush(&mut keep))?;
        let mut last_rows =
            vec![Row::Detail("end".into(), end.to_string()), Row::Ending(end.ending())];
        if self.unstored_count > 0 {
            let reason = "the file had reached its size budget";
            let loss = Loss::new(self.ends_at, self.unstored_count, reason, RecordKinds::all());
            last_rows.push(Row::Loss(Loss { since: self.unstored_since, ..loss }));
        }
        self.write(|_, keep| last_rows.into_iter().for_each(keep))?;
        self.commit_at_end()?;
        Ok(match crashes.first().filter(|_| !end.is_failure()) {
            Some(crash) => (End::Crashed(end.into(), crash.to_string()), failures),
            None => (end, failures),
        })
    }

    /// The capture flushes on another thread, while this one empties the queue.
    fn flush(
        &mut self,
        capture: &mut dyn Capture,
        end: &End,
    ) -> Result<Result<(), String>, StoreError> {
        let is_done = AtomicBool::new(false);
        let waker = self.parts.inbox.waker();
        thread::scope(|scope| {
            let flushing = scope.spawn(|| {
                let flushed = capture.flush(end);
                is_done.store(true, Ordering::SeqCst);
                waker.wake();
                flushed
            });
            // After a failed write it goes on taking, or the other thread could wait for room for ever.
            let mut stored = Ok(());
            let mut is_last = false;
            while !is_last {
                is_last = is_done.load(Ordering::SeqCst) || flushing.is_finished();
                let SessionParts { inbox, timeline, .. } = &self.parts;
                let messages = match is_last {
                    true => inbox.take_now(),
                    false => inbox.take(timeline, timeline.now() + self.commit_interval),
                };
                stored = stored.and_then(|()| self.store_last(messages, end));
            }
            let flushed = flushing.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
            stored.map(|()| flushed)
        })
    }

    fn store_last(&mut self, messages: Vec<Message>, end: &End) -> Result<(), StoreError> {
        let is_expected = |event: &Event| matches!((event, end), (Event::Note(note), End::Interrupted(_)) if note.kind == NoteKind::AbruptExit);
        let has_app_ended = matches!(end, End::CommandExited(_) | End::ProcessExited);
        for message in messages {
            if let Message::Marker(marker, stored) = message {
                self.store_marker(marker, &stored)?;
            } else if let Message::Events(mut events) = message {
                events.retain(|event| !is_expected(event));
                for event in events.iter_mut().filter(|_| has_app_ended) {
                    // The app did these before the recording ended, however late they were noticed.
                    match event {
                        Event::ProcessEnd(process) => process.at = process.at.min(self.ends_at),
                        Event::Sample(_, sample) if sample.taken <= self.ends_at => {
                            sample.arrived = sample.arrived.min(self.ends_at);
                        }
                        _ => {}
                    }
                }
                self.store(events)?;
            }
        }
        Ok(())
    }

    /// Giving up on a reader that holds the file would lose all since it came, so only the user may decide that.
    fn commit_at_end(&mut self) -> Result<(), StoreError> {
        self.commit(self.ends_at)?;
        if self.is_held_by_reader {
            let text = "waiting for the other program to let go of the file; Ctrl-C gives up";
            self.parts.observer.on_notice(Notice::Info(text.into()));
        }
        while self.is_held_by_reader {
            if self.parts.stop.take().is_some() {
                return Err(StoreError::Locked);
            }
            let timeline = &self.parts.timeline;
            timeline.park_until(timeline.now() + Duration::from_millis(100));
            self.commit(self.ends_at)?;
        }
        Ok(())
    }

    fn is_full(&self) -> bool {
        self.parts.writer.size_bytes() >= self.max_size_bytes
    }

    fn store_marker(&mut self, marker: Marker, stored: &Sender<()>) -> Result<(), StoreError> {
        let fits = marker.at <= self.ends_at && !self.is_full();
        self.store(vec![Event::Marker(marker)])?;
        if fits {
            _ = stored.send(());
        }
        Ok(())
    }

    fn store(&mut self, events: Vec<Event>) -> Result<(), StoreError> {
        let mut events = events.into_iter();
        while events.len() > 0 {
            self.store_part(events.by_ref().take(EVENTS_PER_SIZE_CHECK).collect())?;
        }
        Ok(())
    }

    fn store_part(&mut self, mut events: Vec<Event>) -> Result<(), StoreError> {
        events.retain(|event| event.measured_at() <= Some(self.ends_at));
        for Opened { capture, .. } in self.parts.captures.iter_mut() {
            events.iter().for_each(|event| capture.observe(event));
        }
        events.iter().for_each(|event| self.parts.observer.on_event(event));
        let bad_ends = events.iter().filter_map(|event| match event {
            Event::ProcessEnd(end) => Some(*end).filter(|end| end.is_crash(None, self.ends_at)),
            _ => None,
        });
        self.bad_ends.extend(bad_ends.take(MAX_CRASH_WARNINGS - self.bad_ends.len()));
        if self.is_full() {
            // Warnings and losses are few, and say what is wrong with the rest.
            for at in events.iter().filter_map(Event::measured_at) {
                self.unstored_count += 1;
                self.unstored_since = Some(self.unstored_since.map_or(at, |since| since.min(at)));
            }
            events.retain(|event| {
                matches!(
                    event,
                    Event::Note(..) | Event::Loss(..) | Event::Detail(..) | Event::ProcessEnd(_)
                )
            });
        }
        self.write(|pipeline, mut keep| {
            events.into_iter().for_each(|event| pipeline.push(event, &mut keep))
        })?;
        // A flood must not run far past the limit before a commit shows the size.
        if !self.is_full()
            && self.parts.writer.size_bytes() + self.uncommitted_bytes >= self.max_size_bytes
        {
            self.commit(self.pipeline.now())?;
        }
        Ok(())
    }

    fn commit(&mut self, now: Duration) -> Result<(), StoreError> {
        self.close_slots(now)?;
        self.is_held_by_reader = !self.parts.writer.commit(now)?;
        let held_for = now.saturating_sub(self.committed);
        if !self.is_held_by_reader {
            self.committed = now;
        } else if (2 * self.commit_interval..3 * self.commit_interval).contains(&held_for)
            && now < self.ends_at
        {
            let text =
                "another program is holding the file, so nothing new is safe until it lets go";
            self.parts.observer.on_notice(Notice::Warning(text.into()));
        }
        self.uncommitted_bytes = 0;
        self.parts.file_bytes.store(self.parts.writer.size_bytes(), Ordering::Relaxed);
        Ok(())
    }

    fn close_slots(&mut self, now: Duration) -> Result<(), StoreError> {
        self.write(|pipeline, mut keep| pipeline.close_slots(now, &mut keep))
    }

    /// Runs a step of the pipeline, and gives its rows to the file and to the observer.
    fn write(
        &mut self,
        step: impl FnOnce(&mut Pipeline, &mut dyn FnMut(Row)),
    ) -> Result<(), StoreError> {
        let mut rows = UntilError::new(|row| {
            self.parts.writer.write_row(&row)?;
            self.uncommitted_bytes += estimated_bytes(&row);
            self.parts.observer.on_row(row);
            Ok(())
        });
        step(&mut self.pipeline, &mut |row| rows.push(row));
        rows.finish()
    }
}

fn estimated_bytes(row: &Row) -> u64 {
    match row {
        Row::Raw(event) => 2 * ROW_BYTES + event.fields.len() as u64,
        Row::Census(census) => ROW_BYTES * (1 + 3 * census.groups.len() as u64),
        Row::Breakdown(_, frame) => ROW_BYTES * (3 + frame.views.len() as u64),
        Row::Stack(sample) => ROW_BYTES * (2 + 4 * sample.stack.len() as u64),
        Row::Profile(_) => ROW_BYTES / 4,
        Row::FrameZones(frame) => ROW_BYTES * (1 + frame.totals.len() as u64 / 4),
        Row::Frame(.., values) => ROW_BYTES * (1 + values.len() as u64),
        _ => ROW_BYTES,
    }
}
