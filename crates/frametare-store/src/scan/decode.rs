//! The columns of the large tables, and what a row of each becomes.

use std::time::Duration;

use frametare_core::{
    Breakdown, Cause, Frame, Missing, Phase, Policy, ProfileSample, Published, RawEvent, Row,
    Sample, StallWatch, ViewTime,
};

use crate::{StoreError, cursor::Cells, profile, zones};

pub(super) struct Table<T> {
    pub name: &'static str,
    /// Separated by spaces. In a table of children, the first is the parent's id.
    pub columns: &'static str,
    /// The column by which a grouped scan sorts.
    pub group_by: Option<&'static str>,
    pub decode: fn(&Cells) -> Result<T, StoreError>,
}

impl<T> Table<T> {
    pub const fn column_count(&self) -> usize {
        let (mut count, mut rest) = (1, self.columns.as_bytes());
        while let [byte, after @ ..] = rest {
            count += (*byte == b' ') as usize;
            rest = after;
        }
        count
    }
}

/// A frame or a breakdown, before its children have been joined to it.
pub(super) struct Stored<T> {
    pub id: u64,
    pub stream: usize,
    pub item: T,
}

pub(super) const FRAMES: Table<Stored<Frame>> = Table {
    name: "frames",
    columns: "id stream at_ns time_ns requested_ns draw_ns displayed warm_up",
    group_by: Some("stream"),
    decode: frame,
};

#[inline(always)]
pub(super) fn frame(row: &Cells) -> Result<Stored<Frame>, StoreError> {
    let item = Frame {
        at: row.time(2)?,
        time: row.optional_time(3)?,
        requested: row.optional_time(4)?,
        draw: row.optional_time(5)?,
        displayed: row.optional_count(6)?.map(|flag| flag != 0),
        warm_up: row.count(7)? != 0,
    };
    Ok(Stored { id: row.count(0)?, stream: row.number(1)?, item })
}

pub(super) const FRAME_VALUES: Table<(u64, (usize, f64))> = Table {
    name: "frame_values",
    columns: "frame field value",
    group_by: None,
    decode: |row| Ok((row.count(0)?, (row.number(1)?, row.get(2)?))),
};

pub(super) const LATE_VALUES: Table<(u64, (usize, f64))> =
    Table { name: "late_values", ..FRAME_VALUES };

pub(super) const BREAKDOWNS: Table<Stored<Breakdown>> = Table {
    name: "breakdowns",
    columns: "id stream at_ns drawn_ns waited_ns draw_ns layout_ns prepaint_ns paint_ns present_ns \
              invalidations input_to_present_ns late_ns cause",
    group_by: Some("stream"),
    decode: |row| {
        // A frame with stages has no phases and no invalidations.
        let phase = |column| row.optional_time(column).map(Option::unwrap_or_default);
        let cause = row.get::<Option<String>>(13)?.as_deref().map(Cause::from_name);
        let item = Breakdown {
            at: row.time(2)?,
            drawn: row.time(3)?,
            waited: row.time(4)?,
            draw: row.time(5)?,
            phases: [phase(6)?, phase(7)?, phase(8)?],
            present: row.time(9)?,
            invalidations: row.optional_count(10)?.unwrap_or(0),
            input_to_present: row.optional_time(11)?,
            late: row.optional_time(12)?.zip(cause),
            views: Vec::new(),
            stages: None,
        };
        Ok(Stored { id: row.count(0)?, stream: row.number(1)?, item })
    },
};

pub(super) const VIEWS: Table<(u64, ViewTime)> = Table {
    name: "views",
    columns: "breakdown name own_ns phase began_ns length_ns",
    group_by: None,
    decode: |row| {
        let view = ViewTime {
            name: row.get(1)?,
            own: row.time(2)?,
            phase: row.named(3, Phase::from_name)?,
            began: row.time(4)?,
            length: row.time(5)?,
        };
        Ok((row.count(0)?, view))
    },
};

pub(super) const STAGES: Table<(u64, [Duration; 8])> = Table {
    name: "stages",
    columns: "id delay_ns input_ns animation_ns layout_ns draw_ns sync_ns commands_ns swap_ns",
    group_by: None,
    decode: |row| {
        let mut times = [Duration::ZERO; 8];
        for (column, time) in (1..).zip(&mut times) {
            *time = row.time(column)?;
        }
        Ok((row.count(0)?, times))
    },
};

pub(super) const SAMPLES: Table<Row> = Table {
    name: "samples",
    columns: "id metric arrived_ns taken_ns epoch subject key value",
    group_by: Some("metric"),
    decode: |row| {
        let sample = Sample {
            arrived: row.time(2)?,
            taken: row.time(3)?,
            epoch: row.get(4)?,
            subject: row.get(5)?,
            key: row.get(6)?,
            value: row.get::<Option<f64>>(7)?.unwrap_or(f64::NAN),
        };
        Ok(Row::Sample(row.number(1)?, row.count(0)?, sample))
    },
};

pub(super) const PUBLISHED: Table<Row> = Table {
    name: "published",
    columns: "id metric slot slots sample value missing",
    group_by: Some("metric"),
    decode: |row| {
        let published = Published {
            slot: row.count(2)?,
            slots: row.count(3)?,
            sample: row.optional_count(4)?,
            value: match row.get(5)? {
                Some(value) => Ok(value),
                None => Err(row.named(6, Missing::from_name)?),
            },
        };
        Ok(Row::Published(row.number(1)?, published))
    },
};

pub(super) const RAW: Table<Row> = Table {
    name: "raw",
    columns: "id arrived_ns channel epoch key fields policy requested",
    group_by: None,
    decode: |row| {
        let policy = row.get::<Option<String>>(6)?.zip(row.get(7)?);
        Ok(Row::Raw(RawEvent {
            arrived: row.time(1)?,
            channel: row.get::<String>(2)?.into(),
            epoch: row.get(3)?,
            key: row.get(4)?,
            fields: row.get(5)?,
            policy: policy.map(|(name, requested)| Policy { name: name.into(), requested }),
        }))
    },
};

pub(super) const PROFILE: Table<Vec<ProfileSample>> =
    Table { name: "profile", columns: "id samples", group_by: None, decode: profile::samples };

pub(super) const ZONE_TOTALS: Table<Row> = Table {
    name: "zone_totals",
    columns: "id at_ns totals",
    group_by: None,
    decode: zones::frame_zones,
};

pub(super) const STALL_WATCHES: Table<Row> = Table {
    name: "stall_watches",
    columns: "id at_ns threshold_ns",
    group_by: None,
    decode: |row| watch(row).map(Row::StallWatch),
};

pub(crate) fn watch(row: &Cells) -> Result<StallWatch, StoreError> {
    Ok(StallWatch { at: row.time(1)?, threshold: row.time(2)? })
}
