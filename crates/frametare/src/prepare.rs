//! `frametare prepare`: makes a device ready to be recorded.

use std::io::{self, Write};

use anyhow::{Context, Result};
use frametare_record::{RecordError, source::Dialog};

use crate::{args::PrepareArgs, output, sources};

pub fn run(args: &PrepareArgs) -> Result<()> {
    let options = &args.source.options;
    let source = sources::named_in(options).context("name a source, such as --ios")?;
    let prepared = source.prepare(options, &mut Terminal { agrees: args.yes });
    Ok(prepared.map_err(RecordError::from)?)
}

struct Terminal {
    agrees: bool,
}

impl Dialog for Terminal {
    fn say(&mut self, text: &str) {
        output::say(text);
    }

    fn agrees(&mut self, question: &str) -> bool {
        if self.agrees {
            return true;
        }
        _ = write!(io::stderr(), "frametare: {question} [y/N] ");
        let answer = io::stdin().lines().next().and_then(Result::ok).unwrap_or_default();
        _ = writeln!(io::stderr());
        ["y", "yes"].contains(&&*answer.trim().to_lowercase())
    }
}
