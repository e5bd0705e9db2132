//! The values of flags that both simulators have.

use std::{net::SocketAddr, time::Duration};

use humantime::parse_duration;

pub type Spell = std::ops::Range<Duration>;

pub fn spell(text: &str) -> Result<Spell, String> {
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
