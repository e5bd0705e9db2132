//! A slab allocator with one slot for each tracked object.

use std::{
    backtrace::Backtrace,
    borrow::Cow,
    ops::{Index, IndexMut},
    sync::Arc,
};

/// Slots come in blocks, so that growing never copies them and never doubles their memory.
const BLOCK_SLOTS: usize = 64;
pub(crate) const NONE: u32 = u32::MAX;

#[derive(Default)]
pub(crate) struct Slot {
    /// How many objects the ledger had tracked before this one.
    pub serial: u64,
    pub born_frame: u64,
    pub bytes: u64,
    pub native_id: u64,
    pub extras: Option<Box<Extras>>,
    pub group: u32,
    /// The next slot in its chain of native ids, or the next free slot.
    pub next: u32,
    /// A released object is in no total, but keeps its slot for as long as it has a handle.
    pub is_live: bool,
    pub has_native_id: bool,
    pub is_marked: bool,
}

/// Fields that most objects lack, boxed to keep a slot small.
pub(crate) struct Extras {
    pub label: Option<Cow<'static, str>>,
    pub backtrace: Option<Arc<Backtrace>>,
}

pub(crate) struct Slots {
    #[allow(clippy::vec_box, reason = "the blocks must not move")]
    blocks: Vec<Box<[Slot; BLOCK_SLOTS]>>,
    first_free: u32,
}

impl Slots {
    pub fn new() -> Self {
        Self { blocks: Vec::new(), first_free: NONE }
    }

    /// Takes a slot off the free list. The caller overwrites its stale fields.
    #[inline]
    pub fn allocate(&mut self) -> u32 {
        if self.first_free == NONE {
            self.grow();
        }
        let index = self.first_free;
        self.first_free = self[index].next;
        index
    }

    #[cold]
    fn grow(&mut self) {
        self.first_free = (self.blocks.len() * BLOCK_SLOTS) as u32;
        self.blocks.push(Box::new(std::array::from_fn(|index| {
            let next = index + 1;
            let next = if next < BLOCK_SLOTS { self.first_free + next as u32 } else { NONE };
            Slot { next, ..Slot::default() }
        })));
    }

    #[inline]
    pub fn free(&mut self, index: u32) {
        let next = std::mem::replace(&mut self.first_free, index);
        let slot = &mut self[index];
        slot.next = next;
        slot.extras = None;
    }

    pub fn live(&self) -> impl Iterator<Item = &Slot> {
        self.blocks.iter().flat_map(|block| block.iter()).filter(|slot| slot.is_live)
    }
}

impl Index<u32> for Slots {
    type Output = Slot;

    #[inline]
    fn index(&self, index: u32) -> &Slot {
        &self.blocks[index as usize / BLOCK_SLOTS][index as usize % BLOCK_SLOTS]
    }
}

impl IndexMut<u32> for Slots {
    #[inline]
    fn index_mut(&mut self, index: u32) -> &mut Slot {
        &mut self.blocks[index as usize / BLOCK_SLOTS][index as usize % BLOCK_SLOTS]
    }
}
