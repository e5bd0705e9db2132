//! Each thread's open zones, since C has no value whose end would end one.

use std::{
    cell::RefCell,
    mem::ManuallyDrop,
    sync::atomic::{AtomicBool, Ordering::Relaxed},
};

use frametare_link::Zone;

/// Deeper zones are only counted, so that each end still finds its beginning.
const MAX_DEPTH: usize = 256;

static HAS_BEGUN_ANY: AtomicBool = AtomicBool::new(false);

struct OpenZones {
    /// A zone that its thread never ended has no time.
    zones: ManuallyDrop<[Option<Zone>; MAX_DEPTH]>,
    depth: usize,
}

thread_local! {
    static OPEN: RefCell<OpenZones> =
        const { RefCell::new(OpenZones { zones: ManuallyDrop::new([const { None }; _]), depth: 0 }) };
}

pub fn push(zone: Option<Zone>) {
    if !HAS_BEGUN_ANY.load(Relaxed) {
        HAS_BEGUN_ANY.store(true, Relaxed);
    }
    OPEN.with_borrow_mut(|OpenZones { zones, depth }| {
        match zones.get_mut(*depth) {
            Some(place) => *place = zone,
            None => std::mem::forget(zone),
        }
        *depth += 1;
    });
}

/// A zone that began before the recorder came has no place, and is passed over.
pub fn pop() {
    if HAS_BEGUN_ANY.load(Relaxed) {
        let ended = OPEN.with_borrow_mut(|OpenZones { zones, depth }| {
            *depth = depth.checked_sub(1)?;
            zones.get_mut(*depth)?.take()
        });
        drop(ended);
    }
}
