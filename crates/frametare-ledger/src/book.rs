//! The state behind a ledger's lock. No app code runs here: callbacks are returned to the caller,
//! which calls or drops them after unlocking.

use std::{
    collections::BTreeMap,
    ops::Range,
    sync::{Arc, atomic::Ordering::Relaxed},
};

use rustc_hash::FxHashMap;

use crate::{
    groups::{GroupIndex, GroupTally, Tallies},
    growth::Group,
    natives::NativeIdTable,
    object::Object,
    render_thread::RenderThread,
    slots::{Slot, Slots},
    tally::{KindTally, OverBudget, Totals},
};

pub(crate) type BudgetCallback = Arc<dyn Fn(OverBudget) + Send + Sync>;

/// A budget callback to call after unlocking, with its argument.
pub(crate) struct BudgetCall {
    pub callback: BudgetCallback,
    pub over_budget: OverBudget,
}

/// An object that was marked for clean-up and outlived its frame.
pub(crate) struct Swept {
    pub object: Object,
    pub group: Arc<GroupTally>,
    pub cleanup: Box<Cleanup>,
}

pub(crate) struct Cleanup {
    pub width: u32,
    pub height: u32,
    pub release: Box<dyn FnOnce() + Send>,
}

pub(crate) struct Book {
    /// The ledger, with all its clones, and each handle.
    pub users: usize,
    /// A recorder counts the objects for as long as these live.
    _tallies: Arc<Tallies>,
    pub slots: Slots,
    pub index: GroupIndex,
    /// How many objects have been tracked.
    pub serial: u64,
    /// How many frames have been completed.
    pub frame: u64,
    pub context: Option<RenderThread>,
    /// Objects from before this serial were alive when an earlier context was destroyed.
    pub unreported_from: u64,
    /// Keyed by [`KindTally::number`].
    pub budgets: FxHashMap<usize, BudgetCallback>,
    native_ids: NativeIdTable,
    marked: FxHashMap<u32, Box<Cleanup>>,
}

impl Default for Book {
    fn default() -> Self {
        Self::new(Arc::default())
    }
}

