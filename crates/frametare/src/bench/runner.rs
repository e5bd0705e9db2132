//! Makes one of a bench's recordings.

use std::{
    ffi::{OsStr, OsString},
    fmt,
    fs::File,
    path::PathBuf,
    process::{Command, ExitStatus},
    thread,
    time::Duration,
};

use anyhow::{Result, ensure};
use frametare_record::source::{Role, StopFlag, Syntax, select};

use crate::{
    args::BenchArgs,
    group::{self, Group},
    sources,
};

const DEFAULT_DURATION: Duration = Duration::from_secs(10);
const POLL_EVERY: Duration = Duration::from_millis(100);
const SHELL: [&str; 2] = if cfg!(windows) { ["cmd", "/C"] } else { ["sh", "-c"] };

#[derive(Clone, Copy, PartialEq)]
pub enum Side {
    Base,
    New,
}

impl fmt::Display for Side {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(if *self == Self::Base { "base" } else { "new" })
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
        ensure!(
            is_of_phone || args.script.is_empty(),
            "a script after -- drives a phone; add --android or --ios, or put it in --base and --new"
        );
        Ok(Self { args, stop, is_of_phone })
    }

    /// A script decides for itself how long it takes.
    pub fn duration(&self) -> Option<Duration> {
        self.args.duration.or(self.args.script.is_empty().then_some(DEFAULT_DURATION))
    }

    pub fn log_path(&self, name: &str) -> PathBuf {
        self.args.output.join(format!("{name}.log"))
    }

    /// Returns the recording's path, or what went wrong.
    pub fn record(&self, side: Side, name: &str) -> Result<PathBuf, String> {
        let log = group::create_log(&self.log_path(name))?;
        let line = if side == Side::Base { &self.args.base } else { &self.args.new };
        let in_shell = [OsStr::new(SHELL[0]), SHELL[1].as_ref(), line].map(OsString::from);
        if self.is_of_phone {
            let mut prepare = Command::new(SHELL[0]);
            prepare.args(&in_shell[1..]);
            let status = self.wait_for(prepare, &log)?;
            if !status.success() {
                return Err(format!("the command that prepares it failed ({status})"));
            }
        }
        let path = self.args.output.join(format!("{name}.tare"));
        let mut recorder = group::recorder(&path, &self.args.source.options)?;
        recorder.args(self.duration().map(|time| format!("--duration={}ns", time.as_nanos())));
        recorder
            .args(self.args.sampling.flags())
            .args(self.args.file.flags())
            .arg(format!("--tag=side={side}"));
        recorder.arg("--").args(if self.is_of_phone { &self.args.script[..] } else { &in_shell });
        match self.wait_for(recorder, &log)?.success() {
            true => Ok(path),
            false => Err(group::last_error(&self.log_path(name))),
        }
    }

    fn wait_for(&self, command: Command, log: &File) -> Result<ExitStatus, String> {
        let mut group =
            Group::start(command, log).map_err(|error| format!("it cannot be started: {error}"))?;
        while self.stop.take().is_none() {
            match group.status() {
                Some(status) => return Ok(status),
                None => thread::sleep(POLL_EVERY),
            }
        }
        Err("it was interrupted".into())
    }
}
