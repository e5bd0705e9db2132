//! The names under which ledgers are summed and recorded.

use frametare_core::metric::{APP_LEDGER, LedgerNames};

use crate::{Kind, recording};

/// A set of ledgers whose totals are summed in a recording. All of an app's ledgers share one
/// account, and the Vulkan layer has its own.
#[doc(hidden)]
pub struct Account {
    pub(crate) kinds: &'static [Kind],
    pub(crate) names: &'static LedgerNames,
    pub(crate) recording: recording::State,
}

pub(crate) static APP_ACCOUNT: Account = Account::new(&APP_LEDGER, &Kind::BUILT_IN, || {});

impl Account {
    /// `kinds` are recorded even while unused. `with_refresh` is called each time that all totals
    /// are sent, to send related metrics.
    pub const fn new(
        names: &'static LedgerNames,
        kinds: &'static [Kind],
        with_refresh: fn(),
    ) -> Self {
        Self { kinds, names, recording: recording::State::new(with_refresh) }
    }
}
