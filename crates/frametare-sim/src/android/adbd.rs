//! adbd's end of the connection from an adb server.

use std::{
    collections::HashMap,
    io::{self, Read, Write},
    net::TcpStream,
    sync::{Mutex, PoisonError},
    thread,
};

use super::{options::Refusal, script::Device, shell};

const VERSION: u32 = 0x0100_0001;
const MAX_PAYLOAD_BYTES: u32 = 262_144;
/// Smaller than a dump, so that a dump arrives in several packets.
const CHUNK_BYTES: usize = 16 << 10;

pub fn serve(mut stream: TcpStream, device: &Mutex<Device>) -> io::Result<()> {
    stream.set_nodelay(true)?;
    // The output still to send on each of the server's streams. Our streams use the same ids.
    let mut unsent = HashMap::<u32, Vec<u8>>::new();
    // How much is still to come of each package that is being installed.
    let mut awaited_bytes = HashMap::<u32, usize>::new();
    loop {
        let Packet { command, arg0: id, payload } = receive(&mut stream)?;
        let mut device = device.lock().unwrap_or_else(PoisonError::into_inner);
        if device.remaining_in(&device.options.disconnect).is_some() {
            return Ok(());
        }
        match (&command, device.options.refuse) {
            (_, Some(Refusal::Offline)) => {}
            (b"CNXN", Some(Refusal::Unauthorised)) => send(&mut stream, b"AUTH", [1, 0], &[7; 20])?,
            // A signature is rejected with a new token. The public key that follows gets no reply,
            // as if the user never tapped Allow.
            (b"AUTH", _) if id == 2 => send(&mut stream, b"AUTH", [1, 0], &[7; 20])?,
            (b"CNXN", _) => {
                let features = if device.options.old_shell { "" } else { "shell_v2,cmd" };
                let banner = format!(
                    "device::ro.product.name=sim;ro.product.model=Sim;ro.product.device=sim;features={features}"
                );
                send(&mut stream, b"CNXN", [VERSION, MAX_PAYLOAD_BYTES], banner.as_bytes())?;
            }
            (b"OPEN", _) if let Some(size_bytes) = size_of_install(&payload) => {
                awaited_bytes.insert(id, size_bytes);
                send(&mut stream, b"OKAY", [id, id], &[])?;
            }
            (b"OPEN", _) => {
                let service = String::from_utf8_lossy(&payload);
                let Some((kind, line)) = service
                    .trim_end_matches('\0')
                    .split_once(':')
                    .filter(|(kind, _)| kind.starts_with("shell"))
                else {
                    send(&mut stream, b"CLSE", [0, id], &[])?;
                    continue;
                };
                thread::sleep(device.remaining_in(&device.options.stall).unwrap_or_default());
                unsent.insert(id, framed(kind, shell::run(&mut device, line)));
                send(&mut stream, b"OKAY", [id, id], &[])?;
                send_next(&mut stream, id, &mut unsent)?;
            }
            (b"OKAY", _) => send_next(&mut stream, id, &mut unsent)?,
            (b"WRTE", _) => {
                send(&mut stream, b"OKAY", [id, id], &[])?;
                match awaited_bytes.remove(&id).map(|bytes| bytes.saturating_sub(payload.len())) {
                    Some(0) => {
                        unsent.insert(id, b"Success\n".into());
                        send_next(&mut stream, id, &mut unsent)?;
                    }
                    rest => awaited_bytes.extend(rest.map(|bytes| (id, bytes))),
                }
            }
            (b"CLSE", _) => _ = unsent.remove(&id),
            _ => {}
        }
    }
}

/// The package's size, if `adb install` has asked for this service. The simulator keeps none of it.
fn size_of_install(service: &[u8]) -> Option<usize> {
    let line = str::from_utf8(service).ok()?.strip_prefix("exec:cmd package ")?;
    line.split_once("-S ")?.1.split([' ', '\0']).next()?.parse().ok()
}

fn framed(kind: &str, output: String) -> Vec<u8> {
    if !kind.contains(",v2") {
        return output.replace('\n', "\r\n").into();
    }
    let packet = |id, data: &[u8]| [&[id], &(data.len() as u32).to_le_bytes()[..], data].concat();
    output.as_bytes().chunks(4096).flat_map(|data| packet(1, data)).chain(packet(3, &[0])).collect()
}

fn send_next(
    stream: &mut TcpStream,
    id: u32,
    unsent: &mut HashMap<u32, Vec<u8>>,
) -> io::Result<()> {
    match unsent.remove(&id) {
        None => Ok(()),
        Some(rest) if rest.is_empty() => send(stream, b"CLSE", [id, id], &[]),
        Some(mut chunk) => {
            unsent.insert(id, chunk.split_off(chunk.len().min(CHUNK_BYTES)));
            send(stream, b"WRTE", [id, id], &chunk)
        }
    }
}

/// The parts of an adb packet that the simulator uses.
struct Packet {
    command: [u8; 4],
    /// The sender's stream id, or for `AUTH` the type of the payload.
    arg0: u32,
    payload: Vec<u8>,
}

fn receive(stream: &mut TcpStream) -> io::Result<Packet> {
    let mut words = [[0; 4]; 6];
    stream.read_exact(words.as_flattened_mut())?;
    let [_, arg0, _, length, ..] = words.map(u32::from_le_bytes);
    if length > 4 * MAX_PAYLOAD_BYTES {
        return Err(io::ErrorKind::InvalidData.into());
    }
    let mut payload = vec![0; length as usize];
    stream.read_exact(&mut payload).map(|()| Packet { command: words[0], arg0, payload })
}

fn send(
    stream: &mut TcpStream,
    command: &[u8; 4],
    [arg0, arg1]: [u32; 2],
    payload: &[u8],
) -> io::Result<()> {
    let command = u32::from_le_bytes(*command);
    let checksum = payload.iter().copied().map(u32::from).sum();
    let words =
        [command, arg0, arg1, payload.len() as u32, checksum, !command].map(u32::to_le_bytes);
    stream.write_all(&[words.as_flattened(), payload].concat())
}
