//! `frametare import`.

use std::{io, time::UNIX_EPOCH};

use anyhow::{Context, Result, bail};
use frametare_core::{Row, RowReader, Wanted, log_details};
use frametare_store::{StoreError, Writer};

use crate::{
    args::ImportArgs,
    input::{self, Input},
    output, output_file,
    signals::Deferral,
};

pub fn run(args: &ImportArgs) -> Result<()> {
    if frametare_store::is_database(&args.log) {
        bail!(
            "{} is a recording or another database, not a log; try `frametare summary` on it",
            args.log.display()
        );
    }
    let mut log = Input::open_log(&args.log, args.process.as_deref())?;
    write(&mut log, args)?;
    output::say(&format!("wrote {}", args.output.display()));
    Ok(())
}

/// The log is still there, so half an import is worth nothing. The file gets its name only once it is sealed.
fn write(log: &mut Input, args: &ImportArgs) -> Result<()> {
    let path = &args.output;
    let cannot_write = || format!("cannot write {}", path.display());
    if path.symlink_metadata().is_ok() {
        return Err(StoreError::Exists).with_context(cannot_write);
    }
    let mut info = log.outline().info.clone();
    info.details.insert("log".into(), input::name_of(&args.log));
    info.details
        .extend(args.tag.iter().map(|(name, value)| (format!("tag.{name}"), value.clone())));
    if let Ok(modified) = args.log.metadata().and_then(|file| file.modified())
        && let Ok(time) = modified.duration_since(UNIX_EPOCH)
    {
        info.details.insert(log_details::MODIFIED_UNIX_NS.into(), time.as_nanos().to_string());
    }
    info.details.insert("tool_version".into(), frametare_record::tool_version());

    let deferral = Deferral::start()?;
    let draft =
        output_file::draft_for(path, |draft| Ok(draft.to_owned())).with_context(cannot_write)?;
    let draft = draft.into_temp_path();
    let mut writer = Writer::create(&draft, &info).with_context(cannot_write)?;
    log.rows().try_for_each(Wanted::EVERYTHING, |row| {
        deferral.check()?;
        if let Row::Note(note) = &row {
            output::warn(std::slice::from_ref(&note.text));
        }
        writer.write_row(&row).with_context(cannot_write)
    })?;
    writer.seal(log.outline().duration).with_context(cannot_write)?;
    deferral.check()?;
    let named = draft.persist_noclobber(path).map_err(|error| match error.error.kind() {
        io::ErrorKind::AlreadyExists => StoreError::Exists,
        _ => error.error.into(),
    });
    named.with_context(cannot_write)
}
