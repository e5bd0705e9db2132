//! Reads the small tables into an [`Outline`].

use std::{collections::BTreeMap, time::Duration};

use frametare_core::{
    Census, Dropped, EndCause, Ending, FrameField, Group, Info, LedgerPart, LossFacts, Marker,
    Measure, Metric, MetricFacts, Note, NoteFacts, NoteKind, Occasion, Origin, Outline, Owner,
    PublishInterval, PublishRule, RecordKinds, Row, Sampling, Scope, Stall, State, Stream,
    StreamFacts, Timing, Unit, WatchedSpan, metric::ALL_LEDGERS, upgrade,
};
use rusqlite::Connection;

use crate::{
    StoreError,
    cursor::{Cells, Query, unknown_id},
    file::Database,
    key, scan, stacks,
};

type Decoded<T> = Result<T, StoreError>;

pub(crate) fn read_meta(connection: &Connection) -> Decoded<BTreeMap<String, String>> {
    let query = Query::new(connection, "SELECT key, value FROM meta")?;
    Ok(query.collect(|row| Ok((row.get(0)?, row.get(1)?)))?.into_iter().collect())
}

/// The seal is not checked here. Facts that a file lacks come from [`upgrade`].
pub(crate) fn read(database: &Database) -> Decoded<Outline> {
    let mut outline = read_details(&database.connection)?;
    let tables = SmallTables(database);
    let mut keep = |table: &str, rows: Vec<Row>| {
        rows.iter().try_for_each(|row| outline.keep(row).ok_or_else(|| unknown_id(table)))
    };
    keep("metrics", tables.metrics()?)?;
    keep("streams", tables.streams()?)?;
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
        Ok(Stall { at: row.time(0)?, length: row.time(1)?, source: row.get(2)? })
    })?;
    if database.version >= 3 {
        outline.stacks = stacks::read(&database.connection)?;
    }
    let ending = tables.read(3, "ending", "cause, exit_code, signal", ending)?.pop();
    outline.ending = ending.or_else(|| upgrade::ending(&outline.info));
    if outline.watched.is_empty() {
        let reports = tables.read(2, "stall_watches", "id, at_ns, threshold_ns", scan::watch)?;
        outline.watched = upgrade::watched_spans(&reports, &outline.stalls);
    }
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

    /// A table of facts, by the id of the row that each is about.
    fn facts<T>(
        &self,
        table: &str,
        columns: &str,
        decode: fn(&Cells) -> Decoded<(usize, T)>,
    ) -> Decoded<BTreeMap<usize, T>> {
        Ok(self.read(3, table, columns, decode)?.into_iter().collect())
    }

    fn metrics(&self) -> Decoded<Vec<Row>> {
        let columns =
            "id, base_name, owner, pid, sampling, ledger, ledger_kind, measure, publish_rule";
        let mut facts = self.facts("metric_facts", columns, metric_facts)?;
        let metrics = self.read(1, "metrics", "id, name, unit, scope, min, max", metric)?;
        let rows = metrics.into_iter().map(|(id, metric)| {
            let facts = facts.remove(&id).unwrap_or_else(|| upgrade::facts_of_old_metric(&metric));
            Row::Metric(id, metric.into(), facts.into())
        });
        Ok(rows.collect())
    }

    fn streams(&self) -> Decoded<Vec<Row>> {
        let facts = self.facts("stream_facts", "id, pid, is_fallback, is_software", |row| {
            let mut facts = StreamFacts::default();
            facts.pid = row.get(1)?;
            facts.is_fallback = row.get(2)?;
            facts.is_software = row.get(3)?;
            Ok((row.number(0)?, facts))
        })?;
        let streams = self.read(1, "streams", "id, name, timing, budget_ns", |row| {
            let timing = row.named(2, Timing::from_name)?;
            Ok((
                row.number(0)?,
                Stream { name: row.get(1)?, timing, budget: row.optional_time(3)? },
            ))
        })?;
        let rows = streams.into_iter().map(|(id, stream)| {
            Row::Stream(id, stream.into(), facts.get(&id).copied().unwrap_or_default())
        });
        Ok(rows.collect())
    }

    fn losses(&self) -> Decoded<Vec<Row>> {
        let mut facts = self.facts("loss_facts", "id, kinds, stream, since_ns", |row| {
            let mut facts = LossFacts::of(row.named(1, record_kinds)?);
            facts.stream = row.get(2)?;
            facts.since = row.optional_time(3)?;
            Ok((row.number(0)?, facts))
        })?;
        let losses = self.read(1, "dropped", "id, at_ns, count, reason", |row| {
            let dropped = Dropped { at: row.time(1)?, count: row.count(2)?, reason: row.get(3)? };
            Ok((row.number(0)?, dropped))
        })?;
        let rows = losses.into_iter().map(|(id, dropped)| {
            let facts = facts.remove(&id).unwrap_or_else(|| upgrade::loss_facts(&dropped.reason));
            Row::Loss(dropped, facts)
        });
        Ok(rows.collect())
    }

    fn notes(&self) -> Decoded<Vec<Row>> {
        let mut facts = self.facts("note_facts", "id, kind, pid", |row| {
            Ok((row.number(0)?, NoteFacts::new(row.named(1, NoteKind::from_name)?, row.get(2)?)))
        })?;
        let notes = self.read(1, "notes", "id, at_ns, text", |row| {
            Ok((row.number(0)?, Note { at: row.time(1)?, text: row.get(2)? }))
        })?;
        let rows = notes.into_iter().map(|(id, note)| {
            let facts = facts.remove(&id).unwrap_or_else(|| upgrade::note_facts(&note.text));
            Row::Note(note, facts)
        });
        Ok(rows.collect())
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
    let metric = Metric {
        name: row.get::<String>(1)?.into(),
        unit: row.named(2, Unit::from_name)?,
        scope: row.named(3, Scope::from_name)?,
        min: row.get(4)?,
        max: row.get(5)?,
    };
    Ok((row.number(0)?, metric))
}

fn metric_facts(row: &Cells) -> Decoded<(usize, MetricFacts)> {
    let owner = row.named(2, Owner::from_name)?;
    let mut facts = MetricFacts::new(row.get(1)?, owner, row.named(4, Sampling::from_name)?);
    facts.pid = row.get(3)?;
    let has_rule = row.get::<Option<String>>(8)?.is_some();
    facts.publish_rule = has_rule.then(|| row.named(8, PublishRule::from_name)).transpose()?;
    if row.get::<Option<String>>(5)?.is_some() {
        let ledger = row.named(5, |name| ALL_LEDGERS.iter().find(|it| it.prefix == name))?;
        facts.ledger =
            Some(LedgerPart::new(ledger, row.get(6)?, row.named(7, Measure::from_name)?));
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
    let span = WatchedSpan::new(row.get(1)?, row.time(2)?, row.time(3)?, row.time(4)?);
    Ok(Row::Watched(row.number(0)?, span))
}

fn ending(row: &Cells) -> Decoded<Ending> {
    let mut ending = Ending::new(row.named(0, EndCause::from_name)?);
    ending.exit_code = row.get(1)?;
    ending.signal = row.get(2)?;
    Ok(ending)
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

fn group(row: &Cells) -> Decoded<(u64, Group)> {
    let group = Group {
        kind: row.get(1)?,
        label: row.get(2)?,
        site: row.get(3)?,
        count: row.count(4)?,
        bytes: row.count(5)?,
    };
    Ok((row.count(0)?, group))
}
