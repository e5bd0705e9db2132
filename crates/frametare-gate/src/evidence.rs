//! A recording as a verdict sees it: the summaries of its spans, and whether it can be trusted.

use std::{
    collections::BTreeSet,
    hash::{BuildHasher, BuildHasherDefault, DefaultHasher},
    time::Duration,
};

use frametare_core::{
    DerivationCheck, Outline, Row, RowReader, ScanError, State, metric::PROCESS_MEMORY,
};
use frametare_report::{Analysis, AnalysisError, Bounds};

use crate::Gate;

/// More than enough to see that an app has restarted.
const MAX_APP_PIDS: usize = 1024;

/// What the first scan finds out about the whole recording, whatever span it summarises.
pub(crate) struct Survey {
    /// Why nothing in the recording can be trusted.
    pub integrity_error: Option<String>,
    /// A hash of its frames and samples. It is the same for a copy, and for a log and its import.
    pub identity: u64,
    /// The processes that its `process.memory` was read from.
    pub app_pids: BTreeSet<u32>,
    /// The main stream's number, and when its last frame came.
    pub main_streams_last_frame: Option<(usize, Duration)>,
}

impl Survey {
    pub fn read(
        recording: &mut dyn RowReader,
        bounds: &Bounds,
    ) -> Result<(Analysis, Self), AnalysisError> {
        let mut derivation = DerivationCheck::new(recording.outline().info.interval);
        // A sum, because readers differ in how they interleave streams and metrics.
        let mut identity = 0_u64;
        let hasher = BuildHasherDefault::<DefaultHasher>::default();
        let mut memory_metric = None;
        let mut app_pids = BTreeSet::new();
        let mut last_frames = Vec::new();
        let mut analysis = Analysis::read_with(recording, bounds, &mut |row| {
            derivation.push(row);
            match row {
                Row::Stream(number, ..) if *number == last_frames.len() => last_frames.push(None),
                Row::Frame(stream, frame, _) => {
                    last_frames[*stream] = Some(frame.at);
                    identity = identity.wrapping_add(hasher.hash_one((frame.at, frame.time)));
                }
                Row::Metric(number, metric, _) if metric.name == PROCESS_MEMORY.name => {
                    memory_metric = Some(*number);
                }
                Row::Sample(metric, _, sample) => {
                    let hash = hasher.hash_one((sample.arrived, sample.value.to_bits()));
                    identity = identity.wrapping_add(hash);
                    if memory_metric == Some(*metric) && app_pids.len() < MAX_APP_PIDS {
                        app_pids.insert(sample.subject);
                    }
                }
                _ => {}
            }
        })?;
        analysis.frame_times.clear();

        let outline = recording.outline();
        let integrity_error = if outline.state == State::Unsealed {
            Some(
                "the file is unsealed: it was cut short or altered, or is still being written"
                    .into(),
            )
        } else {
            derivation
                .finish(outline.duration)
                .first()
                .map(|it| format!("the file is altered: {it}"))
        };
        let main = analysis.summary.frames.first().map(|stream| stream.number);
        let main_streams_last_frame = main.and_then(|number| Some((number, last_frames[number]?)));
        Ok((analysis, Self { integrity_error, identity, app_pids, main_streams_last_frame }))
    }
}

/// An open recording, with the spans that have been summarised so far.
pub(crate) struct Evidence<'a> {
    recording: &'a mut dyn RowReader,
    pub survey: Survey,
    /// Each with its analysis, or with why there is no such span.
    spans: Vec<(Bounds, Result<Analysis, String>)>,
}

impl<'a> Evidence<'a> {
    /// The survey is made together with the first span of the gates, so that most checks read once.
    pub fn read(recording: &'a mut dyn RowReader, gates: &[Gate]) -> Result<Self, ScanError> {
        let mut sections = gates.iter().flat_map(|gate| &gate.sections);
        let first = sections.find(|section| !section.rules.is_empty());
        let interval = recording.outline().info.interval;
        let mut bounds = first.map(|section| section.scope.bounds(interval)).unwrap_or_default();
        loop {
            match Survey::read(recording, &bounds) {
                Ok((analysis, survey)) => {
                    return Ok(Self { recording, survey, spans: vec![(bounds, Ok(analysis))] });
                }
                Err(AnalysisError::Read(error)) => return Err(error),
                // The whole recording is always a span.
                Err(_) => bounds = Bounds::default(),
            }
        }
    }

    pub fn outline(&self) -> &Outline {
        self.recording.outline()
    }

    /// Summarises a span, unless that has been done. Returns its index for [`Evidence::span`].
    pub fn read_span(&mut self, bounds: Bounds) -> Result<usize, ScanError> {
        if let Some(index) = self.spans.iter().position(|(known, _)| *known == bounds) {
            return Ok(index);
        }
        let analysis = match Analysis::read(self.recording, &bounds) {
            Ok(mut analysis) => {
                analysis.frame_times.clear();
                Ok(analysis)
            }
            Err(AnalysisError::Read(error)) => return Err(error),
            Err(no_span) => Err(no_span.to_string()),
        };
        self.spans.push((bounds, analysis));
        Ok(self.spans.len() - 1)
    }

    pub fn span(&self, index: usize) -> Result<&Analysis, &String> {
        self.spans[index].1.as_ref()
    }
}
