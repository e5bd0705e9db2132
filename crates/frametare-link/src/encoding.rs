//! The bytes that an app sends: a greeting, and then messages. Nothing goes the other way.
//!
//! The greeting is `FTLK`, the version as a `u16` and the app's process id as a `u32`. Each message
//! is its length as a `u16` and then its `postcard` bytes. All numbers of fixed size are little-endian.

use std::io::{self, Read};

use frametare_core::RecordKinds;

use crate::wire::{AppTime, Message, ThreadTimes};

/// A recorder refuses a higher version, so raise it only for a change that skipping cannot handle.
pub(crate) const VERSION: u16 = 2;
const MAGIC: &[u8; 4] = b"FTLK";
const MAX_MESSAGE_BYTES: usize = 512;
/// With its length in front.
pub(crate) const MAX_ENCODED_BYTES: usize = 2 + MAX_MESSAGE_BYTES;
/// How many variants of [`Message`] are sent under a number of their own.
const KNOWN_MESSAGES: u32 = 34;

pub(crate) fn greeting(pid: u32) -> Vec<u8> {
    [&MAGIC[..], &VERSION.to_le_bytes(), &pid.to_le_bytes()].concat()
}

/// Adds a message's bytes.
pub fn append(message: &Message, bytes: &mut Vec<u8>) {
    bytes.extend_from_slice(encode(message, &mut [0; MAX_ENCODED_BYTES]));
}

/// The message's length and then its bytes.
#[inline]
pub(crate) fn encode<'a>(message: &Message, room: &'a mut [u8; MAX_ENCODED_BYTES]) -> &'a [u8] {
    let buffer = &mut room[2..];
    let body = match *message {
        Message::DroppedOf(count, kinds) => {
            postcard::to_slice(&(Message::Dropped(count), kinds.bits()), buffer)
        }
        Message::Frame { thread: Some(thread), .. } => {
            postcard::to_slice(&(message, thread), buffer)
        }
        Message::Failed(status) => postcard::to_slice(&(Message::Goodbye, status), buffer),
        Message::FramesFollow { app, since_boot_ns } => {
            postcard::to_slice(&(Message::Clocks { app, since_boot_ns }, true), buffer)
        }
        _ => postcard::to_slice(message, buffer),
    };
    // A name and a few numbers always fit.
    let length = body.map_or(0, |body| body.len());
    room[..2].copy_from_slice(&(length as u16).to_le_bytes());
    &room[..2 + length]
}

/// As [`encode`] would a [`Message::SplitFrame`], or without `times` a plain [`Message::Frame`]. A whole
/// message is large, and building one would take much of a hook's time. `None` if the name is too long.
#[inline]
pub(crate) fn encode_frame<'a>(
    stream: &str,
    at: AppTime,
    times: Option<ThreadTimes>,
    room: &'a mut [u8; 128],
) -> Option<&'a [u8]> {
    const FRAME: u8 = 1;
    const SPLIT_FRAME: u8 = 15;
    let body = match times {
        Some(times) => postcard::to_slice(&(SPLIT_FRAME, stream, at, times), &mut room[2..]),
        None => postcard::to_slice(&(FRAME, stream, at, [0_u8; 4]), &mut room[2..]),
    };
    let length = body.ok()?.len();
    room[0] = length as u8;
    Some(&room[..2 + length])
}

/// The app's process id.
pub fn read_greeting(input: &mut impl Read) -> io::Result<u32> {
    if read_array(input)? != *MAGIC {
        return Err(invalid("it does not speak frametare's link protocol".into()));
    }
    match u16::from_le_bytes(read_array(input)?) {
        ..=VERSION => Ok(u32::from_le_bytes(read_array(input)?)),
        newer => Err(invalid(format!(
            "it speaks link version {newer} and this recorder only {VERSION}; update frametare"
        ))),
    }
}

