//! What the recorder keeps of the events that hooks send.
//!
//! Hooks see the same frames that an app may send itself, or that PresentMon may see. Those are the
//! better ones, so the hooks' frames of such a process are left out. Either may arrive first, so the
//! hooks' first events are held back for a moment.

use std::time::Duration;

use frametare_core::{Event, RecordKinds};
use frametare_link::protocol::Purpose;

use crate::source::{Message, Sink};

/// Longer than an app takes to send its first frame, and shorter than the second that a crash may lose.
const HOLD: Duration = Duration::from_millis(500);
/// Longer than PresentMon takes to report a frame.
const SLOW_HOLD: Duration = Duration::from_secs(5);
const MAX_HELD_EVENTS: usize = 65_536;

/// The events of one ring.
pub(super) struct Hooked {
    purpose: Purpose,
    waiting: Vec<Event>,
    first_event_at: Option<Duration>,
    has_released: bool,
    /// The name of its first stream.
    stream: Option<String>,
}

impl Hooked {
    pub fn new(purpose: Purpose) -> Self {
        Self {
            purpose,
            waiting: Vec::new(),
            first_event_at: None,
            has_released: false,
            stream: None,
        }
    }

    /// Adds events. Those that need not wait are returned.
    pub fn push(&mut self, events: Vec<Event>, now: Duration) -> Vec<Event> {
        // Nothing else sends what requested hooks say of memory, and it must stay in order with markers.
        let is_about_memory = |event: &Event| {
            matches!(event, Event::Metric(..) | Event::Sample(..) | Event::Census(_))
        };
        let (about_memory, others): (Vec<_>, Vec<_>) =
            events.into_iter().partition(is_about_memory);
        self.first_event_at = self.first_event_at.or(others.first().map(|_| now));
        self.waiting.extend(others);
        about_memory
    }

    pub fn is_holding(&self) -> bool {
        !self.waiting.is_empty()
    }

    /// Whether another source has had its time to send the same frames.
    pub fn has_waited(&self, now: Duration, is_other_slow: bool) -> bool {
        let hold = if is_other_slow { SLOW_HOLD } else { HOLD };
        self.has_released
            || self.waiting.len() >= MAX_HELD_EVENTS
            || self.first_event_at.is_some_and(|first| now >= first + hold)
    }

    pub fn release(&mut self, has_other_frames: bool, sink: &Sink) {
        let events = std::mem::take(&mut self.waiting).into_iter();
        let events = Vec::from_iter(events.filter_map(|event| self.keep(event, has_other_frames)));
        let is_first = !std::mem::replace(&mut self.has_released, true);
        if !events.is_empty() {
            sink.events(events);
            // They have already waited for most of the second that a crash may lose.
            if is_first {
                sink.send(Message::Commit);
            }
        }
    }

    fn keep(&mut self, mut event: Event, has_other_frames: bool) -> Option<Event> {
        let is_default = self.purpose == Purpose::Default;
        if has_other_frames
            && (is_default
                || matches!(
                    event,
                    Event::Frame(..) | Event::Late(..) | Event::Rest(..) | Event::Stream(_)
                ))
        {
            return None;
        }
        match &mut event {
            Event::Frame(stream, ..) => _ = self.stream.get_or_insert_with(|| stream.name.clone()),
            Event::Loss(loss) if is_default => {
                let Some(stream) = &self.stream else {
                    return Some(Event::warning(loss.at, &loss.reason));
                };
                loss.kinds = RecordKinds::FRAMES;
                loss.stream = Some(stream.clone());
            }
            _ => {}
        }
        Some(event)
    }
}
