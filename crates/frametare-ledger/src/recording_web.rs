//! Stubs for the web, where there is no recorder.

use std::sync::Arc;

use frametare_core::Occasion;

use crate::{
    account::Account,
    groups::{GroupTally, Tallies},
    tally::Totals,
};

pub(crate) fn register(_: &Account, _: &Arc<Tallies>) {}

pub(crate) fn send_totals(_: &Account) {}

pub(crate) fn set_levels(_: &Account) {}

pub(crate) fn send_census_if_due(_: &Account) {}

pub(crate) fn frame_completed(_: &Account) {}

pub(crate) fn send_census(
    _: &Account,
    _: Occasion,
    _: impl Iterator<Item = (Arc<GroupTally>, Totals)>,
) {
}
