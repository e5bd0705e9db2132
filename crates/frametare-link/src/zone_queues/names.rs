//! The names of zones, each with an id. A look-up takes no lock.

use std::{
    hash::BuildHasher,
    sync::{
        LazyLock, OnceLock,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
};

use rustc_hash::FxBuildHasher;

use crate::wire::MAX_NAME_BYTES;

const MAX_NAMES: usize = 4096;
/// Half stay free, so that a search is short and ends.
const PLACES: usize = 2 * MAX_NAMES;
const OTHERS_ID: u16 = PLACES as u16 + 1;

/// A name's id is one more than its place. As an array, this would add 192 KiB to the hooks, which have no zones.
static NAMES: LazyLock<Vec<OnceLock<Box<str>>>> = LazyLock::new(|| vec![OnceLock::new(); PLACES]);
static COUNT: AtomicUsize = AtomicUsize::new(0);

pub(crate) fn id_of(name: &str) -> u16 {
    // One character more than fits, so that the name is seen to be cut.
    let name = &name[..name.ceil_char_boundary(MAX_NAME_BYTES + 1)];
    let first = FxBuildHasher.hash_one(name.as_bytes()) as usize % PLACES;
    let names = &NAMES[..PLACES];
    for place in (0..PLACES).map(|step| (first + step) % PLACES) {
        let known = match names[place].get() {
            Some(known) => known,
            None if COUNT.load(Relaxed) >= MAX_NAMES => break,
            None => names[place].get_or_init(|| {
                COUNT.fetch_add(1, Relaxed);
                name.into()
            }),
        };
        if **known == *name {
            return place as u16 + 1;
        }
    }
    OTHERS_ID
}

pub(super) fn name_of(id: u16) -> &'static str {
    let name = NAMES.get(usize::from(id).wrapping_sub(1)).and_then(OnceLock::get);
    name.map_or("(other zones)", |name| name)
}
