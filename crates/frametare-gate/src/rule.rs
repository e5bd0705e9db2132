//! A rule: a figure, a comparison, and a number with an optional unit.

use std::cmp::Ordering::{self, *};

use frametare_core::Origin;
use frametare_report::Dimension;
use serde_json::Value;

use crate::{
    UsageError,
    document::{Place, suggestion},
    figure::{Catalogue, Figure},
};

/// Each with the orderings that satisfy it. The longer signs come first.
const COMPARISONS: [(&str, &[Ordering]); 6] = [
    ("<=", &[Less, Equal]),
    (">=", &[Greater, Equal]),
    ("==", &[Equal]),
    ("!=", &[Less, Greater]),
    ("<", &[Less]),
    (">", &[Greater]),
];

/// Each with its dimension, and its size in that as a factor and a power of ten.
const UNITS: [(&str, Dimension, f64, i32); 16] = {
    use Dimension::*;
    [
        ("ns", Seconds, 1., -9),
        ("us", Seconds, 1., -6),
        ("µs", Seconds, 1., -6),
        ("ms", Seconds, 1., -3),
        ("s", Seconds, 1., 0),
        ("min", Seconds, 60., 0),
        ("B", Bytes, 1., 0),
        ("KiB", Bytes, 1024., 0),
        ("MiB", Bytes, 1_048_576., 0),
        ("GiB", Bytes, 1_073_741_824., 0),
        ("kB", Bytes, 1., 3),
        ("MB", Bytes, 1., 6),
        ("GB", Bytes, 1., 9),
        ("%", Percent, 1., 0),
        ("Hz", Hertz, 1., 0),
        ("fps", Fps, 1., 0),
    ]
};

/// How a figure is set against the baseline's.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Against {
    Delta,
    Ratio,
}

/// A piece of a rule, and how many characters into it that starts.
#[derive(Clone, Debug)]
struct Word {
    text: String,
    offset: usize,
}

/// A rule or a figure as it was written.
#[derive(Clone, Debug)]
pub(crate) struct Written {
    pub text: String,
    pub place: Place,
}

/// A rule whose names and units have been checked.
pub(crate) struct Rule {
    pub figure: Figure,
    pub against: Option<Against>,
    pub comparison: &'static str,
    orderings: &'static [Ordering],
    /// In the figure's own unit.
    pub limit: Value,
}

impl Written {
    fn word(&self, part: &str) -> Word {
        let part = part.trim();
        let start = part.as_ptr().addr() - self.text.as_ptr().addr();
        Word { text: part.into(), offset: self.text[..start].chars().count() }
    }

    pub fn as_figure(&self, catalogue: &Catalogue) -> Result<Figure, UsageError> {
        self.figure(&self.word(&self.text), catalogue)
    }

    fn figure(&self, name: &Word, catalogue: &Catalogue) -> Result<Figure, UsageError> {
        catalogue.0.get(&name.text).cloned().ok_or_else(|| {
            let nearest = suggestion(&name.text, catalogue.0.keys());
            self.place.error(name.offset, format!("unknown figure `{}`{nearest}", name.text))
        })
    }

    pub fn as_rule(&self, catalogue: &Catalogue, has_baseline: bool) -> Result<Rule, UsageError> {
        let at = self.text.find(['<', '>', '=', '!']).unwrap_or(self.text.len());
        let (left, rest) = self.text.split_at(at);
        let Some((comparison, orderings)) =
            COMPARISONS.into_iter().find(|(sign, _)| rest.starts_with(sign))
        else {
            let problem = "expected <=, <, >=, >, == or !=, as in `frames.p95_ms <= 16.7`";
            return Err(self.place.error(left.chars().count(), problem));
        };
        // A metric's own name may end in `(pid 7)`, but a figure's never does.
        let call = left.trim().strip_suffix(')').and_then(|call| call.split_once('('));
        let (against, name) = match call.map(|(function, name)| (self.word(function), name)) {
            None => (None, left),
            Some((function, _)) if !["delta", "ratio"].contains(&&*function.text) => {
                let nearest = suggestion(&function.text, ["delta", "ratio"]);
                return Err(self.place.error(
                    function.offset,
                    format!("unknown function `{}`{nearest}", function.text),
                ));
            }
            Some((function, _)) if !has_baseline => {
                let problem = format!(
                    "`{}` needs a baseline; give one with --baseline, or in the plan",
                    function.text
                );
                return Err(self.place.error(function.offset, problem));
            }
            Some((function, name)) => {
                (Some(if function.text == "delta" { Against::Delta } else { Against::Ratio }), name)
            }
        };
        let figure = self.figure(&self.word(name), catalogue)?;
        let limit = self.word(&rest[comparison.len()..]);
        let limit = match (figure.definition.dimension, against) {
            (Dimension::Text, None)
                if matches!(comparison, "==" | "!=") && !limit.text.is_empty() =>
            {
                // With `!=`, a misspelt text would always pass.
                let (text, origins) = (
                    limit.text.trim_matches(['"', '\'']),
                    ["desktop", "device", "simulator", "import"],
                );
                if (figure.definition.key == "origin" && Origin::from_name(text).is_none())
                    || text.starts_with('=')
                {
                    return Err(self.place.error(
                        limit.offset,
                        format!("unknown value `{text}`{}", suggestion(text, origins)),
                    ));
                }
                text.into()
            }
            (Dimension::Text, _) => {
                return Err(self
                    .place
                    .error(0, "this figure is text; compare it with == or != and a text"));
            }
            (_, Some(Against::Ratio)) => self.number(&limit, Dimension::Number)?.into(),
            (dimension, _) => self.number(&limit, dimension)?.into(),
        };
        Ok(Rule { figure, against, comparison, orderings, limit })
    }

