//! The page of a history: a small plot of each figure over the builds.

use minijinja::{context, value::Serde};
use serde_json::{Value, json};

use super::{Section, Tone, render};
use crate::Dimension;

/// One figure over many builds.
#[derive(Clone, Debug)]
pub struct Trend {
    title: String,
    dimension: Dimension,
    points: Vec<(String, Option<f64>)>,
    marks: Vec<(usize, String, Tone)>,
}

impl Trend {
    /// `points` has each build's name, and its value if it has one.
    pub fn new(title: &str, dimension: Dimension, points: Vec<(String, Option<f64>)>) -> Self {
        Self { title: title.into(), dimension, points, marks: Vec::new() }
    }

    /// Draws a line before the build with this index, and says why.
    pub fn mark(&mut self, index: usize, words: &str, tone: Tone) {
        self.marks.push((index, words.into(), tone));
    }

    /// Places are in percent of the plot.
    fn view(&self) -> Value {
        let values = self.points.iter().filter_map(|(_, value)| *value);
        let (least, most) =
            (values.clone().fold(f64::MAX, f64::min), values.fold(f64::MIN, f64::max));
        // The axis spans at least a fifth of the value, so that noise looks as small as it is.
        let margin = (0.1 * (most - least)).max(0.1 * most.abs() - (most - least) / 2.0).max(0.01);
        let margin = if least == 0.0 && most == 0.0 { 1.0 } else { margin };
        let levels =
            round_levels((least - margin).max(least.min(0.0)), most + margin, self.dimension);
        let (low, high) = (levels[0], levels[levels.len() - 1]);
        let y = |value: f64| (1e3 * (high - value) / (high - low)).round() / 10.0;
        let words = |value| self.dimension.words_for_comparing(value);
        let x = |place: f64| (1e4 * place / self.points.len() as f64).round() / 100.0;
        let points = (0..).zip(&self.points).filter_map(|(index, (name, value)): (u32, _)| {
            Some(json!({ "x": x(f64::from(index) + 0.5), "y": y((*value)?), "words": format!("{name}: {}", words((*value)?)) }))
        });
        let marks = self.marks.iter().map(
            |(index, words, tone)| json!({ "x": x(*index as f64), "words": words, "tone": tone }),
        );
        json!({
            "title": self.title,
            "levels": Vec::from_iter(levels.iter().map(|level| json!({ "y": y(*level), "words": words(*level) }))),
            "newest": self.points.last().and_then(|(_, value)| value.map(words)),
            "first": self.points.first().map(|(name, _)| name),
            "last": self.points.last().map(|(name, _)| name),
            "points": Vec::from_iter(points),
            "marks": Vec::from_iter(marks),
        })
    }
}

/// A few round values at even steps, from `low` or under to `high` or over.
fn round_levels(low: f64, high: f64, dimension: Dimension) -> Vec<f64> {
    let least_step = ((high - low) / 3.0).max(0.01);
    let step = match dimension {
        Dimension::Bytes => least_step.log2().ceil().exp2().max(1.0),
        _ => {
            let power = 10_f64.powf(least_step.log10().floor());
            [1.0, 2.0, 5.0].into_iter().find(|digit| digit * power >= least_step).unwrap_or(10.0)
                * power
        }
    };
    let (first, last) = ((low / step).floor(), (high / step).ceil());
    // A trend with no values has no range.
    let step_count = if last > first { (last - first).min(5.0) as u32 } else { 1 };
    (0..=step_count).map(|index| (first + f64::from(index)) * step).collect()
}

/// One page that needs no network, with a verdict and `section` above the plots.
pub fn trend_page(verdict: (&str, Tone), section: &Section, trends: &[Trend]) -> String {
    let trends = Vec::from_iter(trends.iter().map(Trend::view));
    render(
        include_str!("page/history.html"),
        context! { verdict => Serde(verdict), section => Serde(section.view()), trends => Serde(trends) },
    )
}
