//! A rule: a figure, a comparison, and a number with an optional unit.

use std::cmp::Ordering::{self, *};

use frametare_core::Origin;
use frametare_report::Dimension;
use itertools::Itertools;
use serde_json::Value;

use crate::{
    UsageError,
    document::{Place, suggestion},
    figure::{Catalogue, Figure},
};

const SIGNS: [char; 4] = ['<', '>', '=', '!'];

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
struct Word<'a> {
    text: &'a str,
    offset: usize,
    place: &'a Place,
}

/// A rule or a figure as it was written.
#[derive(Clone, Debug)]
pub(crate) struct RuleText {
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

impl RuleText {
    fn word<'a>(&'a self, part: &'a str) -> Word<'a> {
        let text = part.trim();
        let start = text.as_ptr().addr() - self.text.as_ptr().addr();
        Word { text, offset: self.text[..start].chars().count(), place: &self.place }
    }

    pub fn as_figure(&self, catalogue: &Catalogue) -> Result<Figure, UsageError> {
        self.word(&self.text).figure(catalogue)
    }

    pub fn as_rule(&self, catalogue: &Catalogue, has_baseline: bool) -> Result<Rule, UsageError> {
        // A zone's name may have these signs, as a generic function's does. Its limit is a number, and has none.
        let skipped = self
            .text
            .contains("zones.")
            .then(|| self.text.trim_end_matches(|last| !SIGNS.contains(&last)));
        let skipped = skipped.map_or(0, |start| start.trim_end_matches(SIGNS).len());
        let at = self.text[skipped..].find(SIGNS).map_or(self.text.len(), |at| skipped + at);
        let (left, rest) = self.text.split_at(at);
        let Some((comparison, orderings)) =
            COMPARISONS.into_iter().find(|(sign, _)| rest.starts_with(sign))
        else {
            let problem = "expected <=, <, >=, >, == or !=, as in `frames.p95_ms <= 16.7`";
            return Err(self.place.error(left.chars().count(), problem));
        };
        // A metric's own name may end in `(pid 7)`, but a figure's never does.
        let call = left.trim().strip_suffix(')').and_then(|call| call.split_once('('));
        let (against, name) = match call {
            Some((function, name)) => (Some(self.word(function).function(has_baseline)?), name),
            None => (None, left),
        };
        let figure = self.word(name).figure(catalogue)?;
        let limit = self.word(&rest[comparison.len()..]);
        let is_text_comparison = matches!(comparison, "==" | "!=") && !limit.text.is_empty();
        let limit = match (figure.definition.dimension, against) {
            (Dimension::Text, None) if is_text_comparison => limit.unquoted(&figure)?.into(),
            (Dimension::Text, _) => {
                let problem = "this figure is text; compare it with == or != and a text";
                return Err(self.place.error(0, problem));
            }
            (_, Some(Against::Ratio)) => limit.number(Dimension::Number)?.into(),
            (dimension, _) => limit.number(dimension)?.into(),
        };
        Ok(Rule { figure, against, comparison, orderings, limit })
    }
}

impl Word<'_> {
    fn error(&self, problem: impl Into<String>) -> UsageError {
        self.place.error(self.offset, problem)
    }

    fn figure(&self, catalogue: &Catalogue) -> Result<Figure, UsageError> {
        catalogue.find(self.text).ok_or_else(|| {
            let nearest = suggestion(self.text, catalogue.0.keys());
            self.error(format!("unknown figure `{}`{nearest}", self.text))
        })
    }

    fn function(&self, has_baseline: bool) -> Result<Against, UsageError> {
        let name = self.text;
        let problem = match name {
            "delta" if has_baseline => return Ok(Against::Delta),
            "ratio" if has_baseline => return Ok(Against::Ratio),
            "delta" | "ratio" => {
                format!("`{name}` needs a baseline; give one with --baseline, or in the plan")
            }
            _ => format!("unknown function `{name}`{}", suggestion(name, ["delta", "ratio"])),
        };
        Err(self.error(problem))
    }

    fn unquoted(&self, figure: &Figure) -> Result<&str, UsageError> {
        let text = self.text.trim_matches(['"', '\'']);
        // With `!=`, a misspelt text would always pass.
        let is_misspelt = figure.definition.key == "origin" && Origin::from_name(text).is_none();
        if is_misspelt || text.starts_with('=') {
            let nearest = suggestion(text, ["desktop", "device", "simulator", "import"]);
            return Err(self.error(format!("unknown value `{text}`{nearest}")));
        }
        Ok(text)
    }

    fn number(&self, dimension: Dimension) -> Result<f64, UsageError> {
        let digits = self.text.trim_end_matches(|character: char| !character.is_ascii_digit());
        let unit = self.text[digits.len()..].trim();
        let no_number =
            || self.error("expected a number with an optional unit, such as 16.7 or 20MiB");
        let finite =
            |number: Option<f64>| number.filter(|number| number.is_finite()).ok_or_else(no_number);
        let (mantissa, exponent) = digits.split_once(['e', 'E']).unwrap_or((digits, "0"));
        let exponent = i32::from(exponent.parse::<i16>().map_err(|_| no_number())?);
        // Shifting the decimal point and parsing once rounds once, so 1100ms is the very number 1.1 s.
        let shifted = |power: i32| finite(format!("{mantissa}e{}", exponent + power).parse().ok());
        let plain = shifted(0)?;

        let (base, shift) = match dimension {
            Dimension::Milliseconds => (Dimension::Seconds, 3),
            other => (other, 0),
        };
        let fitting =
            || UNITS.into_iter().filter(move |unit| unit.1 == base || base == Dimension::OfMetric);
        let problem = match fitting().find(|(name, ..)| *name == unit) {
            _ if unit.is_empty() => return Ok(plain),
            Some((.., factor, power)) => return finite(Some(shifted(power + shift)? * factor)),
            None if fitting().next().is_none() => {
                format!("this is a plain number; leave `{unit}` out")
            }
            None => {
                let names = fitting().map(|(name, ..)| name).join(", ");
                format!("`{unit}` is no unit of this figure; use {names}")
            }
        };
        Err(self.place.error(self.offset + digits.chars().count(), problem))
    }
}

impl Rule {
    /// Nothing is rounded here.
    pub fn holds_for(&self, measured: &Value) -> bool {
        let numbers = measured.as_f64().zip(self.limit.as_f64());
        let numbers = numbers.and_then(|(one, other)| one.partial_cmp(&other));
        let texts = measured.as_str().zip(self.limit.as_str()).map(|(one, other)| one.cmp(other));
        numbers.or(texts).is_some_and(|ordering| self.orderings.contains(&ordering))
    }

    fn dimension(&self) -> Dimension {
        match self.against {
            Some(Against::Ratio) => Dimension::Number,
            _ => self.figure.definition.dimension,
        }
    }

    pub fn limit_words(&self) -> String {
        let exact = |limit: f64| {
            let short = self.dimension().format(limit, Some(9));
            if short.1 == limit { short.0 } else { self.dimension().format(limit, None).0 }
        };
        let limit = self.limit.as_f64().map_or_else(|| self.limit.to_string(), exact);
        format!("{} {limit}", self.comparison)
    }

    /// With as many digits as it takes to see on which side of the limit it is.
    pub fn measured_words(&self, measured: &Value) -> String {
        let Some((value, limit)) = measured.as_f64().zip(self.limit.as_f64()) else {
            return measured.to_string();
        };
        let (short, shown) = self.dimension().format(value, Some(3));
        if shown.partial_cmp(&limit) == value.partial_cmp(&limit) {
            short
        } else {
            self.dimension().format(value, None).0
        }
    }
}
