//! Dispatches one connection's pushed messages to their channels, and detects a channel that has
//! gone silent.

use std::time::Duration;

use frametare_core::{Event, Loss, RecordKinds};
use tokio::time::{Instant, timeout_at};

use super::{
    app::App,
    archive::{self, Object},
    connection::{Channel, Connection, RESPONSE_TIMEOUT},
    context::CaptureContext,
    dtx::Message,
    error::IosError,
    graphics::Graphics,
    output::Output,
};
use crate::source::AnswerLog;

/// The status of a notice after which no samples come.
const REJECTED: i64 = 0x8000_0000;

pub struct Listener<'a, 'capture> {
    answers: &'a AnswerLog,
    output: &'a Output<'capture>,
    gpu: Option<WatchedChannel>,
    monitor: Option<WatchedChannel>,
}

/// The result of waiting for one message.
#[derive(Default)]
pub struct Received {
    /// When the message arrived or the wait timed out, on the caller's clock.
    pub at: Duration,
    /// Whether the message is a sample of the main channel: the GPU's if that is open, or else the
    /// app's.
    pub has_sample: bool,
    /// Whether the app's channel has been given up, while the GPU's goes on.
    pub has_lost_monitor: bool,
    pub events: Vec<Event>,
}

/// A channel that is sampling, and by when its next sample must come.
struct WatchedChannel {
    channel: Channel,
    timeout: Duration,
    deadline: Instant,
    /// What was wrong with the last push, if one has come since the last sample.
    unreadable: Option<String>,
    /// The device's last notice since the last sample.
    notice: Option<String>,
}

impl WatchedChannel {
    fn new(channel: Channel, timeout: Duration) -> Self {
        let deadline = Instant::now() + timeout;
        Self { channel, timeout, deadline, unreadable: None, notice: None }
    }

    fn reset_deadline(&mut self) {
        *self = Self::new(self.channel, self.timeout);
    }

    /// Decodes a push. `None` if it is empty, unreadable or a notice. An unreadable push is counted as
    /// dropped and is no error, since the next may be fine.
    fn decode(
        &mut self,
        push: &Message,
        at: Duration,
        events: &mut Vec<Event>,
        is_expected: fn(&Object) -> bool,
    ) -> Option<Object> {
        let problem = match archive::decode(&push.payload) {
            _ if push.payload.is_empty() => return None,
            Ok(object) if self.keep_notice(&object) => return None,
            Ok(object) if is_expected(&object) => return Some(object),
            Ok(_) => "it is no dictionary".into(),
            Err(error) => error.to_string(),
        };
        let problem =
            self.unreadable.insert(format!("a message of type {}: {problem}", push.kind.0));
        let reason = format!("the device sent {problem}");
        events.push(Event::Loss(Loss::new(at, 1, reason, RecordKinds::DEVICE_SAMPLES)));
        None
    }

    /// Returns whether the push is a notice or a heartbeat.
    fn keep_notice(&mut self, push: &Object) -> bool {
        let Some(content) = push.get("DTTapMessagePlist") else { return false };
        if let Some(notice) = content.get("notice").and_then(Object::text) {
            self.notice = Some(notice.chars().take(300).collect());
            if content.get("status").and_then(Object::key) == Some(REJECTED) {
                self.deadline = Instant::now();
            }
        }
        true
    }

    fn timeout_error(&self, samples: &'static str, answers: &AnswerLog) -> IosError {
        answers.add("rejection", || Some(self.notice.clone()?.into()));
        match (self.notice.clone(), self.unreadable.clone()) {
            (_, Some(problem)) => IosError::Garbled(problem),
            (Some(notice), _) => IosError::Notice { samples, notice },
            _ => IosError::Silent(samples),
        }
    }
}

impl<'a, 'capture> Listener<'a, 'capture> {
    pub fn new<R>(context: &'a CaptureContext<'capture, R>) -> Self {
        Self {
            answers: &context.request.answers,
            output: &context.output,
            gpu: None,
            monitor: None,
        }
    }

    pub fn watch_gpu(&mut self, channel: Channel) {
        self.gpu = Some(WatchedChannel::new(channel, RESPONSE_TIMEOUT));
    }

    pub async fn watch_app(
        &mut self,
        connection: &mut Connection<'_>,
        app: &mut App,
    ) -> Result<(), IosError> {
        app.find(connection).await?;
        let mut notes = Vec::new();
        app.note_exit(self.output.elapsed(), &mut notes);
        self.output.send(notes);
        let channel = app.start(connection).await?;
        self.monitor = Some(WatchedChannel::new(channel, RESPONSE_TIMEOUT.max(2 * app.interval)));
        Ok(())
    }

    /// Waits for one message. Events' times are 0 until the first sample.
    pub async fn next(
        &mut self,
        connection: &mut Connection<'_>,
        graphics: Option<&mut Graphics>,
        app: Option<&mut App>,
    ) -> Result<Received, IosError> {
        let deadline =
            [&self.gpu, &self.monitor].into_iter().flatten().map(|watched| watched.deadline).min();
        let received = timeout_at(deadline.unwrap_or(Instant::now()), connection.receive()).await;
        let received = received.ok().transpose()?;
        let at = received.as_ref().map_or_else(|| connection.now(), |(at, _)| *at);
        let arrived = at.saturating_sub(self.output.time_zero().unwrap_or(at));
        let mut outcome = Received { at, ..Received::default() };
        let events = &mut outcome.events;

        let Some((_, message)) = received else {
            if let Some(gpu) = self.gpu.as_ref().filter(|gpu| Some(gpu.deadline) == deadline) {
                return Err(gpu.timeout_error("new GPU", self.answers));
            }
            let (monitor, app) = self.monitor.take().zip(app).ok_or(IosError::Silent("wanted"))?;
            let error = monitor.timeout_error("process", self.answers);
            if self.gpu.is_none() {
                return Err(error);
            }
            // The GPU is still sending, and reconnecting would lose a second of its samples.
            connection.stop_channel(monitor.channel);
            app.on_monitor_error(&error, arrived, events);
            return Ok(Received { has_lost_monitor: true, ..outcome });
        };
        let is_from = |watched: &&mut WatchedChannel| watched.channel.is_source_of(&message);
        if let Some((gpu, graphics)) = self.gpu.as_mut().filter(is_from).zip(graphics) {
            let sample = gpu.decode(&message, arrived, events, |object| {
                matches!(object, Object::Dictionary(_))
            });
            self.answers.add("graphics", || serde_json::to_value(sample.as_ref()?).ok());
            outcome.has_sample =
                sample.is_some_and(|sample| graphics.on_sample(&sample, arrived, events));
            if outcome.has_sample {
                gpu.reset_deadline();
            }
        } else if let Some(app) = app {
            if let Some(monitor) = self.monitor.as_mut().filter(is_from)
                && let Some(push) = monitor.decode(&message, arrived, events, |_| true)
                && app.on_push(&push, arrived, events)
            {
                monitor.reset_deadline();
                outcome.has_sample = self.gpu.is_none();
            }
            app.poll_for_restart(connection, &message, arrived, events);
        }
        Ok(outcome)
    }
}
