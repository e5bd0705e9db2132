//! The sums of an account's ledgers, and which of them a recorder has been sent.

use std::{collections::VecDeque, sync::Arc, time::Instant};

use frametare_core::catalogue::{KindMetric, LedgerNames};

use crate::{groups::Tallies, tally::Totals};

pub(crate) struct Counters {
    kinds: Vec<(String, Counter)>,
    total: Option<Counter>,
    pub last_frame_at: Option<Instant>,
    pub refreshed_at: Option<Instant>,
    /// The total at the last frame that sent a census.
    pub census_bytes: u64,
    /// When the first change came that no census has had. Only the hooks set it.
    pub changed_at: Option<Instant>,
    /// The totals of the censuses since the last regular one, and of that. Only the hooks read them.
    pub census_totals: VecDeque<Totals>,
}

pub(crate) struct Counter {
    pub bytes_metric: String,
    pub count_metric: String,
    pub sum: Totals,
    pub sent: Option<Totals>,
    /// What the hooks last put in their ring as its level.
    pub level: Option<Totals>,
}

impl Counters {
    pub const fn new() -> Self {
        Self {
            kinds: Vec::new(),
            total: None,
            last_frame_at: None,
            refreshed_at: None,
            census_bytes: 0,
            changed_at: None,
            census_totals: VecDeque::new(),
        }
    }

    pub fn total(&self) -> Totals {
        self.total.as_ref().map(|total| total.sum).unwrap_or_default()
    }

    pub fn note_regular_census(&mut self) {
        self.changed_at = None;
        self.census_totals.clear();
        self.census_totals.push_front(self.total());
    }

    /// Sums the ledgers again, and returns each kind's counter. The total comes last, so that each
    /// kind's value is sent with a timestamp at or before the total's.
    pub fn update(
        &mut self,
        names: &'static LedgerNames,
        ledgers: impl Iterator<Item = Arc<Tallies>>,
    ) -> impl Iterator<Item = &mut Counter> {
        self.kinds.iter_mut().for_each(|(_, counter)| counter.sum = Totals::default());
        for ledger in ledgers {
            ledger.kinds().for_each(|tally| self.add(names, &tally.key, tally.live.get()));
        }
        let total = self
            .total
            .get_or_insert_with(|| Counter::new([names.bytes, names.count].map(String::from)));
        total.sum = self.kinds.iter().map(|(_, counter)| counter.sum).sum();
        self.kinds.iter_mut().map(|(_, counter)| counter).chain([total])
    }

    fn add(&mut self, names: &'static LedgerNames, kind: &str, totals: Totals) {
        let index = self.kinds.iter().position(|(known, _)| known == kind).unwrap_or_else(|| {
            self.kinds.push((kind.into(), Counter::new(KindMetric::names(names, kind))));
            self.kinds.len() - 1
        });
        let (_, counter) = &mut self.kinds[index];
        counter.sum = counter.sum + totals;
    }
}

impl Counter {
    fn new([bytes_metric, count_metric]: [String; 2]) -> Self {
        Self { bytes_metric, count_metric, sum: Totals::default(), sent: None, level: None }
    }
}
