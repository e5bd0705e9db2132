//! What a recording says about its own making. The environment is never part of it.

use std::{collections::BTreeMap, env, ffi::OsString, time::SystemTime};

use frametare_core::SourceInterval;
use frametare_link::clock::Clock;
use sysinfo::{
    CpuRefreshKind, MemoryRefreshKind, Pid, ProcessRefreshKind, ProcessesToUpdate, RefreshKind,
    System, UpdateKind,
};

use crate::args::RecordArgs;

pub fn tool_version() -> (String, String) {
    ("tool_version".into(), format!("frametare {}", env!("CARGO_PKG_VERSION")))
}

pub fn of(
    args: &RecordArgs,
    SourceInterval(source_interval): SourceInterval,
) -> BTreeMap<String, String> {
    let wanted = RefreshKind::nothing()
        .with_cpu(CpuRefreshKind::nothing())
        .with_memory(MemoryRefreshKind::nothing().with_ram());
    let mut system = System::new_with_specifics(wanted).ok();
    let process = args.pid.map(|pid| {
        format!(
            "{} (pid {pid})",
            system.as_mut().and_then(|system| command_of(system, pid)).unwrap_or_default()
        )
    });
    let (system, is_launch) = (system.as_ref(), !args.command.is_empty());
    let known = [
        ("command", is_launch.then(|| quoted(&args.command))),
        (
            "directory",
            env::current_dir()
                .ok()
                .filter(|_| is_launch)
                .map(|folder| folder.display().to_string()),
        ),
        ("process", process),
        ("vulkan_layer", args.vulkan.then(|| "on".into())),
        ("started", Some(humantime::format_rfc3339_seconds(SystemTime::now()).to_string())),
        (
            "started_unix_ns",
            SystemTime::UNIX_EPOCH.elapsed().ok().map(|time| time.as_nanos().to_string()),
        ),
        ("started_since_boot_ns", Some(Clock::start().origin().as_nanos().to_string())),
        ("host", System::host_name().ok()),
        ("os", System::long_os_version().ok()),
        ("kernel", System::kernel_version().ok()),
        ("arch", Some(env::consts::ARCH.into())),
        ("cpu", system.and_then(|system| Some(system.cpus().first()?.brand().into()))),
        ("cpu_threads", system.map(|system| system.cpus().len().to_string())),
        ("memory_bytes", system.map(|system| system.total_memory().to_string())),
        ("source_interval_ns", Some(source_interval.as_nanos().to_string())),
        ("duration_limit_ns", args.duration.map(|duration| duration.as_nanos().to_string())),
        ("max_size_bytes", Some(args.max_size.to_string())),
        ("metrics", Some(args.sampling.metrics.join(",")).filter(|names| !names.is_empty())),
    ];
    known
        .into_iter()
        .filter_map(|(name, value)| Some((name.into(), value?)))
        .chain([tool_version()])
        .chain(args.tag.iter().map(|(name, value)| (format!("tag.{name}"), value.clone())))
        .collect()
}

fn command_of(system: &mut System, pid: u32) -> Option<String> {
    let pid = Pid::from_u32(pid);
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
fn quoted(command: &[OsString]) -> String {
    let words: Vec<_> = command.iter().map(|word| word.to_string_lossy()).collect();
    shlex::try_join(words.iter().map(AsRef::as_ref)).unwrap_or_default()
}
