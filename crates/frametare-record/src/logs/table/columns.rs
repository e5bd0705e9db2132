//! The names in a header row.

#[derive(Clone)]
pub(crate) struct Columns(pub(super) Vec<String>);

impl Columns {
    /// The column of this name, ignoring case, spaces and underscores.
    pub fn find(&self, name: &str) -> Option<usize> {
        let wanted = letters(name);
        self.0.iter().position(|column| letters(column) == wanted)
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn name(&self, column: usize) -> &str {
        &self.0[column]
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(String::as_str)
    }
}

/// The letters and digits of a text, in lower case.
pub(crate) fn letters(text: &str) -> String {
    text.chars()
        .filter(char::is_ascii_alphanumeric)
        .map(|letter| letter.to_ascii_lowercase())
        .collect()
}
