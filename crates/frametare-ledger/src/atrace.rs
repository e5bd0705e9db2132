//! Android's system trace, under hwui's counter names.

use std::{ffi::CString, sync::LazyLock};

use android_trace::AndroidTrace;
use frametare_core::metric::{APP_LEDGER, KindMetric};

use crate::groups::Tallies;

/// The names of a kind's counters, for its bytes and for its count.
#[derive(Debug)]
pub(crate) struct Counters([CString; 2]);

impl Counters {
    pub fn new(kind: &str) -> Self {
        let name =
            |is_count| KindMetric { ledger: &APP_LEDGER, kind, is_count, suffix: "" }.hwui_name();
        Self([false, true].map(|is_count| CString::new(name(is_count)).unwrap_or_default()))
    }
}

/// Does nothing unless a trace is being taken, or before Android 10, whose NDK has no counters.
pub(crate) fn emit(tallies: &Tallies) {
    static TRACE: LazyLock<AndroidTrace> = LazyLock::new(AndroidTrace::new_downlevel);
    if TRACE.is_enabled() != Some(true) {
        return;
    }
    for kind in tallies.kinds() {
        let totals = kind.live.get();
        for (name, value) in kind.atrace.0.iter().zip([totals.bytes, totals.count]) {
            _ = TRACE.set_counter(name, value.try_into().unwrap_or(i64::MAX));
        }
    }
}
