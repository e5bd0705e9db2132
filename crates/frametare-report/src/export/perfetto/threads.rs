//! A track for each thread of a profile, and one for each thread's zones.

use std::{
    cmp::Reverse,
    io::{self, Write},
    time::Duration,
};

use frametare_core::{AppThread, Outline, ProfileSample, Row, RowReader, Wanted};
use itertools::Itertools;

use super::TraceWriter;
use crate::{costs::FunctionIndex, export::ExportError};

/// Samples in a row that share a function are one slice of it.
#[derive(Default)]
struct ThreadTrack {
    /// 0 until the thread has a sample.
    uuid: u64,
    /// The functions of its open slices, the outermost first.
    open: Vec<u32>,
    last_at: Duration,
}

fn title(thread: &AppThread) -> String {
    format!("{} ({}/{})", thread.name, thread.pid, thread.id)
}

pub(super) fn write_profile(
    recording: &mut dyn RowReader,
    trace: &mut TraceWriter<impl Write>,
) -> Result<(), ExportError> {
    let Outline { calls, threads, .. } = recording.outline();
    if calls.is_empty() {
        return Ok(());
    }
    let (index, threads) = (FunctionIndex::new(calls), threads.clone());
    let mut tracks = Vec::from_iter(threads.iter().map(|_| ThreadTrack::default()));
    recording.try_for_each(Wanted::PROFILE, |row| {
        let Row::Profile(sample) = row else { return Ok(()) };
        let track = &mut tracks[sample.thread];
        if track.uuid == 0 {
            track.uuid = trace.track(&title(&threads[sample.thread]), None)?;
        }
        track.push(&sample, &index, trace).map_err(ExportError::Write)
    })?;
    Ok(tracks.iter_mut().try_for_each(|track| track.close_from(0, trace))?)
}

impl ThreadTrack {
    /// A sample stands for the time before it.
    fn push(
        &mut self,
        sample: &ProfileSample,
        index: &FunctionIndex,
        trace: &mut TraceWriter<impl Write>,
    ) -> io::Result<()> {
        let mut stack = Vec::from_iter(index.stack(sample.call).map(|call| call.function));
        stack.reverse();
        let start = sample.at.saturating_sub(sample.weight).max(self.last_at);
        let has_run_on = !self.open.is_empty() && start - self.last_at <= sample.weight / 2;
        let shared = self
            .open
            .iter()
            .zip(&stack)
            .take_while(|(open, next)| has_run_on && open == next)
            .count();
        self.close_from(shared, trace)?;
        for function in &stack[shared..] {
            let name = index.functions[*function as usize].function.clone();
            trace.begin(self.uuid, if has_run_on { self.last_at } else { start }, name)?;
        }
        (self.open, self.last_at) = (stack, sample.at.max(start));
        Ok(())
    }

    fn close_from(&mut self, depth: usize, trace: &mut TraceWriter<impl Write>) -> io::Result<()> {
        self.open.drain(depth..).try_for_each(|_| trace.end(self.uuid, self.last_at))
    }
}

/// The file has single zones only around hitches.
pub(super) fn write_zones(
    outline: &Outline,
    trace: &mut TraceWriter<impl Write>,
) -> io::Result<()> {
    let singles = outline.zone_spans.iter().filter(|span| span.count == 1 && span.from <= span.to);
    let singles = singles.sorted_by_key(|span| (span.thread, span.from, Reverse(span.to)));
    for spans in singles.as_slice().chunk_by(|one, next| one.thread == next.thread) {
        let track =
            trace.track(&format!("zones of {}", title(&outline.threads[spans[0].thread])), None)?;
        let mut open_ends = Vec::<Duration>::new();
        for span in spans {
            while let Some(end) = open_ends.pop_if(|end| *end <= span.from) {
                trace.end(track, end)?;
            }
            trace.begin(track, span.from, outline.zones[span.zone].to_string())?;
            // Slices must nest, and spans of `tracing` need not.
            open_ends.push(open_ends.last().map_or(span.to, |outer| span.to.min(*outer)));
        }
        open_ends.into_iter().rev().try_for_each(|end| trace.end(track, end))?;
    }
    Ok(())
}
