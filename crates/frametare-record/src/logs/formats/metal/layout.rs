//! Tells how many numbers a frame has, from the step of the frame numbers. Sources disagree, and a wrong guess would double or halve the frames.

use super::line::HudLine;

const DAY_S: f64 = 86_400.0;

/// How many numbers a frame may have. With two, the second is the GPU's time.
const WIDTHS: [usize; 2] = [2, 4];

/// From one line's timestamp to the next.
pub(super) fn time_between_s(earlier: &HudLine, later: &HudLine) -> Option<f64> {
    let step_s = later.time_s? - earlier.time_s?;
    Some(if step_s < -DAY_S / 2.0 { step_s + DAY_S } else { step_s.max(0.0) })
}

/// The sum of a line's frame times.
pub(super) fn length_s(line: &HudLine, width: usize) -> f64 {
    line.times_ms.iter().step_by(width).sum::<f64>() / 1e3
}

/// How well each width fits the pairs of lines so far.
#[derive(Default)]
pub(super) struct LayoutVotes {
    pairs: u64,
    fitting: [u64; WIDTHS.len()],
    /// Of those, the ones whose frames take far longer than the time between the two lines.
    too_long: [u64; WIDTHS.len()],
}

impl LayoutVotes {
    /// Takes two lines in a row of one process.
    pub fn push(&mut self, earlier: &HudLine, later: &HudLine) {
        // The numbers start again when the HUD is reset.
        let Some(step) = later.frame_number.checked_sub(earlier.frame_number) else { return };
        self.pairs += 1;
        for (place, width) in WIDTHS.into_iter().enumerate() {
            if frames_missing(earlier, later, width) == Some(0) && step > 0 {
                self.fitting[place] += 1;
                let shorter_s = length_s(earlier, width).min(length_s(later, width));
                self.too_long[place] += u64::from(
                    time_between_s(earlier, later).is_some_and(|time_s| shorter_s > 1.5 * time_s),
                );
            }
        }
    }

    /// The error says why no layout fits.
    pub fn width(&self) -> Result<usize, &'static str> {
        let fits = |place: &usize| {
            2 * self.fitting[*place] > self.pairs
                && 2 * self.too_long[*place] <= self.fitting[*place]
        };
        match Vec::from_iter((0..WIDTHS.len()).filter(fits))[..] {
            [place] => Ok(WIDTHS[place]),
            _ if self.pairs == 0 => {
                Err("one line does not show how many numbers a frame has; log for a few seconds")
            }
            _ => {
                Err("the step of its frame numbers fits neither two nor four numbers for a frame. \
                 Turn frame interpolation off, and keep every line of the app's standard error")
            }
        }
    }
}

/// How many frames lie between two lines. `None` if the later one's number is too low for any layout of this width.
pub(super) fn frames_missing(earlier: &HudLine, later: &HudLine, width: usize) -> Option<u64> {
    let step = later.frame_number.checked_sub(earlier.frame_number)?;
    let count = |line: &HudLine| {
        line.times_ms.len().is_multiple_of(width).then(|| (line.times_ms.len() / width) as u64)
    };
    // Apple gives the number as the first frame's, and others as a counter at the line's end.
    if count(later) == Some(step) { Some(0) } else { step.checked_sub(count(earlier)?) }
}
