//! A summary as tables, which the terminal and the page both show.

mod costs;
mod gpu_and_latency;
mod hitches;
mod memory;

use std::collections::BTreeMap;

use frametare_core::{
    Origin, Owner, RawStats, Scope, State, Timing, Unit,
    catalogue::{GPU_TIME_KEY, IOS_FPS, LATENCY_KEY, PROCESS_CPU},
    frame_field::{
        BLOCKED, CORE_WAIT, CPU_TIME, DISPLAYED_TIME, DRIVER_WAIT, GENERATED_COUNT,
        GENERATED_DISPLAYED_TIMES, GPU_AWAITED, GPU_WAIT, SOFTWARE_WAIT, THREAD_WAIT,
        VSYNC_INTERVAL,
    },
    log_details,
};
use itertools::Itertools;

pub(crate) use self::memory::largest_groups;
use crate::{
    Dimension, MetricSummary, Summary, Table, figures,
    format::{UNKNOWN, fixed, ms},
    key_figures::key_figures,
    metric_gaps::MetricGap,
    table::or_unknown,
};

const MAX_STEP_ROWS: usize = 20;
/// Of functions and of zones: in a short summary, and otherwise.
const MAIN_COST_ROWS: usize = 8;
const MAX_COST_ROWS: usize = 30;

impl Summary {
    /// What was recorded.
    pub(crate) fn subject(&self) -> Option<&str> {
        let keys = ["command", "process", log_details::GAME, "log", "app", "device"];
        keys.iter().find_map(|key| self.details.get(*key)).map(String::as_str)
    }

    /// Such as `CapFrameX log, 15.3 s`.
    pub(crate) fn headline(&self) -> String {
        let device = self.details.get("device").map_or("a device", String::as_str);
        let kind = match self.origin {
            Origin::Desktop => "Desktop recording".into(),
            Origin::Device => format!("Recording of {device}"),
            Origin::Simulator => "Recording of a simulator".into(),
            Origin::Import => match self.details.get(log_details::FORMAT) {
                Some(format) if format.starts_with("Android") => format.clone(),
                Some(format) => format!("{format} log"),
                None => "Log".into(),
            },
        };
        let from = (self.from_s > 0.0).then(|| format!(" from {:.1} s", self.from_s));
        let unsealed = (self.state == State::Unsealed).then(|| ", unsealed".into());
        let dropped = (self.dropped > 0).then(|| format!(", {} records dropped", self.dropped));
        format!(
            "{kind}, {:.1} s{}",
            self.duration_s,
            String::from_iter([from, unsealed, dropped].into_iter().flatten())
        )
    }

    /// The tables of a short summary.
    pub(crate) fn main_tables(&self) -> Vec<Table> {
        let keys =
            ["count", "fps", "low1_fps", "p50_ms", "p99_ms", "max_ms", "hitches", "dropped_frames"];
        let footnote = "Frame times are in ms. The 1% low is the fps of the slowest 1% of frames.";
        let frames = self.streams_table(&keys, vec![footnote.into()]);
        let tables = [
            frames.or_else(|| self.no_frames.as_deref().map(Table::remark)),
            self.on_screen_table().filter(|_| {
                self.frames
                    .iter()
                    .any(|stream| stream.generated > Some(0) || stream.in_bursts.is_some())
            }),
            self.gpu_table().filter(|_| self.details.contains_key(GPU_TIME_KEY)),
            self.latency_table().filter(|_| self.details.contains_key(LATENCY_KEY)),
            self.causes_of_worst_frames_table(),
            self.functions_table(MAIN_COST_ROWS),
            self.zones_table(MAIN_COST_ROWS),
            self.steps_table(MAX_STEP_ROWS),
            self.metrics_table(true),
            memory::totals_table(&self.ledgers),
            self.overlay_cost(),
        ];
        tables.into_iter().flatten().collect()
    }

    /// The tables that the page folds away.
    pub(crate) fn raw_tables(&self) -> Vec<Table> {
        let tables = [
            self.frames_table(),
            self.on_screen_table(),
            self.gpu_table(),
            self.latency_table(),
            self.time_split_table(),
            self.overlay_cost(),
            self.hitches_table(),
            self.timeline_table(),
            self.frame_values_table(),
            self.metrics_table(false),
            channels_table(&self.raw),
            self.commands_table(),
        ];
        tables.into_iter().flatten().collect()
    }

