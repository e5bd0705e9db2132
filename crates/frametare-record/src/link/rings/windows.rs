//! Gives the frames of a window that replaces another the name of that one's stream.

use std::{collections::HashMap, time::Duration};

use frametare_core::MAX_STREAMS;
use frametare_link::protocol::{self, AppTime, Message, Name};
use indexmap::IndexSet;

use crate::succession::{Sighting, Succession};

/// Long enough for an app to destroy its old window, and short beside the second that a crash may lose.
const HOLD: Duration = Duration::from_millis(250);

pub(super) struct Windows {
    succession: Succession<Message>,
    /// A `Name` has a fixed size, which is too much to keep for every window that has ever been open.
    names: IndexSet<Box<str>>,
    /// For each window that replaces another, the number of that one's stream.
    continued: HashMap<Box<str>, usize>,
}

impl Default for Windows {
    fn default() -> Self {
        Self {
            succession: Succession::new(HOLD, true),
            names: IndexSet::new(),
            continued: HashMap::new(),
        }
    }
}

impl Windows {
    pub fn is_holding(&self) -> bool {
        self.succession.is_holding()
    }

    /// The name under which a window's frames are passed on.
    pub fn stream_of(&self, window: &Name) -> Name {
        let continued = self.continued.get(window.as_str());
        continued.map_or(*window, |number| protocol::name(&self.names[*number]))
    }

    /// Takes messages, and returns those that need not wait. With `AppTime::MAX` for `now`, none waits.
    pub fn pass(&mut self, messages: Vec<Message>, now: AppTime) -> Vec<Message> {
        let time_of = |at: AppTime| Duration::from_nanos(at.max(0) as u64);
        for message in messages {
            let mut present = |stream: &str, at: AppTime| {
                let window = self.number_of(stream)?;
                Some(Sighting::Present { window, owner: 0, at: time_of(at) })
            };
            let sighting = match &message {
                Message::Frame { stream, at, .. } => present(stream, *at),
                Message::SplitFrame { stream, at, .. } => present(stream, *at),
                Message::Closed { stream, .. } => self.number_of(stream).map(Sighting::Closed),
                _ => None,
            };
            self.succession.push(sighting, message);
        }
        let mut passed = Vec::new();
        while let Some((window, mut message)) = self.succession.pop(time_of(now)) {
            let own = match &message {
                Message::Frame { stream, .. } => Some(stream.as_str()),
                Message::SplitFrame { stream, .. } => Some(stream.as_str()),
                _ => None,
            };
            if let Some((own, window)) =
                own.zip(window).filter(|(own, window)| **own != *self.names[*window])
            {
                self.continued.insert(own.into(), window);
            }
            match (&mut message, window) {
                (Message::Frame { stream, .. } | Message::Closed { stream, .. }, Some(window)) => {
                    *stream = protocol::name(&self.names[window])
                }
                (Message::SplitFrame { stream, .. }, Some(window)) => {
                    *stream = protocol::cut(&self.names[window])
                }
                (Message::Closed { .. }, None) => continue,
                _ => {}
            }
            passed.push(message);
        }
        passed
    }

    /// `None` past the limit, where each window is a stream of its own.
    fn number_of(&mut self, name: &str) -> Option<usize> {
        let has_room = self.names.len() < MAX_STREAMS;
        let known = self.names.get_index_of(name);
        known.or_else(|| has_room.then(|| self.names.insert_full(name.into()).0))
    }
}
