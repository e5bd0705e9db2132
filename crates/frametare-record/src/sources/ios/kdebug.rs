//! The kernel's trace, as Instruments streams it. There is no I/O here: a message's bytes in, times out.

/// Nobody has documented this event. Other tools take it for a frame on the screen.
const FRAME_ID: u32 = 0x3180_0318;
/// The kernel's buffer has wrapped.
const LOST_EVENTS_ID: u32 = 0x0702_0008;
const EVENT_BYTES: usize = 64;
const ID_OFFSET: usize = 48;

const SNAPSHOT_MAGIC: [u8; 4] = [0x07, 0x58, 0xa2, 0x59];
const HEADER_MAGIC: [u8; 4] = [0x00, 0x02, 0xaa, 0x55];
const HEADER_BYTES: usize = 288;
const THREAD_BYTES: usize = 32;
/// The header is padded to this, with stale bytes that may look like events.
const PAGE_BYTES: usize = 4096;

/// The events of one message, in ticks of the device's clock.
#[derive(Debug, Default, PartialEq)]
pub struct Batch {
    /// In the order of time.
    pub frames: Vec<u64>,
    /// When the kernel said that it had lost events.
    pub losses: Vec<u64>,
}

/// Reads a message that is no archive. `None` if it is cut short, since no event spans two.
pub fn parse(message: &[u8]) -> Option<Batch> {
    let events = match message.split_first_chunk() {
        Some((&SNAPSHOT_MAGIC, _)) => &[],
        Some((&HEADER_MAGIC, header)) => {
            let thread_count = u32::from_le_bytes(*header.first_chunk()?) as usize;
            let bytes = thread_count.checked_mul(THREAD_BYTES)?.checked_add(HEADER_BYTES)?;
            message.get(bytes.checked_next_multiple_of(PAGE_BYTES)?..)?
        }
        _ => message,
    };
    let (events, []) = events.as_chunks::<EVENT_BYTES>() else { return None };
    let ticks_of = |id: u32| {
        let own = events.iter().filter(|event| event[ID_OFFSET..].starts_with(&id.to_le_bytes()));
        Vec::from_iter(own.filter_map(|event| Some(u64::from_le_bytes(*event.first_chunk()?))))
    };
    let mut frames = ticks_of(FRAME_ID);
    // Each core has a buffer of its own.
    frames.sort_unstable();
    Some(Batch { frames, losses: ticks_of(LOST_EVENTS_ID) })
}
