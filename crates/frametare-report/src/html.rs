//! The report: one page that needs no network.

mod plots;

use frametare_core::Recording;
use minijinja::{Environment, context, value::Serde};
use serde_json::json;

use crate::{Span, Summary, tables};

/// A page about these recordings, each with the name to show for it. Several overlay in each plot.
pub fn report(recordings: &[(String, Recording)]) -> String {
    let summaries: Vec<_> = recordings
        .iter()
        .map(|(_, recording)| Summary::of(recording, &Span::whole(recording)))
        .collect();
    let files = recordings.iter().zip(&summaries).map(|((name, recording), summary)| {
        json!({ "name": name, "headline": summary.headline(), "tables": summary.tables(), "largest": tables::largest_groups(recording), "warnings": summary.warnings, "details": summary.details })
    });
    let page = context! {
        files => Serde(files.collect::<Vec<_>>()),
        // Not through the template's own values, which would take ten times the memory.
        plots => json!(plots::of(recordings)).to_string().replace('<', "\\u003c"),
        uplot_licence => include_str!("../vendor/uplot-1.6.32/LICENSE"),
        style => concat!(include_str!("../vendor/uplot-1.6.32/uPlot.min.css"), include_str!("html/report.css")),
        uplot => include_str!("../vendor/uplot-1.6.32/uPlot.iife.min.js"),
        script => include_str!("html/report.js"),
    };
    // The name's ending turns escaping on.
    Environment::new()
        .render_named_str("report.html", include_str!("html/report.html"), page)
        .expect("the built-in template is valid")
}
