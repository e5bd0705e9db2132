//! Simulated devices that speak the real wire protocols. They share no code with the recorder.
//!
//! ```no_run
//! use clap::Parser;
//! use frametare_sim::android;
//!
//! let options = android::Options::parse_from(["android", "--app", "game", "--hz", "120"]);
//! let Err(error) = android::serve(options, |command| eprintln!("{command}"), |ready| println!("{ready}"));
//! eprintln!("{error}");
//! ```

pub mod android;
mod answers;
mod flags;
pub mod ios;
