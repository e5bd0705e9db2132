//! A recording as a verdict sees it: the summaries of its spans, and whether it can be trusted.

use std::collections::BTreeSet;

use frametare_core::{Outline, RowReader, ScanError};
use frametare_report::{Analysis, AnalysisError, Bounds};

use crate::{Gate, Scope, scan_facts::ScanFacts, validity::SpanContext};

/// An open recording, with the spans that have been summarised so far.
pub struct Evidence<'a> {
    recording: &'a mut dyn RowReader,
    pub(crate) scan_facts: ScanFacts,
    /// Each with its analysis, or with why there is no such span.
    spans: Vec<(Bounds, Result<Analysis, String>)>,
}

impl<'a> Evidence<'a> {
    /// Scans a recording, and summarises the first span of `gates` on the way, so that most checks read it once.
    pub fn read(recording: &'a mut dyn RowReader, gates: &[Gate]) -> Result<Self, ScanError> {
        let mut sections = gates.iter().flat_map(|gate| &gate.sections);
        let first = sections.find(|section| !section.rules.is_empty());
        let interval = recording.outline().info.interval;
        let mut bounds = first.map(|section| section.bounds(interval, 0)).unwrap_or_default();
        loop {
            match ScanFacts::read(recording, &bounds) {
                Ok((analysis, scan_facts)) => {
                    return Ok(Self { recording, scan_facts, spans: vec![(bounds, Ok(analysis))] });
                }
                Err(AnalysisError::Read(error)) => return Err(error),
                // The whole recording is always a span.
                Err(_) => bounds = Bounds::default(),
            }
        }
    }

    /// Why nothing in the recording can be trusted, if that is so.
    pub fn integrity_error(&self) -> Option<&str> {
        self.scan_facts.integrity_error.as_deref()
    }

    /// The processes that the app's memory was read from.
    pub fn app_pids(&self) -> &BTreeSet<u32> {
        &self.scan_facts.app_pids
    }

    /// The small parts of the recording.
    pub fn outline(&self) -> &Outline {
        self.recording.outline()
    }

    /// Summarises a span, unless that has been done. Returns its index for [`Evidence::span`].
    pub(crate) fn read_span(&mut self, bounds: Bounds) -> Result<usize, ScanError> {
        if let Some(index) = self.spans.iter().position(|(known, _)| *known == bounds) {
            return Ok(index);
        }
        let analysis = match Analysis::read_in_one_scan(self.recording, &bounds, &mut |_| {}) {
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

    /// What cut the whole recording short, such as a crash, in words. `None` too if it cannot be read.
    pub fn early_end(&mut self) -> Option<String> {
        self.in_whole_recording(|context| Some(context.early_end()?.to_string()))
    }

    /// The longest freeze of the whole recording, in words. `None` too if it cannot be read.
    pub fn freeze(&mut self) -> Option<String> {
        self.in_whole_recording(|context| {
            Some(context.freezes().into_iter().max_by_key(|freeze| freeze.length)?.to_string())
        })
    }

    fn in_whole_recording(
        &mut self,
        find: impl FnOnce(SpanContext) -> Option<String>,
    ) -> Option<String> {
        let index = self.read_span(Bounds::default()).ok()?;
        find(SpanContext::new(self.outline(), self.span(index).ok()?, &Scope::default()))
    }

    pub(crate) fn span(&self, index: usize) -> Result<&Analysis, &String> {
        self.spans[index].1.as_ref()
    }
}
