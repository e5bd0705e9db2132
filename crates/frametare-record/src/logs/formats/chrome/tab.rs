//! The pages that followed each other in one place on the screen.

use std::cmp::Reverse;

use super::{
    page::Page,
    spans::{Micros, Span},
};

pub(super) struct Tab {
    /// At least one, in the order of time.
    pub pages: Vec<Page>,
}

impl Tab {
    /// The tab with most frames is first.
    pub fn join(mut pages: Vec<Page>) -> Vec<Self> {
        pages.sort_by_key(|page| page.first_present().end);
        let mut tabs = Vec::<Self>::new();
        for page in pages {
            match tabs
                .iter_mut()
                .rfind(|tab| tab.pages.last().is_some_and(|last| last.is_replaced_by(&page)))
            {
                Some(tab) => tab.pages.push(page),
                None => tabs.push(Self { pages: vec![page] }),
            }
        }
        tabs.sort_by_key(|tab| Reverse(tab.pages.iter().map(Page::present_count).sum::<usize>()));
        tabs
    }

    /// That of its first page.
    pub fn address(&self) -> &str {
        &self.pages[0].address
    }

    /// Its idle times, up to the trace's `end`.
    pub fn rests(&self, end: Micros) -> impl Iterator<Item = Span> {
        self.pages.iter().enumerate().flat_map(move |(index, page)| {
            let next_at = self.pages.get(index + 1).map(|next| next.first_present().start);
            page.rests(next_at.unwrap_or(end), next_at.is_some())
        })
    }
}
