//! Follows the device's short rings of frames, so that each frame is taken once and a loss is seen.
//!
//! Times here are the device's, in nanoseconds. A [`Timeline`] turns them into a recording's.

use std::{collections::HashSet, sync::Arc, time::Duration};

use frametare_core::{Breakdown, Event, Frame, LossFacts, RecordKinds, Stream, Timing};

use crate::parse::{Latency, Row, Window};

const WINDOW_RING: usize = 120;
/// A layer's ring has 127 frames and is padded with zeros. Newer builds keep the display's last 64, unpadded.
const SHORTEST_LAYER_RING: u32 = 64;
/// A fence that is still pending with this many frames after it never will signal.
const MAX_BEHIND_PENDING: usize = 8;

#[derive(Clone, Copy)]
pub struct Timeline {
    /// The device's time at the recording's zero.
    pub zero_ns: i128,
    /// Nothing is later than this.
    pub now: Duration,
}

impl Timeline {
    /// `None` for what was before the recording.
    fn at(self, device_ns: i64) -> Option<Duration> {
        let ns = u64::try_from(i128::from(device_ns) - self.zero_ns).ok()?;
        Some(Duration::from_nanos(ns).min(self.now))
    }
}

/// What has been taken of one window or layer.
pub struct Ring {
    pub stream: Arc<Stream>,
    /// Whether it has given a frame.
    pub has_frames: bool,
    last_at: Duration,
    /// A window's valid rows at the last poll.
    seen: HashSet<(i64, i64)>,
    /// A window's latest vsync, or a layer's latest present.
    latest_ns: Option<i64>,
    total_frames: Option<u64>,
    polled_at: Option<Duration>,
}

impl Ring {
    pub fn new(name: String, timing: Timing) -> Self {
        let stream = Stream { name, timing, budget: None }.into();
        Self {
            stream,
            has_frames: false,
            last_at: Duration::ZERO,
            seen: HashSet::new(),
            latest_ns: None,
            total_frames: None,
            polled_at: None,
        }
    }

    /// `refresh` stands in where the rows have none.
    pub fn take_window(
        &mut self,
        window: &Window,
        refresh: Option<Duration>,
        timeline: Timeline,
        out: &mut Vec<Event>,
    ) {
        let (vsyncs, earlier_total) =
            (&window.all_vsyncs_ns, std::mem::replace(&mut self.total_frames, window.total_frames));
        let oldest = vsyncs.iter().copied().filter(|ns| *ns > 0).min();
        if vsyncs.len() >= WINDOW_RING
            && oldest.is_some_and(|oldest| self.is_after_gap(oldest, timeline))
        {
            let drawn = window
                .total_frames
                .zip(earlier_total)
                .and_then(|(now, before)| now.checked_sub(before));
            // A frame that is under way has a row, and is not in the count yet.
            let last_valid = window.rows.last().map(|row| row.intended_ns);
            let finished = vsyncs
                .iter()
                .rposition(|ns| Some(*ns) == last_valid)
                .map_or(vsyncs.len(), |index| index + 1);
            self.report_overrun(
                drawn.and_then(|drawn| drawn.checked_sub(finished as u64)),
                timeline,
                out,
            );
        }
        if window.rows.is_empty() {
            return;
        }
        let key = |row: &Row| (row.intended_ns, row.completed_ns);
        let before = std::mem::take(&mut self.seen);
        for row in &window.rows {
            if self.seen.insert(key(row)) && !before.contains(&key(row)) {
                self.take_row(row, refresh, timeline, out);
            }
        }
        // A row that is flagged as no frame still shows how far we have read.
        self.latest_ns = vsyncs
            .iter()
            .copied()
            .filter(|ns| timeline.at(*ns) < Some(timeline.now))
            .chain(window.rows.iter().map(|row| row.intended_ns))
            .max();
    }

    fn take_row(
        &mut self,
        row: &Row,
        refresh: Option<Duration>,
        timeline: Timeline,
        out: &mut Vec<Event>,
    ) {
        let time = Duration::from_nanos(row.completed_ns.abs_diff(row.intended_ns));
        let Some(at) = timeline.at(row.completed_ns) else { return };
        self.set_budget(row.refresh.or(refresh));
        let draw = row.stages.map(|[.., layout, draw, _, _, _]| layout + draw);
        let at = self.push(Frame { at, time: Some(time), draw, ..Frame::default() }, out);
        // With no deadline it is not known whether it was late.
        if let Some((stages, deadline)) = row.stages.zip(row.deadline.or(self.stream.budget)) {
            out.push(Event::Breakdown(
                self.stream.clone(),
                Breakdown::of_stages(at, stages, deadline).into(),
            ));
        }
    }

