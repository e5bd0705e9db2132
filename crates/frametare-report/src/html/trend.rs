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
        let (low, high) = ((least - margin).max(least.min(0.0)), most + margin);
        let words = |value| self.dimension.format(value, Some(2)).0;
        let x = |place: f64| (1e4 * place / self.points.len() as f64).round() / 100.0;
        let points = (0..).zip(&self.points).filter_map(|(index, (name, value)): (u32, _)| {
            let y = (100.0 * (high - (*value)?) / (high - low)).round();
            Some(json!({ "x": x(f64::from(index) + 0.5), "y": y, "words": format!("{name}: {}", words((*value)?)) }))
        });
        let marks = self.marks.iter().map(
            |(index, words, tone)| json!({ "x": x(*index as f64), "words": words, "tone": tone }),
        );
        json!({
            "title": self.title,
            "low": words(low),
            "high": words(high),
            "first": self.points.first().map(|(name, _)| name),
            "last": self.points.last().map(|(name, _)| name),
            "points": Vec::from_iter(points),
            "marks": Vec::from_iter(marks),
        })
    }
}

/// One page that needs no network, with `section` above the plots.
pub fn trend_page(section: &Section, trends: &[Trend]) -> String {
    let trends = Vec::from_iter(trends.iter().map(Trend::view));
    render(
        include_str!("page/history.html"),
        context! { section => Serde(section.view()), trends => Serde(trends) },
    )
}
