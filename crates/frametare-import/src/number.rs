//! Numbers as any locale writes them.

/// What stands between a number's whole part and its fraction.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum DecimalMark {
    Point,
    Comma,
}

impl DecimalMark {
    /// The mark that a file uses, from some of its cells. `16,811` alone could be either sixteen or
    /// sixteen thousand, but `0,192` and `1,5` could not. With only doubtful cells, a mark is a
    /// decimal one: no tool that we read groups its digits.
    pub fn of<'a>(cells: impl Iterator<Item = &'a str>) -> Self {
        let mut doubtful = None;
        for cell in cells
            .filter(|cell| cell.bytes().all(|byte| byte.is_ascii_digit() || b"-.,".contains(&byte)))
        {
            let Some(at) = cell.rfind(['.', ',']) else { continue };
            let (whole, fraction) = (cell[..at].trim_start_matches('-'), &cell[at + 1..]);
            let mark = if cell[at..].starts_with(',') { Self::Comma } else { Self::Point };
            if whole.contains(mark.character()) {
                // Grouped digits, a date or a version.
            } else if fraction.len() != 3 || whole.len() > 3 || whole.starts_with('0') {
                return mark;
            } else {
                doubtful.get_or_insert(mark);
            }
        }
        doubtful.unwrap_or(Self::Point)
    }

    fn character(self) -> char {
        if self == Self::Comma { ',' } else { '.' }
    }

    /// A finite number. Other marks may only stand between groups of three digits.
    pub fn parse(self, cell: &str) -> Option<f64> {
        let plain = if self == Self::Point { cell.parse().ok() } else { None };
        let number: f64 = plain.or_else(|| {
            let (whole, fraction) = cell.split_once(self.character()).unwrap_or((cell, ""));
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
        let of = |cells: &[&str]| DecimalMark::of(cells.iter().copied());
        assert_eq!(
            [of(&["278.767", "0,5"]), of(&["1.234,567"]), of(&["1.2.3", "16,811"])],
            [Comma; 3]
        );
        assert_eq!([of(&["278,767", "3.58723"]), of(&["16.811"]), of(&["7", "a,b"])], [Point; 3]);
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
