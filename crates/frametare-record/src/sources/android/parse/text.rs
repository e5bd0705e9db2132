//! What all the parsers share.

/// The lines of `text`, without the indentation or quote marks that a pasted bug report adds.
pub fn lines(text: &str) -> impl Iterator<Item = &str> {
    text.lines()
        .map(|line| line.trim_start_matches(['>', ' ', '\t', '\u{a0}', '\u{feff}']).trim_end())
}

/// The number that follows `label` at the start of a line.
pub fn number_after<T: std::str::FromStr>(line: &str, label: &str) -> Option<T> {
    line.strip_prefix(label)?.split([' ', '\t', ',']).find(|word| !word.is_empty())?.parse().ok()
}
