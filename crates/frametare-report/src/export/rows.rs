//! CSV and JSON Lines: the same rows, one for each frame, value, sample, group, marker and loss.

use std::{
    borrow::Cow,
    collections::BTreeMap,
    io::{self, Write},
    time::Duration,
};

use frametare_core::{
    Hitch, Outline, Row, RowReader, Wanted,
    stats::{millis, seconds},
};
use serde::Serialize;

use super::{ExportError, hitches};
use crate::shared_details;
use crate::{culprit::Culprit, worst::WorstFrame};

/// In the order of [`ExportRow`]'s fields.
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
struct ExportRow<'a> {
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

fn row<'a>(kind: &'static str, name: impl Into<Cow<'a, str>>, at: Duration) -> ExportRow<'a> {
    ExportRow { kind, name: name.into(), time_s: seconds(at), ..ExportRow::default() }
}

fn lost_time<'a>(
    kind: &'static str,
    name: impl Into<Cow<'a, str>>,
    at: Duration,
    time: Duration,
) -> ExportRow<'a> {
    ExportRow { value: Some(millis(time)), unit: Some("ms"), ..row(kind, name, at) }
}

/// Takes a row, and a cell for each field of frames.
type Sink<'a> = dyn FnMut(ExportRow, &[Option<f64>]) -> io::Result<()> + 'a;

/// The columns after [`COLUMNS`], which no field's name can make equal to one of those.
fn field_columns(outline: &Outline) -> Vec<String> {
    outline.fields.iter().map(|field| format!("frame.{}", field.key())).collect()
}

fn for_each_row(recording: &mut dyn RowReader, sink: &mut Sink) -> Result<(), ExportError> {
    let outline = recording.outline().clone();
    let no_values = vec![None; outline.fields.len()];
    let mut values = no_values.clone();
    let mut scan = |wanted: Wanted, sink: &mut Sink| {
        recording.try_for_each(wanted | Wanted::GROUPED, |stored| {
            values.fill(None);
            if let Row::Frame(.., own) = &stored {
                own.iter().for_each(|(field, value)| values[*field] = Some(*value));
            }
            let row = row_of(&stored, &outline);
            row.map_or(Ok(()), |row| sink(row, &values)).map_err(ExportError::Write)
        })
    };
    for wanted in [Wanted::FRAMES, Wanted::PUBLISHED, Wanted::SAMPLES] {
        scan(wanted, sink)?;
    }
    group_rows(&outline).try_for_each(|row| sink(row, &no_values))?;
    for wanted in [Wanted::RAW, Wanted::BREAKDOWNS] {
        scan(wanted, sink)?;
    }
    hitches::for_each(recording, &outline, |hitch, frame| {
        sink(hitch_row(hitch, &frame), &no_values)
    })?;
    Ok(closing_rows(&outline).try_for_each(|row| sink(row, &no_values))?)
}

fn row_of<'a>(stored: &'a Row, outline: &'a Outline) -> Option<ExportRow<'a>> {
    Some(match stored {
        Row::Frame(stream, frame, _) => ExportRow {
            value: frame.time.map(millis),
            unit: Some("ms"),
            draw_ms: frame.draw.map(millis),
            displayed: frame.displayed,
            warm_up: Some(frame.warm_up),
            ..row("frame", &outline.streams[*stream].name, frame.at)
        },
        Row::Published(metric, published) => {
            let metric = &outline.metrics[*metric];
            ExportRow {
                value: published.value.ok(),
                unit: Some(metric.unit.name()),
                missing: published.value.err().map(|missing| missing.name()),
                count: Some(published.slots),
                sample: published.sample,
                ..row("value", &*metric.name, outline.info.interval.end_of(published.slot))
            }
        }
        Row::Sample(metric, id, sample) => {
            let metric = &outline.metrics[*metric];
            ExportRow {
                value: Some(sample.value).filter(|value| value.is_finite()),
                unit: Some(metric.unit.name()),
                sample: Some(*id),
                ..row("sample", &*metric.name, sample.arrived)
            }
        }
        Row::Raw(event) => ExportRow {
            fields: Some(event.fields.as_str().into()),
            policy: event.policy.as_ref().map(|policy| policy.name.clone()),
            requested: event.policy.as_ref().map(|policy| policy.requested),
            ..row("raw", &*event.channel, event.arrived)
        },
        Row::Breakdown(_, frame) => {
            let (late_by, cause) = frame.late.as_ref()?;
            lost_time("late", cause.to_string(), frame.at, *late_by)
        }
        _ => return None,
    })
}

