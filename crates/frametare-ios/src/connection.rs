//! Calls and pushes over one connection to the Instruments service.

use std::{collections::VecDeque, time::Duration};

use tokio::{
    io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt},
    time::timeout,
};

use crate::{
    IosError,
    archive::{self, Object},
    dtx::{Argument, Decoder, Kind, Message},
};

/// The longest wait for any reply, and for the next sample.
pub(crate) const RESPONSE_TIMEOUT: Duration = Duration::from_secs(8);
/// The most pushes that are held while a call waits.
const MAX_BACKLOG: usize = 256;

const CAPABILITIES: &str = "_notifyOfPublishedCapabilities:";
/// A capability that only `frametare-sim` announces.
const SIMULATOR: &str = "frametare.simulator";

/// A byte stream to a device.
pub trait Stream: AsyncRead + AsyncWrite + Unpin {}
impl<T: AsyncRead + AsyncWrite + Unpin> Stream for T {}

#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Channel(i32);

impl Channel {
    pub fn is_source_of(self, message: &Message) -> bool {
        message.conversation == 0 && message.channel == -self.0
    }
}

/// A call that has been sent.
#[derive(Clone, Copy)]
pub(crate) struct Pending(u32);

impl Pending {
    pub fn is_answered_by(self, message: &Message) -> bool {
        message.conversation > 0 && message.identifier == self.0
    }
}

/// A DTX connection. Its futures are cancel-safe: dropping one loses no byte and sends none twice.
pub(crate) struct Connection<'a> {
    stream: Box<dyn Stream>,
    now: &'a dyn Fn() -> Duration,
    decoder: Decoder,
    input: Box<[u8]>,
    read_at: Duration,
    unsent: Vec<u8>,
    /// Messages that arrived while a call was waiting for its reply, with their arrival times.
    backlog: VecDeque<(Duration, Message)>,
    last_identifier: u32,
    last_channel: i32,
    pub is_simulator: bool,
}

pub(crate) async fn with_timeout<T>(
    what: &str,
    work: impl Future<Output = Result<T, IosError>>,
) -> Result<T, IosError> {
    timeout(RESPONSE_TIMEOUT, work).await.map_err(|_| IosError::NoAnswer(what.into()))?
}

impl<'a> Connection<'a> {
    pub async fn handshake(
        stream: Box<dyn Stream>,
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
            is_simulator: false,
        };
        let ours =
            [("com.apple.private.DTXBlockCompression", 0), ("com.apple.private.DTXConnection", 1)];
        let ours = Object::Dictionary(
            ours.map(|(name, level)| (name.into(), Object::Integer(level))).into(),
        );
        let greeting = connection.message(Channel(0), CAPABILITIES, None, &[ours]);
        Message { expects_reply: false, ..greeting }.encode(&mut connection.unsent);

        let is_greeting = |message: &Message| message.channel == 0 && message.kind == Kind::CALL;
        let theirs = with_timeout("the greeting", connection.wait_for(is_greeting)).await?;
        if let Some(Argument::Archive(theirs)) = theirs.arguments()?.first() {
            connection.is_simulator = archive::decode(theirs)?.get(SIMULATOR).is_some();
        }
        Ok(connection)
    }

    pub fn now(&self) -> Duration {
        (self.now)()
    }

    pub async fn open(&mut self, service: &str) -> Result<Channel, IosError> {
        self.last_channel += 1;
        let name = Object::Text(format!("com.apple.instruments.server.services.{service}"));
        let selector = "_requestChannelWithCode:identifier:";
        let request = self.message(Channel(0), selector, Some(self.last_channel), &[name]);
        let pending = self.enqueue(&request);
        self.answer(pending, &format!("opening {service}"))
            .await
            .map(|_| Channel(self.last_channel))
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

    pub async fn answer(&mut self, pending: Pending, what: &str) -> Result<Object, IosError> {
        let answer =
            with_timeout(what, self.wait_for(|message| pending.is_answered_by(message))).await?;
        result_of(&answer, what)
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
            let held_bytes: usize = self
                .backlog
                .iter()
                .map(|(_, held)| held.payload.len() + held.auxiliary.len())
                .sum();
            if self.backlog.len() == MAX_BACKLOG || held_bytes > crate::dtx::MAX_MESSAGE_BYTES {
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

    /// Writes the queued bytes without reading, so that it works even after the input has become
    /// undecodable.
    pub async fn flush(&mut self) -> Result<(), IosError> {
        self.stream.write_all(&std::mem::take(&mut self.unsent)).await?;
        Ok(self.stream.flush().await?)
    }

    /// Reads up to this call's reply, and discards the messages before it.
    pub async fn skip_to(&mut self, pending: Pending) -> Result<(), IosError> {
        while !pending.is_answered_by(&self.read().await?.1) {}
        Ok(())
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
        Message::call(
            self.last_identifier,
            channel.0,
            archive::encode(&selector.into()),
            code,
            &arguments,
        )
    }

    fn enqueue(&mut self, call: &Message) -> Pending {
        call.encode(&mut self.unsent);
        Pending(call.identifier)
    }
}

fn nonzero(count: usize) -> Result<usize, IosError> {
    if count > 0 { Ok(count) } else { Err(IosError::Broken("the device closed it".into())) }
}

pub(crate) fn result_of(answer: &Message, call: &str) -> Result<Object, IosError> {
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
