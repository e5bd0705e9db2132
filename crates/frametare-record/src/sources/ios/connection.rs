//! Calls and pushes over one connection to the Instruments service.

use std::{collections::VecDeque, time::Duration};

use tokio::{
    io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt},
    time::timeout,
};

use super::{
    archive::{self, Object},
    dtx::{Argument, Decoder, Kind, Message},
    error::IosError,
};
use crate::sources::phone::PhoneInfo;

/// The longest wait for any reply, and for the next sample.
pub const RESPONSE_TIMEOUT: Duration = Duration::from_secs(8);
/// How long the device gets to confirm that it has stopped.
const STOP_TIMEOUT: Duration = Duration::from_secs(2);
/// The most pushes that are held while a call waits.
const MAX_BACKLOG: usize = 256;

const CAPABILITIES: &str = "_notifyOfPublishedCapabilities:";
/// A capability that only `frametare-sim` announces.
const SIMULATOR: &str = "frametare.simulator";

/// A byte stream to a device.
pub trait ByteStream: AsyncRead + AsyncWrite + Unpin {}
impl<T: AsyncRead + AsyncWrite + Unpin> ByteStream for T {}

#[derive(Clone, Copy, PartialEq)]
pub struct Channel(i32);

impl Channel {
    pub fn is_source_of(self, message: &Message) -> bool {
        message.conversation == 0 && message.channel == -self.0
    }
}

/// A call that has been sent.
#[derive(Clone, Copy)]
pub struct Pending(u32);

impl Pending {
    pub fn is_answered_by(self, message: &Message) -> bool {
        message.conversation > 0 && message.identifier == self.0
    }
}

/// A DTX connection. Its futures are cancel-safe: dropping one loses no byte and sends none twice.
pub struct Connection<'a> {
    stream: Box<dyn ByteStream>,
    now: &'a dyn Fn() -> Duration,
    decoder: Decoder,
    input: Box<[u8]>,
    read_at: Duration,
    unsent: Vec<u8>,
    /// Messages that arrived while a call was waiting for its reply, with their arrival times.
    backlog: VecDeque<(Duration, Message)>,
    last_identifier: u32,
    last_channel: i32,
    /// The channels that are sampling, in the order that they started.
    to_stop: Vec<StopCall>,
    pub device: PhoneInfo,
}

/// The call that stops a channel's sampling.
struct StopCall {
    channel: Channel,
    selector: &'static str,
    arguments: Vec<Object>,
}

pub async fn with_timeout<T>(
    what: &str,
    work: impl Future<Output = Result<T, IosError>>,
) -> Result<T, IosError> {
    timeout(RESPONSE_TIMEOUT, work).await.map_err(|_| IosError::NoAnswer(what.into()))?
}

impl<'a> Connection<'a> {
    pub async fn handshake(
        (stream, device): (Box<dyn ByteStream>, PhoneInfo),
        now: &'a dyn Fn() -> Duration,
    ) -> Result<Self, IosError> {
        let mut connection = Self {
            stream,
            now,
            decoder: Decoder::default(),
            input: vec![0; 32 << 10].into(),
            read_at: Duration::ZERO,
            unsent: Vec::new(),
            backlog: VecDeque::new(),
            last_identifier: 0,
            last_channel: 0,
            to_stop: Vec::new(),
            device,
        };
        let ours = Object::table([
            ("com.apple.private.DTXBlockCompression", Object::Integer(0)),
            ("com.apple.private.DTXConnection", Object::Integer(1)),
        ]);
        connection.notify(Channel(0), CAPABILITIES, &[ours]);

        let is_greeting = |message: &Message| message.channel == 0 && message.kind == Kind::CALL;
        let theirs = with_timeout("the greeting", connection.wait_for(is_greeting)).await?;
        if let Some(Argument::Archive(theirs)) = theirs.arguments()?.first() {
            connection.device.is_simulator = archive::decode(theirs)?.get(SIMULATOR).is_some();
        }
        Ok(connection)
    }

    pub fn now(&self) -> Duration {
        (self.now)()
    }

    /// Opens a channel to one of Instruments' own services.
    pub async fn open(&mut self, service: &str) -> Result<Channel, IosError> {
        self.open_named(&format!("com.apple.instruments.server.services.{service}")).await
    }

    pub async fn open_named(&mut self, name: &str) -> Result<Channel, IosError> {
        self.last_channel += 1;
        let service = name.rsplit("services.").next().unwrap_or(name);
        let selector = "_requestChannelWithCode:identifier:";
        let request = self.message(Channel(0), selector, Some(self.last_channel), &[name.into()]);
        let pending = self.enqueue(&request);
        self.answer(pending, &format!("opening {service}")).await?;
        Ok(Channel(self.last_channel))
    }

    pub async fn call(
        &mut self,
        channel: Channel,
        selector: &str,
        arguments: &[Object],
    ) -> Result<Object, IosError> {
        let pending = self.send(channel, selector, arguments);
        self.answer(pending, selector).await
    }

    /// Queues a call. It is written the next time that the connection waits for a message.
    pub fn send(&mut self, channel: Channel, selector: &str, arguments: &[Object]) -> Pending {
        let call = self.message(channel, selector, None, arguments);
        self.enqueue(&call)
    }

    /// Queues a call that gets no reply.
    pub fn notify(&mut self, channel: Channel, selector: &str, arguments: &[Object]) {
        let call = self.message(channel, selector, None, arguments);
        self.enqueue(&Message { expects_reply: false, ..call });
    }

