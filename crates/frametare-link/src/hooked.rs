//! What the recorder keeps of the events that hooks send.
//!
//! Hooks see the same frames that an app may send itself. The app's are the better ones, so the
//! hooks' frames of such a process are left out. Either may arrive first, so the hooks' first
//! events are held back for a moment.

use std::{collections::HashSet, time::Duration};

use frametare_core::{Event, LossFacts, MAX_STREAMS, NoteKind};

use crate::wire::Purpose;

/// Longer than an app takes to send its first frame, and shorter than the second that a crash may lose.
pub(crate) const HOLD: Duration = Duration::from_millis(700);
const MAX_HELD_EVENTS: usize = 65_536;

/// The processes that send their own frames.
#[derive(Default)]
pub(crate) struct FrameSenders(HashSet<u32>);

impl FrameSenders {
    pub fn add(&mut self, pid: u32) {
        self.0.extend((self.0.len() < MAX_STREAMS).then_some(pid));
    }

    pub fn contains(&self, pid: u32) -> bool {
        self.0.contains(&pid)
    }
}

/// One connection from hooks.
pub(crate) struct Hooked {
    pub pid: u32,
    purpose: Purpose,
    waiting: Vec<Event>,
    is_holding: bool,
    /// The name of its first stream.
    stream: Option<String>,
}

impl Hooked {
    pub fn new(pid: u32, purpose: Purpose) -> Self {
        Self { pid, purpose, waiting: Vec::new(), is_holding: true, stream: None }
    }

    /// Adds events. Those that need not wait are returned.
    pub fn push(&mut self, events: Vec<Event>) -> Vec<Event> {
        self.is_holding &= self.waiting.len() < MAX_HELD_EVENTS;
        // Nothing else sends what requested hooks say of memory, and it must stay in order with markers.
        let is_of_memory = |event: &Event| {
            matches!(event, Event::Metric(..) | Event::Sample(..) | Event::Census(_))
        };
        let (of_memory, others): (Vec<_>, Vec<_>) = events.into_iter().partition(is_of_memory);
        self.waiting.extend(others);
        of_memory
    }

    pub fn stop_holding(&mut self) {
        self.is_holding = false;
    }

    /// The waiting events that are to be recorded now.
    pub fn take(&mut self, app_sends_frames: bool) -> Vec<Event> {
        if self.is_holding {
            return Vec::new();
        }
        let events = std::mem::take(&mut self.waiting).into_iter();
        events.filter_map(|event| self.keep(event, app_sends_frames)).collect()
    }

    fn keep(&mut self, mut event: Event, app_sends_frames: bool) -> Option<Event> {
        let is_default = self.purpose == Purpose::Default;
        if app_sends_frames && (is_default || matches!(event, Event::Stream(..) | Event::Frame(..)))
        {
            return None;
        }
        match &mut event {
            Event::Stream(stream, facts) => {
                facts.is_fallback = true;
                self.stream.get_or_insert_with(|| stream.name.clone());
            }
            Event::Loss(dropped, facts) if is_default => {
                let Some(stream) = &self.stream else {
                    return Some(Event::warning(dropped.at, &dropped.reason));
                };
                let since = facts.since;
                *facts = LossFacts::of_stream(stream);
                facts.since = since;
            }
            Event::Note(_, facts) if is_default => facts.kind = NoteKind::HookedExit,
            _ => {}
        }
        Some(event)
    }
}
