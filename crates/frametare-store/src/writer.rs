//! Writes a recording as it happens.
//!
//! It uses SQLite's rollback journal and not its write-ahead log, so that after each commit the
//! one file holds everything and can be sent to someone as it is.

use std::{
    fs::{self, File},
    io,
    path::Path,
    time::Duration,
};

use frametare_core::{Breakdown, Census, Entry, Info};
use rusqlite::{Connection, OpenFlags, Params, params};

use crate::{APPLICATION_ID, FORMAT_VERSION, StoreError, file, key, seal};

/// Any commit survives the recorder's death. Waiting for the disk as well costs more than all else
/// that a recorder does, and only matters if the machine dies, so it is done this often.
const SYNC_EVERY: Duration = Duration::from_secs(10);

/// A recording that is being written. Dropped without [`Writer::seal`], it keeps what was committed.
pub struct Writer {
    connection: Connection,
    size_bytes: u64,
    page_bytes: u64,
    /// When the last commit was that waited for the disk, and whether the next will.
    synced_at: Duration,
    syncs_next: bool,
}

impl Writer {
    /// Starts a new file. It never replaces one.
    pub fn create(path: &Path, info: &Info) -> Result<Self, StoreError> {
        File::create_new(path).map_err(|error| match error.kind() {
            io::ErrorKind::AlreadyExists => StoreError::Exists,
            _ => error.into(),
        })?;
        Self::begin(path, info).inspect_err(|_| _ = fs::remove_file(path))
    }

    fn begin(path: &Path, info: &Info) -> Result<Self, StoreError> {
        let connection = file::connect(path, OpenFlags::SQLITE_OPEN_READ_WRITE)?;
        // Rows come from a pipeline that has numbered them, so checking references would only cost time.
        connection.execute_batch(&format!(
            "PRAGMA foreign_keys = OFF; PRAGMA cache_size = -512; BEGIN;
             PRAGMA application_id = {APPLICATION_ID}; PRAGMA user_version = {FORMAT_VERSION}; {}",
            include_str!("schema.sql")
        ))?;
        // Someone who reads the file meanwhile must not hold the recording up.
        connection.busy_timeout(Duration::ZERO)?;
        let page_bytes =
            connection.pragma_query_value(None, "page_size", |row| row.get::<_, u32>(0))?.into();
        let mut writer = Self {
            connection,
            size_bytes: 0,
            page_bytes,
            synced_at: Duration::ZERO,
            syncs_next: true,
        };
        for (name, value) in &info.details {
            writer.set_detail(name, value)?;
        }
        writer.set_detail(key::ORIGIN, info.origin.name())?;
        writer.set_detail(key::INTERVAL, &ns(info.interval.get()).to_string())?;
        writer.commit(Duration::ZERO)?;
        Ok(writer)
    }

    /// Adds or changes a fact about the run.
    pub fn set_detail(&mut self, name: &str, value: &str) -> Result<(), StoreError> {
        self.execute(
            "INSERT INTO meta VALUES (?1, ?2) ON CONFLICT DO UPDATE SET value = ?2",
            (name, value),
        )
    }

    /// Adds an entry. It is safe from a crash after the next [`Writer::commit`].
    pub fn write(&mut self, entry: &Entry) -> Result<(), StoreError> {
        let number = |number: &usize| *number as i64;
        match entry {
            Entry::Metric(id, metric) => self.execute(
                "INSERT INTO metrics VALUES (?, ?, ?, ?, ?, ?)",
                (
                    number(id),
                    &*metric.name,
                    metric.unit.name(),
                    metric.scope.name(),
                    metric.min,
                    metric.max,
                ),
            ),
            // SQLite stores NaN as NULL.
            Entry::Sample(metric, id, sample) => self.execute(
                "INSERT INTO samples VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
                (
                    whole(*id),
                    number(metric),
                    ns(sample.arrived),
                    ns(sample.taken),
                    sample.epoch,
                    sample.subject,
                    sample.key,
                    sample.value,
                ),
            ),
            Entry::Published(metric, published) => self.execute(
                "INSERT INTO published VALUES (NULL, ?, ?, ?, ?, ?, ?)",
                params![
                    number(metric),
                    whole(published.slot),
                    whole(published.slots),
                    published.sample.map(whole),
                    published.value.ok(),
                    published.value.err().map(|missing| missing.name()),
                ],
            ),
            Entry::Stream(id, stream) => self.execute(
                "REPLACE INTO streams VALUES (?, ?, ?, ?)",
                (number(id), &stream.name, stream.timing.name(), stream.budget.map(ns)),
            ),
            Entry::Frame(stream, frame) => self.execute(
                "INSERT INTO frames VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)",
                (
                    number(stream),
                    ns(frame.at),
                    frame.time.map(ns),
                    frame.requested.map(ns),
                    frame.draw.map(ns),
                    frame.displayed,
                    frame.warm_up,
                ),
            ),
            Entry::Marker(marker) => self
                .execute("INSERT INTO markers VALUES (NULL, ?, ?)", (ns(marker.at), &marker.name)),
            Entry::Dropped(dropped) => self.execute(
                "INSERT INTO dropped VALUES (NULL, ?, ?, ?)",
                (ns(dropped.at), whole(dropped.count), &dropped.reason),
            ),
            Entry::Note(note) => {
                self.execute("INSERT INTO notes VALUES (NULL, ?, ?)", (ns(note.at), &note.text))
            }
            Entry::Census(census) => self.write_census(census),
            Entry::Breakdown(stream, breakdown) => self.write_breakdown(number(stream), breakdown),
            Entry::Stall(stall) => self.execute(
                "INSERT INTO stalls VALUES (NULL, ?, ?, ?)",
                (ns(stall.at), ns(stall.length), &stall.source),
            ),
            Entry::StallWatch(watch) => self.execute(
                "INSERT INTO stall_watches VALUES (NULL, ?, ?)",
                (ns(watch.at), ns(watch.threshold)),
            ),
            Entry::Raw(event) => self.execute(
                "INSERT INTO raw VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)",
                (
                    ns(event.arrived),
                    &*event.channel,
                    event.epoch,
                    event.key,
                    &event.fields,
                    event.policy.as_ref().map(|policy| &*policy.name),
                    event.policy.as_ref().map(|policy| policy.requested),
                ),
            ),
        }
    }

