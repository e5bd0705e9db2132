//! The names under which ledgers are summed and recorded.

use frametare_core::metric::{APP_LEDGER, LedgerNames};

use crate::{Kind, recording};

/// Ledgers whose figures are summed in a recording. An app's all have one; the Vulkan layer has its own.
#[doc(hidden)]
pub struct Account {
    pub(crate) kinds: &'static [Kind],
    pub(crate) names: &'static LedgerNames,
    pub(crate) recording: recording::State,
}

pub(crate) static OF_APP: Account = Account::new(&APP_LEDGER, &Kind::BUILT_IN, || {});

impl Account {
    /// `kinds` are recorded even while unused. `with_refresh` sends whatever else goes with the totals.
    pub const fn new(
        names: &'static LedgerNames,
        kinds: &'static [Kind],
        with_refresh: fn(),
    ) -> Self {
        Self { kinds, names, recording: recording::State::new(with_refresh) }
    }
}
