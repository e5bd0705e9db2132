//! How the sources' threads reach the recorder's loop.
//!
//! Waking a thread costs more than storing a few records. So records wait in the queue until the
//! loop next wakes by itself, and only news of another kind, or a full queue, wakes it sooner.

use std::{
    sync::mpsc::{self, Receiver, SyncSender, TrySendError},
    thread::{self, Thread},
    time::Duration,
};

use frametare_core::Record;

use super::session::End;

/// In batches. When the disk is slow this fills, and apps then drop and count.
const QUEUE_LENGTH: usize = 32;

pub enum Event {
    Records(Vec<Record>),
    Say(String),
    /// Which of a device's sources the frames come from.
    FramesFrom(String),
    Ended(End),
    /// The apps have sent all that they had.
    Drained,
}

#[derive(Clone)]
pub struct Events {
    queue: SyncSender<Event>,
    reader: Thread,
}

pub struct Inbox(Receiver<Event>);

/// The inbox is for the calling thread.
pub fn channel() -> (Events, Inbox) {
    let (queue, inbox) = mpsc::sync_channel(QUEUE_LENGTH);
    (Events { queue, reader: thread::current() }, Inbox(inbox))
}

impl Events {
    /// Once the recording has ended, events go nowhere.
    pub fn send(&self, event: Event) {
        let mut is_urgent = !matches!(event, Event::Records(_));
        if let Err(TrySendError::Full(event)) = self.queue.try_send(event) {
            self.reader.unpark();
            _ = self.queue.send(event);
            is_urgent = true;
        }
        if is_urgent {
            self.reader.unpark();
        }
    }
}

impl Inbox {
    /// What has come, after a wait of `patience` at most if nothing had. A flood is taken in parts.
    pub fn take(&self, patience: Duration) -> Vec<Event> {
        let waiting = || self.0.try_iter().take(QUEUE_LENGTH + 1).collect::<Vec<_>>();
        let events = waiting();
        if !events.is_empty() {
            return events;
        }
        thread::park_timeout(patience);
        waiting()
    }
}