impl Book {
    pub fn new(tallies: Arc<Tallies>) -> Self {
        Self {
            users: 1,
            _tallies: tallies,
            slots: Slots::new(),
            index: GroupIndex::new(),
            serial: 0,
            frame: 0,
            context: None,
            unreported_from: 0,
            budgets: FxHashMap::default(),
            native_ids: NativeIdTable::new(),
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
        self.native_ids.find(&self.slots, native_id, |other| {
            Arc::ptr_eq(&self.group(other).kind, &self.index.groups[group as usize].kind)
        })
    }

    #[inline]
    pub fn insert(
        &mut self,
        group: u32,
        bytes: u64,
        native_id: Option<u64>,
    ) -> (u32, Option<Box<BudgetCall>>) {
        let index = self.slots.allocate();
        let slot = &mut self.slots[index];
        slot.serial = self.serial;
        slot.born_frame = self.frame;
        slot.group = group;
        slot.bytes = bytes;
        slot.native_id = native_id.unwrap_or(0);
        slot.is_live = true;
        slot.has_native_id = native_id.is_some();
        slot.is_marked = false;
        self.serial += 1;
        self.users += 1;
        if native_id.is_some() {
            self.native_ids.insert(&mut self.slots, index);
        }
        (index, self.update_totals(group, Totals::default(), one_object(bytes)))
    }

    #[inline]
    pub fn resize(&mut self, index: u32, bytes: u64) -> Option<Box<BudgetCall>> {
        let slot = Some(&mut self.slots[index]).filter(|slot| slot.is_live)?;
        let group = slot.group;
        let old_bytes = std::mem::replace(&mut slot.bytes, bytes);
        self.update_totals(group, one_object(old_bytes), one_object(bytes))
    }

    /// Takes an object out of the totals, if it is still in them.
    #[inline]
    pub fn release(&mut self, index: u32) -> Option<Box<Cleanup>> {
        let slot = Some(&mut self.slots[index]).filter(|slot| slot.is_live)?;
        slot.is_live = false;
        let Slot { group, bytes, has_native_id, is_marked, .. } = *slot;
        if has_native_id {
            self.native_ids.remove(&mut self.slots, index);
        }
        let group = &self.index.groups[group as usize];
        group.live.replace(one_object(bytes), Totals::default());
        group.kind.live.replace(one_object(bytes), Totals::default());
        if is_marked { self.unmark(index) } else { None }
    }

    #[cold]
    fn unmark(&mut self, index: u32) -> Option<Box<Cleanup>> {
        self.marked.remove(&index)
    }

    /// Marks an object for clean-up. Returns the clean-up that will never run, to drop after
    /// unlocking: the one replaced, or `cleanup` if the object was already released.
    pub fn mark(&mut self, index: u32, cleanup: Box<Cleanup>) -> Option<Box<Cleanup>> {
        let slot = &mut self.slots[index];
        slot.is_marked = true;
        if slot.is_live { self.marked.insert(index, cleanup) } else { Some(cleanup) }
    }

    /// Releases the marked objects, oldest first, without visiting unmarked ones.
    pub fn sweep(&mut self) -> Vec<Swept> {
        if self.marked.is_empty() {
            return Vec::new();
        }
        let mut marked: Vec<_> = std::mem::take(&mut self.marked).into_iter().collect();
        marked.sort_by_key(|(index, _)| self.slots[*index].serial);
        let swept = marked.into_iter().map(|(index, cleanup)| {
            let slot = &self.slots[index];
            let swept =
                Swept { object: self.object(slot), group: self.group(slot).clone(), cleanup };
            self.release(index);
            swept
        });
        swept.collect()
    }

    pub fn object(&self, slot: &Slot) -> Object {
        let group = self.group(slot);
        let extras = slot.extras.as_ref();
        Object {
            id: slot.serial,
            native_id: slot.has_native_id.then_some(slot.native_id),
            kind: group.kind.kind,
            label: extras.and_then(|extras| extras.label.as_ref()).unwrap_or(&group.label).clone(),
            bytes: slot.bytes,
            site: group.site,
            born_frame: slot.born_frame,
            backtrace: extras.and_then(|extras| extras.backtrace.clone()),
        }
    }

    /// The live objects with these serials, by group.
    pub fn live_groups(&self, serials: Range<u64>) -> Vec<(Arc<GroupTally>, Group)> {
        let mut groups = BTreeMap::new();
        for slot in self.slots.live().filter(|slot| serials.contains(&slot.serial)) {
            let (_, group) = groups.entry(slot.group).or_insert_with(|| {
                let backtrace = slot.extras.as_ref().and_then(|extras| extras.backtrace.clone());
                (self.group(slot).clone(), Group { backtrace, ..Group::empty(self.group(slot)) })
            });
            group.count += 1;
            group.bytes = group.bytes.saturating_add(slot.bytes);
        }
        groups.into_values().collect()
    }

    #[inline]
    fn update_totals(&self, group: u32, old: Totals, new: Totals) -> Option<Box<BudgetCall>> {
        let group = &self.index.groups[group as usize];
        group.live.replace(old, new);
        self.budget_call(&group.kind, group.kind.replace(old, new)?)
    }

    #[cold]
    pub fn budget_call(&self, kind: &KindTally, bytes: u64) -> Option<Box<BudgetCall>> {
        let budget_bytes = kind.budget_bytes.load(Relaxed);
        let over_budget = OverBudget { kind: kind.kind, budget_bytes, bytes };
        let callback = self.budgets.get(&kind.number)?.clone();
        Some(Box::new(BudgetCall { callback, over_budget }))
    }
}

#[inline]
fn one_object(bytes: u64) -> Totals {
    Totals { count: 1, bytes }
}
