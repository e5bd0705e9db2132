//! `frametare record`.

use std::{
    path::{Path, PathBuf},
    time::SystemTime,
};

use anyhow::{Result, bail};
use frametare_record::{End, Recorder, SystemClock};
use frametare_report::{Analysis, Bounds};

use crate::{
    args::RecordArgs,
    driven::Driven,
    failure::Failure,
    input::{self, Input},
    live::LivePage,
    output,
    progress::Progress,
    signals,
};

pub fn run(args: RecordArgs) -> Result<()> {
    let path = args.output.unwrap_or_else(default_path);
    let mut request = args.sampling.request(&args.source.options, args.duration);
    request.command = args.command;
    request.max_size_bytes = args.file.max_size;
    request.tags = args.file.tag;
    request.keeps_arguments = args.file.keep_arguments;
    request.adopts_orphans = true;
    request.accepts_marks = true;

    let recorder = Recorder::new(SystemClock);
    let controller = recorder.controller();
    signals::stop_recording_on_signal(controller.stop_flag())?;
    let page = args
        .live
        .then(|| LivePage::start(input::name_of(&path), request.interval, controller.clone()));
    let mut progress =
        Progress::new(&path, args.duration, args.quiet, controller, page.transpose()?);
    let end = match &args.driven_through {
        Some(folder) => {
            let mut driven = Driven::start(folder, recorder.controller(), &mut progress)?;
            recorder.record(&request, &path, &mut driven)?
        }
        None => recorder.record(&request, &path, &mut progress)?,
    };

    if !args.no_summary {
        let summary = Analysis::read(&mut Input::open(&path, None)?, &Bounds::default())?.summary;
        output::print(|out| write!(out, "{summary}"))?;
    }
    if let End::SizeLimit(_) = end {
        output::say(&format!("stopped because {end}; --max-size sets it"));
    }
    if !args.quiet {
        output::say(&format!("sealed {}", path.display()));
    }
    if end.is_failure() {
        let path = path.display();
        bail!(Failure::Source(format!("{end}; the recording up to then is sealed in {path}")));
    }
    Ok(())
}

fn default_path() -> PathBuf {
    let now = humantime::format_rfc3339_seconds(SystemTime::now()).to_string();
    let now = now.replace(['-', ':', 'Z'], "").replace('T', "-");
    let numbered = (2..).map(|number| format!("frametare-{now}-{number}.tare"));
    let mut names = [format!("frametare-{now}.tare")].into_iter().chain(numbered);
    names.find(|name| !Path::new(name).exists()).unwrap_or_default().into()
}
