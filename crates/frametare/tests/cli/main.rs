//! The `frametare` program, run as a user runs it.
#![cfg(target_os = "linux")]

mod accept;
mod accidents;
mod android;
mod check;
mod figures;
mod files;
mod ios;
mod ledger;
mod limits;
mod link;
mod live;
mod logs;
mod presentmon;
mod project;
mod reading;
mod record;
mod released;
mod report;
mod simulator;
mod slowness;
mod structure;
mod support;
mod wrong_runs;
