//! Remote service discovery: an XPC dictionary of the phone's services, in HTTP/2's frames.

use anyhow::{Result, ensure};
use tokio::io::{AsyncReadExt, AsyncWriteExt};

use super::{Phone, Stream, checked_length, phone::MODEL};

const PREFACE: &[u8; 24] = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n";
const DATA: u8 = 0;
const HEADERS: u8 = 1;
const SETTINGS: u8 = 4;
const ACK: u8 = 1;
const END_HEADERS: u8 = 4;
const ROOT_STREAM: u32 = 1;
const REPLY_STREAM: u32 = 3;

pub(super) async fn serve(
    mut stream: impl Stream,
    phone: &Phone,
    device: u64,
    instruments_port: u16,
) -> Result<()> {
    let mut preface = [0; PREFACE.len()];
    stream.read_exact(&mut preface).await?;
    ensure!(&preface == PREFACE, "service discovery got no HTTP/2 preface");
    stream.write_all(&frame(SETTINGS, 0, 0, &[])).await?;
    let mut has_answered = false;
    loop {
        let length_and_type = stream.read_u32().await?;
        let flags = stream.read_u8().await?;
        let id = stream.read_u32().await?;
        stream.read_exact(&mut vec![0; checked_length(length_and_type as usize >> 8)?]).await?;
        let answer = match (length_and_type as u8, id) {
            (SETTINGS, _) if flags & ACK == 0 => frame(SETTINGS, ACK, 0, &[]),
            (HEADERS, _) => frame(HEADERS, END_HEADERS, id, &[]),
            (DATA, REPLY_STREAM) if !std::mem::replace(&mut has_answered, true) => {
                frame(DATA, 0, ROOT_STREAM, &message(&directory(phone, device, instruments_port)))
            }
            _ => continue,
        };
        stream.write_all(&answer).await?;
    }
}

fn frame(kind: u8, flags: u8, stream: u32, payload: &[u8]) -> Vec<u8> {
    let length = (payload.len() as u32).to_be_bytes();
    [&length[1..], &[kind, flags], &stream.to_be_bytes(), payload].concat()
}

fn directory(phone: &Phone, device: u64, instruments_port: u16) -> Vec<u8> {
    let instruments = entries(&[
        ("Entitlement", text("com.apple.private.dt.instruments.dtservicehub.client")),
        ("Port", text(&instruments_port.to_string())),
        ("Properties", entries(&[("UsesRemoteXPC", words(&[0x2000, 0]))])),
    ]);
    let services = [("com.apple.instruments.dtservicehub", instruments)];
    let properties = [
        ("OSVersion", text(&phone.options.style)),
        ("ProductType", text(MODEL)),
        ("UniqueChipID", integer(device)),
        ("UniqueDeviceID", text(&phone.udid(device))),
    ];
    entries(&[
        ("MessageType", text("Handshake")),
        ("MessagingProtocolVersion", integer(3)),
        ("Properties", entries(&properties)),
        ("Services", entries(if phone.has_image() { &services } else { &[] })),
        ("UUID", [words(&[0xa000]), vec![0x51; 16]].concat()),
    ])
}

fn message(object: &[u8]) -> Vec<u8> {
    let has_data = 0x101;
    let id = 2;
    let wrapper = [0x29b0_0b92, has_data, 8 + object.len() as u32, 0, id, 0];
    [&words(&wrapper), &words(&[0x4213_3742, 5]), object].concat()
}

fn words(words: &[u32]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}

/// With its terminator, and padded to whole words.
fn c_string(text: &str) -> Vec<u8> {
    let mut bytes = text.as_bytes().to_vec();
    bytes.resize((text.len() + 1).next_multiple_of(4), 0);
    bytes
}

fn text(text: &str) -> Vec<u8> {
    [words(&[0x9000, text.len() as u32 + 1]), c_string(text)].concat()
}

fn integer(number: u64) -> Vec<u8> {
    [words(&[0x4000]), number.to_le_bytes().into()].concat()
}

fn entries(entries: &[(&str, Vec<u8>)]) -> Vec<u8> {
    let body: Vec<u8> =
        entries.iter().flat_map(|(key, value)| [&c_string(key)[..], value].concat()).collect();
    [words(&[0xf000, 4 + body.len() as u32, entries.len() as u32]), body].concat()
}
