//! Follows each window's ring of frames, so that each frame is taken once and a loss is seen.

use std::{collections::HashSet, sync::Arc, time::Duration};

use frametare_core::{
    Breakdown, Event, Frame, Loss, RecordKinds, Timing,
    frame_field::{POLL_DELAY, VSYNC_INTERVAL},
    stats::millis,
};

use super::{
    dump_times::{DumpTimes, WAITING_STAGES},
    parse::{FrameRow, RowKind, Window},
    stream::{DeviceClock, StreamWriter, is_nearly, names_for},
};

/// The size of Android's own ring. Some vendors keep fewer rows.
pub const USUAL_ROWS: usize = 120;
/// A dump reads a window's count and its rows a moment apart, so they can differ by this much.
const COUNT_SLACK: u64 = 3;
const MAX_WINDOWS: usize = 64;
const MAX_DEADLINES: usize = 16;

/// What has been taken of one window.
pub struct WindowRing {
    pub pid: u32,
    /// The device's name for it, with the address of its view root.
    name: String,
    pub writer: StreamWriter,
    /// The display's period, by its latest row.
    pub refresh: Option<Duration>,
    /// Its valid rows at the last poll.
    seen: HashSet<(i64, i64)>,
    oldest_ns: Option<i64>,
    latest_ns: Option<i64>,
    /// The vsync of the last frame that was taken.
    last_vsync_ns: Option<i64>,
    has_warned_of_completion: bool,
    total_frames: Option<u64>,
    most_rows: usize,
    has_wrapped: bool,
    /// How many frames have had each deadline.
    deadlines: Vec<(Duration, u64)>,
}

impl WindowRing {
    fn new(window: &Window) -> Self {
        Self {
            pid: window.pid,
            name: window.name.into(),
            writer: StreamWriter::new(String::new(), Timing::FromIntendedVsync),
            refresh: None,
            seen: HashSet::new(),
            oldest_ns: None,
            latest_ns: None,
            last_vsync_ns: None,
            has_warned_of_completion: false,
            total_frames: None,
            most_rows: 0,
            has_wrapped: false,
            deadlines: Vec::new(),
        }
    }

    pub fn belongs_to(&self, window: &Window) -> bool {
        self.pid == window.pid && self.name == window.name
    }

    /// How many rows the ring holds. `None` until it has been seen full.
    pub fn capacity(&self) -> Option<usize> {
        self.has_wrapped.then_some(self.most_rows)
    }

    /// `refresh` stands in where the rows have none.
    fn take(
        &mut self,
        window: &Window,
        refresh: Option<Duration>,
        clock: DeviceClock,
        dumps: &DumpTimes,
        out: &mut Vec<Event>,
    ) {
        self.check_for_loss(window, clock, out);
        self.writer.read_at = clock.now;
        if !window.rows.is_empty() {
            let key = |row: &FrameRow| {
                (row.intended_ns, if row.kind == RowKind::Complete { row.completed_ns } else { 0 })
            };
            let before = std::mem::take(&mut self.seen);
            for row in &window.rows {
                // A frame that was taken without its completion may have one by now.
                let was_taken =
                    before.contains(&key(row)) || before.contains(&(row.intended_ns, 0));
                if self.seen.insert(key(row)) && !was_taken {
                    self.refresh = row.refresh.or(refresh);
                    self.take_row(row, clock, dumps, out);
                }
            }
        }
        // A row that is flagged as no frame still shows how far we have read.
        let vsyncs = window.all_vsyncs_ns.iter().copied();
        let past = vsyncs.filter(|ns| clock.at(*ns) < Some(clock.now));
        let latest_ns = past.chain(window.rows.iter().map(|row| row.intended_ns)).max();
        self.latest_ns = latest_ns.or(self.latest_ns);
    }

    fn check_for_loss(&mut self, window: &Window, clock: DeviceClock, out: &mut Vec<Event>) {
        let vsyncs = &window.all_vsyncs_ns;
        let oldest_ns = vsyncs.iter().copied().filter(|ns| *ns > 0).min();
        let has_turned = self.oldest_ns.is_some_and(|before| Some(before) < oldest_ns);
        let has_more = window.total_frames > Some(vsyncs.len() as u64 + COUNT_SLACK);
        self.has_wrapped |=
            !vsyncs.is_empty() && (has_more || (has_turned && vsyncs.len() == self.most_rows));
        self.most_rows = self.most_rows.max(vsyncs.len());
        self.oldest_ns = oldest_ns.or(self.oldest_ns);

        let earlier_total = std::mem::replace(&mut self.total_frames, window.total_frames);
        let totals = window.total_frames.zip(earlier_total);
        let drawn = totals.and_then(|(now, before)| now.checked_sub(before));
        let overlaps = oldest_ns.is_some_and(|oldest| Some(oldest) <= self.latest_ns);
        let lost = match drawn {
            Some(drawn) if overlaps => {
                let new_rows = vsyncs.iter().filter(|ns| Some(**ns) > self.latest_ns).count();
                let missing = drawn.saturating_sub(new_rows as u64);
                Some(if missing > COUNT_SLACK { missing } else { 0 })
            }
            Some(drawn) => {
                // A frame that is under way has a row, and is not in the count yet.
                let last_valid = window.rows.last().map(|row| row.intended_ns);
                let last_index = vsyncs.iter().rposition(|ns| Some(*ns) == last_valid);
                let finished = last_index.map_or(vsyncs.len(), |index| index + 1);
                Some(drawn.saturating_sub(finished as u64))
            }
            None => {
                let is_full = vsyncs.len() >= self.capacity().unwrap_or(USUAL_ROWS);
                let starts_late = oldest_ns.is_some_and(|oldest| clock.is_after_start(oldest));
                if is_full && starts_late && !overlaps { None } else { Some(0) }
            }
        };
        self.last_vsync_ns = self.last_vsync_ns.filter(|_| lost == Some(0));
        self.writer.report_overrun(lost, clock.now, out);
    }

