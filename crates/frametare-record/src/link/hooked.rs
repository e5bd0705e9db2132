//! What the recorder keeps of the events that hooks send.
//!
//! Hooks see the same frames that an app may send itself. The app's are the better ones, so the
//! hooks' frames of such a process are left out. Either may arrive first, so the hooks' first
//! events are held back for a moment.

use std::time::Duration;

use frametare_core::{Event, NoteKind, RecordKinds};
use frametare_link::protocol::Purpose;

use crate::source::{Message, Sink};

/// Longer than an app takes to send its first frame, and shorter than the second that a crash may lose.
pub(crate) const HOLD: Duration = Duration::from_millis(700);
const MAX_HELD_EVENTS: usize = 65_536;

/// One connection from hooks.
pub(crate) struct Hooked {
    pub pid: u32,
    purpose: Purpose,
    waiting: Vec<Event>,
    is_holding: bool,
    has_released: bool,
    /// The name of its first stream.
    stream: Option<String>,
}

impl Hooked {
    pub fn new(pid: u32, purpose: Purpose) -> Self {
        Self {
            pid,
            purpose,
            waiting: Vec::new(),
            is_holding: true,
            has_released: false,
            stream: None,
        }
    }

    /// Adds events. Those that need not wait are returned.
    pub fn push(&mut self, events: Vec<Event>) -> Vec<Event> {
        self.is_holding &= self.waiting.len() < MAX_HELD_EVENTS;
        // Nothing else sends what requested hooks say of memory, and it must stay in order with markers.
        let is_about_memory = |event: &Event| {
            matches!(event, Event::Metric(..) | Event::Sample(..) | Event::Census(_))
        };
        let (about_memory, others): (Vec<_>, Vec<_>) =
            events.into_iter().partition(is_about_memory);
        self.waiting.extend(others);
        about_memory
    }

    pub fn stop_holding(&mut self) {
        self.is_holding = false;
    }

    pub fn release(&mut self, app_sends_frames: bool, sink: &Sink) {
        if self.is_holding {
            return;
        }
        let events = std::mem::take(&mut self.waiting).into_iter();
        let events = Vec::from_iter(events.filter_map(|event| self.keep(event, app_sends_frames)));
        let is_first = !std::mem::replace(&mut self.has_released, true);
        if !events.is_empty() {
            sink.events(events);
            // They have already waited for most of the second that a crash may lose.
            if is_first {
                sink.send(Message::Commit);
            }
        }
    }

    fn keep(&mut self, mut event: Event, app_sends_frames: bool) -> Option<Event> {
        let is_default = self.purpose == Purpose::Default;
        if app_sends_frames && (is_default || matches!(event, Event::Frame(..))) {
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
            Event::Note(note) if is_default => note.kind = NoteKind::HookedExit,
            _ => {}
        }
        Some(event)
    }
}
