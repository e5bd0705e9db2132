//! Delivers a log's rows one stream or metric after another, though the log has them mixed.
//!
//! Each pass over the log delivers one group as it goes, and buffers as many of the next as fit.

use std::collections::BTreeMap;

use frametare_core::{Row, ScanError, Visitor, Wanted};

/// About 40 MiB.
const MAX_BUFFERED_ROWS: u64 = 250_000;

/// The rows of one stream or one metric, by its number.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum RowGroup {
    Stream(usize),
    Published(usize),
    Samples(usize),
}

impl RowGroup {
    #[inline]
    fn from_row(row: &Row) -> Option<Self> {
        match row {
            Row::Frame(stream, ..) | Row::Breakdown(stream, _) => Some(Self::Stream(*stream)),
            Row::Published(metric, _) => Some(Self::Published(*metric)),
            Row::Sample(metric, ..) => Some(Self::Samples(*metric)),
            _ => None,
        }
    }
}

/// How many rows each group has.
#[derive(Default)]
pub(crate) struct GroupSizes {
    sizes: BTreeMap<RowGroup, u64>,
    has_breakdowns: bool,
}

impl GroupSizes {
    #[inline]
    pub fn count(&mut self, row: &Row) {
        self.has_breakdowns |= matches!(row, Row::Breakdown(..));
        if let Some(group) = RowGroup::from_row(row) {
            *self.sizes.entry(group).or_default() += 1;
        }
    }

    /// Delivers the wanted rows of all groups. `pass` reads the log once, and is not called for no rows.
    pub fn scan(
        &self,
        wanted: Wanted,
        mut pass: impl FnMut(&mut Visitor) -> Result<(), ScanError>,
        visit: &mut Visitor,
    ) -> Result<(), ScanError> {
        let mut groups =
            self.sizes.iter().filter(|(group, _)| self.is_wanted(group, wanted)).peekable();
        let wanted_group = |row: &Row| RowGroup::from_row(row).filter(|_| wanted.includes(row));
        if groups.peek().is_some() && !wanted.contains(Wanted::GROUPED) {
            return pass(&mut |row| wanted_group(&row).map_or(Ok(()), |_| visit(row)));
        }
        while let Some((first, _)) = groups.next() {
            let mut room = MAX_BUFFERED_ROWS;
            let mut buffers = BTreeMap::new();
            while let Some((group, size)) = groups.next_if(|(_, size)| **size <= room) {
                room -= size;
                buffers.insert(*group, Vec::with_capacity(*size as usize));
            }
            pass(&mut |row| match wanted_group(&row) {
                Some(group) if group == *first => visit(row),
                group => {
                    if let Some(buffer) = group.and_then(|group| buffers.get_mut(&group)) {
                        buffer.push(row);
                    }
                    Ok(())
                }
            })?;
            buffers.into_values().flatten().try_for_each(&mut *visit)?;
        }
        Ok(())
    }

    fn is_wanted(&self, group: &RowGroup, wanted: Wanted) -> bool {
        match group {
            RowGroup::Stream(_) => {
                wanted.contains(Wanted::FRAMES)
                    || (wanted.contains(Wanted::BREAKDOWNS) && self.has_breakdowns)
            }
            RowGroup::Published(_) => wanted.contains(Wanted::PUBLISHED),
            RowGroup::Samples(_) => wanted.contains(Wanted::SAMPLES),
        }
    }
}
