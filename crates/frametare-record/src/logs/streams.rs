//! Turns the frames of any log into events: each on the time axis, and with the frames generated before it.

use std::{cmp::Reverse, sync::Arc, time::Duration};

use frametare_core::{
    Event, Frame, FrameField, MAX_STREAMS, ScanError, Stream, Timing,
    frame_field::{DISPLAYED_TIME, GENERATED_COUNT, GENERATED_DISPLAYED_TIMES},
    log_details,
};

use crate::logs::{
    error::ImportError,
    time_axis::{ClockReading, TimeAxis, Track},
};

/// Only the streams with most frames get a warning about their clock.
const STREAMS_TO_WARN_OF: usize = 3;

/// A clock and a frame time differ by less where no time is missing between two rows.
const JOIN_TOLERANCE: Duration = Duration::from_millis(1);

/// Takes a log's events. An error ends the reading.
pub(crate) type Emit<'a> = dyn FnMut(Event) -> Result<(), ScanError> + 'a;

type Values = Vec<(Arc<FrameField>, f64)>;

/// One row of a log.
#[derive(Default)]
pub(crate) struct LogFrame {
    pub time: Duration,
    /// When it ended, by the log's clock.
    pub end: Option<ClockReading>,
    pub displayed: Option<bool>,
    /// Its time on screen.
    pub displayed_ms: Option<f64>,
    /// Whether frame generation made it. `None` if the log does not say.
    pub is_generated: Option<bool>,
    pub values: Values,
}

pub(crate) struct Streams {
    axis: TimeAxis,
    streams: Vec<LogStream>,
    fields: Fields,
    /// How many rows were taken for generated frames because they took no time.
    instant_rows: u64,
}

struct Fields {
    displayed_time: Arc<FrameField>,
    generated_count: Arc<FrameField>,
    generated_times: Vec<Arc<FrameField>>,
}

struct LogStream {
    stream: Arc<Stream>,
    program: String,
    track: Track,
    frame_count: u64,
    generated: Generated,
    /// Once a stream has generated frames, its latest frame waits here for any that end the log.
    held: Option<(Frame, Values, Generated)>,
    has_generated: bool,
}

/// The generated frames that go with one of the app's.
#[derive(Default)]
struct Generated {
    count: u32,
    displayed_ms: Vec<f64>,
}

impl Streams {
    pub fn new() -> Self {
        let fields = Fields {
            displayed_time: DISPLAYED_TIME.into(),
            generated_count: GENERATED_COUNT.into(),
            generated_times: GENERATED_DISPLAYED_TIMES.into_iter().map(Arc::new).collect(),
        };
        Self { axis: TimeAxis::default(), streams: Vec::new(), fields, instant_rows: 0 }
    }

    /// For a log of one unnamed window, whose stream has the index 0.
    pub fn single(timing: Timing, emit: &mut Emit) -> Result<Self, ScanError> {
        let mut streams = Self::new();
        streams.add(Stream::new("frames", timing), "", emit)?;
        Ok(streams)
    }

    /// Declares a stream of a program, whose name may be empty. Returns the stream's index.
    pub fn add(
        &mut self,
        stream: Stream,
        program: &str,
        emit: &mut Emit,
    ) -> Result<usize, ScanError> {
        // The pipeline drops the frames of all further streams, so those can share one place.
        if self.streams.len() > MAX_STREAMS {
            return Ok(MAX_STREAMS);
        }
        let stream = Arc::new(stream);
        emit(Event::Stream(stream.clone()))?;
        self.streams.push(LogStream {
            stream,
            program: program.into(),
            track: Track::default(),
            frame_count: 0,
            generated: Generated::default(),
            held: None,
            has_generated: false,
        });
        Ok(self.streams.len() - 1)
    }

    pub fn has_frames(&self) -> bool {
        self.streams.iter().any(|stream| stream.frame_count > 0)
    }

    /// The time of the latest frame.
    pub fn duration(&self) -> Duration {
        self.axis.duration
    }

    /// Has a row's frame begin at the stream's last, where the log has a clock.
    pub fn join(&self, index: usize, row: &mut LogFrame) {
        let since_last =
            row.end.and_then(|end| self.axis.time_since_last(&self.streams[index].track, end));
        if let Some(time) = since_last
            .filter(|time| *time > row.time + JOIN_TOLERANCE && row.is_generated != Some(true))
        {
            row.time = time;
        }
    }

