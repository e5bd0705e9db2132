//! Whether a figure rests on enough of its span.

use std::{fmt, ops::RangeInclusive, str::FromStr, time::Duration};

use frametare_core::{
    MAX_WATCH_SILENCE, Origin, Sampling, Timing, stats::seconds, timeline::Activity,
};
use frametare_report::{MetricSummary, StreamSummary, figures::Shape};
use itertools::{Itertools, chain};

use super::SpanContext;
use crate::figure::{Figure, Part};

/// Of a polled metric's slots, and of the time in which stalls must be watched for.
const DEFAULT_PERCENT: f64 = 90.0;
const DEFAULT_FRAMES_PERCENT: f64 = 50.0;
/// The HUD's first report comes up to this long after it starts to watch.
const FIRST_REPORT_LAG: Duration = Duration::from_millis(500);

/// The share of its span that a rule's evidence must cover, in the place of the defaults.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct MinCoverage {
    percent: f64,
}

impl MinCoverage {
    /// Any evidence is enough.
    pub const NONE: Self = Self { percent: 0.0 };
}

impl FromStr for MinCoverage {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let number = text.trim().trim_end_matches('%').trim().parse::<f64>();
        match number.ok().filter(|percent| (0.0..=100.0).contains(percent)) {
            Some(number) if number > 0.0 && number <= 1.0 && !text.contains('%') => Err(format!(
                "{number} could be a share or a percentage; write {}% or {number}%",
                (number * 1e8).round() / 1e6
            )),
            Some(percent) => Ok(Self { percent }),
            None => Err("give a percentage from 0% to 100%, such as 90%".into()),
        }
    }
}

/// A figure rests on too little of its span.
pub(crate) struct Shortfall {
    /// How much of the span it does rest on.
    finding: String,
    needed_percent: f64,
    /// Whether that is to be expected of its source, and so is only worth a warning.
    pub is_excusable: bool,
}

impl fmt::Display for Shortfall {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let (finding, needed) = (&self.finding, (self.needed_percent * 10.0).round() / 10.0);
        match self.is_excusable {
            true => write!(out, "{finding}, so rules on it say nothing of the rest"),
            false => write!(
                out,
                "{finding}, and a rule needs {needed}%; --min-coverage, or min_coverage in a gate, changes that"
            ),
        }
    }
}

