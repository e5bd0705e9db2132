//! What a ledger keeps behind its lock. None of the app's code runs in here: callbacks are handed
//! out, to be called or dropped once the lock is free.

use std::sync::{Arc, atomic::Ordering::Relaxed};

use rustc_hash::FxHashMap;

use crate::{
    Object, OverBudget, Totals,
    context::RenderThread,
    groups::{GroupIndex, GroupTally},
    natives::Natives,
    slots::{Slot, Slots},
    tally::KindTally,
};

pub(crate) type BudgetCallback = Arc<dyn Fn(OverBudget) + Send + Sync>;
pub(crate) type Crossing = Box<(BudgetCallback, OverBudget)>;

pub(crate) struct Cleanup {
    pub width: u32,
    pub height: u32,
    pub release: Box<dyn FnOnce() + Send>,
}

pub(crate) struct Book {
    pub slots: Slots,
    pub index: GroupIndex,
    /// How many objects have been tracked, and how many frames completed.
    pub serial: u64,
    pub frame: u64,
    pub context: Option<RenderThread>,
    /// Objects from before this serial were alive when an earlier context was destroyed.
    pub unreported_from: u64,
    /// By the kind's number.
    pub budgets: FxHashMap<usize, BudgetCallback>,
    natives: Natives,
    marked: FxHashMap<u32, Box<Cleanup>>,
}

impl Book {
    pub fn new() -> Self {
        Self {
            slots: Slots::new(),
            index: GroupIndex::new(),
            serial: 0,
            frame: 0,
            context: None,
            unreported_from: 0,
            budgets: FxHashMap::default(),
            natives: Natives::new(),
            marked: FxHashMap::default(),
        }
    }

    #[inline]
    pub fn group(&self, slot: &Slot) -> &Arc<GroupTally> {
        &self.index.groups[slot.group as usize]
    }

    /// The slot of the object that has this native id. In OpenGL, texture 1 and buffer 1 are two
    /// objects, so only those of the same kind as `group` count.
    #[inline]
    pub fn find_native(&self, group: u32, native_id: u64) -> Option<u32> {
        self.natives.find(&self.slots, native_id, |other| {
            Arc::ptr_eq(&self.group(other).kind, &self.index.groups[group as usize].kind)
        })
    }

    #[inline]
    pub fn insert(
        &mut self,
        group: u32,
        bytes: u64,
        native_id: Option<u64>,
    ) -> (u32, Option<Crossing>) {
        let index = self.slots.take();
        let slot = &mut self.slots[index];
        (slot.serial, slot.born_frame) = (self.serial, self.frame);
        (slot.group, slot.bytes, slot.native_id) = (group, bytes, native_id.unwrap_or(0));
        (slot.is_live, slot.has_native_id, slot.is_marked) = (true, native_id.is_some(), false);
        self.serial += 1;
        if native_id.is_some() {
            self.natives.insert(&mut self.slots, index);
        }
        (index, self.account(group, Totals::default(), one(bytes)))
    }

    #[inline]
    pub fn resize(&mut self, index: u32, bytes: u64) -> Option<Crossing> {
        let slot = Some(&mut self.slots[index]).filter(|slot| slot.is_live)?;
        let (group, old_bytes) = (slot.group, std::mem::replace(&mut slot.bytes, bytes));
        self.account(group, one(old_bytes), one(bytes))
    }

    /// Takes an object out of the totals, if it is still in them.
    #[inline]
    pub fn release(&mut self, index: u32) -> Option<Box<Cleanup>> {
        let slot = Some(&mut self.slots[index]).filter(|slot| slot.is_live)?;
        slot.is_live = false;
        let Slot { group, bytes, has_native_id, is_marked, .. } = *slot;
        if has_native_id {
            self.natives.remove(&mut self.slots, index);
        }
        let group = &self.index.groups[group as usize];
        group.live.replace(one(bytes), Totals::default());
        group.kind.live.replace(one(bytes), Totals::default());
        if is_marked { self.unmark(index) } else { None }
    }

    #[cold]
    fn unmark(&mut self, index: u32) -> Option<Box<Cleanup>> {
        self.marked.remove(&index)
    }

    /// Gives back the clean-up that will now never run: an earlier one, or this one.
    pub fn mark(&mut self, index: u32, cleanup: Box<Cleanup>) -> Option<Box<Cleanup>> {
        let slot = &mut self.slots[index];
        slot.is_marked = true;
        if slot.is_live { self.marked.insert(index, cleanup) } else { Some(cleanup) }
    }

    /// Releases the marked objects, oldest first. It looks at no others.
    pub fn sweep(&mut self) -> Vec<(Object, Arc<GroupTally>, Box<Cleanup>)> {
        if self.marked.is_empty() {
            return Vec::new();
        }
        let mut marked: Vec<_> = std::mem::take(&mut self.marked).into_iter().collect();
        marked.sort_by_key(|(index, _)| self.slots[*index].serial);
        let swept = marked.into_iter().map(|(index, cleanup)| {
            let slot = &self.slots[index];
            let swept = (self.object(slot), self.group(slot).clone(), cleanup);
            self.release(index);
            swept
        });
        swept.collect()
    }

    pub fn object(&self, slot: &Slot) -> Object {
        let (group, rare) = (self.group(slot), slot.rare.as_ref());
        Object {
            id: slot.serial,
            native_id: slot.has_native_id.then_some(slot.native_id),
            kind: group.kind.kind,
            label: rare.and_then(|rare| rare.label.as_ref()).unwrap_or(&group.label).clone(),
            bytes: slot.bytes,
            site: group.site,
            born_frame: slot.born_frame,
            backtrace: rare.and_then(|rare| rare.backtrace.clone()),
        }
    }

    #[inline]
    fn account(&self, group: u32, old: Totals, new: Totals) -> Option<Crossing> {
        let group = &self.index.groups[group as usize];
        group.live.replace(old, new);
        self.crossing(&group.kind, group.kind.replace(old, new)?)
    }

    #[cold]
    pub fn crossing(&self, kind: &KindTally, bytes: u64) -> Option<Crossing> {
        let budget_bytes = kind.budget_bytes.load(Relaxed);
        let over = OverBudget { kind: kind.kind, budget_bytes, bytes };
        Some(Box::new((self.budgets.get(&kind.number)?.clone(), over)))
    }
}

#[inline]
fn one(bytes: u64) -> Totals {
    Totals { count: 1, bytes }
}
