//! Turns the frames of any log into events: each on the time axis, and with the frames generated before it.

use std::{cmp::Reverse, sync::Arc, time::Duration};

use frametare_core::{
    Event, Frame, FrameField, HitchCandidates, MAX_STREAMS, ScanError, Stream, Timing,
    frame_field::{
        DISPLAYED_TIME, GENERATED_COUNT, GENERATED_DISPLAYED_TIMES, LOG_LINE, LOG_TIME_S,
    },
    log_details,
};

use crate::logs::{
    error::ImportError,
    sensors::{self, SensorValues},
    time_axis::{ClockReading, TimeAxis, Track},
};

/// Only the streams with most frames get a warning about their clock.
const STREAMS_TO_WARN_OF: usize = 3;

/// A clock and a frame time differ by less where no time is missing between two rows.
const JOIN_TOLERANCE: Duration = Duration::from_millis(1);

/// A stale time on screen may be in so many of a stream's first rows.
const STALE_DISPLAY_ROWS: u64 = 4;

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
    pub sensors: SensorValues,
    /// The number of its line, and the timestamp there in seconds.
    pub line: Option<u64>,
    pub log_time_s: Option<f64>,
}

pub(crate) struct Streams {
    axis: TimeAxis,
    streams: Vec<LogStream>,
    fields: Fields,
    /// How many rows were taken for generated frames because they took no time.
    instant_rows: u64,
    /// How many frames began long before the log, and the time of the first.
    stale_rows: Option<(u64, Duration)>,
}

struct Fields {
    displayed_time: Arc<FrameField>,
    generated_count: Arc<FrameField>,
    generated_times: Vec<Arc<FrameField>>,
    place: [Arc<FrameField>; 2],
}

struct LogStream {
    stream: Arc<Stream>,
    program: String,
    track: Track,
    frame_count: u64,
    hitch_candidates: HitchCandidates,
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
            place: [LOG_LINE, LOG_TIME_S].map(Arc::new),
        };
        Self {
            axis: TimeAxis::default(),
            streams: Vec::new(),
            fields,
            instant_rows: 0,
            stale_rows: None,
        }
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
            hitch_candidates: HitchCandidates::default(),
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
        mut row: LogFrame,
        emit: &mut Emit,
    ) -> Result<Option<Duration>, ScanError> {
        let sensors = std::mem::take(&mut row.sensors);
        let at = self.push_frame(index, row, emit)?;
        sensors.into_iter().try_for_each(|(metric, value)| {
            emit(sensors::sample(metric, self.axis.duration, value))
        })?;
        Ok(at)
    }

    #[inline]
    fn push_frame(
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
        let is_first_present =
            stream.frame_count == 0 && stream.stream.timing == Timing::BetweenPresents;
        let is_stale = self.axis.is_from_before_the_log(row.time, row.end, is_first_present);
        let at = self.axis.place(
            &mut stream.track,
            if is_stale { Duration::ZERO } else { row.time },
            row.end,
        );
        let time = Some(row.time).filter(|_| !is_stale);
        let frame = Frame { at, time, displayed: row.displayed, ..Frame::default() };
        let mut values = row.values;
        // The first change on screen is measured from as long ago as a stale present.
        let stale_ms = self
            .stale_rows
            .filter(|_| stream.frame_count < STALE_DISPLAY_ROWS)
            .map(|(_, time)| time.as_secs_f64() * 1e3);
        let displayed_ms =
            row.displayed_ms.filter(|ms| stale_ms.is_none_or(|stale_ms| *ms < stale_ms / 2.0));
        values.extend(displayed_ms.map(|ms| (self.fields.displayed_time.clone(), ms)));
        // In a burst of presents, the time on screen is what makes a hitch.
        let seen_time = displayed_ms.and_then(|ms| Duration::try_from_secs_f64(ms / 1e3).ok());
        if is_stale {
            self.stale_rows.get_or_insert((0, row.time)).0 += 1;
            values.clear();
        } else if stream.hitch_candidates.may_be_hitch(row.time, seen_time) {
            // A unit of milliseconds leaves noise in the last digits.
            let place = [
                row.line.map(|line| line as f64),
                row.log_time_s.map(|time_s| (time_s * 1e9).round() / 1e9),
            ];
            values.extend(
                self.fields
                    .place
                    .iter()
                    .zip(place)
                    .filter_map(|(field, value)| Some((field.clone(), value?))),
            );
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
        if let Some(column) = clock_column {
            detail(log_details::CLOCK, column)?;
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
        let stale = self.stale_rows.map(|(count, time)| {
            format!(
                "a first frame of {:.1} s, in a log of {:.1} s, began before the log did and has no frame time. Such rows: {count}",
                time.as_secs_f64(),
                self.axis.duration.as_secs_f64()
            )
        });
        busiest
            .filter_map(|busy| busy.track.mismatch(&busy.stream.name))
            .chain(restarts)
            .chain(instant)
            .chain(stale)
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
