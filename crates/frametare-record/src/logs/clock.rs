//! Finds the unit of a log's clock, and whether the clock is of any use, from the log's first rows.

/// Seconds, milliseconds, and the ticks of nearly every Windows performance counter.
const USUAL_UNITS_S: [f64; 3] = [1.0, 1e-3, 1e-7];
/// A step of the clock agrees with a frame time if the two are within this share.
const AGREEMENT: f64 = 0.02;
/// With fewer seconds of frames, rounding could explain a clock that stands still.
const LEAST_EVIDENCE_S: f64 = 1.0;

/// From one frame of a stream to its next.
pub(crate) struct Step {
    /// By how much the clock moved, in its own unit.
    pub ticks: f64,
    pub frame_time_s: f64,
}

/// The length of the clock's tick in seconds. `Ok(None)` if that cannot be told.
///
/// `named_unit_s` is the unit in the column's name. The error is a warning that the clock contradicts the rows.
pub(crate) fn unit_s(
    steps: &[Step],
    named_unit_s: Option<f64>,
) -> Result<Option<f64>, &'static str> {
    let backwards = steps.iter().filter(|step| step.ticks < 0.0).count();
    if backwards > 2 && 10 * backwards > steps.len() {
        return Err(
            "the rows are not in the order of time, so hitches and gaps are wrong; sort them by their time",
        );
    }
    let fits = |unit_s: &f64| {
        let agrees = |step: &&Step| {
            (step.ticks * unit_s - step.frame_time_s).abs() < AGREEMENT * step.frame_time_s
        };
        4 * steps.iter().filter(agrees).count() > steps.len()
    };
    if let Some(unit_s) = named_unit_s.into_iter().chain(USUAL_UNITS_S).find(fits) {
        return Ok(Some(unit_s));
    }
    let Some(unit_s) = named_unit_s else { return Ok(None) };
    let clock_s: f64 = steps.iter().map(|step| step.ticks.max(0.0) * unit_s).sum();
    let frames_s: f64 = steps.iter().map(|step| step.frame_time_s).sum();
    if frames_s > LEAST_EVIDENCE_S && frames_s > 2.0 * clock_s {
        return Err(
            "the frame times add up to far more than the log's clock moves, so one of the two is wrong; use the log as it was written",
        );
    }
    Ok(Some(unit_s))
}

/// Whether nearly all steps agree closely in this unit.
pub(crate) fn confirms(steps: &[Step], unit_s: f64) -> bool {
    let agrees = |step: &&Step| {
        (step.ticks * unit_s - step.frame_time_s).abs() < AGREEMENT / 4.0 * step.frame_time_s
    };
    steps.len() > 1 && 10 * steps.iter().filter(agrees).count() >= 8 * steps.len()
}
