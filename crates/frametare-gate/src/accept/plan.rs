//! What an attempt is to do.

use std::{path::PathBuf, time::Duration};

use serde::{Deserialize, Deserializer, de::Error};

use crate::{UsageError, document::Document};

const MAX_ROUNDS: u32 = 1000;
const YEAR: Duration = Duration::from_secs(365 * 86_400);

/// A plan, as its TOML file has it. `docs/gates.md` describes each key.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
#[allow(missing_docs)]
pub struct Plan {
    pub source: Source,
    pub udid: Option<String>,
    pub rsd: Option<String>,
    pub serial: Option<String>,
    pub app: Option<String>,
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
    #[serde(default = "seconds::<1>", deserialize_with = "time")]
    pub interval: Duration,
    #[serde(default)]
    pub budget: Budget,
}

/// What is recorded.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Source {
    /// The workload itself, on this machine.
    Desktop,
    /// An iPhone, whose app is started afresh for each round.
    Ios,
    /// An Android device, likewise.
    Android,
}

/// What one round may take.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Budget {
    /// Its recording and its log together.
    #[serde(rename = "file", deserialize_with = "size")]
    pub file_bytes: u64,
    /// The recorder's memory.
    #[serde(rename = "recorder", deserialize_with = "size")]
    pub recorder_bytes: u64,
    /// From its start until the recorder and the workload have both ended.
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

fn size<'de, D: Deserializer<'de>>(input: D) -> Result<u64, D::Error> {
    parse_size::parse_size(text(input, "\"256MiB\"")?)
        .map_err(|_| D::Error::custom("give a size, such as \"256MiB\""))
}

impl Plan {
    pub(super) fn parse(document: &Document) -> Result<Self, UsageError> {
        let plan: Self = document.parse()?;
        let is_desktop = plan.source == Source::Desktop;
        let mistakes = [
            ("gates", plan.gates.is_empty(), "name at least one gate: a preset or a file"),
            ("rounds", !(1..=MAX_ROUNDS).contains(&plan.rounds), "give from 1 to 1000 rounds"),
            (
                "length",
                plan.length < 2 * plan.interval,
                "a round must be two intervals long at least",
            ),
            (
                "length",
                plan.length >= plan.budget.time,
                "a round would pass its time budget; raise `time` under [budget]",
            ),
            (
                "interval",
                plan.interval < Duration::from_millis(200),
                "give an interval of 200ms or more",
            ),
            (
                "source",
                is_desktop && plan.workload.is_empty(),
                "a desktop plan needs the app's command, as in workload = [\"./app\"]",
            ),
            (
                "source",
                plan.source != Source::Ios && (plan.udid.is_some() || plan.rsd.is_some()),
                "udid and rsd are for source = \"ios\"",
            ),
            (
                "source",
                plan.source != Source::Android && plan.serial.is_some(),
                "serial is for source = \"android\"",
            ),
            (
                "source",
                is_desktop && plan.app.is_some(),
                "app is for a phone; on a desktop the workload is the app",
            ),
            (
                "source",
                !is_desktop && plan.app.is_none(),
                "each round needs a fresh app; name it, as in app = \"com.example.demo\"",
            ),
            ("rsd", plan.rsd.is_some() && plan.udid.is_some(), "give either rsd or udid"),
        ];
        let Some((key, _, problem)) = mistakes.into_iter().find(|(_, is_so, _)| *is_so) else {
            return Ok(plan);
        };
        let line = document.text.lines().find(|line| line.trim_start().starts_with(key));
        Err(document
            .place(line.map_or(0, |line| line.as_ptr().addr() - document.text.as_ptr().addr()))
            .error(0, problem))
    }
}
