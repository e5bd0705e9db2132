//! Android's system trace, under hwui's counter names.

use std::{ffi::CString, sync::LazyLock};

use android_trace::AndroidTrace;
use frametare_core::catalogue::{APP_LEDGER, KindMetric};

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

/// Emits each kind's bytes and count while a trace is being taken. Does nothing before Android 10,
/// whose NDK has no counters.
pub(crate) fn emit<'a>(kinds: impl Iterator<Item = (&'a Counters, u64, u64)>) {
    static TRACE: LazyLock<AndroidTrace> = LazyLock::new(AndroidTrace::new_downlevel);
    if TRACE.is_enabled() != Some(true) {
        return;
    }
    for (Counters { bytes_name, count_name }, bytes, count) in kinds {
        for (name, value) in [(bytes_name, bytes), (count_name, count)] {
            _ = TRACE.set_counter(name, value.try_into().unwrap_or(i64::MAX));
        }
    }
}
