//! What a reader should know before trusting a recording.

use std::collections::BTreeMap;

use frametare_core::{Outline, State, stats::seconds};

use crate::slowness;

/// The warnings about a recording. Its outline must be final.
pub fn warnings_of(outline: &Outline) -> Vec<String> {
    let mut warnings = Vec::new();
    if outline.state == State::Unsealed {
        warnings.push(
            "the recording is unsealed: it was cut short or changed, or is still being written"
                .into(),
        );
    }
    let mut losses = BTreeMap::<&str, u64>::new();
    for (dropped, _) in &outline.losses {
        let total = losses.entry(&dropped.reason).or_default();
        *total = total.saturating_add(dropped.count);
    }
    warnings.extend(
        losses.iter().map(|(reason, count)| format!("{count} records were dropped: {reason}")),
    );
    if let Some(at) = slowness::silent_since(outline, outline.duration) {
        let at_s = seconds(at);
        warnings.push(format!(
            "the main thread was silent from {at_s:.1} s on: it hung, or the app had gone"
        ));
    }
    warnings.extend(outline.notes.iter().map(|(note, _)| note.text.clone()));
    warnings
}