/// `None` for a message of a later frametare, which has been skipped.
pub fn read_message(input: &mut impl Read) -> io::Result<Option<Message>> {
    let length = usize::from(u16::from_le_bytes(read_array(input)?));
    let mut buffer = [0; MAX_MESSAGE_BYTES];
    let body = buffer
        .get_mut(..length)
        .ok_or_else(|| invalid(format!("it sent a message of {length} bytes")))?;
    input.read_exact(body)?;
    if postcard::from_bytes::<u32>(body).is_ok_and(|variant| variant >= KNOWN_MESSAGES) {
        return Ok(None);
    }
    let (mut message, rest) = postcard::take_from_bytes(body)
        .map_err(|error| invalid(format!("it sent a message that cannot be read ({error})")))?;
    if let Message::Frame { thread, .. } = &mut message {
        *thread = postcard::from_bytes(rest).ok();
    }
    Ok(Some(match (message, postcard::from_bytes(rest)) {
        (Message::Dropped(count), Ok(bits)) => {
            Message::DroppedOf(count, RecordKinds::from_bits_truncate(bits))
        }
        (Message::Goodbye, _) if !rest.is_empty() => Message::Failed(rest[0]),
        (Message::Clocks { app, since_boot_ns }, Ok(1)) => {
            Message::FramesFollow { app, since_boot_ns }
        }
        (message, _) => message,
    }))
}

fn read_array<const LENGTH: usize>(input: &mut impl Read) -> io::Result<[u8; LENGTH]> {
    let mut bytes = [0; LENGTH];
    input.read_exact(&mut bytes).map(|()| bytes)
}

fn invalid(reason: String) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, reason)
}

#[cfg(test)]
mod pinned;

#[cfg(test)]
mod tests {
    use super::*;
    use crate::wire::{cut, name};

    #[test]
    fn the_largest_message_fits_and_a_long_name_is_cut_between_characters() {
        let stream = name(&"é".repeat(500));
        assert_eq!(stream.as_str(), "é".repeat(98) + "…");
        let most = Some(u64::MAX);
        let message = Message::Frame {
            stream,
            at: i64::MIN,
            requested: Some(i64::MIN),
            draw_ns: most,
            budget_ns: most,
            warm_up: true,
            thread: Some(u32::MAX),
        };
        let mut bytes = Vec::new();
        append(&message, &mut bytes);
        assert_eq!(read_message(&mut &bytes[..]).unwrap(), Some(message));
    }

    #[test]
    fn the_short_way_to_encode_a_frame_gives_the_same_bytes() {
        let (text, at, most) = ("GL window 18446744073709551615", i64::MIN, u64::MAX);
        let times = ThreadTimes {
            thread: u32::MAX,
            running_ns: most,
            gpu_wait_ns: most,
            compilation_ns: most,
            slept_ns: most,
            overlay_ns: most,
            others_running_ns: most,
            others_compilation_ns: most,
            ..ThreadTimes::default()
        };
        let stream = name(text);
        let plain = Message::Frame {
            stream,
            at,
            requested: None,
            draw_ns: None,
            budget_ns: None,
            warm_up: false,
            thread: None,
        };
        for (times, message) in
            [(Some(times), Message::SplitFrame { stream: cut(text), at, times }), (None, plain)]
        {
            assert_eq!(
                encode_frame(text, at, times, &mut [0; _]),
                Some(encode(&message, &mut [0; _]))
            );
        }
    }

    #[test]
    fn version_1_is_still_read() {
        let mut bytes = &b"FTLK\x01\0\x07\0\0\0\x05\0\x03\x02go\x02"[..];
        assert_eq!(read_greeting(&mut bytes).unwrap(), 7);
        assert_eq!(
            read_message(&mut bytes).unwrap(),
            Some(Message::Marker { name: name("go"), at: 1 })
        );
    }

    #[test]
    fn a_newer_app_says_which_side_to_update() {
        let error = read_greeting(&mut &b"FTLK\x03\0\x07\0\0\0"[..]).unwrap_err();
        assert!(error.to_string().ends_with("update frametare"));
    }
}
