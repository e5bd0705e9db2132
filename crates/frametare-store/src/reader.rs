//! Reads a recording, sealed or not.

use std::{collections::BTreeMap, panic, path::Path, thread, time::Duration};

use frametare_core::{
    Breakdown, Census, Dropped, Entry, Frame, Group, Info, Marker, Metric, Missing, Note, Occasion,
    Origin, Phase, Policy, PublishInterval, Published, RawEvent, Recording, Sample, Scope, Stall,
    StallWatch, State, Stream, Timing, Unit, ViewTime,
};
use rusqlite::{Connection, Row, types::FromSql};
use tempfile::TempDir;

use crate::{Seal, StoreError, file, key, seal};

/// The recording in a file. One whose seal no longer holds comes back unsealed, with a warning.
pub fn read(path: &Path) -> Result<Recording, StoreError> {
    // Hashing takes as long as reading, so it has a thread and a connection of its own.
    let (recording, seal) = thread::scope(|scope| {
        let seal = scope.spawn(|| Reader::open(path)?.seal());
        (Reader::open(path).and_then(|reader| reader.recording()), seal.join())
    });
    let mut recording = recording?;
    if seal.unwrap_or_else(|panic| panic::resume_unwind(panic))? == Seal::Broken {
        recording.state = State::Unsealed;
        let text = "its content has changed since it was sealed".into();
        recording.notes.push(Note { at: recording.duration, text });
    }
    Ok(recording)
}

/// An open recording, as it stood at one moment.
pub struct Reader {
    connection: Connection,
    _repaired_copy: Option<TempDir>,
}

impl Reader {
    /// Opens a file. Nothing that a reader does changes it.
    pub fn open(path: &Path) -> Result<Self, StoreError> {
        let (connection, _repaired_copy) = file::open(path)?;
        Ok(Self { connection, _repaired_copy })
    }

    /// Hashes the content, and compares that with the seal.
    pub fn seal(&self) -> Result<Seal, StoreError> {
        Ok(match self.meta()?.remove(key::SEAL) {
            None => Seal::Absent,
            Some(hash) if hash == seal::content_hash(&self.connection)? => Seal::Intact(hash),
            Some(_) => Seal::Broken,
        })
    }

    /// Everything in the file. It does not check the seal.
    pub fn recording(&self) -> Result<Recording, StoreError> {
        let mut recording = self.empty_recording()?;
        let mut read_table =
            |table: &str, columns: &str, entry: fn(Cells) -> Result<Entry, StoreError>| {
                self.each_row(table, columns, |row| Ok(recording.keep(entry(row)?)))
            };
        read_table("metrics", "id, name, unit, scope, min, max", metric)?;
        read_table(
            "samples",
            "metric, id, arrived_ns, taken_ns, epoch, subject, key, value",
            sample,
        )?;
        read_table("published", "metric, slot, slots, sample, value, missing", published)?;
        read_table("streams", "id, name, timing, budget_ns", stream)?;
        read_table(
            "frames",
            "stream, at_ns, time_ns, requested_ns, draw_ns, displayed, warm_up",
            frame,
        )?;
        read_table("markers", "at_ns, name", |row| {
            Ok(Entry::Marker(Marker { at: row.time(0)?, name: row.get(1)? }))
        })?;
        read_table("dropped", "at_ns, count, reason", |row| {
            Ok(Entry::Dropped(Dropped {
                at: row.time(0)?,
                count: row.count(1)?,
                reason: row.get(2)?,
            }))
        })?;
        read_table("notes", "at_ns, text", |row| {
            Ok(Entry::Note(Note { at: row.time(0)?, text: row.get(1)? }))
        })?;
        if self.connection.pragma_query_value(None, "user_version", |row| row.get::<_, u32>(0))? > 1
        {
            read_table("raw", "arrived_ns, channel, epoch, key, fields, policy, requested", raw)?;
            read_table("stalls", "at_ns, length_ns, source", |row| {
                Ok(Entry::Stall(Stall {
                    at: row.time(0)?,
                    length: row.time(1)?,
                    source: row.get(2)?,
                }))
            })?;
            read_table("stall_watches", "at_ns, threshold_ns", |row| {
                Ok(Entry::StallWatch(StallWatch { at: row.time(0)?, threshold: row.time(1)? }))
            })?;
            self.read_breakdowns(&mut recording)?;
            recording.censuses = self.censuses()?;
        }
        Ok(recording)
    }

