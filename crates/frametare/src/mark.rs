//! `frametare mark`.

use frametare_record::MarkError;

use crate::{args::MarkArgs, failure::Outcome, output};

pub fn run(args: &MarkArgs) -> Outcome {
    match frametare_record::mark(&args.name, args.recording.as_deref()) {
        Err(error @ MarkError::Several(_)) => return Err(error.into()),
        // A script must run the same with no recorder.
        Err(error) => {
            output::warn(&[format!("{error}, so the marker {:?} was not set", args.name)])
        }
        Ok(()) => {}
    }
    Ok(())
}
