//! The `frametare` command line: arguments, wiring and terminal output.

mod accept;
mod android;
mod args;
mod commands;
mod devices;
mod doctor;
mod failure;
mod gates;
mod input;
mod ios;
mod output;
mod phone;
mod qualify;
mod record;

use std::process::ExitCode;

use clap::Parser;

use crate::args::Command;

fn main() -> ExitCode {
    let result = match args::Cli::parse().command {
        Command::Record(args) => record::run(args),
        Command::Summary(args) => commands::summary(&args),
        Command::Report(args) => commands::report(&args),
        Command::Export(args) => commands::export(&args),
        Command::Import(args) => commands::import(&args),
        Command::Verify(args) => commands::verify(&args),
        Command::Check(args) => gates::check(&args),
        Command::Compare(args) => gates::compare(&args),
        Command::Accept(args) => accept::run(&args),
        Command::Preset { name } => gates::preset(&name),
        Command::Devices(args) => devices::run(args),
        Command::Qualify(args) => qualify::run(&args),
        Command::Doctor { json } => doctor::run(json),
        Command::Man { folder } => commands::man(&folder),
        Command::Completions { shell } => commands::completions(shell),
    };
    result.map_or_else(failure::Failure::report, |()| ExitCode::SUCCESS)
}