    fn read_breakdowns(&self, recording: &mut Recording) -> Result<(), StoreError> {
        let mut views = BTreeMap::<u64, Vec<ViewTime>>::new();
        self.each_row("views", "breakdown, name, own_ns, phase, began_ns, length_ns", |row| {
            let (name, own, phase) = (row.get(1)?, row.time(2)?, row.named(3, Phase::from_name)?);
            let view = ViewTime { name, own, phase, began: row.time(4)?, length: row.time(5)? };
            views.entry(row.count(0)?).or_default().push(view);
            Ok(Some(()))
        })?;
        let mut stages = BTreeMap::new();
        self.each_row("stages", "id, delay_ns, input_ns, animation_ns, layout_ns, draw_ns, sync_ns, commands_ns, swap_ns", |row| {
            let mut times = [Duration::ZERO; 8];
            for (column, time) in (1..).zip(&mut times) {
                *time = row.time(column)?;
            }
            Ok(stages.insert(row.count(0)?, times).is_none().then_some(()))
        })?;
        let columns = "id, stream, at_ns, drawn_ns, waited_ns, draw_ns, layout_ns, prepaint_ns, paint_ns, present_ns, \
                       invalidations, input_to_present_ns, late_ns, cause";
        self.each_row("breakdowns", columns, |row| {
            let stages = stages.remove(&row.count(0)?);
            let breakdown = Breakdown {
                stages,
                at: row.time(2)?,
                drawn: row.time(3)?,
                waited: row.time(4)?,
                draw: row.time(5)?,
                phases: if stages.is_some() {
                    Default::default()
                } else {
                    [row.time(6)?, row.time(7)?, row.time(8)?]
                },
                present: row.time(9)?,
                invalidations: if stages.is_some() { 0 } else { row.count(10)? },
                input_to_present: row.time_if_any(11)?,
                late: row.time_if_any(12)?.zip(row.get(13)?),
                views: views.remove(&row.count(0)?).unwrap_or_default(),
            };
            Ok(recording.keep(Entry::Breakdown(row.number(1)?, breakdown.into())))
        })
    }

    fn censuses(&self) -> Result<Vec<Census>, StoreError> {
        let mut censuses = BTreeMap::new();
        let columns = "id, at_ns, ledger, subject, occasion, marker, count, bytes";
        self.each_row("censuses", columns, |row| {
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
            Ok(censuses.insert(row.count(0)?, census).is_none().then_some(()))
        })?;
        self.each_row("census_groups", "census, kind, label, site, count, bytes", |row| {
            let (kind, label, site) = (row.get(1)?, row.get(2)?, row.get(3)?);
            let group = Group { kind, label, site, count: row.count(4)?, bytes: row.count(5)? };
            Ok(censuses.get_mut(&row.count(0)?).map(|census| census.groups.push(group)))
        })?;
        Ok(censuses.into_values().collect())
    }

    /// `keep` gives `None` for a row whose id leads nowhere.
    fn each_row(
        &self,
        table: &str,
        columns: &str,
        mut keep: impl FnMut(Cells) -> Result<Option<()>, StoreError>,
    ) -> Result<(), StoreError> {
        // Markers are kept in the order of time, which is cheapest if they come in it.
        let order = if table == "markers" { "at_ns, id" } else { "id" };
        let mut statement =
            self.connection.prepare(&format!("SELECT {columns} FROM {table} ORDER BY {order}"))?;
        let mut rows = statement.query([])?;
        while let Some(row) = rows.next()? {
            keep(Cells(row))?.ok_or_else(|| {
                StoreError::Damaged(format!("a row of {table} has an unknown id"))
            })?;
        }
        Ok(())
    }

    fn meta(&self) -> Result<BTreeMap<String, String>, StoreError> {
        let mut statement = self.connection.prepare("SELECT key, value FROM meta")?;
        Ok(statement
            .query_map([], |row| Ok((row.get(0)?, row.get(1)?)))?
            .collect::<Result<_, _>>()?)
    }

    fn empty_recording(&self) -> Result<Recording, StoreError> {
        let mut details = self.meta()?;
        let state =
            if details.remove(key::SEAL).is_some() { State::Sealed } else { State::Unsealed };
        let unusable =
            |name| StoreError::Damaged(format!("its {name} is missing or makes no sense"));
        let mut time = |name| {
            details
                .remove(name)
                .and_then(|ns| ns.parse().ok())
                .map(Duration::from_nanos)
                .ok_or(unusable(name))
        };
        let (duration, interval) = (time(key::DURATION)?, time(key::INTERVAL)?);
        let interval = PublishInterval::new(interval).ok_or(unusable(key::INTERVAL))?;
        let origin = details
            .remove(key::ORIGIN)
            .and_then(|name| Origin::from_name(&name))
            .ok_or(unusable(key::ORIGIN))?;
        Ok(Recording::new(Info { origin, interval, details }, state, duration))
    }
}

