//! The recorder's loop: records in, through the pipeline, into the file.

use std::{
    fmt,
    process::{self, ExitStatus},
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use frametare_core::{
    Dropped, Entry, Metric, Pipeline, PublishInterval, Record, Sample, Unit,
    metric::RECORDER_BYTES_WRITTEN,
};
use frametare_link::clock::Clock;
use frametare_report::format;
use frametare_store::{StoreError, Writer};

use super::{
    events::{Event, Inbox},
    progress::Progress,
};

/// With the 200 ms that an app may hold a record, a crash loses less than a second.
const COMMIT_EVERY: Duration = Duration::from_millis(780);
/// The most that an entry adds to the file, but for the rare one with a long name.
const ENTRY_BYTES: u64 = 48;

/// Why a recording ended.
pub enum End {
    Duration,
    Interrupted,
    SizeBudget(u64),
    CommandExited(ExitStatus),
    ProcessExited,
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
            Self::Interrupted => write!(out, "it was interrupted"),
            Self::SizeBudget(bytes) => write!(
                out,
                "the file reached its size budget of {}",
                format::value(*bytes as f64, Unit::Bytes)
            ),
            Self::CommandExited(status) if status.success() => write!(out, "the command exited"),
            Self::CommandExited(status) => write!(out, "the command failed ({status})"),
            Self::ProcessExited => write!(out, "the process exited"),
        }
    }
}

pub struct Limits {
    pub duration: Option<Duration>,
    pub size_bytes: u64,
    pub interrupted: Arc<AtomicBool>,
}

pub struct Session {
    writer: Writer,
    pipeline: Pipeline,
    clock: Clock,
    inbox: Inbox,
    progress: Progress,
    /// Nothing after this is recorded.
    ends_at: Duration,
    uncommitted_entries: u64,
    size_budget_bytes: u64,
    /// Records from before the end for which the budget had no room.
    unstored: u64,
    bytes_written: Arc<Metric>,
}

impl Session {
    pub fn new(
        writer: Writer,
        interval: PublishInterval,
        clock: Clock,
        inbox: Inbox,
        progress: Progress,
    ) -> Self {
        let (pipeline, bytes_written) = (Pipeline::new(interval), RECORDER_BYTES_WRITTEN.into());
        Self {
            writer,
            pipeline,
            clock,
            inbox,
            progress,
            ends_at: Duration::MAX,
            uncommitted_entries: 0,
            unstored: 0,
            size_budget_bytes: u64::MAX,
            bytes_written,
        }
    }

    pub fn record_until_end(&mut self, limits: &Limits) -> Result<End, StoreError> {
        self.ends_at = limits.duration.unwrap_or(Duration::MAX);
        self.size_budget_bytes = limits.size_bytes;
        self.note_size(Duration::ZERO)?;
        let mut commit_at = COMMIT_EVERY;
        let end = loop {
            let wake_at = commit_at.min(self.ends_at).min(self.progress.wake_at());
            let mut ended = None;
            for event in self.inbox.take(wake_at.saturating_sub(self.clock.now())) {
                ended = ended.or(self.handle(event)?);
            }
            let now = self.clock.now();
            match ended {
                // Ctrl-C reaches the command too, and its death is then no failure.
                _ if limits.interrupted.load(Ordering::SeqCst) => break End::Interrupted,
                Some(end) => break end,
                None if now >= self.ends_at => break End::Duration,
                None => {}
            }
            if now >= commit_at {
                self.commit(now)?;
                commit_at = now + COMMIT_EVERY;
            }
            if self.is_full() {
                break End::SizeBudget(limits.size_bytes);
            }
            if self.progress.is_due(now) {
                self.advance(now)?;
                self.progress.show(now);
            }
        };
        self.ends_at = self.ends_at.min(self.clock.now());
        Ok(end)
    }

    /// Takes in what is still on its way from before the end, until [`Event::Drained`], and seals.
    pub fn finish(mut self, end: &End) -> Result<(), StoreError> {
        'drain: loop {
            for event in self.inbox.take(COMMIT_EVERY) {
                match event {
                    Event::Drained => break 'drain,
                    Event::Records(mut records) => {
                        // A Ctrl-C that ends the app abruptly is no news.
                        records.retain(|record| {
                            !matches!((record, end), (Record::Note(_), End::Interrupted))
                        });
                        self.handle(Event::Records(records))?;
                    }
                    Event::Say(_) | Event::Ended(_) => {}
                }
            }
        }
        if self.unstored > 0 {
            let reason = "the file had reached its size budget".into();
            self.writer.write(&Entry::Dropped(Dropped {
                at: self.ends_at,
                count: self.unstored,
                reason,
            }))?;
        }
        self.advance(self.ends_at)?;
        self.writer.set_detail("end", &end.to_string())?;
        self.writer.seal(self.ends_at).map(drop)
    }

    fn is_full(&self) -> bool {
        self.writer.size_bytes() >= self.size_budget_bytes
    }

    fn handle(&mut self, event: Event) -> Result<Option<End>, StoreError> {
        match event {
            Event::Records(mut records) => {
                records.retain(|record| match record {
                    Record::Sample(_, sample) => sample.arrived < self.ends_at,
                    Record::Frame(_, frame) => frame.at <= self.ends_at,
                    Record::Marker(marker) => marker.at <= self.ends_at,
                    Record::Expect(_) | Record::Dropped(_) | Record::Note(_) => true,
                });
                if self.is_full() {
                    self.unstored += records.len() as u64;
                    return Ok(None);
                }
                self.feed(|pipeline, mut keep| {
                    records.into_iter().for_each(|record| pipeline.push(record, &mut keep))
                })?;
                // A flood must not run far past the budget before a commit shows the size.
                if self.writer.size_bytes() + self.uncommitted_entries * ENTRY_BYTES
                    >= self.size_budget_bytes
                {
                    self.commit(self.pipeline.now())?;
                }
            }
            Event::Say(message) => self.progress.say(&message),
            Event::Ended(end) => return Ok(Some(end)),
            Event::Drained => {}
        }
        Ok(None)
    }

    fn commit(&mut self, now: Duration) -> Result<(), StoreError> {
        self.advance(now)?;
        self.note_size(now)?;
        self.writer.commit(now)?;
        self.uncommitted_entries = 0;
        Ok(())
    }

    fn advance(&mut self, now: Duration) -> Result<(), StoreError> {
        self.feed(|pipeline, mut keep| pipeline.advance(now, &mut keep))
    }

    fn note_size(&mut self, now: Duration) -> Result<(), StoreError> {
        let sample = Sample::polled(
            now,
            process::id(),
            now.as_nanos() as i64,
            self.writer.size_bytes() as f64,
        );
        let record = Record::Sample(self.bytes_written.clone(), sample);
        self.feed(|pipeline, mut keep| pipeline.push(record, &mut keep))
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
                self.uncommitted_entries += 1;
                self.progress.take(entry);
            }
        });
        written
    }
}
