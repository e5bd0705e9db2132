//! The log of Apple's Metal performance HUD. A line has about a second of one process's frames.

mod layout;
mod line;

use std::{collections::HashMap, sync::Arc, time::Duration};

use frametare_core::{
    Event, Loss, ScanError, Stream, Timing,
    catalogue::{PROCESS_GPU_MEMORY, PROCESS_MEMORY},
    frame_field::GPU_TIME,
    log_details,
};

use self::{
    layout::{LayoutVotes, frames_missing, length_s, time_between_s},
    line::{HudLine, Parsed},
};
use crate::logs::{
    error::ImportError,
    format::{Format, Kind, OpenLog},
    run_details,
    sensors::{MIB, SensorValues},
    streams::{Emit, LogFrame, Streams},
    text::TextFile,
    time_axis::{ClockReading, LONGEST_TIME},
};

pub(super) const FORMAT: Format =
    Format { names_programs: true, ..Format::new("Metal's HUD", Kind::Text { is_start, open }) };
const MAX_PROCESSES: usize = 64;
/// A line may be written this much later than its frames.
const MIN_HOLE_S: f64 = 0.5;

fn is_start(start: &str) -> bool {
    start.lines().any(|text| !matches!(line::parse(text), Parsed::Other))
}

/// What has to be known of the whole log before its first frame can be read.
struct Prescan {
    /// How many numbers a frame has.
    width: usize,
    /// The process with most frames, whose memory is kept.
    main: Option<u32>,
    has_gpu_memory: bool,
}

fn open(mut file: TextFile, only_program: Option<&str>) -> Result<OpenLog, ImportError> {
    let only_program = only_program.map(String::from);
    let prescan = prescan(&mut file, only_program.as_deref())?;
    Ok(OpenLog::new(run_details::from_pairs("Metal HUD", []), move |emit| {
        let mut reader = FrameReader {
            prescan: &prescan,
            streams: Streams::new(),
            processes: HashMap::new(),
            first: None,
        };
        let cut_line = for_each_line(&mut file, |number, earlier, line| {
            match is_wanted(line, only_program.as_deref()) {
                true => reader.push(number, earlier, line, emit),
                false => Ok(()),
            }
        })?;
        let cut = cut_line
            .map(|number| format!("the last line ({number}) is cut short, and was skipped"));
        cut.into_iter().try_for_each(|text| emit(Event::warning(Duration::ZERO, text)))?;
        reader.streams.finish(None, emit)
    }))
}

fn is_wanted(line: &HudLine, only_program: Option<&str>) -> bool {
    only_program.is_none_or(|wanted| log_details::is_named(&line.program, wanted))
}

fn prescan(file: &mut TextFile, only_program: Option<&str>) -> Result<Prescan, ImportError> {
    let (mut votes, mut has_gpu_memory) = (LayoutVotes::default(), false);
    let (mut counts, mut others) = (HashMap::<_, usize>::new(), Vec::new());
    for_each_line(file, |_, earlier, line| {
        earlier.inspect(|earlier| votes.push(earlier, line));
        has_gpu_memory |= line.has_fraction;
        if is_wanted(line, only_program) {
            *counts.entry(line.pid).or_default() += line.times_ms.len();
        } else if earlier.is_none() {
            others.push(line.program.clone());
        }
        Ok::<_, ImportError>(())
    })?;
    let width = votes.width().map_err(|reason| ImportError::BadMetalLog(reason.into()))?;
    let Some((main, _)) = counts.into_iter().max_by_key(|(pid, count)| (*count, *pid)) else {
        return Err(ImportError::NoSuchProcess {
            wanted: only_program.unwrap_or_default().into(),
            found: others,
        });
    };
    Ok(Prescan { width, main, has_gpu_memory })
}

/// Gives `visit` each line of frames with its number, and with its process's line before it.
/// Returns the number of the last line if that is cut short.
fn for_each_line<E: From<ImportError>>(
    file: &mut TextFile,
    mut visit: impl FnMut(u64, Option<&HudLine>, &HudLine) -> Result<(), E>,
) -> Result<Option<u64>, E> {
    let refusal = |text: String| Err(ImportError::BadMetalLog(text).into());
    let mut lines = file.lines().map_err(ImportError::Io)?;
    let mut latest = HashMap::<Option<u32>, HudLine>::new();
    while let Some(text) = lines.next()? {
        let (parsed, number) = (line::parse(text.text), lines.number());
        let line = match parsed {
            Parsed::Other => continue,
            Parsed::Private => return refusal(
                "the system's log has hidden its numbers; save the app's standard error instead"
                    .into(),
            ),
            Parsed::Frames(line) if line.times_ms.len().is_multiple_of(2) => line,
            _ if lines.is_at_end()? => return Ok(Some(number)),
            Parsed::Broken(text) if !text.is_empty() => {
                return refusal(format!(
                    "line {number} has {text:?} where a number should be; correct or remove that line"
                ));
            }
            _ => return refusal(format!("line {number} is cut short; remove that line")),
        };
        let earlier = latest.get(&line.pid);
        if earlier.is_none() && latest.len() == MAX_PROCESSES {
            return refusal(format!(
                "it has over {MAX_PROCESSES} processes; keep the lines of one"
            ));
        }
        // A console can show each line twice: from standard error, and from the system's log.
        if earlier.is_none_or(|earlier| {
            (earlier.frame_number, &earlier.times_ms) != (line.frame_number, &line.times_ms)
        }) {
            visit(number, earlier, &line)?;
            latest.insert(line.pid, line);
        }
    }
    Ok(None)
}

