//! The kernel's trace. No captured stream was found, so it is laid out as other clients read it.

use std::{ops::Range, time::Duration};

use plist::Value;

use super::{Phone, archive::archived, options::Tracing};

const FRAME_ID: u32 = 0x3180_0318;
/// An event of the same subclass, which is no frame.
const OTHER_ID: u32 = 0x3180_0108;
const FRAME_TICKS: u64 = 400_000;
const TICKS_PER_US: u64 = 24;
const BOOT_TICKS: u64 = 900_000_000_000;

/// Mach's clock, at a time since sampling started.
pub(super) fn ticks_at(time: Duration) -> u64 {
    BOOT_TICKS + time.as_micros() as u64 * TICKS_PER_US
}

/// The ticks of the frames that the screen shows within `times`, at 60 Hz.
pub(super) fn frames_in(phone: &Phone, times: Range<Duration>) -> impl Iterator<Item = u64> {
    let vsyncs = (ticks_at(times.start).next_multiple_of(FRAME_TICKS)..ticks_at(times.end))
        .step_by(FRAME_TICKS as usize);
    vsyncs.filter(|ticks| {
        !is_still(time_of(*ticks))
            && !phone.options.freeze.iter().any(|freeze| freeze.contains(&time_of(*ticks)))
    })
}

/// The screen is still for two seconds in each minute.
pub(super) fn is_still(time: Duration) -> bool {
    (40..42).contains(&(time.as_secs() % 60))
}

fn time_of(ticks: u64) -> Duration {
    Duration::from_micros((ticks - BOOT_TICKS) / TICKS_PER_US)
}

/// How often a client with this configuration wants events.
pub(super) fn interval_of(config: Option<&Value>) -> Result<Duration, &'static str> {
    let setting = |name| config?.as_dictionary()?.get(name);
    let trigger = setting("tc")
        .and_then(|all| all.as_array()?.first()?.as_dictionary())
        .ok_or("no trigger")?;
    let filters = trigger
        .get("kdf2")
        .and_then(|set| set.as_dictionary()?.get("NSSet")?.as_array())
        .ok_or("kdf2 is no set")?;
    let lets_through = |filter: u64| [0x3180, 0x31ff, 0xffff].contains(&(filter >> 16));
    filters
        .iter()
        .filter_map(Value::as_unsigned_integer)
        .find(|filter| lets_through(*filter))
        .ok_or("no filter has the frames")?;
    Ok(Duration::from_millis(
        setting("ur").and_then(Value::as_unsigned_integer).unwrap_or(3000).clamp(100, 10_000),
    ))
}

/// The first message. With `status` other than 0, no more come.
pub(super) fn notice(text: &str, status: u64) -> Vec<u8> {
    archived(|archive| archive.plain_table([("notice", text.into()), ("status", status.into())]))
}

/// It has a frame's id where an event's would be.
pub(super) fn snapshot() -> Vec<u8> {
    [&[0x07, 0x58, 0xa2, 0x59][..], &event(BOOT_TICKS, FRAME_ID)[4..]].concat()
}

/// The header and the map of threads. Its padding has stale bytes, which look like frames of `now`.
pub(super) fn header(now: Duration) -> Vec<u8> {
    let mut header = [0x55aa_0200_u32, 1, 0, 0, 0, 1, 24_000_000, 0].map(u32::to_le_bytes).concat();
    header.resize(288, 0);
    header.extend(
        [&7_u64.to_le_bytes()[..], &66_u32.to_le_bytes(), b"backboardd\0\0\0\0\0\0\0\0\0\0"]
            .concat(),
    );
    while header.len() < 4096 {
        header.extend(event(ticks_at(now), FRAME_ID));
    }
    header
}

/// The events of `times`.
pub(super) fn events(phone: &Phone, times: Range<Duration>) -> Vec<u8> {
    let is_sent =
        |ticks: &u64| !phone.options.lose_events.iter().any(|loss| loss.contains(&time_of(*ticks)));
    let offsets: &[u64] = match phone.options.tracing {
        Tracing::Working => &[0],
        Tracing::Doubled => &[FRAME_TICKS / 2, 0],
        Tracing::Silent | Tracing::Busy => &[],
    };
    let events = frames_in(phone, times).filter(is_sent).flat_map(|ticks| {
        offsets
            .iter()
            .map(move |offset| event(ticks - offset, FRAME_ID))
            .chain([event(ticks + 50, OTHER_ID)])
    });
    events.flatten().collect()
}

/// Its time, four arguments, its thread, its id with its core, and a spare word.
fn event(ticks: u64, id: u32) -> Vec<u8> {
    [ticks, FRAME_ID.into(), 0, 0, 0, 7, id.into(), 0].map(u64::to_le_bytes).concat()
}
