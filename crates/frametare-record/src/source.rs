//! What a source of recordings is.
//!
//! A [`Source`] describes itself, and the recorder works from that description alone: it gives the
//! command line's flags, a plan's keys, `devices`, `doctor` and `qualify`. `CONTRIBUTING.md` says how to add one.

mod answers;
mod capture;
mod clock;
mod description;
mod end;
mod error;
mod frame_sources;
mod interface;
mod options;
mod request;
mod selection;

pub use answers::AnswerLog;
pub use capture::{AppProcesses, Capture, Context, Message, Notice, Opened, Poller, Sink, Start};
pub use clock::{Clock, SystemClock, Timeline};
pub use description::{Description, Role};
pub use end::{End, StopFlag, StopKind};
pub use error::SourceError;
pub(crate) use frame_sources::FrameSources;
pub use interface::{Device, Diagnosis, Dialog, Source};
pub(crate) use options::parse_address;
pub use options::{InPlan, OptionKind, OptionSpec, Options, parse_time};
pub use request::Request;
pub use selection::{OptionError, Syntax, select};
