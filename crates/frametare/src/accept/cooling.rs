//! The waits before a round: the plan's cooldown, and a phone's thermal state.

use std::{
    io::{self, IsTerminal, Write},
    thread,
    time::{Duration, Instant, SystemTime},
};

use frametare_core::catalogue::CONDITIONS_INTERVAL;
use frametare_record::source::StopFlag;

use super::{attempt::INTERRUPTED, plan::Plan};
use crate::{output, sources};

/// How much longer to wait. Both clocks must have passed the cooldown, so that neither a suspend
/// nor a change of the date cuts it short. `wall` is `None` while that clock is behind its start.
pub fn cooldown_left(cooldown: Duration, monotonic: Duration, wall: Option<Duration>) -> Duration {
    cooldown.saturating_sub(monotonic.min(wall.unwrap_or_default()))
}

pub fn cool_down(cooldown: Duration, next_round: u32, stop: &StopFlag) -> Result<(), String> {
    let monotonic = Instant::now();
    let wall = SystemTime::now();
    let mut said_s = None;
    let is_terminal = io::stderr().is_terminal();
    let outcome = loop {
        let left = cooldown_left(cooldown, monotonic.elapsed(), wall.elapsed().ok());
        if stop.take().is_some() {
            break Err(INTERRUPTED.into());
        } else if left.is_zero() {
            break Ok(());
        }
        let left_s = left.as_secs_f64().ceil() as u64;
        let (minutes, seconds) = (left_s / 60, left_s % 60);
        let line = format!("cooling down: round {next_round} starts in {minutes}:{seconds:02}");
        if is_terminal && said_s.replace(left_s) != Some(left_s) {
            _ = write!(io::stderr(), "\rframetare: {line} ");
        } else if !is_terminal && said_s.is_none_or(|said_s| said_s.abs_diff(left_s) >= 30) {
            said_s = Some(left_s);
            output::say(&line);
        }
        thread::sleep(left.min(Duration::from_millis(200)));
    };
    if is_terminal && said_s.is_some() {
        _ = writeln!(io::stderr());
    }
    outcome
}

/// Waits for the phone's thermal state to be normal, if the plan asks for that.
pub fn wait_until_cool(plan: &Plan, stop: &StopFlag) -> Result<(), String> {
    let source = sources::named_in(&plan.options);
    let Some((longest, source)) = plan.thermal_wait.zip(source) else { return Ok(()) };
    let began = Instant::now();
    let mut said_state = None;
    loop {
        let state = source.thermal_state(&plan.options).map_err(|error| error.to_string())?;
        let state = state.ok_or("the device reports no thermal state; leave thermal_wait out")?;
        if state == 0.0 {
            return Ok(());
        } else if began.elapsed() >= longest {
            return Err(format!(
                "the device's thermal state was still {state} after {}; cool it, or raise thermal_wait",
                humantime::format_duration(longest)
            ));
        } else if said_state.replace(state) != Some(state) {
            output::say(&format!("waiting for the device to cool: its thermal state is {state}"));
        }
        let next_reading = (began.elapsed() + CONDITIONS_INTERVAL).min(longest);
        while began.elapsed() < next_reading {
            if stop.take().is_some() {
                return Err(INTERRUPTED.into());
            }
            thread::sleep(Duration::from_millis(100));
        }
    }
}
