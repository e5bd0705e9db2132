//! Reads the large tables one row at a time.
//!
//! Stepping through a table costs more than hashing it. So tables are read in the seal's order, and
//! one pass both checks the seal and delivers the rows.

mod decode;
mod frame_batch;

use std::collections::BTreeSet;

use frametare_core::{Breakdown, Outline, Row, ScanError, Visitor, Wanted};
use rusqlite::Connection;

use self::decode::{
    BREAKDOWNS, FRAMES, PROFILE, PUBLISHED, RAW, SAMPLES, STALL_WATCHES, Stored, Table, ZONE_TOTALS,
};
pub(crate) use self::{decode::watch, frame_batch::FrameBatch};
use crate::{
    Seal, StoreError,
    batches::{Batch, Batches},
    cursor::{Query, unknown_id},
    file::Database,
    key,
    outline::read_meta,
    seal::ContentHasher,
};

/// Hashes the content, and compares that with the seal.
pub(crate) fn seal(connection: &Connection) -> Result<Seal, StoreError> {
    Ok(match read_meta(connection)?.remove(key::SEAL) {
        None => Seal::Absent,
        Some(stored) => Seal::from_hashes(stored, &content_hash(connection)?),
    })
}

pub(crate) fn content_hash(connection: &Connection) -> Result<String, StoreError> {
    let mut hasher = ContentHasher::start()?;
    for table in table_names(connection)? {
        hash_table(connection, &table, &mut hasher)?;
    }
    Ok(hasher.finish())
}

fn table_names(connection: &Connection) -> Result<BTreeSet<String>, StoreError> {
    let sql = "SELECT name FROM sqlite_schema WHERE type = 'table' AND name NOT GLOB 'sqlite_*'";
    Ok(Query::new(connection, sql)?.collect(|row| row.get(0))?.into_iter().collect())
}

fn hash_table(
    connection: &Connection,
    table: &str,
    hasher: &mut ContentHasher,
) -> Result<(), StoreError> {
    let mut query = Query::of_whole_table(connection, table)?;
    hasher.add_table(table, &query.column_names());
    // Frames are hashed by the same path as they are read, so the seal vouches for what a reader gets.
    if table == FRAMES.name
        && let Some(mut batches) = Batches::open(connection, table, FRAMES.columns)?
    {
        while batches.next(Some(hasher))?.is_some() {}
        return Ok(());
    }
    let mut cursor = query.cursor(|_| Ok(()), Some(hasher))?;
    while cursor.next()?.is_some() {}
    Ok(())
}

/// What a scan delivers.
pub(crate) enum Fetched {
    Row(Row),
    Frames(FrameBatch),
}

impl Fetched {
    #[inline]
    pub fn visit(self, outline: &Outline, visit: &mut Visitor) -> Result<(), ScanError> {
        match self {
            Self::Row(row) => visit(row),
            Self::Frames(batch) => batch.visit(outline, visit),
        }
    }
}

pub(crate) type Deliver<'a> = dyn FnMut(Fetched) -> Result<(), ScanError> + 'a;

/// One pass over a file.
pub(crate) struct Scan<'a> {
    pub database: &'a Database,
    pub outline: &'a Outline,
    pub wanted: Wanted,
}

impl<'a> Scan<'a> {
    /// A scan that is `GROUPED` is not in the seal's order, and cannot take a `hasher`.
    pub fn run(
        &self,
        mut hasher: Option<&mut ContentHasher>,
        deliver: &mut Deliver,
    ) -> Result<(), ScanError> {
        self.outline.declarations().map(Fetched::Row).try_for_each(&mut *deliver)?;
        if self.wants(Wanted::OUTLINE) {
            self.outline.rows().map(Fetched::Row).try_for_each(&mut *deliver)?;
        }
        let connection = &self.database.connection;
        let mut tables = table_names(connection)?;
        // One that is missing must be an error, and not look empty.
        tables.extend([FRAMES.name, PUBLISHED.name, SAMPLES.name].map(String::from));
        if self.database.version >= 2 {
            tables.extend([BREAKDOWNS.name, RAW.name].map(String::from));
        }
        if self.database.version >= 6 {
            tables.extend([PROFILE.name, ZONE_TOTALS.name].map(String::from));
        }
        for table in &tables {
            let was_read = self.read_if_wanted(table, hasher.as_deref_mut(), deliver)?;
            if let Some(hasher) = hasher.as_deref_mut().filter(|_| !was_read) {
                hash_table(connection, table, hasher)?;
            }
        }
        Ok(())
    }

    fn wants(&self, rows: Wanted) -> bool {
        self.wanted.contains(rows)
    }

    fn merges_breakdowns_with_frames(&self) -> bool {
        self.wants(Wanted::FRAMES | Wanted::BREAKDOWNS | Wanted::GROUPED)
            && self.database.version >= 2
    }

    fn merges_slots_with_samples(&self) -> bool {
        self.wants(Wanted::SAMPLES | Wanted::PUBLISHED) && !self.wants(Wanted::GROUPED)
    }

