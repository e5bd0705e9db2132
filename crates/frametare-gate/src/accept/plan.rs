//! What an attempt is to do.

mod options;

use std::{collections::BTreeMap, path::PathBuf, time::Duration};

use frametare_core::metric::PROCESS_MEMORY;
use frametare_source::{Description, Options};
use serde::{Deserialize, Deserializer, de::Error};

use crate::{UsageError, document::Document};

const MAX_ROUNDS: u32 = 1000;
const YEAR: Duration = Duration::from_secs(365 * 86_400);

/// A plan, as its TOML file has it. `docs/gates.md` describes each key.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Plan {
    /// What is recorded.
    pub source: Source,
    /// Which iPhone, if the plan names one.
    pub udid: Option<String>,
    /// The address of another tool's tunnel to an iPhone, if the plan names one.
    pub rsd: Option<String>,
    /// Which Android device, if the plan names one.
    pub serial: Option<String>,
    /// The app on a phone.
    pub app: Option<String>,
    /// Every option of the source, as `frametare record` takes them, the four above included.
    #[serde(skip)]
    pub options: Options,
    /// The app's command on a desktop, or a script that drives a phone.
    #[serde(default)]
    pub workload: Vec<String>,
    /// The gates: presets' names, or files.
    pub gates: Vec<PathBuf>,
    /// The recording that `delta` and `ratio` compare with.
    pub baseline: Option<PathBuf>,
    /// How many rounds must pass.
    #[serde(default = "five")]
    pub rounds: u32,
    /// How long each round is recorded.
    #[serde(default = "seconds::<140>", deserialize_with = "time")]
    pub length: Duration,
    /// The pause between two rounds.
    #[serde(default = "seconds::<600>", deserialize_with = "time")]
    pub cooldown: Duration,
    /// The longest wait for a phone's thermal state to be normal, before each round. `None` does not wait.
    #[serde(default, deserialize_with = "optional_time")]
    pub thermal_wait: Option<Duration>,
    /// The length of a slot.
    #[serde(default = "seconds::<1>", deserialize_with = "time")]
    pub interval: Duration,
    /// How often the app is sampled, unless that is the default.
    #[serde(default, deserialize_with = "optional_time")]
    pub source_interval: Option<Duration>,
    /// The metrics to sample. Empty for all.
    #[serde(default)]
    pub metrics: Vec<String>,
    /// The user's own tags for each round's recording.
    #[serde(default)]
    pub tags: BTreeMap<String, String>,
    /// What one round may take.
    #[serde(default)]
    pub budget: Budget,
}

/// The keys that are no source's options.
const OWN_KEYS: [&str; 13] = [
    "source",
    "workload",
    "gates",
    "baseline",
    "rounds",
    "length",
    "cooldown",
    "thermal_wait",
    "interval",
    "source_interval",
    "metrics",
    "tags",
    "budget",
];

/// The tags that tie a recording to its place in an attempt.
pub(super) const ROUND_TAGS: [&str; 3] = ["attempt", "round", "previous"];

/// What is recorded.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Source {
    /// The workload itself, on this machine.
    Desktop,
    /// An iPhone, whose app is started afresh for each round.
    Ios,
    /// An Android device, whose app is started afresh for each round.
    Android,
    /// A device of another source. [`Plan::options`] has the switch of its name.
    Other,
}

/// What one round may take.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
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
    time.ok_or_else(|| {
        D::Error::custom("give a time of a year at most, such as \"140s\" or \"10m\"")
    })
}

fn optional_time<'de, D: Deserializer<'de>>(input: D) -> Result<Option<Duration>, D::Error> {
    time(input).map(Some)
}

fn size<'de, D: Deserializer<'de>>(input: D) -> Result<u64, D::Error> {
    parse_size::parse_size(text(input, "\"256MiB\"")?)
        .map_err(|_| D::Error::custom("give a size, such as \"256MiB\""))
}

impl Plan {
    /// A frozen plan has been checked already, and is read with no `sources`.
    pub(super) fn parse(
        document: &Document,
        sources: Option<&[Description]>,
    ) -> Result<Self, UsageError> {
        let mut table = document.table()?;
        let keys = options::Keys::of(document, table.get_ref());
        let source_options = options::take(table.get_mut(), &keys, sources)?;
        let mut plan: Self = document.deserialize(table)?;
        plan.udid = source_options.text("udid");
        plan.rsd = source_options.text("rsd");
        plan.serial = source_options.text("serial");
        plan.app = source_options.text("app");
        plan.options = source_options;
        if let Some((key, problem)) = plan.first_mistake() {
            return Err(keys.error(key, problem));
        }
        if let Some(sources) = sources {
            options::complete(&mut plan, &keys, sources)?;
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
        } else if self.source == Source::Desktop && self.workload.is_empty() {
            ("source", "a desktop plan needs the app's command, as in workload = [\"./app\"]")
        } else if self.source == Source::Desktop && self.thermal_wait.is_some() {
            ("thermal_wait", "only a phone has a thermal state; leave thermal_wait out")
        } else if !frametare_core::metric::is_chosen(&self.metrics, &PROCESS_MEMORY) {
            ("metrics", "add process.memory, which shows that the app ran for the whole round")
        } else if self.tags.keys().any(is_bad_tag) {
            ("tags", "a tag's name cannot be empty, have `=`, or be attempt, round or previous")
        } else {
            return None;
        })
    }
}
