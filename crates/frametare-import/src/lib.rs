//! Reads other tools' frame logs as records: PresentMon in every dialect, OCAT, CapFrameX, MangoHud, and Android's dumps.
//!
//! The kind of log is told from its content, and a log that a spreadsheet or PowerShell has saved
//! again reads as the original does. `docs/logs.md` says how.
//!
//! ```
//! let log = "Application,MsBetweenPresents\ngame.exe,16.5\ngame.exe,17.5\n";
//! let recording = frametare_import::Log::read(log.as_bytes(), None)?.into_recording();
//! assert_eq!(recording.streams[0].frames.len(), 2);
//! # Ok::<(), frametare_import::ImportError>(())
//! ```

mod error;
mod mangohud;
mod number;
mod presentmon;
mod table;
mod text;

use std::{collections::BTreeMap, fs::File, io::Read, path::Path, time::Duration};

pub use error::ImportError;
use frametare_android::Dump;
use frametare_core::{
    Entry, Info, Note, Origin, Pipeline, PublishInterval, Record, Recording, State,
};

use crate::table::{Columns, Table};

/// The largest log that is read.
pub const MAX_LOG_BYTES: u64 = 1 << 30;

/// A log that has been read.
pub struct Log {
    /// What it is a log of.
    pub info: Info,
    /// How long it lasts.
    pub duration: Duration,
    records: Vec<Record>,
}

impl Log {
    /// Reads a file, as [`Log::read`] does. One that is too large is refused unread.
    pub fn open(path: &Path, process: Option<&str>) -> Result<Self, ImportError> {
        let file = File::open(path)?;
        if file.metadata()?.len() > MAX_LOG_BYTES {
            return Err(ImportError::TooLarge);
        }
        Self::read(file, process)
    }

    /// Reads a log. With `process`, only the programs of that name are kept.
    pub fn read(mut input: impl Read, process: Option<&str>) -> Result<Self, ImportError> {
        // The start tells whether it is a log at all, before a huge file of something else is loaded.
        let mut bytes = Vec::new();
        input.by_ref().take(table::HEADER_WITHIN_BYTES).read_to_end(&mut bytes)?;
        let start = text::decode(&bytes);
        let is_dump = match open_table(&start) {
            Ok(_) => false,
            Err(_) if Dump::is_one(&start) => true,
            Err(error) => return Err(error),
        };
        input.take(MAX_LOG_BYTES + 1 - bytes.len() as u64).read_to_end(&mut bytes)?;
        if bytes.len() as u64 > MAX_LOG_BYTES {
            return Err(ImportError::TooLarge);
        }

        let text = text::decode(&bytes);
        let mut log = Self {
            info: Info {
                origin: Origin::Import,
                interval: PublishInterval::default(),
                details: BTreeMap::new(),
            },
            duration: Duration::ZERO,
            records: Vec::new(),
        };
        if is_dump {
            if process.is_some() {
                return Err(ImportError::NoProcessNames);
            }
            let Dump { format, duration, records } =
                Dump::read(&text).map_err(ImportError::EmptyDump)?;
            log.set_detail("log_format", format);
            return Ok(Self { duration, records, ..log });
        }
        if let Some(line) = table::long_line(&text) {
            return Err(ImportError::LongLine(line));
        }
        let mut table = open_table(&text)?;
        if mangohud::is_header(&table.columns) {
            if process.is_some() {
                return Err(ImportError::NoProcessNames);
            }
            mangohud::read(&mut table, &mut log)?;
        } else {
            presentmon::read(&mut table, process, &mut log)?;
        }
        if log.records.is_empty() {
            return Err(ImportError::NoFrames);
        }
        table.warnings().for_each(|warning| log.warn(warning));
        Ok(log)
    }

    /// Runs it through the publisher, as a live source's records are.
    pub fn replay(self, mut keep: impl FnMut(Entry)) {
        let mut pipeline = Pipeline::new(self.info.interval);
        self.records.into_iter().for_each(|record| pipeline.push(record, &mut keep));
        pipeline.advance(self.duration, &mut keep);
    }

    /// The same, straight into a recording.
    pub fn into_recording(self) -> Recording {
        let mut recording = Recording::new(self.info.clone(), State::Log, self.duration);
        self.replay(|entry| _ = recording.keep(entry));
        recording
    }

    fn warn(&mut self, text: String) {
        self.records.push(Record::Note(Note { at: self.duration, text }));
    }

    fn set_detail(&mut self, name: &str, value: &str) {
        if !value.is_empty() {
            self.info.details.insert(name.into(), value.into());
        }
    }
}

fn open_table(text: &str) -> Result<Table<'_>, ImportError> {
    let is_header =
        |columns: &Columns| mangohud::is_header(columns) || presentmon::is_header(columns);
    Table::find(text, is_header).ok_or_else(|| match text.trim_start() {
        "" => ImportError::NotALog("it is empty"),
        json if json.starts_with('{') => {
            ImportError::NotALog("it is JSON; from CapFrameX, export the capture as CSV")
        }
        text if text.to_lowercase().contains("0.1% min fps") => ImportError::NotALog(
            "it is a MangoHud summary, which has no frames; give the log beside it",
        ),
        text if text.starts_with("PK") => {
            ImportError::NotALog("it is an archive or a workbook; unpack it, or save it as CSV")
        }
        text if table::is_too_wide(text) => {
            ImportError::NotALog("it has over 512 columns; remove some")
        }
        _ => ImportError::NotALog("no header row with a frame-time column was found"),
    })
}
