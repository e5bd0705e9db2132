//! DTX frames, as the phone reads and writes them.

use anyhow::{Context, Result, bail, ensure};
use plist::Value;
use tokio::io::{AsyncRead, AsyncReadExt};

use super::{archive::unarchive, checked_length};

const MAGIC: u32 = 0x1f3d_5b79;
pub(super) const ACK: u32 = 0;
pub(super) const DATA: u32 = 1;
pub(super) const CALL: u32 = 2;
pub(super) const OBJECT: u32 = 3;
pub(super) const ERROR: u32 = 4;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Envelope {
    pub identifier: u32,
    pub conversation: u32,
    pub channel: i32,
    pub wants_reply: bool,
}

pub(super) enum Received {
    Ack(Envelope),
    Call { envelope: Envelope, selector: String, arguments: Vec<Value> },
}

pub(super) async fn read(input: &mut (impl AsyncRead + Unpin)) -> Result<Received> {
    let mut words = [0; 12];
    for word in &mut words {
        *word = input.read_u32_le().await?;
    }
    let [
        magic,
        header_bytes,
        fragments,
        length,
        identifier,
        conversation,
        channel,
        flags,
        kind,
        auxiliary,
        total,
        _,
    ] = words;
    ensure!((magic, header_bytes, fragments) == (MAGIC, 32, 1 << 16), "a frame with a bad header");
    ensure!(
        total.checked_add(16) == Some(length) && auxiliary <= total,
        "a frame whose lengths disagree"
    );
    let mut body = vec![0; checked_length(total as usize)?];
    input.read_exact(&mut body).await?;
    let envelope =
        Envelope { identifier, conversation, channel: channel as i32, wants_reply: flags & 1 == 1 };
    if kind == ACK {
        return Ok(Received::Ack(envelope));
    }
    ensure!(kind == CALL, "a message of type {kind}");

    let (mut pairs, selector) = body.split_at(auxiliary as usize);
    let mut arguments = Vec::new();
    if !pairs.is_empty() {
        let magic = pairs.read_u64_le().await?;
        let length = pairs.read_u64_le().await?;
        ensure!(
            magic & 0xff == 0xf0 && length == pairs.len() as u64,
            "arguments with a bad header"
        );
    }
    while !pairs.is_empty() {
        ensure!(pairs.read_u32_le().await? == 10, "an argument whose key is not null");
        arguments.push(match pairs.read_u32_le().await? {
            2 => {
                let length = pairs.read_u32_le().await? as usize;
                unarchive(pairs.split_off(..length).context("an argument that is cut short")?)?
            }
            3 => pairs.read_i32_le().await?.into(),
            6 => pairs.read_i64_le().await?.into(),
            tag => bail!("an argument of type {tag}"),
        });
    }
    let selector = unarchive(selector)?.into_string().context("no selector")?;
    Ok(Received::Call { envelope, selector, arguments })
}

/// Encodes a message, in as many frames as its size needs.
pub(super) fn write(
    to: Envelope,
    kind: u32,
    argument: Option<&[u8]>,
    payload: &[u8],
    fragment_bytes: usize,
) -> Vec<u8> {
    let little_endian =
        |words: &[u32]| words.iter().flat_map(|word| word.to_le_bytes()).collect::<Vec<_>>();
    let auxiliary = argument.map_or(Vec::new(), |archive| {
        let length = archive.len() as u32;
        [&little_endian(&[0x1f0, 0, length + 12, 0, 10, 2, length]), archive].concat()
    });
    let lengths = [kind, auxiliary.len() as u32, (auxiliary.len() + payload.len()) as u32, 0];
    let body = [&little_endian(&lengths), &auxiliary, payload].concat();
    let header = |index: usize, count: usize, length: usize| {
        let fragment = (count << 16 | index) as u32;
        let Envelope { identifier, conversation, channel, wants_reply } = to;
        little_endian(&[
            MAGIC,
            32,
            fragment,
            length as u32,
            identifier,
            conversation,
            channel as u32,
            wants_reply.into(),
        ])
    };
    if body.len() <= fragment_bytes {
        return [header(0, 1, body.len()), body].concat();
    }
    let count = 1 + body.len().div_ceil(fragment_bytes);
    let mut frames = header(0, count, body.len());
    for (index, piece) in (1..).zip(body.chunks(fragment_bytes)) {
        frames.extend(header(index, count, piece.len()).iter().chain(piece));
    }
    frames
}
