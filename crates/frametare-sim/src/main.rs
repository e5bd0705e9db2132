//! The `frametare-sim` command line.

use std::{
    io::{self, Write},
    process::ExitCode,
};

use clap::Parser;
use frametare_sim::ios;

#[derive(Parser)]
#[command(version, about)]
enum Cli {
    /// An iPhone behind its own usbmuxd. It prints one line when it is ready, and logs calls to standard error
    Ios(ios::Options),
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> ExitCode {
    let Cli::Ios(options) = Cli::parse();
    let phone =
        ios::Phone::new(options, |line| _ = io::stderr().write_all(format!("{line}\n").as_bytes()));
    let Err(error) = ios::serve(phone, |ready| _ = writeln!(io::stdout(), "{ready}")).await;
    eprintln!("frametare-sim: {error:#}");
    ExitCode::from(2)
}
