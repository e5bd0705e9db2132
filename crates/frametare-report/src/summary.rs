//! Every figure of a recording. Its JSON form is a contract: keys are added, and never renamed.

use std::collections::BTreeMap;

use frametare_core::{
    Ending, MetricFacts, MetricStats, Origin, PublishRule, RawStats, Scope, State, Unit,
    log_details,
};
use serde::Serialize;

use crate::{
    CauseSummary, CommandSummary, Finding, MemorySummary, StackSummary, StallSummary, StepSummary,
    StreamSummary, ThermalSummary, WorstFrame,
};

/// The figures of a recording, or of a span of it. `Display` gives the text for people, and `{:#}` every table.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Summary {
    /// The version of this JSON form.
    pub format: u32,
    /// Whether it was smooth and what to fix, worst first.
    pub findings: Vec<Finding>,
    /// Whether the recording was finished and is unchanged.
    pub state: State,
    /// How the recording ended. `None` for a log, and for a recording that was cut short.
    pub ending: Option<Ending>,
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
    /// If a recording of a desktop app has no frames: why that may be, and what to try.
    pub no_frames: Option<String>,
    /// Each window, swapchain or layer; the main one first.
    pub frames: Vec<StreamSummary>,
    /// The main thread's stalls. `None` where the source cannot see them.
    pub stalls: Option<StallSummary>,
    /// Why frames were late or the main thread stalled; the costliest first.
    pub causes: Vec<CauseSummary>,
    /// The 20 longest hitches or late frames, the longest first.
    pub worst_frames: Vec<WorstFrame>,
    /// What `--stacks` cost the app. `None` without it.
    pub stacks: Option<StackSummary>,
    /// Each metric, by name.
    pub metrics: BTreeMap<String, MetricSummary>,
    /// How each of a device's channels delivered, by name.
    pub raw: BTreeMap<String, RawStats>,
    /// Whether a phone throttled. `None` if it gave no thermal state in the span.
    pub thermal: Option<ThermalSummary>,
    /// The commands that the recorder ran on an Android device, by name.
    pub device_commands: BTreeMap<String, CommandSummary>,
    /// GPU memory by kind, its growth and its leaks, if the app has a ledger.
    pub gpu_memory: Option<MemorySummary>,
    /// The images and buffers that the Vulkan layer saw, by kind, with their growth and leaks.
    pub vulkan_memory: Option<MemorySummary>,
    /// The device memory that the Vulkan layer saw, by heap, with its growth and leaks.
    pub vulkan_allocations: Option<MemorySummary>,
    /// The textures, renderbuffers and buffers that the OpenGL hooks saw, with their growth and leaks.
    pub opengl_memory: Option<MemorySummary>,
    /// The markers in the span.
    pub markers: Vec<MarkerSummary>,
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
#[non_exhaustive]
pub struct MetricSummary {
    /// What its values are in.
    pub unit: Unit,
    /// Whether it describes a process or the whole device.
    pub scope: Scope,
    /// How its slots got their values, where the recording says.
    pub publish_rule: Option<PublishRule>,
    /// Its figures.
    #[serde(flatten)]
    pub stats: MetricStats,
    /// What a reader needs to know about it.
    #[serde(skip)]
    pub facts: MetricFacts,
    /// Its number in the recording.
    #[serde(skip)]
    pub number: usize,
}

/// A named moment.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct MarkerSummary {
    /// When it was set, from the start of the recording.
    pub at_s: f64,
    /// The name that the user gave it.
    pub name: String,
}

impl Summary {
    /// The stream of this name, or with no name the main one, if it has frames in the span.
    ///
    /// In a log, a program's name stands for its stream with most frames.
    pub fn stream(&self, name: Option<&str>) -> Option<&StreamSummary> {
        let mut streams = self.frames.iter().filter(|stream| stream.stats.count > 0);
        let Some(name) = name else { return streams.next() };
        let is_of_program = |stream: &&StreamSummary| {
            let has_program = self.origin == Origin::Import || stream.facts.is_fallback;
            has_program && log_details::is_named(log_details::program_of(&stream.stream), name)
        };
        streams.clone().find(|stream| stream.stream == name).or_else(|| streams.find(is_of_program))
    }

    /// Says whose frames the main figures are, if this is a PresentMon log of several programs.
    pub fn choice_of_program(&self) -> Option<String> {
        let main = self.stream(None).filter(|_| self.origin == Origin::Import)?;
        if self.details.get(log_details::FORMAT).is_some_and(|it| it.starts_with("Android")) {
            return None;
        }
        let chosen = log_details::program_of(&main.stream);
        let mut others = Vec::new();
        for program in self.frames.iter().map(|it| log_details::program_of(&it.stream)) {
            if program != chosen
                && !program.is_empty()
                && !others.contains(&program)
                && others.len() < 10
            {
                others.push(program);
            }
        }
        (!others.is_empty()).then(|| {
            format!(
                "the log has several programs, and the main figures are of {:?}, which has most frames; --process chooses another: {}",
                main.stream,
                others.join(", ")
            )
        })
    }

    /// The ledgers that the recording has.
    pub fn ledgers(&self) -> impl Iterator<Item = &MemorySummary> {
        [&self.gpu_memory, &self.vulkan_memory, &self.vulkan_allocations, &self.opengl_memory]
            .into_iter()
            .flatten()
    }
}
