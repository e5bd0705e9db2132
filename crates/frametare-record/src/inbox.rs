//! How the sources' threads reach the recorder's loop.
//!
//! Waking a thread costs more than storing a few events. So events wait in the queue until the loop
//! next wakes by itself, and only another kind of message, or a full queue, wakes it sooner.

use std::{
    sync::{
        Arc, OnceLock,
        mpsc::{self, Receiver, TrySendError},
    },
    thread::{self, Thread},
    time::Duration,
};

use crate::source::{Message, Sink, Timeline};

/// In messages. When the disk is slow this fills, and apps then drop records and count them.
const QUEUE_LENGTH: usize = 32;

pub(crate) struct Inbox {
    queue: Receiver<Message>,
    waker: Waker,
}

/// Wakes the thread that reads the inbox.
#[derive(Clone, Default)]
pub(crate) struct Waker(Arc<OnceLock<Thread>>);

impl Waker {
    pub fn wake(&self) {
        self.0.get().inspect(|reader| reader.unpark());
    }
}

pub(crate) fn channel() -> (Sink, Inbox) {
    let (sender, queue) = mpsc::sync_channel(QUEUE_LENGTH);
    let inbox = Inbox { queue, waker: Waker::default() };
    let waker = inbox.waker();
    let sink = Sink::new(move |message| {
        let mut is_urgent = !matches!(message, Message::Events(_));
        if let Err(TrySendError::Full(message)) = sender.try_send(message) {
            waker.wake();
            _ = sender.send(message);
            is_urgent = true;
        }
        if is_urgent {
            waker.wake();
        }
    });
    (sink, inbox)
}

impl Inbox {
    pub fn waker(&self) -> Waker {
        self.waker.clone()
    }

    /// The messages that have come. If none has, it waits until `deadline` at most. A flood is taken in parts.
    pub fn take(&self, timeline: &Timeline, deadline: Duration) -> Vec<Message> {
        self.waker.0.get_or_init(thread::current);
        let messages = self.take_now();
        if !messages.is_empty() {
            return messages;
        }
        timeline.park_until(deadline);
        self.take_now()
    }

    /// At least all that were sent before this call.
    pub fn take_now(&self) -> Vec<Message> {
        self.queue.try_iter().take(QUEUE_LENGTH + 1).collect()
    }
}