struct FrameReader<'a> {
    prescan: &'a Prescan,
    streams: Streams,
    /// Each one's stream, and when its last frame ended.
    processes: HashMap<Option<u32>, (usize, f64)>,
    /// The log's first line.
    first: Option<HudLine>,
}

impl FrameReader<'_> {
    fn push(
        &mut self,
        number: u64,
        earlier: Option<&HudLine>,
        line: &HudLine,
        emit: &mut Emit,
    ) -> Result<(), ScanError> {
        let width = self.prescan.width;
        let words = [Some(line.program.clone()), line.pid.map(|pid| pid.to_string())];
        let name = line
            .pid
            .map_or("frames".into(), |_| Vec::from_iter(words.into_iter().flatten()).join(" "));
        let (index, mut end_s) = match self.processes.get(&line.pid) {
            Some(known) => *known,
            None => {
                let first = self.first.get_or_insert_with(|| line.clone());
                let start_s = time_between_s(first, line).unwrap_or(0.0) + length_s(first, width)
                    - length_s(line, width);
                let stream =
                    Stream { pid: line.pid, ..Stream::new(&name, Timing::BetweenPresents) };
                (self.streams.add(stream, &line.program, emit)?, start_s.max(0.0))
            }
        };
        if let Some(earlier) = earlier {
            let since = on_axis(end_s);
            let missing = frames_missing(earlier, line, width).unwrap_or(0);
            // Frames have no timestamps, so the lines' own show only a long time with no frames, as while the HUD is hidden.
            let hole_s =
                time_between_s(earlier, line).map_or(0.0, |time_s| time_s - length_s(line, width));
            if missing > 0 || hole_s > MIN_HOLE_S {
                end_s += hole_s.max(0.0);
            }
            if missing > 0 {
                let loss = Loss::in_stream(
                    on_axis(end_s),
                    missing,
                    "the frame numbers jump, so the log lacks lines",
                    &name,
                );
                emit(Event::Loss(Loss { since: Some(since), ..loss }))?;
            }
        }
        let gpu_time = Arc::new(GPU_TIME);
        let mut sensors = self.memory_in(line);
        // The HUD writes 0 for what it did not measure.
        for numbers in line.times_ms.chunks_exact(width).filter(|numbers| numbers[0] > 0.0) {
            end_s += numbers[0] / 1e3;
            let gpu_ms = Some(numbers[1]).filter(|ms| width == 2 && *ms > 0.0);
            let frame = LogFrame {
                time: Duration::from_nanos((numbers[0] * 1e6).round() as u64).min(LONGEST_TIME),
                end: Some(ClockReading { time_s: end_s, precision_s: 0.0 }),
                values: Vec::from_iter(gpu_ms.map(|ms| (gpu_time.clone(), ms))),
                sensors: std::mem::take(&mut sensors),
                line: Some(number),
                ..LogFrame::default()
            };
            self.streams.push(index, frame, emit)?;
        }
        self.processes.insert(line.pid, (index, end_s));
        Ok(())
    }

    /// What the leading numbers of the wider layout are is not known.
    fn memory_in(&self, line: &HudLine) -> SensorValues {
        let Prescan { width, main, has_gpu_memory } = *self.prescan;
        let metrics = [has_gpu_memory.then_some(PROCESS_GPU_MEMORY), Some(PROCESS_MEMORY)];
        let sizes =
            metrics.into_iter().zip(line.sizes_mb).filter(|_| width == 2 && line.pid == main);
        // A line comes only about once a second, so a slot may have none.
        sizes
            .filter_map(|(metric, size_mb)| Some((metric?.sparse().into(), size_mb * MIB)))
            .collect()
    }
}

fn on_axis(time_s: f64) -> Duration {
    Duration::from_secs_f64(time_s.min(LONGEST_TIME.as_secs_f64()))
}
