//! Makes one of a bench's recordings.

use std::{
    ffi::{OsStr, OsString},
    fmt,
    fs::File,
    path::{Path, PathBuf},
    process::{Command, ExitStatus},
    thread,
    time::Duration,
};

use anyhow::Result;
use frametare_core::{EndCause, RowReader};
use frametare_record::source::{Role, StopFlag, Syntax, select};

use super::{
    load::{Usage, UsageMeter},
    script::Script,
};
use crate::{
    args::BenchArgs,
    group::{self, Group},
    input::Input,
    sources,
};

const DEFAULT_DURATION: Duration = Duration::from_secs(10);
/// Often enough that a script starts and ends at much the same point of each run.
const POLL_EVERY: Duration = Duration::from_millis(25);
const SHELL: [&str; 2] = if cfg!(windows) { ["cmd", "/C"] } else { ["sh", "-c"] };

#[derive(Clone, Copy, PartialEq)]
pub enum Side {
    Base,
    New,
}

impl Side {
    pub fn name(self) -> &'static str {
        if self == Self::Base { "base" } else { "new" }
    }
}

impl fmt::Display for Side {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(self.name())
    }
}

pub struct Runner<'a> {
    args: &'a BenchArgs,
    stop: &'a StopFlag,
    is_of_phone: bool,
}

impl<'a> Runner<'a> {
    pub fn new(args: &'a BenchArgs, stop: &'a StopFlag) -> Result<Self> {
        let sources = sources::descriptions();
        let is_of_phone =
            sources[select(&sources, &args.source.options, Syntax::Flags)?].role == Role::Device;
        Ok(Self { args, stop, is_of_phone })
    }

    /// A script decides for itself how long it takes.
    pub fn duration(&self) -> Option<Duration> {
        self.args.duration.or(self.args.script.is_empty().then_some(DEFAULT_DURATION))
    }

    pub fn log_path(&self, name: &str) -> PathBuf {
        self.args.output.join(format!("{name}.log"))
    }

    /// Returns the recording's path and how the machine was used, or what went wrong.
    pub fn record(&self, side: Side, name: &str) -> Result<(PathBuf, Usage), String> {
        let log = group::create_log(&self.log_path(name))?;
        let line = if side == Side::Base { &self.args.base } else { &self.args.new };
        let in_shell = [OsStr::new(SHELL[0]), SHELL[1].as_ref(), line].map(OsString::from);
        if self.is_of_phone {
            let mut prepare = Command::new(SHELL[0]);
            prepare.args(&in_shell[1..]);
            let status = self.wait_for(&mut start(prepare, &log)?, |_| Ok(()))?;
            if !status.success() {
                return Err(format!("the command that prepares it failed ({status})"));
            }
        }
        let path = self.args.output.join(format!("{name}.tare"));
        let mut recorder = group::recorder(&path, &self.args.source.options)?;
        let is_driven = !self.is_of_phone && !self.args.script.is_empty();
        // Before the recorder, so that it is dropped after it: a run that fails must not seem to have ended as planned.
        let mut script = is_driven.then(|| Script::new(self.args, &path, &log)).transpose()?;
        match &script {
            Some(script) => recorder.arg("--driven-through").arg(script.folder()),
            None => recorder
                .args(self.duration().map(|time| format!("--duration={}ns", time.as_nanos()))),
        };
        recorder
            .args(self.args.sampling.flags())
            .args(self.args.file.flags())
            .arg(format!("--tag=side={side}"));
        recorder.arg("--").args(if self.is_of_phone { &self.args.script[..] } else { &in_shell });

        // A phone's app does not run on these cores.
        let mut meter = (!self.is_of_phone).then(UsageMeter::start).flatten();
        let status = self.wait_for(&mut start(recorder, &log)?, |recorder_pid| {
            meter.iter_mut().for_each(|meter| meter.poll(recorder_pid));
            script.as_mut().map_or(Ok(()), Script::poll)
        })?;
        if !status.success() {
            return Err(group::last_error(&self.log_path(name)));
        }
        // A script may quit the app as its last act, and the recorder may notice that first.
        if script.as_mut().map(Script::has_ended).transpose()? == Some(false) {
            return Err(why_before_script(&path).into());
        }
        Ok((path, meter.map(UsageMeter::finish).unwrap_or_default()))
    }

    /// Meanwhile it calls `poll` with the program's id.
    fn wait_for(
        &self,
        group: &mut Group,
        mut poll: impl FnMut(u32) -> Result<(), String>,
    ) -> Result<ExitStatus, String> {
        while self.stop.take().is_none() {
            if let Some(status) = group.status() {
                return Ok(status);
            }
            poll(group.pid())?;
            thread::sleep(POLL_EVERY);
        }
        Err("it was interrupted".into())
    }
}

fn start(command: Command, log: &File) -> Result<Group, String> {
    Group::start(command, log).map_err(|error| format!("it cannot be started: {error}"))
}

fn why_before_script(recording: &Path) -> &'static str {
    let ending = Input::open(recording, None).ok().and_then(|recording| recording.outline().ending);
    match ending.map(|ending| ending.cause) {
        Some(EndCause::SizeLimit) => {
            "the recording reached --max-size before the script ended; raise it"
        }
        Some(EndCause::Interrupted) => "it was interrupted",
        _ => "the app exited before the script ended; leave the app running, and bench stops it",
    }
}
