//! Stubs for the web, where there is no recorder.

use std::time::Duration;

use gpui::{App, WindowId};

/// On the web this does nothing. Elsewhere it sends every window's frames to `frametare record`.
pub fn record(_cx: &mut App) {}

pub(crate) struct Recording;

impl Recording {
    pub fn global(_cx: &mut App) -> Self {
        Self
    }

    pub fn include(
        &self,
        _id: WindowId,
        _fixed_budget: Option<Duration>,
        _stall_threshold: Duration,
    ) {
    }
}
