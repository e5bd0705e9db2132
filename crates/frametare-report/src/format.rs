//! Values as people read them. Every command and page goes through these.

use frametare_core::Unit;
pub(crate) use frametare_core::format::fixed;

/// What stands for a figure that cannot be known.
pub const UNKNOWN: &str = "-";

pub(crate) fn ms(time_ms: f64) -> String {
    fixed(time_ms, 1) + " ms"
}

pub(crate) fn size(bytes: f64) -> String {
    Unit::Bytes.format(bytes)
}

/// A file's folder is often too long for a table.
pub fn without_folder(location: &str) -> &str {
    location.rsplit('/').next().unwrap_or(location)
}

/// Whether a word is such as `(src/viewer.rs:81),`, which is of use only in one piece.
pub(crate) fn is_place_in_code(word: &str) -> bool {
    let place = word.trim_end_matches([')', ',', '.']).rsplit_once(':');
    place.is_some_and(|(file, line)| file.contains('.') && line.parse::<u32>().is_ok())
}

/// Someone's text, made safe for a terminal: control characters are spelt out.
pub fn printable(text: &str) -> String {
    let spelt = |character: char| {
        // These turn the direction of what follows them, figures included.
        let is_override = matches!(character, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
        if character.is_control() || is_override {
            character.escape_default().to_string()
        } else {
            character.into()
        }
    };
    text.chars().map(spelt).collect()
}

pub(crate) const TERMINAL_COLUMNS: usize = 80;

/// Someone's text for a terminal, after a label, and wrapped under itself. A number stays with its unit.
pub(crate) fn wrapped(text: &str, label: &str) -> String {
    const NO_BREAK: char = '\u{a0}';
    let mut joined = String::new();
    for word in printable(text).split(' ') {
        let is_unit = ["s", "ms", "fps", "B", "KiB", "MiB", "GiB"]
            .contains(&word.trim_end_matches([',', '.', ':']));
        if !joined.is_empty() {
            joined.push(if is_unit { NO_BREAK } else { ' ' });
        }
        // A place in the code stays whole, even if it is too long for a line.
        let room = if is_place_in_code(word) { usize::MAX } else { TERMINAL_COLUMNS - label.len() };
        joined += &Vec::from_iter(
            textwrap::core::Word::from(word).break_apart(room).map(|part| part.word),
        )
        .join(" ");
    }
    let indent = " ".repeat(label.len());
    let options =
        textwrap::Options::new(TERMINAL_COLUMNS).initial_indent(label).subsequent_indent(&indent);
    let options = options.break_words(false);
    textwrap::fill(&joined, options.word_splitter(textwrap::WordSplitter::NoHyphenation))
        .replace(NO_BREAK, " ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_carry_their_units() {
        assert_eq!(
            [512., 1536., -3145728.].map(|bytes| Unit::Bytes.format(bytes)),
            ["512 B", "1.5 KiB", "-3.0 MiB"]
        );
        assert_eq!([0.123, 140.].map(|percent| Unit::Percent.format(percent)), ["0.12%", "140.0%"]);
        assert_eq!(
            [3., 0.5, 0.0004, 1e300].map(|number| Unit::Number.format(number)),
            ["3", "0.50", "4.0e-4", "1.00e300"]
        );
    }

    #[test]
    fn escape_sequences_stay_text() {
        assert_eq!(printable("é\x1b[2J\n"), r"é\u{1b}[2J\n");
    }
}
