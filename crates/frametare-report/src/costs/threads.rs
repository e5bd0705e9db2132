//! Which threads a cost was on.

use std::{collections::BTreeMap, sync::Arc};

use frametare_core::AppThread;
use itertools::Itertools;

/// The name that the threads of a pool share, such as `worker` for `worker 3`.
pub(crate) fn pool_name(name: &str) -> &str {
    name.trim_end_matches(|last: char| last.is_numeric() || " -_#()".contains(last))
}

/// The time of one function or zone, by its threads' numbers.
#[derive(Clone, Default)]
pub(super) struct ByThread(BTreeMap<usize, f64>);

impl ByThread {
    pub fn add(&mut self, thread: usize, time_ms: f64) {
        *self.0.entry(thread).or_default() += time_ms;
    }

    /// The name of the thread that has nine tenths of the time, or else such as `4 worker threads`.
    pub fn words(&self, threads: &[Arc<AppThread>]) -> String {
        let named = self.0.iter().map(|(thread, ms)| (&*threads[*thread].name, *ms));
        let by_name = named.into_grouping_map().sum();
        let total_ms: f64 = by_name.values().sum();
        if let Some(name) =
            by_name.iter().filter(|(_, ms)| **ms >= 0.9 * total_ms).map(|(name, _)| name).min()
        {
            return (*name).into();
        }
        match by_name.keys().map(|name| pool_name(name)).all_equal_value() {
            Ok(pool) if !["", "thread"].contains(&pool) => {
                format!("{} {pool} threads", self.0.len())
            }
            _ => format!("{} threads", self.0.len()),
        }
    }
}
