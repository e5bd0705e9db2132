//! Every figure of a recording. Its JSON form is a contract: keys are added, and never renamed.

use std::{collections::BTreeMap, sync::Arc};

use frametare_core::{
    Ending, Metric, MetricStats, Origin, PublishRule, RawStats, Scope, State, Timing, Unit,
    catalogue::ALL_LEDGERS, log_details,
};
use itertools::Itertools;
use serde::{Serialize, Serializer};

use crate::{
    CauseSummary, Finding, FunctionSummary, MemorySummary, StallSummary, StepSummary,
    StreamSummary, ThermalSummary, ZoneSummary,
    device::CommandSummary,
    metric_gaps::MetricGap,
    worst::{StackSummary, WorstFrame},
};

/// The figures of a recording, or of a span of it. `Display` gives the text for people, and `{:#}` every table.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Summary {
    /// The version of this JSON form.
    pub format: u32,
    /// Whether it was smooth and what to fix, worst first.
    pub findings: Vec<Finding>,
    /// Whether the recording was finished and is unchanged.
    pub state: State,
    /// How the recording ended. `None` for a log, and for a recording that was cut short.
    pub ending: Option<Ending>,
    /// How each process ended that drew or used the link, if it did so in the span.
    pub(crate) process_ends: Vec<ProcessEndSummary>,
    /// What kind of evidence it is.
    pub origin: Origin,
    /// The length of the span.
    pub duration_s: f64,
    /// Where in the recording the span starts.
    pub from_s: f64,
    /// The length of a slot.
    pub interval_s: f64,
    /// How many records were lost, in the whole recording. Of fallback streams, only the main one's process counts.
    pub dropped: u64,
    /// If the recording has no frames: why that may be, and what to try.
    pub(crate) no_frames: Option<String>,
    /// Each window, swapchain or layer; the main one first.
    pub frames: Vec<StreamSummary>,
    /// The main thread's stalls. `None` where the source cannot see them.
    pub stalls: Option<StallSummary>,
    /// Why frames were late or the main thread stalled; the costliest first.
    pub causes: Vec<CauseSummary>,
    /// The 20 longest hitches or late frames, the longest first.
    pub(crate) worst_frames: Vec<WorstFrame>,
    /// What `--stacks` cost the app. `None` without it.
    pub(crate) stacks: Option<StackSummary>,
    /// With `--profile`: the costliest functions, the costliest first.
    pub functions: Vec<FunctionSummary>,
    /// The app's zones, the costliest first.
    pub zones: Vec<ZoneSummary>,
    /// Each metric, by name.
    pub metrics: BTreeMap<String, MetricSummary>,
    /// How each of a device's channels delivered, by name.
    pub raw: BTreeMap<String, RawStats>,
    /// Whether a phone throttled. `None` if it gave no thermal state in the span.
    pub thermal: Option<ThermalSummary>,
    /// The commands that the recorder ran on an Android device, by name.
    pub(crate) device_commands: BTreeMap<String, CommandSummary>,
    /// The GPU memory ledgers that the recording has. JSON has a key for each of [`ALL_LEDGERS`], null if it is absent.
    #[serde(flatten, serialize_with = "by_ledger_key")]
    pub ledgers: Vec<MemorySummary>,
    /// The markers in the span.
    pub(crate) markers: Vec<MarkerSummary>,
    /// The figures from each of those markers to the next, or to the end.
    pub steps: Vec<StepSummary>,
    /// The user's own facts, from `--tag`.
    pub tags: BTreeMap<String, String>,
    /// What a reader should know before trusting the figures.
    pub warnings: Vec<String>,
    /// What was run, where, and with which settings and tool.
    pub details: BTreeMap<String, String>,
}

/// The figures of one metric.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct MetricSummary {
    /// What its values are in.
    pub unit: Unit,
    /// Whether it describes a process or the whole device.
    pub scope: Scope,
    pub(crate) publish_rule: PublishRule,
    /// Its figures.
    #[serde(flatten)]
    pub stats: MetricStats,
    /// On a phone: the times with no value whose reason is known.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) gaps: Vec<MetricGap>,
    /// The metric itself.
    #[serde(skip)]
    pub metric: Arc<Metric>,
    /// Its number in the recording.
    #[serde(skip)]
    pub number: usize,
}

/// A named moment.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub(crate) struct MarkerSummary {
    /// When it was set, from the start of the recording.
    pub at_s: f64,
    pub name: String,
}

/// How a process ended.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub(crate) struct ProcessEndSummary {
    pub at_s: f64,
    pub pid: u32,
    /// `exit`, `signal`, `exec` or `unknown`.
    pub how: &'static str,
    pub exit_code: Option<i32>,
    pub signal: Option<i32>,
    pub is_crash: bool,
}

impl Summary {
    /// The stream of this name, or with no name the main one, if it has frames in the span.
    ///
    /// In a log, a program's name stands for its stream with most frames.
    pub fn stream(&self, name: Option<&str>) -> Option<&StreamSummary> {
        let mut streams = self.frames.iter().filter(|stream| stream.count > 0);
        let Some(name) = name else { return streams.next() };
        let is_of_program = |stream: &&StreamSummary| {
            let has_program = self.origin == Origin::Import || stream.stream.is_fallback;
            has_program && log_details::is_named(log_details::program_of(&stream.name), name)
        };
        streams.clone().find(|stream| stream.name == name).or_else(|| streams.find(is_of_program))
    }

    /// The main stream, and the app's other windows. A log's other streams are left out: it does not say when a
    /// swapchain closes, so a menu that has gone would read as a hang.
    pub fn streams_of_app(&self) -> impl Iterator<Item = &StreamSummary> {
        let main = self.frames.first();
        self.frames.iter().filter(move |other| {
            main.is_some_and(|main| {
                let is_own = self.origin != Origin::Import
                    && other.stream.is_fallback == main.stream.is_fallback;
                is_own || other.number == main.number
            })
        })
    }

    /// Says whose frames the main figures are, if this is a PresentMon log of several programs.
    pub fn choice_of_program(&self) -> Option<String> {
        let main = self.stream(None).filter(|_| self.origin == Origin::Import)?;
        // An Android dump names its streams for windows, which are no programs.
        if main.frame_time == Timing::FromIntendedVsync {
            return None;
        }
        let chosen = log_details::program_of(&main.name);
        let programs = self.frames.iter().map(|stream| log_details::program_of(&stream.name));
        let others = programs.filter(|program| *program != chosen && !program.is_empty());
        let others = others.unique().take(10).join(", ");
        (!others.is_empty()).then(|| {
            format!(
                "the log has several programs, and the main figures are of {:?}, which has most frames; --process chooses another: {others}", main.name
            )
        })
    }
}

fn by_ledger_key<S: Serializer>(
    ledgers: &[MemorySummary],
    serializer: S,
) -> Result<S::Ok, S::Error> {
    serializer.collect_map(
        ALL_LEDGERS
            .iter()
            .map(|&names| (names.key, ledgers.iter().find(|ledger| ledger.names == names))),
    )
}
