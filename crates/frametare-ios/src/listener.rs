//! Dispatches one connection's pushed messages to their channels, and detects a channel that has
//! gone silent.

use std::time::Duration;

use frametare_core::{Dropped, Record};
use frametare_source::AnswerLog;
use tokio::time::{Instant, timeout_at};

use crate::{
    IosError,
    app::App,
    archive::{self, Object},
    connection::{Channel, Connection, RESPONSE_TIMEOUT},
    dtx::Message,
    graphics::Graphics,
};

/// The status of a notice after which no samples come.
const REJECTED: i64 = 0x8000_0000;

pub(crate) struct Listener {
    answers: AnswerLog,
    gpu: Option<WatchedChannel>,
    monitor: Option<WatchedChannel>,
}

/// The result of waiting for one message.
#[derive(Default)]
pub(crate) struct Received {
    /// When the message arrived or the wait timed out, on the caller's clock.
    pub at: Duration,
    /// Whether the message is a sample of the main channel: the GPU's if that is open, or else the
    /// app's.
    pub has_sample: bool,
    /// Whether the app's channel has been given up, while the GPU's goes on.
    pub has_lost_monitor: bool,
    pub records: Vec<Record>,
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
        Self {
            channel,
            timeout,
            deadline: Instant::now() + timeout,
            unreadable: None,
            notice: None,
        }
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
        records: &mut Vec<Record>,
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
        records.push(Record::Dropped(Dropped {
            at,
            count: 1,
            reason: format!("the device sent {problem}"),
        }));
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

impl Listener {
    pub fn new(answers: AnswerLog) -> Self {
        Self { answers, gpu: None, monitor: None }
    }

    pub fn watch_gpu(&mut self, channel: Channel) {
        self.gpu = Some(WatchedChannel::new(channel, RESPONSE_TIMEOUT));
    }

    pub fn watch_app(&mut self, channel: Channel, app: &App) {
        self.monitor = Some(WatchedChannel::new(channel, RESPONSE_TIMEOUT.max(2 * app.interval)));
    }

    /// Waits for one message. Records' times count from `time_zero`, and are 0 while that is
    /// `None`.
    pub async fn next(
        &mut self,
        connection: &mut Connection<'_>,
        time_zero: Option<Duration>,
        graphics: Option<&mut Graphics>,
        app: Option<&mut App>,
    ) -> Result<Received, IosError> {
        let deadline =
            [&self.gpu, &self.monitor].into_iter().flatten().map(|watched| watched.deadline).min();
        let received = timeout_at(deadline.unwrap_or(Instant::now()), connection.receive())
            .await
            .ok()
            .transpose()?;
        let mut outcome = Received {
            at: received.as_ref().map_or_else(|| connection.now(), |(at, _)| *at),
            ..Received::default()
        };
        let arrived = outcome.at.saturating_sub(time_zero.unwrap_or(outcome.at));
        let records = &mut outcome.records;

        let Some((_, message)) = received else {
            if let Some(gpu) = self.gpu.as_ref().filter(|gpu| Some(gpu.deadline) == deadline) {
                return Err(gpu.timeout_error("new GPU", &self.answers));
            }
            let (monitor, app) = self.monitor.take().zip(app).ok_or(IosError::Silent("wanted"))?;
            let error = monitor.timeout_error("process", &self.answers);
            if self.gpu.is_none() {
                return Err(error);
            }
            // The GPU is still sending, and reconnecting would lose a second of its samples.
            connection.stop_channel(monitor.channel);
            app.on_monitor_error(&error, arrived, records);
            return Ok(Received { has_lost_monitor: true, ..outcome });
        };
        let is_from = |watched: &&mut WatchedChannel| watched.channel.is_source_of(&message);
        if let Some((gpu, graphics)) = self.gpu.as_mut().filter(is_from).zip(graphics) {
            let sample = gpu.decode(&message, arrived, records, |object| {
                matches!(object, Object::Dictionary(_))
            });
            self.answers.add("graphics", || serde_json::to_value(sample.as_ref()?).ok());
            outcome.has_sample =
                sample.is_some_and(|sample| graphics.on_sample(&sample, arrived, records));
            if outcome.has_sample {
                gpu.reset_deadline();
            }
        } else if let Some(app) = app {
            if let Some(monitor) = self.monitor.as_mut().filter(is_from)
                && let Some(push) = monitor.decode(&message, arrived, records, |_| true)
                && app.on_push(&push, arrived, records)
            {
                monitor.reset_deadline();
                outcome.has_sample = self.gpu.is_none();
            }
            app.poll_for_restart(connection, &message, arrived, records);
        }
        Ok(outcome)
    }
}
