//! The `frametare-sim` command line.

use std::{
    io::{self, Write},
    process::ExitCode,
};

use clap::Parser;
use frametare_sim::{android, ios};

#[derive(Parser)]
#[command(version, about)]
enum Cli {
    /// An iPhone behind its own usbmuxd. It prints one line when it is ready, and logs calls to standard error
    Ios(ios::Options),
    /// An Android device for `adb connect`. It prints one line when it is ready, and logs commands to standard error
    Android(android::Options),
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> ExitCode {
    let log = |line: &str| _ = io::stderr().write_all(format!("{line}\n").as_bytes());
    let ready = |ready: &str| _ = writeln!(io::stdout(), "{ready}");
    let Err(error) = match Cli::parse() {
        Cli::Ios(options) => ios::serve(ios::Phone::new(options, log), |line| ready(&line)).await,
        Cli::Android(options) => android::serve(options, log, ready),
    };
    eprintln!("frametare-sim: {error:#}");
    ExitCode::from(2)
}
