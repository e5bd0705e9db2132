//! `frametare prepare`: makes a device ready to be recorded.

use std::io::{self, Write};

use anyhow::Context;
use frametare_record::sources;
use frametare_source::Dialog;

use crate::{
    args::PrepareArgs,
    failure::{Failure, Outcome},
    output,
};

pub fn run(args: &PrepareArgs) -> Outcome {
    let options = &args.source.options;
    let sources = sources::built_in();
    let source = sources.iter().find(|source| options.has(source.description().name));
    let mut terminal = Terminal { agrees: args.yes };
    let prepared = source.context("name a source, such as --ios")?.prepare(options, &mut terminal);
    prepared.map_err(|error| Failure::of_recorder(error.into()))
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
