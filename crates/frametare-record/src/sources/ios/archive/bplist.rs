//! Reads one object of a binary property list at a time, in place.
//!
//! The `plist` crate builds the whole tree first, with a copy for each shared reference and to any
//! depth. A few hundred bytes could make it use all memory.

use super::object::{ArchiveError, Object};

const TRAILER_BYTES: usize = 32;
const DAMAGED: ArchiveError = ArchiveError("is damaged");

pub(super) struct Plist<'a> {
    bytes: &'a [u8],
    offsets: Numbers<'a>,
    reference_bytes: usize,
    pub top: usize,
}

/// Big-endian numbers of one width.
#[derive(Clone, Copy)]
pub(super) struct Numbers<'a> {
    bytes: &'a [u8],
    width: usize,
}

pub(super) enum Node<'a> {
    Plain(Object),
    Ascii(&'a [u8]),
    Utf16(&'a [u8]),
    Data(&'a [u8]),
    /// An index into the archive's `$objects`.
    Uid(usize),
    Array(Numbers<'a>),
    Dictionary {
        keys: Numbers<'a>,
        values: Numbers<'a>,
    },
}

fn big_endian(bytes: &[u8]) -> u128 {
    bytes.iter().fold(0, |number, byte| number << 8 | u128::from(*byte))
}

fn index(bytes: &[u8]) -> usize {
    big_endian(bytes).try_into().unwrap_or(usize::MAX)
}

fn take<'a>(rest: &mut &'a [u8], count: usize, width: usize) -> Result<&'a [u8], ArchiveError> {
    rest.split_off(..count.checked_mul(width).ok_or(DAMAGED)?).ok_or(DAMAGED)
}

impl Numbers<'_> {
    pub fn get(self, position: usize) -> Option<usize> {
        self.bytes.chunks_exact(self.width).nth(position).map(index)
    }

    pub fn iter(self) -> impl ExactSizeIterator<Item = usize> {
        self.bytes.chunks_exact(self.width).map(index)
    }
}

impl<'a> Plist<'a> {
    pub fn new(bytes: &'a [u8]) -> Result<Self, ArchiveError> {
        let trailer =
            bytes.last_chunk::<TRAILER_BYTES>().filter(|_| bytes.starts_with(b"bplist00"));
        let trailer = trailer.ok_or(ArchiveError("is no binary property list"))?;
        let [offset_bytes, reference_bytes] = [trailer[6], trailer[7]].map(usize::from);
        if ![offset_bytes, reference_bytes].iter().all(|width| (1..=8).contains(width)) {
            return Err(DAMAGED);
        }
        let [count, top, table] = [8, 16, 24].map(|start| index(&trailer[start..start + 8]));
        let offsets = take(&mut bytes.get(table..).ok_or(DAMAGED)?, count, offset_bytes)?;
        Ok(Self {
            bytes,
            offsets: Numbers { bytes: offsets, width: offset_bytes },
            reference_bytes,
            top,
        })
    }

    pub fn node(&self, reference: usize) -> Result<Node<'a>, ArchiveError> {
        let offset = self.offsets.get(reference).ok_or(DAMAGED)?;
        let rest = &mut self.bytes.get(offset..).ok_or(DAMAGED)?;
        let marker = take(rest, 1, 1)?[0];
        let kind = marker >> 4;
        let low = usize::from(marker & 15);
        // A count of 15 or more follows as an integer of its own.
        let count = if low == 15 && matches!(kind, 4..=6 | 10 | 12 | 13) {
            let width = 1 << (take(rest, 1, 1)?[0] & 3);
            index(take(rest, 1, width)?)
        } else {
            low
        };
        let width = self.reference_bytes;
        let references = |rest: &mut _| Ok(Numbers { bytes: take(rest, count, width)?, width });
        let real = |rest: &mut _| Ok(f64::from_bits(big_endian(take(rest, 1, 8)?) as u64));
        Ok(match (kind, low) {
            (0, 0) => Node::Plain(Object::Null),
            (0, 8 | 9) => Node::Plain(Object::Bool(low == 9)),
            // Only the widths of 8 and 16 bytes are signed.
            (1, 3) => Node::Plain(Object::Integer((big_endian(take(rest, 1, 8)?) as i64).into())),
            (1, 0..=4) => {
                Node::Plain(Object::Integer(big_endian(take(rest, 1, 1 << low)?) as i128))
            }
            (2, 2) => Node::Plain(Object::Real(
                f32::from_bits(big_endian(take(rest, 1, 4)?) as u32).into(),
            )),
            (2, 3) => Node::Plain(Object::Real(real(rest)?)),
            (3, 3) => Node::Plain(Object::Date(real(rest)?)),
            (4, _) => Node::Data(take(rest, count, 1)?),
            (5, _) => Node::Ascii(take(rest, count, 1)?),
            (6, _) => Node::Utf16(take(rest, count, 2)?),
            (8, _) => Node::Uid(index(take(rest, 1, low + 1)?)),
            (10 | 12, _) => Node::Array(references(rest)?),
            (13, _) => Node::Dictionary { keys: references(rest)?, values: references(rest)? },
            _ => return Err(DAMAGED),
        })
    }
}
