//! Writes a recording as it happens.
//!
//! It uses SQLite's rollback journal and not its write-ahead log, so that after each commit the
//! one file holds everything and can be sent to someone as it is. With that journal, SQLite promises
//! that a power cut leaves the file whole only if each commit waits for the disk: `synchronous = FULL`.
//! On macOS that also takes `fullfsync`.

use std::{
    fs::{self, File},
    io,
    path::Path,
    time::Duration,
};

use frametare_core::{Breakdown, Census, Frame, Info, Loss, Metric, Row, Stream};
use rusqlite::{Connection, OpenFlags, Params, params};

use crate::{
    APPLICATION_ID, FORMAT_VERSION, StoreError, batches, file, key, late::LateWriter,
    profile::ProfileWriter, scan, stacks::StackWriter, zones,
};

/// Each table takes a page even while it is empty, and a commit rewrites whole pages.
const PAGE_BYTES: u64 = 2048;

/// A recording that is being written. Dropped without [`Writer::seal`], it keeps what was committed.
pub struct Writer {
    connection: Connection,
    stacks: StackWriter,
    profile: ProfileWriter,
    late: LateWriter,
    size_bytes: u64,
}

impl Writer {
    /// Starts a new file. It never replaces one.
    pub fn create(path: &Path, info: &Info) -> Result<Self, StoreError> {
        file::refuse_if_journal_name_is_taken(path)?;
        File::create_new(path).map_err(|error| match error.kind() {
            io::ErrorKind::AlreadyExists => StoreError::Exists,
            _ => error.into(),
        })?;
        Self::begin(path, info).inspect_err(|_| _ = fs::remove_file(path))
    }

    fn begin(path: &Path, info: &Info) -> Result<Self, StoreError> {
        let connection = file::connect(path, OpenFlags::SQLITE_OPEN_READ_WRITE)?;
        batches::register_function(&connection)?;
        // Rows come from a pipeline that has numbered them, so checking references would only cost time.
        connection.execute_batch(&format!(
            "PRAGMA page_size = {PAGE_BYTES}; PRAGMA foreign_keys = OFF; PRAGMA cache_size = -512;
             PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; BEGIN;
             PRAGMA application_id = {APPLICATION_ID}; PRAGMA user_version = {FORMAT_VERSION}; {}",
            include_str!("schema.sql")
        ))?;
        // Someone who reads the file meanwhile must not hold the recording up.
        connection.busy_timeout(Duration::ZERO)?;
        connection.set_prepared_statement_cache_capacity(48);
        let mut writer = Self {
            connection,
            stacks: StackWriter::default(),
            profile: ProfileWriter::default(),
            late: LateWriter::default(),
            size_bytes: 0,
        };
        for (name, value) in &info.details {
            writer.set_detail(name, value)?;
        }
        writer.set_detail(key::ORIGIN, info.origin.name())?;
        writer.set_detail(key::INTERVAL, &ns(info.interval.get()).to_string())?;
        writer.commit(Duration::ZERO)?;
        // Creating and deleting the journal would be a third of each commit's cost.
        writer.set_journal_mode("PERSIST")?;
        Ok(writer)
    }

    /// Adds or changes one of the recording's details.
    pub fn set_detail(&mut self, name: &str, value: &str) -> Result<(), StoreError> {
        self.execute(
            "INSERT INTO meta VALUES (?1, ?2) ON CONFLICT DO UPDATE SET value = ?2",
            (name, value),
        )
    }

