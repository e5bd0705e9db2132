//! What a history keeps of one recording.

use std::time::{Duration, SystemTime};

use frametare_core::{EndCause, RowReader, log_details};
use frametare_report::{
    AnalysisError, Bounds,
    figures::{Better, Definition},
};
use itertools::Itertools;

use crate::{
    Scope,
    figure::{self, Figure, Part},
    scan_facts::ScanFacts,
    validity::SpanContext,
};

/// The figures that are followed, beside one of each metric. Counts are not, since runs differ in length.
const KEYS: [&str; 11] = [
    "fps",
    "low1_fps",
    "mean_ms",
    "p50_ms",
    "p95_ms",
    "p99_ms",
    "hitch_ms_per_s",
    "draw_mean_ms",
    "gpu_mean_ms",
    "peak_bytes",
    "leaked_bytes",
];

/// One run's figures, with when and where it ran.
#[derive(Clone, Debug)]
pub struct HistoryEntry {
    pub(super) name: String,
    /// `None` if it lacks the tag.
    pub(super) build: Option<String>,
    pub(super) started: SystemTime,
    pub(super) is_dated_by_file: bool,
    pub(super) identity: u64,
    hardware: String,
    /// The host's name, the device's serial number, or for a log its program.
    pub(super) machine_name: Option<String>,
    pub(super) has_frames: bool,
    /// What went wrong in it.
    pub(super) fault: Option<String>,
    pub(super) figures: Vec<(String, Definition, f64)>,
}

impl HistoryEntry {
    /// Reads the figures of `scope`. The run's build is its value of `tag`, or without one its name.
    ///
    /// `modified` stands for its time if the recording has none, as a log does not.
    pub fn read(
        name: &str,
        recording: &mut dyn RowReader,
        scope: &Scope,
        tag: Option<&str>,
        modified: SystemTime,
    ) -> Result<Self, AnalysisError> {
        let bounds = Bounds::between(scope.from.as_deref(), scope.to.as_deref());
        let (analysis, scan_facts) = ScanFacts::read(recording, &bounds)?;
        let (outline, summary) = (recording.outline(), &analysis.summary);
        let context = SpanContext::new(outline, &analysis, scope);
        let detail = |key: &str| summary.details.get(key).cloned();
        let started_ns = detail("started_unix_ns")
            .or_else(|| detail(log_details::MODIFIED_UNIX_NS))
            .and_then(|ns| ns.parse().ok());
        // With a phone, it does not matter which computer it was plugged into.
        let (hardware, machine_name) = match detail("device") {
            Some(device) => (device, detail("device_udid")),
            None => (
                ["cpu", "gpu"].into_iter().filter_map(detail).join(", "),
                detail("host").or_else(|| detail(log_details::PROGRAM)),
            ),
        };

        let (mut figures, mut missing_frames) = (Vec::new(), None);
        for figure in followed(context) {
            let Some(value) = context.number(&figure) else { continue };
            match context.loss(&figure).or_else(|| context.inexcusable_shortfall(&figure)) {
                None => figures.push((figure.name(), figure.definition, value)),
                Some(reason) if figure.part == Part::Frames => missing_frames = Some(reason),
                Some(_) => {}
            }
        }
        let was_cut_off = detail("duration_limit_ns").is_some()
            && outline.ending.is_some_and(|ending| ending.cause == EndCause::Interrupted);
        Ok(Self {
            name: name.into(),
            build: tag.map_or(Some(name.into()), |tag| {
                summary.tags.get(tag).cloned().or_else(|| detail(tag))
            }),
            started: started_ns
                .map_or(modified, |ns| SystemTime::UNIX_EPOCH + Duration::from_nanos(ns)),
            is_dated_by_file: detail("started_unix_ns").is_none(),
            identity: scan_facts.identity,
            hardware,
            machine_name,
            has_frames: context.stream().is_some(),
            fault: (scan_facts.integrity_error.clone())
                .or_else(|| Some(context.early_end()?.to_string()))
                .or_else(|| was_cut_off.then(|| "it was interrupted".into()))
                .or(missing_frames),
            figures,
        })
    }

    /// A file that could not be read, which a history lists and leaves out.
    pub fn unreadable(name: &str, reason: &str, modified: SystemTime) -> Self {
        Self {
            name: name.into(),
            build: None,
            started: modified,
            is_dated_by_file: true,
            identity: 0,
            hardware: String::new(),
            machine_name: None,
            has_frames: false,
            fault: Some(reason.into()),
            figures: Vec::new(),
        }
    }

    pub(super) fn machine(&self, with_name: bool) -> String {
        match self.machine_name.as_ref().filter(|_| with_name) {
            Some(name) if self.hardware.is_empty() => name.clone(),
            Some(name) => format!("{name} ({})", self.hardware),
            None if self.hardware.is_empty() => "an unknown machine".into(),
            None => self.hardware.clone(),
        }
    }
}

fn followed(context: SpanContext) -> impl Iterator<Item = Figure> {
    let metrics = context.analysis.summary.metrics.values().map(|known| &*known.metric);
    let of_metrics =
        metrics.filter(|metric| !figure::is_impostor(metric)).filter_map(figure::main_of_metric);
    let built_in = figure::built_in().filter(|figure| KEYS.contains(&figure.definition.key));
    built_in.chain(of_metrics).filter(|figure| figure.definition.better != Better::Neither)
}

pub(super) fn is_of_slowest_frames(definition: &Definition) -> bool {
    ["low1_fps", "p99_ms", "hitch_ms_per_s"].contains(&definition.key)
}
