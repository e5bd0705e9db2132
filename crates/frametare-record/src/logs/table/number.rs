//! Numbers as any locale writes them.

/// What stands between a number's whole part and its fraction.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum DecimalMark {
    Point,
    Comma,
    /// The first rows had no fractions, so each cell's own mark is taken for it.
    Either,
}

/// What one cell says about the mark.
#[derive(Clone, Copy, PartialEq)]
enum Evidence {
    Certain(DecimalMark),
    Doubtful(DecimalMark),
    /// It has no mark, or the same one several times.
    Whole,
}

impl DecimalMark {
    /// The mark of a column, from some of its cells and what is certain of the whole file.
    ///
    /// `16,811` alone could be sixteen or sixteen thousand, but `0,192` and `1,5` could not. A
    /// column of nothing but doubtful cells has fractions: no tool that we read groups its digits,
    /// and a spreadsheet may have converted only some of the columns.
    pub fn for_column<'a>(
        column: impl Iterator<Item = &'a str> + Clone,
        file_mark: Option<Self>,
    ) -> Self {
        let evidence: Vec<_> = column.clone().filter_map(Self::evidence).collect();
        let all_doubtful = [Self::Point, Self::Comma].into_iter().find(|mark| {
            !evidence.is_empty() && evidence.iter().all(|cell| *cell == Evidence::Doubtful(*mark))
        });
        let first_doubtful = || {
            evidence.iter().find_map(|cell| {
                if let Evidence::Doubtful(mark) = cell { Some(*mark) } else { None }
            })
        };
        Self::certain(column)
            .or(all_doubtful)
            .or(file_mark)
            .or_else(first_doubtful)
            .unwrap_or(Self::Either)
    }

    /// The mark of the first cell that leaves no doubt.
    pub fn certain<'a>(cells: impl Iterator<Item = &'a str>) -> Option<Self> {
        cells
            .filter_map(Self::evidence)
            .find_map(|cell| if let Evidence::Certain(mark) = cell { Some(mark) } else { None })
    }

    /// Whether the cell could be from 1 to 100 with three decimals, or a thousand times that.
    pub fn may_be_thousands(cell: &str) -> bool {
        cell.len() <= "99,999".len() && matches!(Self::evidence(cell), Some(Evidence::Doubtful(_)))
    }

    /// `None` for a cell that is no number.
    fn evidence(cell: &str) -> Option<Evidence> {
        if !cell.ends_with(|last: char| last.is_ascii_digit())
            || !cell.bytes().all(|byte| byte.is_ascii_digit() || b"-.,".contains(&byte))
        {
            return None;
        }
        let Some(at) = cell.rfind(['.', ',']) else { return Some(Evidence::Whole) };
        let (whole, fraction) = (cell[..at].trim_start_matches('-'), &cell[at + 1..]);
        let mark = if cell[at..].starts_with(',') { Self::Comma } else { Self::Point };
        Some(if whole.contains(mark.character()) {
            Evidence::Whole
        } else if fraction.len() != 3 || whole.len() > 3 || whole.starts_with('0') {
            Evidence::Certain(mark)
        } else {
            Evidence::Doubtful(mark)
        })
    }

    #[inline]
    fn in_cell(self, cell: &str) -> Self {
        match self {
            Self::Either if cell.rfind(',') > cell.rfind('.') => Self::Comma,
            Self::Either => Self::Point,
            known => known,
        }
    }

    pub fn character(self) -> char {
        if self == Self::Comma { ',' } else { '.' }
    }

    /// The value of a number's last digit.
    #[inline]
    pub fn precision(self, cell: &str) -> f64 {
        let (digits, exponent) = match cell.bytes().rposition(|byte| byte | 0x20 == b'e') {
            Some(at) => (&cell[..at], cell[at + 1..].parse().unwrap_or(0_i16)),
            None => (cell, 0),
        };
        let mark = self.in_cell(cell).character() as u8;
        let decimals = digits.bytes().rev().position(|byte| byte == mark).unwrap_or(0);
        10_f64.powi((i32::from(exponent) - decimals as i32).min(12))
    }

    /// A finite number. Other marks may only stand between groups of three digits.
    pub fn parse(self, cell: &str) -> Option<f64> {
        if let [digit @ b'0'..=b'9'] = cell.as_bytes() {
            // Flags are in every row, and a general parser takes many times as long.
            return Some((digit - b'0').into());
        }
        let mark = self.in_cell(cell);
        let plain = if mark == Self::Point { cell.parse().ok() } else { None };
        let number: f64 = plain.or_else(|| {
            let (whole, fraction) = cell.split_once(mark.character()).unwrap_or((cell, ""));
            let mut groups = whole.split(['.', ',', ' ', '\'', '’', '\u{a0}', '\u{202f}']);
            let mut digits = groups.next()?.to_owned();
            for group in groups {
                let first_fits = !digits.starts_with('0') && !digits.is_empty();
                digits += (group.len() == 3 && first_fits).then_some(group)?;
            }
            if !fraction.is_empty() {
                digits.extend([".", fraction]);
            }
            digits.parse().ok()
        })?;
        number.is_finite().then_some(number)
    }
}

#[cfg(test)]
mod tests {
    use super::{DecimalMark::*, *};

    #[test]
    fn one_telling_cell_settles_the_doubtful_ones() {
        let mark = |column: &[&str], others: &[&str]| {
            DecimalMark::for_column(
                column.iter().copied(),
                DecimalMark::certain(others.iter().copied()),
            )
        };
        assert_eq!(
            [
                mark(&["278.767", "999"], &["0,5"]),
                mark(&["1.234,567"], &[]),
                mark(&["16,811"], &["1.2.3"])
            ],
            [Comma; 3]
        );
        assert_eq!(
            [
                mark(&["278,767", "999"], &["3.58723"]),
                mark(&["16.811", "NA"], &["0,5"]),
                mark(&["7"], &["a,b"])
            ],
            [Point, Point, Either]
        );
    }

    #[test]
    fn groups_must_be_of_three() {
        assert_eq!(
            ["16,811", "1.234,5", "1 234", "1,5E+01"].map(|cell| Comma.parse(cell)),
            [16.811, 1234.5, 1234.0, 15.0].map(Some)
        );
        assert_eq!(["1,234.5", "16.811"].map(|cell| Point.parse(cell)), [1234.5, 16.811].map(Some));
        assert_eq!(
            [
                Comma.parse("16.8"),
                Comma.parse("0.192"),
                Point.parse("16,8"),
                Point.parse("inf"),
                Point.parse("")
            ],
            [None; 5]
        );
    }
}