fn metric(row: Cells) -> Result<Entry, StoreError> {
    let (unit, scope) = (row.named(2, Unit::from_name)?, row.named(3, Scope::from_name)?);
    let metric = Metric {
        name: row.get::<String>(1)?.into(),
        unit,
        scope,
        min: row.get(4)?,
        max: row.get(5)?,
    };
    Ok(Entry::Metric(row.number(0)?, metric.into()))
}

fn sample(row: Cells) -> Result<Entry, StoreError> {
    let value = row.get::<Option<f64>>(7)?.unwrap_or(f64::NAN);
    let sample = Sample {
        arrived: row.time(2)?,
        taken: row.time(3)?,
        epoch: row.get(4)?,
        subject: row.get(5)?,
        key: row.get(6)?,
        value,
    };
    Ok(Entry::Sample(row.number(0)?, row.count(1)?, sample))
}

fn published(row: Cells) -> Result<Entry, StoreError> {
    let value = match row.get(4)? {
        Some(value) => Ok(value),
        None => Err(row.named(5, Missing::from_name)?),
    };
    Ok(Entry::Published(
        row.number(0)?,
        Published {
            slot: row.count(1)?,
            slots: row.count(2)?,
            sample: row.count_if_any(3)?,
            value,
        },
    ))
}

fn stream(row: Cells) -> Result<Entry, StoreError> {
    let stream = Stream {
        name: row.get(1)?,
        timing: row.named(2, Timing::from_name)?,
        budget: row.time_if_any(3)?,
    };
    Ok(Entry::Stream(row.number(0)?, stream.into()))
}

fn frame(row: Cells) -> Result<Entry, StoreError> {
    let (time, requested, draw) = (row.time_if_any(2)?, row.time_if_any(3)?, row.time_if_any(4)?);
    Ok(Entry::Frame(
        row.number(0)?,
        Frame {
            at: row.time(1)?,
            time,
            requested,
            draw,
            displayed: row.get(5)?,
            warm_up: row.get(6)?,
        },
    ))
}

fn raw(row: Cells) -> Result<Entry, StoreError> {
    let policy = row.get::<Option<String>>(5)?.zip(row.get(6)?);
    Ok(Entry::Raw(RawEvent {
        arrived: row.time(0)?,
        channel: row.get::<String>(1)?.into(),
        epoch: row.get(2)?,
        key: row.get(3)?,
        fields: row.get(4)?,
        policy: policy.map(|(name, requested)| Policy { name: name.into(), requested }),
    }))
}

/// A row whose cells may hold anything.
struct Cells<'a>(&'a Row<'a>);

impl Cells<'_> {
    fn get<T: FromSql>(&self, column: usize) -> Result<T, StoreError> {
        Ok(self.0.get(column)?)
    }

    fn number(&self, column: usize) -> Result<usize, StoreError> {
        Ok(self.get::<u32>(column)? as usize)
    }

    fn count_if_any(&self, column: usize) -> Result<Option<u64>, StoreError> {
        self.get::<Option<i64>>(column)?
            .map(|count| count.try_into().map_err(|_| self.nonsense(column)))
            .transpose()
    }

    fn count(&self, column: usize) -> Result<u64, StoreError> {
        self.count_if_any(column)?.ok_or_else(|| self.nonsense(column))
    }

    fn time_if_any(&self, column: usize) -> Result<Option<Duration>, StoreError> {
        Ok(self.count_if_any(column)?.map(Duration::from_nanos))
    }

    fn time(&self, column: usize) -> Result<Duration, StoreError> {
        Ok(Duration::from_nanos(self.count(column)?))
    }

    fn named<T>(&self, column: usize, from_name: fn(&str) -> Option<T>) -> Result<T, StoreError> {
        from_name(&self.get::<String>(column)?).ok_or_else(|| self.nonsense(column))
    }

    fn nonsense(&self, column: usize) -> StoreError {
        StoreError::Damaged(format!(
            "a value of {} makes no sense",
            self.0.as_ref().column_name(column).unwrap_or("a column")
        ))
    }
}
