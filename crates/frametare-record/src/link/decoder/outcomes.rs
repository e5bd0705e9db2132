//! Turns what became of a present call into late values of its frame.

use std::{collections::VecDeque, ops::Range, sync::Arc, time::Duration};

use frametare_core::{
    Event, FrameField, LateValue, MAX_LATE_FRAMES, Stream,
    frame_field::{
        DISPLAYED_TIME, GPU_AFTER_PRESENT, GPU_AWAITED, GPU_TIME, INPUT_TO_DISPLAY, UNTIL_DISPLAYED,
    },
};
use frametare_link::protocol::{AppTime, Outcome};

/// Room for the calls that several threads are in at once.
const MAX_EARLY: usize = 256;
/// The clocks of the app and of the display are matched to well within this.
const CLOCK_TOLERANCE_NS: AppTime = 1_000_000;

/// A frame that may yet get values.
pub(super) struct OpenFrame {
    pub id: u32,
    pub call: Range<AppTime>,
    pub stream_number: usize,
    pub stream: Arc<Stream>,
    pub at: Duration,
    /// Whether it follows the stream's last frame with no idle time or loss between.
    pub is_continuous: bool,
    /// The time of the earliest input that it answers.
    pub input: Option<AppTime>,
    /// What the display has said of it.
    pub fate: Fate,
}

#[derive(Clone, Copy)]
pub(super) enum Fate {
    Unknown,
    Discarded,
    ShownAt(AppTime),
}

pub(super) struct Outcomes {
    /// Calls whose frame has not come yet, each with its id.
    calls: VecDeque<(u32, Range<AppTime>)>,
    /// Outcomes that came before their frames.
    early: VecDeque<(u32, Outcome)>,
    frames: VecDeque<OpenFrame>,
    fields: [Arc<FrameField>; 6],
}

impl Default for Outcomes {
    fn default() -> Self {
        let fields = [
            GPU_TIME,
            GPU_AFTER_PRESENT,
            GPU_AWAITED,
            UNTIL_DISPLAYED,
            INPUT_TO_DISPLAY,
            DISPLAYED_TIME,
        ];
        Self {
            calls: VecDeque::new(),
            early: VecDeque::new(),
            frames: VecDeque::new(),
            fields: fields.map(Arc::new),
        }
    }
}

fn push_within<T>(queue: &mut VecDeque<T>, limit: usize, item: T) {
    if queue.len() == limit {
        queue.pop_front();
    }
    queue.push_back(item);
}

impl Outcomes {
    pub fn add_call(&mut self, id: u32, call: Range<AppTime>) {
        push_within(&mut self.calls, MAX_EARLY, (id, call));
    }

    /// The call of the frame that was presented at this time.
    pub fn take_call(&mut self, presented: AppTime) -> Option<(u32, Range<AppTime>)> {
        self.calls.remove(self.calls.iter().position(|(_, call)| call.end == presented)?)
    }

    /// The frame's own event must be in `out` already.
    pub fn add_frame(&mut self, frame: OpenFrame, out: &mut Vec<Event>) {
        let id = frame.id;
        push_within(&mut self.frames, MAX_LATE_FRAMES, frame);
        while let Some(index) = self.early.iter().position(|(other, _)| *other == id)
            && let Some((_, outcome)) = self.early.remove(index)
        {
            self.add(id, outcome, out);
        }
    }

    pub fn add(&mut self, id: u32, outcome: Outcome, out: &mut Vec<Event>) {
        let Some(index) = self.frames.iter().rposition(|frame| frame.id == id) else {
            return push_within(&mut self.early, MAX_EARLY, (id, outcome));
        };
        let frame = &self.frames[index];
        let [
            gpu_time,
            gpu_after_present,
            gpu_awaited,
            until_displayed,
            input_to_display,
            displayed_time,
        ] = &self.fields;
        let late = |at, value| Event::Late(frame.stream.clone(), at, value);
        let time = |at, field: &Arc<FrameField>, ns: f64| {
            late(at, LateValue::Value(field.clone(), ns / 1e6))
        };
        let displayed_at = match outcome {
            Outcome::GpuBusy { ns } => return out.push(time(frame.at, gpu_time, ns as f64)),
            Outcome::GpuAfterPresent { ns } => {
                return out.push(time(frame.at, gpu_after_present, ns as f64));
            }
            Outcome::GpuAwaited { ns } => return out.push(time(frame.at, gpu_awaited, ns as f64)),
            Outcome::Displayed { at } => Some(at),
            Outcome::Discarded => None,
        };
        out.push(late(frame.at, LateValue::Displayed(displayed_at.is_some())));
        // With tearing, X11 gives the time of the vertical blank before the present.
        let is_possible = |at: &AppTime| at.saturating_add(CLOCK_TOLERANCE_NS) >= frame.call.start;
        let Some(displayed_at) = displayed_at.filter(is_possible) else {
            self.frames[index].fate =
                if displayed_at.is_some() { Fate::Unknown } else { Fate::Discarded };
            return;
        };
        let since = |earlier: AppTime| displayed_at.saturating_sub(earlier).max(0) as f64;
        out.push(time(frame.at, until_displayed, since(frame.call.start)));

        let (mut input, mut is_continuous) = (frame.input, frame.is_continuous);
        for earlier in self
            .frames
            .range(..index)
            .rev()
            .filter(|earlier| earlier.stream_number == frame.stream_number)
        {
            match earlier.fate {
                Fate::Discarded if is_continuous => {
                    input = earlier.input.or(input);
                    is_continuous = earlier.is_continuous;
                    continue;
                }
                Fate::ShownAt(at) if is_continuous => {
                    out.push(time(earlier.at, displayed_time, since(at)))
                }
                _ => {}
            }
            break;
        }
        out.extend(input.map(|input| time(frame.at, input_to_display, since(input))));
        self.frames[index].fate = Fate::ShownAt(displayed_at);
    }
}
