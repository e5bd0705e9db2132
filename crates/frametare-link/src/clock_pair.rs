//! One moment on the app's clock and on the system's.

use std::time::{Duration, Instant};

use crate::{os, wire::ns};

/// Reads that lie further apart were interrupted, and would shift the app's records against all others.
const MAX_SPREAD: Duration = Duration::from_micros(5);
const MAX_RETRIES: usize = 3;

/// The moment, and its nanoseconds since boot.
pub(crate) fn now() -> (Instant, u64) {
    read(Instant::now, || ns(os::since_boot()))
}

fn read(app: impl Fn() -> Instant, since_boot_ns: impl Fn() -> u64) -> (Instant, u64) {
    let mut pair = (app(), since_boot_ns());
    for _ in 0..MAX_RETRIES {
        let after = app();
        if after.saturating_duration_since(pair.0) <= MAX_SPREAD {
            break;
        }
        pair = (after, since_boot_ns());
    }
    pair
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    use super::*;

    #[test]
    fn a_thread_that_loses_its_core_between_the_reads_reads_again() {
        let (start, elapsed) = (Instant::now(), Cell::new(Duration::ZERO));
        let since_boot_ns = || {
            elapsed.set(elapsed.get().max(Duration::from_millis(4)));
            ns(elapsed.get())
        };
        let (moment, since_boot_ns) = read(|| start + elapsed.get(), since_boot_ns);
        assert_eq!(ns(moment - start), since_boot_ns);
    }
}
