//! The figures of a run that a comparison judges, for those that follow more than two sides.

use frametare_report::figures::Better;
use itertools::chain;

use super::{
    run::{Measured, Run},
    streams,
};

fn is_judged(measured: &Measured) -> bool {
    measured.is_main && measured.figure.definition.better != Better::Neither
}

impl Run {
    /// Without its other figures and its blocks, so that thousands of runs fit in memory.
    pub(crate) fn into_judged(mut self) -> Self {
        let of_streams = self
            .streams
            .iter_mut()
            .flat_map(|stream| [&mut stream.figures, &mut stream.step_figures]);
        for figures in of_streams.chain([&mut self.figures]) {
            figures.retain(is_judged);
            figures.iter_mut().for_each(|measured| measured.blocks = Vec::new());
            figures.shrink_to_fit();
        }
        self.costs = Default::default();
        self
    }

    pub(crate) fn has_frames(&self) -> bool {
        !self.streams.is_empty()
    }

    /// Those of its main stream, and of no stream.
    pub(crate) fn judged(&self) -> impl Iterator<Item = &Measured> {
        let of_frames = self.streams.iter().take(1).flat_map(|stream| &stream.figures);
        of_frames.chain(&self.figures).filter(|measured| is_judged(measured))
    }

    /// All that a comparison with `base` judges. `None` if it lacks the main stream of `base`.
    pub(crate) fn judged_against(&self, base: &Self) -> Option<Vec<Measured>> {
        let streams = streams::matches(&[base], &[self]);
        let main = match streams.first() {
            Some(main) => Some(main.in_runs[1]?),
            None => None,
        };
        let of_streams = streams.iter().flat_map(|matched| matched.figures(1));
        let of_steps = main.into_iter().flat_map(|main| &main.step_figures);
        let all = chain(of_streams, self.figures.iter().chain(of_steps).cloned());
        Some(all.filter(is_judged).collect())
    }

    /// The longest time with no frame in its main stream.
    pub(crate) fn max_gap_s(&self) -> Option<f64> {
        Some(self.streams.first()?.max_gap_s)
    }

    /// Its frames for each second of its span. Unlike the frame rate, this falls if the frames stop.
    pub(crate) fn frames_per_second(&self) -> Option<f64> {
        match self.streams.first() {
            Some(main) => Some(main.count as f64 / self.duration_s),
            None => {
                Some(self.figures.iter().find(|measured| measured.is_frame_rate_metric())?.value)
            }
        }
    }
}
