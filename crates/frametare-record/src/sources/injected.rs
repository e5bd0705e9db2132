//! The libraries that are loaded into a launched command: their files, and the variables that name them.

pub mod cache;
mod empty_elf;
pub mod layer;
pub mod preload;

use std::{env, ffi::OsString, path::Path};

use frametare_core::{Event, catalogue::LedgerNames};

use crate::source::{Capture, End, Sink, SourceError, Start, Timeline};

pub type Environment = Vec<(&'static str, OsString)>;

/// A file's path in the hooks' folder, and its content.
pub type File = (String, std::borrow::Cow<'static, [u8]>);

const NOT_CARRIED: &str =
    "this frametare was built without its hooks; install it from the whole repository";

/// A list in the environment, with `first` in front of what the user has in it.
fn prepend_to(variable: &'static str, mut first: OsString) -> (&'static str, OsString) {
    if let Some(users) = env::var_os(variable).filter(|list| !list.is_empty()) {
        first.push(if cfg!(windows) { ";" } else { ":" });
        first.push(users);
    }
    (variable, first)
}

/// A list of paths in the environment, or else `default`, with `last` after it. What a recorder that launched this one has added goes.
fn append_to(variable: &'static str, default: &str, last: &Path) -> (&'static str, OsString) {
    let users = env::var_os(variable).filter(|list| !list.is_empty()).unwrap_or(default.into());
    let mut list = OsString::new();
    for path in
        env::split_paths(&users).filter(|path| !is_ours(path) && !path.as_os_str().is_empty())
    {
        list.push(path);
        list.push(":");
    }
    list.push(last);
    (variable, list)
}

/// Whether a path is in the folder of the hooks of any frametare.
fn is_ours(path: &Path) -> bool {
    let name =
        |folder: &Path| folder.file_name().unwrap_or_default().to_string_lossy().into_owned();
    path.ancestors().any(|folder| {
        name(folder).starts_with("hooks-")
            && folder.parent().is_some_and(|parent| name(parent).starts_with("frametare"))
    })
}

/// A library that the user asked for. A loader that cannot find one runs the app without it, and may say nothing.
pub struct Required {
    /// The ledger that it sends a census of once it has attached.
    pub ledger: &'static LedgerNames,
    /// What to call it, with "never attached" after that.
    pub title: &'static str,
    /// Why it may not have attached.
    pub advice: &'static str,
}

/// Fails the recording if a library that is required never attaches.
pub struct AttachmentCheck {
    /// `None` once it has attached, or if none is required.
    awaited: Option<Required>,
    sink: Sink,
    timeline: Option<Timeline>,
}

impl AttachmentCheck {
    pub fn new(required: Option<Required>, sink: Sink) -> Self {
        Self { awaited: required, sink, timeline: None }
    }
}

impl Capture for AttachmentCheck {
    fn start(&mut self, start: &mut Start) -> Result<(), SourceError> {
        self.timeline = Some(start.timeline.clone());
        Ok(())
    }

    fn observe(&mut self, event: &Event) {
        if let Event::Census(census) = event {
            self.awaited.take_if(|required| census.ledger == required.ledger.prefix);
        }
    }

    fn flush(&mut self, _: &End) -> Result<(), String> {
        let Some(Required { title, advice, .. }) = self.awaited else { return Ok(()) };
        let at = self.timeline.as_ref().map(Timeline::now).unwrap_or_default();
        let text =
            format!("{title} never attached, so this has none of its frames or memory. {advice}");
        self.sink.events(vec![Event::warning(at, text)]);
        Err(format!("{title} never attached"))
    }
}
