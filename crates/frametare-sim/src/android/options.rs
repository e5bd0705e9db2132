//! What the device and its app are like, and what goes wrong.

use std::{net::SocketAddr, time::Duration};

use clap::{
    Parser, ValueEnum,
    builder::{PossibleValuesParser, TypedValueParser},
};
use humantime::parse_duration;

use crate::{
    answers::Answers,
    flags::{FaultPeriod, Sensors, fault_period, loopback},
};

/// The app is com.example.demo. It starts to draw half a second after its frames are first asked for,
/// and the times of faults count from then. A frame takes 5 ms. Frame 50 of every 200 takes 100 ms, in
/// layout, and frame 150 takes 150 ms, in drawing commands.
#[derive(Clone, Debug, Parser)]
pub struct Options {
    /// A loopback address. Port 0 takes any that is free
    #[arg(long, value_name = "IP:PORT", default_value = "127.0.0.1:5600", value_parser = loopback)]
    pub(super) listen: SocketAddr,
    /// Print as this version of Android does
    #[arg(long, default_value = "15", value_parser = PossibleValuesParser::new(["7", "10", "12", "15"]).try_map(|version| version.parse::<u32>()))]
    pub(super) style: u32,
    /// How the app draws
    #[arg(long, default_value = "view")]
    pub(super) app: App,
    /// The display's rate
    #[arg(long, default_value = "60", value_parser = clap::value_parser!(i64).range(30..=165))]
    pub(super) hz: i64,
    /// The rate of the display's fastest mode [default: --hz]
    #[arg(long, value_name = "HZ")]
    pub(super) fastest_hz: Option<i64>,
    /// Draw this many frames, and then keep the screen still [default: no end]
    #[arg(long, value_name = "N")]
    pub(super) frames: Option<u64>,
    /// Show a dialog, which draws every tenth frame
    #[arg(long)]
    pub(super) dialog: bool,
    /// Close that dialog
    #[arg(long, value_name = "AT", value_parser = parse_duration, requires = "dialog")]
    pub(super) close_dialog: Option<Duration>,
    /// The name of the app's main process
    #[arg(long, value_name = "NAME", default_value = "com.example.demo")]
    pub(super) process_name: String,
    /// Keep a further helper process busy for 40% of a core, and replace it every 2 s
    #[arg(long)]
    pub(super) short_helpers: bool,
    /// Never give every Nth frame a time of completion
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(i64).range(2..))]
    pub(super) no_completion: Option<i64>,
    /// Hold the app's main thread for this long in each dumpsys gfxinfo
    #[arg(long, value_name = "TIME", default_value = "0s", value_parser = parse_duration)]
    pub(super) dump_cost: Duration,
    /// Begin the first dumpsys gfxinfo this late, as a busy device does
    #[arg(long, value_name = "TIME", default_value = "0s", value_parser = parse_duration)]
    pub(super) first_dump_delay: Duration,
    /// Have the app's main thread neither draw nor answer for a while
    #[arg(long, value_name = "AT+FOR", value_parser = fault_period)]
    pub(super) hang: Option<FaultPeriod>,
    /// The name of the app's activity
    #[arg(long, value_name = "NAME", default_value = "com.example.demo.Main")]
    pub(super) activity: String,
    /// Stop the recorder at this step
    #[arg(long, value_name = "WHY")]
    pub(super) refuse: Option<Refusal>,
    /// Answer no command for a while, such as 2s+3s, so that the rings overrun
    #[arg(long, value_name = "AT+FOR", value_parser = fault_period)]
    pub(super) stall: Option<FaultPeriod>,
    /// Drop the connection for a while
    #[arg(long, value_name = "AT+FOR", value_parser = fault_period)]
    pub(super) disconnect: Option<FaultPeriod>,
    /// End the app, and start it again after a while
    #[arg(long, value_name = "AT+FOR", value_parser = fault_period)]
    pub(super) restart_app: Option<FaultPeriod>,
    /// Write hwui's leak dump to the log
    #[arg(long, value_name = "AT", value_parser = parse_duration)]
    pub(super) leak: Option<Duration>,
    /// Have only the old shell, which has no exit status and ends its lines in CRLF
    #[arg(long)]
    pub(super) old_shell: bool,
    /// Draw no slow frames
    #[arg(long)]
    pub(super) steady: bool,
    /// Name layers as this kind of build does
    #[arg(long, value_name = "BUILD", default_value = "plain")]
    pub(super) layer_names: LayerNames,
    /// How many frames a window keeps
    #[arg(long, value_name = "ROWS", default_value_t = 120)]
    pub(super) window_ring: usize,
    /// Keep 64 rows of a layer, with a 0 for each dropped buffer, as newer builds do
    #[arg(long)]
    pub(super) short_layer_ring: bool,
    /// Give nine frames in ten a deadline of two periods
    #[arg(long)]
    pub(super) long_deadline: bool,
    /// Replace the app's surfaces with new ones
    #[arg(long, value_name = "AT", value_parser = parse_duration)]
    pub(super) recreate_surface: Option<Duration>,
    /// Create the app's surfaces this long after a launch
    #[arg(long, value_name = "TIME", default_value = "0s", value_parser = parse_duration)]
    pub(super) surface_delay: Duration,
    /// Have a game draw into its window too, for a while
    #[arg(long, value_name = "AT+FOR", value_parser = fault_period)]
    pub(super) window_draws: Option<FaultPeriod>,
    /// Give the app a second launcher activity, as LeakCanary does
    #[arg(long)]
    pub(super) two_launchers: bool,
    /// Run a copy of the app in a work profile, with 400 MiB
    #[arg(long)]
    pub(super) work_profile: bool,
    /// Keep the app's helper process running while the app is not
    #[arg(long)]
    pub(super) helper_survives: bool,
    /// Put the app's windows into its helper process
    #[arg(long)]
    pub(super) windows_in_helper: bool,
    /// Report thermal state 2, and a lower clock, for a while
    #[arg(long, value_name = "AT+FOR", value_parser = fault_period)]
    pub(super) throttle: Option<FaultPeriod>,
    /// What the device says of its heat, battery and clocks
    #[arg(long, default_value = "working")]
    pub(super) sensors: Sensors,
    /// Give the answers in this file from `frametare qualify --save`, and no others
    #[arg(long, value_name = "FILE", value_parser = |path: &str| Answers::read(path, "android"))]
    pub(super) replay: Option<Answers>,
}

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
pub(super) enum LayerNames {
    /// PACKAGE/ACTIVITY#N
    Plain,
    /// VRI-PACKAGE/ACTIVITY#N, and a hash before a SurfaceView
    Vri,
    /// PACKAGE/ACTIVITY$_PID#N, and a hash before a SurfaceView
    Samsung,
    /// PACKAGE/ACTIVITY$_PID#N, and a hash after a SurfaceView
    Tablet,
}

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
pub(super) enum App {
    /// With Android's own renderer
    View,
    /// Into a SurfaceView
    Game,
    /// Straight into its window, as a NativeActivity does
    Native,
}

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
pub(super) enum Refusal {
    Unauthorised,
    Offline,
    AppNotRunning,
}
