//! Android's saved dumps.

use std::time::Duration;

use frametare_core::{Event, ScanError, log_details};

use crate::{
    logs::{
        error::ImportError,
        format::{Format, Kind, OpenLog},
        streams::Emit,
        text::TextFile,
    },
    sources::android::dump::DumpEvents,
};

pub(super) const FORMAT: Format = Format {
    names_programs: true,
    ..Format::new("Android", Kind::Text { is_start: DumpEvents::is_dump, open })
};

/// A dump's blocks may be in any order, so it is read whole.
fn open(mut file: TextFile, only_program: Option<&str>) -> Result<OpenLog, ImportError> {
    let only_program = only_program.map(String::from);
    Ok(OpenLog::new(Vec::new(), move |emit| {
        read(&file.read_all().map_err(ImportError::Io)?, only_program.as_deref(), emit)
    }))
}

fn read(text: &str, only_program: Option<&str>, emit: &mut Emit) -> Result<Duration, ScanError> {
    let programs = DumpEvents::programs(text);
    let chosen = match only_program {
        None => programs.first(),
        Some(_) if programs.is_empty() => return Err(ImportError::NoProcessNames.into()),
        Some(wanted) => {
            let named = programs.iter().find(|program| log_details::is_named(program, wanted));
            Some(named.ok_or_else(|| ImportError::NoSuchProcess {
                wanted: wanted.into(),
                found: programs.iter().take(30).map(|name| (*name).into()).collect(),
            })?)
        }
    };
    let dump = match chosen.filter(|_| only_program.is_some()) {
        Some(program) => DumpEvents::read_program(text, program),
        None => DumpEvents::read(text),
    };
    let mut dump = dump.map_err(ImportError::EmptyDump)?;
    // A grouped scan promises each breakdown before its frame.
    for index in 1..dump.events.len() {
        if matches!(dump.events[index - 1..], [Event::Frame(..), Event::Breakdown(..), ..]) {
            dump.events.swap(index - 1, index);
        }
    }
    emit(Event::Detail(log_details::FORMAT.into(), dump.format.into()))?;
    if let Some(name) = chosen {
        emit(Event::Detail(log_details::PROGRAM.into(), (*name).into()))?;
    }
    dump.events.into_iter().try_for_each(emit).map(|()| dump.duration)
}
