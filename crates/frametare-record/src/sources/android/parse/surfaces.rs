//! `dumpsys SurfaceFlinger`.

use std::time::Duration;

use super::text::lines;

/// The answer to `--latency LAYER`.
#[derive(Debug, PartialEq)]
pub struct Latency {
    /// The display's refresh interval.
    pub refresh: Duration,
    /// How many rows there are, used or not.
    pub rows: usize,
    /// When each frame reached the screen, oldest first. `None` while its fence is pending.
    pub presents_ns: Vec<Option<i64>>,
}

impl Latency {
    /// Parses each `--latency` output in the text. An output starts with the refresh interval, on a
    /// line by itself.
    pub fn parse(text: &str) -> Vec<Self> {
        let mut answers = Vec::<Self>::new();
        for line in lines(text) {
            let mut words = line.split_whitespace().map(|word| word.parse::<i64>().ok());
            match ([(); 4].map(|()| words.next()), answers.last_mut()) {
                ([Some(Some(ns @ 1_000_000..=1_000_000_000)), None, ..], _) => {
                    answers.push(Self {
                        refresh: Duration::from_nanos(ns as u64),
                        rows: 0,
                        presents_ns: Vec::new(),
                    });
                }
                ([Some(Some(_)), Some(Some(present)), Some(Some(_)), None], Some(answer)) => {
                    answer.rows += 1;
                    if present > 0 {
                        answer.presents_ns.push((present != i64::MAX).then_some(present));
                    }
                }
                _ => {}
            }
        }
        answers
    }
}

/// The layer names in the output of `--list`, in the form that `--latency` takes.
pub fn layers(text: &str) -> impl Iterator<Item = &str> {
    text.lines().map(|line| line.trim_end_matches('\r')).filter(|line| !line.is_empty()).map(
        |line| {
            // Android 15 wraps them, and adds `key=value` words after the number.
            let Some(inner) =
                line.strip_prefix("RequestedLayerState{").and_then(|rest| rest.strip_suffix('}'))
            else {
                return line;
            };
            let ends = inner.match_indices('#').filter_map(|(at, _)| {
                let rest = inner[at + 1..]
                    .trim_start_matches(|character: char| character.is_ascii_digit());
                let end = inner.len() - rest.len();
                (end > at + 1 && (rest.is_empty() || rest.starts_with(' '))).then_some(end)
            });
            &inner[..ends.max().unwrap_or(inner.len())]
        },
    )
}
