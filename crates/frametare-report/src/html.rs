//! The report: one page that needs no network.

mod plots;

use frametare_core::Recording;
use minijinja::{Environment, context, value::Serde};
use serde::Serialize;
use serde_json::json;

use crate::{Span, Summary, Table, tables};

/// Findings that go above the recordings on a page.
#[derive(Clone, Debug, Default, Serialize)]
#[allow(missing_docs)]
pub struct Section {
    pub title: String,
    pub headline: String,
    pub warnings: Vec<String>,
    pub tables: Vec<Table>,
    pub bars: Vec<Bar>,
}

/// A change with its interval, drawn on an axis that all of a section's bars share.
#[derive(Clone, Debug, Serialize)]
pub struct Bar {
    /// What changed.
    pub name: String,
    /// The interval's low end, the change and the high end, in percent of the base.
    pub percents: [f64; 3],
    /// In words. `better` and `worse` have colours.
    pub verdict: &'static str,
}

/// How far the axis reaches to each side. One very wide interval must not flatten the others.
fn reach_percent(bars: &[Bar]) -> f64 {
    let ends = bars.iter().map(|bar| {
        bar.percents
            .into_iter()
            .map(f64::abs)
            .fold(0.0, f64::max)
            .min(2.0 * bar.percents[1].abs() + 25.0)
    });
    let widest = ends.fold(0.0, f64::max);
    [5.0, 10.0, 25.0, 50.0, 100.0, 200.0]
        .into_iter()
        .find(|reach| *reach >= widest)
        .unwrap_or(400.0)
}

/// A page about these recordings, each with the name to show for it. Several overlay in each plot.
pub fn report(recordings: &[(String, Recording)]) -> String {
    report_with(&[], recordings)
}

/// The same, with findings at the top. Each recording's own figures are then folded away.
pub fn report_with(sections: &[Section], recordings: &[(String, Recording)]) -> String {
    let sections = sections.iter().map(|section| {
        let (mut json, reach) = (json!(section), reach_percent(&section.bars));
        json["reach"] = (reach as u32).into();
        for (place, bar) in section.bars.iter().enumerate() {
            json["bars"][place]["x"] =
                json!(bar.percents.map(|percent| 50.0 + 50.0 * (percent / reach).clamp(-1.0, 1.0)));
        }
        json
    });
    let summaries: Vec<_> = recordings
        .iter()
        .map(|(_, recording)| Summary::of(recording, &Span::whole(recording)))
        .collect();
    let files = recordings.iter().zip(&summaries).map(|((name, recording), summary)| {
        json!({ "name": name, "headline": summary.headline(), "tables": summary.tables(), "largest": tables::largest_groups(recording), "warnings": summary.warnings, "details": summary.details })
    });
    let page = context! {
        sections => Serde(sections.collect::<Vec<_>>()),
        files => Serde(files.collect::<Vec<_>>()),
        // Not through the template's own values, which would take ten times the memory.
        plots => json!(plots::of(recordings)).to_string().replace('<', "\\u003c"),
        uplot_licence => include_str!("../vendor/uplot-1.6.32/LICENSE"),
        style => concat!(include_str!("../vendor/uplot-1.6.32/uPlot.min.css"), include_str!("html/report.css")),
        uplot => include_str!("../vendor/uplot-1.6.32/uPlot.iife.min.js"),
        script => concat!(include_str!("html/report.js"), include_str!("html/worst.js")),
    };
    // The name's ending turns escaping on.
    Environment::new()
        .render_named_str("report.html", include_str!("html/report.html"), page)
        .expect("the built-in template is valid")
}