    fn take_row(
        &mut self,
        row: &FrameRow,
        clock: DeviceClock,
        dumps: &DumpTimes,
        out: &mut Vec<Event>,
    ) {
        let Some(at) = clock.at(row.completed_ns) else { return };
        // With no deadline it is not known whether the frame was late.
        let deadline = row.deadline.or(self.refresh);
        if let Some(usual) = deadline.and_then(|deadline| self.count_deadline(deadline)) {
            self.writer.set_budget(usual);
        }
        let since_vsync = Some(Duration::from_nanos(row.completed_ns.abs_diff(row.intended_ns)));
        let (time, requested) =
            if row.kind == RowKind::Complete { (since_vsync, None) } else { (None, since_vsync) };
        if row.kind == RowKind::NoCompletion
            && !std::mem::replace(&mut self.has_warned_of_completion, true)
        {
            let name = &self.writer.stream.name;
            let text = format!(
                "some frames of {name} have no time of completion; their vsyncs count for fps and the lows, and they are in no other figure"
            );
            out.push(Event::warning(at, text));
        }
        let interval_ns = self
            .last_vsync_ns
            .replace(row.intended_ns)
            .and_then(|last_ns| u64::try_from(row.intended_ns - last_ns).ok());
        let delays = dumps.delays_of(self.pid, row);
        let values = [
            (VSYNC_INTERVAL, interval_ns.map(Duration::from_nanos)),
            (POLL_DELAY, delays.map(|delays| delays.iter().sum())),
        ];
        let values =
            values.into_iter().filter_map(|(field, time)| Some((field.into(), millis(time?))));
        let draw = row.stages.map(|[.., layout, draw, _, _, _]| layout + draw);
        let at = self.writer.push(
            Frame { at, time, requested, draw, ..Frame::default() },
            values.collect(),
            out,
        );
        if let Some((stages, deadline)) = row.stages.zip(deadline) {
            let mut own_stages = stages;
            WAITING_STAGES
                .into_iter()
                .zip(delays.unwrap_or_default())
                .for_each(|(stage, delay)| own_stages[stage] -= delay);
            let late = Breakdown::from_stages(at, own_stages, deadline).late;
            let breakdown = Breakdown { late, ..Breakdown::from_stages(at, stages, deadline) };
            out.push(Event::Breakdown(self.writer.stream.clone(), breakdown.into()));
        }
    }

    /// Returns the deadline that most frames have had.
    fn count_deadline(&mut self, deadline: Duration) -> Option<Duration> {
        match self.deadlines.iter().position(|(known, _)| is_nearly(*known, deadline)) {
            Some(index) => self.deadlines[index].1 += 1,
            None if self.deadlines.len() < MAX_DEADLINES => self.deadlines.push((deadline, 1)),
            None => {}
        }
        self.deadlines.iter().max_by_key(|(_, count)| *count).map(|(usual, _)| *usual)
    }
}

/// The rings of an app's windows. Their streams have names that outlast a restart.
#[derive(Default)]
pub struct WindowRings {
    pub live: Vec<WindowRing>,
    /// A window that a failed dump has left out must not give its frames again when it is back.
    gone: Vec<WindowRing>,
    pub dumps: DumpTimes,
}

impl WindowRings {
    /// Sets aside the rings that are no longer there, which frees their streams' names.
    pub fn keep_only(&mut self, is_there: impl Fn(&WindowRing) -> bool) {
        self.gone.extend(self.live.extract_if(.., |ring| !is_there(ring)));
        self.gone.drain(..self.gone.len().saturating_sub(MAX_WINDOWS));
    }

    /// `refresh` stands in where the rows have none.
    pub fn take(
        &mut self,
        window: &Window,
        refresh: Option<Duration>,
        clock: DeviceClock,
        out: &mut Vec<Event>,
    ) {
        if !self.live.iter().any(|ring| ring.belongs_to(window)) && self.live.len() < MAX_WINDOWS {
            self.add(window);
        }
        match self.live.iter_mut().find(|ring| ring.belongs_to(window)) {
            Some(ring) => ring.take(window, refresh, clock, &self.dumps, out),
            None => {
                let reason = format!("the app has over {MAX_WINDOWS} windows");
                out.push(Event::Loss(Loss::new(clock.now, 1, reason, RecordKinds::FRAMES)));
            }
        }
    }

    fn add(&mut self, window: &Window) {
        let known = self.gone.extract_if(.., |ring| ring.belongs_to(window)).next();
        let old_name = known.as_ref().map(|ring| ring.writer.stream.name.clone());
        let is_free = |name: &String| self.live.iter().all(|ring| ring.writer.stream.name != *name);
        let name = old_name.into_iter().chain(names_for(window.title())).find(is_free);
        let mut ring = known.unwrap_or_else(|| WindowRing::new(window));
        Arc::make_mut(&mut ring.writer.stream).name = name.unwrap_or_default();
        self.live.push(ring);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_window_that_one_dump_leaves_out_gives_no_frame_twice() {
        let row = FrameRow {
            intended_ns: 10,
            completed_ns: 20,
            kind: RowKind::Complete,
            stages: None,
            deadline: None,
            refresh: None,
        };
        let window = Window { rows: vec![row], ..Window::default() };
        let (mut rings, mut events) = (WindowRings::default(), Vec::new());
        for _ in 0..2 {
            rings.take(&window, None, DeviceClock { zero_ns: 0, now: Duration::MAX }, &mut events);
            rings.keep_only(|_| false);
        }
        assert_eq!(events.len(), 1);
    }
}
