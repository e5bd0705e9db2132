//! Parsers for the flag values that both simulators use.

use std::{net::SocketAddr, time::Duration};

use clap::ValueEnum;
use humantime::parse_duration;

/// When a fault is active. It is written `AT+FOR`, such as `5s+3s`.
pub type FaultPeriod = std::ops::Range<Duration>;

pub fn fault_period(text: &str) -> Result<FaultPeriod, String> {
    let (start, length) = text.split_once('+').ok_or("write it as 5s+3s")?;
    let time = |text| {
        let time = parse_duration(text).map_err(|error| format!("{error}; write it as 5s+3s"))?;
        Ok::<_, String>(time.min(Duration::from_secs(u32::MAX.into())))
    };
    Ok(time(start)?..time(start)? + time(length)?)
}

pub fn loopback(text: &str) -> Result<SocketAddr, String> {
    let address = text.parse().ok().filter(|address: &SocketAddr| address.ip().is_loopback());
    address.ok_or_else(|| "give a loopback address, such as 127.0.0.1:27016".into())
}

/// What a device says of its heat and battery.
#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
pub enum Sensors {
    Working,
    Denied,
    /// Impossible or forced values
    Nonsense,
}
