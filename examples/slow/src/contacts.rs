//! The long list.

use std::time::Duration;

use gpui::{Context, SharedString, Window, div, prelude::*, rgb, uniform_list};

const GIVEN_NAMES: [&str; 7] = ["Alder", "Birch", "Cedar", "Elm", "Hazel", "Larch", "Rowan"];

pub struct ContactList {
    all: Vec<SharedString>,
    shown: Vec<SharedString>,
    pub must_sort: bool,
    pub synced: usize,
}

impl ContactList {
    pub fn new() -> Self {
        let name =
            |number: usize| format!("{} {number}", GIVEN_NAMES[number % GIVEN_NAMES.len()]).into();
        let all: Vec<_> = (1..=5000).map(name).collect();
        Self { shown: all.clone(), all, must_sort: false, synced: 0 }
    }

    pub fn filter(&mut self, query: &str) {
        self.shown =
            self.all.iter().filter(|name| name.to_lowercase().contains(query)).cloned().collect();
    }
}

impl Render for ContactList {
    fn render(&mut self, _: &mut Window, cx: &mut Context<Self>) -> impl IntoElement {
        if std::mem::take(&mut self.must_sort) {
            // The view fault: work that belongs where the data changes.
            crate::work_for(Duration::from_millis(60));
        }
        let rows = cx.processor(|this, range: std::ops::Range<usize>, _, _| {
            let row = |name: &SharedString| {
                div().px_3().py_1().border_b_1().border_color(rgb(0xe4e7ec)).child(name.clone())
            };
            this.shown[range].iter().map(row).collect()
        });
        uniform_list("contacts", self.shown.len(), rows).size_full()
    }
}
