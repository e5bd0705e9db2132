//! `frametare qualify`: tests a device, and keeps no file.

use std::time::Duration;

use anyhow::{Context, anyhow};
use frametare_core::Row;
use frametare_record::{Notice, Observer, Recorder, SystemClock};

use crate::{
    args::QualifyArgs,
    failure::{Failure, Outcome},
    output, signals,
};

pub fn run(args: &QualifyArgs) -> Outcome {
    let request = args.sampling.request(&args.source.options, Some(args.duration));
    let recorder = Recorder::new(SystemClock);
    signals::stop_recording_on_signal(recorder.controller().stop_flag())
        .context("cannot catch signals")?;
    let mut observer = WarningPrinter { duration: args.duration };
    let qualified = recorder.qualify(&request, &mut observer).map_err(Failure::of_recorder)?;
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
