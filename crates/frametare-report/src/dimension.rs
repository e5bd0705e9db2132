//! What a figure is measured in.

use frametare_core::Unit;

/// What a figure is measured in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dimension {
    /// Seconds.
    Seconds,
    /// Milliseconds.
    Milliseconds,
    /// Bytes.
    Bytes,
    /// Percent.
    Percent,
    /// Events a second.
    Hertz,
    /// Frames a second.
    Fps,
    /// A plain number.
    Number,
    /// The unit of its metric, which is not known yet.
    OfMetric,
    /// It is text.
    Text,
}

impl From<Unit> for Dimension {
    fn from(unit: Unit) -> Self {
        match unit {
            Unit::Bytes => Self::Bytes,
            Unit::Percent => Self::Percent,
            Unit::Milliseconds => Self::Milliseconds,
            Unit::Fps => Self::Fps,
            Unit::Number | Unit::Count => Self::Number,
        }
    }
}

impl Dimension {
    /// A value with its unit, to enough decimals to tell it from one that is a little different.
    pub fn words_for_comparing(self, value: f64) -> String {
        self.format(value, Some(if self == Self::Seconds { 3 } else { 2 })).0
    }

    /// A value with its unit, to so many decimals or to all. It also returns the value that this shows.
    pub fn format(self, value: f64, decimals: Option<usize>) -> (String, f64) {
        let sizes = [(1 << 30, " GiB"), (1 << 20, " MiB"), (1 << 10, " KiB")];
        let (scale, unit) = match self {
            Self::Bytes => (sizes.into_iter().filter(|_| decimals.is_some()))
                .find(|(size, _)| value.abs() >= f64::from(*size))
                .unwrap_or((1, " B")),
            Self::Seconds => (1, " s"),
            Self::Milliseconds => (1, " ms"),
            Self::Percent => (1, "%"),
            Self::Hertz => (1, " Hz"),
            Self::Fps => (1, " fps"),
            Self::Number | Self::OfMetric | Self::Text => (1, ""),
        };
        let scaled = value / f64::from(scale);
        let shown = decimals
            .and_then(|decimals| format!("{scaled:.decimals$}").parse().ok())
            .unwrap_or(scaled);
        // Adding zero turns -0 into 0.
        (format!("{}{unit}", shown + 0.0), shown * f64::from(scale))
    }
}