    pub fn take_layer(&mut self, latency: &Latency, timeline: Timeline, out: &mut Vec<Event>) {
        self.set_budget(Some(latency.refresh));
        let presents = &latency.presents_ns;
        let oldest = presents.iter().flatten().next();
        let unread = self.polled_at.replace(timeline.now).map(|at| timeline.now.saturating_sub(at));
        let may_be_full = presents.len() == latency.rows
            && (latency.rows >= SHORTEST_LAYER_RING as usize
                || unread > Some(latency.refresh * SHORTEST_LAYER_RING));
        if may_be_full && oldest.is_some_and(|oldest| self.is_after_gap(*oldest, timeline)) {
            self.report_overrun(None, timeline, out);
            self.latest_ns = None;
        }
        // One that is pending comes with the next poll, and those after it wait with it.
        let tail = presents.len().saturating_sub(MAX_BEHIND_PENDING);
        let settled = presents
            .iter()
            .enumerate()
            .take_while(|(index, present)| present.is_some() || *index < tail);
        let mut is_after_hole = false;
        for (_, present) in settled {
            let Some(present) = *present else {
                is_after_hole = true;
                continue;
            };
            let is_after_hole = std::mem::take(&mut is_after_hole);
            if self.latest_ns >= Some(present) {
                continue;
            }
            let before = self
                .latest_ns
                .replace(present)
                .filter(|before| !is_after_hole && timeline.at(*before).is_some());
            let time = before.map(|before| Duration::from_nanos(present.abs_diff(before)));
            timeline.at(present).map(|at| self.push(Frame { at, time, ..Frame::default() }, out));
        }
    }

    /// Whether a full ring that starts here may have had frames of the recording before it, unseen.
    fn is_after_gap(&self, oldest_ns: i64, timeline: Timeline) -> bool {
        self.latest_ns < Some(oldest_ns) && timeline.at(oldest_ns).is_some_and(|at| !at.is_zero())
    }

    fn report_overrun(&self, count: Option<u64>, timeline: Timeline, out: &mut Vec<Event>) {
        let how_many = if count.is_some() {
            ""
        } else {
            "; how many is not known, so each time counts as one"
        };
        let reason = format!(
            "frames of {} left the device's ring before they were read{how_many}",
            self.stream.name
        );
        let facts = LossFacts::of_stream(&self.stream.name);
        out.extend(
            (count != Some(0))
                .then(|| Event::loss(timeline.now, count.unwrap_or(1), reason, facts)),
        );
    }

    /// A display's measured period varies a little, and that is no change of rate.
    fn set_budget(&mut self, refresh: Option<Duration>) {
        if refresh
            .is_some_and(|new| self.stream.budget.is_none_or(|old| old.abs_diff(new) > old / 50))
        {
            self.stream = Stream { budget: refresh, ..(*self.stream).clone() }.into();
        }
    }

    fn push(&mut self, frame: Frame, out: &mut Vec<Event>) -> Duration {
        // The two clocks are matched anew as they drift.
        (self.last_at, self.has_frames) = (self.last_at.max(frame.at), true);
        out.push(Event::Frame(
            self.stream.clone(),
            Frame { at: self.last_at, ..frame },
            Vec::new(),
        ));
        self.last_at
    }
}

/// Rings by the device's own names for them. Their streams have shorter names, which outlast a restart.
#[derive(Default)]
pub struct Rings {
    pub live: Vec<(String, Ring)>,
    /// One that a failed dump has left out must not give its frames again when it is back.
    gone: Vec<(String, Ring)>,
}

impl Rings {
    const MAX_RINGS: usize = 64;

    /// `None` past the limit.
    pub fn get(&mut self, key: &str, title: &str, timing: Timing) -> Option<&mut Ring> {
        if !self.live.iter().any(|(other, _)| other == key) && self.live.len() < Self::MAX_RINGS {
            let known =
                self.gone.extract_if(.., |(other, _)| other == key).next().map(|(_, ring)| ring);
            let names = known.iter().map(|ring| ring.stream.name.clone()).chain([title.to_owned()]);
            let mut names = names.chain((2..).map(|number| format!("{title} ({number})")));
            let name =
                names.find(|name| self.live.iter().all(|(_, ring)| ring.stream.name != *name))?;
            let mut ring = known.unwrap_or_else(|| Ring::new(String::new(), timing));
            Arc::make_mut(&mut ring.stream).name = name;
            self.live.push((key.into(), ring));
        }
        self.live.iter_mut().find(|(other, _)| other == key).map(|(_, ring)| ring)
    }

    /// Forgets the rings that are no longer there, which frees their streams' names.
    pub fn keep_only(&mut self, is_there: impl Fn(&str) -> bool) {
        self.gone.extend(self.live.extract_if(.., |(key, _)| !is_there(key)));
        self.gone.drain(..self.gone.len().saturating_sub(Self::MAX_RINGS));
    }

    pub fn take_window(
        &mut self,
        window: &Window,
        refresh: Option<Duration>,
        timeline: Timeline,
        out: &mut Vec<Event>,
    ) {
        match self.get(&key_of(window), window.title(), Timing::FromIntendedVsync) {
            Some(ring) => ring.take_window(window, refresh, timeline, out),
            None => out.push(Event::loss(
                timeline.now,
                1,
                format!("the app has over {} windows", Self::MAX_RINGS),
                LossFacts::of(RecordKinds::FRAMES),
            )),
        }
    }
}

pub fn key_of(window: &Window) -> String {
    format!("{} {}", window.pid, window.name)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_window_that_one_dump_leaves_out_gives_no_frame_twice() {
        let row =
            Row { intended_ns: 10, completed_ns: 20, stages: None, deadline: None, refresh: None };
        let window = Window { rows: vec![row], ..Window::default() };
        let (mut rings, mut events) = (Rings::default(), Vec::new());
        for _ in 0..2 {
            rings.take_window(
                &window,
                None,
                Timeline { zero_ns: 0, now: Duration::MAX },
                &mut events,
            );
            rings.keep_only(|_| false);
        }
        assert_eq!(events.len(), 1);
    }
}
