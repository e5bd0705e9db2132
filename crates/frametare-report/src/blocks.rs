//! The figures of consecutive blocks of a stream, which show how much they vary within one run.

use frametare_core::{PartPicker, Row, RowReader, ScanError, Wanted};

use crate::{StreamSummary, stream::StreamAccumulator};

/// Cuts each stream's frames into so many blocks of equal count, in one scan. The result is in the order of `streams`.
///
/// Blocks start at the first frame, so start-up is no empty block.
pub fn blocks_of_streams(
    recording: &mut dyn RowReader,
    streams: &[(&StreamSummary, u64)],
) -> Result<Vec<Vec<StreamSummary>>, ScanError> {
    let mut splitters =
        Vec::from_iter(streams.iter().map(|(stream, blocks)| BlockSplitter::new(stream, *blocks)));
    let parts = PartPicker::new(&recording.outline().fields);
    if streams.iter().any(|(_, blocks)| *blocks > 0) {
        recording.for_each(Wanted::FRAMES | Wanted::BREAKDOWNS, |row| {
            if let Row::Frame(number, ..) | Row::Breakdown(number, _) = &row {
                let own = splitters.iter_mut().filter(|splitter| {
                    splitter.stream.number == *number && !splitter.blocks.is_empty()
                });
                own.for_each(|splitter| splitter.push(&row, &parts));
            }
        })?;
    }
    let finished = splitters.into_iter().map(|BlockSplitter { stream, blocks, .. }| {
        let summaries = blocks.into_iter().filter_map(|block| {
            let span = block.active.clone()?;
            Some(
                block
                    .finish(
                        stream.number,
                        &stream.stream,
                        stream.timeline.clone(),
                        &recording.outline().fields,
                        &span,
                    )
                    .0,
            )
        });
        summaries.collect()
    });
    Ok(finished.collect())
}

struct BlockSplitter<'a> {
    stream: &'a StreamSummary,
    blocks: Vec<StreamAccumulator>,
    frames: u64,
    breakdowns: u64,
}

impl<'a> BlockSplitter<'a> {
    fn new(stream: &'a StreamSummary, blocks: u64) -> Self {
        let new_block =
            |_| Some(StreamAccumulator::new(stream.frame_time, stream.active.as_ref()?));
        let blocks = (0..blocks).filter_map(new_block).collect();
        Self { stream, blocks, frames: 0, breakdowns: 0 }
    }

    /// Breakdowns are counted apart, since a reader need not give each beside its frame.
    fn push(&mut self, row: &Row, parts: &PartPicker) {
        let Some(active) = &self.stream.active else { return };
        let (blocks, total) = (self.blocks.len() as u128, u128::from(self.stream.count));
        let next_block = |seen: &mut u64| {
            *seen += 1;
            (u128::from(*seen - 1) * blocks / total.max(1)) as usize
        };
        match row {
            Row::Frame(_, frame, values) if !frame.warm_up && active.contains(&frame.at) => {
                if let Some(block) = self.blocks.get_mut(next_block(&mut self.frames)) {
                    block.push_frame(frame, values, parts);
                }
            }
            Row::Breakdown(_, breakdown) if active.contains(&breakdown.at) => {
                if let Some(block) = self.blocks.get_mut(next_block(&mut self.breakdowns)) {
                    block.push_breakdown(breakdown);
                }
            }
            _ => {}
        }
    }
}
