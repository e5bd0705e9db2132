//! `frametare history`.

mod git;

use std::time::SystemTime;

use anyhow::{Result, anyhow, bail, ensure};
use frametare_gate::{BuildOrder, HistoryEntry};

use crate::{
    args::{HistoryArgs, Order},
    gates,
    input::{self, Input},
    output,
    output_file::{self, OutputFile},
};

pub fn run(args: &HistoryArgs) -> Result<()> {
    ensure!(
        args.order != Order::Git || args.by.is_some(),
        "--order git needs the tag that names each run's commit; add it, as in --by commit"
    );
    let page = OutputFile::check_optional(&args.output, &args.files, output_file::REPORT)?;
    let scope = gates::scope(&args.scope);
    let (mut entries, mut unreadable) = (Vec::new(), 0);
    for (path, name) in args.files.iter().zip(input::names_of(&args.files)) {
        let metadata = path
            .metadata()
            .map_err(|error| anyhow!("{}: {error}; check the path", input::cannot_read(path)))?;
        let modified = metadata.modified().unwrap_or(SystemTime::UNIX_EPOCH);
        // One damaged file among a year's must not hide the rest.
        let entry = Input::open(path, args.program.name()).and_then(|mut recording| {
            Ok(HistoryEntry::read(&name, &mut recording, &scope, args.by.as_deref(), modified)?)
        });
        unreadable += usize::from(entry.is_err());
        entries.push(entry.unwrap_or_else(|error| {
            HistoryEntry::unreadable(
                &name,
                &output::message_of(&error),
                args.by.as_deref(),
                modified,
            )
        }));
    }
    frametare_gate::check_scope(&entries, &scope).map_err(|problem| anyhow!(problem))?;
    let order = match args.order {
        Order::Time => BuildOrder::Time,
        Order::Tag => BuildOrder::Tag,
        Order::Git => BuildOrder::Git(git::places(entries.iter().filter_map(HistoryEntry::build))?),
    };
    let history = frametare_gate::history_in_order(entries, &order);
    let has_nothing = history.builds.is_empty() || unreadable == args.files.len();
    if let Some(first) = history.left_out.first().filter(|_| has_nothing) {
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
