//! Every hitch of a recording, for the exports.

use frametare_core::{
    BurstFinder, Hitch, HitchFinder, JudgedFrame, Outline, PartPicker, Row, RowReader, TimedFrame,
    Wanted,
};

use super::ExportError;
use crate::worst::WorstFrame;

/// Gives `visit` each hitch, with what is known of its cause. Those of one stream come in the order of time.
pub(super) fn for_each(
    recording: &mut dyn RowReader,
    outline: &Outline,
    mut visit: impl FnMut(&Hitch, WorstFrame) -> std::io::Result<()>,
) -> Result<(), ExportError> {
    let picker = PartPicker::new(&outline.fields);
    let mut finders = Vec::from_iter(
        outline.streams.iter().map(|_| (BurstFinder::default(), HitchFinder::default())),
    );
    let mut visit_all = |stream: usize, found: Vec<Hitch>| {
        found
            .iter()
            .try_for_each(|hitch| visit(hitch, WorstFrame::from_hitch(hitch, stream, outline)))
    };
    recording.try_for_each(Wanted::FRAMES, |row| {
        let Row::Frame(stream, frame, values) = row else { return Ok(()) };
        let mut found = Vec::new();
        if let Some(time) = frame.time.filter(|_| !frame.warm_up) {
            let (bursts, finder) = &mut finders[stream];
            let timed = TimedFrame { at: frame.at, time, parts: picker.pick(&values) };
            bursts.push(&timed, |judged| judge(finder, judged, &mut found));
        }
        visit_all(stream, found).map_err(ExportError::Write)
    })?;
    for (stream, (bursts, mut finder)) in finders.into_iter().enumerate() {
        let mut found = Vec::new();
        bursts.finish(|judged| judge(&mut finder, judged, &mut found));
        finder.finish(|hitch| found.push(hitch));
        visit_all(stream, found)?;
    }
    Ok(())
}

fn judge(
    finder: &mut HitchFinder,
    JudgedFrame { frame, seen_time, .. }: JudgedFrame,
    found: &mut Vec<Hitch>,
) {
    if let Some(time) = seen_time {
        finder.push(frame.at, time, &frame.parts, |hitch| found.push(hitch));
    }
}