    fn write_breakdown(&mut self, stream: i64, frame: &Breakdown) -> Result<(), StoreError> {
        let of_gpui = |value| frame.stages.is_none().then_some(value);
        let ([layout, prepaint, paint], late) =
            (frame.phases.map(ns).map(of_gpui), frame.late.as_ref());
        self.execute(
            "INSERT INTO breakdowns VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            (
                stream,
                ns(frame.at),
                ns(frame.drawn),
                ns(frame.waited),
                ns(frame.draw),
                layout,
                prepaint,
                paint,
                ns(frame.present),
                of_gpui(whole(frame.invalidations)),
                frame.input_to_present.map(ns),
                late.map(|(by, _)| ns(*by)),
                late.map(|(_, cause)| cause),
            ),
        )?;
        let id = self.connection.last_insert_rowid();
        if let Some(stages) = frame.stages {
            let row = rusqlite::params_from_iter([id].into_iter().chain(stages.map(ns)));
            self.execute("INSERT INTO stages VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", row)?;
        }
        frame.views.iter().try_for_each(|view| {
            self.execute(
                "INSERT INTO views VALUES (NULL, ?, ?, ?, ?, ?, ?)",
                (id, &view.name, ns(view.own), view.phase.name(), ns(view.began), ns(view.length)),
            )
        })
    }

    fn write_census(&mut self, census: &Census) -> Result<(), StoreError> {
        self.execute(
            "INSERT INTO censuses VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)",
            (
                ns(census.at),
                &census.ledger,
                census.subject,
                census.occasion.name(),
                &census.marker,
                whole(census.count),
                whole(census.bytes),
            ),
        )?;
        let id = self.connection.last_insert_rowid();
        census.groups.iter().try_for_each(|group| {
            self.execute(
                "INSERT INTO census_groups VALUES (NULL, ?, ?, ?, ?, ?, ?)",
                (
                    id,
                    &group.kind,
                    &group.label,
                    &group.site,
                    whole(group.count),
                    whole(group.bytes),
                ),
            )
        })
    }

    /// Makes the first `duration` of the recording safe. While another program is reading the
    /// file it gives `false`, and the entries wait for the next commit.
    pub fn commit(&mut self, duration: Duration) -> Result<bool, StoreError> {
        self.commit_and_begin(duration, duration.saturating_sub(self.synced_at) >= SYNC_EVERY)
    }

    fn commit_and_begin(
        &mut self,
        duration: Duration,
        sync_next: bool,
    ) -> Result<bool, StoreError> {
        self.set_detail(key::DURATION, &ns(duration).to_string())?;
        let pages: u32 =
            self.connection.prepare_cached("PRAGMA page_count")?.query_row([], |row| row.get(0))?;
        self.size_bytes = u64::from(pages) * self.page_bytes;
        match self.execute("COMMIT", ()) {
            Err(StoreError::Locked) => return Ok(false),
            committed => committed?,
        }
        if sync_next {
            self.synced_at = duration;
        }
        if std::mem::replace(&mut self.syncs_next, sync_next) != sync_next {
            self.connection.pragma_update(
                None,
                "synchronous",
                if sync_next { "NORMAL" } else { "OFF" },
            )?;
        }
        self.execute("BEGIN", ()).map(|()| true)
    }

    /// The file's size at the last commit.
    pub fn size_bytes(&self) -> u64 {
        self.size_bytes
    }

    /// Ends the recording cleanly, and gives the hash of its content.
    pub fn seal(mut self, duration: Duration) -> Result<String, StoreError> {
        // Hashing a large file takes seconds, in which a crash should lose nothing.
        self.connection.busy_timeout(file::LOCK_PATIENCE)?;
        self.commit_and_begin(duration, true)?;
        let hash = seal::content_hash(&self.connection)?;
        self.set_detail(key::SEAL, &hash)?;
        self.execute("COMMIT", ())?;
        Ok(hash)
    }

    fn execute(&self, sql: &str, params: impl Params) -> Result<(), StoreError> {
        self.connection.prepare_cached(sql)?.execute(params)?;
        Ok(())
    }
}

fn ns(duration: Duration) -> i64 {
    duration.as_nanos().try_into().unwrap_or(i64::MAX)
}

fn whole(number: u64) -> i64 {
    number.try_into().unwrap_or(i64::MAX)
}
