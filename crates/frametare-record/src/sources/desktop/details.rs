//! What a recording says of the process that it is of.

use std::{collections::BTreeMap, env, ffi::OsString};

use sysinfo::{Pid, ProcessRefreshKind, ProcessesToUpdate, System, UpdateKind};

pub(super) fn for_command(command: &[OsString]) -> BTreeMap<String, String> {
    let directory =
        env::current_dir().map(|folder| ("directory".into(), folder.display().to_string()));
    [("command".into(), quoted(command))].into_iter().chain(directory).collect()
}

pub(super) fn for_process(pid: u32) -> BTreeMap<String, String> {
    [("process".into(), format!("{} (pid {pid})", command_of(pid).unwrap_or_default()))].into()
}

fn command_of(pid: u32) -> Option<String> {
    let pid = Pid::from_u32(pid);
    let mut system = System::new().ok()?;
    system.refresh_processes_specifics(
        ProcessesToUpdate::Some(&[pid]),
        false,
        ProcessRefreshKind::nothing().with_cmd(UpdateKind::Always),
    );
    let process = system.process(pid)?;
    Some(if process.cmd().is_empty() {
        process.name().to_string_lossy().into()
    } else {
        quoted(process.cmd())
    })
}

/// As a shell would need it, so that pasting it runs the same command and nothing else.
pub(crate) fn quoted(command: &[OsString]) -> String {
    let words: Vec<_> = command.iter().map(|word| word.to_string_lossy()).collect();
    shlex::try_join(words.iter().map(AsRef::as_ref)).unwrap_or_default()
}
