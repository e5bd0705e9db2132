//! Adds up the CPU time of a changing set of processes.
//!
//! A child that starts and exits between two samples is never seen, but its time appears in its
//! parent's total for reaped children. So does the time of a child that was seen, which was already
//! counted while it ran. That time is therefore subtracted from what the parents gain.

use std::{collections::HashMap, time::Duration};

/// A process id and its start time.
pub(super) type Identity = (u32, u64);

#[derive(Clone, Copy, Default)]
pub(super) struct Usage {
    pub own: Duration,
    pub reaped: Duration,
}

#[derive(Default)]
pub(super) struct CpuAccount {
    members: HashMap<Identity, Usage>,
    root_reaped: Duration,
    /// The counted time of members that exited at the last sample, which no parent had gained yet.
    /// It is carried for only one more sample, because a parent that ignores its children never
    /// gains it.
    carried: Duration,
}

impl CpuAccount {
    pub fn starting_at(root_reaped: Duration) -> Self {
        Self { root_reaped, ..Self::default() }
    }

    /// The CPU time used since the previous call. `root_reaped` is the total for children that we
    /// have reaped ourselves.
    pub fn time_since_last(
        &mut self,
        mut members: HashMap<Identity, Usage>,
        root_reaped: Duration,
    ) -> Duration {
        let mut own = Duration::ZERO;
        let mut reaped = root_reaped.saturating_sub(self.root_reaped);
        for (identity, now) in &mut members {
            let before = self.members.remove(identity).unwrap_or_default();
            // An exited member's time is coarser than a running one's, and can be less.
            now.own = now.own.max(before.own);
            own += now.own - before.own;
            reaped += now.reaped.saturating_sub(before.reaped);
        }
        let gone: Duration = self.members.values().map(|usage| usage.own + usage.reaped).sum();
        let reaped = reaped.saturating_sub(self.carried);
        *self = Self { members, root_reaped, carried: gone.saturating_sub(reaped) };
        own + reaped.saturating_sub(gone)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The milliseconds counted at each sample. A member is (pid, own, reaped).
    fn counted(samples: &[&[(u32, u64, u64)]]) -> Vec<u128> {
        let mut account = CpuAccount::default();
        let usage = |&(pid, own, reaped): &(u32, u64, u64)| {
            (
                (pid, 0),
                Usage { own: Duration::from_millis(own), reaped: Duration::from_millis(reaped) },
            )
        };
        samples
            .iter()
            .map(|members| {
                account
                    .time_since_last(members.iter().map(usage).collect(), Duration::ZERO)
                    .as_millis()
            })
            .collect()
    }

    #[test]
    fn a_child_that_was_never_seen_counts_through_its_parent() {
        assert_eq!(counted(&[&[(1, 10, 0)], &[(1, 20, 300)]]), [10, 310]);
    }

    #[test]
    fn a_child_that_was_seen_counts_once_even_if_its_parent_is_read_too_early() {
        let running: &[_] = &[(1, 0, 0), (2, 900, 0)];
        assert_eq!(counted(&[running, &[(1, 0, 1000)]]), [900, 100]);
        assert_eq!(counted(&[running, &[(1, 0, 0)], &[(1, 0, 1000)]]), [900, 0, 100]);
    }

    #[test]
    fn a_child_that_nobody_reaps_hides_no_later_work() {
        assert_eq!(
            counted(&[&[(1, 0, 0), (2, 900, 0)], &[(1, 5, 0)], &[(1, 10, 0)], &[(1, 10, 50)]]),
            [900, 5, 5, 50]
        );
    }
}
