//! The commands that read files.

use std::{
    io::{self, IsTerminal, Write},
    slice,
};

use anyhow::{Context, anyhow};
use clap::CommandFactory;
use frametare_report::{Span, Summary, export};
use frametare_store::{Reader, Seal, StoreError, Writer};

use crate::{
    args::{Cli, ExportArgs, Format, ImportArgs, ReportArgs, SummaryArgs, VerifyArgs},
    failure::{Failure, Outcome},
    gates, input,
    output::{self, warn},
};

pub fn summary(args: &SummaryArgs) -> Outcome {
    let recording = input::open(&args.file)?;
    let summary = Summary::of(
        &recording,
        &Span::between(&recording, args.from.as_deref(), args.to.as_deref())?,
    );
    output::print_as(args.json, &summary)?;
    // The table has them already, but nobody sees it in a pipe.
    if args.json || !io::stdout().is_terminal() {
        warn(&summary.warnings);
    }
    Ok(())
}

pub fn report(args: &ReportArgs) -> Outcome {
    if args.with.is_empty() && gates::scope(&args.scope) != Default::default() {
        return Err(anyhow!("--stream, --from and --to are for a comparison; add --with, or leave them out and zoom in the page").into());
    }
    let paths = [&args.files[..], &args.with].concat();
    let opened = paths
        .iter()
        .zip(input::names_of(&paths))
        .map(|(path, name)| Ok((name, input::open(path)?)));
    let recordings = opened.collect::<anyhow::Result<Vec<_>>>()?;
    recordings.iter().for_each(|(_, recording)| warn(&frametare_report::warnings(recording)));
    let mut sections = Vec::new();
    if !args.with.is_empty() {
        let runs = recordings
            .iter()
            .map(|(name, recording)| gates::run_of(name, recording, &gates::scope(&args.scope)));
        sections.push(
            gates::compare_runs(&runs.collect::<anyhow::Result<Vec<_>>>()?, args.files.len())
                .section(),
        );
    }
    let page = frametare_report::report_with(&sections, &recordings);
    output::write_file(&args.output, &paths, |out| out.write_all(page.as_bytes()))?;
    output::say(&format!("wrote {}", args.output.display()));
    Ok(())
}

pub fn export(args: &ExportArgs) -> Outcome {
    if args.format == Format::Perfetto && args.output.is_none() && io::stdout().is_terminal() {
        return Err(anyhow!("a Perfetto trace is binary; name a file with -o").into());
    }
    if args.hwui_names && args.format != Format::Perfetto {
        return Err(anyhow!("--hwui-names names trace counters; add --format perfetto").into());
    }
    let recording = input::open(&args.file)?;
    warn(&frametare_report::warnings(&recording));
    let write = |out: &mut dyn Write| match args.format {
        Format::Csv => export::csv(&recording, out),
        Format::Jsonl => export::json_lines(&recording, out),
        Format::Perfetto if args.hwui_names => export::perfetto_with_hwui_names(&recording, out),
        Format::Perfetto => export::perfetto(&recording, out),
    };
    Ok(match &args.output {
        Some(path) => output::write_file(path, slice::from_ref(&args.file), write),
        None => output::print(write),
    }?)
}

pub fn import(args: &ImportArgs) -> Outcome {
    if frametare_store::is_database(&args.log) {
        return Err(anyhow!(
            "{} is a recording or another database, not a log; try `frametare summary` on it",
            args.log.display()
        )
        .into());
    }
    let mut log = input::read_log(&args.log, args.process.as_deref())?;
    log.info
        .details
        .extend([("log".into(), input::name_of(&args.log)), crate::record::tool_version()]);
    let cannot_write = || format!("cannot write {}", args.output.display());
    let mut writer = Writer::create(&args.output, &log.info).with_context(cannot_write)?;
    let (duration, mut written) = (log.duration, Ok(()));
    log.replay(|entry| {
        if let frametare_core::Entry::Note(note) = &entry {
            warn(slice::from_ref(&note.text));
        }
        if written.is_ok() {
            written = writer.write(&entry);
        }
    });
    // The log is still there, so half an import is worth nothing.
    let sealed = written.and_then(|()| writer.seal(duration));
    sealed.inspect_err(|_| _ = std::fs::remove_file(&args.output)).with_context(cannot_write)?;
    output::say(&format!("wrote {}", args.output.display()));
    Ok(())
}

pub fn verify(args: &VerifyArgs) -> Outcome {
    let path = &args.path;
    if path.is_dir() {
        return crate::accept::verify(args);
    } else if args.json || args.device || args.seal.is_some() {
        return Err(anyhow!("--json, --device and --seal are for an attempt's directory; for a recording, use `frametare check`").into());
    }
    let fails =
        |reason: String| Failure::Verdict(anyhow!("{} does not verify: {reason}", path.display()));
    let read = Reader::open(path).and_then(|reader| Ok((reader.seal()?, reader.recording()?)));
    let (seal, recording) = match read {
        Err(damage @ StoreError::Damaged(_)) => return Err(fails(damage.to_string())),
        read => read.with_context(|| input::cannot_read(path))?,
    };
    let underived = recording.metrics.iter().filter_map(|series| {
        Some(format!(
            "{} differs from its raw samples at slot {}",
            series.metric.name,
            recording.first_underived_slot(series)?
        ))
    });
    let (hash, fault) = match seal {
        Seal::Intact(hash) => (hash, None),
        Seal::Broken => (String::new(), Some("its content has changed since it was sealed")),
        Seal::Absent => {
            (String::new(), Some("it is unsealed, so it was cut short or is still being written"))
        }
    };
    let faults: Vec<String> = fault.map(str::to_owned).into_iter().chain(underived).collect();
    if !faults.is_empty() {
        return Err(fails(faults.join("; ")));
    }
    let published: usize = recording.metrics.iter().map(|series| series.published.len()).sum();
    Ok(output::print(|out| {
        writeln!(
            out,
            "ok: the seal holds, and {published} published values follow from the raw samples\nsha256 {hash}"
        )
    })?)
}

pub fn completions(shell: clap_complete::Shell) -> Outcome {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "frametare", &mut script);
    Ok(output::print(|out| out.write_all(&script))?)
}

pub fn man(folder: &std::path::Path) -> Outcome {
    Ok(clap_mangen::generate_to(Cli::command(), folder).map_err(|error| {
        anyhow!("cannot write in {}: {error}; give a folder that exists", folder.display())
    })?)
}
