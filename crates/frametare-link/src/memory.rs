//! What a GPU memory ledger needs of the link. Apps use `frametare-ledger`, which calls these.

use std::{
    sync::{
        OnceLock,
        atomic::{AtomicU32, Ordering},
    },
    time::Instant,
};

use frametare_core::{MAX_CENSUS_GROUPS, Occasion};

use crate::{
    sender,
    wire::{self, Message},
};

/// What is called while there is a recorder. None may block.
#[derive(Clone, Copy, Debug)]
pub struct Hooks {
    /// On the thread that sets a marker, just before it does.
    pub before_marker: fn(),
    /// On the link's thread, several times a second.
    pub before_send: fn(),
    /// On the thread that exits the process.
    pub before_exit: fn(),
}

static HOOKS: OnceLock<Hooks> = OnceLock::new();

/// Sets the process's hooks, if it has none yet, and starts the link.
pub fn install(hooks: Hooks) {
    HOOKS.get_or_init(|| hooks);
    sender::outbox();
}

/// A fork has the link's queue and not its thread. In one, this tells the recorder that records are
/// lost, and switches the link off. It does I/O only then, and once.
pub fn report_if_forked() {
    sender::report_if_forked();
}

pub(crate) fn hooks() -> Option<&'static Hooks> {
    HOOKS.get()
}

/// Objects of one kind and label that were made at one place. With `line` 0, `file` is any text.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs, reason = "the fields are those of `frametare_core::Group`")]
pub struct Group<'a> {
    pub kind: &'a str,
    pub label: &'a str,
    pub file: &'a str,
    pub line: u32,
    pub count: u64,
    pub bytes: u64,
}

/// Sends a census of `groups`, which come largest first. Those past the limit are only summed.
pub fn census<'a>(ledger: &str, occasion: Occasion, groups: impl IntoIterator<Item = Group<'a>>) {
    static NEXT_ID: AtomicU32 = AtomicU32::new(0);
    let Some(outbox) = sender::outbox() else { return };
    let census = NEXT_ID.fetch_add(1, Ordering::Relaxed);
    let (mut listed, mut count, mut bytes) = (0, 0_u64, 0_u64);
    for group in groups {
        (count, bytes) = (count.saturating_add(group.count), bytes.saturating_add(group.bytes));
        if usize::from(listed) < MAX_CENSUS_GROUPS {
            listed += 1;
            outbox.push(Message::Group {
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
    let (ledger, at) = (wire::cut(ledger), outbox.time_of(Instant::now()));
    outbox.push(Message::Census { census, ledger, occasion, at, listed, count, bytes });
}
