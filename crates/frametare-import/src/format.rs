//! Tells the kind of a log from its start.

use frametare_android::DumpEvents;

use crate::{
    ImportError, mangohud, presentmon,
    table::{self, Columns, Layout},
};

pub(crate) enum Format {
    PresentMon(Layout),
    MangoHud(Layout),
    AndroidDump,
}

impl Format {
    pub fn of(start: &str) -> Result<Self, ImportError> {
        let is_header =
            |columns: &Columns| mangohud::is_header(columns) || presentmon::is_header(columns);
        match Layout::find(start, is_header) {
            Some(layout) if mangohud::is_header(&layout.columns) => Ok(Self::MangoHud(layout)),
            Some(layout) => Ok(Self::PresentMon(layout)),
            None if DumpEvents::is_dump(start) => Ok(Self::AndroidDump),
            None => Err(ImportError::NotALog(what_it_is_instead(start.trim_start()))),
        }
    }

    /// What the log says of its making.
    pub fn details(&self) -> Vec<(String, String)> {
        match self {
            Self::PresentMon(layout) => presentmon::details(layout),
            Self::MangoHud(layout) => mangohud::details(layout),
            Self::AndroidDump => Vec::new(),
        }
    }
}

fn what_it_is_instead(start: &str) -> &'static str {
    match start {
        "" => "it is empty",
        _ if start.starts_with('{') => "it is JSON; from CapFrameX, export the capture as CSV",
        _ if start.to_lowercase().contains("0.1% min fps") => {
            "it is a MangoHud summary, which has no frames; give the log beside it"
        }
        _ if start.starts_with("PK") => {
            "it is an archive or a workbook; unpack it, or save it as CSV"
        }
        _ if table::is_too_wide(start) => "it has over 512 columns; remove some",
        _ => "no header row with a frame-time column was found",
    }
}
