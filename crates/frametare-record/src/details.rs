//! What a recording says about its own making. The environment is never part of it.

use std::{collections::BTreeMap, env, time::SystemTime};

use sysinfo::{CpuRefreshKind, MemoryRefreshKind, RefreshKind, System};

use crate::source::{Clock, Request};

/// The detail `tool_version` of every recording that this build makes.
pub fn tool_version() -> String {
    format!("frametare {}", env!("CARGO_PKG_VERSION"))
}

pub(crate) fn machine_and_request(
    request: &Request,
    clock: &dyn Clock,
) -> BTreeMap<String, String> {
    let wanted = RefreshKind::nothing()
        .with_cpu(CpuRefreshKind::nothing())
        .with_memory(MemoryRefreshKind::nothing().with_ram());
    let system = System::new_with_specifics(wanted).ok();
    let system = system.as_ref();
    let ns = |time: std::time::Duration| time.as_nanos().to_string();
    let known = [
        ("started", Some(humantime::format_rfc3339_seconds(SystemTime::now()).to_string())),
        ("started_unix_ns", SystemTime::UNIX_EPOCH.elapsed().ok().map(ns)),
        ("started_since_boot_ns", Some(ns(clock.now()))),
        ("host", System::host_name().ok()),
        ("os", System::long_os_version().ok()),
        ("kernel", System::kernel_version().ok()),
        ("arch", Some(env::consts::ARCH.into())),
        ("cpu", system.and_then(|system| Some(system.cpus().first()?.brand().into()))),
        ("cpu_threads", system.map(|system| system.cpus().len().to_string())),
        ("memory_bytes", system.map(|system| system.total_memory().to_string())),
        ("source_interval_ns", Some(ns(request.sampling_interval().0))),
        ("duration_limit_ns", request.duration.map(ns)),
        ("max_size_bytes", Some(request.max_size_bytes.to_string())),
        ("metrics", Some(request.metrics.join(",")).filter(|names| !names.is_empty())),
        ("tool_version", Some(tool_version())),
    ];
    let tags = request.tags.iter().map(|(name, value)| (format!("tag.{name}"), value.clone()));
    known.into_iter().filter_map(|(name, value)| Some((name.into(), value?))).chain(tags).collect()
}
