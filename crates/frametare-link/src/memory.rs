//! The link's interface for GPU memory ledgers. Apps use `frametare-ledger`, which calls these
//! functions.

use std::{
    sync::atomic::{AtomicU32, Ordering},
    time::Instant,
};

use frametare_core::{MAX_CENSUS_GROUPS, Occasion};

pub use crate::state::Hooks;
use crate::{
    sender, state,
    wire::{self, Message},
};

/// For how many different totals a recorder keeps the hooks' last census. It uses the one at which the app comes to rest.
#[doc(hidden)]
pub const KEPT_CENSUSES: usize = 32;

/// Sets the process's hooks, if it has none yet, and starts the link.
pub fn install(hooks: Hooks) {
    state::MEMORY_HOOKS.get_or_init(|| hooks);
    sender::channel();
}

/// Objects of one kind and label that were created at one place.
#[derive(Clone, Copy, Debug)]
pub struct CensusGroup<'a> {
    /// The objects' kind, such as `Texture`.
    pub kind: &'a str,
    /// The label that the app gave the objects.
    pub label: &'a str,
    /// The source file that created the objects, or any description if `line` is 0.
    pub file: &'a str,
    /// The line in `file`, or 0 if there is no source location.
    pub line: u32,
    /// The number of objects.
    pub count: u64,
    /// The objects' total size.
    pub bytes: u64,
}

/// Sends a census of `groups`, which must come largest first. Groups past [`MAX_CENSUS_GROUPS`]
/// count only in the totals.
pub fn census<'a>(
    ledger: &str,
    occasion: Occasion,
    groups: impl IntoIterator<Item = CensusGroup<'a>>,
) {
    static NEXT_ID: AtomicU32 = AtomicU32::new(0);
    let Some(channel) = sender::channel() else { return };
    let census = NEXT_ID.fetch_add(1, Ordering::Relaxed);
    let mut listed = 0;
    let mut count = 0_u64;
    let mut bytes = 0_u64;
    for group in groups {
        count = count.saturating_add(group.count);
        bytes = bytes.saturating_add(group.bytes);
        if usize::from(listed) < MAX_CENSUS_GROUPS {
            listed += 1;
            channel.push(Message::Group {
                census,
                kind: wire::cut(group.kind),
                label: wire::cut(group.label),
                file: wire::cut_start(group.file),
                line: group.line,
                count: group.count,
                bytes: group.bytes,
            });
        }
    }
    let ledger = wire::cut(ledger);
    let at = channel.time_of(Instant::now());
    channel.push(Message::Census { census, ledger, occasion, at, listed, count, bytes });
}
