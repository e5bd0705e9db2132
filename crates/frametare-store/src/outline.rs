//! Reads the small tables into an [`Outline`].

use std::{collections::BTreeMap, time::Duration};

use frametare_core::{
    Cause, Census, EndCause, Ending, Exit, FrameField, IdleEvidence, Info, LedgerPart, Loss,
    Marker, Measure, Metric, Note, NoteKind, ObjectGroup, Occasion, Origin, Outline, Owner,
    ProcessEnd, PublishInterval, PublishRule, RecordKinds, Rest, Row, Sampling, Scope, Stall,
    State, Stream, Timing, Unit, WatchedSpan,
    catalogue::{ALL_LEDGERS, PROCESS_CPU, PROCESS_MEMORY},
};
use rusqlite::Connection;

use crate::{
    StoreError,
    cursor::{Cells, Query, unknown_id},
    file::Database,
    key, scan, stacks, upgrade, zones,
};

type Decoded<T> = Result<T, StoreError>;

pub(crate) fn read_meta(connection: &Connection) -> Decoded<BTreeMap<String, String>> {
    let query = Query::new(connection, "SELECT key, value FROM meta")?;
    Ok(query.collect(|row| Ok((row.get(0)?, row.get(1)?)))?.into_iter().collect())
}

/// The seal is not checked here. Facts that older formats lack come from [`upgrade`].
pub(crate) fn read(database: &Database) -> Decoded<Outline> {
    let mut outline = read_details(&database.connection)?;
    let (tables, origin) = (SmallTables(database), outline.info.origin);
    let mut keep = |table: &str, rows: Vec<Row>| {
        rows.iter().try_for_each(|row| outline.keep(row).ok_or_else(|| unknown_id(table)))
    };
    keep("metrics", tables.metrics()?)?;
    keep("streams", tables.streams(origin)?)?;
    keep("rests", tables.read(5, "rests", "id, stream, from_ns, to_ns", rest)?)?;
    keep("frame_fields", tables.read(3, "frame_fields", "id, name, unit, title", field)?)?;
    keep("dropped", tables.losses()?)?;
    keep("notes", tables.notes()?)?;
    keep("watched", tables.read(3, "watched", "id, pid, from_ns, to_ns, threshold_ns", watched)?)?;

    outline.markers = tables.read(1, "markers", "at_ns, name", |row| {
        Ok(Marker { at: row.time(0)?, name: row.get(1)? })
    })?;
    outline.markers.sort_by_key(|marker| marker.at);
    outline.censuses = tables.censuses()?;
    outline.stalls = tables.read(2, "stalls", "at_ns, length_ns, source", |row| {
        let cause = Cause::from_name(&row.get::<String>(2)?);
        Ok(Stall { at: row.time(0)?, length: row.time(1)?, cause })
    })?;
    if database.version >= 3 {
        stacks::read_into(database, &mut outline)?;
        outline.ending = tables.read(3, "ending", "cause, exit_code, signal", ending)?.pop();
    } else {
        let reports = tables.read(2, "stall_watches", "id, at_ns, threshold_ns", scan::watch)?;
        outline.watched = upgrade::watched_spans(&reports, &outline.stalls);
        outline.ending = upgrade::ending(&outline.info);
    }
    if database.version >= 6 {
        zones::read_into(&database.connection, &mut outline)?;
    }
    outline.process_ends = match database.version {
        4.. => tables.read(4, "process_ends", "at_ns, pid, how, exit_code, signal", process_end)?,
        _ => upgrade::process_ends(&outline, tables.command_pid(&outline)?),
    };
    Ok(outline)
}

fn read_details(connection: &Connection) -> Decoded<Outline> {
    let mut details = read_meta(connection)?;
    let state = if details.remove(key::SEAL).is_some() { State::Sealed } else { State::Unsealed };
    let unusable = |name| StoreError::Damaged(format!("its {name} is missing or makes no sense"));
    let mut time = |name| {
        let ns = details.remove(name).and_then(|ns| ns.parse().ok());
        ns.map(Duration::from_nanos).ok_or(unusable(name))
    };
    let duration = time(key::DURATION)?;
    let interval = PublishInterval::new(time(key::INTERVAL)?).ok_or(unusable(key::INTERVAL))?;
    let origin = details.remove(key::ORIGIN).and_then(|name| Origin::from_name(&name));
    let origin = origin.ok_or(unusable(key::ORIGIN))?;
    Ok(Outline::new(Info { origin, interval, details }, state, duration))
}

struct SmallTables<'a>(&'a Database);

