//! Values as people read them. Every command and page goes through these.

use frametare_core::Unit;
pub(crate) use frametare_core::format::fixed;

/// What stands for a figure that cannot be known.
pub const UNKNOWN: &str = "-";

/// A value with its unit, such as `1.5 MiB`.
pub fn value(value: f64, unit: Unit) -> String {
    unit.format(value)
}

/// Someone's text, made safe for a terminal: control characters are spelt out.
pub fn printable(text: &str) -> String {
    let spelt = |character: char| {
        if character.is_control() {
            character.escape_default().to_string()
        } else {
            character.into()
        }
    };
    text.chars().map(spelt).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_carry_their_units() {
        assert_eq!(
            [512., 1536., -3145728.].map(|bytes| value(bytes, Unit::Bytes)),
            ["512 B", "1.5 KiB", "-3.0 MiB"]
        );
        assert_eq!([0.123, 140.].map(|percent| value(percent, Unit::Percent)), ["0.12%", "140.0%"]);
        assert_eq!(
            [3., 0.5, 0.0004, 1e300].map(|number| value(number, Unit::Number)),
            ["3", "0.50", "4.0e-4", "1.00e300"]
        );
    }

    #[test]
    fn escape_sequences_stay_text() {
        assert_eq!(printable("é\x1b[2J\n"), r"é\u{1b}[2J\n");
    }
}
