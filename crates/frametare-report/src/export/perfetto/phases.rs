//! The slices within a frame's: its phases, and its slowest views within those.

use std::{cmp::Reverse, ops::Range, time::Duration};

use frametare_core::{Breakdown, Phase, STAGES};

/// Each with its name. They lie within `frame`, outer ones first, and no two overlap in part.
///
/// The journal gives the phases' lengths and not their starts, so they are laid end to end from the
/// start of the draw, and each view is clamped to its phase.
pub(super) fn slices(
    breakdown: &Breakdown,
    frame: &Range<Duration>,
) -> Vec<(Range<Duration>, String)> {
    let clamped = |start: Duration, length: Duration, outer: &Range<Duration>| {
        start.clamp(outer.start, outer.end)
            ..start.saturating_add(length).clamp(outer.start, outer.end)
    };
    let before = |time| frame.end.saturating_sub(time);
    if let Some(stages) = breakdown.stages {
        let mut start = before(breakdown.total());
        let slices = stages.into_iter().zip(STAGES).map(|(length, name)| {
            let during = clamped(start, length, frame);
            start = start.saturating_add(length);
            (during, name.to_owned())
        });
        return slices.filter(|(during, _)| !during.is_empty()).collect();
    }
    let present = clamped(before(breakdown.present), breakdown.present, frame);
    let (mut start, drawing, mut slices) =
        (before(breakdown.drawn), frame.start..present.start, Vec::new());
    for (phase, length) in
        [Phase::Layout, Phase::Prepaint, Phase::Paint].into_iter().zip(breakdown.phases)
    {
        let mut open = vec![clamped(start, length, &drawing)];
        start = start.saturating_add(length);
        slices.push((open[0].clone(), phase.name().into()));
        let mut views: Vec<_> = breakdown.views.iter().filter(|view| view.phase == phase).collect();
        views.sort_by_key(|view| Reverse((view.began, view.length)));
        for view in views {
            while open.len() > 1 && open[open.len() - 1].end <= before(view.began) {
                open.pop();
            }
            open.push(clamped(before(view.began), view.length, &open[open.len() - 1]));
            slices.push((open[open.len() - 1].clone(), view.name.clone()));
        }
    }
    slices.push((present, "present".into()));
    slices.retain(|(during, _)| !during.is_empty());
    slices
}
