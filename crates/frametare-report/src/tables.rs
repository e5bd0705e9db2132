//! A summary as tables, which the terminal and the page both show.

mod hitches;
mod memory;

use std::collections::BTreeMap;

use frametare_core::{
    Owner, RawStats, Scope, Timing, Unit,
    frame_field::{
        BLOCKED, CORE_WAIT, CPU_TIME, DISPLAYED_TIME, GENERATED_COUNT, GENERATED_DISPLAYED_TIMES,
        GPU_WAIT,
    },
    metric::{IOS_FPS, PROCESS_CPU},
};

pub(crate) use self::memory::largest_groups;
use crate::{
    Dimension, Summary, Table, figures,
    format::{self, UNKNOWN, fixed},
    table::or_unknown,
};

impl Summary {
    pub(crate) fn headline(&self) -> String {
        let from =
            if self.from_s > 0.0 { format!(" from {:.1} s", self.from_s) } else { String::new() };
        format!(
            "{:.1} s{from}, {}, {}, {} records dropped",
            self.duration_s,
            self.origin.name(),
            self.state.name(),
            self.dropped
        )
    }

    pub(crate) fn tables(&self, worst_frames: Option<Table>) -> Vec<Table> {
        ([
            self.frames_table().or_else(|| self.no_frames.as_deref().map(Table::remark)),
            self.on_screen_table(),
            self.time_split_table(),
            self.hitches_table(),
            worst_frames,
            self.frame_values_table(),
            self.causes_table(),
            self.metrics_table(),
            channels_table(&self.raw),
            self.commands_table(),
        ]
        .into_iter())
        .chain(self.ledgers().flat_map(|memory| memory.tables()))
        .chain([self.markers_table()])
        .flatten()
        .collect()
    }

    /// A table with a row for each stream, and a column for each of these figures.
    fn streams_table(&self, keys: &[&str], footnotes: Vec<String>) -> Option<Table> {
        let columns =
            Vec::from_iter(keys.iter().filter_map(|key| figures::find(figures::OF_STREAM, key)));
        let heads = ["frames"].into_iter().chain(columns.iter().map(|it| it.definition.heading));
        let rows = self.frames.iter().map(|stream| {
            let cells = columns.iter().map(|figure| {
                or_unknown((figure.read)(stream).as_f64(), |value| {
                    match figure.definition.dimension {
                        Dimension::Fps => fixed(value, 1),
                        Dimension::Milliseconds => fixed(value, 2),
                        Dimension::Seconds => fixed(value, 2) + " s",
                        Dimension::Percent => format::value(value, Unit::Percent),
                        _ => value.to_string(),
                    }
                })
            });
            [stream.stream.clone()].into_iter().chain(cells).collect()
        });
        Table::new(&Vec::from_iter(heads), rows.collect(), footnotes)
    }

    fn frames_table(&self) -> Option<Table> {
        let keys = [
            "count",
            "fps",
            "low1_fps",
            "mean_ms",
            "p50_ms",
            "p95_ms",
            "p99_ms",
            "max_ms",
            "jank",
            "big_jank",
            "stutter_pct",
            "late_pct",
            "draw_mean_ms",
            "draw_p95_ms",
            "not_displayed",
        ];
        let mut footnotes = vec!["Times are in ms. Rates count presents. The 1% low is 1000 / the mean of the slowest 1% of frames.".to_owned()];
        for stream in &self.frames {
            let meaning = match stream.frame_time {
                Timing::BetweenPresents => {
                    "Frame time is between presents. The source cannot tell a rest from a stall, so every interval counts."
                }
                Timing::BetweenFrameStarts => {
                    "Frame time is between frame starts. The source cannot tell a rest from a stall, so every interval counts."
                }
                Timing::FromIntendedVsync => {
                    "Frame time is from the intended vsync to completion. Rates are from the vsyncs, and leave rests out."
                }
                Timing::BetweenPresentsLessRests => {
                    "Frame time is between presents, or after a rest from the frame's request."
                }
            };
            let is_mixed = self.frames.iter().any(|other| other.frame_time != stream.frame_time);
            let note =
                if is_mixed { format!("{}: {meaning}", stream.stream) } else { meaning.to_owned() };
            if footnotes.last() != Some(&note) {
                footnotes.push(note);
            }
        }
        self.streams_table(&keys, footnotes)
    }

    fn on_screen_table(&self) -> Option<Table> {
        let has_generated = self.frames.iter().any(|stream| stream.generated > Some(0));
        let footnote = if has_generated {
            "Times on screen, in ms, include generated frames. All other figures are of the app's own frames."
        } else {
            "Times on screen are in ms."
        };
        let keys = ["displayed_p50_ms", "displayed_p95_ms", "generated"];
        self.streams_table(&keys, vec![footnote.into()]).filter(|table| table.heads.len() > 1)
    }

    fn frame_values_table(&self) -> Option<Table> {
        let rows = self.frames.iter().flat_map(|stream| {
            let values = stream.values.iter().filter(|(key, _)| !has_own_figure(key));
            values.map(|(_, value)| {
                let [mean, max] = [value.mean, value.max].map(|it| value.unit.format(it));
                vec![stream.stream.clone(), value.title.clone(), value.count.to_string(), mean, max]
            })
        });
        let heads = ["frames", "value", "count", "mean", "max"];
        Some(Table::new(&heads, rows.collect(), vec![])?.with_names(2))
    }

