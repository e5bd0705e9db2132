//! A capture from its first connection to its end, through any number of reconnects.

use std::{convert::Infallible, pin::pin, time::Duration};

use frametare_core::{Dropped, Note, Record};
use tokio::time::{Instant, sleep, timeout, timeout_at};

use crate::{
    Connect, Device, IosError, Settings,
    app::App,
    archive::{self, Object},
    connection::{Channel, Connection, PATIENCE},
    dtx::Message,
    graphics::Graphics,
};

const RECONNECT_EVERY: Duration = Duration::from_millis(500);
/// How long the device gets to confirm that it has stopped.
const STOP_PATIENCE: Duration = Duration::from_secs(2);

/// The first sample has come.
#[derive(Clone, Debug)]
pub struct Ready {
    /// When, on the caller's clock. The times of all records count from here.
    pub at: Duration,
    /// How long after the call that started sampling.
    pub first_response: Duration,
    /// Whose it is.
    pub device: Device,
}

/// What a capture has to say. `Ready` comes first, and once.
#[derive(Clone, Debug)]
#[allow(missing_docs)]
pub enum Update {
    Ready(Ready),
    Records(Vec<Record>),
}

/// Captures until `stop` is done.
///
/// Before the first sample, any error ends it. After that it reconnects for as long as it takes,
/// and only a device that refuses the sampling rate ends it.
pub async fn capture(
    mut route: impl Connect,
    settings: &Settings,
    now: &dyn Fn() -> Duration,
    stop: impl Future<Output = ()>,
    deliver: &mut dyn FnMut(Update),
) -> Result<(), IosError> {
    let (graphics, app) = (Graphics::new(settings), App::new(settings));
    let mut run =
        Run { graphics, app, now, deliver, ready: None, trouble: None, to_stop: Vec::new() };
    let mut stop = pin!(stop);
    loop {
        let mut connection = None;
        let failure = tokio::select! {
            biased;
            () = &mut stop => None,
            Err(error) = run.connect_and_listen(&mut route, &mut connection) => Some(error),
        };
        if let Some(connection) = connection {
            run.stop_sampling(connection).await;
        }
        match failure {
            None => return Ok(()),
            Some(error @ IosError::RateRefused(_)) => return Err(error),
            Some(error) if run.ready.is_none() => return Err(error),
            Some(error) => run.note_trouble(&error),
        }
        tokio::select! {
            () = &mut stop => return Ok(()),
            () = sleep(RECONNECT_EVERY) => {}
        }
    }
}

struct Run<'a> {
    graphics: Option<Graphics>,
    app: Option<App>,
    now: &'a dyn Fn() -> Duration,
    deliver: &'a mut dyn FnMut(Update),
    ready: Option<Ready>,
    /// What has been said since samples last came, so that it is not said twice a second.
    trouble: Option<Vec<String>>,
    /// The open channels, each with the call that stops it.
    to_stop: Vec<(Channel, &'static str)>,
}

/// A channel that is sampling, and by when its next sample must come.
struct Watched {
    channel: Channel,
    name: &'static str,
    patience: Duration,
    deadline: Instant,
}

impl Watched {
    fn new(channel: Channel, name: &'static str, patience: Duration) -> Self {
        Self { channel, name, patience, deadline: Instant::now() + patience }
    }

    fn fed(&mut self) {
        self.deadline = Instant::now() + self.patience;
    }
}

