//! The parts of a record that an app sends ahead of it.

use std::collections::VecDeque;

/// Parts, each with the key of its record. Several threads may send theirs at once.
pub(super) struct Pending<K, T> {
    parts: VecDeque<(K, T)>,
    capacity: usize,
}

impl<K: PartialEq, T> Pending<K, T> {
    pub fn new(capacity: usize) -> Self {
        Self { parts: VecDeque::new(), capacity }
    }

    /// When it is full, the oldest part goes, since its record may have been dropped.
    pub fn push(&mut self, key: K, part: T) {
        if self.parts.len() == self.capacity {
            self.parts.pop_front();
        }
        self.parts.push_back((key, part));
    }

    /// Removes the parts that have this key.
    pub fn take(&mut self, key: K) -> Vec<T> {
        let (taken, others): (VecDeque<_>, _) =
            self.parts.drain(..).partition(|(own, _)| *own == key);
        self.parts = others;
        taken.into_iter().map(|(_, part)| part).collect()
    }
}
