//! The `frametare` program, run as a user runs it.
//!
//! The modules that are only for Linux read `/proc`, or use its shell tools throughout.

#[cfg(target_os = "linux")]
mod accept;
#[cfg(target_os = "linux")]
mod accidents;
#[cfg(target_os = "linux")]
mod android;
#[cfg(target_os = "linux")]
mod android_bench;
#[cfg(target_os = "linux")]
mod android_builds;
mod check;
#[cfg(target_os = "linux")]
mod conditions;
mod figures;
mod files;
mod ios;
mod ios_faults;
mod ledger;
#[cfg(target_os = "linux")]
mod limits;
mod link;
#[cfg(target_os = "linux")]
mod live;
mod log_kinds;
mod logs;
mod prepare;
#[cfg(target_os = "linux")]
mod presentmon;
#[cfg(target_os = "linux")]
mod project;
mod reading;
#[cfg(target_os = "linux")]
mod record;
mod released;
mod report;
mod simulator;
mod slowness;
mod structure;
#[cfg_attr(not(target_os = "linux"), allow(dead_code, reason = "the Linux modules use the rest"))]
mod support;
#[cfg(target_os = "linux")]
mod wrong_runs;
