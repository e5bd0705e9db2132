//! What a verdict puts on a page.

use serde::Serialize;
use serde_json::{Value, json};

use crate::Table;

/// Whether something is good news, which decides its colour.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Tone {
    /// A pass, or a change for the better.
    Good,
    /// A failure, or a change for the worse.
    Bad,
    /// Neither.
    Plain,
}

/// A heading with tables, which goes above the recordings on a page.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Section {
    /// The heading of the section.
    pub title: String,
    /// The sentence under the heading. It may be empty.
    pub headline: String,
    /// What a reader should know.
    pub warnings: Vec<String>,
    /// The tables that come first, and are never folded away.
    pub leading_tables: Vec<Table>,
    /// The other tables.
    pub tables: Vec<Table>,
    /// Changes to draw as bars, with those that decided the verdict first.
    pub bars: Vec<Bar>,
    /// What a reader needs to know of the leading bars.
    pub bar_notes: Vec<String>,
    /// What to do now.
    pub next_step: String,
}

/// A change with its interval, drawn on an axis that all of a section's bars share.
#[derive(Clone, Debug, Serialize)]
pub struct Bar {
    /// What changed.
    pub name: String,
    /// Both sides' values, and the change, in words.
    pub words: [String; 3],
    /// The interval's low end, the change and the high end, in percent of the base. A change from 0 is infinite.
    /// `None` if there is no interval.
    pub percents: Option<[f64; 3]>,
    /// The verdict in words.
    pub verdict: &'static str,
    /// Its colour.
    pub tone: Tone,
    /// Whether it is among those that come first. The others are folded away.
    pub is_leading: bool,
}

/// How far the axis reaches to each side. One very wide interval must not flatten the others.
fn reach_percent(bars: &[Bar]) -> f64 {
    let finite =
        bars.iter().filter_map(|bar| bar.percents.filter(|percents| percents[1].is_finite()));
    let ends = finite.map(|percents| {
        percents.into_iter().map(f64::abs).fold(0.0, f64::max).min(2.0 * percents[1].abs() + 25.0)
    });
    let widest = ends.fold(0.0, f64::max);
    [5.0, 10.0, 25.0, 50.0, 100.0, 200.0]
        .into_iter()
        .find(|reach| *reach >= widest)
        .unwrap_or(400.0)
}

impl Section {
    /// For the template, with each bar's places on the axis in percent of its width.
    pub(super) fn view(&self) -> Value {
        let reach = reach_percent(&self.bars);
        let mut view = json!(self);
        view["reach"] = (reach as u32).into();
        for (index, bar) in self.bars.iter().enumerate() {
            view["bars"][index]["x"] = json!(bar.percents.map(|all| {
                all.map(|percent| 50.0 + 50.0 * (percent / reach).clamp(-1.0, 1.0))
            }));
        }
        view
    }
}
