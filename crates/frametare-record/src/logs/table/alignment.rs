//! Puts a row's cells back under their columns. PresentMon writes names without quotes, so a comma in one adds a cell.

use super::{cells::Cells, columns::Columns};

const MAX_COMMAS_IN_A_NAME: usize = 8;

#[derive(Clone)]
pub(super) struct Alignment {
    name: Option<usize>,
    /// The columns after the name by whose cells a shift shows.
    pid: Option<usize>,
    address: Option<usize>,
    /// How many columns there are, up to the last that has a name.
    pub named_width: usize,
    /// The most cells that a row may have.
    pub width: usize,
}

impl Alignment {
    pub fn new(columns: &Columns) -> Self {
        let name = columns.find("Application");
        let after_name =
            |wanted| columns.find(wanted).filter(|column| name.is_some_and(|name| name < *column));
        Self {
            name,
            pid: after_name("ProcessID"),
            address: after_name("SwapChainAddress"),
            named_width: columns
                .0
                .iter()
                .rposition(|name| !name.is_empty())
                .map_or(0, |last| last + 1),
            width: columns.len(),
        }
    }

    /// Joins the parts of a name. Returns `false` if cells are left that could be any column's.
    #[inline]
    pub fn align(&self, cells: &mut Cells) -> bool {
        let is_plain = cells.len() <= self.named_width
            && self.address.is_none_or(|column| is_address(cells.get(column)));
        if is_plain {
            return true;
        }
        let used = cells.used_len();
        let shift = self.shift(cells, used);
        if let Some(name) = self.name {
            cells.join(name, shift);
        }
        // Words after the last column are someone's remark, or a comment with a comma in it.
        (self.width..used - shift).all(|column| !is_value(cells.get(column)))
    }

    fn shift(&self, cells: &Cells, used: usize) -> usize {
        let Some(name) = self.name else { return 0 };
        let has_pid = |shift: usize| self.pid.is_none_or(|pid| is_value(cells.get(pid + shift)));
        if let Some(address) = self.address {
            let fits = |shift: &usize| is_address(cells.get(address + shift)) && has_pid(*shift);
            return (0..=MAX_COMMAS_IN_A_NAME).find(fits).unwrap_or(0);
        }
        let extra = used.saturating_sub(self.named_width);
        let is_shifted = !is_value(cells.get(name + extra))
            && has_pid(extra)
            && (is_value(cells.get(used.saturating_sub(1))) || !has_pid(0));
        if is_shifted && extra <= MAX_COMMAS_IN_A_NAME { extra } else { 0 }
    }
}

fn is_address(cell: &str) -> bool {
    matches!(cell.as_bytes(), [b'0', b'x' | b'X', ..])
}

/// Whether a tool could have written it in a column of numbers.
pub(super) fn is_value(cell: &str) -> bool {
    cell.eq_ignore_ascii_case("NA") || cell.replace(',', ".").parse::<f64>().is_ok()
}
