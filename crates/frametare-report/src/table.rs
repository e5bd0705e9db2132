//! A table of text, for a terminal or a page.

mod terminal;

use serde::Serialize;

use crate::format::UNKNOWN;

/// Rows of text. `Display` lines them up for a terminal.
#[derive(Clone, Debug, Serialize)]
pub struct Table {
    /// The names of its columns.
    pub heads: Vec<&'static str>,
    /// Its rows. Each has a cell for each column.
    pub rows: Vec<Vec<String>>,
    /// How many cells of a row are names, which align left. The rest are figures.
    pub names: usize,
    /// The lines that go under it.
    pub footnotes: Vec<String>,
    /// Its heading on a page. In a terminal, the first column's name serves as that.
    pub caption: Option<&'static str>,
}

impl Table {
    /// Leaves out the columns in which nothing is known. With no rows, there is no table.
    ///
    /// # Panics
    /// If a row has fewer cells than there are heads.
    pub fn new(
        heads: &[&'static str],
        rows: Vec<Vec<String>>,
        footnotes: Vec<String>,
    ) -> Option<Self> {
        let known: Vec<usize> = (0..heads.len())
            .filter(|column| *column == 0 || rows.iter().any(|row| row[*column] != UNKNOWN))
            .collect();
        (!rows.is_empty()).then(|| Self {
            heads: known.iter().map(|column| heads[*column]).collect(),
            rows: rows
                .iter()
                .map(|row| known.iter().map(|column| row[*column].clone()).collect())
                .collect(),
            names: 1,
            footnotes,
            caption: None,
        })
    }

    /// Sets [`Table::names`].
    pub fn with_names(self, names: usize) -> Self {
        Self { names, ..self }
    }

    /// Sets [`Table::caption`].
    pub fn with_caption(self, caption: &'static str) -> Self {
        Self { caption: Some(caption), ..self }
    }

    /// What stands in the place of a table that has nothing in it.
    pub(crate) fn remark(words: &str) -> Self {
        Self {
            heads: vec![],
            rows: vec![],
            names: 0,
            caption: None,
            footnotes: words.lines().map(Into::into).collect(),
        }
    }
}

pub(crate) fn or_unknown<T>(figure: Option<T>, words: impl FnOnce(T) -> String) -> String {
    figure.map_or_else(|| UNKNOWN.into(), words)
}
