//! What a summary says of a phone itself: whether it throttled, and what the recorder ran on it.

use std::{collections::BTreeMap, time::Duration};

use frametare_core::{Outline, Sample, catalogue::DEVICE_COMMAND_PREFIX, stats::seconds};
use serde::{Deserialize, Serialize};

use crate::{Summary, Table, format::ms};

/// A device's thermal state within a span.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct ThermalSummary {
    /// When it first reported a state above normal, from the start of the recording. `None` if it never did.
    pub throttled_from_s: Option<f64>,
    pub(crate) readings: u64,
    /// How many readings are above normal.
    pub throttled_readings: u64,
}

impl ThermalSummary {
    pub(crate) fn warning(&self) -> Option<String> {
        Some(format!(
            "the device throttled from {:.0} s, in {} of {} readings of its thermal state. Let it cool down, and record again",
            self.throttled_from_s?, self.throttled_readings, self.readings
        ))
    }

    pub(crate) fn push(&mut self, sample: &Sample) {
        self.readings += 1;
        if sample.value > 0.0 {
            self.throttled_readings += 1;
            self.throttled_from_s.get_or_insert(seconds(sample.arrived));
        }
    }
}

/// One command that the recorder ran on a device, over the whole recording.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct CommandSummary {
    pub count: u64,
    /// How often it ran for each minute of the recording.
    #[serde(default)]
    pub per_min: f64,
    /// The mean time from sending it to the end of its answer.
    pub mean_ms: f64,
    /// The longest such time.
    pub max_ms: f64,
}

pub(crate) fn commands(outline: &Outline) -> BTreeMap<String, CommandSummary> {
    let minutes = seconds(outline.duration.max(Duration::from_millis(1))) / 60.0;
    let commands = outline.info.details.iter().filter_map(|(key, value)| {
        let name = key.strip_prefix(DEVICE_COMMAND_PREFIX)?;
        let command: CommandSummary = serde_json::from_str(value).ok()?;
        Some((name.into(), CommandSummary { per_min: command.count as f64 / minutes, ..command }))
    });
    commands.collect()
}

impl Summary {
    pub(crate) fn commands_table(&self) -> Option<Table> {
        let rows = self.device_commands.iter().map(|(name, command)| {
            vec![name.clone(), command.count.to_string(), ms(command.mean_ms), ms(command.max_ms)]
        });
        Table::new(&["run on the device", "times", "mean", "longest"], rows.collect(), vec![])
    }
}
