//! Sums the time of a frame's views, by their type.

use std::{cmp::Reverse, ops::Range, time::Duration};

use frametare_core::{Phase, ViewTime};

use crate::spans::length;

/// The most view types that are timed separately in one frame.
const MAX_VIEWS: usize = 64;

#[derive(Default)]
pub(crate) struct ViewSums(Vec<ViewSum>);

struct ViewSum {
    name: &'static str,
    own: Duration,
    /// The single phase of a single view that had the most self time.
    slowest: ViewPhase,
}

struct ViewPhase {
    own: Duration,
    phase: Phase,
    during: Range<Duration>,
}

impl ViewSums {
    pub fn add(
        &mut self,
        name: &'static str,
        phase: Phase,
        during: Range<Duration>,
        own: Duration,
    ) {
        self.add_sum(ViewSum { name, own, slowest: ViewPhase { own, phase, during } });
    }

    /// Moves all of `other` into these sums.
    pub fn append(&mut self, other: &mut Self) {
        other.0.drain(..).for_each(|view| self.add_sum(view));
    }

    pub fn clear(&mut self) {
        self.0.clear();
    }

    /// Empties the sums, and returns the slowest views of the frame that was presented at `presented`.
    pub fn take_slowest<const COUNT: usize>(
        &mut self,
        presented: Duration,
    ) -> [Option<ViewTime<&'static str>>; COUNT] {
        self.0.sort_by_key(|view| Reverse(view.own));
        let mut views = self.0.drain(..);
        std::array::from_fn(|_| {
            let ViewSum { name, own, slowest: ViewPhase { phase, during, .. } } = views.next()?;
            let began = presented.saturating_sub(during.start);
            Some(ViewTime { name, own, phase, began, length: length(&during) })
        })
    }

    fn add_sum(&mut self, view: ViewSum) {
        if let Some(sum) = self.0.iter_mut().find(|sum| sum.name == view.name) {
            sum.own += view.own;
            if view.slowest.own > sum.slowest.own {
                sum.slowest = view.slowest;
            }
        } else if self.0.len() < MAX_VIEWS {
            self.0.push(view);
        } else if let Some(least) = self.0.iter_mut().min_by_key(|sum| sum.own)
            && least.own < view.own
        {
            *least = view;
        }
    }
}
