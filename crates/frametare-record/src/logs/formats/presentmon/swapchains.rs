//! The stream that each swapchain's rows go into. One that replaces another continues its stream.

use std::{collections::HashMap, time::Duration};

use frametare_core::{MAX_STREAMS, ScanError, Stream};

use crate::{
    logs::streams::{Emit, LogFrame, Streams},
    succession::{Sighting, Succession},
};

/// A log does not say when a swapchain is destroyed, so the old one must be silent for this long.
const HOLD: Duration = Duration::from_secs(1);

pub(super) struct Swapchains {
    all: Vec<Swapchain>,
    /// A number for each process that has a swapchain with an address.
    owners: HashMap<(String, Option<u32>), usize>,
    /// Each row is held with its swapchain's index.
    succession: Succession<(usize, LogFrame)>,
    /// How far the log has got, by its frame times.
    now: Duration,
    streams: Streams,
}

struct Swapchain {
    stream: Stream,
    program: String,
    /// `None` if it neither replaces nor is replaced.
    owner: Option<usize>,
    last_row_at: Duration,
    /// The index of the stream with its name, and the swapchain whose row went into that last.
    own_stream: Option<(usize, usize)>,
}

impl Swapchains {
    pub fn new() -> Self {
        Self {
            all: Vec::new(),
            owners: HashMap::new(),
            succession: Succession::new(HOLD, false),
            now: Duration::ZERO,
            streams: Streams::new(),
        }
    }

    /// Returns its index.
    pub fn add(&mut self, stream: Stream, program: &str, has_address: bool) -> usize {
        // The pipeline drops the frames of all further streams, so those can share one place.
        if self.all.len() > MAX_STREAMS {
            return MAX_STREAMS;
        }
        let count = self.owners.len();
        let can_replace = has_address && self.all.len() < MAX_STREAMS;
        let owner =
            can_replace.then(|| *self.owners.entry((program.into(), stream.pid)).or_insert(count));
        let program = program.into();
        self.all.push(Swapchain {
            stream,
            program,
            owner,
            last_row_at: self.now,
            own_stream: None,
        });
        self.all.len() - 1
    }

    #[inline]
    pub fn push(&mut self, index: usize, row: LogFrame, emit: &mut Emit) -> Result<(), ScanError> {
        let swapchain = &mut self.all[index];
        self.now = self.now.max(swapchain.last_row_at.saturating_add(row.time));
        swapchain.last_row_at = self.now;
        let sighting =
            swapchain.owner.map(|owner| Sighting::Present { window: index, owner, at: self.now });
        self.succession.push(sighting, (index, row));
        self.release(self.now, emit)
    }

    /// Delivers the rows that are still held.
    pub fn finish(mut self, emit: &mut Emit) -> Result<Streams, ScanError> {
        self.release(Duration::MAX, emit).map(|()| self.streams)
    }

    #[inline]
    fn release(&mut self, now: Duration, emit: &mut Emit) -> Result<(), ScanError> {
        while let Some((named, (index, mut row))) = self.succession.pop(now) {
            let named = &mut self.all[named.unwrap_or(index)];
            let (stream, last_swapchain) = match named.own_stream {
                Some(known) => known,
                None => (self.streams.add(named.stream.clone(), &named.program, emit)?, index),
            };
            named.own_stream = Some((stream, index));
            if last_swapchain != index {
                self.streams.join(stream, &mut row);
            }
            self.streams.push(stream, row, emit)?;
        }
        Ok(())
    }
}
