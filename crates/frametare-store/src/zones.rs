//! The tables of zones. A frame's totals are packed into one cell, since an engine has hundreds in each frame.

use std::time::Duration;

use frametare_core::{FrameZones, MAX_ZONE_SPANS, MAX_ZONES, Outline, Row, ZoneSpan, ZoneTotal};
use rusqlite::Connection;

use crate::{
    StoreError,
    cursor::{Cells, Query, unknown_id},
    writer::ns,
};

/// The zone, the thread, the count, the longest run, and the time of the other runs.
type Packed = (usize, usize, u64, u64, u64);

pub(crate) fn pack(totals: &[ZoneTotal]) -> Vec<u8> {
    let packed = totals.iter().map(|total| {
        let [longest_ns, rest_ns] =
            [total.longest, total.time.saturating_sub(total.longest)].map(|time| ns(time) as u64);
        (total.zone, total.thread, total.count, longest_ns, rest_ns)
    });
    postcard::to_allocvec(&Vec::<Packed>::from_iter(packed)).expect("numbers can be encoded")
}

pub(crate) fn frame_zones(row: &Cells) -> Result<Row, StoreError> {
    let packed: Vec<Packed> = postcard::from_bytes(&row.get::<Vec<u8>>(2)?)
        .map_err(|_| StoreError::Damaged("a value of totals makes no sense".into()))?;
    let totals = packed.into_iter().map(|(zone, thread, count, longest_ns, rest_ns)| {
        let longest = Duration::from_nanos(longest_ns);
        ZoneTotal { zone, thread, count, longest, time: longest + Duration::from_nanos(rest_ns) }
    });
    Ok(Row::FrameZones(FrameZones { at: row.time(1)?, totals: totals.collect() }))
}

/// Reads the zones' names and their spans. The outline has its threads already.
pub(crate) fn read_into(connection: &Connection, outline: &mut Outline) -> Result<(), StoreError> {
    let names = format!("SELECT id, name FROM zones ORDER BY id LIMIT {MAX_ZONES}");
    let names = Query::new(connection, &names)?
        .collect(|row| Ok(Row::Zone(row.number(0)?, row.get::<String>(1)?.into())))?;
    let spans = format!(
        "SELECT zone, thread, from_ns, to_ns, count, time_ns, usual_ns FROM zone_spans ORDER BY id LIMIT {MAX_ZONE_SPANS}"
    );
    let spans = Query::new(connection, &spans)?.collect(span)?;
    for row in names.into_iter().chain(spans.into_iter().map(Row::ZoneSpan)) {
        outline.keep(&row).ok_or_else(|| unknown_id("zones"))?;
    }
    outline.zone_spans.sort_by_key(|span| span.to);
    Ok(())
}

fn span(row: &Cells) -> Result<ZoneSpan, StoreError> {
    Ok(ZoneSpan {
        zone: row.number(0)?,
        thread: row.number(1)?,
        from: row.time(2)?,
        to: row.time(3)?,
        count: row.count(4)?,
        time: row.time(5)?,
        usual: row.time(6)?,
    })
}
