//! Whether the GPU ran at another speed on one side.

use frametare_core::{catalogue::GPU_FREQUENCY, stats::mean};

use super::run::Run;
use crate::figure::Part;

/// Clocks differ by a few percent from run to run.
const CLEAR_FACTOR: f64 = 1.1;

pub(super) fn warning(base: &[&Run], new: &[&Run]) -> Option<String> {
    let (base_mhz, new_mhz) = (mean_mhz(base)?, mean_mhz(new)?);
    (base_mhz.max(new_mhz) > CLEAR_FACTOR * base_mhz.min(new_mhz)).then(|| {
        format!(
            "the GPU ran at {base_mhz:.0} MHz on the base side and at {new_mhz:.0} MHz on the new side, which changes its times; lock its clock, or let it cool"
        )
    })
}

fn mean_mhz(runs: &[&Run]) -> Option<f64> {
    let clocks = runs.iter().flat_map(|run| &run.figures).filter(|measured| {
        matches!(&measured.figure.part, Part::Metric(name) if *name == GPU_FREQUENCY.name)
            && measured.figure.definition.key == "mean"
            && measured.step.is_none()
    });
    mean(clocks.map(|measured| measured.value))
}