fn hitch_row<'a>(hitch: &Hitch, frame: &'a WorstFrame) -> ExportRow<'a> {
    let Culprit {
        function, location, call, busy_thread, stack, thread, function_stack, zone, ..
    } = &frame.culprit;
    let fields = serde_json::json!({
        "cause": frame.cause, "function": function, "call": call, "busy_thread": busy_thread, "stack": stack,
        "thread": thread, "function_stack": function_stack, "zone": zone,
    });
    ExportRow {
        site: location.as_deref().map(Into::into),
        fields: Some(fields.to_string().into()),
        ..lost_time("hitch", &frame.stream, hitch.at, hitch.time)
    }
}

fn group_rows(outline: &Outline) -> impl Iterator<Item = ExportRow<'_>> {
    outline.censuses.iter().flat_map(|census| {
        census.groups.iter().map(|group| ExportRow {
            value: Some(group.bytes as f64),
            unit: Some("bytes"),
            count: Some(group.count),
            object_kind: Some(group.kind.as_str().into()),
            site: Some(group.site.as_str().into()),
            occasion: Some(census.occasion.name()),
            ..row("group", &group.label, census.at)
        })
    })
}

fn closing_rows(outline: &Outline) -> impl Iterator<Item = ExportRow<'_>> {
    let Outline { stalls, markers, losses, notes, .. } = outline;
    let stalls = stalls
        .iter()
        .map(|stall| lost_time("stall", stall.cause.to_string(), stall.at, stall.length));
    let markers = markers.iter().map(|marker| row("marker", &marker.name, marker.at));
    let losses = losses
        .iter()
        .map(|loss| ExportRow { count: Some(loss.count), ..row("dropped", &loss.reason, loss.at) });
    let notes = notes.iter().map(|note| row("warning", &note.text, note.at));
    stalls.chain(markers).chain(losses).chain(notes)
}

pub(super) fn write_csv(recording: &mut dyn RowReader, out: impl Write) -> Result<(), ExportError> {
    let into_io = |error: ::csv::Error| match error.into_kind() {
        ::csv::ErrorKind::Io(error) => error,
        other => io::Error::other(format!("{other:?}")),
    };
    let mut writer = ::csv::WriterBuilder::new().has_headers(false).from_writer(out);
    let header = COLUMNS.map(String::from).into_iter().chain(field_columns(recording.outline()));
    writer.write_record(header).map_err(into_io)?;
    for_each_row(recording, &mut |mut row, values| {
        let optional = [&mut row.object_kind, &mut row.site, &mut row.fields, &mut row.policy];
        for text in optional.into_iter().flatten().chain([&mut row.name]) {
            // A spreadsheet would run these as formulas.
            if text.starts_with(['\t', '\r']) || text.trim_start().starts_with(['=', '+', '-', '@'])
            {
                text.to_mut().insert(0, '\'');
            }
        }
        writer.serialize((row, values)).map_err(into_io)
    })?;
    Ok(writer.flush()?)
}

/// The first columns are enough to tell.
pub(super) fn is_csv(start: &[u8]) -> bool {
    start.starts_with(COLUMNS[..11].join(",").as_bytes())
}

#[derive(Serialize)]
struct RowWithValues<'a> {
    #[serde(flatten)]
    row: ExportRow<'a>,
    #[serde(flatten)]
    values: BTreeMap<&'a String, &'a Option<f64>>,
}

pub(super) fn write_json_lines(
    recording: &mut dyn RowReader,
    mut out: impl Write,
) -> Result<(), ExportError> {
    let outline = recording.outline();
    let about = serde_json::json!({
        "kind": "recording",
        "format": 1,
        "state": outline.state,
        "origin": outline.info.origin,
        "duration_s": seconds(outline.duration),
        "interval_s": seconds(outline.info.interval.get()),
        "details": shared_details::without_secrets(&outline.info.details),
    });
    writeln!(out, "{about}")?;
    let columns = field_columns(outline);
    for_each_row(recording, &mut |row, values| {
        let values = columns.iter().zip(values).collect();
        serde_json::to_writer(&mut out, &RowWithValues { row, values })?;
        writeln!(out)
    })?;
    Ok(out.flush()?)
}

pub(super) fn is_json_lines(start: &[u8]) -> bool {
    let first_line = start.split(|byte| *byte == b'\n').next().unwrap_or_default();
    serde_json::from_slice::<serde_json::Value>(first_line)
        .is_ok_and(|line| line["kind"] == "recording")
}
