//! `frametare record` and `frametare overlay`.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use frametare_record::{End, Observer, Recorder, Request, SystemClock};
use frametare_report::{Analysis, Bounds};

use crate::{
    args::{OverlayArgs, RecordArgs},
    driven::Driven,
    failure::Failure,
    input::{self, Input},
    live::LivePage,
    output, output_file,
    overlay::Overlaid,
    progress::Progress,
    signals,
};

pub fn run(mut args: RecordArgs) -> Result<()> {
    args.output.get_or_insert_with(|| output_file::new_recording_in(Path::new("")));
    record(args)
}

pub fn with_overlay(OverlayArgs { corner, record: mut args }: OverlayArgs) -> Result<()> {
    args.overlay = Some(corner.or(args.overlay).unwrap_or_default());
    record(args)
}

/// With no `args.output`, it makes no file.
fn record(args: RecordArgs) -> Result<()> {
    let options = &args.source.options;
    let is_desktop_command =
        !args.command.is_empty() && !options.has("ios") && !options.has("android");
    ensure!(
        args.overlay.is_none() || (is_desktop_command && !options.has("no-hooks")),
        "the overlay is drawn by the hooks in a command on this machine; give one after --, and leave out --pid, --ios, --android and --no-hooks"
    );
    let unwritten = || PathBuf::from(format!("frametare-overlay-{}", std::process::id()));
    let path = args.output.clone().unwrap_or_else(unwritten);
    let mut request = args.sampling.request(options, args.duration);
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
    let is_quiet = args.quiet || args.output.is_none();
    let mut progress =
        Progress::new(&path, &request, is_quiet, controller.clone(), page.transpose()?);
    let run = |request: &Request, observer: &mut dyn Observer| match args.output {
        Some(_) => recorder.record(request, &path, observer),
        None => recorder.watch(request, &path, observer),
    };
    let end = match (&args.driven_through, args.overlay) {
        (Some(folder), _) => run(&request, &mut Driven::start(folder, controller, &mut progress)?),
        (None, Some(corner)) => {
            let mut overlaid = Overlaid::new(args.panel, corner, controller, &mut progress)?;
            run(&Request { overlay: Some(overlaid.link()), ..request }, &mut overlaid)
        }
        (None, None) => run(&request, &mut progress),
    };
    progress.end_live_page(args.output.as_deref());
    let end = end?;
    if args.output.is_none() {
        ensure!(!end.is_failure(), Failure::Source(end.to_string()));
        return Ok(());
    }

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
