//! Values as people read them.

use crate::Unit;

impl Unit {
    /// A value with this unit, such as `1.5 MiB`.
    pub fn format(self, value: f64) -> String {
        match self {
            Self::Bytes => {
                let (size, name) = [(1 << 30, "GiB"), (1 << 20, "MiB"), (1 << 10, "KiB")]
                    .into_iter()
                    .find(|(size, _)| value.abs() >= f64::from(*size))
                    .unwrap_or((1, "B"));
                format!("{} {name}", fixed(value / f64::from(size), usize::from(size > 1)))
            }
            Self::Percent => format!("{}%", fixed(value, if value.abs() < 1.0 { 2 } else { 1 })),
            Self::Milliseconds => format!("{} ms", fixed(value, 2)),
            Self::Fps => format!("{} fps", fixed(value, 1)),
            Self::Number | Self::Count if value != 0.0 && value.abs() < 0.01 => {
                format!("{value:.1e}")
            }
            Self::Number | Self::Count => fixed(value, if value.fract() == 0.0 { 0 } else { 2 }),
        }
    }
}

/// A number with so many decimals, or with an exponent if it is huge.
pub fn fixed(value: f64, decimals: usize) -> String {
    if value.abs() >= 1e15 { format!("{value:.2e}") } else { format!("{value:.decimals$}") }
}
