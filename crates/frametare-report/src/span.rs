//! The part of a recording that `--from` and `--to` choose.

use std::{ops::RangeInclusive, time::Duration};

use frametare_core::{Marker, Outline};

use crate::steps::spans_of_steps;

/// A stretch of time within a recording.
#[derive(Clone, Debug, PartialEq)]
pub struct Span(pub(crate) RangeInclusive<Duration>);

/// Why a span cannot be found.
#[derive(Debug, thiserror::Error)]
pub enum SpanError {
    /// The text is no marker of this recording, and no time.
    #[error("{text:?} is neither a time, such as 30s, nor a marker; {}", list(markers))]
    Unknown {
        /// The text that was given.
        text: String,
        /// The names of the recording's first markers.
        markers: Vec<String>,
    },
    /// The recording has no such step, or has it fewer times.
    #[error("the recording has no step {name:?}{}; {}", if *.earlier > 0 { format!(" after the first {earlier}") } else { String::new() }, list(markers))]
    NoStep {
        /// The name that was given.
        name: String,
        /// How many steps of that name were to come before it.
        earlier: usize,
        /// The names of the recording's first markers.
        markers: Vec<String>,
    },
    /// The span has nothing in it.
    #[error(
        "from {from_s:.3} s to {to_s:.3} s is empty; --from must come before --to, within the recording's {duration_s:.3} s"
    )]
    Empty {
        /// Where the span would start.
        from_s: f64,
        /// Where the span would end.
        to_s: f64,
        /// The recording's length.
        duration_s: f64,
    },
}

fn list(markers: &[String]) -> String {
    if markers.is_empty() {
        "this recording has no markers".into()
    } else {
        format!("the markers are {markers:?}")
    }
}

impl From<RangeInclusive<Duration>> for Span {
    fn from(range: RangeInclusive<Duration>) -> Self {
        Self(range)
    }
}

impl Span {
    /// From the start until `end`, even if the recording ends sooner.
    pub fn until(end: Duration) -> Self {
        Self(Duration::ZERO..=end)
    }

    /// Its start and its end.
    pub fn range(&self) -> &RangeInclusive<Duration> {
        &self.0
    }
}

/// A span as it was asked for, before it has been looked up in a recording. The default is all of it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Bounds {
    from: Option<String>,
    to: Option<String>,
    may_pass_end: bool,
    /// In the place of the three above.
    exact: Option<Span>,
    /// In their place too: a step's name, and how many of that name come before it.
    step: Option<(String, usize)>,
}

impl From<Span> for Bounds {
    fn from(span: Span) -> Self {
        Self { exact: Some(span), ..Self::default() }
    }
}

impl Bounds {
    /// Each end is a marker's name or else a time, such as `90s`, `1m 30s` or `1.5`. Of several
    /// markers with one name, `from` takes the first and `to` the first after that.
    pub fn between(from: Option<&str>, to: Option<&str>) -> Self {
        Self { from: from.map(String::from), to: to.map(String::from), ..Self::default() }
    }

    /// As [`Bounds::between`], but `to` may lie past the end of the recording.
    pub fn between_unclamped(from: Option<&str>, to: Option<&str>) -> Self {
        Self { may_pass_end: to.is_some(), ..Self::between(from, to) }
    }

    /// From a marker of this name to the next marker, or to the end. It skips `earlier` steps of the name.
    pub fn step(name: &str, earlier: usize) -> Self {
        Self { step: Some((name.into(), earlier)), ..Self::default() }
    }

    /// Looks the span up in a recording.
    pub(crate) fn resolve(&self, outline: &Outline) -> Result<Span, SpanError> {
        let (markers, duration) = (&outline.markers[..], outline.duration);
        if let Some(span) = &self.exact {
            return Ok(span.clone());
        }
        if let Some((name, earlier)) = &self.step {
            let steps = spans_of_steps(markers, &(Duration::ZERO..=duration));
            let step = steps.filter(|(other, _)| other == name).nth(*earlier);
            return step.map(|(_, span)| Span(span)).ok_or_else(|| SpanError::NoStep {
                name: name.clone(),
                earlier: *earlier,
                markers: first_names(markers),
            });
        }
        let (from, to) = (self.from.as_deref(), self.to.as_deref());
        let start = from.map_or(Ok(Duration::ZERO), |text| moment(markers, text, None))?;
        let end = to.map_or(Ok(duration), |text| moment(markers, text, Some(start)))?;
        let end = if self.may_pass_end { end } else { end.min(duration) };
        if start >= end && from.or(to).is_some() {
            return Err(SpanError::Empty {
                from_s: start.as_secs_f64(),
                to_s: end.as_secs_f64(),
                duration_s: duration.as_secs_f64(),
            });
        }
        Ok(Span(start..=end))
    }
}

fn moment(markers: &[Marker], text: &str, after: Option<Duration>) -> Result<Duration, SpanError> {
    let named = || markers.iter().filter(|marker| marker.name == text).map(|marker| marker.at);
    (named().find(|at| Some(*at) > after).or_else(|| named().next()))
        .or_else(|| humantime::parse_duration(text).ok())
        .or_else(|| Duration::try_from_secs_f64(text.parse().ok()?).ok())
        .ok_or_else(|| SpanError::Unknown { text: text.into(), markers: first_names(markers) })
}

fn first_names(markers: &[Marker]) -> Vec<String> {
    markers.iter().take(20).map(|marker| marker.name.clone()).collect()
}