    /// Adds a row. It is safe from a crash after the next [`Writer::commit`].
    pub fn write_row(&mut self, row: &Row) -> Result<(), StoreError> {
        let number = |number: &usize| *number as i64;
        match row {
            Row::Metric(id, metric) => self.write_metric(number(id), metric),
            // SQLite stores NaN as NULL.
            Row::Sample(metric, id, sample) => self.execute(
                "INSERT INTO samples VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
                (
                    to_i64(*id),
                    number(metric),
                    ns(sample.arrived),
                    ns(sample.taken),
                    sample.epoch,
                    sample.subject,
                    sample.key,
                    sample.value,
                ),
            ),
            Row::Published(metric, published) => self.execute(
                "INSERT INTO published VALUES (NULL, ?, ?, ?, ?, ?, ?)",
                params![
                    number(metric),
                    to_i64(published.slot),
                    to_i64(published.slots),
                    published.sample.map(to_i64),
                    published.value.ok(),
                    published.value.err().map(|missing| missing.name()),
                ],
            ),
            Row::Stream(id, stream) => self.write_stream(number(id), stream),
            Row::Rest(id, rest) => self.execute(
                "REPLACE INTO rests VALUES (?, ?, ?, ?)",
                (number(id), number(&rest.stream), ns(rest.from), ns(rest.to)),
            ),
            Row::Field(id, field) => self.execute(
                "INSERT INTO frame_fields VALUES (?, ?, ?, ?)",
                (number(id), &*field.name, field.unit.name(), &*field.title),
            ),
            Row::Frame(stream, frame, values) => self.write_frame(*stream, frame, values),
            Row::Late(stream, at, value) => self.late.write(&self.connection, *stream, *at, *value),
            Row::Marker(marker) => self
                .execute("INSERT INTO markers VALUES (NULL, ?, ?)", (ns(marker.at), &marker.name)),
            Row::Loss(loss) => self.write_loss(loss),
            Row::Note(note) => {
                self.execute("INSERT INTO notes VALUES (NULL, ?, ?)", (ns(note.at), &note.text))?;
                self.execute(
                    "INSERT INTO note_facts VALUES (last_insert_rowid(), ?, ?)",
                    (note.kind.name(), note.pid),
                )
            }
            Row::Census(census) => self.write_census(census),
            Row::Breakdown(stream, breakdown) => self.write_breakdown(number(stream), breakdown),
            Row::Stall(stall) => self.execute(
                "INSERT INTO stalls VALUES (NULL, ?, ?, ?)",
                (ns(stall.at), ns(stall.length), stall.cause.to_string()),
            ),
            Row::StallWatch(watch) => self.execute(
                "INSERT INTO stall_watches VALUES (NULL, ?, ?)",
                (ns(watch.at), ns(watch.threshold)),
            ),
            Row::Raw(event) => self.execute(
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
            Row::Watched(id, span) => self.execute(
                "REPLACE INTO watched VALUES (?, ?, ?, ?, ?)",
                (number(id), span.pid, ns(span.from), ns(span.to), ns(span.threshold)),
            ),
            Row::Stack(sample) => self.stacks.write(&self.connection, sample),
            Row::Thread(id, thread) => self.execute(
                "INSERT INTO threads VALUES (?, ?, ?, ?)",
                (number(id), thread.pid, thread.id, &thread.name),
            ),
            Row::Call(id, call) => self.stacks.write_call(&self.connection, number(id), call),
            Row::Profile(sample) => self.profile.write(&self.connection, sample),
            Row::Zone(id, name) => {
                self.execute("INSERT INTO zones VALUES (?, ?)", (number(id), &**name))
            }
            Row::FrameZones(frame) => self.execute(
                "INSERT INTO zone_totals VALUES (NULL, ?, ?)",
                (ns(frame.at), zones::pack(&frame.totals)),
            ),
            Row::ZoneSpan(span) => self.execute(
                "INSERT INTO zone_spans VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)",
                (
                    number(&span.zone),
                    number(&span.thread),
                    ns(span.from),
                    ns(span.to),
                    to_i64(span.count),
                    ns(span.time),
                    ns(span.usual),
                ),
            ),
            Row::ProcessEnd(end) => {
                let (how, exit_code, signal) = end.exit.parts();
                self.execute(
                    "INSERT INTO process_ends VALUES (NULL, ?, ?, ?, ?, ?)",
                    (ns(end.at), end.pid, how, exit_code, signal),
                )
            }
            Row::Detail(name, value) => self.set_detail(name, value),
            Row::Ending(ending) => self.execute(
                "REPLACE INTO ending VALUES (0, ?, ?, ?)",
                (ending.cause.name(), ending.exit_code, ending.signal),
            ),
        }
    }

    fn write_metric(&self, id: i64, metric: &Metric) -> Result<(), StoreError> {
        self.execute(
            "INSERT INTO metrics VALUES (?, ?, ?, ?, ?, ?)",
            (id, &*metric.name, metric.unit.name(), metric.scope().name(), metric.min, metric.max),
        )?;
        let part = metric.ledger.as_ref();
        self.execute(
            "INSERT INTO metric_facts VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
            (
                id,
                &*metric.base_name,
                metric.owner.name(),
                metric.pid,
                metric.sampling.name(),
                part.map(|part| part.ledger.prefix),
                part.and_then(|part| part.kind.as_ref()),
                part.map(|part| part.measure.name()),
                metric.publish_rule.name(),
            ),
        )
    }

    fn write_stream(&self, id: i64, stream: &Stream) -> Result<(), StoreError> {
        self.execute(
            "REPLACE INTO streams VALUES (?, ?, ?, ?)",
            (id, &stream.name, stream.timing.name(), stream.budget.map(ns)),
        )?;
        self.execute(
            "REPLACE INTO stream_facts VALUES (?, ?, ?, ?)",
            (id, stream.pid, stream.is_fallback, stream.is_software),
        )?;
        self.execute(
            "REPLACE INTO stream_states VALUES (?, ?, ?)",
            (id, stream.idle_evidence.name(), stream.closed_at.map(ns)),
        )
    }

    fn write_frame(
        &mut self,
        stream: usize,
        frame: &Frame,
        values: &[(usize, f64)],
    ) -> Result<(), StoreError> {
        self.execute(
            "INSERT INTO frames VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)",
            (
                stream as i64,
                ns(frame.at),
                frame.time.map(ns),
                frame.requested.map(ns),
                frame.draw.map(ns),
                frame.displayed,
                frame.warm_up,
            ),
        )?;
        let id = self.connection.last_insert_rowid();
        self.late.note_frame(id, stream, frame.at);
        values.iter().try_for_each(|(field, value)| {
            self.execute(
                "INSERT INTO frame_values VALUES (NULL, ?, ?, ?)",
                (id, *field as i64, value),
            )
        })
    }

    fn write_loss(&self, loss: &Loss) -> Result<(), StoreError> {
        self.execute(
            "INSERT INTO dropped VALUES (NULL, ?, ?, ?)",
            (ns(loss.at), to_i64(loss.count), &loss.reason),
        )?;
        let kinds = Vec::from_iter(loss.kinds.iter_names().map(|(name, _)| name.to_lowercase()));
        self.execute(
            "INSERT INTO loss_facts VALUES (last_insert_rowid(), ?, ?, ?)",
            (kinds.join(" "), &loss.stream, loss.since.map(ns)),
        )
    }

    fn write_breakdown(&mut self, stream: i64, frame: &Breakdown) -> Result<(), StoreError> {
        let unless_staged = |value| frame.stages.is_none().then_some(value);
        let ([layout, prepaint, paint], late) =
            (frame.phases.map(ns).map(unless_staged), frame.late.as_ref());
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
                unless_staged(to_i64(frame.invalidations)),
                frame.input_to_present.map(ns),
                late.map(|(by, _)| ns(*by)),
                late.map(|(_, cause)| cause.to_string()),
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
                to_i64(census.count),
                to_i64(census.bytes),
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
                    to_i64(group.count),
                    to_i64(group.bytes),
                ),
            )
        })
    }

    /// Makes the first `duration` of the recording safe. While another program is reading the
    /// file it gives `false`, and the rows wait for the next commit.
    pub fn commit(&mut self, duration: Duration) -> Result<bool, StoreError> {
        self.profile.flush(&self.connection)?;
        self.set_detail(key::DURATION, &ns(duration).to_string())?;
        match self.execute("COMMIT", ()) {
            Err(StoreError::Locked) => {
                self.size_bytes = self.size_of_pages_bytes()?;
                return Ok(false);
            }
            committed => committed?,
        }
        // SQLite parses a pragma anew each time, which costs far more than asking for the file's size.
        self.size_bytes = match self.connection.path().map(fs::metadata) {
            Some(Ok(file)) => file.len(),
            _ => self.size_of_pages_bytes()?,
        };
        self.execute("BEGIN", ()).map(|()| true)
    }

    /// With the pages that are not committed yet.
    fn size_of_pages_bytes(&self) -> Result<u64, StoreError> {
        let pages: u32 =
            self.connection.pragma_query_value(None, "page_count", |row| row.get(0))?;
        Ok(u64::from(pages) * PAGE_BYTES)
    }

    /// The file's size at the last commit.
    pub fn size_bytes(&self) -> u64 {
        self.size_bytes
    }

    /// Ends the recording cleanly, and gives the hash of its content.
    /// Fails if the disk refuses the write, or another program holds the file for over 10 s.
    pub fn seal(mut self, duration: Duration) -> Result<String, StoreError> {
        // Hashing a large file takes seconds, in which a crash should lose nothing.
        self.connection.busy_timeout(file::LOCK_TIMEOUT)?;
        self.commit(duration)?;
        let hash = scan::content_hash(&self.connection)?;
        self.set_detail(key::SEAL, &hash)?;
        self.execute("COMMIT", ())?;
        Ok(hash)
    }

    fn set_journal_mode(&self, mode: &str) -> Result<(), StoreError> {
        Ok(self.connection.pragma_update(None, "journal_mode", mode)?)
    }

    fn execute(&self, sql: &str, params: impl Params) -> Result<(), StoreError> {
        self.connection.prepare_cached(sql)?.execute(params)?;
        Ok(())
    }
}

impl Drop for Writer {
    /// Deletes the journal that was kept between commits.
    fn drop(&mut self) {
        // With no transaction open there is nothing to undo, and that error is as good as success.
        _ = self.execute("ROLLBACK", ());
        _ = self.set_journal_mode("DELETE");
    }
}

pub(crate) fn ns(duration: Duration) -> i64 {
    duration.as_nanos().try_into().unwrap_or(i64::MAX)
}

fn to_i64(number: u64) -> i64 {
    number.try_into().unwrap_or(i64::MAX)
}
