//! The tunnel of iOS 17.4: IPv6 packets over a lockdown service, and the phone's end of TCP in them.
//!
//! The underlying stream is reliable, so this TCP has no timers and no retransmission.

use std::{collections::HashMap, net::Ipv6Addr, sync::Arc};

use anyhow::{Context, Result, ensure};
use etherparse::{PacketBuilder, TcpHeader, TcpOptionElement, TcpSlice};
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt, DuplexStream, ReadHalf, WriteHalf, duplex, split},
    sync::mpsc::{self, Sender},
    task::JoinSet,
};

use super::{Phone, Stream, discovery, instruments};

const PHONE: Ipv6Addr = Ipv6Addr::new(0xfd51, 0, 0, 0, 0, 0, 0, 1);
const HOST: Ipv6Addr = Ipv6Addr::new(0xfd51, 0, 0, 0, 0, 0, 0, 2);
const DISCOVERY_PORT: u16 = 58_783;
const INSTRUMENTS_PORT: u16 = 50_001;
const MTU: usize = 1280;
const IPV6_HEADER_BYTES: usize = 40;
const SEGMENT_BYTES: usize = MTU - IPV6_HEADER_BYTES - TcpHeader::MIN_LEN;
const TCP: u8 = 6;
const FIRST_SEQUENCE: u32 = 0x51a0_0000;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Ports {
    phone: u16,
    host: u16,
}

enum Event {
    Segment(Vec<u8>),
    /// Bytes that a service has written. Empty if it has closed.
    Written(Ports, Vec<u8>),
    Closed,
}

struct Socket {
    to_service: WriteHalf<DuplexStream>,
    /// The next sequence number that we send.
    sent: u32,
    /// The next sequence number that we expect from the host.
    received: u32,
}

pub(super) async fn serve(mut stream: impl Stream, phone: &Arc<Phone>, device: u64) -> Result<()> {
    let _only_one = phone
        .options
        .one_tunnel
        .then(|| phone.tunnel.try_lock())
        .transpose()
        .context("a second tunnel")?;
    phone.log("tunnel opened");
    handshake(&mut stream).await?;
    let (input, mut output) = split(stream);
    let (events, mut inbox) = mpsc::channel(64);
    // Dropping the set aborts the readers when the tunnel ends.
    let mut readers = JoinSet::new();
    readers.spawn(read_packets(input, events.clone()));
    let mut sockets = HashMap::<Ports, Socket>::new();
    loop {
        let (header, payload) = match inbox.recv().await {
            None | Some(Event::Closed) => return Ok(()),
            Some(Event::Written(ports, bytes)) => {
                let Some(socket) = sockets.get_mut(&ports) else { continue };
                let header = TcpHeader { psh: true, fin: bytes.is_empty(), ..socket.header(ports) };
                socket.sent = socket.sent.wrapping_add(bytes.len().max(1) as u32);
                (header, bytes)
            }
            Some(Event::Segment(bytes)) => {
                let segment = TcpSlice::from_slice(&bytes)?;
                let ports =
                    Ports { phone: segment.destination_port(), host: segment.source_port() };
                if segment.syn() && !sockets.contains_key(&ports) {
                    let (ours, theirs) = duplex(1 << 16);
                    let is_open = open(ports.phone, theirs, phone.clone(), device);
                    let (from_service, to_service) = split(ours);
                    let socket = Socket {
                        to_service,
                        sent: FIRST_SEQUENCE,
                        received: segment.sequence_number().wrapping_add(1),
                    };
                    let mut header =
                        TcpHeader { syn: is_open, rst: !is_open, ..socket.header(ports) };
                    // A phone scales its window, and some clients rely on that.
                    header.set_options(&[
                        TcpOptionElement::MaximumSegmentSize(SEGMENT_BYTES as u16),
                        TcpOptionElement::WindowScale(1),
                    ])?;
                    if is_open {
                        sockets.insert(ports, Socket { sent: FIRST_SEQUENCE + 1, ..socket });
                        readers.spawn(read_service(from_service, ports, events.clone()));
                    }
                    (header, vec![])
                } else {
                    let Some(socket) = sockets.get_mut(&ports) else { continue };
                    let length = segment.payload().len() as u32 + u32::from(segment.fin());
                    if segment.sequence_number() == socket.received {
                        socket.received = socket.received.wrapping_add(length);
                        _ = socket.to_service.write_all(segment.payload()).await;
                    }
                    if segment.fin() || segment.rst() {
                        _ = socket.to_service.shutdown().await;
                    }
                    if length == 0 {
                        continue;
                    }
                    (socket.header(ports), vec![])
                }
            }
        };
        let mut packet = Vec::new();
        PacketBuilder::ipv6(PHONE.octets(), HOST.octets(), 64)
            .tcp_header(header)
            .write(&mut packet, &payload)?;
        output.write_all(&packet).await?;
        output.flush().await?;
    }
}

impl Socket {
    fn header(&self, ports: Ports) -> TcpHeader {
        let header = TcpHeader::new(ports.phone, ports.host, self.sent, u16::MAX);
        TcpHeader { ack: true, acknowledgment_number: self.received, ..header }
    }
}

/// Starts the service at `port`. Returns false if there is none.
fn open(port: u16, stream: DuplexStream, phone: Arc<Phone>, device: u64) -> bool {
    match port {
        DISCOVERY_PORT => phone
            .clone()
            .spawn(async move { discovery::serve(stream, &phone, device, INSTRUMENTS_PORT).await }),
        INSTRUMENTS_PORT => phone.spawn(instruments(stream, phone.clone())),
        _ => return false,
    }
    true
}

async fn handshake(stream: &mut impl Stream) -> Result<()> {
    let mut magic = [0; 8];
    stream.read_exact(&mut magic).await?;
    ensure!(&magic == b"CDTunnel", "the tunnel's handshake does not start with CDTunnel");
    let mut request = vec![0; stream.read_u16().await?.into()];
    stream.read_exact(&mut request).await?;
    let answer = serde_json::to_vec(&serde_json::json!({
        "type": "serverHandshakeResponse",
        "clientParameters": { "address": HOST, "netmask": "ffff:ffff:ffff:ffff::", "mtu": MTU },
        "serverAddress": PHONE,
        "serverRSDPort": DISCOVERY_PORT,
    }))?;
    stream.write_all(&[&magic[..], &(answer.len() as u16).to_be_bytes(), &answer].concat()).await?;
    Ok(stream.flush().await?)
}

async fn read_packets(mut input: ReadHalf<impl Stream>, events: Sender<Event>) {
    let mut header = [0; IPV6_HEADER_BYTES];
    while input.read_exact(&mut header).await.is_ok() {
        let mut payload = vec![0; u16::from_be_bytes([header[4], header[5]]).into()];
        if input.read_exact(&mut payload).await.is_ok() && header[6] == TCP {
            _ = events.send(Event::Segment(payload)).await;
        }
    }
    _ = events.send(Event::Closed).await;
}

async fn read_service(mut service: ReadHalf<DuplexStream>, ports: Ports, events: Sender<Event>) {
    let mut bytes = [0; SEGMENT_BYTES];
    loop {
        let count = service.read(&mut bytes).await.unwrap_or(0);
        if events.send(Event::Written(ports, bytes[..count].into())).await.is_err() || count == 0 {
            return;
        }
    }
}
