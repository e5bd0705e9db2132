//! `frametare qualify`: tests a device, and keeps no recording.

use std::time::Duration;

use anyhow::{Context, anyhow};
use frametare_core::Row;
use frametare_record::{Notice, Observer, Recorder, SystemClock, sources};
use frametare_source::AnswerLog;

use crate::{
    args::QualifyArgs,
    failure::{Failure, Outcome},
    output,
    output_file::{Kind, OutputFile},
    signals,
};

pub fn run(args: &QualifyArgs) -> Outcome {
    let mut request = args.sampling.request(&args.source.options, Some(args.duration));
    let recognises = &|start: &[u8]| start.starts_with(AnswerLog::FILE_START.as_bytes());
    let check = |path| OutputFile::check(path, &[], Kind { name: "file of answers", recognises });
    let file = args.save.as_deref().map(check).transpose()?;
    if file.is_some() {
        request.answers = AnswerLog::collecting();
    }
    let recorder = Recorder::new(SystemClock);
    signals::stop_recording_on_signal(recorder.controller().stop_flag())
        .context("cannot catch signals")?;
    let mut observer = WarningPrinter { duration: args.duration };
    let qualified = recorder.qualify(&request, &mut observer);
    // The answers of a device that failed are the ones that a bug report needs.
    let is_usage = qualified.as_ref().is_err_and(|error| error.is_usage());
    let mut descriptions = sources::built_in().into_iter().map(|source| source.description());
    let source = descriptions.find(|source| request.options.has(source.name));
    if let Some(((file, path), source)) = file.zip(args.save.as_ref()).zip(source)
        && !is_usage
    {
        let holds = source.saved_answers;
        file.write(|out| request.answers.write(source.name, holds, out))?;
        output::say(&format!("wrote {}. It is plain text, and holds {holds}", path.display()));
    }
    let qualified = qualified.map_err(Failure::of_recorder)?;
    output::print_as(args.json, &qualified.figures)?;
    if let Some(objection) = qualified.objection {
        return Err(Failure::Verdict(anyhow!(objection)));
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
        if let Row::Note(note, _) = row {
            output::warn(&[note.text]);
        }
    }
}