impl SmallTables<'_> {
    /// No rows if the file is older than the format `since`, which added the table.
    fn read<T>(
        &self,
        since: u32,
        table: &str,
        columns: &str,
        decode: fn(&Cells) -> Decoded<T>,
    ) -> Decoded<Vec<T>> {
        if self.0.version < since {
            return Ok(Vec::new());
        }
        Query::new(&self.0.connection, &format!("SELECT {columns} FROM {table} ORDER BY id"))?
            .collect(decode)
    }

    /// Gives each item its facts: from the table that has them by id, or in a file from before its format from `upgrade`.
    fn complete<T, Facts>(
        &self,
        items: Vec<(usize, T)>,
        (since, table, columns): (u32, &str, &str),
        decode: fn(&Cells) -> Decoded<(usize, Facts)>,
        apply: fn(&mut T, Facts),
        upgrade: impl Fn(&mut T),
    ) -> Decoded<Vec<(usize, T)>> {
        let mut facts = BTreeMap::from_iter(self.read(since, table, columns, decode)?);
        let completed = items.into_iter().map(|(id, mut item)| {
            match facts.remove(&id) {
                Some(facts) => apply(&mut item, facts),
                None if self.0.version < since => upgrade(&mut item),
                None => return Err(StoreError::Damaged(format!("{table} lacks a row"))),
            }
            Ok((id, item))
        });
        completed.collect()
    }

    fn metrics(&self) -> Decoded<Vec<Row>> {
        let columns =
            "id, base_name, owner, pid, sampling, ledger, ledger_kind, measure, publish_rule";
        let metrics = self.complete(
            self.read(1, "metrics", "id, name, unit, scope, min, max", metric)?,
            (3, "metric_facts", columns),
            metric_facts,
            |metric, facts| {
                let Metric { name, unit, min, max, .. } = metric.clone();
                *metric = Metric { name, unit, min, max, ..facts };
            },
            upgrade::complete_metric,
        )?;
        Ok(metrics.into_iter().map(|(id, metric)| Row::Metric(id, metric.into())).collect())
    }

    fn streams(&self, origin: Origin) -> Decoded<Vec<Row>> {
        let streams = self.read(1, "streams", "id, name, timing, budget_ns", |row| {
            let stream = Stream::new(row.get::<String>(1)?, row.named(2, Timing::from_name)?);
            Ok((row.number(0)?, Stream { budget: row.optional_time(3)?, ..stream }))
        })?;
        let streams = self.complete(
            streams,
            (3, "stream_facts", "id, pid, is_fallback, is_software"),
            |row| Ok((row.number(0)?, (row.get(1)?, row.get(2)?, row.get(3)?))),
            |stream, facts| (stream.pid, stream.is_fallback, stream.is_software) = facts,
            |_| {},
        )?;
        let streams = self.complete(
            streams,
            (5, "stream_states", "id, idle_evidence, closed_ns"),
            |row| {
                Ok((
                    row.number(0)?,
                    (row.named(1, IdleEvidence::from_name)?, row.optional_time(2)?),
                ))
            },
            |stream, facts| (stream.idle_evidence, stream.closed_at) = facts,
            |stream| upgrade::complete_stream(stream, origin),
        )?;
        Ok(streams.into_iter().map(|(id, stream)| Row::Stream(id, stream.into())).collect())
    }

    fn losses(&self) -> Decoded<Vec<Row>> {
        let losses = self.read(1, "dropped", "id, at_ns, count, reason", |row| {
            let reason: String = row.get(3)?;
            Ok((row.number(0)?, Loss::new(row.time(1)?, row.count(2)?, reason, RecordKinds::all())))
        })?;
        let losses = self.complete(
            losses,
            (3, "loss_facts", "id, kinds, stream, since_ns"),
            |row| {
                let kinds = row.named(1, record_kinds)?;
                Ok((row.number(0)?, (kinds, row.get(2)?, row.optional_time(3)?)))
            },
            |loss, facts| (loss.kinds, loss.stream, loss.since) = facts,
            upgrade::complete_loss,
        )?;
        Ok(losses.into_iter().map(|(_, loss)| Row::Loss(loss)).collect())
    }

    fn notes(&self) -> Decoded<Vec<Row>> {
        let notes = self.read(1, "notes", "id, at_ns, text", |row| {
            let (at, text) = (row.time(1)?, row.get(2)?);
            Ok((row.number(0)?, Note { at, text, kind: NoteKind::Other, pid: None }))
        })?;
        let notes = self.complete(
            notes,
            (3, "note_facts", "id, kind, pid"),
            |row| Ok((row.number(0)?, (row.named(1, upgrade::note_kind)?, row.get(2)?))),
            |note, facts| (note.kind, note.pid) = facts,
            upgrade::complete_note,
        )?;
        let rows = notes.into_iter().map(|(_, mut note)| {
            if note.kind == NoteKind::Back {
                note.pid = note.pid.or_else(|| upgrade::returned_pid(&note.text));
            }
            Row::Note(note)
        });
        Ok(rows.collect())
    }

    /// The process that the recorder launched, if it was sampled.
    fn command_pid(&self, outline: &Outline) -> Decoded<Option<u32>> {
        let is_of_command = |name: &str| name == PROCESS_MEMORY.name || name == PROCESS_CPU.name;
        let Some(metric) = outline.metrics.iter().position(|metric| is_of_command(&metric.name))
        else {
            return Ok(None);
        };
        let sql = format!("SELECT subject FROM samples WHERE metric = {metric} LIMIT 1");
        Ok(Query::new(&self.0.connection, &sql)?.collect(|row| row.get(0))?.pop())
    }

    fn censuses(&self) -> Decoded<Vec<Census>> {
        let columns = "id, at_ns, ledger, subject, occasion, marker, count, bytes";
        let mut censuses = BTreeMap::from_iter(self.read(2, "censuses", columns, census)?);
        let columns = "census, kind, label, site, count, bytes";
        for (id, group) in self.read(2, "census_groups", columns, group)? {
            censuses.get_mut(&id).ok_or_else(|| unknown_id("census_groups"))?.groups.push(group);
        }
        Ok(censuses.into_values().collect())
    }
}

