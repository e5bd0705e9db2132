//! Lays a table out in 80 columns. Names wrap, figures never do, and columns that do not fit go on below.

use unicode_width::UnicodeWidthStr;

use super::Table;
use crate::format::{TERMINAL_COLUMNS, printable, wrapped};

const GAP: &str = "  ";
/// A name is wrapped to no less than this.
const LEAST_NAME_WIDTH: usize = 28;
const LONGEST_WHOLE_WORD: usize = 56;

impl Table {
    /// As `Display`, but no line is over 80 columns.
    pub fn fitted(&self) -> String {
        let indent = if self.rows.is_empty() { "" } else { GAP };
        let footnotes = self.footnotes.iter().map(|note| match note.strip_prefix("- ") {
            Some(item) => wrapped(item, "- ") + "\n",
            None => wrapped(note, indent) + "\n",
        });
        if self.rows.is_empty() {
            return footnotes.collect();
        }
        let heads = self.heads.iter().map(|head| (*head).to_owned()).collect();
        let rows = self.rows.iter().map(|row| row.iter().map(|cell| printable(cell)).collect());
        let lines: Vec<Vec<String>> = [heads].into_iter().chain(rows).collect();
        let widths = self.widths(&lines);
        let parts = parts_of(&widths).into_iter().map(|columns| {
            String::from_iter(lines.iter().map(|cells| self.row(cells, &columns, &widths)))
        });
        Vec::from_iter(parts).join("\n") + &String::from_iter(footnotes)
    }

    /// The widest name gives way until all fits, or until none can.
    fn widths(&self, lines: &[Vec<String>]) -> Vec<usize> {
        let width_of =
            |column: usize| lines.iter().map(|cells| cells[column].width()).max().unwrap_or(0);
        let mut widths = Vec::from_iter(
            (0..self.heads.len()).map(|column| width_of(column).clamp(1, TERMINAL_COLUMNS)),
        );
        // A path such as `src/viewer.rs:81` is of use only in one piece.
        let least_of = |column: usize| {
            let words = lines
                .iter()
                .flat_map(|cells| cells[column].split(' '))
                .filter(|word| word.contains(':'));
            words
                .map(UnicodeWidthStr::width)
                .max()
                .unwrap_or(0)
                .clamp(LEAST_NAME_WIDTH, LONGEST_WHOLE_WORD)
        };
        let least = Vec::from_iter((0..self.names.min(widths.len())).map(least_of));
        while total(widths.iter().copied()) > TERMINAL_COLUMNS {
            let names = widths.iter_mut().zip(&least).filter(|(width, least)| **width > **least);
            let Some(widest) = names.map(|(width, _)| width).max() else { break };
            *widest -= 1;
        }
        let room = TERMINAL_COLUMNS.saturating_sub(widths[0] + GAP.len()).max(1);
        widths[1..].iter_mut().for_each(|width| *width = room.min(*width));
        widths
    }

    fn row(&self, cells: &[String], columns: &[usize], widths: &[usize]) -> String {
        let pieces = Vec::from_iter(
            columns.iter().map(|column| textwrap::wrap(&cells[*column], widths[*column])),
        );
        let height = pieces.iter().map(Vec::len).max().unwrap_or(0);
        let lines = (0..height).map(|line| {
            let cells = columns.iter().zip(&pieces).map(|(column, pieces)| {
                let piece = pieces.get(line).map_or("", |piece| piece);
                let padding = " ".repeat(widths[*column].saturating_sub(piece.width()));
                if *column < self.names {
                    format!("{piece}{padding}")
                } else {
                    format!("{padding}{piece}")
                }
            });
            format!("{}\n", Vec::from_iter(cells).join(GAP).trim_end())
        });
        lines.collect()
    }
}

fn total(widths: impl Iterator<Item = usize>) -> usize {
    widths.map(|width| width + GAP.len()).sum::<usize>() - GAP.len()
}

/// The columns of each part. Every part starts with the first.
fn parts_of(widths: &[usize]) -> Vec<Vec<usize>> {
    let (mut parts, mut part) = (Vec::new(), vec![0]);
    for column in 1..widths.len() {
        if total(part.iter().chain([&column]).map(|column| widths[*column])) > TERMINAL_COLUMNS {
            parts.push(std::mem::replace(&mut part, vec![0]));
        }
        part.push(column);
    }
    parts.push(part);
    parts
}
