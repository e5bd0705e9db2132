//! What the targets share. A parser's output goes on to the readers, where odd values do their harm.

use std::{fs, io, path::Path, sync::LazyLock, time::Duration};

use frametare_core::{
    Info, Origin, Pipeline, PublishInterval, Record, Recording, RowReader, State,
};
use frametare_gate::{Gate, Run, Scope, check_rows, compare};
use frametare_report::{Analysis, Bounds, Report, Span, Summary, export, export::Format};
use tempfile::NamedTempFile;

/// The records, as the recorder would keep them.
pub fn recording_of(records: impl IntoIterator<Item = Record>, length: Duration) -> Recording {
    let info =
        Info { origin: Origin::Desktop, interval: PublishInterval::default(), details: [].into() };
    let (mut pipeline, mut recording) =
        (Pipeline::new(info.interval), Recording::new(info, State::Sealed, length));
    let keep = &mut |entry| recording.keep(entry).expect("the pipeline names no unknown id");
    records.into_iter().for_each(|record| pipeline.push(record, keep));
    pipeline.advance(length, keep);
    recording
}

/// Runs every reader.
pub fn read(recording: Recording) {
    let summary = Summary::of(&recording, &Span::whole(&recording));
    _ = (summary.to_string(), serde_json::to_string(&summary).expect("a summary is JSON"));
    export::csv(&recording, io::sink()).expect("a sink takes all");
    export::json_lines(&recording, io::sink()).expect("a sink takes all");
    export::perfetto(&recording, io::sink()).expect("a sink takes all");
    if let Ok(run) = Run::of("run", &recording, &Scope::default()) {
        _ = compare(&[&run], &[&run]).to_string();
    }
    _ = frametare_report::report(&[("run".into(), recording)]);
}

/// Runs every reader on a file, as the command line does.
pub fn scan(file: &mut dyn RowReader) {
    if let Ok(analysis) = Analysis::read(file, &Bounds::default()) {
        _ = analysis.summary.to_string();
    }
    for format in [Format::Csv, Format::JsonLines, Format::Perfetto] {
        _ = format.write(file, io::sink());
    }
    let rules = ["frames.fps > 1".into(), "process.cpu.mean < 1".into()];
    _ = check_rows(&[Gate::of_rules("fuzz", &rules, Scope::default())], file, None);
    let mut report = Report::default();
    _ = report.add("run", file).map(|()| report.to_html(&[]));
}

/// A file with these bytes, until the next call.
pub fn file_of(bytes: &[u8]) -> &'static Path {
    static FILE: LazyLock<NamedTempFile> =
        LazyLock::new(|| NamedTempFile::new().expect("a temporary file"));
    fs::write(FILE.path(), bytes).expect("room for the input");
    FILE.path()
}
