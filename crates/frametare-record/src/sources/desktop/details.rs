//! What a recording says of the process that it is of.

use std::{collections::BTreeMap, env, ffi::OsString, path::Path};

use frametare_core::command_line::{self, ARGUMENTS_KEY};
use sysinfo::{Pid, ProcessRefreshKind, ProcessesToUpdate, System, UpdateKind};

use crate::source::Request;

pub(super) fn for_command(request: &Request) -> BTreeMap<String, String> {
    let directory =
        env::current_dir().map(|folder| ("directory".into(), folder.display().to_string()));
    let mut details = command_details("command", &request.command, request);
    details.extend(directory);
    details
}

pub(super) fn for_process(pid: u32, request: &Request) -> BTreeMap<String, String> {
    let mut details = command_details("process", &command_of(pid).unwrap_or_default(), request);
    details.entry("process".into()).and_modify(|line| *line += &format!(" (pid {pid})"));
    details
}

fn command_of(pid: u32) -> Option<Vec<OsString>> {
    let pid = Pid::from_u32(pid);
    let mut system = System::new().ok()?;
    system.refresh_processes_specifics(
        ProcessesToUpdate::Some(&[pid]),
        false,
        ProcessRefreshKind::nothing().with_cmd(UpdateKind::Always),
    );
    let process = system.process(pid)?;
    Some(match process.cmd() {
        [] => vec![process.name().into()],
        // A program that sets its title, as Chromium does, joins its arguments into one.
        [title] => title.to_string_lossy().split_whitespace().map(OsString::from).collect(),
        words => words.into(),
    })
}

/// The command under `key`, quoted as a shell would need it, and whether its values were kept.
pub(crate) fn command_details(
    key: &str,
    command: &[OsString],
    request: &Request,
) -> BTreeMap<String, String> {
    let words = Vec::from_iter(command.iter().map(|word| word.to_string_lossy().into_owned()));
    let quote = |word: &str| shlex::try_quote(word).unwrap_or_default().into_owned();
    let is_file = |word: &str| Path::new(word).exists() || which::which(word).is_ok();
    let (line, arguments) = match request.keeps_arguments {
        true => (Vec::from_iter(words.iter().map(|word| quote(word))).join(" "), "kept"),
        false => (command_line::without_secrets(&words, is_file, quote), "left out"),
    };
    [(key.into(), line), (ARGUMENTS_KEY.into(), arguments.into())].into()
}