    fn read_if_wanted(
        &self,
        table: &str,
        hasher: Option<&mut ContentHasher>,
        deliver: &mut Deliver,
    ) -> Result<bool, ScanError> {
        let visit = &mut |row| deliver(Fetched::Row(row));
        match table {
            "breakdowns" if self.wants(Wanted::BREAKDOWNS) => {
                if self.merges_breakdowns_with_frames() {
                    return Ok(false);
                }
                self.with_breakdowns(hasher, |next| {
                    while let Some(row) = next(None)? {
                        visit(row)?;
                    }
                    Ok(())
                })
            }
            "frames" if self.merges_breakdowns_with_frames() => {
                self.with_breakdowns(None, |next| self.read_frames_after_breakdowns(next, visit))
            }
            "frames" if self.wants(Wanted::FRAMES) => self.read_frames(hasher, deliver),
            "published" if self.wants(Wanted::PUBLISHED) && !self.merges_slots_with_samples() => {
                self.read_plain(&PUBLISHED, hasher, visit)
            }
            "samples" if self.wants(Wanted::SAMPLES) => self.read_samples(hasher, visit),
            "raw" if self.wants(Wanted::RAW) => self.read_plain(&RAW, hasher, visit),
            "profile" if self.wants(Wanted::PROFILE) => self.read_profile(hasher, visit),
            "zone_totals" if self.wants(Wanted::ZONES) => {
                self.read_plain(&ZONE_TOTALS, hasher, visit)
            }
            "stall_watches" if self.wants(Wanted::STALL_WATCHES) => {
                self.read_plain(&STALL_WATCHES, hasher, visit)
            }
            _ => return Ok(false),
        }
        .map(|()| true)
    }

