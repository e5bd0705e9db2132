//! Hands full buffers to another thread, and gets them back empty. New ones would cost page faults.

use std::{
    mem,
    sync::mpsc::{self, Receiver, Sender, SyncSender},
};

const QUEUED_BUFFERS: usize = 4;

pub(crate) struct Giver<T> {
    full: SyncSender<Vec<T>>,
    empty: Receiver<Vec<T>>,
}

pub(crate) struct Taker<T> {
    full: Receiver<Vec<T>>,
    empty: Sender<Vec<T>>,
}

pub(crate) fn channel<T>() -> (Giver<T>, Taker<T>) {
    let (give, take) = mpsc::sync_channel(QUEUED_BUFFERS);
    let (give_back, take_back) = mpsc::channel();
    (Giver { full: give, empty: take_back }, Taker { full: take, empty: give_back })
}

impl<T> Giver<T> {
    /// Leaves `buffer` empty. Returns whether the other thread still takes.
    pub fn give(&self, buffer: &mut Vec<T>) -> bool {
        self.full.send(mem::replace(buffer, self.empty.try_recv().unwrap_or_default())).is_ok()
    }
}

impl<T> Taker<T> {
    /// Runs until the giver is dropped, or `take` fails.
    pub fn try_for_each<E>(
        self,
        mut take: impl FnMut(&mut Vec<T>) -> Result<(), E>,
    ) -> Result<(), E> {
        for mut buffer in self.full {
            take(&mut buffer)?;
            buffer.clear();
            _ = self.empty.send(buffer);
        }
        Ok(())
    }
}
