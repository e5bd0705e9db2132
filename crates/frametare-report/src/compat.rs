//! Summaries and reports of a whole `Recording`.

use std::time::Duration;

use frametare_core::{Recording, RowReader};

use crate::{Analysis, Bounds, Report, Section, Span, SpanError, Summary, warnings_of};

const CANNOT_FAIL: &str = "a recording in memory can always be read";

impl Span {
    /// All of a recording.
    pub fn whole(recording: &Recording) -> Self {
        Self(Duration::ZERO..=recording.duration)
    }

    /// Resolves [`Bounds::between`].
    ///
    /// # Errors
    /// If an end is no marker and no time, or if the span is empty.
    pub fn between(
        recording: &Recording,
        from: Option<&str>,
        to: Option<&str>,
    ) -> Result<Self, SpanError> {
        Bounds::between(from, to).resolve_in(&recording.markers, recording.duration)
    }

    /// Resolves [`Bounds::as_asked`].
    ///
    /// # Errors
    /// If an end is no marker and no time, or if the span is empty.
    pub fn as_asked(
        recording: &Recording,
        from: Option<&str>,
        to: Option<&str>,
    ) -> Result<Self, SpanError> {
        Bounds::as_asked(from, to).resolve_in(&recording.markers, recording.duration)
    }
}

impl Summary {
    /// The figures of `span`.
    pub fn of(recording: &Recording, span: &Span) -> Self {
        Analysis::read(&mut recording.rows(), &span.clone().into()).expect(CANNOT_FAIL).summary
    }

    /// This summary with the two figures that the first release got wrong. Its attempts are judged by them.
    #[doc(hidden)]
    pub fn as_first_released(&self) -> Self {
        let mut old = self.clone();
        old.frames.iter_mut().for_each(|stream| stream.stats.stutter_pct = stream.jank_share_pct);
        for ledger in [&mut old.gpu_memory, &mut old.vulkan_memory, &mut old.vulkan_allocations]
            .into_iter()
            .flatten()
        {
            ledger.peak_bytes = ledger.first_process_peak_bytes;
        }
        old
    }
}

/// What a reader should know before trusting a recording.
pub fn warnings(recording: &Recording) -> Vec<String> {
    warnings_of(recording.rows().outline())
}

/// A page about these recordings, each with the name to show for it. Several overlay in each plot.
pub fn report(recordings: &[(String, Recording)]) -> String {
    report_with(&[], recordings)
}

/// [`report`], with `sections` at the top. Each recording's own figures are then folded away.
pub fn report_with(sections: &[Section], recordings: &[(String, Recording)]) -> String {
    let mut report = Report::default();
    for (name, recording) in recordings {
        report.add(name, &mut recording.rows()).expect(CANNOT_FAIL);
    }
    report.to_html(sections)
}
