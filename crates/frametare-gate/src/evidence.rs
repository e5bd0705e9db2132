//! A recording as a verdict sees it: the summaries of its spans, and whether it can be trusted.

use frametare_core::{Outline, RowReader, ScanError};
use frametare_report::{Analysis, AnalysisError, Bounds};

use crate::{
    Gate, Scope,
    doubt::{Cut, Witness},
    figure::Part,
    survey::Survey,
};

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
        let mut bounds = first.map(|section| section.bounds(interval, 0)).unwrap_or_default();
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
        let analysis = match Analysis::read_with(self.recording, &bounds, &mut |_| {}) {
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

    /// What cut the whole recording short. `None` too if it cannot be read.
    pub fn cut(&mut self) -> Option<Cut> {
        let index = self.read_span(Bounds::default()).ok()?;
        let (outline, analysis) = (self.outline(), self.span(index).ok()?);
        Witness {
            outline,
            survey: &self.survey,
            analysis,
            scope: &Scope::default(),
            is_step: false,
        }
        .cut_of(&Part::Recording)
    }

    pub fn span(&self, index: usize) -> Result<&Analysis, &String> {
        self.spans[index].1.as_ref()
    }
}
