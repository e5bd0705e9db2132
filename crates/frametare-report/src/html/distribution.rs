//! The histogram of frame times, and their percentiles.
//!
//! All streams on a page share one width of bin, which is known only after the last file. So each
//! stream keeps its counts for every width that could be chosen, and not its frame times.

use std::time::Duration;

use frametare_core::{SortedTimes, stats::millis};
use serde::Serialize;

const BINS: u32 = 50;

/// The percentile curve has so many points for each further nine, from 0% to 99.99%.
const POINTS_PER_NINE: u32 = 20;
const NINES: u32 = 4;

/// Each has a list for each line of the frame-time plot.
#[derive(Serialize)]
pub(super) struct Distributions {
    bin_ms: f64,
    /// The percentage of frames in each bin. The last bin holds everything from its start on.
    shares: Vec<Vec<f64>>,
    /// Where the percentiles are: 1 is 90%, and 2 is 99%.
    nines: Vec<f64>,
    /// `None` where a stream has too few frames for that percentile.
    percentiles_ms: Vec<Vec<Option<f64>>>,
}

pub(super) struct StreamHistogram {
    percentiles_ms: Vec<Option<f64>>,
    /// How far the histogram must reach for this stream. One hitch must not squeeze all other frames into one bin.
    reach_ms: f64,
    count: u64,
    /// For each of [`widths`]: how many frames lie below the start of each bin.
    below: Vec<Vec<u64>>,
}

/// 1, 2 and 5 times each power of ten, from a microsecond on.
fn widths() -> impl Iterator<Item = Duration> {
    let ns = (3..22).flat_map(|power| [1, 2, 5].map(|digit| digit * 10_u128.pow(power)));
    ns.map(Duration::from_nanos_u128)
}

fn nines() -> impl Iterator<Item = f64> {
    (0..=NINES * POINTS_PER_NINE).map(|point| f64::from(point) / f64::from(POINTS_PER_NINE))
}

impl StreamHistogram {
    pub fn new(times: &SortedTimes) -> Self {
        let below = |width| (0..=BINS).map(|bin| times.count_below(width * bin)).collect();
        let mut has_reached_longest = false;
        let percentile = |nines: f64| {
            let longer = (times.count() as f64 / 10_f64.powf(nines) + 1e-9) as u64;
            let is_past_end = std::mem::replace(&mut has_reached_longest, longer == 0);
            times
                .at_rank(times.count().saturating_sub(longer).max(1))
                .filter(|_| !is_past_end)
                .map(millis)
        };
        Self {
            percentiles_ms: nines().map(percentile).collect(),
            reach_ms: 1.25 * times.percentile(99).map_or(0.0, millis),
            count: times.count(),
            below: widths().map(below).collect(),
        }
    }
}

/// The bins reach as far as the streams that are `shown` at first need.
pub(super) fn combine(
    streams: &[&StreamHistogram],
    shown: &[&StreamHistogram],
) -> Option<Distributions> {
    let reach_ms = shown.iter().map(|stream| stream.reach_ms).reduce(f64::max)?;
    let (index, bin_ms) =
        widths().map(millis).enumerate().find(|(_, ms)| ms * f64::from(BINS) >= reach_ms)?;
    let bins = ((reach_ms / bin_ms) as usize).min(BINS as usize) + 1;
    let shares = streams.iter().map(|stream| {
        let edges = [&stream.below[index][..bins], &[stream.count]].concat();
        let share = |[from, to]: &[u64; 2]| 100.0 * (to - from) as f64 / stream.count as f64;
        edges.array_windows().map(share).collect()
    });
    let percentiles_ms = streams.iter().map(|stream| stream.percentiles_ms.clone()).collect();
    Some(Distributions {
        bin_ms,
        shares: shares.collect(),
        nines: nines().collect(),
        percentiles_ms,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_histogram_holds_every_frame_and_no_hitch_or_hidden_stream_stretches_it() {
        let mut times = frametare_core::Distribution::default();
        (0..199).for_each(|_| times.push(Duration::from_millis(16)));
        times.push(Duration::from_secs(3));
        let mut hidden = frametare_core::Distribution::default();
        hidden.push(Duration::from_millis(700));
        let [shown, hidden] =
            [times, hidden].map(|times| StreamHistogram::new(&times.into_sorted()));
        let Distributions { bin_ms, shares, percentiles_ms, .. } =
            combine(&[&shown, &hidden], &[&shown]).unwrap();
        assert_eq!((bin_ms, shares[0][32], shares[0].last()), (0.5, 99.5, Some(&0.5)));
        assert_eq!(
            [46, 47, 48].map(|point| percentiles_ms[0][point]),
            [Some(16.0), Some(3000.0), None]
        );
    }
}
