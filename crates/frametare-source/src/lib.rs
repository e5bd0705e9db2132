//! What a source of recordings is.
//!
//! A [`Source`] describes itself, and `frametare-record` works from that description alone: it gives
//! the command line's flags, a plan's keys, `devices`, `doctor` and `qualify`. `CONTRIBUTING.md` says
//! how to add one.

mod answers;
mod capture;
mod clock;
mod description;
mod end;
mod options;
mod request;
mod selection;
mod source;

pub use answers::AnswerLog;
pub use capture::{AppProcesses, Capture, Context, Message, Notice, Opened, Poller, Sink, Start};
pub use clock::{Clock, Timeline};
pub use description::{Description, Role};
pub use end::{End, StopFlag, StopKind};
pub use options::{
    APP, InPlan, LAUNCH, OptionKind, OptionSpec, Options, parse_address, parse_time,
};
pub use request::Request;
pub use selection::{OptionError, Syntax, select};
pub use source::{Device, Diagnosis, Dialog, Source, SourceError, describe_device};
