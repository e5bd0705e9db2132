//! What an attempt is to do.

mod options;

use std::{collections::BTreeMap, path::PathBuf, time::Duration};

use frametare_core::catalogue::PROCESS_MEMORY;
use frametare_gate::{Document, UsageError};
use frametare_record::source::{Description, Options};
use serde::{Deserialize, Deserializer, de::Error};

const MAX_ROUNDS: u32 = 1000;
const YEAR: Duration = Duration::from_secs(365 * 86_400);

/// A plan, as its TOML file has it. `docs/gates.md` describes each key.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Plan {
    pub source: String,
    /// Every option of the source, as `frametare record` takes them.
    #[serde(skip)]
    pub options: Options,
    #[serde(default)]
    pub workload: Vec<String>,
    pub gates: Vec<PathBuf>,
    pub baseline: Option<PathBuf>,
    #[serde(default = "five")]
    pub rounds: u32,
    #[serde(default = "seconds::<140>", deserialize_with = "time")]
    pub length: Duration,
    #[serde(default = "seconds::<600>", deserialize_with = "time")]
    pub cooldown: Duration,
    #[serde(default, deserialize_with = "optional_time")]
    pub thermal_wait: Option<Duration>,
    #[serde(default = "seconds::<1>", deserialize_with = "time")]
    pub interval: Duration,
    #[serde(default, deserialize_with = "optional_time")]
    pub source_interval: Option<Duration>,
    #[serde(default)]
    pub metrics: Vec<String>,
    #[serde(default)]
    pub tags: BTreeMap<String, String>,
    #[serde(default)]
    pub budget: Budget,
}

/// The tags that tie a recording to its place in an attempt.
pub(super) const ROUND_TAGS: [&str; 3] = ["attempt", "round", "previous"];

/// What one round may take.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Budget {
    /// The size of its recording and its log together.
    #[serde(rename = "file", deserialize_with = "size")]
    pub file_bytes: u64,
    /// The recorder's memory.
    #[serde(rename = "recorder", deserialize_with = "size")]
    pub recorder_bytes: u64,
    /// The time from its start until the recorder and the workload have both ended.
    #[serde(deserialize_with = "time")]
    pub time: Duration,
}

impl Default for Budget {
    fn default() -> Self {
        Self { file_bytes: 256 << 20, recorder_bytes: 192 << 20, time: seconds::<360>() }
    }
}

fn five() -> u32 {
    5
}

fn seconds<const COUNT: u64>() -> Duration {
    Duration::from_secs(COUNT)
}

fn text<'de, D: Deserializer<'de>>(input: D, example: &str) -> Result<String, D::Error> {
    String::deserialize(input)
        .map_err(|_| D::Error::custom(format!("write it in quotes with its unit, as {example}")))
}

fn time<'de, D: Deserializer<'de>>(input: D) -> Result<Duration, D::Error> {
    let time =
        humantime::parse_duration(&text(input, "\"140s\"")?).ok().filter(|time| *time <= YEAR);
    time.ok_or(D::Error::custom("give a time of a year at most, such as \"140s\" or \"10m\""))
}

fn optional_time<'de, D: Deserializer<'de>>(input: D) -> Result<Option<Duration>, D::Error> {
    time(input).map(Some)
}

fn size<'de, D: Deserializer<'de>>(input: D) -> Result<u64, D::Error> {
    parse_size::parse_size(text(input, "\"256MiB\"")?)
        .map_err(|_| D::Error::custom("give a size, such as \"256MiB\""))
}

impl Plan {
    /// Whether the workload is the app itself, on this machine.
    pub fn is_desktop(&self) -> bool {
        self.source == options::DESKTOP
    }

    /// A frozen plan has been checked already, and is read with no `sources`.
    pub(super) fn parse(
        document: &Document,
        sources: Option<&[Description]>,
    ) -> Result<Self, UsageError> {
        let mut table = document.table()?;
        let keys = options::Keys::new(document, table.get_ref());
        let source_options = options::take(table.get_mut(), &keys, sources)?;
        let mut plan: Self = document.deserialize(table)?;
        plan.options = source_options;
        if let Some((key, problem)) = plan.first_mistake() {
            return Err(keys.error(key, problem));
        }
        if let Some(sources) = sources
            && let Some(main) = sources.iter().find(|source| source.name == plan.source)
        {
            options::complete(&mut plan.options, &plan.metrics, main, &keys, sources)?;
        }
        Ok(plan)
    }

    /// The key that has a mistake, and what to do.
    fn first_mistake(&self) -> Option<(&'static str, &'static str)> {
        let is_bad_tag = |name: &String| {
            name.is_empty() || name.contains('=') || ROUND_TAGS.contains(&name.as_str())
        };
        Some(if self.gates.is_empty() {
            ("gates", "name at least one gate: a preset or a file")
        } else if !(1..=MAX_ROUNDS).contains(&self.rounds) {
            ("rounds", "give from 1 to 1000 rounds")
        } else if self.length < 2 * self.interval {
            ("length", "a round must be two intervals long at least")
        } else if self.length >= self.budget.time {
            ("length", "a round would pass its time budget; raise `time` under [budget]")
        } else if self.interval < Duration::from_millis(200) {
            ("interval", "give an interval of 200ms or more")
        } else if self.source_interval == Some(Duration::ZERO) {
            ("source_interval", "give a time above zero")
        } else if self.is_desktop() && self.workload.is_empty() {
            ("source", "a desktop plan needs the app's command, as in workload = [\"./app\"]")
        } else if self.is_desktop() && self.thermal_wait.is_some() {
            ("thermal_wait", "only a phone has a thermal state; leave thermal_wait out")
        } else if !PROCESS_MEMORY.is_chosen(&self.metrics) {
            ("metrics", "add process.memory, which shows that the app ran for the whole round")
        } else if self.tags.keys().any(is_bad_tag) {
            ("tags", "a tag's name cannot be empty, have `=`, or be attempt, round or previous")
        } else {
            return None;
        })
    }
}
