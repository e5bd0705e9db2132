//! The recorder's loop: records in, through the pipeline, into the file.

use std::{
    fmt,
    process::ExitStatus,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering},
    },
    thread,
    time::Duration,
};

use frametare_core::{Dropped, Entry, Note, Pipeline, PublishInterval, Record, Unit};
use frametare_link::clock::Clock;
use frametare_report::format;
use frametare_store::{StoreError, Writer};

use super::{
    events::{Event, Inbox},
    progress::Progress,
    signals::Signals,
};
use crate::output;

/// With the 250 ms that a GPUI app may hold a frame, a crash loses less than a second.
const COMMIT_EVERY: Duration = Duration::from_millis(740);
/// The most that a plain entry adds to the file, but for the rare one with a long name.
const ENTRY_BYTES: u64 = 48;

/// Why a recording ended.
pub enum End {
    Duration,
    Interrupted { by_ctrl_c: bool },
    SizeBudget(u64),
    CommandExited(ExitStatus),
    ProcessExited,
    SourceFailed(String),
}

impl End {
    pub fn is_exit(&self) -> bool {
        matches!(self, Self::CommandExited(_) | Self::ProcessExited)
    }
}

impl fmt::Display for End {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Duration => write!(out, "its time was up"),
            Self::Interrupted { .. } => write!(out, "it was interrupted"),
            Self::SizeBudget(bytes) => write!(
                out,
                "the file reached its size budget of {}",
                format::value(*bytes as f64, Unit::Bytes)
            ),
            Self::CommandExited(status) if status.success() => write!(out, "the command exited"),
            Self::CommandExited(status) => write!(out, "the command failed ({status})"),
            Self::ProcessExited => write!(out, "the process exited"),
            Self::SourceFailed(reason) => write!(out, "{reason}"),
        }
    }
}

pub struct Limits {
    pub duration: Option<Duration>,
    pub size_bytes: u64,
    pub signals: Signals,
}

pub struct Session {
    writer: Writer,
    pipeline: Pipeline,
    limits: Limits,
    clock: Clock,
    inbox: Inbox,
    progress: Progress,
    /// For the sampler to read.
    file_bytes: Arc<AtomicU64>,
    /// Nothing after this is recorded.
    ends_at: Duration,
    committed: Duration,
    is_held_by_reader: bool,
    /// An estimate of what the next commit adds to the file.
    uncommitted_bytes: u64,
    /// Records from before the end for which the budget had no room.
    unstored: u64,
}

impl Session {
    pub fn new(
        writer: Writer,
        interval: PublishInterval,
        limits: Limits,
        clock: Clock,
        inbox: Inbox,
        progress: Progress,
        file_bytes: Arc<AtomicU64>,
    ) -> Self {
        Self {
            writer,
            pipeline: Pipeline::new(interval),
            ends_at: limits.duration.unwrap_or(Duration::MAX),
            limits,
            clock,
            inbox,
            progress,
            file_bytes,
            committed: Duration::ZERO,
            is_held_by_reader: false,
            uncommitted_bytes: 0,
            unstored: 0,
        }
    }

    /// Records and seals. At the end it calls `drain`, which must lead to an [`Event::Drained`].
    /// An error comes with how much of the recording is safe.
    ///
    /// `first` does not go through the queue: a source may have filled that already, and only this
    /// thread empties it.
    pub fn run(
        mut self,
        first: Vec<Record>,
        drain: impl FnOnce(&End),
    ) -> Result<End, (StoreError, Duration)> {
        let recorded = (self.handle(Event::Records(first)).and_then(|_| self.record_until_end()))
            .inspect(drain)
            .and_then(|end| self.finish(&end).map(|()| end));
        let end = recorded.map_err(|error| (error, self.committed))?;
        self.writer.seal(self.ends_at).map_err(|error| (error, self.committed))?;
        Ok(end)
    }

    fn record_until_end(&mut self) -> Result<End, StoreError> {
        let mut commit_at = COMMIT_EVERY;
        let end = loop {
            let wake_at = commit_at.min(self.ends_at).min(self.progress.wake_at());
            let mut ended = None;
            for event in self.inbox.take(wake_at.saturating_sub(self.clock.now())) {
                ended = ended.or(self.handle(event)?);
            }
            let now = self.clock.now();
            // Ctrl-C reaches the command too, and its death is then no failure.
            let interrupted =
                self.limits.signals.take().map(|by_ctrl_c| End::Interrupted { by_ctrl_c });
            if let Some(end) =
                interrupted.or(ended).or((now >= self.ends_at).then_some(End::Duration))
            {
                break end;
            }
            if now >= commit_at {
                self.commit(now)?;
                commit_at = now + COMMIT_EVERY;
            }
            if self.is_full() {
                break End::SizeBudget(self.limits.size_bytes);
            }
            if self.progress.is_due(now) {
                self.advance(now)?;
                self.progress.show(now);
            }
        };
        self.ends_at = self.ends_at.min(self.clock.now());
        Ok(end)
    }

