//! A log that is parsed anew for each scan, so that it is never in memory.

use std::{
    fs::File,
    io::{self, Cursor, Read},
    path::Path,
    time::Duration,
};

use frametare_core::{
    Info, Origin, Outline, Pipeline, PublishInterval, RowReader, ScanError, State, UntilError,
    Visitor, Wanted,
};

use crate::logs::{
    error::ImportError,
    format::OpenLog,
    grouped::GroupSizes,
    recognition,
    text::{Input, MAX_BYTES, START_BYTES, TextFile},
};

/// A log from a pipe goes to a temporary file once it is larger than this.
const MAX_BUFFERED_BYTES: usize = 16 << 20;

/// Another tool's log, open for reading. Errors in its rows show when it is scanned.
pub struct LogFile {
    log: OpenLog,
    outline: Outline,
    /// `None` until the first scan has ended.
    group_sizes: Option<GroupSizes>,
}

impl LogFile {
    /// Opens a file or a pipe. With `process`, only the programs of that name are kept.
    /// Fails if it is no log, is too large, or cannot be read.
    pub fn open(path: &Path, process: Option<&str>) -> Result<Self, ImportError> {
        let file = File::open(path)?;
        let metadata = file.metadata()?;
        match metadata.is_file() {
            true => Self::new(Box::new(file), metadata.len(), process),
            false => Self::from_reader(file, process),
        }
    }

    /// [`LogFile::open`], for input that can be read only once. A large log is copied to a temporary file.
    /// Fails if it is no log, is too large, or cannot be read.
    pub fn from_reader(mut input: impl Read, process: Option<&str>) -> Result<Self, ImportError> {
        // The start tells whether it is a log at all, before a huge stream of something else is copied.
        let mut start = Vec::new();
        input.by_ref().take(START_BYTES).read_to_end(&mut start)?;
        let max_bytes = if TextFile::is_gzip(&start) {
            MAX_BYTES
        } else {
            let (_, start_text) =
                TextFile::open(Box::new(Cursor::new(start.clone())), START_BYTES)?;
            recognition::recognise(&start_text)?.0.max_bytes
        };
        let mut copy = tempfile::spooled_tempfile(MAX_BUFFERED_BYTES);
        let size_bytes = io::copy(&mut (&start[..]).chain(input).take(max_bytes + 1), &mut copy)?;
        Self::new(Box::new(copy), size_bytes, process)
    }

    fn new(
        input: Box<dyn Input>,
        size_bytes: u64,
        process: Option<&str>,
    ) -> Result<Self, ImportError> {
        if size_bytes > MAX_BYTES {
            return Err(ImportError::TooLarge);
        }
        let (file, start) = TextFile::open(input, size_bytes)?;
        let encoding = ("log_encoding".into(), file.encoding.name().into());
        let log = recognition::open(file, &start, process)?;
        let details = log.details.iter().cloned().chain([encoding]).collect();
        let info = Info { origin: Origin::Import, interval: PublishInterval::default(), details };
        Ok(Self { log, outline: Outline::new(info, State::Log, Duration::MAX), group_sizes: None })
    }

    fn scan_first_time(&mut self, wanted: Wanted, visit: &mut Visitor) -> Result<(), ScanError> {
        let mut outline = self.outline.clone();
        let mut group_sizes = GroupSizes::default();
        outline.duration = read_rows(&mut self.log, &mut |row| {
            outline.keep(&row);
            group_sizes.count(&row);
            if wanted.includes(&row) { visit(row) } else { Ok(()) }
        })?;
        self.outline = outline;
        self.group_sizes = Some(group_sizes);
        Ok(())
    }
}

impl RowReader for LogFile {
    fn outline(&self) -> &Outline {
        &self.outline
    }

    fn scan(&mut self, wanted: Wanted, visit: &mut Visitor) -> Result<(), ScanError> {
        let Some(group_sizes) = &self.group_sizes else {
            if !wanted.contains(Wanted::GROUPED) {
                return self.scan_first_time(wanted, visit);
            }
            self.scan_first_time(Wanted::empty(), &mut |_| Ok(()))?;
            return self.scan(wanted, visit);
        };
        self.outline.declarations().try_for_each(&mut *visit)?;
        if wanted.contains(Wanted::OUTLINE) {
            self.outline.rows().try_for_each(&mut *visit)?;
        }
        group_sizes.scan(wanted, |visit| read_rows(&mut self.log, visit).map(drop), visit)
    }
}

/// Runs the log through a pipeline, as a live source's events are. Returns its duration.
fn read_rows(log: &mut OpenLog, visit: &mut Visitor) -> Result<Duration, ScanError> {
    let mut pipeline = Pipeline::new(PublishInterval::default());
    let duration = (log.read_events)(&mut |event| {
        let mut rows = UntilError::new(&mut *visit);
        pipeline.push(event, &mut |row| rows.push(row));
        rows.finish()
    })?;
    let mut rows = UntilError::new(visit);
    pipeline.close_slots(duration, &mut |row| rows.push(row));
    rows.finish().map(|()| duration)
}
