//! What the phone is like, and what goes wrong with it.

use std::net::SocketAddr;

use clap::{Parser, ValueEnum};

pub(super) use crate::flags::FaultPeriod;
use crate::{
    answers::Answers,
    flags::{Sensors, fault_period, loopback},
};

/// The times of faults count from when sampling first starts.
#[derive(Clone, Debug, Parser)]
pub struct Options {
    /// Where usbmuxd listens: a loopback address. Port 0 takes any that is free
    #[arg(long, value_name = "IP:PORT", default_value = "127.0.0.1:27016", value_parser = loopback)]
    pub(super) listen: SocketAddr,
    /// The version of iOS. From 17.4 on, Instruments is behind a tunnel and service discovery
    #[arg(long, value_name = "VERSION", default_value = "16.7", value_parser = version)]
    pub(super) style: String,
    /// Also offer service discovery here, as another tool's tunnel would
    #[arg(long, value_name = "IP:PORT", value_parser = loopback)]
    pub(super) rsd: Option<SocketAddr>,
    /// The bundle identifier of the app that is running
    #[arg(long, value_name = "BUNDLE", default_value = "com.example.demo")]
    pub(super) app: String,
    /// How many phones are plugged in
    #[arg(long, value_name = "N", default_value_t = 1)]
    pub(super) devices: u8,
    /// How many of them, from the first, are on Wi-Fi and not on a cable
    #[arg(long, value_name = "N", default_value_t = 0)]
    pub(super) wifi: u8,
    /// Send the samples in this file from `frametare qualify --save`, and no others
    #[arg(long, value_name = "FILE", value_parser = |path: &str| Answers::read(path, "ios"))]
    pub(super) replay: Option<Answers>,
    /// Chooses the jitter and the values
    #[arg(long, value_name = "N", default_value_t = 1)]
    pub(super) seed: u64,

