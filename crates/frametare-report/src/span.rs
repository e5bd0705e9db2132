//! The part of a recording that `--from` and `--to` choose.

use std::{ops::RangeInclusive, time::Duration};

use frametare_core::Recording;

/// A stretch of time within a recording.
#[derive(Clone, Debug, PartialEq)]
pub struct Span(pub(crate) RangeInclusive<Duration>);

/// Why a span cannot be found.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum SpanError {
    /// The text is no marker of this recording, and no time.
    #[error("{text:?} is neither a time, such as 30s, nor a marker; {}", list(markers))]
    Unknown {
        /// What was given.
        text: String,
        /// The recording's first markers.
        markers: Vec<String>,
    },
    /// The span has nothing in it.
    #[error(
        "from {from_s:.3} s to {to_s:.3} s is no span; --from must come before --to, within the recording's {duration_s:.3} s"
    )]
    Empty {
        /// Where it would start.
        from_s: f64,
        /// Where it would end.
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

impl Span {
    /// All of a recording.
    pub fn whole(recording: &Recording) -> Self {
        Self(Duration::ZERO..=recording.duration)
    }

    /// From the start until `end`, even if the recording ends sooner.
    pub fn until(end: Duration) -> Self {
        Self(Duration::ZERO..=end)
    }

    /// Each end is a marker's name or else a time, such as `90s`, `1m 30s` or `1.5`. Of several
    /// markers with one name, `from` takes the first and `to` the first after that.
    pub fn between(
        recording: &Recording,
        from: Option<&str>,
        to: Option<&str>,
    ) -> Result<Self, SpanError> {
        Self::no_later_than(recording.duration, recording, from, to)
    }

    /// As [`Span::between`], but `to` may lie past the end of the recording.
    pub fn as_asked(
        recording: &Recording,
        from: Option<&str>,
        to: Option<&str>,
    ) -> Result<Self, SpanError> {
        Self::no_later_than(Duration::MAX, recording, from, to)
    }

    fn no_later_than(
        latest: Duration,
        recording: &Recording,
        from: Option<&str>,
        to: Option<&str>,
    ) -> Result<Self, SpanError> {
        let start = from.map_or(Ok(Duration::ZERO), |text| moment(recording, text, None))?;
        let end = to
            .map_or(Ok(recording.duration), |text| moment(recording, text, Some(start)))?
            .min(latest);
        if start >= end && from.or(to).is_some() {
            return Err(SpanError::Empty {
                from_s: start.as_secs_f64(),
                to_s: end.as_secs_f64(),
                duration_s: recording.duration.as_secs_f64(),
            });
        }
        Ok(Self(start..=end))
    }

    /// Its start and its end.
    pub fn range(&self) -> &RangeInclusive<Duration> {
        &self.0
    }
}

fn moment(
    recording: &Recording,
    text: &str,
    after: Option<Duration>,
) -> Result<Duration, SpanError> {
    let named =
        || recording.markers.iter().filter(|marker| marker.name == text).map(|marker| marker.at);
    (named().find(|at| Some(*at) > after).or_else(|| named().next()))
        .or_else(|| humantime::parse_duration(text).ok())
        .or_else(|| Duration::try_from_secs_f64(text.parse().ok()?).ok())
        .ok_or_else(|| SpanError::Unknown {
            text: text.into(),
            markers: recording.markers.iter().take(20).map(|marker| marker.name.clone()).collect(),
        })
}
