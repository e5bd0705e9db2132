//! Exact percentiles of any number of times, in little memory.
//!
//! A list of the times would grow by 8 bytes a frame, and a sketch would not be exact. So times are
//! grouped into pages of 65,536 ns. A page lists the low 16 bits of its times until a counter for
//! each nanosecond would be smaller, and from then on it counts. That takes 2 to 4 bytes a time at
//! first, and never more than 4 MiB for each millisecond over which the times are spread.

use std::{collections::BTreeMap, time::Duration};

use crate::stats::{millis, rank};

const PAGE_NS: u64 = 1 << 16;
/// Times of up to 134 ms.
const INDEXED_PAGES: u64 = 2048;
/// The length at which a list is as large as the counters.
const MAX_LISTED: usize = 2 * PAGE_NS as usize;
const MAX_PENDING: usize = 256;

#[derive(Clone, Debug, PartialEq)]
enum Page {
    Listed(Vec<u16>),
    Counted(Vec<u32>),
}

impl Page {
    #[inline]
    fn push(&mut self, offset_ns: u16) {
        match self {
            Self::Listed(offsets) if offsets.len() < MAX_LISTED => offsets.push(offset_ns),
            Self::Listed(offsets) => *self = Self::counted(offsets, offset_ns),
            Self::Counted(counts) => {
                let count = &mut counts[usize::from(offset_ns)];
                *count = count.saturating_add(1);
            }
        }
    }

    #[cold]
    fn counted(offsets: &[u16], last_offset_ns: u16) -> Self {
        let mut counts = vec![0; PAGE_NS as usize];
        for offset in offsets.iter().chain([&last_offset_ns]) {
            counts[usize::from(*offset)] += 1;
        }
        Self::Counted(counts)
    }

    fn count_below(&self, offset_ns: u64) -> u64 {
        match self {
            Self::Listed(offsets) => {
                offsets.partition_point(|offset| u64::from(*offset) < offset_ns) as u64
            }
            Self::Counted(counts) => {
                counts.iter().take(offset_ns as usize).copied().map(u64::from).sum()
            }
        }
    }

    fn offsets_ns(&self) -> Box<dyn Iterator<Item = u64> + '_> {
        match self {
            Self::Listed(offsets) => Box::new(offsets.iter().copied().map(u64::from)),
            Self::Counted(counts) => Box::new(
                (0..)
                    .zip(counts)
                    .flat_map(|(offset, count)| std::iter::repeat_n(offset, *count as usize)),
            ),
        }
    }
}

/// Collects times, to the nanosecond.
#[derive(Clone, Debug, Default)]
pub struct Distribution {
    /// The pages from number 0 on. Nearly every time is in one of them, and indexing is quicker than searching.
    first_pages: Vec<Page>,
    /// Pages are here at first, so that a recording with thousands of short streams stays small.
    pages: BTreeMap<u64, Page>,
    /// Times that are in no page yet. Counters are seldom in the cache, and many are fetched as quickly as one.
    pending_ns: Vec<u64>,
    count: u64,
    sum_ms: f64,
}

impl Distribution {
    /// Adds a time.
    #[inline]
    pub fn push(&mut self, time: Duration) {
        self.sum_ms += millis(time);
        self.pending_ns.push(u64::try_from(time.as_nanos()).unwrap_or(u64::MAX));
        if self.pending_ns.len() == MAX_PENDING {
            self.file_pending();
        }
    }

    fn file_pending(&mut self) {
        self.count += self.pending_ns.len() as u64;
        if self.count >= INDEXED_PAGES && self.first_pages.is_empty() {
            let take = |number| self.pages.remove(&number).unwrap_or(Page::Listed(Vec::new()));
            self.first_pages = (0..INDEXED_PAGES).map(take).collect();
        }
        for ns in self.pending_ns.drain(..) {
            let number = ns / PAGE_NS;
            match usize::try_from(number).ok().and_then(|index| self.first_pages.get_mut(index)) {
                Some(page) => page.push(ns as u16),
                None => {
                    self.pages.entry(number).or_insert(Page::Listed(Vec::new())).push(ns as u16)
                }
            }
        }
    }

    /// Sorts the times, so that they can be queried.
    pub fn into_sorted(mut self) -> SortedTimes {
        self.file_pending();
        let mut sorted = SortedTimes { sum_ms: self.sum_ms, ..SortedTimes::default() };
        let first_pages = (0..)
            .zip(self.first_pages)
            .filter(|(_, page)| !matches!(page, Page::Listed(offsets) if offsets.is_empty()));
        for (number, mut page) in first_pages.chain(self.pages) {
            if let Page::Listed(offsets) = &mut page {
                offsets.sort_unstable();
            }
            let times_before = sorted.count;
            sorted.count += page.count_below(PAGE_NS);
            sorted.pages.push(SortedPage { start_ns: number * PAGE_NS, times_before, page });
        }
        sorted
    }
}

#[derive(Clone, Debug, PartialEq)]
struct SortedPage {
    start_ns: u64,
    times_before: u64,
    page: Page,
}

/// The times of a [`Distribution`], in rising order.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct SortedTimes {
    pages: Vec<SortedPage>,
    count: u64,
    sum_ms: f64,
}

impl SortedTimes {
    /// The time that is number `rank`, counting from 1 and from the shortest.
    pub fn at_rank(&self, rank: u64) -> Option<Duration> {
        self.all_but_shortest(rank.checked_sub(1)?).next()
    }

    /// How many times there are.
    pub fn count(&self) -> u64 {
        self.count
    }

    /// The mean time. `None` if there are no times.
    pub fn mean_ms(&self) -> Option<f64> {
        (self.count > 0).then(|| self.sum_ms / self.count as f64)
    }

    /// A percentile, by nearest rank. `None` if there are no times.
    pub fn percentile(&self, percent: usize) -> Option<Duration> {
        self.all_but_shortest(rank(self.count as usize, percent) as u64 - 1).next()
    }

    /// The 99.9th percentile, by nearest rank. `None` if there are no times.
    pub fn p999(&self) -> Option<Duration> {
        self.all_but_shortest((self.count * 999).div_ceil(1000).max(1) - 1).next()
    }

    /// The mean of the `count` longest times. `None` if that is no time at all.
    pub fn mean_of_longest_ms(&self, count: u64) -> Option<f64> {
        crate::stats::mean(self.all_but_shortest(self.count.saturating_sub(count)).map(millis))
    }

    /// How many times are shorter than `limit`.
    pub fn count_below(&self, limit: Duration) -> u64 {
        let limit_ns = u64::try_from(limit.as_nanos()).unwrap_or(u64::MAX);
        let whole_pages =
            self.pages.partition_point(|page| page.start_ns / PAGE_NS < limit_ns / PAGE_NS);
        self.pages.get(whole_pages).map_or(self.count, |next| {
            next.times_before + next.page.count_below(limit_ns.saturating_sub(next.start_ns))
        })
    }

    /// All times but the `count` shortest.
    fn all_but_shortest(&self, count: u64) -> impl Iterator<Item = Duration> {
        let first = self.pages.partition_point(|page| page.times_before <= count).saturating_sub(1);
        let skipped_pages = self.pages.get(first).map_or(0, |page| page.times_before);
        let times = self.pages[first..].iter().flat_map(|SortedPage { start_ns, page, .. }| {
            page.offsets_ns().map(move |offset_ns| Duration::from_nanos(start_ns + offset_ns))
        });
        times.skip((count - skipped_pages) as usize)
    }
}