fn metric(row: &Cells) -> Decoded<(usize, Metric)> {
    let name: String = row.get(1)?;
    let owner = match row.named(3, Scope::from_name)? {
        Scope::Process => Owner::App,
        Scope::Device => Owner::Device,
    };
    let metric = Metric::level("", row.named(2, Unit::from_name)?, owner);
    let metric = metric.within(row.get(4)?, row.get(5)?);
    Ok((row.number(0)?, Metric { base_name: name.clone().into(), name: name.into(), ..metric }))
}

/// A metric without its name, unit and range.
fn metric_facts(row: &Cells) -> Decoded<(usize, Metric)> {
    let mut facts = Metric {
        base_name: row.get::<String>(1)?.into(),
        pid: row.get(3)?,
        sampling: row.named(4, Sampling::from_name)?,
        ..Metric::level("", Unit::Number, row.named(2, Owner::from_name)?)
    };
    // A metric that was stored with no rule got its newest sample.
    if row.get::<Option<String>>(8)?.is_some() {
        facts.publish_rule = row.named(8, PublishRule::from_name)?;
    }
    if row.get::<Option<String>>(5)?.is_some() {
        facts.ledger = Some(LedgerPart {
            ledger: row.named(5, |name| ALL_LEDGERS.iter().find(|ledger| ledger.prefix == name))?,
            kind: row.get(6)?,
            measure: row.named(7, Measure::from_name)?,
        });
    }
    Ok((row.number(0)?, facts))
}

fn field(row: &Cells) -> Decoded<Row> {
    let mut field = FrameField::new(&row.get::<String>(1)?, row.named(2, Unit::from_name)?);
    field.title = row.get::<String>(3)?.into();
    Ok(Row::Field(row.number(0)?, field.into()))
}

fn record_kinds(names: &str) -> Option<RecordKinds> {
    names.split_whitespace().map(|name| RecordKinds::from_name(&name.to_uppercase())).collect()
}

fn watched(row: &Cells) -> Decoded<Row> {
    let span = WatchedSpan {
        pid: row.get(1)?,
        from: row.time(2)?,
        to: row.time(3)?,
        threshold: row.time(4)?,
    };
    Ok(Row::Watched(row.number(0)?, span))
}

fn rest(row: &Cells) -> Decoded<Row> {
    let rest = Rest { stream: row.number(1)?, from: row.time(2)?, to: row.time(3)? };
    Ok(Row::Rest(row.number(0)?, rest))
}

fn ending(row: &Cells) -> Decoded<Ending> {
    let cause = row.named(0, EndCause::from_name)?;
    Ok(Ending { cause, exit_code: row.get(1)?, signal: row.get(2)? })
}

fn process_end(row: &Cells) -> Decoded<ProcessEnd> {
    let (code, signal) = (row.get(3)?, row.get(4)?);
    let exit = row.named(2, |name| Exit::from_parts(name, code, signal))?;
    Ok(ProcessEnd { at: row.time(0)?, pid: row.get(1)?, exit })
}

fn census(row: &Cells) -> Decoded<(u64, Census)> {
    let census = Census {
        at: row.time(1)?,
        ledger: row.get(2)?,
        subject: row.get(3)?,
        occasion: row.named(4, Occasion::from_name)?,
        marker: row.get(5)?,
        count: row.count(6)?,
        bytes: row.count(7)?,
        groups: Vec::new(),
    };
    Ok((row.count(0)?, census))
}

fn group(row: &Cells) -> Decoded<(u64, ObjectGroup)> {
    let group = ObjectGroup {
        kind: row.get(1)?,
        label: row.get(2)?,
        site: row.get(3)?,
        count: row.count(4)?,
        bytes: row.count(5)?,
    };
    Ok((row.count(0)?, group))
}
