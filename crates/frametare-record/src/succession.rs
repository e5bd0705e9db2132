//! Finds the window that a new one replaces, so that both are one stream.
//!
//! A change to full screen makes a new window, surface or swapchain, and the old one presents no more.
//! That shows only a little later, so what follows a new window's first frame waits here until it does.

use std::{
    collections::{HashMap, VecDeque},
    time::Duration,
};

/// A window that misses so many of its frames has stopped.
const MISSED_FRAMES: u32 = 3;
const MAX_HOLD: Duration = Duration::from_secs(10);
const MAX_HELD_ITEMS: usize = 50_000;
/// Only the windows of a process that presented last can be replaced.
const MAX_CANDIDATES: usize = 16;

/// Windows are numbered from 0.
type Window = usize;

/// What an item says of a window.
#[derive(Clone, Copy)]
pub(crate) enum Sighting {
    /// A present, at a time that need only be near the truth. Windows of one `owner` can replace each other.
    Present {
        window: Window,
        owner: usize,
        at: Duration,
    },
    Closed(Window),
}

pub(crate) struct Succession<Item> {
    /// How long an old window must be silent, at least.
    min_hold: Duration,
    /// Whether the source sees windows close. One that is open is then never replaced.
    sees_closing: bool,
    held: VecDeque<(Option<Sighting>, Item)>,
    windows: Vec<WindowState>,
    /// For each owner, the windows that have a stream, the latest to get one last.
    holders: HashMap<usize, Vec<Window>>,
}

#[derive(Clone, Default)]
struct WindowState {
    /// The window whose name its last stream has.
    stream: Option<Window>,
    /// Whether that stream is still its own.
    has_stream: bool,
    last_present: Duration,
    last_interval: Option<Duration>,
    held_presents: usize,
    is_closed: bool,
}

impl<Item> Succession<Item> {
    pub fn new(min_hold: Duration, sees_closing: bool) -> Self {
        Self {
            min_hold,
            sees_closing,
            held: VecDeque::new(),
            windows: Vec::new(),
            holders: HashMap::new(),
        }
    }

    pub fn is_holding(&self) -> bool {
        !self.held.is_empty()
    }

    pub fn push(&mut self, sighting: Option<Sighting>, item: Item) {
        if let Some(Sighting::Present { window, .. } | Sighting::Closed(window)) = sighting {
            self.windows.resize(self.windows.len().max(window + 1), WindowState::default());
            match sighting {
                Some(Sighting::Closed(_)) => self.windows[window].is_closed = true,
                _ => self.windows[window].held_presents += 1,
            }
        }
        self.held.push_back((sighting, item));
    }

    /// The next item that need not wait any longer, with the window whose name its stream has.
    ///
    /// A window that has lost its stream to another has none to close.
    pub fn pop(&mut self, now: Duration) -> Option<(Option<Window>, Item)> {
        let stream = match self.held.front()?.0 {
            Some(Sighting::Present { window, owner, at }) => {
                Some(self.present(window, owner, at, now)?)
            }
            Some(Sighting::Closed(window)) => {
                self.windows[window].stream.filter(|_| self.windows[window].has_stream)
            }
            None => None,
        };
        self.held.pop_front().map(|(_, item)| (stream, item))
    }

    fn present(
        &mut self,
        window: Window,
        owner: usize,
        at: Duration,
        now: Duration,
    ) -> Option<Window> {
        let state = &mut self.windows[window];
        if state.has_stream {
            state.last_interval = Some(at.saturating_sub(state.last_present));
        } else {
            self.give_stream(window, owner, now.saturating_sub(at))?;
        }
        let state = &mut self.windows[window];
        state.last_present = at;
        state.held_presents -= 1;
        state.stream
    }

    /// `None` while it is too early to say. The window's first present has been held for `waited`.
    fn give_stream(&mut self, window: Window, owner: usize, waited: Duration) -> Option<()> {
        let replaced = self.replaced_by(window, owner, waited)?;
        let holders = self.holders.entry(owner).or_default();
        holders.retain(|other| Some(*other) != replaced);
        holders.drain(..holders.len().saturating_sub(MAX_CANDIDATES - 1));
        holders.push(window);
        let stream = replaced.and_then(|other| {
            self.windows[other].has_stream = false;
            self.windows[other].stream
        });
        let state = &mut self.windows[window];
        (state.stream, state.has_stream) = (stream.or(Some(window)), true);
        Some(())
    }

    /// The window whose stream this one continues, if any. `None` while it is too early to say.
    fn replaced_by(
        &self,
        window: Window,
        owner: usize,
        waited: Duration,
    ) -> Option<Option<Window>> {
        let holders = self.holders.get(&owner).into_iter().flatten();
        let holders = holders.map(|other| (*other, &self.windows[*other]));
        // A window that was taken for replaced, and is back, has its stream again.
        if let Some((other, _)) = holders.clone().find(|(_, state)| state.stream == Some(window)) {
            return Some(Some(other));
        }
        let silent = holders.filter(|(_, state)| state.held_presents == 0);
        let Some((latest, state)) = silent.clone().max_by_key(|(_, state)| state.last_present)
        else {
            return Some(None);
        };
        let missed = state.last_interval.filter(|_| !self.sees_closing).unwrap_or_default();
        let hold = missed.saturating_mul(MISSED_FRAMES).clamp(self.min_hold, MAX_HOLD);
        if !state.is_closed && waited < hold && self.held.len() < MAX_HELD_ITEMS {
            return None;
        }
        // Of two windows that drew side by side, a log does not say which the new one replaces.
        let is_rival = |(other, rival): (Window, &WindowState)| {
            other != latest && rival.last_present.saturating_add(self.min_hold) > state.last_present
        };
        if !self.sees_closing {
            return Some(Some(latest).filter(|_| !silent.clone().any(is_rival)));
        }
        let closed = silent.filter(|(_, state)| state.is_closed);
        let last_closed =
            closed.max_by_key(|(_, state)| state.last_present).map(|(other, _)| other);
        Some(last_closed)
    }
}
