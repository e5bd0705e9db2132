//! The tables about GPU memory.

use frametare_core::{
    Group, Occasion, Outline, Unit,
    metric::{OPENGL_OBJECTS, UNSIZED_KIND, VULKAN_ALLOCATIONS, VULKAN_OBJECTS},
};

use crate::{MemorySummary, Table, format, table::or_unknown};

const MAX_ROWS: usize = 20;

fn size(bytes: f64) -> String {
    format::value(bytes, Unit::Bytes)
}

fn names(group: &Group) -> [String; 3] {
    [group.label.clone(), group.kind.clone(), group.site.clone()]
}

fn figures(group: &Group) -> [String; 2] {
    [size_in(group, group.bytes), group.count.to_string()]
}

fn size_in(group: &Group, bytes: u64) -> String {
    if group.kind == UNSIZED_KIND && bytes == 0 { "unknown".into() } else { size(bytes as f64) }
}

fn more(rows: usize) -> Option<String> {
    (rows > MAX_ROWS).then(|| format!("And {} smaller; summary --json lists all.", rows - MAX_ROWS))
}

/// What differs between the ledgers' tables.
struct Words {
    what: &'static str,
    context: &'static str,
    site: &'static str,
}

impl MemorySummary {
    pub(crate) fn tables(&self) -> [Option<Table>; 6] {
        let unchecked = self.has_unchecked_context().then(|| {
            let context = self.words().context;
            self.remark(&format!("not checked for leaks, since a {context} was never destroyed."))
        });
        let of_unknown_size = (self.unsized_count > 0).then(|| {
            let count = self.unsized_count;
            self.remark(&format!(
                "the totals leave out {count} objects of a format whose size is not known."
            ))
        });
        [
            self.kinds_table(),
            of_unknown_size,
            self.growth_table(),
            self.leaks_table(),
            self.exit_table(),
            unchecked,
        ]
    }

    fn words(&self) -> Words {
        let of_vulkan = |what| Words { what, context: "device", site: "example" };
        match *self.names {
            VULKAN_OBJECTS => of_vulkan("The memory that images and buffers take"),
            VULKAN_ALLOCATIONS => {
                of_vulkan("The memory that the app allocated, which holds its images and buffers")
            }
            OPENGL_OBJECTS => Words {
                what: "The bytes that the app asked for",
                context: "context",
                site: "example",
            },
            _ => {
                Words { what: "The bytes in the app's ledger", context: "context", site: "made at" }
            }
        }
    }

    fn remark(&self, words: &str) -> Table {
        Table::remark(&format!("{}: {words}", self.names.title))
    }

    fn exit_table(&self) -> Option<Table> {
        let groups = self.alive_at_exit.as_ref()?;
        let rows =
            groups.iter().take(MAX_ROWS).map(|group| [&names(group)[..], &figures(group)].concat());
        let heads = ["alive at exit", "kind", self.words().site, "size", "objects"];
        Some(
            Table::new(&heads, rows.collect(), more(groups.len()).into_iter().collect())?
                .with_names(3),
        )
    }

    fn has_unchecked_context(&self) -> bool {
        self.leaked_count.is_none()
    }

    fn kinds_table(&self) -> Option<Table> {
        let rows = self.kinds.iter().map(|kind| {
            let [at_peak, peak, last] =
                [kind.bytes_at_total_peak, kind.peak_bytes, kind.last_bytes]
                    .map(|bytes| or_unknown(bytes, size));
            let count = or_unknown(kind.last_count, |count| format::value(count, Unit::Count));
            vec![kind.kind.clone(), at_peak, peak, last, count]
        });
        let heads = [self.names.title, "at the total's peak", "highest", "at the end", "objects"];
        let footnote = format!("{}, measured at the end of each frame.", self.words().what);
        Table::new(&heads, rows.collect(), vec![footnote])
    }

    fn growth_table(&self) -> Option<Table> {
        let Some(growth) = &self.growth else {
            return (self.contexts_created > 0)
                .then(|| self.remark("growth is not known without a frame or a marker."));
        };
        let rows = growth.iter().take(MAX_ROWS).map(|row| {
            let sign = if row.grown.at_least { "≥ +" } else { "+" };
            let gains = figures(&row.grown.gain).map(|figure| format!("{sign}{figure}"));
            let (between, after) = (format!("{} → {}", row.from, row.to), row.grown.bytes_after);
            [&names(&row.grown.gain)[..], &[between], &gains, &[size_in(&row.grown.gain, after)]]
                .concat()
        });
        let heads = ["grew", "kind", self.words().site, "between", "by", "objects", "to"];
        let table = Table::new(&heads, rows.collect(), more(growth.len()).into_iter().collect());
        Some(table.map_or_else(|| self.remark("no growth."), |table| table.with_names(4)))
    }

    fn leaks_table(&self) -> Option<Table> {
        let leaks =
            self.leaks.as_ref().filter(|it| !it.is_empty() || !self.has_unchecked_context())?;
        let rows = leaks.iter().take(MAX_ROWS).map(|leak| {
            let outlived =
                if leak.cause == Occasion::Swept { "frame" } else { self.words().context };
            [&names(&leak.group)[..], &[format!("its {outlived}")], &figures(&leak.group)].concat()
        });
        let heads = ["leaked", "kind", self.words().site, "outlived", "size", "objects"];
        let table = Table::new(&heads, rows.collect(), more(leaks.len()).into_iter().collect());
        Some(table.map_or_else(
            || {
                self.remark(&format!(
                    "no leaks. Nothing was alive when the {} was destroyed.",
                    self.words().context
                ))
            },
            |table| table.with_names(4),
        ))
    }
}

/// A row for each ledger.
pub(super) fn totals_table<'a>(ledgers: impl Iterator<Item = &'a MemorySummary>) -> Option<Table> {
    let rows = ledgers.map(|ledger| {
        let leaked = match (ledger.leaked_bytes, ledger.leaked_count) {
            (Some(bytes), _) => size(bytes as f64),
            (None, Some(_)) => "unknown".into(),
            (None, None) if ledger.leaks.as_ref().is_some_and(|it| !it.is_empty()) => {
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
    let groups = Group::merge(last.flat_map(|census| &census.groups));
    let rows = groups.iter().map(|group| [&names(group)[..], &figures(group)].concat());
    let heads = ["label", "kind", "made at, or example", "size", "objects"];
    Some(Table::new(&heads, rows.collect(), vec![])?.with_names(3))
}
