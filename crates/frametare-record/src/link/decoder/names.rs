//! The names that apps have taken, so that two processes never share a stream or a gauge.

use std::collections::HashSet;

use frametare_core::MAX_STREAMS;

#[derive(Default)]
pub(crate) struct Names {
    streams: HashSet<String>,
    /// Only those of connected apps: a restarted app continues its gauges, in a new epoch.
    gauges: HashSet<String>,
    epochs: u32,
}

impl Names {
    /// `None` past the limit.
    pub(super) fn claim_stream(&mut self, name: &str, pid: u32) -> Option<String> {
        (self.streams.len() < MAX_STREAMS).then(|| claim(&mut self.streams, name, pid))
    }

    /// The gauge's name in the recording, and its epoch.
    pub(super) fn claim_gauge(&mut self, name: &str, pid: u32) -> (String, u32) {
        self.epochs = self.epochs.saturating_add(1);
        (claim(&mut self.gauges, name, pid), self.epochs)
    }

    pub(super) fn release_gauge(&mut self, name: &str) {
        self.gauges.remove(name);
    }
}

fn claim(taken: &mut HashSet<String>, name: &str, pid: u32) -> String {
    let name = if taken.contains(name) { format!("{name} (pid {pid})") } else { name.to_owned() };
    taken.insert(name.clone());
    name
}
