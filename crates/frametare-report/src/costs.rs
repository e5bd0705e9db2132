//! What each function and each zone costs in a frame, from `--profile` and from the app's zones.

mod functions;
mod threads;
mod zones;

use std::{ops::RangeInclusive, time::Duration};

use frametare_core::{Outline, Row, RowReader, ScanError, Wanted};

pub(crate) use self::{functions::FunctionIndex, threads::pool_name};
pub use self::{functions::FunctionSummary, zones::ZoneSummary};
use self::{functions::FunctionTotals, zones::ZoneTotals};
use crate::StreamSummary;

/// Rows are not quite in the order of time. A span is whole once they are this far past it.
const MAX_DISORDER: Duration = Duration::from_secs(5);

/// The costs in one span, the costliest first.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Costs {
    /// Empty without `--profile`.
    pub functions: Vec<FunctionSummary>,
    /// Empty unless the app has zones.
    pub zones: Vec<ZoneSummary>,
}

/// A time, and the number of frames that its costs are shared among.
#[derive(Clone, Debug)]
pub struct FrameSpan {
    times: RangeInclusive<Duration>,
    frame_count: u64,
}

impl FrameSpan {
    /// The part of `span` in which the stream drew. `stream` has the figures of that span.
    pub fn of(stream: Option<&StreamSummary>, span: &RangeInclusive<Duration>) -> Self {
        let Some((stream, first)) = stream.and_then(|stream| Some((stream, stream.first_ever?)))
        else {
            return Self { times: span.clone(), frame_count: 0 };
        };
        let end = stream.timeline.stopped_at().unwrap_or(Duration::MAX).min(*span.end());
        // The work of a stream's first frame came before it. A span within one frame is a part of that frame.
        let frame_count =
            (stream.count + stream.warm_up).saturating_sub(span.contains(&first).into()).max(1);
        Self { times: first.max(*span.start())..=end, frame_count }
    }

    /// From the first to the last of these frames.
    pub fn between_frames(frames: &StreamSummary) -> Option<Self> {
        Some(Self { times: frames.active.clone()?, frame_count: frames.count.saturating_sub(1) })
    }
}

/// The costs in each span, with so many functions and zones at most. The spans are in the order of time.
pub fn read_costs(
    recording: &mut dyn RowReader,
    spans: &[FrameSpan],
    max_listed: usize,
) -> Result<Vec<Costs>, ScanError> {
    let mut costs = vec![Costs::default(); spans.len()];
    let Outline { calls, threads, zones, .. } = recording.outline();
    if calls.is_empty() && zones.is_empty() {
        return Ok(costs);
    }
    let (index, threads, names) = (FunctionIndex::new(calls), threads.clone(), zones.clone());
    let mut of_functions = OpenSpans::<FunctionTotals>::new(spans);
    let mut of_zones = OpenSpans::<ZoneTotals>::new(spans);
    let (mut functions, mut zones) = (vec![Vec::new(); spans.len()], vec![Vec::new(); spans.len()]);
    let mut finish_functions = |place: usize, totals: FunctionTotals| {
        functions[place] = totals.finish(&index, &threads, spans[place].frame_count, max_listed);
    };
    let mut finish_zones = |place: usize, totals: ZoneTotals| {
        zones[place] = totals.finish(&names, &threads, spans[place].frame_count, max_listed);
    };
    recording.for_each(Wanted::PROFILE | Wanted::ZONES, |row| match row {
        Row::Profile(sample) => of_functions
            .at(sample.at, &mut finish_functions)
            .for_each(|totals| totals.push(&sample, &index)),
        Row::FrameZones(frame) => {
            of_zones.at(frame.at, &mut finish_zones).for_each(|totals| totals.push(&frame))
        }
        _ => {}
    })?;
    of_functions.finish_before(spans.len(), &mut finish_functions);
    of_zones.finish_before(spans.len(), &mut finish_zones);
    for ((costs, functions), zones) in costs.iter_mut().zip(functions).zip(zones) {
        *costs = Costs { functions, zones };
    }
    Ok(costs)
}

/// The totals of the spans that may yet get rows. Those of a thousand steps together would fill the memory.
struct OpenSpans<'a, Totals> {
    spans: &'a [FrameSpan],
    totals: Vec<Totals>,
    finished_count: usize,
}

impl<'a, Totals: Default> OpenSpans<'a, Totals> {
    fn new(spans: &'a [FrameSpan]) -> Self {
        Self { spans, totals: spans.iter().map(|_| Totals::default()).collect(), finished_count: 0 }
    }

    fn at(
        &mut self,
        time: Duration,
        finish: &mut impl FnMut(usize, Totals),
    ) -> impl Iterator<Item = &mut Totals> {
        let is_past = |span: &&FrameSpan| span.times.end().saturating_add(MAX_DISORDER) < time;
        let end = self.finished_count
            + self.spans[self.finished_count..].iter().take_while(is_past).count();
        self.finish_before(end, finish);
        let open = self.spans[end..].iter().zip(&mut self.totals[end..]);
        let open = open.take_while(move |(span, _)| *span.times.start() <= time);
        open.filter(move |(span, _)| span.times.contains(&time)).map(|(_, totals)| totals)
    }

    fn finish_before(&mut self, end: usize, finish: &mut impl FnMut(usize, Totals)) {
        for place in std::mem::replace(&mut self.finished_count, end)..end {
            finish(place, std::mem::take(&mut self.totals[place]));
        }
    }
}
