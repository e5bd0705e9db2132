//! Tells a compositor that is late with a frame from one that gives a hidden window none.
//!
//! The app sees no difference. But only the second answers the recorder.

use frametare_link::protocol::AppTime;

use crate::link::process::CompositorPing;

/// The compositor is asked once its frame is this late.
const ASK_AFTER_NS: AppTime = 150_000_000;
/// A compositor that runs again answers the app and the recorder at about the same time.
const GRACE_NS: AppTime = 150_000_000;

pub(super) struct DisplayWait {
    pid: Option<u32>,
    since: AppTime,
    question: Question,
}

enum Question {
    NotAsked,
    Open(CompositorPing),
    /// Or there is no way to ask.
    AnsweredBy(AppTime),
}

impl DisplayWait {
    pub fn new(pid: Option<u32>) -> Self {
        Self { pid, since: 0, question: Question::NotAsked }
    }

    /// Whether the app's waits may yet prove to be for the display, and so no idle time.
    /// `since` is the ring's `awaiting_display_since`.
    pub fn is_undecided(&mut self, since: AppTime, now: AppTime) -> bool {
        if std::mem::replace(&mut self.since, since) != since {
            self.question = Question::NotAsked;
        }
        match &self.question {
            _ if since == 0 => return false,
            Question::NotAsked if now.saturating_sub(since) > ASK_AFTER_NS => {
                let ping = self.pid.and_then(CompositorPing::send);
                self.question = ping.map_or(Question::AnsweredBy(now), Question::Open);
            }
            Question::Open(ping) if ping.is_answered() => self.question = Question::AnsweredBy(now),
            Question::AnsweredBy(at) => return now.saturating_sub(*at) < GRACE_NS,
            _ => {}
        }
        true
    }
}
