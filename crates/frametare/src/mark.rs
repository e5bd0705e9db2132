//! `frametare mark`.

use anyhow::Result;
use frametare_record::MarkError;

use crate::{args::MarkArgs, output};

pub fn run(args: &MarkArgs) -> Result<()> {
    let name = &args.name;
    match frametare_record::mark(name, args.recording.as_deref()) {
        Err(error @ MarkError::Several(_)) => return Err(error.into()),
        // A script must run the same with no recorder.
        Err(error) => output::warn(&[format!("{error}, so the marker {name:?} was not set")]),
        Ok(()) => {}
    }
    Ok(())
}