    /// Accept setSamplingRate: and stay at 0.988 Hz
    #[arg(long, help_heading = "Faults")]
    pub(super) ignore_rate: bool,
    /// Answer setSamplingRate: with an error
    #[arg(long, help_heading = "Faults")]
    pub(super) reject_rate: bool,
    /// Refuse to be recorded, for this reason
    #[arg(long, value_name = "WHY", help_heading = "Faults")]
    pub(super) refuse: Option<Refusal>,
    /// Never answer this call, such as setSamplingRate:
    #[arg(long, value_name = "SELECTOR", help_heading = "Faults")]
    pub(super) hang: Option<String>,
    /// Send no GPU samples at a time and for a length, such as 5s+3s. Times count from the first start of sampling
    #[arg(long, value_name = "AT+FOR", value_parser = fault_period, help_heading = "Faults")]
    pub(super) stall: Vec<FaultPeriod>,
    /// Send no lists of processes
    #[arg(long, value_name = "AT+FOR", value_parser = fault_period, help_heading = "Faults")]
    pub(super) stall_app: Vec<FaultPeriod>,
    /// Leave the app out of the lists of processes, though it runs
    #[arg(long, value_name = "AT+FOR", value_parser = fault_period, help_heading = "Faults")]
    pub(super) unlist_app: Vec<FaultPeriod>,
    /// What the kernel's trace is like
    #[arg(long, default_value = "working", help_heading = "Faults")]
    pub(super) tracing: Tracing,
    /// Lose the kernel's events, as a slow connection does
    #[arg(long, value_name = "AT+FOR", value_parser = fault_period, help_heading = "Faults")]
    pub(super) lose_events: Vec<FaultPeriod>,
    /// Refuse a tunnel while another is open
    #[arg(long, help_heading = "Faults")]
    pub(super) one_tunnel: bool,
    /// Hold lists of processes back, and send so many in one message
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u32).range(1..=16), help_heading = "Faults")]
    pub(super) rows_per_push: u32,
    /// Answer the start of process sampling with this notice, and send no lists
    #[arg(long, value_name = "NOTICE", help_heading = "Faults")]
    pub(super) reject_config: Option<String>,
    /// Send a process's columns in the opposite order to the one asked for
    #[arg(long, help_heading = "Faults")]
    pub(super) reverse_columns: bool,
    /// Answer so many launches with error 2, as while the old instance is ending
    #[arg(long, value_name = "N", default_value_t = 0, help_heading = "Faults")]
    pub(super) launch_errors: u64,
    /// Have the launched app print so many lines at once
    #[arg(long, value_name = "N", default_value_t = 0, help_heading = "Faults")]
    pub(super) launch_output: u32,
    /// Report thermal state 2 for a while
    #[arg(long, value_name = "AT+FOR", value_parser = fault_period, help_heading = "Faults")]
    pub(super) throttle: Vec<FaultPeriod>,
    /// What the phone says of its heat and battery
    #[arg(long, default_value = "working", help_heading = "Faults")]
    pub(super) sensors: Sensors,
    /// Have no stored ticket for the developer image, so that one would have to come from Apple
    #[arg(long, help_heading = "Faults")]
    pub(super) no_ticket: bool,
    /// Give timestamps as reals, in seconds
    #[arg(long, help_heading = "Faults")]
    pub(super) real_timestamps: bool,
    /// Pull the cable
    #[arg(long, value_name = "AT+FOR", value_parser = fault_period, help_heading = "Faults")]
    pub(super) disconnect: Vec<FaultPeriod>,
    /// End the app, and start it again with a new pid
    #[arg(long, value_name = "AT+FOR", value_parser = fault_period, help_heading = "Faults")]
    pub(super) restart_app: Vec<FaultPeriod>,
    /// Go on sending GPU samples, all with the last timestamp
    #[arg(long, value_name = "AT+FOR", value_parser = fault_period, help_heading = "Faults")]
    pub(super) repeat_keys: Vec<FaultPeriod>,
    /// Draw nothing, so that the frame rate of the samples that cover this time falls
    #[arg(long, value_name = "AT+FOR", value_parser = fault_period, help_heading = "Faults")]
    pub(super) freeze: Vec<FaultPeriod>,
    /// Send GPU samples that are no archives
    #[arg(long, value_name = "AT+FOR", value_parser = fault_period, help_heading = "Faults")]
    pub(super) garble: Vec<FaultPeriod>,
    /// Leave this field out of GPU samples, such as "Tiler Utilization %"
    #[arg(long, value_name = "FIELD", help_heading = "Faults")]
    pub(super) omit: Vec<String>,
    /// Cut messages into fragments of this size
    #[arg(long, value_name = "BYTES", default_value_t = 65_504, value_parser = clap::value_parser!(u16).range(16..), help_heading = "Faults")]
    pub(super) fragment: u16,
    /// Send so many GPU samples as fast as they are acknowledged, and then no more
    #[arg(long, value_name = "N", help_heading = "Faults")]
    pub(super) flood: Option<u64>,
}

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
pub(super) enum Refusal {
    /// This computer has no pairing record
    Unpaired,
    /// The phone no longer knows this computer's record
    NotTrusted,
    Locked,
    DeveloperModeOff,
    NoDeveloperImage,
    AppNotRunning,
}

/// What the kernel's trace is like.
#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
pub(super) enum Tracing {
    /// An event for each frame
    Working,
    /// No frame events, as on an iPhone 5s
    Silent,
    /// Another session owns the trace
    Busy,
    /// Twice as many frames as Core Animation counts, as on some 120 Hz devices
    Doubled,
}

impl Options {
    pub(super) fn major_version(&self) -> u32 {
        self.style.split('.').next().and_then(|major| major.parse().ok()).unwrap_or(0)
    }
}

fn version(text: &str) -> Result<String, String> {
    match text.split('.').map(str::parse::<u8>).collect::<Result<Vec<_>, _>>().as_deref() {
        Ok([major]) => Ok(format!("{major}.0")),
        Ok(_) => Ok(text.into()),
        Err(_) => Err("give a version, such as 16 or 17.4".into()),
    }
}