    /// Returns when the frame ended, unless it is a generated one.
    #[inline]
    pub fn push(
        &mut self,
        index: usize,
        row: LogFrame,
        emit: &mut Emit,
    ) -> Result<Option<Duration>, ScanError> {
        let stream = &mut self.streams[index];
        if row.is_generated.unwrap_or(row.time.is_zero()) {
            self.instant_rows += u64::from(row.is_generated.is_none());
            stream.has_generated = true;
            stream.generated.add(1, row.displayed_ms);
            return Ok(None);
        }
        let at = self.axis.place(&mut stream.track, row.time, row.end);
        let frame =
            Frame { at, time: Some(row.time), displayed: row.displayed, ..Frame::default() };
        let mut values = row.values;
        if let Some(ms) = row.displayed_ms {
            values.push((self.fields.displayed_time.clone(), ms));
        }
        stream.frame_count += 1;
        if stream.has_generated {
            stream.release(&self.fields, emit)?;
            stream.held = Some((frame, values, std::mem::take(&mut stream.generated)));
        } else {
            if row.is_generated.is_some() {
                values.push((self.fields.generated_count.clone(), 0.0));
            }
            emit(Event::Frame(stream.stream.clone(), frame, values))?;
        }
        Ok(Some(at))
    }

    /// Delivers the frames that are still held.
    pub fn flush(&mut self, emit: &mut Emit) -> Result<(), ScanError> {
        for stream in &mut self.streams {
            if let Some((.., generated)) = &mut stream.held {
                generated.add(stream.generated.count, stream.generated.displayed_ms.drain(..));
            }
            stream.release(&self.fields, emit)?;
        }
        Ok(())
    }

    /// Ends a log, with what there is to say about it. Returns its duration, or fails if it has no frames.
    pub fn finish(
        mut self,
        clock_column: Option<&str>,
        emit: &mut Emit,
    ) -> Result<Duration, ScanError> {
        if !self.has_frames() {
            return Err(ImportError::NoFrames.into());
        }
        self.flush(emit)?;
        self.streams.sort_by_key(|stream| Reverse(stream.frame_count));
        let duration = self.axis.duration;
        self.warnings().try_for_each(|text| emit(Event::warning(duration, text)))?;
        let mut detail = |name: &str, value: &str| emit(Event::Detail(name.into(), value.into()));
        let main = &self.streams[0];
        if let Some((column, offset_s)) = clock_column.zip(self.axis.offset_s()) {
            let is_of_start = main.stream.timing == Timing::BetweenFrameStarts;
            detail(log_details::CLOCK, column)?;
            detail(log_details::CLOCK_OFFSET_S, &offset_s.to_string())?;
            detail(log_details::CLOCK_MARKS, if is_of_start { "start" } else { "end" })?;
        }
        if !main.program.is_empty() {
            detail(log_details::PROGRAM, &main.program)?;
        }
        Ok(duration)
    }

    fn warnings(&self) -> impl Iterator<Item = String> {
        let busiest = self.streams.iter().take(STREAMS_TO_WARN_OF);
        let restarts = (self.axis.restarts > 0).then(|| {
            "the log's clock goes back, as where logs were joined; the later rows follow on from the earlier".into()
        });
        let instant = (self.instant_rows > 0).then(|| {
            format!(
                "rows with a frame time of 0 were counted as generated frames: {}",
                self.instant_rows
            )
        });
        busiest
            .filter_map(|busy| busy.track.mismatch(&busy.stream.name))
            .chain(restarts)
            .chain(instant)
    }
}

impl LogStream {
    fn release(&mut self, fields: &Fields, emit: &mut Emit) -> Result<(), ScanError> {
        let Some((frame, mut values, generated)) = self.held.take() else { return Ok(()) };
        values.push((fields.generated_count.clone(), generated.count.into()));
        values.extend(fields.generated_times.iter().cloned().zip(generated.displayed_ms));
        emit(Event::Frame(self.stream.clone(), frame, values))
    }
}

impl Generated {
    fn add(&mut self, count: u32, displayed_ms: impl IntoIterator<Item = f64>) {
        self.count = self.count.saturating_add(count);
        self.displayed_ms.extend(displayed_ms);
        self.displayed_ms.truncate(GENERATED_DISPLAYED_TIMES.len());
    }
}

/// Whether a `FrameType` is that of a frame which the app did not draw. `None` if it does not say.
pub(crate) fn is_generated(frame_type: &str) -> Option<bool> {
    let is = |name: &&str| frame_type.eq_ignore_ascii_case(name);
    (!["", "NA", "Unknown", "Unspecified", "NotSet"].iter().any(is)).then(|| !is(&"Application"))
}
