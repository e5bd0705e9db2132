//! Shares a total that is read now and then among the frames between two readings.
//!
//! Each frame gets what frames have lately had, and the rest goes to those that were off their core for longer than usual.

use std::collections::VecDeque;

use frametare_core::stats::median;

const KEPT_FRAMES: usize = 31;
const KEPT_READINGS: usize = 7;
/// A frame that is this much over twice the usual time may have most of a reading's wait.
const SLOW_MARGIN_NS: f64 = 8e6;

#[derive(Clone, Copy)]
pub(super) struct FrameTimes {
    pub time_ns: f64,
    pub off_core_ns: f64,
}

/// Shares the waits of one thread among its frames.
#[derive(Default)]
pub(super) struct Shares {
    /// What the frame that was unfinished at the last reading had waited.
    carried_ns: f64,
    last_frames: VecDeque<FrameTimes>,
    /// The mean wait of a frame, at each of the last readings, and whether that had a slow frame.
    last_means_ns: VecDeque<(f64, bool)>,
}

impl Shares {
    /// The share of each frame in `waited_ns`. The next frame has been under way for `unfinished_ns`.
    pub fn share(&mut self, waited_ns: f64, frames: &[FrameTimes], unfinished_ns: f64) -> Vec<f64> {
        if frames.is_empty() {
            self.carried_ns += waited_ns;
            return Vec::new();
        }
        keep_last(&mut self.last_frames, frames, KEPT_FRAMES);
        let usual = |values: &mut dyn Iterator<Item = f64>| {
            median(&mut Vec::from_iter(values)).unwrap_or(0.0)
        };
        let usual_time_ns = usual(&mut self.last_frames.iter().map(|frame| frame.time_ns));
        let usual_off_core_ns = usual(&mut self.last_frames.iter().map(|frame| frame.off_core_ns));
        let mut times_ns = frames.iter().map(|frame| frame.time_ns).chain([unfinished_ns]);
        let has_slow = times_ns.any(|ns| ns > 2.0 * usual_time_ns + SLOW_MARGIN_NS);
        keep_last(
            &mut self.last_means_ns,
            &[(waited_ns / frames.len() as f64, has_slow)],
            KEPT_READINGS,
        );
        let all_have_slow = self.last_means_ns.iter().all(|(_, has_slow)| *has_slow);
        let ordinary = self.last_means_ns.iter().filter(|(_, has_slow)| all_have_slow || !has_slow);
        let usual_wait_ns =
            usual(&mut ordinary.map(|(mean_ns, _)| *mean_ns)).min(usual_off_core_ns);

        // The unfinished frame comes last, with the time by which it is late.
        let rooms = Vec::from_iter(frames.iter().map(|frame| frame.off_core_ns));
        let late_ns = (unfinished_ns - usual_time_ns).max(0.0);
        let mut shares = vec![0.0; frames.len() + 1];
        shares[0] = self.carried_ns.min(rooms[0]);
        let usual_limits = rooms.iter().map(|room| room.min(usual_wait_ns));
        let left_ns = fill(&mut shares, usual_limits.chain([0.0]), waited_ns);
        let slow_limits = rooms.iter().map(|room| room - usual_off_core_ns + usual_wait_ns);
        let left_ns = fill(&mut shares, slow_limits.chain([late_ns]), left_ns);
        let left_ns = fill(&mut shares, rooms.iter().copied().chain([late_ns]), left_ns);
        self.carried_ns = shares.pop().unwrap_or(0.0) + left_ns;
        shares
    }
}

/// Raises the shares towards their limits, each by the same part of its room. Returns what is left of `amount`.
fn fill(shares: &mut [f64], limits: impl Iterator<Item = f64>, amount: f64) -> f64 {
    let rooms = Vec::from_iter(limits.zip(&*shares).map(|(limit, share)| (limit - share).max(0.0)));
    let total: f64 = rooms.iter().sum();
    let part = if total > amount { amount / total } else { 1.0 };
    shares.iter_mut().zip(rooms).for_each(|(share, room)| *share += part * room);
    (amount - total).max(0.0)
}

fn keep_last<T: Copy>(kept: &mut VecDeque<T>, new: &[T], count: usize) {
    kept.extend(&new[new.len().saturating_sub(count)..]);
    kept.drain(..kept.len().saturating_sub(count));
}

#[cfg(test)]
mod tests {
    use super::*;

    const USUAL: FrameTimes = FrameTimes { time_ns: 16.0, off_core_ns: 12.0 };
    const HITCH: FrameTimes = FrameTimes { time_ns: 76.0, off_core_ns: 72.0 };

    /// After readings in which each frame waited for this long.
    fn after_waits_of(wait_ns: f64) -> Shares {
        let mut shares = Shares::default();
        for _ in 0..5 {
            assert_eq!(shares.share(10.0 * wait_ns, &[USUAL; 10], 0.0), [wait_ns; 10]);
        }
        shares
    }

    #[test]
    fn a_hitch_gets_what_the_usual_waits_do_not_explain() {
        let frames = [USUAL, USUAL, HITCH, USUAL];
        assert_eq!(after_waits_of(0.0).share(60.0, &frames, 0.0), [0.0, 0.0, 60.0, 0.0]);
        assert_eq!(after_waits_of(8.0).share(92.0, &frames, 0.0), [8.0, 8.0, 68.0, 8.0]);
    }

    #[test]
    fn a_sleep_on_a_busy_machine_is_no_wait_for_a_core() {
        assert_eq!(after_waits_of(8.0).share(32.0, &[USUAL, USUAL, HITCH, USUAL], 0.0), [8.0; 4]);
    }

    #[test]
    fn hitches_in_most_readings_do_not_pass_for_the_usual_wait() {
        let [usual, hitch] = [USUAL, HITCH].map(|frame| FrameTimes {
            time_ns: frame.time_ns * 1e6,
            off_core_ns: frame.off_core_ns * 1e6,
        });
        let mut shares = Shares::default();
        shares.share(0.0, &[usual; 10], 0.0);
        for _ in 0..4 {
            assert_eq!(shares.share(60e6, &[usual, usual, hitch], 0.0), [0.0, 0.0, 60e6]);
        }
    }

    #[test]
    fn a_hitch_that_spans_readings_keeps_its_waits() {
        let mut shares = after_waits_of(0.0);
        assert_eq!(shares.share(20.0, &[USUAL; 3], 40.0), [0.0; 3]);
        assert_eq!(shares.share(30.0, &[], 70.0), [0.0; 0]);
        assert_eq!(shares.share(5.0, &[HITCH, USUAL], 0.0), [55.0, 0.0]);
    }
}
