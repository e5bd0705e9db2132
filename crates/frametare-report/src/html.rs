//! The report: one page that needs no network.

mod distribution;
mod flame;
mod line;
mod lines;
mod plots;
mod run;
mod section;
mod side_by_side;
mod trend;
mod view;
mod worst;

use frametare_core::RowReader;
use minijinja::{Environment, Value, context, value::Serde};

use self::{
    plots::Plots,
    run::Run,
    side_by_side::{RunStyle, SideBySide},
};
pub use self::{
    section::{Bar, Section, Tone},
    trend::{Trend, trend_page},
};
use crate::{AnalysisError, Bounds};

/// A page about some recordings, which overlay in each plot. It keeps their plots, and not their frames.
#[derive(Default)]
pub struct Report {
    runs: Vec<Run>,
    base_count: Option<usize>,
    verdict: Option<(String, Tone)>,
}

/// How a recording goes onto a page.
#[derive(Clone, Debug, Default)]
pub struct RunOptions {
    /// The part of it to show.
    pub bounds: Bounds,
    /// What to call it. Without this, it is called by its game, a tag or its name.
    pub label: Option<String>,
}

impl Report {
    /// Reads a recording, and adds it under this name. After an error, the report is as it was.
    pub fn add(
        &mut self,
        name: &str,
        recording: &mut dyn RowReader,
        options: &RunOptions,
    ) -> Result<(), AnalysisError> {
        Run::read(name, recording, options).map(|run| self.runs.push(run))
    }

    /// Makes the first `base_count` runs the base side, and the rest the new side. Each side has one colour.
    pub fn split_into_sides(&mut self, base_count: usize) {
        self.base_count = Some(base_count);
    }

    /// Puts a verdict at the very top, large and coloured.
    pub fn lead_with(&mut self, verdict: &str, tone: Tone) {
        self.verdict = Some((verdict.into(), tone));
    }

    /// The page. With `sections` at its top, each recording's own figures are folded away.
    pub fn to_html(&self, sections: &[Section]) -> String {
        self.page(sections, false)
    }

    /// The page of a recording that is still going on.
    ///
    /// It fetches its own address again each second, posts a marker's name to `mark` beside it, and waits for the last page at `end`.
    pub fn to_live_html(&self) -> String {
        self.page(&[], true)
    }

    fn page(&self, sections: &[Section], is_live: bool) -> String {
        let styles = RunStyle::for_runs(&self.runs, self.base_count);
        let plots = Plots::new(&self.runs, &styles);
        let color_count = plots.color_count();
        // Straight to text: as the template's own values, the plots would take ten times the memory.
        let plots = serde_json::to_string(&{ plots }).unwrap_or_default();
        let flames = self.runs.iter().zip(&styles).enumerate();
        let flames = flames
            .filter_map(|(number, (run, style))| Some((number, &style.label, run.flame.as_ref()?)));
        let flames = serde_json::to_string(&Vec::from_iter(flames)).unwrap_or_default();
        render(
            include_str!("html/page/report.html"),
            context! {
                is_live,
                color_count,
                verdict => Serde(&self.verdict),
                sections => Serde(Vec::from_iter(sections.iter().map(Section::view))),
                runs => Serde(Vec::from_iter(self.runs.iter().map(|run| &run.view))),
                styles => Serde(&styles),
                side_by_side => Serde(SideBySide::new(&self.runs)),
                uplot_licence => include_str!("../vendor/uplot-1.6.32/LICENSE"),
                uplot_style => include_str!("../vendor/uplot-1.6.32/uPlot.min.css"),
                uplot => include_str!("../vendor/uplot-1.6.32/uPlot.iife.min.js"),
                script => concat!(
                    include_str!("html/page/common.js"),
                    include_str!("html/page/values.js"),
                    include_str!("html/page/canvas.js"),
                    include_str!("html/page/gaps.js"),
                    include_str!("html/page/address.js"),
                    include_str!("html/page/zoom.js"),
                    include_str!("html/page/timeline.js"),
                    include_str!("html/page/worst.js"),
                    include_str!("html/page/distribution.js"),
                    include_str!("html/page/flame.js"),
                    include_str!("html/page/page.js"),
                ),
                live_script => include_str!("html/page/live.js"),
                plots => { plots }.replace('<', "\\u003c"),
                flames => { flames }.replace('<', "\\u003c"),
            },
        )
    }
}

fn render(template: &'static str, values: Value) -> String {
    let mut environment = Environment::new();
    environment.add_global("style", include_str!("html/page/page.css"));
    environment.add_test("place_in_code", |word: &str| crate::format::is_place_in_code(word));
    // The names' ending turns escaping on.
    (environment.add_template("parts.html", include_str!("html/page/parts.html")))
        .and_then(|()| environment.render_named_str("page.html", template, values))
        .expect("the built-in templates are valid")
}

/// Whether a file that starts with these bytes is a report.
pub fn is_report(start: &[u8]) -> bool {
    let start = String::from_utf8_lossy(start);
    start.starts_with("<!doctype html>") && start.contains("\n<title>frametare: ")
}
