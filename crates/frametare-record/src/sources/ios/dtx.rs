//! DTX, the framing of the Instruments services. There is no I/O here: bytes in, messages out.

use std::collections::HashMap;

/// The largest message. A list of 350 processes is 80 KiB.
pub const MAX_MESSAGE_BYTES: usize = 8 << 20;
/// The most messages that may be in fragments at once.
const MAX_UNFINISHED: usize = 8;

const MAGIC: u32 = 0x1f3d_5b79;
const FRAME_HEADER_BYTES: usize = 32;
const PAYLOAD_HEADER_BYTES: usize = 16;
const ARGUMENTS_MAGIC: u64 = 0x1f0;
const TAG_ARCHIVE: u32 = 2;
const TAG_I32: u32 = 3;
const TAG_NULL: u32 = 10;

/// Why bytes could not be decoded as DTX. The stream cannot be read past this error.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("a DTX frame {0}")]
pub struct DtxError(&'static str);

/// The type of a message's payload.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Kind(pub u8);

impl Kind {
    /// No payload: the message only acknowledges another.
    pub const ACK: Self = Self(0);
    /// An archived selector.
    pub const CALL: Self = Self(2);
    /// An archived object.
    pub const OBJECT: Self = Self(3);
    /// An archived `NSError`.
    pub const ERROR: Self = Self(4);
    /// Compressed, which we ask devices not to do.
    pub const COMPRESSED: Self = Self(7);
}

#[derive(Clone, Debug, PartialEq)]
pub struct Message {
    /// The message's number. Each side numbers its own messages, and a reply repeats the number.
    pub identifier: u32,
    /// The position in a conversation: 0 for the first message, and 1 more for each reply.
    pub conversation: u32,
    /// The channel's code. A device pushes on the negative of the code that the channel was opened
    /// with.
    pub channel: i32,
    /// Whether the message must be answered or acknowledged.
    pub expects_reply: bool,
    pub kind: Kind,
    /// The arguments of a call, still encoded.
    pub auxiliary: Vec<u8>,
    /// The body after the arguments, such as an archived selector or result.
    pub payload: Vec<u8>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Argument {
    Text(String),
    /// A keyed archive, still encoded.
    Archive(Vec<u8>),
    /// A 32-bit or 64-bit integer.
    Integer(i64),
    Real(f64),
}

struct Cursor<'a>(&'a [u8]);

impl<'a> Cursor<'a> {
    fn bytes(&mut self, count: usize) -> Result<&'a [u8], DtxError> {
        self.0.split_off(..count).ok_or(DtxError("is shorter than it says"))
    }

    fn array<const COUNT: usize>(&mut self) -> Result<[u8; COUNT], DtxError> {
        let mut array = [0; COUNT];
        array.copy_from_slice(self.bytes(COUNT)?);
        Ok(array)
    }

    fn word(&mut self) -> Result<u32, DtxError> {
        self.array().map(u32::from_le_bytes)
    }

    fn length_prefixed(&mut self) -> Result<&'a [u8], DtxError> {
        let count = self.word()?;
        self.bytes(count as usize)
    }
}

impl Message {
    /// A call that opens a conversation. Its arguments are an optional `i32`, and then archives.
    pub(super) fn call(
        identifier: u32,
        channel: i32,
        selector: Vec<u8>,
        code: Option<i32>,
        archives: &[Vec<u8>],
    ) -> Self {
        let mut pairs = Vec::new();
        if let Some(code) = code {
            pairs.extend([TAG_NULL, TAG_I32, code as u32].map(u32::to_le_bytes).as_flattened());
        }
        for archive in archives {
            let head = [TAG_NULL, TAG_ARCHIVE, archive.len() as u32].map(u32::to_le_bytes);
            pairs.extend(head.as_flattened().iter().chain(archive));
        }
        let head = [ARGUMENTS_MAGIC, pairs.len() as u64].map(u64::to_le_bytes);
        let auxiliary =
            if pairs.is_empty() { pairs } else { [head.as_flattened(), &pairs].concat() };
        let kind = Kind::CALL;
        let payload = selector;
        Self { identifier, conversation: 0, channel, expects_reply: true, kind, auxiliary, payload }
    }

    /// The message that acknowledges this one.
    pub fn ack(&self) -> Self {
        Self {
            conversation: self.conversation.wrapping_add(1),
            expects_reply: false,
            kind: Kind::ACK,
            auxiliary: Vec::new(),
            payload: Vec::new(),
            ..*self
        }
    }

    /// Appends the message to `out` as one frame. What we send is never large enough to need
    /// fragments.
    pub fn encode(&self, out: &mut Vec<u8>) {
        let auxiliary = self.auxiliary.len();
        let total = self.auxiliary.len() + self.payload.len();
        let one_fragment = 1 << 16;
        let frame =
            [MAGIC, FRAME_HEADER_BYTES as u32, one_fragment, (PAYLOAD_HEADER_BYTES + total) as u32];
        let route =
            [self.identifier, self.conversation, self.channel as u32, self.expects_reply.into()];
        let payload = [self.kind.0.into(), auxiliary as u32, total as u32, 0];
        out.extend(
            [frame, route, payload].as_flattened().iter().flat_map(|word| word.to_le_bytes()),
        );
        out.extend(self.auxiliary.iter().chain(&self.payload));
    }

