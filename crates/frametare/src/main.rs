//! The `frametare` command line: arguments, signals and display.

mod accept;
mod args;
mod bench;
mod devices;
mod doctor;
mod driven;
mod export;
mod failure;
mod gates;
mod group;
mod hash;
mod history;
mod import;
mod input;
mod live;
mod manual;
mod mark;
mod output;
mod output_file;
mod overlay;
mod prepare;
mod progress;
mod qualify;
mod reading;
mod record;
mod signals;
mod sources;
mod verify;

use std::process::ExitCode;

use clap::Parser;

use crate::args::Command;

fn main() -> ExitCode {
    let result = match args::Cli::parse().command {
        Command::Record(args) => record::run(args),
        Command::Overlay(args) => record::with_overlay(args),
        Command::Summary(args) => reading::summary(&args),
        Command::Report(args) => reading::report(&args),
        Command::Export(args) => export::run(&args),
        Command::Import(args) => import::run(&args),
        Command::Verify(args) => verify::run(&args),
        Command::Check(args) => gates::check(&args),
        Command::Compare(args) => gates::compare(&args),
        Command::Mark(args) => mark::run(&args),
        Command::Bench(args) => bench::run(&args),
        Command::History(args) => history::run(&args),
        Command::Accept(args) => accept::run(&args),
        Command::Preset { name } => gates::preset(&name),
        Command::Devices(args) => devices::run(&args),
        Command::Prepare(args) => prepare::run(&args),
        Command::Qualify(args) => qualify::run(&args),
        Command::Doctor { json } => doctor::run(json),
        Command::Man { folder } => manual::man(&folder),
        Command::Completions { shell } => manual::completions(shell),
    };
    result.map_or_else(|error| failure::report(&error), |()| ExitCode::SUCCESS)
}
