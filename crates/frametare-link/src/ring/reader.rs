//! Takes the records out of a ring.

use std::sync::atomic::Ordering::*;

use frametare_core::RecordKinds;

use super::layout::{IS_WRITTEN, RING_WORDS, Ring, WORD_BYTES};
use crate::{
    encoding::{self, MAX_ENCODED_BYTES},
    wire::Message,
};

/// The ring holds something that the hooks did not write.
#[derive(Debug, PartialEq)]
pub struct Damaged;

/// The recorder's place in one ring. It keeps its own copy, since the app could change the ring's.
#[derive(Default)]
pub struct RingReader {
    tail: u64,
    reported_drops: u32,
}

impl RingReader {
    /// Adds the ring's messages to `out`, with each loss in its place among them.
    ///
    /// It stops at a record that is still being written. If `has_ended`, nothing will finish such a
    /// record, and it is passed over: its call had not returned to the app.
    pub fn read(
        &mut self,
        ring: &Ring,
        has_ended: bool,
        out: &mut Vec<Message>,
    ) -> Result<(), Damaged> {
        // Each drop counted so far either came after all of these records, or is in a record's header.
        let drops = ring.dropped_count.load(Acquire) as u32;
        let head = ring.head.0.load(Acquire);
        if head.wrapping_sub(self.tail) > RING_WORDS as u64 {
            return Err(Damaged);
        }
        let mut words = [[0; WORD_BYTES]; MAX_ENCODED_BYTES.div_ceil(WORD_BYTES)];
        while self.tail != head {
            let header = ring.word(self.tail).load(Acquire);
            let is_written = header & IS_WRITTEN != 0;
            if !is_written && !has_ended {
                break;
            }
            let word_count = ((header & (IS_WRITTEN - 1)) as usize).div_ceil(WORD_BYTES);
            let fits = (word_count as u64) < head.wrapping_sub(self.tail);
            let body = words.get_mut(..word_count).filter(|_| fits).ok_or(Damaged)?;
            self.take_word(ring);
            body.fill_with(|| self.take_word(ring).to_le_bytes());
            if is_written {
                self.report_drops((header >> 32) as u32, ring, out);
                let message = encoding::read_message(&mut body.as_flattened());
                out.push(message.ok().flatten().ok_or(Damaged)?);
            }
        }
        ring.tail.0.store(self.tail, Release);
        if self.tail == head {
            self.report_drops(drops, ring, out);
        }
        Ok(())
    }

    fn take_word(&mut self, ring: &Ring) -> u64 {
        let place = ring.word(self.tail);
        self.tail = self.tail.wrapping_add(1);
        let word = place.load(Relaxed);
        place.store(0, Relaxed);
        word
    }

    /// `total` may be behind, since threads read the count in another order than they write.
    fn report_drops(&mut self, total: u32, ring: &Ring, out: &mut Vec<Message>) {
        if let Ok(count @ 1..) = u64::try_from(total.wrapping_sub(self.reported_drops) as i32) {
            let kinds = RecordKinds::from_bits_truncate(ring.dropped_kinds.load(Relaxed));
            out.push(Message::DroppedOf(count, kinds));
            self.reported_drops = total;
        }
    }
}
