//! Stubs for the web, where there is no recorder.

use std::sync::Arc;

use frametare_core::Occasion;

use crate::{Account, Totals, groups::GroupTally, ledger::Shared};

pub(crate) struct State;

impl State {
    pub const fn new(_: fn()) -> Self {
        Self
    }
}

pub(crate) fn register(_: &Arc<Shared>) {}

pub(crate) fn send_totals(_: &Account) {}

pub(crate) fn frame_completed(_: &Account) {}

pub(crate) fn send_census(
    _: &Account,
    _: Occasion,
    _: impl Iterator<Item = (Arc<GroupTally>, Totals)>,
) {
}

pub(crate) fn site_of_caller(description: &str, _: u32) -> String {
    description.into()
}
