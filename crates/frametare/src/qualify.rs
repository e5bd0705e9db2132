//! `frametare qualify`: tests a device, and keeps no recording.

use std::time::Duration;

use anyhow::{Result, bail};
use frametare_core::Row;
use frametare_record::{Notice, Observer, Recorder, SystemClock, source::AnswerLog};
use frametare_report::Qualification;

use crate::{
    args::QualifyArgs,
    failure::Failure,
    output,
    output_file::{Kind, OutputFile},
    signals, sources,
};

pub fn run(args: &QualifyArgs) -> Result<()> {
    let mut request = args.sampling.request(&args.source.options, Some(args.duration));
    let recognises = &|start: &[u8]| start.starts_with(AnswerLog::FILE_START.as_bytes());
    let file =
        OutputFile::check_optional(&args.save, &[], Kind { name: "file of answers", recognises })?;
    if file.is_some() {
        request.answers = AnswerLog::collecting();
    }
    let recorder = Recorder::new(SystemClock);
    signals::stop_recording_on_signal(recorder.controller().stop_flag())?;
    let mut observer = WarningPrinter { duration: args.duration };
    let qualified = recorder.qualify(&request, &mut observer);
    // The answers of a device that failed are the ones that a bug report needs.
    let is_usage = qualified.as_ref().is_err_and(|error| error.is_usage());
    let source = sources::named_in(&request.options).map(|source| source.description());
    if let Some(((file, path), source)) = file.zip(args.save.as_ref()).zip(source)
        && !is_usage
    {
        let holds = source.saved_answers;
        file.write(|out| request.answers.write(source.name, holds, out))?;
        output::say(&format!("wrote {}. It is plain text, and holds {holds}", path.display()));
    }
    let mut qualified = qualified?;
    let figures = Qualification {
        recorder_cpu_percent: qualified.recorder_cpu_percent,
        recorder_memory_bytes: qualified.recorder_memory_bytes,
        ..Qualification::read(&mut qualified.rows, qualified.first_response)?
    };
    output::print_as(args.json, &figures)?;
    if let Some(objection) = qualified.objection {
        bail!(Failure::Verdict(objection));
    }
    output::say("qualified: each metric had a new value in every slot");
    Ok(())
}

struct WarningPrinter {
    duration: Duration,
}

impl Observer for WarningPrinter {
    fn on_notice(&mut self, notice: Notice) {
        if !matches!(notice, Notice::Progress(_)) {
            output::notify(notice);
        }
    }

    fn on_start(&mut self) {
        output::say(&format!("listening for {}", humantime::format_duration(self.duration)));
    }

    fn on_row(&mut self, row: Row) {
        if let Row::Note(note) = row {
            output::warn(&[note.text]);
        }
    }
}
