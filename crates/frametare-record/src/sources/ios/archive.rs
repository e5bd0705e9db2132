//! Keyed archives: the graphs of objects that DTX messages carry.

mod bplist;
mod object;
mod read;
mod write;

pub(super) use self::write::encode;
pub use self::{
    object::{ArchiveError, Object},
    read::{decode, decode_top},
};
