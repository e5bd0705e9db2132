//! The ledger of frametare's Vulkan and OpenGL hooks, which see objects from outside the app's code.

use std::panic::Location;

use crate::{
    account::Account, context::Context, handle::Handle, ledger::Ledger, recording, tally::Kind,
    violation::OnViolation,
};

/// A ledger with a live context. Dropping it reports the objects that remain as leaked.
#[doc(hidden)]
pub struct HookLedger {
    _context: Context,
    ledger: Ledger,
    /// The most bytes that have been sent, until the first frame.
    peak_before_frames: Option<u64>,
}

/// The hooks have no thread, so they call these around all that they do to the account's ledgers.
impl Account {
    /// Call this before a change, and at each frame. An app that was idle gets a census of what it held meanwhile.
    pub fn before_change(&self) {
        recording::send_census_if_due(self);
    }

    /// Call this after a change.
    pub fn after_change(&self) {
        recording::set_levels(self);
    }
}

impl HookLedger {
    pub fn new(account: &'static Account) -> Self {
        // Leaks go only to the recording: a hook must not write to the app's output.
        let builder = Ledger::builder().any_thread(true).on_violation(OnViolation::call(|_| {}));
        let ledger = builder.build_in(account);
        Self { _context: ledger.create_context(), ledger, peak_before_frames: Some(0) }
    }

    /// Objects are grouped by `name`, or by `description` if the name is empty. A recording shows
    /// `description` instead of a site. Each `caller`, the number of a call stack on the link, has
    /// its own groups.
    pub fn track(
        &self,
        caller: Option<u32>,
        kind: Kind,
        name: &str,
        description: &str,
        bytes: u64,
    ) -> Handle {
        // Two call sites, so that descriptions do not use up the label limit of the names.
        let (label, site) = match name {
            "" => (description, Location::caller()),
            name => (name, Location::caller()),
        };
        let shared = &self.ledger.0;
        let label = label.to_owned().into();
        let mut book = shared.book();
        let (group, _) =
            book.index.by_text(&shared.tallies, kind, label, site, Some(description), caller);
        self.ledger.insert_object(book, group, bytes, None, None)
    }

    pub fn frame_completed(&mut self) {
        self.peak_before_frames = None;
        self.ledger.frame_completed();
    }

    /// Sends the totals now, without ending a frame.
    pub fn send_totals(&self) {
        recording::send_totals(self.ledger.0.account);
    }

    /// Call this before memory is freed. Totals are sent at the end of a frame, and some apps have none.
    pub fn send_peak_before_frames(&mut self) {
        let Some(peak) = self.peak_before_frames else { return };
        let bytes = self.ledger.total().bytes;
        // Sending every small rise would flood the link while an app loads.
        if bytes > peak.saturating_add(peak / 64) {
            self.peak_before_frames = Some(bytes);
            self.send_totals();
        }
    }
}
