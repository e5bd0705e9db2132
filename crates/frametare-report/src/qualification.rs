//! How a source behaves: its rate, its keys and its fields, and what it costs to record.

use std::{collections::BTreeMap, fmt, time::Duration};

use frametare_core::{
    Origin, RawAccumulator, RawStats, Row, RowReader, ScanError, Unit, Wanted, stats::seconds,
};
use serde::Serialize;
use serde_json::{Map, Value};

use crate::{Table, format::printable, table::or_unknown, tables::channels_table, warnings};

/// What a short test of a source showed. `Display` gives the tables for people.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Qualification {
    /// What kind of evidence it is.
    pub origin: Origin,
    /// The device and the settings.
    pub details: BTreeMap<String, String>,
    /// The time from the call that started sampling to the first sample.
    pub first_response_s: f64,
    /// Each channel's rate, gaps and keys.
    pub raw: BTreeMap<String, RawStats>,
    /// Each channel's fields.
    pub fields: BTreeMap<String, BTreeMap<String, FieldRange>>,
    /// The recorder's own CPU over the whole time. 100 is one core.
    pub recorder_cpu_percent: Option<f64>,
    /// The recorder's memory at the end.
    pub recorder_memory_bytes: Option<u64>,
    /// What went wrong on the way.
    pub warnings: Vec<String>,
}

/// What one field held.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct FieldRange {
    /// In how many events it had a value.
    pub events: u64,
    /// The least of its numbers, if it had any.
    pub min: Option<f64>,
    /// The greatest of its numbers.
    pub max: Option<f64>,
}

impl Qualification {
    /// The figures of all of `recording`. The recorder's cost is left for the caller to fill in.
    pub fn read(
        recording: &mut dyn RowReader,
        first_response: Duration,
    ) -> Result<Self, ScanError> {
        let duration = recording.outline().duration;
        let mut channels = BTreeMap::<String, RawAccumulator>::new();
        let mut fields = BTreeMap::new();
        recording.for_each(Wanted::RAW, |row| {
            if let Row::Raw(event) = row
                && event.arrived <= duration
            {
                channels.entry(event.channel.to_string()).or_default().push(&event);
                widen_ranges(fields.entry(event.channel.to_string()).or_default(), &event.fields);
            }
        })?;
        let outline = recording.outline();
        Ok(Self {
            origin: outline.info.origin,
            details: outline.info.details.clone(),
            first_response_s: seconds(first_response),
            raw: channels.into_iter().map(|(name, channel)| (name, channel.finish())).collect(),
            fields,
            recorder_cpu_percent: None,
            recorder_memory_bytes: None,
            warnings: warnings(outline),
        })
    }
}

/// Adds the fields of one event, which are a JSON object.
fn widen_ranges(ranges: &mut BTreeMap<String, FieldRange>, fields: &str) {
    for (name, value) in serde_json::from_str::<Map<_, Value>>(fields).unwrap_or_default() {
        let range = ranges.entry(name).or_default();
        range.events += u64::from(!value.is_null());
        range.min = range.min.into_iter().chain(value.as_f64()).reduce(f64::min);
        range.max = range.max.into_iter().chain(value.as_f64()).reduce(f64::max);
    }
}

impl fmt::Display for Qualification {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        if let Some(device) = self.details.get("device") {
            writeln!(out, "{}", printable(device))?;
        }
        writeln!(
            out,
            "The first sample came after {:.3} s. Listening took {} of a core, and {}.",
            self.first_response_s,
            or_unknown(self.recorder_cpu_percent, |cpu| Unit::Percent.format(cpu)),
            or_unknown(self.recorder_memory_bytes, |bytes| Unit::Bytes.format(bytes as f64)),
        )?;
        if let Some(from) = self.details.get("frames_from") {
            writeln!(out, "Frames came from {}.", printable(from))?;
        }
        let rows = self.fields.iter().flat_map(|(channel, fields)| {
            fields.iter().map(move |(name, range)| {
                let [min, max] = [range.min, range.max]
                    .map(|end| or_unknown(end, |value| Unit::Number.format(value)));
                vec![format!("{channel}: {name}"), range.events.to_string(), min, max]
            })
        });
        let fields = Table::new(&["field", "events", "min", "max"], rows.collect(), vec![]);
        [channels_table(&self.raw), fields]
            .iter()
            .flatten()
            .try_for_each(|table| write!(out, "\n{table}"))
    }
}
