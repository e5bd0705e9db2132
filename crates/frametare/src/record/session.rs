//! The recorder's loop: records in, through the pipeline, into the file.

use std::{
    fmt,
    process::{self, ExitStatus},
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
        mpsc::Receiver,
    },
    time::Duration,
};

use frametare_core::{
    Entry, Metric, Pipeline, PublishInterval, Record, Sample, Unit, metric::RECORDER_BYTES_WRITTEN,
};
use frametare_link::clock::Clock;
use frametare_report::format;
use frametare_store::{StoreError, Writer};

use super::progress::Progress;

/// With the 200 ms that an app may hold a record, a crash loses less than a second.
const COMMIT_EVERY: Duration = Duration::from_millis(500);
/// The most that an entry adds to the file, but for the rare one with a long name.
const ENTRY_BYTES: u64 = 48;

pub enum Event {
    Records(Vec<Record>),
    Say(String),
    Ended(End),
    /// The apps have sent all that they had.
    Drained,
}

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
    inbox: Receiver<Event>,
    progress: Progress,
    /// Nothing after this is recorded.
    ends_at: Duration,
    uncommitted_entries: u64,
    bytes_written: Arc<Metric>,
}

impl Session {
    pub fn new(
        writer: Writer,
        interval: PublishInterval,
        clock: Clock,
        inbox: Receiver<Event>,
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
            bytes_written,
        }
    }

    pub fn record_until_end(&mut self, limits: &Limits) -> Result<End, StoreError> {
        self.ends_at = limits.duration.unwrap_or(Duration::MAX);
        self.note_size(Duration::ZERO)?;
        let mut commit_at = COMMIT_EVERY;
        let end = loop {
            let event = self
                .inbox
                .recv_timeout(commit_at.min(self.ends_at).saturating_sub(self.clock.now()));
            // Ctrl-C reaches the command too, and its death is then no failure.
            let interrupted = limits.interrupted.load(Ordering::SeqCst);
            let ended = event.ok().map(|event| self.handle(event)).transpose()?.flatten();
            let now = self.clock.now();
            match ended {
                _ if interrupted => break End::Interrupted,
                Some(end) => break end,
                None if now >= self.ends_at => break End::Duration,
                None => {}
            }
            if now >= commit_at
                || self.writer.size_bytes() + self.uncommitted_entries * ENTRY_BYTES
                    >= limits.size_bytes
            {
                self.commit(now)?;
                if self.writer.size_bytes() >= limits.size_bytes {
                    break End::SizeBudget(limits.size_bytes);
                }
                commit_at = now
                    - Duration::from_nanos_u128(now.as_nanos() % COMMIT_EVERY.as_nanos())
                    + COMMIT_EVERY;
            }
        };
        self.ends_at = self.ends_at.min(self.clock.now());
        Ok(end)
    }

    /// Takes in what is still on its way from before the end, until [`Event::Drained`], and seals.
    pub fn finish(mut self, end: &End) -> Result<(), StoreError> {
        while let Ok(event) = self.inbox.recv() {
            match event {
                Event::Drained => break,
                Event::Records(_) if matches!(end, End::SizeBudget(_)) => {}
                Event::Records(mut records) => {
                    // A Ctrl-C that ends the app abruptly is no news.
                    records.retain(|record| {
                        !matches!(
                            (record, end),
                            (Record::Note(_), End::Interrupted | End::Duration)
                        )
                    });
                    self.handle(Event::Records(records))?;
                }
                Event::Say(_) | Event::Ended(_) => {}
            }
        }
        let ends_at = self.ends_at;
        self.feed(|pipeline, mut keep| pipeline.advance(ends_at, &mut keep))?;
        self.writer.set_detail("end", &end.to_string())?;
        self.writer.seal(ends_at).map(drop)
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
                self.feed(|pipeline, mut keep| {
                    records.into_iter().for_each(|record| pipeline.push(record, &mut keep))
                })?;
            }
            Event::Say(message) => self.progress.say(&message),
            Event::Ended(end) => return Ok(Some(end)),
            Event::Drained => {}
        }
        Ok(None)
    }

    fn commit(&mut self, now: Duration) -> Result<(), StoreError> {
        self.feed(|pipeline, mut keep| pipeline.advance(now, &mut keep))?;
        self.note_size(now)?;
        self.writer.commit(now)?;
        self.uncommitted_entries = 0;
        self.progress.show(now);
        Ok(())
    }

    fn note_size(&mut self, now: Duration) -> Result<(), StoreError> {
        let sample = Sample::polled(
            now,
            process::id(),
            now.as_nanos() as i64,
            self.writer.size_bytes() as f64,
        );
        self.handle(Event::Records(vec![Record::Sample(self.bytes_written.clone(), sample)]))
            .map(drop)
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
