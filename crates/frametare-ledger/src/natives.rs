//! Finds objects by their native ids.
//!
//! It is a hash table whose chains run through the slots. So it never has to rehash because objects
//! have come and gone, and it holds no second copy of the ids.

use crate::slots::{NONE, Slot, Slots};

pub(crate) struct NativeIdTable {
    /// The first slot of each chain. The length is a power of two.
    heads: Vec<u32>,
    count: usize,
}

impl NativeIdTable {
    pub fn new() -> Self {
        Self { heads: vec![NONE; 64], count: 0 }
    }

    /// Ids are small numbers or aligned addresses. Multiplying spreads both into the high bits.
    #[inline]
    fn chain_of(&self, native_id: u64) -> usize {
        let mixed = native_id.wrapping_mul(0x9e37_79b9_7f4a_7c15);
        (mixed >> (u64::BITS - self.heads.len().trailing_zeros())) as usize
    }

    #[inline]
    pub fn find(
        &self,
        slots: &Slots,
        native_id: u64,
        is_match: impl Fn(&Slot) -> bool,
    ) -> Option<u32> {
        let mut index = self.heads[self.chain_of(native_id)];
        while index != NONE {
            let slot = &slots[index];
            if slot.native_id == native_id && is_match(slot) {
                return Some(index);
            }
            index = slot.next;
        }
        None
    }

    #[inline]
    pub fn insert(&mut self, slots: &mut Slots, index: u32) {
        self.count += 1;
        if self.count * 2 > self.heads.len() {
            self.grow(slots);
        }
        self.link(&mut slots[index], index);
    }

    /// The slot must be in the table.
    #[inline]
    pub fn remove(&mut self, slots: &mut Slots, index: u32) {
        self.count -= 1;
        let chain = self.chain_of(slots[index].native_id);
        let after = slots[index].next;
        let mut link = &mut self.heads[chain];
        while *link != index {
            let before = *link;
            link = &mut slots[before].next;
        }
        *link = after;
    }

    #[inline]
    fn link(&mut self, slot: &mut Slot, index: u32) {
        let chain = self.chain_of(slot.native_id);
        slot.next = std::mem::replace(&mut self.heads[chain], index);
    }

    #[cold]
    fn grow(&mut self, slots: &mut Slots) {
        let heads = vec![NONE; self.heads.len() * 2];
        for mut index in std::mem::replace(&mut self.heads, heads) {
            while index != NONE {
                let next = slots[index].next;
                self.link(&mut slots[index], index);
                index = next;
            }
        }
    }
}
