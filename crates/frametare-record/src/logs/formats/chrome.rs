//! Chrome's trace, as `--trace-startup` writes it and as DevTools and Electron save it. Each tab is a stream.
//!
//! None of its events is a documented interface. The file is read once, and the few that matter are kept.

mod json;
mod page;
mod scripts;
mod spans;
mod tab;
mod trace;

use std::{
    cmp::Reverse,
    collections::{BTreeMap, HashSet},
    sync::Arc,
    time::Duration,
};

use frametare_core::{
    Event, Frame, IdleEvidence, ScanError, StackSample, Stall, Stream, Timing,
    frame_field::{DROPPED_COUNT, EVENT_WAIT, LAYOUT_TIME, SCRIPT_TIME},
    log_details,
    timeline::MIN_STALL,
};

use self::{
    spans::{Micros, Span},
    tab::Tab,
    trace::Trace,
};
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
    let tabs = Tab::join(pages);
    let Some(main) = tabs.first() else {
        return Err(match only_program.filter(|_| !addresses.is_empty()) {
            Some(wanted) => ImportError::NoSuchProcess { wanted: wanted.into(), found: addresses },
            None => ImportError::BadTrace(NO_FRAMES.into()),
        });
    };
    let mut details = run_details::from_pairs("Chrome trace", []);
    details.push((log_details::PROGRAM.into(), main.address().into()));
    Ok(OpenLog::new(details, move |emit| read(&trace, &tabs, emit)))
}

fn read(trace: &Trace, tabs: &[Tab], emit: &mut Emit) -> Result<Duration, ScanError> {
    let (mut names, mut long_frames) = (HashSet::new(), Vec::new());
    for tab in tabs {
        let numbered = (2..).map(|number| format!("{} {number}", tab.address()));
        let name = [tab.address().to_owned()]
            .into_iter()
            .chain(numbered)
            .find(|name| names.insert(name.clone()));
        let stream = Stream::new(name.unwrap_or_default(), Timing::BetweenPresentsLessRests);
        let stream = Arc::new(Stream {
            pid: Some(tab.pages[0].pid),
            idle_evidence: IdleEvidence::Observed,
            ..stream
        });
        emit(Event::Stream(stream.clone()))?;
        read_frames(trace, tab, &stream, &mut long_frames, emit)?;
        for rest in tab.rests(trace.times.end) {
            emit(Event::Rest(
                stream.clone(),
                time_of(trace, rest.start)..time_of(trace, rest.end),
            ))?;
        }
    }
    stalls(trace, tabs).into_iter().try_for_each(|stall| emit(Event::Stall(stall)))?;
    stacks(trace, long_frames)
        .into_iter()
        .try_for_each(|sample| emit(Event::Stack(sample.into())))?;
    Ok(time_of(trace, trace.times.end))
}

/// A frame that scripts held up.
struct LongFrame {
    pid: u32,
    /// That of its tab's first page.
    stream_pid: u32,
    times: Span,
}

fn read_frames(
    trace: &Trace,
    tab: &Tab,
    stream: &Arc<Stream>,
    long_frames: &mut Vec<LongFrame>,
    emit: &mut Emit,
) -> Result<(), ScanError> {
    let fields = [SCRIPT_TIME, LAYOUT_TIME, EVENT_WAIT, DROPPED_COUNT].map(Arc::new);
    let mut frames = tab.pages.iter().flat_map(|page| page.frames().map(|frame| (page.pid, frame)));
    let first = frames
        .next()
        .map(|(_, frame)| Frame { at: time_of(trace, frame.times.end), ..Frame::default() });
    first
        .into_iter()
        .try_for_each(|frame| emit(Event::Frame(stream.clone(), frame, Vec::new())))?;
    for (pid, frame) in frames {
        let (thread, time_us) =
            (trace.scripts.main_thread(pid), frame.times.end - frame.times.start);
        let [script_us, layout_us] =
            [&thread.in_scripts, &thread.in_layout].map(|spans| spans.length_in(&frame.times));
        let values =
            [Some(script_us), Some(layout_us), frame.waited_us].map(|us| Some(us? as f64 / 1e3));
        let values = values.into_iter().chain([Some(frame.dropped_count as f64)]);
        let values =
            fields.iter().zip(values).filter_map(|(field, value)| Some((field.clone(), value?)));
        let timed = Frame {
            at: time_of(trace, frame.times.end),
            time: Some(length_of(time_us)),
            ..Frame::default()
        };
        emit(Event::Frame(stream.clone(), timed, values.collect()))?;
        if time_us > MIN_US_WITH_STACKS && 3 * script_us > time_us {
            long_frames.push(LongFrame { pid, stream_pid: tab.pages[0].pid, times: frame.times });
        }
    }
    Ok(())
}

/// The long work that is no hitch: it drew nothing, the compositor went on without it, or every frame has it.
fn stalls(trace: &Trace, tabs: &[Tab]) -> Vec<Stall> {
    // The pages of one process share its main thread.
    let mut processes = BTreeMap::<u32, (Micros, Vec<_>)>::new();
    for tab in tabs {
        for page in &tab.pages {
            let (shown_from, pages) =
                processes.entry(page.pid).or_insert((Micros::MAX, Vec::new()));
            *shown_from = tab.pages[0].first_present().end.min(*shown_from);
            pages.push(page);
        }
    }
    let mut stalls = Vec::new();
    for (pid, (shown_from, pages)) in processes {
        let long = trace.scripts.main_thread(pid).busy.iter().filter(|work| {
            work.start > shown_from && length_of(work.end - work.start) >= MIN_STALL
        });
        stalls.extend(long.filter(|work| !pages.iter().any(|page| page.shows(work))).map(|work| {
            Stall {
                at: time_of(trace, work.end),
                length: length_of(work.end - work.start),
                cause: trace.scripts.cause_in(pid, &work),
            }
        }));
    }
    stalls.sort_by_key(|stall| stall.at);
    stalls
}

fn stacks(trace: &Trace, mut long_frames: Vec<LongFrame>) -> Vec<StackSample> {
    long_frames.sort_by_key(|frame| frame.times.start - frame.times.end);
    let samples = long_frames.iter().take(MAX_FRAMES_WITH_STACKS).filter_map(|frame| {
        let (weight_us, stack) = trace.scripts.stack_in(frame.pid, &frame.times)?;
        Some(StackSample {
            at: time_of(trace, frame.times.end),
            weight: length_of(weight_us),
            overdue_since: time_of(trace, frame.times.start),
            pid: frame.stream_pid,
            thread: frame.pid,
            stack,
            ..StackSample::default()
        })
    });
    let mut samples = Vec::from_iter(samples);
    samples.sort_by_key(|sample| sample.at);
    samples
}

fn time_of(trace: &Trace, at: Micros) -> Duration {
    length_of(at - trace.times.start)
}

fn length_of(us: Micros) -> Duration {
    Duration::from_micros(us.max(0) as u64).min(LONGEST_TIME)
}
