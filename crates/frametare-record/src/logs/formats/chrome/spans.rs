//! Sets of times on a trace's clock.

use std::ops::Range;

pub(super) type Micros = i64;
pub(super) type Span = Range<Micros>;

/// Times are cut to this, so that their sums stay in range.
pub(super) const MAX_US: f64 = 1e17;

/// In the order of time, and apart.
#[derive(Default)]
pub(super) struct Spans(Vec<Span>);

impl Spans {
    /// Joins those that overlap, or have no more than `slack_us` between them.
    pub fn joined(spans: impl IntoIterator<Item = Span>, slack_us: Micros) -> Self {
        let mut spans = Vec::from_iter(spans.into_iter().filter(|span| !span.is_empty()));
        spans.sort_unstable_by_key(|span| span.start);
        spans.dedup_by(|next, kept| {
            let is_joined = next.start <= kept.end + slack_us;
            if is_joined {
                kept.end = kept.end.max(next.end);
            }
            is_joined
        });
        Self(spans)
    }

    pub fn iter(&self) -> impl Iterator<Item = Span> {
        self.0.iter().cloned()
    }

    /// Their parts within `times`.
    pub fn within(&self, times: &Span) -> impl DoubleEndedIterator<Item = Span> + use<'_> {
        let first = self.0.partition_point(|span| span.end <= times.start);
        let end = self.0.partition_point(|span| span.start < times.end).max(first);
        let Span { start: from, end: to } = *times;
        self.0[first..end].iter().map(move |span| span.start.max(from)..span.end.min(to))
    }

    pub fn length_in(&self, times: &Span) -> Micros {
        self.within(times).map(|span| span.end - span.start).sum()
    }

    pub fn without(&self, others: &Self) -> Self {
        let mut left = Vec::new();
        for span in &self.0 {
            let mut from = span.start;
            for other in others.within(span) {
                left.push(from..other.start);
                from = other.end;
            }
            left.push(from..span.end);
        }
        Self::joined(left, 0)
    }
}
