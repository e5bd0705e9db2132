//! `frametare history`.

use std::time::SystemTime;

use anyhow::{Result, anyhow, bail};
use frametare_gate::HistoryEntry;

use crate::{
    args::HistoryArgs,
    gates,
    input::{self, Input},
    output,
    output_file::{self, OutputFile},
};

pub fn run(args: &HistoryArgs) -> Result<()> {
    let page = OutputFile::check_optional(&args.output, &args.files, output_file::REPORT)?;
    let scope = gates::scope(&args.scope);
    let mut entries = Vec::new();
    for (path, name) in args.files.iter().zip(input::names_of(&args.files)) {
        let metadata = path
            .metadata()
            .map_err(|error| anyhow!("{}: {error}; check the path", input::cannot_read(path)))?;
        let modified = metadata.modified().unwrap_or(SystemTime::UNIX_EPOCH);
        // One damaged file among a year's must not hide the rest.
        let entry = Input::open(path, args.program.name()).and_then(|mut recording| {
            Ok(HistoryEntry::read(&name, &mut recording, &scope, args.by.as_deref(), modified)?)
        });
        entries.push(entry.unwrap_or_else(|error| {
            HistoryEntry::unreadable(&name, &output::message_of(&error), modified)
        }));
    }
    let history = frametare_gate::history(entries);
    if let Some(first) = history.left_out.first().filter(|_| history.builds.is_empty()) {
        let advice = args.by.as_ref().map(|tag| {
            format!(". `summary` shows a run's tags, which come from `record --tag {tag}=VALUE`, or from `import --tag`")
        });
        let advice = advice.unwrap_or_default();
        bail!("no run can be used. The first is {}, and {}{advice}", first.run, first.reason);
    }
    if let Some(page) = page {
        page.write_text(&history.to_html())?;
    }
    output::print_as(args.json, &history)?;
    output::warn(&history.warnings);
    Ok(())
}
