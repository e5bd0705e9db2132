//! A whole log in memory, as the closed types `Entry` and `Recording`.

use std::{io::Read, path::Path, time::Duration};

use frametare_core::{
    Entry, Event, Info, Pipeline, Record, Recording, RowReader, ScanError, State,
};

use crate::{ImportError, LogFile};

/// A log that has been read into memory, at about 200 bytes a frame. [`LogFile`] reads one of any length.
pub struct Log {
    /// What it is a log of.
    pub info: Info,
    /// How long it lasts.
    pub duration: Duration,
    records: Vec<Record>,
}

impl Log {
    /// Reads a file, as [`Log::read`] does. One that is too large is refused unread.
    ///
    /// # Errors
    /// If it is no log, has a bad row, is too large, or cannot be read.
    pub fn open(path: &Path, process: Option<&str>) -> Result<Self, ImportError> {
        Self::load(LogFile::open(path, process)?)
    }

    /// Reads a log. With `process`, only the programs of that name are kept.
    ///
    /// # Errors
    /// If it is no log, has a bad row, is too large, or cannot be read.
    pub fn read(input: impl Read, process: Option<&str>) -> Result<Self, ImportError> {
        Self::load(LogFile::buffering(input, usize::MAX, process)?)
    }

    fn load(mut file: LogFile) -> Result<Self, ImportError> {
        let mut info = file.outline().info.clone();
        let mut records = Vec::new();
        let read = file.read_events(&mut |event| {
            match event {
                Event::Detail(name, value) => _ = info.details.insert(name, value),
                other => records.extend(other.into_record()),
            }
            Ok(())
        });
        match read {
            Ok(duration) => Ok(Self { info, duration, records }),
            Err(ScanError::Unreadable(cause)) => Err(cause
                .downcast()
                .map_or_else(|other| std::io::Error::other(other).into(), |own| *own)),
            Err(stopped) => Err(std::io::Error::other(stopped).into()),
        }
    }

    /// Runs the log through a pipeline, as a live source's records are, and gives each entry to `keep`.
    pub fn replay(self, mut keep: impl FnMut(Entry)) {
        let mut pipeline = Pipeline::new(self.info.interval);
        self.records.into_iter().for_each(|record| pipeline.push(record, &mut keep));
        pipeline.advance(self.duration, &mut keep);
    }

    /// Replays the log into a recording.
    pub fn into_recording(self) -> Recording {
        let mut recording = Recording::new(self.info.clone(), State::Log, self.duration);
        self.replay(|entry| _ = recording.keep(entry));
        recording
    }
}
