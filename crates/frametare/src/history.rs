//! `frametare history`.

use std::{path::Path, time::SystemTime};

use anyhow::{Result, anyhow};
use frametare_gate::HistoryEntry;

use crate::{
    args::HistoryArgs,
    failure::Outcome,
    gates,
    input::{self, Input},
    output,
    output_file::{self, OutputFile},
};

pub fn run(args: &HistoryArgs) -> Outcome {
    let page = args
        .output
        .as_deref()
        .map(|path| OutputFile::check(path, &args.files, output_file::REPORT))
        .transpose()?;
    let mut entries = Vec::new();
    for (path, name) in args.files.iter().zip(input::names_of(&args.files)) {
        let metadata = path
            .metadata()
            .map_err(|error| anyhow!("{}: {error}; check the path", input::cannot_read(path)))?;
        let modified = metadata.modified().unwrap_or(SystemTime::UNIX_EPOCH);
        // One damaged file among a year's must not hide the rest.
        let entry = read(args, path, &name, modified);
        entries.push(entry.unwrap_or_else(|error| {
            HistoryEntry::unreadable(&name, &output::message_of(&error), modified)
        }));
    }
    let history = frametare_gate::history(entries);
    if let Some(first) = history.left_out.first().filter(|_| history.builds.is_empty()) {
        let advice = args.by.as_ref().map(|tag| {
            format!(". `summary` shows a run's tags, which come from `record --tag {tag}=VALUE`, or from `import --tag`")
        });
        return Err(anyhow!(
            "no run can be used. The first is {}, and {}{}",
            first.run,
            first.reason,
            advice.unwrap_or_default()
        )
        .into());
    }
    if let Some(page) = page {
        page.write_text(&history.to_html())?;
    }
    output::print_as(args.json, &history)?;
    output::warn(&history.warnings);
    Ok(())
}

fn read(args: &HistoryArgs, path: &Path, name: &str, modified: SystemTime) -> Result<HistoryEntry> {
    let mut recording = Input::open(path, args.program.name())?;
    Ok(HistoryEntry::read(
        name,
        &mut recording,
        &gates::scope(&args.scope),
        args.by.as_deref(),
        modified,
    )?)
}
