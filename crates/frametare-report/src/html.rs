//! The report: one page that needs no network.

mod histogram;
mod line;
mod plots;
mod run;
mod worst;

use frametare_core::{RowReader, ScanError};
use minijinja::{Environment, context, value::Serde};
use serde::Serialize;
use serde_json::json;

use self::run::Run;
use crate::Table;

/// Findings that go above the recordings on a page.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Section {
    /// The heading of the section.
    pub title: String,
    /// The sentence under the heading. It may be empty.
    pub headline: String,
    /// What a reader should know.
    pub warnings: Vec<String>,
    /// The tables under the headline.
    pub tables: Vec<Table>,
    /// Changes to draw as bars.
    pub bars: Vec<Bar>,
}

/// A change with its interval, drawn on an axis that all of a section's bars share.
#[derive(Clone, Debug, Serialize)]
pub struct Bar {
    /// What changed.
    pub name: String,
    /// The interval's low end, the change and the high end, in percent of the base.
    pub percents: [f64; 3],
    /// The verdict in words. `better` and `worse` have colours.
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

/// A page about some recordings, which overlay in each plot. It keeps their plots, and not their frames.
#[derive(Default)]
pub struct Report {
    runs: Vec<Run>,
}

impl Report {
    /// Reads a recording, and adds it under this name. After an error, the report is as it was.
    ///
    /// # Errors
    /// If the recording is damaged or cannot be read.
    pub fn add(&mut self, name: &str, recording: &mut dyn RowReader) -> Result<(), ScanError> {
        Run::read(name, recording).map(|run| self.runs.push(run))
    }

    /// The page. With `sections` at its top, each recording's own figures are folded away.
    pub fn to_html(&self, sections: &[Section]) -> String {
        let sections = sections.iter().map(|section| {
            let reach = reach_percent(&section.bars);
            let mut json = json!(section);
            json["reach"] = (reach as u32).into();
            for (index, bar) in section.bars.iter().enumerate() {
                json["bars"][index]["x"] = json!(
                    bar.percents.map(|percent| 50.0 + 50.0 * (percent / reach).clamp(-1.0, 1.0))
                );
            }
            json
        });
        // Straight to text: as the template's own values, the plots would take ten times the memory.
        let plots = serde_json::to_string(&plots::of(&self.runs)).unwrap_or_default();
        let page = context! {
            sections => Serde(sections.collect::<Vec<_>>()),
            files => Serde(self.runs.iter().map(|run| &run.text).collect::<Vec<_>>()),
            uplot_licence => include_str!("../vendor/uplot-1.6.32/LICENSE"),
            style => concat!(include_str!("../vendor/uplot-1.6.32/uPlot.min.css"), include_str!("html/report.css")),
            uplot => include_str!("../vendor/uplot-1.6.32/uPlot.iife.min.js"),
            script => concat!(include_str!("html/report.js"), include_str!("html/worst.js")),
            plots => { plots }.replace('<', "\\u003c"),
        };
        // The name's ending turns escaping on.
        Environment::new()
            .render_named_str("report.html", include_str!("html/report.html"), page)
            .expect("the built-in template is valid")
    }
}

/// Whether a file that starts with these bytes is a report.
pub fn is_report(start: &[u8]) -> bool {
    let start = String::from_utf8_lossy(start);
    start.starts_with("<!doctype html>") && start.contains("\n<title>frametare: ")
}
