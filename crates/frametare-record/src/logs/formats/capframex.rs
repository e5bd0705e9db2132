//! CapFrameX's own JSON. Its runs become one stream, with a marker at the start of each.

mod json;

use std::{
    io::{self, BufReader, Read, Seek, Write},
    sync::Arc,
    time::Duration,
};

use frametare_core::{
    Event, Marker, ScanError, Stream, Timing,
    frame_field::{CPU_BUSY, CPU_WAIT, GPU_TIME, UNTIL_DISPLAYED},
    log_details,
};

use self::json::{ARRAYS, Arrays};
use crate::logs::{
    error::ImportError,
    format::{Format, Kind, OpenLog},
    run_details,
    streams::{Emit, LogFrame, Streams},
    text::TextFile,
    time_axis::{ClockReading, LONGEST_TIME},
};

pub(super) const FORMAT: Format = Format {
    names_programs: true,
    ..Format::new("CapFrameX", Kind::Text { is_start: is_json, open })
};

/// One frame's element of each array. `None` where it is unknown.
type Elements = [Option<f64>; ARRAYS.len()];

/// A title may start with a bracket too.
fn is_json(start: &str) -> bool {
    let mut signs = start.chars().filter(|sign| !sign.is_whitespace());
    matches!([signs.next(), signs.next()], [Some('{'), Some('"' | '}')] | [Some('['), Some('{')])
}

fn open(mut file: TextFile, only_program: Option<&str>) -> Result<OpenLog, ImportError> {
    let mut arrays = Arrays::read(file.reader()?)?;
    arrays.copies.iter_mut().try_for_each(Write::flush)?;
    let program = arrays.info.iter().find(|(key, _)| key.eq_ignore_ascii_case("ProcessName"));
    let program = program.map(|(_, name)| name.trim().to_owned()).unwrap_or_default();
    match only_program {
        Some(_) if program.is_empty() => Err(ImportError::NoProcessNames),
        Some(wanted) if !log_details::is_named(&program, wanted) => {
            Err(ImportError::NoSuchProcess { wanted: wanted.into(), found: vec![program] })
        }
        _ => {
            let pairs = arrays.info.iter().map(|(key, value)| (&**key, &**value));
            let details = run_details::from_pairs(FORMAT.name, pairs);
            Ok(OpenLog::new(details, move |emit| read(&mut arrays, &program, emit)))
        }
    }
}

fn read(arrays: &mut Arrays, program: &str, emit: &mut Emit) -> Result<Duration, ScanError> {
    let Arrays { copies, runs, has_values, .. } = arrays;
    let mut readers = Vec::new();
    for copy in copies {
        copy.rewind().map_err(ImportError::Io)?;
        readers.push(BufReader::new(copy.get_mut()));
    }
    let name = if program.is_empty() { "frames" } else { program };
    let mut streams = Streams::new();
    let index = streams.add(Stream::new(name, Timing::BetweenPresents), program, emit)?;
    let fields = [GPU_TIME, CPU_BUSY, CPU_WAIT, UNTIL_DISPLAYED].map(Arc::new);
    let mut untimed = 0;
    for (number, lengths) in (1..).zip(&*runs) {
        let start = streams.duration();
        if runs.len() > 1 {
            // A frame at a marker's very moment would count as the first after it.
            let at = start + Duration::from_nanos((number > 1).into());
            emit(Event::Marker(Marker { at, name: format!("run {number}") }))?;
        }
        if let Some((name, length)) =
            ARRAYS.iter().zip(lengths).find(|(_, length)| ![0, lengths[0]].contains(length))
        {
            let text = format!(
                "run {number} has {} frame times and {length} values of {name}, so it may be damaged; arrays of another length are not used",
                lengths[0]
            );
            emit(Event::warning(start, text))?;
        }
        // Each later run follows on from the one before, whatever its clock starts at.
        let mut shift_s = (runs.len() == 1).then_some(0.0);
        for frame in 0..lengths.iter().copied().max().unwrap_or(0) {
            let elements = next_elements(&mut readers, lengths, frame).map_err(ImportError::Io)?;
            let Some(mut row) = to_frame(elements, has_values, &fields, (number, frame + 1))?
            else {
                untimed += u64::from(frame < lengths[0]);
                continue;
            };
            if let Some(end) =
                row.end.as_mut().filter(|_| !row.is_generated.unwrap_or(row.time.is_zero()))
            {
                end.time_s += *shift_s.get_or_insert((start + row.time).as_secs_f64() - end.time_s);
            }
            streams.push(index, row, emit)?;
        }
    }
    if untimed > 0 {
        emit(Event::warning(
            Duration::ZERO,
            format!("frames with no frame time were skipped: {untimed}"),
        ))?;
    }
    streams.finish((runs.len() == 1).then_some(ARRAYS[1]), emit)
}

/// An array of another length than the frame times' is not known to be parallel to them, and is left out.
fn next_elements(readers: &mut [impl Read], lengths: &[u64], frame: u64) -> io::Result<Elements> {
    let mut elements = Elements::default();
    for ((reader, length), element) in readers.iter_mut().zip(lengths).zip(&mut elements) {
        if frame < *length {
            let mut bytes = [0; 8];
            reader.read_exact(&mut bytes)?;
            *element = Some(f64::from_le_bytes(bytes))
                .filter(|value| !value.is_nan() && *length == lengths[0]);
        }
    }
    Ok(elements)
}

/// `None` if the frame has no time. `place` is the run's number and the frame's.
fn to_frame(
    elements: Elements,
    has_values: &[bool; ARRAYS.len()],
    fields: &[Arc<frametare_core::FrameField>; 4],
    (run, frame): (u32, u64),
) -> Result<Option<LogFrame>, ImportError> {
    let [time_ms, clock_s, dropped, displayed_ms, until_displayed_ms, frame_type, times_ms @ ..] =
        elements;
    let [_, has_clock, has_drops, has_displayed_times, has_display_waits, ..] = *has_values;
    let Some(time_ms) = time_ms else { return Ok(None) };
    if !(0.0..=LONGEST_TIME.as_secs_f64() * 1e3).contains(&time_ms) {
        return Err(ImportError::BadCapture(format!(
            "frame {frame} of run {run} takes {time_ms:?} ms, which is not a time from zero to a year"
        )));
    }
    let positive = |value: Option<f64>| value.filter(|value| *value > 0.0);
    let by_time = until_displayed_ms.filter(|_| has_display_waits).map(|ms| ms > 0.0);
    // CapFrameX writes "not dropped" for every frame where the display was not tracked.
    let is_tracked = has_drops || has_displayed_times || has_display_waits;
    let displayed = dropped.filter(|_| is_tracked).map(|flag| flag == 0.0).or(by_time);
    let times_ms =
        times_ms.into_iter().chain([until_displayed_ms.filter(|_| displayed != Some(false))]);
    let values =
        fields.iter().zip(times_ms).filter_map(|(field, ms)| Some((field.clone(), positive(ms)?)));
    let clock_s = clock_s.filter(|time_s| has_clock && time_s.abs() < 1e10);
    Ok(Some(LogFrame {
        time: Duration::from_nanos((time_ms * 1e6).round() as u64),
        end: clock_s.map(|time_s| ClockReading { time_s, precision_s: 0.0 }),
        displayed,
        displayed_ms: positive(displayed_ms).filter(|_| displayed != Some(false)),
        is_generated: frame_type.map(|flag| flag > 0.0),
        values: values.collect(),
        log_time_s: clock_s,
        ..LogFrame::default()
    }))
}
