//! The web has no recorder to send to.

use std::sync::Arc;

use frametare_core::Occasion;

use crate::{Totals, groups::GroupTally, ledger::Shared};

pub(crate) fn register(_: &Arc<Shared>) {}

pub(crate) fn frame_completed() {}

pub(crate) fn send_census(_: Occasion, _: impl Iterator<Item = (Arc<GroupTally>, Totals)>) {}
