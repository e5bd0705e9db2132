//! Several runs on one page: what each is called, its colour, and their figures beside each other.

use frametare_core::log_details::{COMMENT, GAME, PROGRAM};
use itertools::Itertools;
use serde::Serialize;

use super::run::Run;

/// The first of the key figures, which are frame rates, are drawn as bars.
const RATES: usize = 3;

/// How a run appears, everywhere on the page.
#[derive(Serialize)]
pub(super) struct RunStyle {
    pub label: String,
    /// Its index in the palette.
    pub color: usize,
    /// `base` or `new`, in a comparison.
    side: Option<&'static str>,
}

impl RunStyle {
    pub fn for_runs(runs: &[Run], base_count: Option<usize>) -> Vec<Self> {
        let key = distinguishing_detail(runs);
        let labels = Vec::from_iter(runs.iter().map(|run| {
            let by_detail = || {
                let (key, value) = (key?, detail(run, key?)?);
                Some(key.strip_prefix("tag.").map_or(value.clone(), |tag| format!("{tag}={value}")))
            };
            run.label.clone().or_else(by_detail).unwrap_or(run.name.clone())
        }));
        let counts = labels.iter().counts();
        let styles = runs.iter().zip(&labels).enumerate().map(|(index, (run, label))| {
            let is_new = base_count.map(|count| index >= count);
            let is_plain = counts[label] == 1 || *label == run.name;
            Self {
                label: if is_plain { label.clone() } else { format!("{label} ({})", run.name) },
                color: is_new.map_or(index, usize::from),
                side: is_new.map(|is_new| if is_new { "new" } else { "base" }),
            }
        });
        styles.collect()
    }
}

/// The first detail that tells the runs apart. One run is called by its game.
fn distinguishing_detail(runs: &[Run]) -> Option<&str> {
    let tags =
        runs.first()?.details.keys().map(String::as_str).filter(|key| key.starts_with("tag."));
    // The files of `bench` and `accept` are named by these already.
    let tags = tags.filter(|key| !["tag.side", "tag.round", "tag.previous"].contains(key));
    let mut keys = [GAME].into_iter().chain(tags).chain([COMMENT, "gpu"]);
    keys.find(|key| runs.len() == 1 || !runs.iter().map(|run| detail(run, key)).all_equal())
}

/// Most logs name only the game's program.
fn detail<'a>(run: &'a Run, key: &str) -> Option<&'a String> {
    run.details.get(key).or_else(|| run.details.get(PROGRAM).filter(|_| key == GAME))
}

#[derive(Serialize)]
pub(super) struct SideBySide {
    /// Each figure's name and meaning.
    heads: Vec<(&'static str, &'static str)>,
    /// For each run, its figures.
    rows: Vec<Vec<String>>,
    /// For each run, the name, the value and the length in percent of each of its bars.
    bars: Vec<Vec<(&'static str, String, f64)>>,
}

impl SideBySide {
    /// `None` for a single run.
    pub fn new(runs: &[Run]) -> Option<Self> {
        let [first, _, ..] = runs else { return None };
        let is_known =
            |column: &usize| runs.iter().any(|run| run.key_figures[*column].value.is_some());
        let columns = Vec::from_iter((0..first.key_figures.len()).filter(is_known));
        let rates = runs.iter().flat_map(|run| &run.key_figures[..RATES]);
        let fastest = rates.filter_map(|rate| rate.value).fold(f64::MIN_POSITIVE, f64::max);
        let bars_of = |run: &Run| {
            let rates = run.key_figures[..RATES].iter().zip(["mean", "1% low", "0.1% low"]);
            rates
                .filter_map(|(rate, name)| Some((name, rate.text(), 100.0 * rate.value? / fastest)))
                .collect()
        };
        let heads = columns.iter().map(|at| &first.key_figures[*at]);
        let row_of = |run: &Run| columns.iter().map(|at| run.key_figures[*at].text()).collect();
        Some(Self {
            heads: heads.map(|figure| (figure.name, figure.meaning)).collect(),
            rows: runs.iter().map(row_of).collect(),
            bars: runs.iter().map(bars_of).collect(),
        })
    }
}
