//! Values as people read them. Every command and page goes through these.

use frametare_core::Unit;

/// What stands for a figure that cannot be known.
pub const UNKNOWN: &str = "-";

/// A value with its unit.
pub fn value(value: f64, unit: Unit) -> String {
    match unit {
        Unit::Bytes => {
            let (size, name) = [(1 << 30, "GiB"), (1 << 20, "MiB"), (1 << 10, "KiB")]
                .into_iter()
                .find(|(size, _)| value.abs() >= f64::from(*size))
                .unwrap_or((1, "B"));
            format!("{} {name}", fixed(value / f64::from(size), usize::from(size > 1)))
        }
        Unit::Percent => format!("{}%", fixed(value, if value.abs() < 1.0 { 2 } else { 1 })),
        Unit::Milliseconds => format!("{} ms", fixed(value, 2)),
        Unit::Fps => format!("{} fps", fixed(value, 1)),
        Unit::Number | Unit::Count if value != 0.0 && value.abs() < 0.01 => format!("{value:.1e}"),
        Unit::Number | Unit::Count => fixed(value, if value.fract() == 0.0 { 0 } else { 2 }),
    }
}

pub(crate) fn fixed(value: f64, decimals: usize) -> String {
    if value.abs() >= 1e15 { format!("{value:.2e}") } else { format!("{value:.decimals$}") }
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
