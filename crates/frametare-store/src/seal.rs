//! The seal: a SHA-256 of what the tables hold, whatever pages SQLite has put it on.

use std::{
    convert::Infallible,
    io,
    thread::{self, JoinHandle},
};

use rusqlite::types::ValueRef;
use sha2::{Digest, Sha256};

use crate::hand_over::{self, Giver};

pub(crate) const NULL_TAG: u8 = b'n';
/// The integer follows in eight bytes, big-endian.
pub(crate) const INTEGER_TAG: u8 = b'i';

/// Waking the thread that hashes costs as much as hashing tens of KiB.
const CHUNK_BYTES: usize = 256 << 10;

/// Whether a file's content matches its seal.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Seal {
    /// The content has this hash, as it did when it was sealed.
    Intact(String),
    /// The content has changed since.
    Broken,
    /// The file was never sealed.
    Absent,
}

impl Seal {
    pub(crate) fn from_hashes(stored_hash: String, content_hash: &str) -> Self {
        if stored_hash == content_hash { Self::Intact(stored_hash) } else { Self::Broken }
    }
}

/// Hashes tables and their cells. The caller gives them in the order that `docs/reference/file-format.md` defines.
///
/// The hash runs on a thread of its own, since the caller's is kept busy by SQLite.
pub(crate) struct ContentHasher {
    pending: Vec<u8>,
    chunks: Giver<u8>,
    hashing: JoinHandle<Sha256>,
}

impl ContentHasher {
    pub fn start() -> io::Result<Self> {
        let (chunks, taker) = hand_over::channel();
        let hash = move || {
            let mut sha256 = Sha256::new();
            let Ok(()) = taker.try_for_each(|chunk| {
                sha256.update(chunk);
                Ok::<(), Infallible>(())
            });
            sha256
        };
        Ok(Self { pending: Vec::new(), chunks, hashing: thread::Builder::new().spawn(hash)? })
    }

    pub fn add_table(&mut self, name: &str, columns: &[&str]) {
        self.add_bytes(b'T', name.as_bytes());
        columns.iter().for_each(|column| self.add_bytes(b'C', column.as_bytes()));
    }

    #[inline(always)]
    pub fn add_cell(&mut self, cell: ValueRef) {
        match cell {
            ValueRef::Null => self.pending.push(NULL_TAG),
            ValueRef::Integer(number) => push_word(&mut self.pending, INTEGER_TAG, number as u64),
            ValueRef::Real(number) => push_word(&mut self.pending, b'r', number.to_bits()),
            ValueRef::Text(bytes) => self.add_bytes(b't', bytes),
            ValueRef::Blob(bytes) => self.add_bytes(b'b', bytes),
        }
    }

    /// Adds cells that are already in the form that [`Self::add_cell`] gives them.
    pub fn add_encoded_cells(&mut self, bytes: &[u8]) {
        self.pending.extend_from_slice(bytes);
        self.end_row();
    }

    /// The caller says when a row has ended, so that the buffer is not looked at for every cell.
    #[inline]
    pub fn end_row(&mut self) {
        if self.pending.len() >= CHUNK_BYTES {
            self.chunks.give(&mut self.pending);
        }
    }

    pub fn finish(self) -> String {
        let Self { pending, chunks, hashing } = self;
        drop(chunks);
        let sha256 = hashing.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
        sha256.chain_update(pending).finalize().iter().map(|byte| format!("{byte:02x}")).collect()
    }

    fn add_bytes(&mut self, tag: u8, bytes: &[u8]) {
        push_word(&mut self.pending, tag, bytes.len() as u64);
        self.pending.extend_from_slice(bytes);
        // A row can have many long texts.
        self.end_row();
    }
}

#[inline]
pub(crate) fn push_word(bytes: &mut Vec<u8>, tag: u8, word: u64) {
    let mut item = [tag; 9];
    item[1..].copy_from_slice(&word.to_be_bytes());
    bytes.extend_from_slice(&item);
}
