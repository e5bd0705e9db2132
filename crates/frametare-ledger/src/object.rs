//! What a ledger tells of one object.

use std::{backtrace::Backtrace, borrow::Cow, fmt, panic::Location, sync::Arc};

use crate::tally::{Kind, Size};

/// What a ledger records about one object.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Object {
    /// The ledger's id for the object: the number of objects tracked before it.
    pub id: u64,
    /// The graphics API's id for the object. `None` unless it was given to
    /// [`Ledger::track_native`](crate::Ledger::track_native).
    pub native_id: Option<u64>,
    /// The object's kind.
    pub kind: Kind,
    /// The label that the app gave the object.
    pub label: Cow<'static, str>,
    /// The object's current size.
    pub bytes: u64,
    /// The source location where the object was tracked.
    pub site: &'static Location<'static>,
    /// The number of frames that had been completed when the object was tracked.
    pub born_frame: u64,
    /// The call stack when the object was tracked. `None` unless the ledger keeps backtraces.
    pub backtrace: Option<Arc<Backtrace>>,
}

impl fmt::Display for Object {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(
            out,
            "{} {:?} (id {}, {}, made at {}:{} in frame {})",
            self.kind.name(),
            self.label,
            self.native_id.unwrap_or(self.id),
            Size(self.bytes),
            self.site.file(),
            self.site.line(),
            self.born_frame
        )
    }
}