    async fn answer(&mut self, pending: Pending, what: &str) -> Result<Object, IosError> {
        result_of(&self.reply(pending, what).await?, what)
    }

    /// Waits for the reply to a call, which may be an error.
    pub async fn reply(&mut self, pending: Pending, what: &str) -> Result<Message, IosError> {
        with_timeout(what, self.wait_for(|message| pending.is_answered_by(message))).await
    }

    /// Names the call that [`Connection::close`] makes to stop a channel.
    pub fn stop_at_close(
        &mut self,
        channel: Channel,
        selector: &'static str,
        arguments: Vec<Object>,
    ) {
        self.to_stop.push(StopCall { channel, selector, arguments });
    }

    /// Queues that call now, if the channel has one.
    pub fn stop_channel(&mut self, channel: Channel) -> Option<Pending> {
        let call = self.to_stop.extract_if(.., |call| call.channel == channel).next()?;
        Some(self.send(channel, call.selector, &call.arguments))
    }

    /// Stops every channel, the newest first. Errors are ignored: a disconnected device cannot be stopped.
    pub async fn close(mut self) {
        let mut last = None;
        while let Some(channel) = self.to_stop.last().map(|call| call.channel) {
            last = self.stop_channel(channel);
        }
        let stop = async {
            // This writes without reading, so it works even if the input has become undecodable.
            self.stream.write_all(&std::mem::take(&mut self.unsent)).await?;
            self.stream.flush().await?;
            // Closing a socket with unread bytes resets it, and the device may then never read the call.
            while let Some(last) = last
                && !last.is_answered_by(&self.read().await?.1)
            {}
            Ok::<_, IosError>(())
        };
        _ = timeout(STOP_TIMEOUT, stop).await;
    }

    /// The next message, with the time of its arrival.
    pub async fn receive(&mut self) -> Result<(Duration, Message), IosError> {
        match self.backlog.pop_front() {
            Some(held) => Ok(held),
            None => self.read().await,
        }
    }

    async fn wait_for(
        &mut self,
        is_wanted: impl Fn(&Message) -> bool,
    ) -> Result<Message, IosError> {
        loop {
            let (at, message) = self.read().await?;
            if is_wanted(&message) {
                return Ok(message);
            }
            // The device's own calls, such as a launched app's output, come in any number and are not used.
            if message.kind == Kind::CALL && message.conversation == 0 {
                continue;
            }
            let held = self.backlog.iter();
            let held_bytes: usize =
                held.map(|(_, held)| held.payload.len() + held.auxiliary.len()).sum();
            if self.backlog.len() == MAX_BACKLOG || held_bytes > super::dtx::MAX_MESSAGE_BYTES {
                return Err(IosError::Garbled("a flood of messages in place of an answer".into()));
            }
            self.backlog.push_back((at, message));
        }
    }

    async fn read(&mut self) -> Result<(Duration, Message), IosError> {
        loop {
            if let Some(message) = self.decoder.message()? {
                if message.expects_reply {
                    message.ack().encode(&mut self.unsent);
                }
                return Ok((self.read_at, message));
            }
            while !self.unsent.is_empty() {
                let sent = nonzero(self.stream.write(&self.unsent).await?)?;
                self.unsent.drain(..sent);
            }
            self.stream.flush().await?;
            let count = nonzero(self.stream.read(&mut self.input).await?)?;
            self.read_at = (self.now)();
            self.decoder.feed(&self.input[..count]);
        }
    }

    fn message(
        &mut self,
        channel: Channel,
        selector: &str,
        code: Option<i32>,
        arguments: &[Object],
    ) -> Message {
        self.last_identifier = self.last_identifier.wrapping_add(1);
        let arguments: Vec<_> = arguments.iter().map(archive::encode).collect();
        let selector = archive::encode(&selector.into());
        Message::call(self.last_identifier, channel.0, selector, code, &arguments)
    }

    fn enqueue(&mut self, call: &Message) -> Pending {
        call.encode(&mut self.unsent);
        Pending(call.identifier)
    }
}

pub async fn close_if_open(connection: &mut Option<Connection<'_>>) {
    if let Some(connection) = connection.take() {
        connection.close().await;
    }
}

fn nonzero(count: usize) -> Result<usize, IosError> {
    if count > 0 {
        Ok(count)
    } else {
        Err(std::io::Error::from(std::io::ErrorKind::UnexpectedEof).into())
    }
}

pub fn result_of(answer: &Message, call: &str) -> Result<Object, IosError> {
    let object =
        if answer.payload.is_empty() { Ok(Object::Null) } else { archive::decode(&answer.payload) };
    // Some services give their error as an ordinary result.
    let is_error = matches!(&object, Ok(Object::Instance(class, _)) if class == "NSError");
    if answer.kind != Kind::ERROR && !is_error {
        return Ok(object?);
    }
    let error = object.unwrap_or(Object::Null);
    let description =
        error.get("NSUserInfo").and_then(|info| info.get("NSLocalizedDescription")?.text());
    let reason =
        description.map_or_else(|| error.to_json(), str::to_owned).chars().take(300).collect();
    Err(IosError::Refused { call: call.into(), reason })
}

/// The code of the `NSError` in a reply, if it has one.
pub fn error_code(answer: &Message) -> Option<i64> {
    archive::decode(&answer.payload).ok()?.get("NSCode")?.key()
}
