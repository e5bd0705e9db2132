//! A share of frames.

/// The share of frames that meet a condition, among those for which it can be told.
#[derive(Default)]
pub(super) struct Share {
    matching: u64,
    all: u64,
}

impl Share {
    pub fn push(&mut self, matches: bool) {
        self.all += 1;
        self.matching += u64::from(matches);
    }

    pub fn percent(&self) -> Option<f64> {
        (self.all > 0).then(|| 100.0 * self.matching as f64 / self.all as f64)
    }
}