    fn number(&self, limit: &Word, dimension: Dimension) -> Result<f64, UsageError> {
        let digits = limit.text.trim_end_matches(|character: char| !character.is_ascii_digit());
        let (unit, unit_offset) =
            (limit.text[digits.len()..].trim(), limit.offset + digits.chars().count());
        let no_number = || {
            self.place.error(
                limit.offset,
                "expected a number with an optional unit, such as 16.7 or 20MiB",
            )
        };
        let (mantissa, exponent) = digits.split_once(['e', 'E']).unwrap_or((digits, "0"));
        let exponent = i32::from(exponent.parse::<i16>().map_err(|_| no_number())?);
        // Shifting the decimal point and parsing once rounds once, so 1100ms is the very number 1.1 s.
        let shifted = |power: i32| {
            let number = format!("{mantissa}e{}", exponent + power).parse::<f64>();
            number.ok().filter(|number| number.is_finite()).ok_or_else(no_number)
        };
        let plain = shifted(0)?;

        let (base, shift) = if dimension == Dimension::Milliseconds {
            (Dimension::Seconds, 3)
        } else {
            (dimension, 0)
        };
        let fitting =
            || UNITS.into_iter().filter(move |it| it.1 == base || base == Dimension::OfMetric);
        match fitting().find(|(name, ..)| *name == unit) {
            _ if unit.is_empty() => Ok(plain),
            Some((.., factor, power)) => Some(shifted(power + shift)? * factor)
                .filter(|it| it.is_finite())
                .ok_or_else(no_number),
            None if fitting().next().is_none() => Err(self
                .place
                .error(unit_offset, format!("this is a plain number; leave `{unit}` out"))),
            None => {
                let names: Vec<_> = fitting().map(|(name, ..)| name).collect();
                Err(self.place.error(
                    unit_offset,
                    format!("`{unit}` is no unit of this figure; use {}", names.join(", ")),
                ))
            }
        }
    }
}

impl Rule {
    /// Nothing is rounded here.
    pub fn holds_for(&self, measured: &Value) -> bool {
        let numbers = measured
            .as_f64()
            .zip(self.limit.as_f64())
            .and_then(|(one, other)| one.partial_cmp(&other));
        let texts = measured.as_str().zip(self.limit.as_str()).map(|(one, other)| one.cmp(other));
        numbers.or(texts).is_some_and(|ordering| self.orderings.contains(&ordering))
    }

    fn dimension(&self) -> Dimension {
        if self.against == Some(Against::Ratio) {
            Dimension::Number
        } else {
            self.figure.definition.dimension
        }
    }

    pub fn limit_words(&self) -> String {
        let exact = |limit: f64| {
            let short = self.dimension().words(limit, Some(9));
            if short.1 == limit { short.0 } else { self.dimension().words(limit, None).0 }
        };
        format!(
            "{} {}",
            self.comparison,
            self.limit.as_f64().map_or_else(|| self.limit.to_string(), exact)
        )
    }

    /// With as many digits as it takes to see on which side of the limit it is.
    pub fn measured_words(&self, measured: &Value) -> String {
        let Some((value, limit)) = measured.as_f64().zip(self.limit.as_f64()) else {
            return measured.to_string();
        };
        let (short, shown) = self.dimension().words(value, Some(3));
        if shown.partial_cmp(&limit) == value.partial_cmp(&limit) {
            short
        } else {
            self.dimension().words(value, None).0
        }
    }
}