impl<'a> Run<'a> {
    /// The connection goes into `place`, so that it can be stopped however this ends.
    async fn connect_and_listen(
        &mut self,
        route: &mut impl Connect,
        place: &mut Option<Connection<'a>>,
    ) -> Result<Infallible, IosError> {
        let (stream, mut device) = route.connect().await?;
        let connection = place.insert(Connection::greet(stream, self.now).await?);
        device.is_simulator = connection.is_simulator;
        let identity = |device: &Device| (device.udid.clone(), device.is_simulator);
        if let Some(first) =
            self.ready.as_ref().filter(|it| identity(&it.device) != identity(&device))
        {
            return Err(IosError::UnknownDevice(first.device.udid.clone()));
        }

        // The GPU goes last, so that no call holds its first samples up.
        let [mut monitor, mut gpu] = [None, None];
        let mut started_at = (self.now)();
        if let Some(app) = &mut self.app {
            app.find(connection).await?;
            let channel = connection.open("sysmontap").await?;
            self.to_stop.push((channel, "stop"));
            app.start(connection, channel).await?;
            monitor = Some(Watched::new(channel, "process", PATIENCE.max(2 * app.interval)));
        }
        if let Some(graphics) = &mut self.graphics {
            let channel = connection.open("graphics.opengl").await?;
            self.to_stop.insert(0, (channel, "stopSampling"));
            started_at = (self.now)();
            graphics.start(connection, channel).await?;
            gpu = Some(Watched::new(channel, "GPU", PATIENCE));
        }

        loop {
            let due = [&gpu, &monitor].into_iter().flatten().min_by_key(|watched| watched.deadline);
            let due = due.ok_or(IosError::Silent("wanted"))?;
            let received = timeout_at(due.deadline, connection.receive()).await;
            let (at, message) = received.map_err(|_| IosError::Silent(due.name))??;
            let is_from = |watched: &&mut Watched| watched.channel.has_pushed(&message);
            let mut records = Vec::new();
            // Until the first sample there is no time zero, and what comes is from before it.
            let arrived =
                self.ready.as_ref().map_or(Duration::ZERO, |ready| at.saturating_sub(ready.at));
            let mut has_sample = false;
            if let Some((watched, graphics)) =
                gpu.as_mut().filter(is_from).zip(self.graphics.as_mut())
            {
                if let Some(sample @ Object::Dictionary(_)) =
                    content(&message, arrived, &mut records)
                {
                    graphics.take(&sample, arrived, &mut records);
                    watched.fed();
                    has_sample = true;
                }
            } else if let Some(app) = &mut self.app {
                if let Some(watched) = monitor.as_mut().filter(is_from)
                    && let Some(push) = content(&message, arrived, &mut records)
                    && app.take(&push, arrived, &mut records)
                {
                    watched.fed();
                    has_sample = gpu.is_none();
                }
                app.search(connection, &message, arrived, &mut records);
            }

            if has_sample && self.ready.is_none() {
                self.begin(Ready {
                    at,
                    first_response: at.saturating_sub(started_at),
                    device: device.clone(),
                });
            }
            if has_sample && self.trouble.take().is_some() {
                let text = format!(
                    "the device was back at {:.1} s, in a new epoch",
                    arrived.as_secs_f64()
                );
                records.push(Record::Note(Note { at: arrived, text }));
            }
            if self.ready.is_some() && !records.is_empty() {
                (self.deliver)(Update::Records(records));
            }
        }
    }

    fn begin(&mut self, ready: Ready) {
        (self.deliver)(Update::Ready(self.ready.insert(ready).clone()));
        let metrics = self.graphics.iter().flat_map(Graphics::metrics);
        let metrics = metrics.chain(self.app.iter().flat_map(App::metrics));
        (self.deliver)(Update::Records(metrics.cloned().map(Record::Expect).collect()));
    }

    /// A device that is gone cannot be stopped, and that is no further error.
    async fn stop_sampling(&mut self, mut connection: Connection<'_>) {
        let calls = self
            .to_stop
            .drain(..)
            .map(|(channel, selector)| connection.send(channel, selector, &[]));
        let calls: Vec<_> = calls.collect();
        let stop = async {
            connection.flush().await?;
            // A socket that is closed with unread bytes is reset, and the call may then never be read.
            match calls.last() {
                Some(last) => connection.skip_to(*last).await,
                None => Ok(()),
            }
        };
        _ = timeout(STOP_PATIENCE, stop).await;
    }

    fn note_trouble(&mut self, error: &IosError) {
        let Some(ready) = &self.ready else { return };
        let (at, words) = ((self.now)().saturating_sub(ready.at), error.to_string());
        let said = self.trouble.get_or_insert_default();
        if !said.contains(&words) && said.len() < 8 {
            let text = format!("at {:.1} s, {words}", at.as_secs_f64());
            said.push(words);
            (self.deliver)(Update::Records(vec![Record::Note(Note { at, text })]));
        }
    }
}

/// What a push holds. One that cannot be read is counted as lost, and the next may be fine.
fn content(push: &Message, at: Duration, records: &mut Vec<Record>) -> Option<Object> {
    if push.payload.is_empty() {
        return None;
    }
    let lost = |error| {
        let reason = format!("the device sent a message that cannot be read: {error}");
        records.push(Record::Dropped(Dropped { at, count: 1, reason }));
    };
    archive::decode(&push.payload).map_err(lost).ok()
}
