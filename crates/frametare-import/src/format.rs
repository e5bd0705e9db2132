//! Tells the kind of a log from its start.

use frametare_android::DumpEvents;

use crate::{
    ImportError, fraps, mangohud, presentmon, refused,
    table::{self, Columns, Layout},
    unreal,
};

pub(crate) enum Format {
    PresentMon(Layout),
    MangoHud(Layout),
    Fraps(Layout),
    Unreal(Layout),
    Json,
    AndroidDump,
}

impl Format {
    pub fn of(start: &str) -> Result<Self, ImportError> {
        if is_json(start) {
            return Ok(Self::Json);
        }
        let tests =
            [mangohud::is_header, presentmon::is_header, fraps::is_header, unreal::is_header];
        let is_header = |columns: &Columns| tests.iter().any(|test| test(columns));
        let Some(layout) = Layout::find(start, is_header) else {
            return match DumpEvents::is_dump(start) {
                true => Ok(Self::AndroidDump),
                false => Err(why_not(start.trim_start())),
            };
        };
        let header = Vec::from_iter(layout.columns.names()).join(",");
        if let Some(error) = refused::by_header(&layout.preamble, &header) {
            return Err(error);
        }
        Ok(match &layout.columns {
            columns if unreal::is_header(columns) && !presentmon::is_header(columns) => {
                Self::Unreal(layout.growing())
            }
            columns if columns.len() > table::MAX_COLUMNS => {
                return Err(ImportError::NotALog("it has over 512 columns; remove some"));
            }
            columns if mangohud::is_header(columns) => Self::MangoHud(layout),
            columns if presentmon::is_header(columns) => Self::PresentMon(layout),
            _ => Self::Fraps(layout),
        })
    }
}

/// A title may start with a bracket too.
fn is_json(start: &str) -> bool {
    let mut signs = start.chars().filter(|it| !it.is_whitespace());
    matches!([signs.next(), signs.next()], [Some('{'), Some('"' | '}')] | [Some('['), Some('{')])
}

fn why_not(start: &str) -> ImportError {
    ImportError::NotALog(match start {
        "" => "it is empty",
        _ if start.to_lowercase().contains("0.1% min fps") => {
            "it is a MangoHud summary, which has no frames; give the log beside it"
        }
        _ if start.starts_with("PK") => {
            "it is an archive or a workbook; unpack it, or save it as CSV"
        }
        _ if Layout::find(start, mangohud::lacks_elapsed).is_some() => {
            return ImportError::NoElapsed;
        }
        _ => match refused::by_start(start) {
            Some(error) => return error,
            None if table::is_too_wide(start) => "it has over 512 columns; remove some",
            None => "no header row with a frame-time column was found",
        },
    })
}
