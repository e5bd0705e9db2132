//! Finds the same stream in every run.

use serde::Serialize;

use super::run::{Measured, Run, RunStream};

/// The figures by which a stream other than the main one is judged.
const FURTHER_KEYS: [&str; 3] = ["mean_ms", "p99_ms", "max_gap_s"];
/// A further stream with less than this share of the main one's frames is left out.
const MIN_SHARE: f64 = 0.1;

/// One stream that was compared.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct MatchedStream {
    /// What its figures' names start with: `frames` for the main stream, and `frames[NAME]` for another.
    pub figures: String,
    /// Its name in each base run. `None` where a run has no such stream.
    pub base: Vec<Option<String>>,
    /// Its name in each new run. `None` where a run has no such stream.
    pub new: Vec<Option<String>>,
}

/// One stream, in each run of the base side and then of the new side.
pub(super) struct StreamMatch<'a> {
    pub prefix: String,
    pub in_runs: Vec<Option<&'a RunStream>>,
    /// Whether some run's only stream was taken for it, though the names are unlike.
    pub is_guess: bool,
}

/// The main stream first. That is the base side's, so that a build cannot choose what it is judged by.
pub(super) fn matches<'a>(base: &[&'a Run], new: &[&'a Run]) -> Vec<StreamMatch<'a>> {
    // A baseline from before there were hooks, or without them, is still compared by its metrics.
    let could_see_no_frames = |run: &&Run| !run.had_hooks && run.streams.is_empty();
    if base.iter().all(could_see_no_frames) && new.iter().all(|run| run.has_only_fallback_streams())
    {
        return Vec::new();
    }
    let runs = [base, new].concat();
    let Some(example) = runs.iter().find(|run| !run.streams.is_empty()) else { return Vec::new() };
    let mut untaken = Vec::from_iter(runs.iter().map(|run| Vec::from_iter(&run.streams)));
    let least_frames = MIN_SHARE * example.streams[0].count as f64;
    let mut found = Vec::new();
    // A log has the streams of other programs too.
    let is_wanted = |(index, stream): &(usize, &RunStream)| {
        stream.count as f64 >= least_frames && (!example.is_log || *index == 0 || stream.is_twin)
    };
    for (index, stream) in example.streams.iter().enumerate().filter(is_wanted) {
        let mut is_guess = false;
        let in_runs = runs.iter().zip(&mut untaken).map(|(run, untaken)| {
            let is_free =
                |other: &RunStream| example.streams.iter().all(|known| known.name != other.name);
            let exact = untaken.iter().position(|other| other.name == stream.name);
            let is_alike =
                |other: &RunStream| is_free(other) && shape(&other.name) == shape(&stream.name);
            let alike = || untaken.iter().copied().position(is_alike);
            let position = exact.or_else(alike).or_else(|| {
                let has_no_choice = (run.is_log && index == 0)
                    || (run.streams.len(), example.streams.len()) == (1, 1);
                is_guess |= has_no_choice && !untaken.is_empty();
                (has_no_choice && !untaken.is_empty()).then_some(0)
            });
            position.map(|position| untaken.remove(position))
        });
        let in_runs = Vec::from_iter(in_runs);
        let prefix = if index == 0 { "frames".into() } else { format!("frames[{}]", stream.name) };
        let is_fallback = stream.is_fallback && !example.has_only_fallback_streams();
        if index == 0 || (!is_fallback && in_runs[..base.len()].iter().all(Option::is_some)) {
            found.push(StreamMatch { prefix, in_runs, is_guess });
        }
    }
    found
}

/// A name without its numbers, since process ids and addresses differ from run to run.
fn shape(name: &str) -> Vec<&str> {
    let words = name.split(|letter: char| !letter.is_alphanumeric());
    let is_number = |word: &&str| {
        let digits = word.trim_start_matches("0x");
        digits.chars().all(|letter| letter.is_ascii_hexdigit())
            && word.chars().any(|letter| letter.is_ascii_digit())
    };
    words.filter(|word| !word.is_empty() && !is_number(word)).collect()
}

impl StreamMatch<'_> {
    /// Its figures in the run with this index.
    pub fn figures(&self, run: usize) -> impl Iterator<Item = Measured> {
        self.in_runs[run].iter().flat_map(|stream| &stream.figures).map(|measured| {
            let key = measured.figure.definition.key;
            let is_main =
                measured.is_main && (self.prefix == "frames" || FURTHER_KEYS.contains(&key));
            Measured { name: format!("{}.{key}", self.prefix), is_main, ..measured.clone() }
        })
    }

    pub fn describe(&self, base_runs: usize) -> MatchedStream {
        let names = self.in_runs.iter().map(|stream| stream.map(|stream| stream.name.clone()));
        let mut base = Vec::from_iter(names);
        let new = base.split_off(base_runs);
        MatchedStream { figures: self.prefix.clone(), base, new }
    }
}
