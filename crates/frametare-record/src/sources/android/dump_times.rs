//! When the recorder's own dumps ran in the app, so that a frame which one held up is not given as the app's fault.

use std::{collections::VecDeque, ops::Range, time::Duration};

use frametare_core::stats::median;

use super::parse::FrameRow;

const KEPT_DUMPS: usize = 64;
/// The stages in which a frame waits for the main thread, and for the render thread. A dump uses both.
pub const WAITING_STAGES: [usize; 2] = [0, 5];

/// The latest dumps, each with its process, and on the device's clock.
#[derive(Default)]
pub struct DumpTimes(VecDeque<(u32, Range<i64>)>);

impl DumpTimes {
    /// It began at `from_ns`, and `round_trip` is the most that it can have taken.
    pub fn push(&mut self, pid: u32, from_ns: i64, round_trip: Duration) {
        self.0.truncate(KEPT_DUMPS - 1);
        self.0.push_front((pid, from_ns..from_ns.saturating_add(round_trip.as_nanos() as i64)));
    }

    /// How long a dump may have held the frame up in each of [`WAITING_STAGES`]. `None` if none overlapped it.
    pub fn delays_of(&self, pid: u32, row: &FrameRow) -> Option<[Duration; 2]> {
        let own = self.0.iter().filter(|(own, _)| *own == pid).map(|(_, times_ns)| times_ns);
        let dump =
            own.clone().find(|dump| dump.start < row.completed_ns && row.intended_ns < dump.end)?;
        // A dump that takes longer than usual has been waiting for the app's own work.
        let mut room_ns =
            median(&mut Vec::from_iter(own.map(|dump| dump.end.abs_diff(dump.start))))?;
        let stages = row.stages.unwrap_or_default();
        Some(WAITING_STAGES.map(|stage| {
            let [from_ns, to_ns] = [stage, stage + 1].map(|end| {
                row.intended_ns + stages[..end].iter().sum::<Duration>().as_nanos() as i64
            });
            let delay_ns = (to_ns.min(dump.end).saturating_sub(from_ns.max(dump.start)).max(0)
                as u64)
                .min(room_ns);
            room_ns -= delay_ns;
            Duration::from_nanos(delay_ns)
        }))
    }
}