impl SpanContext<'_> {
    /// How little of the span the figure rests on, if that is too little by the defaults.
    pub fn inexcusable_shortfall(&self, figure: &Figure) -> Option<String> {
        let shortfall = self.shortfall(figure, None)?;
        (!shortfall.is_excusable).then_some(shortfall.finding)
    }

    pub fn shortfall(&self, figure: &Figure, min: Option<MinCoverage>) -> Option<Shortfall> {
        if figure.definition.shape == Shape::Coverage {
            return None;
        }
        let needed_or = |default| min.map_or(default, |min| min.percent);
        let (percent, needed_percent, what) = match &figure.part {
            Part::Frames => {
                let stream = self.stream()?;
                let what = format!("the frames of {:?} cover", stream.name);
                (self.frames_percent(stream), needed_or(DEFAULT_FRAMES_PERCENT), what)
            }
            Part::Stalls => {
                let span = self.while_running();
                let percent = percent_of(self.watched_time(&span), &span);
                (percent, needed_or(DEFAULT_PERCENT), "stalls were watched for in".into())
            }
            Part::Metric(name) => {
                let metric = self.analysis.summary.metrics.get(name)?;
                return self.metric_shortfall(name, metric, needed_or(DEFAULT_PERCENT));
            }
            _ => return None,
        };
        let finding = format!("{what} {}% of the span", percent.floor());
        (percent < needed_percent).then_some(Shortfall {
            finding,
            needed_percent,
            is_excusable: false,
        })
    }

    fn metric_shortfall(
        &self,
        name: &str,
        metric: &MetricSummary,
        needed: f64,
    ) -> Option<Shortfall> {
        let (stats, interval) = (&metric.stats, self.outline.info.interval);
        let slots = interval.slots_within(self.analysis.span.range());
        let start_up = slots.start..interval.slots_within(&self.after_start_up()).start;
        let excused = self.analysis.slots[metric.number].missing_runs(start_up);
        let excused: u64 = excused.iter().map(|run| run.end - run.start).sum();
        let expected =
            (stats.slots.saturating_sub(excused) as f64 * self.share_of_slots_sampled()).floor();
        if metric.metric.sampling == Sampling::Sparse
            || 100.0 * stats.valid as f64 >= needed * expected
        {
            return None;
        }
        // Only what frametare polls itself can be expected in every slot.
        let is_excusable =
            metric.metric.sampling == Sampling::Gauge || self.outline.info.origin == Origin::Import;
        let finding = format!("{name} has values in {} of {} slots", stats.valid, stats.slots);
        Some(Shortfall { finding, needed_percent: needed, is_excusable })
    }

    /// Less than 1 if the user asked for fewer samples than slots.
    fn share_of_slots_sampled(&self) -> f64 {
        let info = &self.outline.info;
        let asked = info.details.get("source_interval_ns").and_then(|ns| ns.parse().ok());
        asked.map_or(1.0, |ns| {
            info.interval.get().div_duration_f64(Duration::from_nanos(ns)).min(1.0)
        })
    }

    /// The span from the app's first frame on, but never less than half of it.
    fn after_start_up(&self) -> RangeInclusive<Duration> {
        let (start, end) = self.analysis.span.range().clone().into_inner();
        let first_frames =
            self.analysis.summary.frames.iter().filter_map(|stream| stream.first_ever);
        let first_frame = first_frames.min().unwrap_or(start);
        first_frame.clamp(start, start + (end - start) / 2)..=end
    }

    /// The same, up to the shutdown.
    fn while_running(&self) -> RangeInclusive<Duration> {
        let span = self.after_start_up();
        let shutdown = self.stream().map(|stream| stream.timeline.shutdown_time(&span));
        *span.start()..=*span.end() - shutdown.unwrap_or_default()
    }

    /// The share in which the stream had begun and had not ended. A shutdown is no part of the span.
    fn frames_percent(&self, stream: &StreamSummary) -> f64 {
        let (span, timeline) = (self.analysis.span.range(), &stream.timeline);
        // The device reports every frame of a window from the start, and is asked all the time.
        if stream.frame_time == Timing::FromIntendedVsync {
            return 100.0;
        }
        let from = stream.first_ever.unwrap_or(*span.end()).clamp(*span.start(), *span.end());
        let to = *span.end() - timeline.shutdown_time(span);
        let covered = (*span.end() - from).saturating_sub(timeline.time_in(span, Activity::Ended));
        let waited = timeline.time_in(&(*span.start()..=from), Activity::Idle);
        percent_of(covered + waited, &(*span.start()..=to))
    }

    /// What explains frames also watches for stalls. So steady frames with breakdowns bridge a silence between its reports.
    fn explained_frames(&self) -> Option<(Duration, Duration)> {
        let stream =
            self.analysis.summary.stream(None).filter(|stream| stream.late_pct.is_some())?;
        let from = self.outline.watched.iter().map(|span| span.from).min()?.max(stream.first_ever?);
        let to = self.outline.watched.iter().map(|span| span.to).max()?;
        (stream.max_gap_s? <= seconds(MAX_WATCH_SILENCE)).then_some((from, to))
    }

    /// The time within `span` in which a stall would have been seen.
    fn watched_time(&self, span: &RangeInclusive<Duration>) -> Duration {
        let watched = self.outline.watched.iter().map(|watched| {
            // The thread reports only now and then, so it need not do so at the very end.
            let is_last = watched.to + MAX_WATCH_SILENCE >= *span.end();
            let to = if is_last { *span.end() } else { watched.to };
            (watched.from.saturating_sub(FIRST_REPORT_LAG), to)
        });
        let stalls = self.outline.stalls.iter();
        let stalls = stalls.map(|stall| (stall.at.saturating_sub(stall.length), stall.at));
        let (mut total, mut counted_to) = (Duration::ZERO, *span.start());
        for (from, to) in chain!(watched, stalls, self.explained_frames()).sorted() {
            let to = to.min(*span.end());
            total += to.saturating_sub(from.max(counted_to));
            counted_to = counted_to.max(to);
        }
        total
    }
}

fn percent_of(time: Duration, span: &RangeInclusive<Duration>) -> f64 {
    let length_s = seconds(*span.end() - *span.start());
    if length_s > 0.0 { 100.0 * seconds(time) / length_s } else { 100.0 }
}