    pub fn arguments(&self) -> Result<Vec<Argument>, DtxError> {
        let mut rest = Cursor(&self.auxiliary);
        let mut arguments = Vec::new();
        if !rest.0.is_empty() && rest.array::<16>()?[0] != ARGUMENTS_MAGIC as u8 {
            return Err(DtxError("has arguments in an unknown form"));
        }
        while !rest.0.is_empty() {
            arguments.push(match rest.word()? {
                TAG_NULL => continue,
                1 => Argument::Text(String::from_utf8_lossy(rest.length_prefixed()?).into()),
                TAG_ARCHIVE => Argument::Archive(rest.length_prefixed()?.into()),
                TAG_I32 => Argument::Integer(i32::from_le_bytes(rest.array()?).into()),
                6 => Argument::Integer(i64::from_le_bytes(rest.array()?)),
                9 => Argument::Real(f64::from_le_bytes(rest.array()?)),
                _ => return Err(DtxError("has an argument of an unknown type")),
            });
        }
        Ok(arguments)
    }

    fn with_body(mut self, body: &[u8]) -> Result<Self, DtxError> {
        if body.is_empty() {
            return Ok(self);
        }
        let mut body = Cursor(body);
        // Only the first byte is the type. A compressed message has flags in the second.
        self.kind = Kind(body.array::<4>()?[0]);
        let auxiliary = body.word()?;
        let total = body.word()?;
        let _unused = body.word()?;
        let mut content = Cursor(body.bytes(total as usize)?);
        self.auxiliary = content.bytes(auxiliary as usize)?.into();
        self.payload = content.0.into();
        Ok(self)
    }
}

struct Unfinished {
    announced_bytes: usize,
    next_fragment: u16,
    fragments: u16,
    body: Vec<u8>,
}

/// Cuts a stream into messages, and joins fragments.
#[derive(Default)]
pub struct Decoder {
    input: Vec<u8>,
    /// How much of `input` has been decoded.
    decoded_bytes: usize,
    /// By the identifier, conversation and channel, which the fragments of one message share.
    unfinished: HashMap<(u32, u32, i32), Unfinished>,
}

impl Decoder {
    /// Appends received bytes, in pieces of any size.
    pub fn feed(&mut self, bytes: &[u8]) {
        self.input.drain(..std::mem::take(&mut self.decoded_bytes));
        self.input.extend_from_slice(bytes);
    }

    /// Decodes the next message. `None` until all of it has been fed.
    pub fn message(&mut self) -> Result<Option<Message>, DtxError> {
        loop {
            let input = &self.input[self.decoded_bytes..];
            let Some(header) = input.get(..FRAME_HEADER_BYTES) else { return Ok(None) };
            let mut header = Cursor(header);
            if (header.word()?, header.word()? as usize) != (MAGIC, FRAME_HEADER_BYTES) {
                return Err(DtxError("does not start as one"));
            }
            let [fragment, fragments] = [header.array()?, header.array()?].map(u16::from_le_bytes);
            let length = header.word()? as usize;
            if length > MAX_MESSAGE_BYTES {
                return Err(DtxError("is over 8 MiB"));
            }
            let message = Message {
                identifier: header.word()?,
                conversation: header.word()?,
                channel: header.word()? as i32,
                expects_reply: header.word()? & 1 == 1,
                kind: Kind::ACK,
                auxiliary: Vec::new(),
                payload: Vec::new(),
            };
            let key = (message.identifier, message.conversation, message.channel);

            // The first of several fragments has no body, and announces the length of all.
            if fragments > 1 && fragment == 0 {
                self.decoded_bytes += FRAME_HEADER_BYTES;
                let start = Unfinished {
                    announced_bytes: length,
                    next_fragment: 1,
                    fragments,
                    body: vec![],
                };
                if self.unfinished.insert(key, start).is_some()
                    || self.unfinished.len() > MAX_UNFINISHED
                {
                    return Err(DtxError("starts a message while too many are unfinished"));
                }
                continue;
            }
            let Some(body) = input[FRAME_HEADER_BYTES..].get(..length) else { return Ok(None) };
            self.decoded_bytes += FRAME_HEADER_BYTES + length;
            if fragments <= 1 {
                return message.with_body(body).map(Some);
            }

            let mut whole = (self.unfinished.remove(&key))
                .filter(|whole| (whole.next_fragment, whole.fragments) == (fragment, fragments))
                .filter(|whole| whole.body.len() + length <= whole.announced_bytes)
                .ok_or(DtxError("is a fragment that fits no message"))?;
            whole.body.extend_from_slice(body);
            whole.next_fragment += 1;
            if whole.next_fragment == fragments {
                return message.with_body(&whole.body).map(Some);
            }
            self.unfinished.insert(key, whole);
        }
    }
}
