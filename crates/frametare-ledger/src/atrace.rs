//! Android's system trace, under hwui's counter names.

use std::{ffi::CString, sync::LazyLock};

use android_trace::AndroidTrace;
use frametare_core::metric::{APP_LEDGER, KindMetric};

use crate::groups::Tallies;

/// The names of a kind's two counters.
#[derive(Debug)]
pub(crate) struct Counters {
    bytes_name: CString,
    count_name: CString,
}

impl Counters {
    pub fn new(kind: &str) -> Self {
        let name =
            |is_count| KindMetric { ledger: &APP_LEDGER, kind, is_count, suffix: "" }.hwui_name();
        let c_name = |is_count| CString::new(name(is_count)).unwrap_or_default();
        Self { bytes_name: c_name(false), count_name: c_name(true) }
    }
}

/// Emits the counters while a trace is being taken. Does nothing before Android 10, whose NDK has
/// no counters.
pub(crate) fn emit(tallies: &Tallies) {
    static TRACE: LazyLock<AndroidTrace> = LazyLock::new(AndroidTrace::new_downlevel);
    if TRACE.is_enabled() != Some(true) {
        return;
    }
    for kind in tallies.kinds() {
        let totals = kind.live.get();
        let Counters { bytes_name, count_name } = &kind.atrace;
        for (name, value) in [(bytes_name, totals.bytes), (count_name, totals.count)] {
            _ = TRACE.set_counter(name, value.try_into().unwrap_or(i64::MAX));
        }
    }
}
