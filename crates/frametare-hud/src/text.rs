//! A HUD's figures as text, with no allocation.

use std::{fmt, time::Duration};

use arrayvec::ArrayString;
use frametare_core::stats::millis;

/// A label or a figure.
pub type ShortText = ArrayString<40>;

/// Text that does not fit becomes empty, because a truncated number would be a wrong one.
pub fn short_text(arguments: fmt::Arguments) -> ShortText {
    ShortText::try_from(arguments).unwrap_or_default()
}

/// With two decimals.
pub fn format_ms(time: Duration) -> ShortText {
    short_text(format_args!("{:.2} ms", millis(time)))
}

/// A percentage.
pub fn format_load(percent: f64) -> ShortText {
    let decimals = usize::from(percent < 9.95);
    short_text(format_args!("{percent:.decimals$}%"))
}

/// In MiB or GiB.
pub fn format_memory(bytes: u64) -> ShortText {
    match bytes as f64 / f64::from(1 << 20) {
        mib if mib < 9999.5 => short_text(format_args!("{mib:.0} MiB")),
        mib => short_text(format_args!("{:.1} GiB", mib / 1024.)),
    }
}

/// A ledger is exact, so its size is shown with more precision than the process's memory.
pub fn format_gpu_memory(bytes: u64) -> ShortText {
    match bytes as f64 / f64::from(1 << 20) {
        mib if mib < 1. => short_text(format_args!("{:.1} KiB", mib * 1024.)),
        mib if mib < 999.95 => short_text(format_args!("{mib:.1} MiB")),
        _ => format_memory(bytes),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn units_step_where_rounding_would_widen_the_figure() {
        assert_eq!([9.94, 9.96].map(|percent| format_load(percent).to_string()), ["9.9%", "10%"]);
        assert_eq!(
            [9999 << 20, 10_240 << 20].map(|bytes| format_memory(bytes).to_string()),
            ["9999 MiB", "10.0 GiB"]
        );
    }
}
