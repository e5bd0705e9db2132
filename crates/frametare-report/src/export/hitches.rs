//! Every hitch of a recording, for the exports.

use frametare_core::{Hitch, HitchFinder, Outline, PartPicker, Row, RowReader, Wanted};

use super::ExportError;
use crate::worst::WorstFrame;

/// Gives `visit` each hitch, with what is known of its cause. Those of one stream come in the order of time.
pub(super) fn for_each(
    recording: &mut dyn RowReader,
    outline: &Outline,
    mut visit: impl FnMut(&Hitch, WorstFrame) -> std::io::Result<()>,
) -> Result<(), ExportError> {
    let picker = PartPicker::new(&outline.fields);
    let mut finders = Vec::from_iter(outline.streams.iter().map(|_| HitchFinder::default()));
    let mut visit_all = |stream: usize, found: Vec<Hitch>| {
        found
            .iter()
            .try_for_each(|hitch| visit(hitch, WorstFrame::from_hitch(hitch, stream, outline)))
    };
    recording.try_for_each(Wanted::FRAMES, |row| {
        let Row::Frame(stream, frame, values) = row else { return Ok(()) };
        let mut found = Vec::new();
        if let Some(time) = frame.time.filter(|_| !frame.warm_up) {
            finders[stream].push(frame.at, time, picker.pick(&values), |hitch| found.push(hitch));
        }
        visit_all(stream, found).map_err(ExportError::Write)
    })?;
    for (stream, finder) in finders.into_iter().enumerate() {
        let mut found = Vec::new();
        finder.finish(|hitch| found.push(hitch));
        visit_all(stream, found)?;
    }
    Ok(())
}
