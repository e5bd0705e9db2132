//! The machine, the device and the settings that two recordings should share.

use std::{collections::BTreeMap, time::Duration};

use frametare_core::{
    Info, Origin, Unit,
    catalogue::{GPU_TIME_KEY, LATENCY_KEY, MEMORY_COUNTING_KEY},
};
use itertools::Itertools;

/// The details that should be the same on both sides, with what to call each.
const SETTINGS: [(&str, &str); 22] = [
    ("host", "machine"),
    ("game", "game"),
    ("program", "program"),
    ("comment", "comment"),
    ("gpu", "GPU"),
    ("driver", "driver"),
    ("cpu", "CPU"),
    ("cpu_threads", "number of CPU threads"),
    ("memory_bytes", "machine's memory"),
    ("os", "system"),
    ("kernel", "kernel"),
    ("device", "device"),
    ("device_udid", "device's UDID"),
    ("app", "app"),
    ("policy", "sampling policy"),
    ("source_interval_ns", "--source-interval"),
    ("duration_limit_ns", "--duration"),
    ("metrics", "choice of metrics"),
    (GPU_TIME_KEY, "--gpu-time"),
    (LATENCY_KEY, "--latency"),
    ("log_format", "kind of log"),
    ("tool_version", "recorder's version"),
];

/// The machine, the device and the settings of a recording.
#[derive(Clone, Debug)]
pub(crate) struct Settings(BTreeMap<&'static str, String>);

impl Settings {
    pub fn from_info(info: &Info) -> Self {
        let detail = |(key, name)| Some((name, in_words(key, info.details.get(key)?)));
        let details = SETTINGS.into_iter().filter_map(detail);
        let interval = format!("{:?}", info.interval.get());
        let own = [("origin", info.origin.name().into()), ("interval", interval)];
        let program = ["command", "process"].iter().find_map(|key| info.details.get(*key));
        let program = program.and_then(|command| Some(("program", program_name(command)?)));
        Self(details.chain(own).chain(program).chain(memory_counting(info)).collect())
    }

    pub fn add(&mut self, name: &'static str, value: &str) {
        self.0.insert(name, value.into());
    }
}

fn memory_counting(info: &Info) -> Option<(&'static str, String)> {
    let counting = match info.details.get(MEMORY_COUNTING_KEY) {
        Some(counting) => counting,
        None if info.origin == Origin::Desktop => "not stored (on Linux, each process's RssAnon)",
        None => return None,
    };
    Some(("way of counting memory", counting.into()))
}

fn in_words(key: &str, value: &str) -> String {
    match value.parse() {
        Ok(ns) if key.ends_with("_ns") => {
            humantime::format_duration(Duration::from_nanos(ns)).to_string()
        }
        Ok(bytes) if key.ends_with("_bytes") => Unit::Bytes.format(bytes as f64),
        _ => value.into(),
    }
}

/// Without its folder, since two builds of one program are seldom in the same.
fn program_name(command: &str) -> Option<String> {
    let path = shlex::Shlex::new(command).next()?;
    path.rsplit(['/', '\\']).next().map(String::from)
}

/// A warning for each setting that is not the same in all.
pub(crate) fn differences(base: &[Settings], new: &[Settings]) -> Vec<String> {
    let names = base.iter().chain(new).flat_map(|settings| settings.0.keys());
    let warnings = names.sorted().dedup().filter_map(|name| {
        let [base, new] = [base, new].map(|side| {
            let values = side.iter().map(|settings| settings.0.get(name));
            values.map(|value| value.map_or("none", String::as_str)).sorted().dedup().collect_vec()
        });
        let differs = base != new || base.len() > 1;
        let (base, new) = (base.join(" and "), new.join(" and "));
        differs.then(|| format!("the runs differ in their {name}: {base} against {new}"))
    });
    warnings.collect()
}
