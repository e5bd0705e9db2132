//! CSV and JSON Lines: the same rows, one for each frame, value, sample, group, marker and loss.

use std::{
    borrow::Cow,
    io::{self, Write},
    time::Duration,
};

use frametare_core::{
    Recording,
    stats::{millis, seconds},
};
use serde::Serialize;

/// In the order of [`Row`]'s fields.
const COLUMNS: [&str; 17] = [
    "kind",
    "name",
    "time_s",
    "value",
    "unit",
    "missing",
    "count",
    "sample",
    "draw_ms",
    "displayed",
    "warm_up",
    "object_kind",
    "site",
    "occasion",
    "fields",
    "policy",
    "requested",
];

#[derive(Default, Serialize)]
struct Row<'a> {
    kind: &'static str,
    name: Cow<'a, str>,
    time_s: f64,
    value: Option<f64>,
    unit: Option<&'static str>,
    missing: Option<&'static str>,
    count: Option<u64>,
    sample: Option<u64>,
    draw_ms: Option<f64>,
    displayed: Option<bool>,
    warm_up: Option<bool>,
    object_kind: Option<Cow<'a, str>>,
    site: Option<Cow<'a, str>>,
    occasion: Option<&'static str>,
    fields: Option<Cow<'a, str>>,
    policy: Option<Cow<'a, str>>,
    requested: Option<f64>,
}

fn row<'a>(kind: &'static str, name: &'a str, at: Duration) -> Row<'a> {
    Row { kind, name: name.into(), time_s: seconds(at), ..Row::default() }
}

fn rows(recording: &Recording) -> impl Iterator<Item = Row<'_>> {
    let frames = recording.streams.iter().flat_map(|frames| {
        frames.frames.iter().map(|frame| Row {
            value: frame.time.map(millis),
            unit: Some("ms"),
            draw_ms: frame.draw.map(millis),
            displayed: frame.displayed,
            warm_up: Some(frame.warm_up),
            ..row("frame", &frames.stream.name, frame.at)
        })
    });
    let values = recording.metrics.iter().flat_map(|series| {
        series.published.iter().map(|published| Row {
            value: published.value.ok(),
            unit: Some(series.metric.unit.name()),
            missing: published.value.err().map(|missing| missing.name()),
            count: Some(published.slots),
            sample: published.sample,
            ..row("value", &series.metric.name, recording.info.interval.end_of(published.slot))
        })
    });
    let samples = recording.metrics.iter().flat_map(|series| {
        series.samples.iter().map(|(id, sample)| Row {
            value: Some(sample.value).filter(|value| value.is_finite()),
            unit: Some(series.metric.unit.name()),
            sample: Some(*id),
            ..row("sample", &series.metric.name, sample.arrived)
        })
    });
    let lost = |kind, cause, at, time| Row {
        value: Some(millis(time)),
        unit: Some("ms"),
        ..row(kind, cause, at)
    };
    let late =
        (recording.streams.iter().flat_map(|frames| &frames.breakdowns)).filter_map(move |frame| {
            frame.late.as_ref().map(|(by, cause)| lost("late", cause, frame.at, *by))
        });
    let stalls = recording
        .stalls
        .iter()
        .map(move |stall| lost("stall", &stall.source, stall.at, stall.length));
    let raw = recording.raw.iter().map(|event| Row {
        fields: Some(event.fields.as_str().into()),
        policy: event.policy.as_ref().map(|policy| policy.name.clone()),
        requested: event.policy.as_ref().map(|policy| policy.requested),
        ..row("raw", &event.channel, event.arrived)
    });
    let groups = recording.censuses.iter().flat_map(|census| {
        census.groups.iter().map(|group| Row {
            value: Some(group.bytes as f64),
            unit: Some("bytes"),
            count: Some(group.count),
            object_kind: Some(group.kind.as_str().into()),
            site: Some(group.site.as_str().into()),
            occasion: Some(census.occasion.name()),
            ..row("group", &group.label, census.at)
        })
    });
    (frames.chain(values).chain(samples).chain(groups).chain(raw).chain(late).chain(stalls))
        .chain(recording.markers.iter().map(|marker| row("marker", &marker.name, marker.at)))
        .chain(recording.dropped.iter().map(|dropped| Row {
            count: Some(dropped.count),
            ..row("dropped", &dropped.reason, dropped.at)
        }))
        .chain(recording.notes.iter().map(|note| row("warning", &note.text, note.at)))
}

/// One table, in which an empty cell is a value that is not known.
pub fn csv(recording: &Recording, out: impl Write) -> io::Result<()> {
    let into_io = |error: ::csv::Error| match error.into_kind() {
        ::csv::ErrorKind::Io(error) => error,
        other => io::Error::other(format!("{other:?}")),
    };
    let mut writer = ::csv::WriterBuilder::new().has_headers(false).from_writer(out);
    writer.write_record(COLUMNS).map_err(into_io)?;
    for mut row in rows(recording) {
        let optional = [&mut row.object_kind, &mut row.site, &mut row.fields, &mut row.policy];
        for text in optional.into_iter().flatten().chain([&mut row.name]) {
            // A spreadsheet would run these as formulas.
            if text.starts_with(['\t', '\r']) || text.trim_start().starts_with(['=', '+', '-', '@'])
            {
                text.to_mut().insert(0, '\'');
            }
        }
        writer.serialize(row).map_err(into_io)?;
    }
    writer.flush()
}

/// A line about the recording, and then an object for each row.
pub fn json_lines(recording: &Recording, mut out: impl Write) -> io::Result<()> {
    let about = serde_json::json!({
        "kind": "recording",
        "format": 1,
        "state": recording.state,
        "origin": recording.info.origin,
        "duration_s": seconds(recording.duration),
        "interval_s": seconds(recording.info.interval.get()),
        "details": recording.info.details,
    });
    writeln!(out, "{about}")?;
    for row in rows(recording) {
        serde_json::to_writer(&mut out, &row)?;
        writeln!(out)?;
    }
    out.flush()
}