    /// Every table.
    pub(crate) fn tables(&self) -> Vec<Table> {
        let no_frames = self.no_frames.as_deref().map(Table::remark);
        let others = [
            self.worst_frames_table(),
            self.functions_table(MAX_COST_ROWS),
            self.zones_table(MAX_COST_ROWS),
            self.causes_table(),
            self.steps_table(usize::MAX),
        ]
        .into_iter();
        let others = others.chain(self.ledgers.iter().flat_map(|memory| memory.tables()));
        no_frames.into_iter().chain(self.raw_tables()).chain(others.flatten()).collect()
    }

    /// A table with a row for each stream, and a column for each of these figures.
    fn streams_table(&self, keys: &[&str], footnotes: Vec<String>) -> Option<Table> {
        let columns =
            Vec::from_iter(keys.iter().filter_map(|key| figures::find(figures::OF_STREAM, key)));
        let heads =
            ["frames"].into_iter().chain(columns.iter().map(|figure| figure.definition.heading));
        let rows = self.frames.iter().map(|stream| {
            let cells = columns.iter().map(|figure| {
                or_unknown((figure.read)(stream).as_f64(), |value| {
                    match figure.definition.dimension {
                        Dimension::Fps => fixed(value, 1),
                        Dimension::Milliseconds => fixed(value, 2),
                        Dimension::Seconds => fixed(value, 2) + " s",
                        Dimension::Percent => Unit::Percent.format(value),
                        _ => value.to_string(),
                    }
                })
            });
            [stream.name.clone()].into_iter().chain(cells).collect()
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
            "dropped_frames",
            "polled",
        ];
        let mut footnotes = vec!["Times are in ms. The 1% low is 1000 / the mean time of the slowest 1% of frames. A jank takes over 83 ms and twice as long as the frames before it, and a big jank over 125 ms. Stutter is the share of time in janks.".to_owned()];
        for stream in &self.frames {
            let meaning = match stream.frame_time {
                Timing::BetweenPresents if stream.idle_s.is_some() => {
                    "Frame time runs from one present to the next."
                }
                Timing::BetweenPresents => {
                    "Frame time runs from one present to the next. Idle time between frames counts as a long frame."
                }
                Timing::BetweenFrameStarts => {
                    "Frame time runs from the start of one frame to the next. Idle time between frames counts as a long frame."
                }
                Timing::FromIntendedVsync => {
                    "Frame time runs from the vsync that a frame was meant for until it is done. Frame rates leave idle time out."
                }
                Timing::BetweenPresentsLessRests => {
                    "Frame time runs from one present to the next. Idle time is left out."
                }
            };
            let is_mixed = self.frames.iter().any(|other| other.frame_time != stream.frame_time);
            let note =
                if is_mixed { format!("{}: {meaning}", stream.name) } else { meaning.to_owned() };
            if footnotes.last() != Some(&note) {
                footnotes.push(note);
            }
        }
        self.streams_table(&keys, footnotes)
    }

    fn overlay_cost(&self) -> Option<Table> {
        let cost_us = 1e3 * self.frames.iter().find_map(|stream| stream.overlay_mean_ms)?;
        Some(Table::remark(&format!(
            "The overlay took {cost_us:.0} µs of the presenting thread in each frame. That is in the frame times, and not in the app's CPU time in a frame."
        )))
    }

    fn on_screen_table(&self) -> Option<Table> {
        let has_generated = self.frames.iter().any(|stream| stream.generated > Some(0));
        let footnote = if has_generated {
            "Times on screen, in ms, include generated frames. All other figures are of the app's own frames."
        } else {
            "Times on screen are in ms."
        };
        let keys = ["displayed_p50_ms", "displayed_p95_ms", "generated", "in_bursts"];
        self.streams_table(&keys, vec![footnote.into()]).filter(|table| table.heads.len() > 1)
    }

    fn frame_values_table(&self) -> Option<Table> {
        let rows = self.frames.iter().flat_map(|stream| {
            let values = stream.values.iter().filter(|(key, _)| !has_own_figure(key));
            values.map(|(_, value)| {
                let [mean, max] = [value.mean, value.max].map(|number| value.unit.format(number));
                vec![stream.name.clone(), value.title.clone(), value.count.to_string(), mean, max]
            })
        });
        let heads = ["frames", "value", "count", "mean", "max"];
        Some(Table::new(&heads, rows.collect(), vec![])?.with_names(2))
    }

    pub(crate) fn causes_table(&self) -> Option<Table> {
        const MAX_ROWS: usize = 10;

        let rows = self.causes.iter().take(MAX_ROWS).map(|lost| {
            vec![
                lost.cause.to_string(),
                ms(lost.lost_ms),
                lost.late_frames.to_string(),
                if self.stalls.is_some() || lost.stalls > 0 {
                    lost.stalls.to_string()
                } else {
                    UNKNOWN.into()
                },
                ms(lost.worst_ms),
            ]
        });
        let more = and_more(self.causes.len(), MAX_ROWS, "more; summary --json lists all");
        let heads = ["cause", "time lost", "late frames", "stalls", "worst"];
        Table::new(&heads, rows.collect(), more).or_else(|| {
            let threshold_ms = self.stalls.as_ref()?.threshold_ms;
            Some(Table::remark(&format!(
                "No frame was late, and nothing held the main thread for {threshold_ms} ms."
            )))
        })
    }

    /// The short form has only the app's and the device's metrics, and fewer figures.
    fn metrics_table(&self, is_short: bool) -> Option<Table> {
        let keys: &[_] = match is_short {
            true => &["mean", "min", "max"],
            // Start-up would pass for growth in a shorter run.
            false if self.duration_s < 60.0 => &["mean", "median", "min", "max", "last"],
            false => &["mean", "median", "min", "max", "last", "growth_per_min"],
        };
        let is_wanted = |figures: &MetricSummary| {
            !is_short
                || (figures.metric.owner != Owner::Recorder
                    && figures.metric.ledger.is_none()
                    && figures.stats.slots > 0)
        };
        let columns = || keys.iter().filter_map(|key| figures::find(figures::OF_METRIC, key));
        let heads = ["metric"].into_iter().chain(columns().map(|figure| figure.definition.heading));
        let heads = Vec::from_iter(heads.chain(["values", "max gap"]));
        // A ledger's kinds have a table of their own.
        let metrics = self
            .metrics
            .iter()
            .filter(|(_, metric)| !metric.metric.is_ledger_kind() && is_wanted(metric));
        let rows = metrics.map(|(name, metric)| {
            let stats = &metric.stats;
            let name =
                if metric.scope == Scope::Device { format!("{name}*") } else { name.clone() };
            let values = Vec::from_iter(columns().map(|figure| {
                or_unknown((figure.read)(metric).as_f64(), |value| {
                    let is_rise = figure.definition.key == "growth_per_min" && value > 0.0;
                    format!("{}{}", if is_rise { "+" } else { "" }, metric.unit.format(value))
                })
            }));
            let coverage = [
                format!("{}/{}", stats.valid, stats.slots),
                or_unknown(stats.max_gap_s.filter(|_| !is_short), |gap| format!("{gap} s")),
            ];
            [&[name][..], &values, &coverage].concat()
        });
        let mut footnotes = vec![format!("One value every {} s.", self.interval_s)];
        if self.metrics.contains_key(&*PROCESS_CPU.name) {
            footnotes[0] += " 100% CPU is one core.";
        }
        if self.metrics.values().any(|metric| metric.scope == Scope::Device) {
            footnotes.push("* For the whole device, and not for one app.".into());
        }
        if self.metrics.values().any(|metric| metric.metric.owner == Owner::Foreground) {
            footnotes.push("ios.foreground is whatever was on the screen, not one app.".into());
        }
        if self.metrics.values().any(|metric| metric.metric.owner == Owner::Conditions) {
            footnotes.push(match self.origin.is_phone() {
                true => "Heat, battery and clock are read every 5 s, in °C, % and MHz. Thermal state 0 is normal.".into(),
                false => "Temperatures are in °C, power is in W, and frequencies are in MHz.".into(),
            });
        }
        footnotes.extend(self.remarks_on_gaps());
        if self.metrics.get(&*IOS_FPS.name).and_then(|fps| fps.stats.max) == Some(60.0) {
            footnotes.push("On some 120 Hz devices the frame rate reads 60 at most.".into());
        }
        Table::new(&heads, rows.collect(), footnotes)
    }

    /// One for each reason, with the times of the metric that it cost most.
    fn remarks_on_gaps(&self) -> impl Iterator<Item = String> {
        const MAX_TIMES: usize = 4;
        let reasons = self.metrics.values().flat_map(|metric| &metric.gaps).map(|gap| gap.reason);
        reasons.sorted().dedup().filter_map(|reason| {
            let of_metrics = self.metrics.values().map(|metric| {
                Vec::from_iter(metric.gaps.iter().filter(|gap| gap.reason == reason))
            });
            let length_s =
                |gaps: &[&MetricGap]| gaps.iter().map(|gap| gap.to_s - gap.from_s).sum::<f64>();
            let gaps = of_metrics.max_by(|one, other| length_s(one).total_cmp(&length_s(other)))?;
            let times = gaps
                .iter()
                .take(MAX_TIMES)
                .map(|gap| format!("from {} to {} s", gap.from_s, gap.to_s));
            let times = times.chain((gaps.len() > MAX_TIMES).then(|| "later".into())).join(" and ");
            Some(format!("Values are missing {times}: {}.", reason.words()))
        })
    }

    pub(crate) fn steps_table(&self, max_rows: usize) -> Option<Table> {
        const SHOWN: [&str; 7] = ["fps", "1% low", "p99", "hitches", "CPU", "GPU", "memory"];
        let rows = self.steps.iter().take(max_rows).map(|step| {
            let figures = key_figures(step.frames.first(), &step.metrics).into_iter();
            let times = [step.from_s, step.to_s].map(|time_s| fixed(time_s, 1) + " s");
            let figures = figures.filter(|figure| SHOWN.contains(&figure.name)).map(|figure| {
                match figure.coverage(step.from_s < self.interval_s) {
                    Some(coverage) => {
                        format!("{} ({})", figure.text(), coverage.trim_end_matches(" values"))
                    }
                    None => figure.text(),
                }
            });
            // A freeze at a step's end is in none of its frame times.
            let gap_s =
                step.frames.first().and_then(|main| main.max_gap_s).filter(|gap_s| *gap_s >= 0.5);
            let gap = or_unknown(gap_s, |gap_s| fixed(gap_s, 1) + " s");
            [step.name.clone()].into_iter().chain(times).chain(figures).chain([gap]).collect()
        });
        let rows: Vec<Vec<String>> = rows.collect();
        let mut more = and_more(self.steps.len(), max_rows, "more; --all lists them");
        if rows.iter().any(|row| row[1..].iter().any(|cell| cell.ends_with(')'))) {
            more.push("In brackets: how many of the step's slots have a value.".into());
        }
        let heads = [&["step", "from", "to"][..], &SHOWN, &["no frames for"]].concat();
        Table::new(&heads, rows, more)
    }
}

/// The footnote of a table that was cut short, if it was.
fn and_more(rows: usize, max_rows: usize, words: &str) -> Vec<String> {
    if rows > max_rows { vec![format!("And {} {words}.", rows - max_rows)] } else { vec![] }
}

/// Whether a field of frames is shown in another table: the split of their time, their times on screen, or their rate.
pub(crate) fn has_own_figure(key: &str) -> bool {
    let fields = [
        CPU_TIME,
        GPU_WAIT,
        BLOCKED,
        CORE_WAIT,
        THREAD_WAIT,
        DRIVER_WAIT,
        SOFTWARE_WAIT,
        GPU_AWAITED,
        DISPLAYED_TIME,
        GENERATED_COUNT,
        VSYNC_INTERVAL,
    ];
    fields.iter().chain(&GENERATED_DISPLAYED_TIMES).any(|field| field.key() == key)
}

pub(crate) fn channels_table(channels: &BTreeMap<String, RawStats>) -> Option<Table> {
    let heads = [
        "channel",
        "messages",
        "span",
        "rate",
        "min gap",
        "max gap",
        "out of order",
        "connections",
        "policy",
    ];
    let rows = channels.iter().map(|(name, stats)| {
        let time = |time, decimals| or_unknown(time, |seconds| fixed(seconds, decimals) + " s");
        vec![
            name.clone(),
            stats.events.to_string(),
            time(stats.span_s, 1),
            or_unknown(stats.source_hz, |hz| fixed(hz, 3) + " Hz"),
            time(stats.min_arrival_gap_s, 3),
            time(stats.max_arrival_gap_s, 3),
            stats.keys_not_rising.to_string(),
            stats.epochs.to_string(),
            or_unknown(stats.policy.as_ref().zip(stats.requested), |(name, value)| {
                format!("{name} ({value:?})")
            }),
        ]
    });
    Table::new(&heads, rows.collect(), vec![])
}
