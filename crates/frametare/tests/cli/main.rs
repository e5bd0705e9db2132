//! The `frametare` program, run as a user runs it.
//!
//! The modules that are only for Linux read `/proc`, or use its shell tools or browsers throughout.

#[cfg(target_os = "linux")]
mod accept;
#[cfg(target_os = "linux")]
mod accidents;
#[cfg(target_os = "linux")]
mod android;
#[cfg(target_os = "linux")]
mod android_builds;
#[cfg(target_os = "linux")]
mod android_faults;
#[cfg(target_os = "linux")]
mod android_simulator;
#[cfg(target_os = "linux")]
mod bench;
#[cfg(target_os = "linux")]
mod bench_script;
mod check;
#[cfg(target_os = "linux")]
mod chrome;
#[cfg(target_os = "linux")]
mod conditions;
#[cfg(target_os = "linux")]
mod doctor;
mod figures;
mod files;
mod findings;
mod history;
mod history_harm;
mod history_order;
mod ios;
mod ios_faults;
mod ios_frames;
mod ios_simulator;
mod latency;
mod ledger;
#[cfg(target_os = "linux")]
mod limits;
mod link;
#[cfg(target_os = "linux")]
mod live;
#[cfg(target_os = "linux")]
mod live_page;
mod log_faults;
mod log_kinds;
mod log_windows;
mod logs;
mod markdown;
mod metal;
mod prepare;
#[cfg(target_os = "linux")]
mod presentmon;
#[cfg(target_os = "linux")]
mod process_memory;
#[cfg(target_os = "linux")]
mod profile;
mod project;
mod reading;
#[cfg(target_os = "linux")]
mod record;
mod released;
#[cfg(target_os = "linux")]
mod report;
#[cfg(target_os = "linux")]
mod report_plots;
#[cfg_attr(not(target_os = "linux"), allow(dead_code, reason = "the Linux modules use the rest"))]
mod rows;
mod secrets;
mod slowness;
#[cfg(target_os = "linux")]
mod steps;
mod structure;
#[cfg_attr(not(target_os = "linux"), allow(dead_code, reason = "the Linux modules use the rest"))]
mod support;
#[cfg(target_os = "linux")]
mod timeline;
mod wrong_runs;
