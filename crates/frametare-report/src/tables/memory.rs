//! The tables about GPU memory.

use frametare_core::{
    ObjectGroup, Occasion, Outline, Unit,
    catalogue::{APP_LEDGER, UNSIZED_KIND, VULKAN_ALLOCATIONS, VULKAN_OBJECTS},
};

use super::and_more;
use crate::{MemorySummary, Table, format::size, table::or_unknown};

const MAX_ROWS: usize = 20;

fn names(group: &ObjectGroup) -> [String; 3] {
    [group.label.clone(), group.kind.clone(), group.site.clone()]
}

fn figures(group: &ObjectGroup) -> [String; 2] {
    [size_in(group, group.bytes), group.count.to_string()]
}

fn size_in(group: &ObjectGroup, bytes: u64) -> String {
    if group.kind == UNSIZED_KIND && bytes == 0 { "unknown".into() } else { size(bytes as f64) }
}

/// A table of the first `MAX_ROWS` rows, which must come largest first.
fn largest_rows(
    heads: &[&'static str],
    names: usize,
    rows: impl ExactSizeIterator<Item = Vec<String>>,
) -> Option<Table> {
    let more = and_more(rows.len(), MAX_ROWS, "smaller; summary --json lists all");
    Some(Table::new(heads, rows.take(MAX_ROWS).collect(), more)?.with_names(names))
}

/// What differs between the ledgers' tables.
struct LedgerTerms {
    what: &'static str,
    context: &'static str,
    site: &'static str,
}

impl MemorySummary {
    pub(crate) fn tables(&self) -> [Option<Table>; 6] {
        let unchecked = self.leaked_count.is_none().then(|| {
            let context = self.terms().context;
            self.remark(&format!("not checked for leaks, since a {context} was never destroyed."))
        });
        let unsized_remark = (self.unsized_count > 0).then(|| {
            let count = self.unsized_count;
            self.remark(&format!(
                "the totals leave out {count} objects of a format whose size is not known."
            ))
        });
        [
            self.kinds_table(),
            unsized_remark,
            self.growth_table(),
            self.leaks_table(),
            self.exit_table(),
            unchecked,
        ]
    }

    fn terms(&self) -> LedgerTerms {
        let vulkan = |what| LedgerTerms { what, context: "device", site: "origin" };
        match *self.names {
            VULKAN_OBJECTS => vulkan("The memory that images and buffers take"),
            VULKAN_ALLOCATIONS => {
                vulkan("The memory that the app allocated, which holds its images and buffers")
            }
            APP_LEDGER => LedgerTerms {
                what: "The bytes in the app's ledger",
                context: "context",
                site: "made at",
            },
            // What holds for any graphics API that is hooked from outside the app.
            _ => LedgerTerms {
                what: "The bytes that the app asked for",
                context: "context",
                site: "origin",
            },
        }
    }

    fn remark(&self, words: &str) -> Table {
        Table::remark(&format!("{}: {words}", self.names.title))
    }

    fn exit_table(&self) -> Option<Table> {
        let groups = self.alive_at_exit.as_ref()?;
        let rows = groups.iter().map(|group| [&names(group)[..], &figures(group)].concat());
        let heads = ["alive at exit", "kind", self.terms().site, "size", "objects"];
        Some(largest_rows(&heads, 3, rows)?.with_caption("Alive when the app exited"))
    }

    fn kinds_table(&self) -> Option<Table> {
        // With its context, everything is freed. That says nothing of what the app held.
        let has_end = self.contexts_destroyed < self.contexts_created.max(1);
        let rows = self.kinds.iter().map(|kind| {
            let [at_peak, peak, last] =
                [kind.bytes_at_total_peak, kind.peak_bytes, kind.last_bytes.filter(|_| has_end)]
                    .map(|bytes| or_unknown(bytes, size));
            let count =
                or_unknown(kind.last_count.filter(|_| has_end), |count| Unit::Count.format(count));
            vec![kind.kind.clone(), at_peak, peak, last, count]
        });
        let heads = [self.names.title, "at the total's peak", "highest", "at the end", "objects"];
        let footnote = format!("{}, measured at the end of each frame.", self.terms().what);
        Table::new(&heads, rows.collect(), vec![footnote])
    }

    fn growth_table(&self) -> Option<Table> {
        let Some(growth) = &self.growth else {
            return (self.contexts_created > 0)
                .then(|| self.remark("growth is not known without a frame or a marker."));
        };
        let rows = growth.iter().map(|row| {
            let sign = if row.growth.at_least { "≥ +" } else { "+" };
            let gains = figures(&row.growth.gain).map(|figure| format!("{sign}{figure}"));
            let (between, after) = (format!("{} → {}", row.from, row.to), row.growth.bytes_after);
            [&names(&row.growth.gain)[..], &[between], &gains, &[size_in(&row.growth.gain, after)]]
                .concat()
        });
        let heads = ["grew", "kind", self.terms().site, "between", "by", "objects", "to"];
        largest_rows(&heads, 4, rows)
            .map(|table| table.with_caption("What grew"))
            .or_else(|| Some(self.remark("no growth.")))
    }

    fn leaks_table(&self) -> Option<Table> {
        let LedgerTerms { context, site, .. } = self.terms();
        let leaks = self.leaks.as_ref()?;
        let rows = leaks.iter().map(|leak| {
            let outlived = if leak.cause == Occasion::Swept { "frame" } else { context };
            [&names(&leak.group)[..], &[format!("its {outlived}")], &figures(&leak.group)].concat()
        });
        let heads = ["leaked", "kind", site, "outlived", "size", "objects"];
        let no_leaks = format!("no leaks. Nothing was alive when the {context} was destroyed.");
        largest_rows(&heads, 4, rows)
            .map(|table| table.with_caption("What leaked"))
            .or_else(|| self.leaked_count.map(|_| self.remark(&no_leaks)))
    }
}

/// A row for each ledger.
pub(super) fn totals_table(ledgers: &[MemorySummary]) -> Option<Table> {
    let rows = ledgers.iter().map(|ledger| {
        let leaked = match (ledger.leaked_bytes, ledger.leaked_count) {
            (Some(bytes), _) => size(bytes as f64),
            (None, Some(_)) => "unknown".into(),
            (None, None) if ledger.leaks.as_ref().is_some_and(|leaks| !leaks.is_empty()) => {
                "some; not checked at the end".into()
            }
            (None, None) => "not checked".into(),
        };
        vec![ledger.names.title.into(), or_unknown(ledger.peak_bytes, size), leaked]
    });
    Table::new(&["memory", "peak", "leaked"], rows.collect(), vec![])
}

/// The groups that held most at the end, whether or not it grew.
pub(crate) fn largest_groups(outline: &Outline) -> Option<Table> {
    let last = outline.censuses.iter().filter(|census| census.occasion == Occasion::End);
    let groups = ObjectGroup::merge(last.flat_map(|census| &census.groups));
    let rows = groups.iter().map(|group| [&names(group)[..], &figures(group)].concat());
    let heads = ["label", "kind", "origin", "size", "objects"];
    Some(Table::new(&heads, rows.collect(), vec![])?.with_names(3))
}