    /// Takes in what is still on its way from before the end, and commits it.
    fn finish(&mut self, end: &End) -> Result<(), StoreError> {
        'drain: loop {
            for event in self.inbox.take(COMMIT_EVERY) {
                match event {
                    Event::Drained => break 'drain,
                    Event::Records(mut records) => {
                        // A Ctrl-C that ends the app abruptly is no news.
                        records.retain(|record| {
                            !matches!((record, end), (Record::Note(note), End::Interrupted { .. }) if note.text.contains(Note::ENDED_ABRUPTLY))
                        });
                        self.handle(Event::Records(records))?;
                    }
                    Event::FramesFrom(_) => _ = self.handle(event)?,
                    Event::Say(_) | Event::Ended(_) => {}
                }
            }
        }
        self.feed(|pipeline, mut keep| pipeline.finish(&mut keep))?;
        if self.unstored > 0 {
            let reason = "the file had reached its size budget".into();
            self.writer.write(&Entry::Dropped(Dropped {
                at: self.ends_at,
                count: self.unstored,
                reason,
            }))?;
        }
        self.writer.set_detail("end", &end.to_string())?;
        self.commit(self.ends_at)?;
        // Giving up would lose all since the reader came, so only the user may decide that.
        if self.is_held_by_reader {
            output::say("waiting for the other program to let go of the file; Ctrl-C gives up");
        }
        while self.is_held_by_reader {
            if self.limits.signals.take().is_some() {
                return Err(StoreError::Locked);
            }
            thread::sleep(Duration::from_millis(100));
            self.commit(self.ends_at)?;
        }
        Ok(())
    }

    fn is_full(&self) -> bool {
        self.writer.size_bytes() >= self.limits.size_bytes
    }

    fn handle(&mut self, event: Event) -> Result<Option<End>, StoreError> {
        match event {
            Event::Records(mut records) => {
                records.retain(|record| match record {
                    Record::Sample(_, sample) => sample.arrived < self.ends_at,
                    Record::Frame(_, frame) => frame.at <= self.ends_at,
                    Record::Marker(marker) => marker.at <= self.ends_at,
                    Record::Census(census) => census.at <= self.ends_at,
                    Record::Raw(event) => event.arrived < self.ends_at,
                    Record::Breakdown(_, frame) => frame.at <= self.ends_at,
                    Record::Stall(stall) => stall.at <= self.ends_at,
                    Record::StallWatch(_)
                    | Record::Expect(_)
                    | Record::Dropped(_)
                    | Record::Note(_) => true,
                });
                if self.is_full() {
                    self.unstored += records.len() as u64;
                    return Ok(None);
                }
                self.feed(|pipeline, mut keep| {
                    records.into_iter().for_each(|record| pipeline.push(record, &mut keep))
                })?;
                // A flood must not run far past the budget before a commit shows the size.
                if self.writer.size_bytes() + self.uncommitted_bytes >= self.limits.size_bytes {
                    self.commit(self.pipeline.now())?;
                }
            }
            Event::FramesFrom(sources) => {
                self.progress.say(&format!("frames from {sources}"));
                self.writer.set_detail("frames_from", &sources)?;
            }
            Event::Say(message) => self.progress.say(&message),
            Event::Ended(end) => return Ok(Some(end)),
            Event::Drained => {}
        }
        Ok(None)
    }

    fn commit(&mut self, now: Duration) -> Result<(), StoreError> {
        self.advance(now)?;
        self.is_held_by_reader = !self.writer.commit(now)?;
        if !self.is_held_by_reader {
            self.committed = now;
        } else if (2 * COMMIT_EVERY..3 * COMMIT_EVERY).contains(&now.saturating_sub(self.committed))
            && now < self.ends_at
        {
            self.progress.say("warning: another program is holding the file, so nothing new is safe until it lets go");
        }
        self.uncommitted_bytes = 0;
        self.file_bytes.store(self.writer.size_bytes(), Ordering::Relaxed);
        Ok(())
    }

    fn advance(&mut self, now: Duration) -> Result<(), StoreError> {
        self.feed(|pipeline, mut keep| pipeline.advance(now, &mut keep))
    }

    /// Runs a step of the pipeline, and gives its entries to the file and to the progress display.
    fn feed(
        &mut self,
        step: impl FnOnce(&mut Pipeline, &mut dyn FnMut(Entry)),
    ) -> Result<(), StoreError> {
        let mut written = Ok(());
        step(&mut self.pipeline, &mut |entry| {
            if written.is_ok() {
                written = self.writer.write(&entry);
                self.uncommitted_bytes += match &entry {
                    Entry::Raw(event) => 2 * ENTRY_BYTES + event.fields.len() as u64,
                    Entry::Census(census) => ENTRY_BYTES * (1 + 3 * census.groups.len() as u64),
                    Entry::Breakdown(_, frame) => ENTRY_BYTES * (3 + frame.views.len() as u64),
                    _ => ENTRY_BYTES,
                };
                self.progress.take(entry);
            }
        });
        written
    }
}