    /// The column by which a table's rows must be sorted before their ids, if any.
    fn group_column<T>(&self, table: &Table<T>) -> Option<&'static str> {
        table.group_by.filter(|column| {
            self.wants(Wanted::GROUPED) && (*column != "stream" || self.outline.streams.len() > 1)
        })
    }

    fn query<T>(
        &self,
        table: &Table<T>,
        hasher: Option<&mut ContentHasher>,
    ) -> Result<Query<'a>, StoreError> {
        let connection = &self.database.connection;
        let name = table.name;
        let query = match self.group_column(table) {
            Some(column) => {
                Query::new(connection, &format!("SELECT * FROM {name} ORDER BY {column}, id"))?
            }
            None => Query::of_whole_table(connection, name)?,
        };
        let columns = query.column_names();
        if !columns.iter().copied().take(table.column_count()).eq(table.columns.split(' ')) {
            return Err(StoreError::Damaged(format!("{name} lacks some of its columns")));
        }
        if let Some(hasher) = hasher {
            hasher.add_table(name, &columns);
        }
        Ok(query)
    }

    /// The rows of `table`, in the order of the rows of `parent` that they belong to.
    fn children_query<P, T>(
        &self,
        is_wanted: bool,
        parent: &Table<P>,
        table: &Table<T>,
    ) -> Result<Query<'a>, StoreError> {
        if !is_wanted {
            return Ok(Query::EMPTY);
        }
        let columns = Vec::from_iter(table.columns.split(' ').map(|name| format!("child.{name}")));
        let (cells, children) = (columns.join(", "), table.name);
        // A row whose parent cannot be found must not vanish. It is left over, and that is an error.
        let sql = match self.group_column(parent) {
            None => format!("SELECT {cells} FROM {children} AS child ORDER BY child.id"),
            Some(group) => format!(
                "SELECT {cells} FROM {children} AS child LEFT JOIN {} AS parent ON parent.id = {} \
                 ORDER BY parent.{group}, child.id",
                parent.name, columns[0],
            ),
        };
        Query::new(&self.database.connection, &sql)
    }

    /// Fails if a row uses a number that the outline does not have.
    #[inline]
    fn checked(&self, table: &str, row: Row) -> Result<Row, StoreError> {
        if self.outline.declares_numbers_of(&row) { Ok(row) } else { Err(unknown_id(table)) }
    }

    fn read_plain(
        &self,
        table: &Table<Row>,
        mut hasher: Option<&mut ContentHasher>,
        visit: &mut Visitor,
    ) -> Result<(), ScanError> {
        let mut query = self.query(table, hasher.as_deref_mut())?;
        let mut rows = query.cursor(table.decode, hasher)?;
        while let Some(row) = rows.next()? {
            visit(self.checked(table.name, row)?)?;
        }
        Ok(())
    }

    fn read_profile(
        &self,
        mut hasher: Option<&mut ContentHasher>,
        visit: &mut Visitor,
    ) -> Result<(), ScanError> {
        let mut query = self.query(&PROFILE, hasher.as_deref_mut())?;
        let mut rows = query.cursor(PROFILE.decode, hasher)?;
        while let Some(samples) = rows.next()? {
            for sample in samples {
                visit(self.checked(PROFILE.name, Row::Profile(sample))?)?;
            }
        }
        Ok(())
    }

    fn read_samples(
        &self,
        hasher: Option<&mut ContentHasher>,
        visit: &mut Visitor,
    ) -> Result<(), ScanError> {
        let mut query = match self.merges_slots_with_samples() {
            true => self.query(&PUBLISHED, None)?,
            false => Query::EMPTY,
        };
        let mut slots = query.cursor(PUBLISHED.decode, None)?;
        let mut visit_slots_up_to = |sample_id: u64, visit: &mut Visitor| {
            let is_due = |row: &Row| match row {
                Row::Published(_, slot) => slot.sample <= Some(sample_id),
                _ => false,
            };
            while let Some(slot) = slots.next_if(is_due)? {
                visit(self.checked(PUBLISHED.name, slot)?)?;
            }
            Ok(())
        };
        self.read_plain(&SAMPLES, hasher, &mut |row| {
            let id = if let Row::Sample(_, id, _) = row { id } else { 0 };
            visit(row)?;
            visit_slots_up_to(id, visit)
        })?;
        visit_slots_up_to(u64::MAX, visit)
    }

    fn read_frames(
        &self,
        mut hasher: Option<&mut ContentHasher>,
        deliver: &mut Deliver,
    ) -> Result<(), ScanError> {
        let has_values = !self.outline.fields.is_empty();
        let mut values = self.children_query(has_values, &FRAMES, &decode::FRAME_VALUES)?;
        let mut values = values.cursor(decode::FRAME_VALUES.decode, None)?;
        let has_late = has_values && self.database.version >= 6;
        let mut late = self.children_query(has_late, &FRAMES, &decode::LATE_VALUES)?;
        let mut late = late.cursor(decode::LATE_VALUES.decode, None)?;
        let mut query = self.query(&FRAMES, hasher.as_deref_mut())?;
        let batches = Batches::open(&self.database.connection, FRAMES.name, FRAMES.columns)?;
        if let Some(mut batches) = batches.filter(|_| self.group_column(&FRAMES).is_none()) {
            while let Some(Batch { cells, last_id }) = batches.next(hasher.as_deref_mut())? {
                let last_id = last_id.try_into().unwrap_or(0);
                let values = [values.children_up_to(last_id)?, late.children_up_to(last_id)?];
                deliver(Fetched::Frames(FrameBatch { cells, values }))?;
            }
        } else {
            let mut frames = query.cursor(FRAMES.decode, hasher)?;
            while let Some(Stored { id, stream, item }) = frames.next()? {
                let mut values = values.children_of(id)?;
                values.append(&mut late.children_of(id)?);
                deliver(Fetched::Row(
                    self.checked(FRAMES.name, Row::Frame(stream, item, values))?,
                ))?;
            }
        }
        late.expect_end(decode::LATE_VALUES.name)?;
        Ok(values.expect_end(decode::FRAME_VALUES.name)?)
    }

    fn read_frames_after_breakdowns(
        &self,
        next_breakdown: &mut NextBreakdown,
        visit: &mut Visitor,
    ) -> Result<(), ScanError> {
        let mut visit_frame = |row: Row| {
            while let Row::Frame(stream, frame, _) = &row
                && let Some(breakdown) = next_breakdown(Some((*stream, frame.at)))?
            {
                visit(breakdown)?;
            }
            visit(row)
        };
        self.read_frames(None, &mut |fetched| fetched.visit(self.outline, &mut visit_frame))?;
        while let Some(breakdown) = next_breakdown(None)? {
            visit(breakdown)?;
        }
        Ok(())
    }

    /// Lends `read` the breakdowns, joined with their views and stages.
    fn with_breakdowns(
        &self,
        mut hasher: Option<&mut ContentHasher>,
        read: impl FnOnce(&mut NextBreakdown) -> Result<(), ScanError>,
    ) -> Result<(), ScanError> {
        let wants_parts = self.wants(Wanted::BREAKDOWN_PARTS);
        let mut views = self.children_query(wants_parts, &BREAKDOWNS, &decode::VIEWS)?;
        let mut views = views.cursor(decode::VIEWS.decode, None)?;
        let mut stages = self.children_query(wants_parts, &BREAKDOWNS, &decode::STAGES)?;
        let mut stages = stages.cursor(decode::STAGES.decode, None)?;
        let mut breakdowns = self.query(&BREAKDOWNS, hasher.as_deref_mut())?;
        let mut breakdowns = breakdowns.cursor(BREAKDOWNS.decode, hasher)?;
        read(&mut |limit| {
            let stored = breakdowns
                .next_if(|next| limit.is_none_or(|limit| (next.stream, next.item.at) <= limit))?;
            let Some(stored) = stored else { return Ok(None) };
            let breakdown = Breakdown {
                views: views.children_of(stored.id)?,
                stages: stages.children_of(stored.id)?.pop(),
                ..stored.item
            };
            self.checked(BREAKDOWNS.name, Row::Breakdown(stored.stream, breakdown.into())).map(Some)
        })?;
        views.expect_end(decode::VIEWS.name)?;
        Ok(stages.expect_end(decode::STAGES.name)?)
    }
}

/// Returns the next breakdown, unless it lies past a limit: a stream's number and a time in that stream.
type NextBreakdown<'a> =
    dyn FnMut(Option<(usize, std::time::Duration)>) -> Result<Option<Row>, StoreError> + 'a;
