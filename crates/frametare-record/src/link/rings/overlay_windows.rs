//! Passes what one ring says of its windows and keys on to the overlay.

use std::sync::Arc;

use frametare_link::protocol::{Message, Name, WindowId};

use crate::link::{overlay::Overlay, shared_memory::SharedMemory};

const MAX_WINDOWS: usize = 64;

pub(super) struct OverlayWindows {
    overlay: Overlay,
    memory: Arc<SharedMemory>,
    ring: u32,
    /// Each with the hooks' name for it.
    windows: Vec<(WindowId, Name)>,
}

impl OverlayWindows {
    pub fn new(overlay: Overlay, memory: Arc<SharedMemory>, ring: usize) -> Self {
        Self { overlay, memory, ring: ring as u32, windows: Vec::new() }
    }

    pub fn take(&mut self, message: &Message) {
        match *message {
            Message::Surface { stream, number, size, format } => {
                let id = WindowId { ring: self.ring, number };
                self.windows.retain(|(other, _)| *other != id);
                self.windows.truncate(MAX_WINDOWS - 1);
                self.windows.insert(0, (id, stream));
                self.overlay.note_window((&self.memory, id), size, format);
            }
            Message::Closed { stream, .. } => {
                for (id, _) in self.windows.extract_if(.., |(_, name)| *name == stream) {
                    self.overlay.forget_windows(&self.memory, |other| other == id);
                }
            }
            Message::OverlayKey { index, is_down, time_ms } => {
                self.overlay.note_key(index.into(), is_down, time_ms);
            }
            _ => {}
        }
    }

    /// `stream_of` gives the recording's name for a window's stream.
    pub fn name_streams(&self, stream_of: impl Fn(&Name) -> Option<String>) {
        for (id, name) in &self.windows {
            self.overlay.name_stream((&self.memory, *id), stream_of(name));
        }
    }
}

impl Drop for OverlayWindows {
    fn drop(&mut self) {
        self.overlay.forget_windows(&self.memory, |id| id.ring == self.ring);
    }
}
