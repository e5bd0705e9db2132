//! Hands one connection's pushes to their channels, and notices a channel that has gone silent.

use std::time::Duration;

use frametare_core::{Dropped, Record};
use tokio::time::{Instant, timeout_at};

use crate::{
    IosError,
    app::App,
    archive::{self, Object},
    connection::{Channel, Connection, PATIENCE},
    dtx::Message,
    graphics::Graphics,
};

#[derive(Default)]
pub(crate) struct Listener {
    gpu: Option<Watched>,
    monitor: Option<Watched>,
}

#[derive(Default)]
pub(crate) struct Heard {
    /// On the caller's clock.
    pub at: Duration,
    /// Whether it is a sample of the main channel: the GPU's, if that is open.
    pub has_sample: bool,
    pub records: Vec<Record>,
}

/// A channel that is sampling, and by when its next sample must come.
struct Watched {
    channel: Channel,
    patience: Duration,
    deadline: Instant,
    /// What was wrong with the last push, if one has come since the last sample.
    unreadable: Option<String>,
}

impl Watched {
    fn new(channel: Channel, patience: Duration) -> Self {
        Self { channel, patience, deadline: Instant::now() + patience, unreadable: None }
    }

    fn fed(&mut self) {
        *self = Self::new(self.channel, self.patience);
    }

    /// What a push holds. One that cannot be read is counted as lost, and the next may be fine.
    fn content(
        &mut self,
        push: &Message,
        at: Duration,
        records: &mut Vec<Record>,
        fits: fn(&Object) -> bool,
    ) -> Option<Object> {
        let problem = match archive::decode(&push.payload) {
            _ if push.payload.is_empty() => return None,
            Ok(object) if fits(&object) => return Some(object),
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

    fn silence(&self, name: &'static str) -> IosError {
        self.unreadable.clone().map_or(IosError::Silent(name), IosError::Garbled)
    }
}

impl Listener {
    pub fn watch_gpu(&mut self, channel: Channel) {
        self.gpu = Some(Watched::new(channel, PATIENCE));
    }

    pub fn watch_app(&mut self, channel: Channel, app: &App) {
        self.monitor = Some(Watched::new(channel, PATIENCE.max(2 * app.interval)));
    }

    /// Waits for one message. Records' times count from `zero`, and are 0 until there is one.
    pub async fn next(
        &mut self,
        connection: &mut Connection<'_>,
        zero: Option<Duration>,
        graphics: Option<&mut Graphics>,
        app: Option<&mut App>,
    ) -> Result<Heard, IosError> {
        let deadline =
            [&self.gpu, &self.monitor].into_iter().flatten().map(|watched| watched.deadline).min();
        let received = timeout_at(deadline.unwrap_or(Instant::now()), connection.receive())
            .await
            .ok()
            .transpose()?;
        let mut heard = Heard {
            at: received.as_ref().map_or_else(|| connection.now(), |(at, _)| *at),
            ..Heard::default()
        };
        let (arrived, records) =
            (heard.at.saturating_sub(zero.unwrap_or(heard.at)), &mut heard.records);

        let Some((_, message)) = received else {
            return match (&self.gpu, self.monitor.as_mut().zip(app)) {
                (Some(gpu), _) if Some(gpu.deadline) == deadline => Err(gpu.silence("new GPU")),
                // The GPU is still sending, and a new connection would cost it a second.
                (Some(_), Some((monitor, app))) => {
                    app.restart(connection, monitor.channel, arrived, records);
                    monitor.fed();
                    Ok(heard)
                }
                (_, monitor) => {
                    Err(monitor.map_or(IosError::Silent("wanted"), |(it, _)| it.silence("process")))
                }
            };
        };
        let is_from = |watched: &&mut Watched| watched.channel.has_pushed(&message);
        if let Some((gpu, graphics)) = self.gpu.as_mut().filter(is_from).zip(graphics) {
            let sample =
                gpu.content(&message, arrived, records, |it| matches!(it, Object::Dictionary(_)));
            heard.has_sample =
                sample.is_some_and(|sample| graphics.take(&sample, arrived, records));
            if heard.has_sample {
                gpu.fed();
            }
        } else if let Some(app) = app {
            if let Some(monitor) = self.monitor.as_mut().filter(is_from)
                && let Some(push) = monitor.content(&message, arrived, records, |_| true)
                && app.take(&push, arrived, records)
            {
                monitor.fed();
                heard.has_sample = self.gpu.is_none();
            }
            app.search(connection, &message, arrived, records);
        }
        Ok(heard)
    }
}
