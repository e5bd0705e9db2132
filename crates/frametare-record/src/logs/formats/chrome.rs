//! Chrome's trace, as `--trace-startup` writes it and as DevTools and Electron save it. Each page is a stream.
//!
//! None of its events is a documented interface. The file is read once, and the few that matter are kept.

mod json;
mod page;
mod scripts;
mod spans;
mod trace;

use std::{cmp::Reverse, collections::HashSet, sync::Arc, time::Duration};

use frametare_core::{
    Event, Frame, IdleEvidence, ScanError, StackSample, Stall, Stream, Timing,
    frame_field::{DROPPED_COUNT, EVENT_WAIT, LAYOUT_TIME, SCRIPT_TIME},
    log_details,
};

use self::{page::Page, spans::Micros, trace::Trace};
use crate::logs::{
    error::ImportError,
    format::{Format, Kind, OpenLog},
    run_details,
    streams::Emit,
    text::{MAX_BYTES, TextFile},
    time_axis::LONGEST_TIME,
};

pub(super) const FORMAT: Format = Format {
    names_programs: true,
    max_bytes: MAX_BYTES,
    ..Format::new("Chrome", Kind::Text { is_start, open })
};

/// Only so many frames, the longest, get stacks.
const MAX_FRAMES_WITH_STACKS: usize = 5000;
const MIN_US_WITH_STACKS: Micros = 16_000;
const NO_FRAMES: &str = "it has no frames of a page; record while the page is in front, \
    with the categories devtools.timeline and disabled-by-default-devtools.timeline.frame";

/// DevTools puts its metadata first, and that may be long.
fn is_start(start: &str) -> bool {
    let signs = String::from_iter(start.chars().filter(|sign| !sign.is_whitespace()).take(16));
    (signs.starts_with("{\"") && start.contains("\"traceEvents\""))
        || (signs.starts_with("[{") && start.contains("\"ph\""))
        || (signs.starts_with("{\"metadata\"") && start.contains("\"DevTools\""))
}

fn open(mut file: TextFile, only_program: Option<&str>) -> Result<OpenLog, ImportError> {
    let mut trace = Trace::default();
    json::for_each_event(file.reader()?, |event| trace.take(event))?;
    let mut pages = trace.take_pages();
    let addresses = Vec::from_iter(pages.iter().take(30).map(|page| page.address.clone()));
    pages.retain(|page| {
        only_program.is_none_or(|wanted| log_details::is_named(&page.address, wanted))
    });
    pages.sort_by_key(|page| Reverse(page.present_count()));
    // A tab is blank before it loads its page, and a test may draw in one that stays so.
    let mut is_first = true;
    pages.retain(|page| std::mem::take(&mut is_first) || page.address != "about:blank");
    let Some(main) = pages.first() else {
        return Err(match only_program.filter(|_| !addresses.is_empty()) {
            Some(wanted) => ImportError::NoSuchProcess { wanted: wanted.into(), found: addresses },
            None => ImportError::BadTrace(NO_FRAMES.into()),
        });
    };
    let mut details = run_details::from_pairs("Chrome trace", []);
    details.push((log_details::PROGRAM.into(), main.address.clone()));
    Ok(OpenLog::new(details, move |emit| read(&trace, &pages, emit)))
}

fn read(trace: &Trace, pages: &[Page], emit: &mut Emit) -> Result<Duration, ScanError> {
    let time_of = |at: Micros| length_of(at - trace.times.start);
    let fields = [SCRIPT_TIME, LAYOUT_TIME, EVENT_WAIT, DROPPED_COUNT].map(Arc::new);
    let (mut names, mut pids, mut long_frames) = (HashSet::new(), HashSet::new(), Vec::new());
    for page in pages {
        let numbered = (2..).map(|number| format!("{} {number}", page.address));
        let name = [page.address.clone()]
            .into_iter()
            .chain(numbered)
            .find(|name| names.insert(name.clone()));
        let stream = Stream::new(name.unwrap_or_default(), Timing::BetweenPresentsLessRests);
        let stream = Arc::new(Stream {
            pid: Some(page.pid),
            idle_evidence: IdleEvidence::Observed,
            ..stream
        });
        emit(Event::Stream(stream.clone()))?;

        let thread = trace.scripts.main_thread(page.pid);
        for frame in page.frames() {
            let work_us =
                |spans: &spans::Spans| frame.times.as_ref().map(|times| spans.length_in(times));
            let times_us =
                [work_us(&thread.in_scripts), work_us(&thread.in_layout), frame.waited_us];
            let values = times_us
                .map(|us| Some(us? as f64 / 1e3))
                .into_iter()
                .chain([Some(frame.dropped_count as f64)]);
            let values = fields
                .iter()
                .zip(values)
                .filter_map(|(field, value)| Some((field.clone(), value?)));
            let time = frame.times.as_ref().map(|times| length_of(times.end - times.start));
            emit(Event::Frame(
                stream.clone(),
                Frame { at: time_of(frame.at), time, ..Frame::default() },
                values.collect(),
            ))?;
            let is_in_scripts = |times: &spans::Span| {
                times.end - times.start > MIN_US_WITH_STACKS
                    && 3 * times_us[0].unwrap_or(0) > times.end - times.start
            };
            long_frames.extend(frame.times.filter(is_in_scripts).map(|times| (page.pid, times)));
        }
        let was_replaced = pages.iter().any(|other| page.is_replaced_by(other));
        for rest in page.rests(trace.times.end, was_replaced) {
            emit(Event::Rest(stream.clone(), time_of(rest.start)..time_of(rest.end)))?;
        }
        // The pages of one process share its main thread.
        if pids.insert(page.pid) {
            for times in page.stalls(&thread.busy) {
                let (at, length) = (time_of(times.end), length_of(times.end - times.start));
                emit(Event::Stall(Stall {
                    at,
                    length,
                    cause: trace.scripts.cause_in(page.pid, &times),
                }))?;
            }
        }
    }

    long_frames.sort_by_key(|(_, times)| times.start - times.end);
    let samples = long_frames.iter().take(MAX_FRAMES_WITH_STACKS).filter_map(|(pid, times)| {
        trace.scripts.stack_in(*pid, times).map(move |(weight_us, stack)| StackSample {
            at: time_of(times.end),
            weight: length_of(weight_us),
            overdue_since: time_of(times.start),
            pid: *pid,
            thread: *pid,
            stack,
            ..StackSample::default()
        })
    });
    let mut samples = Vec::from_iter(samples);
    samples.sort_by_key(|sample| sample.at);
    samples.into_iter().try_for_each(|sample| emit(Event::Stack(sample.into())))?;
    Ok(time_of(trace.times.end))
}

fn length_of(us: Micros) -> Duration {
    Duration::from_micros(us.max(0) as u64).min(LONGEST_TIME)
}
