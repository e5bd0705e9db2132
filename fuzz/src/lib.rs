//! What the targets share. A parser's output goes on to the readers, where odd values do their harm.

use std::{
    fs, io,
    path::Path,
    sync::{LazyLock, mpsc},
    time::Duration,
};

use frametare_core::{Event, Info, MemoryRows, Origin, RowReader};
use frametare_gate::{Gate, Run, Scope, check_rows, compare};
use frametare_record::{
    link::{Clock, Hub},
    source::{Message, Sink},
};
use frametare_report::{Analysis, Bounds, Report, RunOptions, export::Format};
use tempfile::NamedTempFile;

/// Runs every reader on these events, as the recorder would keep them.
pub fn read_events(events: impl IntoIterator<Item = Event>, length: Duration) {
    read(&mut MemoryRows::from_events(Info::new(Origin::Desktop), length, events));
}

/// Runs every reader on what `receive` gives a recorder's hub.
pub fn read_from_app(receive: impl FnOnce(&Hub)) {
    let (clock, (sender, batches)) = (Clock::start(), mpsc::channel());
    let sink = Sink::new(move |message| {
        if let Message::Events(events) = message {
            _ = sender.send(events);
        }
    });
    receive(&Hub::new(clock, sink));
    read_events(batches.try_iter().flatten(), clock.now() + Duration::from_secs(2));
}

/// Runs every reader, as the command line does.
pub fn read(recording: &mut dyn RowReader) {
    if let Ok(Analysis { summary, .. }) = Analysis::read(recording, &Bounds::default()) {
        _ = (summary.to_string(), serde_json::to_string(&summary).expect("a summary is JSON"));
    }
    for format in [Format::Csv, Format::JsonLines, Format::Perfetto] {
        _ = format.write(recording, io::sink());
    }
    let rules = ["frames.fps > 1".into(), "process.cpu.mean < 1".into()];
    _ = check_rows(&[Gate::of_rules("fuzz", &rules, Scope::default())], recording, None);
    if let Ok(run) = Run::read("run", recording, &Scope::default()) {
        _ = compare(&[&run], &[&run]).to_string();
    }
    let mut report = Report::default();
    _ = report.add("run", recording, &RunOptions::default()).map(|()| report.to_html(&[]));
}

/// A file with these bytes, until the next call.
pub fn file_of(bytes: &[u8]) -> &'static Path {
    static FILE: LazyLock<NamedTempFile> =
        LazyLock::new(|| NamedTempFile::new().expect("a temporary file"));
    fs::write(FILE.path(), bytes).expect("room for the input");
    FILE.path()
}
