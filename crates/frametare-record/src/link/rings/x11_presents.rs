//! Matches an X server's word of the frames that it showed with the app's present calls.
//!
//! The driver chooses the serial of each. Mesa counts a window's or a swapchain's presents from 1, as the hooks do.

use std::{collections::VecDeque, time::Duration};

use frametare_link::protocol::{AppTime, Message, Outcome, X11Present};

use crate::link::process::PresentWatch;

const MAX_UNANSWERED: usize = 4096;
const MAX_WINDOWS: usize = 256;
/// A remote server has another clock, and its times are further off than this.
const MAX_AGE_NS: u64 = 60_000_000_000;

pub(super) struct X11Presents {
    /// `None` once the watch has been started.
    pid: Option<u32>,
    watch: Option<PresentWatch>,
    windows: VecDeque<u32>,
    /// Each with its call's id.
    unanswered: VecDeque<(X11Present, u32)>,
    /// A frame can be shown before its call returns, so these get a second chance.
    unmatched: Vec<(X11Present, Option<Duration>)>,
}

impl X11Presents {
    pub fn new(pid: Option<u32>) -> Self {
        Self {
            pid,
            watch: None,
            windows: VecDeque::new(),
            unanswered: VecDeque::new(),
            unmatched: Vec::new(),
        }
    }

    /// Adds the outcomes that are known by now. `app_time_of` takes a time since boot.
    pub fn add_outcomes(
        &mut self,
        messages: &mut Vec<Message>,
        now: AppTime,
        app_time_of: impl Fn(Duration) -> AppTime,
    ) {
        for message in messages.iter() {
            if let Message::PresentCall { id, x11: Some(frame), .. } = *message {
                self.add_call(frame, id);
            }
        }
        let Some(watch) = &self.watch else { return };
        let older =
            std::mem::take(&mut self.unmatched).into_iter().map(|completion| (completion, false));
        for ((frame, shown), is_new) in
            older.chain(watch.completions().map(|completion| (completion, true)))
        {
            let index = self.unanswered.iter().rposition(|(other, _)| *other == frame);
            let Some((_, id)) = index.and_then(|index| self.unanswered.remove(index)) else {
                if is_new {
                    self.unmatched.push((frame, shown));
                }
                continue;
            };
            let outcome = match shown.map(&app_time_of) {
                Some(at) if at.abs_diff(now) > MAX_AGE_NS => continue,
                Some(at) => Outcome::Displayed { at },
                None => Outcome::Discarded,
            };
            messages.push(Message::Outcome { id, outcome });
        }
    }

    fn add_call(&mut self, frame: X11Present, id: u32) {
        if let Some(pid) = self.pid.take() {
            self.watch = PresentWatch::start(pid);
        }
        let Some(watch) = &self.watch else { return };
        if !self.windows.contains(&frame.window) {
            self.windows.truncate(MAX_WINDOWS - 1);
            self.windows.push_front(frame.window);
            watch.add_window(frame.window);
        }
        // A new swapchain counts from 1 again.
        if frame.serial == 1 {
            self.unanswered.retain(|(other, _)| other.window != frame.window);
        }
        self.unanswered.drain(..self.unanswered.len().saturating_sub(MAX_UNANSWERED - 1));
        self.unanswered.push_back((frame, id));
    }
}
