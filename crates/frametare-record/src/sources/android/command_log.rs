//! Keeps account of the commands that ran on a device.

use std::{collections::BTreeMap, time::Duration};

use frametare_core::{Event, catalogue::DEVICE_COMMAND_PREFIX, stats::millis};
use serde_json::json;

use super::{adb::command_name, privacy::PrivacyFilter};
use crate::source::AnswerLog;

#[derive(Default)]
pub struct CommandLog {
    costs: BTreeMap<String, Cost>,
    answers: AnswerLog,
    filter: PrivacyFilter,
}

#[derive(Default)]
struct Cost {
    count: u32,
    total: Duration,
    longest: Duration,
}

impl CommandLog {
    /// A log that also gives `answers` what the device says about `package`.
    pub fn keeping(answers: AnswerLog, package: &str) -> Self {
        Self { costs: BTreeMap::new(), answers, filter: PrivacyFilter::new(package) }
    }

    /// `answer` is `None` if the command failed.
    pub fn add(&mut self, command: &str, took: Duration, answer: Option<&str>) {
        let cost = self.costs.entry(command_name(command)).or_default();
        cost.count = cost.count.saturating_add(1);
        cost.total += took;
        cost.longest = cost.longest.max(took);
        self.answers.add(command, || Some(self.filter.apply(command, answer?)?.into()));
    }

    /// Leaves out of the costs what ran before the recording.
    pub fn clear_costs(&mut self) {
        self.costs.clear();
    }

    /// The costs so far, as details of the recording.
    pub fn details(&self) -> Vec<Event> {
        let details = self.costs.iter().map(|(name, Cost { count, total, longest })| {
            let cost =
                json!({ "count": count, "mean_ms": millis(*total / *count), "max_ms": millis(*longest) });
            Event::Detail(format!("{DEVICE_COMMAND_PREFIX}{name}"), cost.to_string())
        });
        details.collect()
    }
}