    fn causes_table(&self) -> Option<Table> {
        const MAX_ROWS: usize = 10;
        let ms = |ms| fixed(ms, 1) + " ms";
        let rows = self.causes.iter().take(MAX_ROWS).map(|it| {
            vec![
                it.cause.clone(),
                ms(it.lost_ms),
                it.late_frames.to_string(),
                if self.stalls.is_some() || it.stalls > 0 {
                    it.stalls.to_string()
                } else {
                    UNKNOWN.into()
                },
                ms(it.worst_ms),
            ]
        });
        let more = (self.causes.len() > MAX_ROWS).then(|| {
            format!("And {} more; summary --json lists all.", self.causes.len() - MAX_ROWS)
        });
        let heads = ["cause", "time lost", "late frames", "stalls", "worst"];
        Table::new(&heads, rows.collect(), more.into_iter().collect()).or_else(|| {
            let threshold_ms = self.stalls.as_ref()?.threshold_ms;
            Some(Table::remark(&format!(
                "No frame was late, and nothing held the main thread for {threshold_ms} ms."
            )))
        })
    }

    fn metrics_table(&self) -> Option<Table> {
        let of_values = || {
            figures::OF_METRIC.iter().filter(|it| it.definition.dimension == Dimension::OfMetric)
        };
        let heads = ["metric"].into_iter().chain(of_values().map(|it| it.definition.heading));
        let heads = Vec::from_iter(heads.chain(["valid", "max gap"]));
        // A ledger's kinds have a table of their own.
        let metrics = self.metrics.iter().filter(|(_, metric)| !metric.facts.is_ledger_kind());
        let rows = metrics.map(|(name, metric)| {
            let stats = &metric.stats;
            let name = if metric.scope == Scope::Device {
                format!("{name} (whole device)")
            } else {
                name.clone()
            };
            let values = Vec::from_iter(of_values().map(|figure| {
                or_unknown((figure.read)(metric).as_f64(), |value| {
                    let is_rise = figure.definition.key == "growth_per_min" && value > 0.0;
                    format!(
                        "{}{}",
                        if is_rise { "+" } else { "" },
                        format::value(value, metric.unit)
                    )
                })
            }));
            let coverage = [
                format!("{}/{}", stats.valid, stats.slots),
                or_unknown(stats.max_gap_s, |gap| format!("{gap} s")),
            ];
            [&[name][..], &values, &coverage].concat()
        });
        let has_cpu = self.metrics.contains_key(&*PROCESS_CPU.name);
        let footnote = format!(
            "One value every {} s.{}",
            self.interval_s,
            if has_cpu { " 100% CPU is one core." } else { "" }
        );
        let mut footnotes = vec![footnote];
        if self.metrics.values().any(|metric| metric.facts.owner == Owner::Foreground) {
            footnotes.push("ios.foreground is whatever was on the screen, not one app. It has no frame times, and so no jank.".into());
        }
        if self.metrics.values().any(|metric| metric.facts.owner == Owner::Conditions) {
            footnotes.push("Heat, battery and clock are read every 5 s, in °C, % and MHz. Thermal state 0 is normal.".into());
        }
        if self.metrics.get(&*IOS_FPS.name).and_then(|fps| fps.stats.max) == Some(60.0) {
            footnotes.push("On some 120 Hz devices the frame rate reads 60 at most.".into());
        }
        Table::new(&heads, rows.collect(), footnotes)
    }

    fn markers_table(&self) -> Option<Table> {
        const MAX_ROWS: usize = 30;
        let rows = self
            .markers
            .iter()
            .take(MAX_ROWS)
            .map(|marker| vec![marker.name.clone(), format!("{:.2} s", marker.at_s)]);
        let more = (self.markers.len() > MAX_ROWS).then(|| {
            format!("And {} more; summary --json lists all.", self.markers.len() - MAX_ROWS)
        });
        Table::new(&["marker", "at"], rows.collect(), more.into_iter().collect())
    }
}

/// Whether a field of frames is shown in another table: the split of their time, or their times on screen.
fn has_own_figure(key: &str) -> bool {
    let fields = [CPU_TIME, GPU_WAIT, BLOCKED, CORE_WAIT, DISPLAYED_TIME, GENERATED_COUNT];
    fields.iter().chain(&GENERATED_DISPLAYED_TIMES).any(|field| field.key() == key)
}

pub(crate) fn channels_table(channels: &BTreeMap<String, RawStats>) -> Option<Table> {
    let heads =
        ["channel", "events", "span", "rate", "least gap", "most gap", "keys", "epochs", "policy"];
    let rows = channels.iter().map(|(name, stats)| {
        let time = |time, decimals| or_unknown(time, |seconds| fixed(seconds, decimals) + " s");
        let keys = match stats.keys_not_rising {
            0 => "rise".into(),
            count => format!("{count} did not rise"),
        };
        vec![
            name.clone(),
            stats.events.to_string(),
            time(stats.span_s, 1),
            or_unknown(stats.source_hz, |hz| fixed(hz, 3) + " Hz"),
            time(stats.min_arrival_gap_s, 3),
            time(stats.max_arrival_gap_s, 3),
            keys,
            stats.epochs.to_string(),
            or_unknown(stats.policy.as_ref().zip(stats.requested), |(name, value)| {
                format!("{name} ({value:?})")
            }),
        ]
    });
    Table::new(&heads, rows.collect(), vec![])
}
