//! What a reader should know before trusting a recording.

use std::collections::BTreeMap;

use frametare_core::{Outline, State, stats::seconds};

use crate::stalls;

/// The warnings about a recording. Its outline must be final.
pub fn warnings(outline: &Outline) -> Vec<String> {
    let mut warnings = Vec::new();
    if outline.state == State::Unsealed {
        warnings.push(
            "the recording is unsealed: it was cut short or changed, or is still being written"
                .into(),
        );
    }
    let mut losses = BTreeMap::<&str, u64>::new();
    for loss in &outline.losses {
        let total = losses.entry(&loss.reason).or_default();
        *total = total.saturating_add(loss.count);
    }
    warnings.extend(losses.iter().map(|(reason, count)| match count {
        0 => (*reason).into(),
        _ => format!("{count} records were dropped: {reason}"),
    }));
    if let Some(at) = stalls::silent_since(outline, outline.duration) {
        let at_s = seconds(at);
        warnings.push(format!(
            "the main thread was silent from {at_s:.1} s on: it hung, or the app had gone"
        ));
    }
    warnings.extend(outline.notes.iter().map(|note| note.text.clone()));
    warnings
}
