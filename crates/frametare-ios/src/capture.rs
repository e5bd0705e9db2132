//! A capture from its first connection to its end, through any number of reconnects.

use std::{convert::Infallible, pin::pin, time::Duration};

use frametare_core::{Dropped, Note, Record};
use tokio::time::{sleep, timeout};

use crate::{
    Connect, Device, IosError, Settings,
    app::App,
    connection::{Channel, Connection},
    graphics::Graphics,
    listener::{Heard, Listener},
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

/// What a source has to say, in this order. Only `Records` comes more than once.
#[derive(Clone, Debug)]
#[allow(missing_docs)]
pub enum Update {
    Opened(Device),
    Ready(Ready),
    Records(Vec<Record>),
}

/// A connection to a device's Instruments service, on which nothing has been started.
pub struct Opened<'a> {
    connection: Connection<'a>,
    /// Whose it is.
    pub device: Device,
}

/// Connects. `now` must be the clock that the capture will have.
pub async fn open<'a>(
    route: &mut impl Connect,
    now: &'a dyn Fn() -> Duration,
) -> Result<Opened<'a>, IosError> {
    let (stream, device) = route.connect().await?;
    let connection = Connection::greet(stream, now).await?;
    Ok(Opened { device: Device { is_simulator: connection.is_simulator, ..device }, connection })
}

/// Captures until `stop` is done, starting on `opened` if that is given.
///
/// Before the first sample, any error ends it. After that it reconnects for as long as it takes,
/// and only a device that does not set the sampling rate ends it.
pub async fn capture<'a>(
    mut route: impl Connect,
    mut opened: Option<Opened<'a>>,
    settings: &Settings,
    now: &'a dyn Fn() -> Duration,
    stop: impl Future<Output = ()>,
    deliver: &mut dyn FnMut(Update),
) -> Result<(), IosError> {
    let (graphics, app) = (Graphics::new(settings), App::new(settings));
    let mut run =
        Run { graphics, app, now, deliver, ready: None, trouble: None, to_stop: Vec::new() };
    let mut stop = pin!(stop);
    loop {
        let failure = tokio::select! {
            biased;
            () = &mut stop => None,
            Err(error) = run.connect_and_listen(&mut route, &mut opened) => Some(error),
        };
        if let Some(opened) = opened.take() {
            run.stop_sampling(opened.connection).await;
        }
        match failure {
            None => return Ok(()),
            Some(error @ IosError::RateNotSet(_)) => return Err(error),
            Some(error) if run.ready.is_none() => return Err(error),
            Some(error) => run.note_trouble(&error),
        }
        tokio::select! {
            () = &mut stop => return Ok(()),
            () = sleep(RECONNECT_EVERY) => {}
        }
    }
}

struct Run<'a, 'b> {
    graphics: Option<Graphics>,
    app: Option<App>,
    now: &'a dyn Fn() -> Duration,
    deliver: &'b mut dyn FnMut(Update),
    ready: Option<Ready>,
    /// What has been said since samples last came, so that it is not said twice a second.
    trouble: Option<Vec<String>>,
    /// The open channels, each with the call that stops it.
    to_stop: Vec<(Channel, &'static str)>,
}

impl<'a> Run<'a, '_> {
    /// The connection stays in `place`, so that it can be stopped however this ends.
    async fn connect_and_listen(
        &mut self,
        route: &mut impl Connect,
        place: &mut Option<Opened<'a>>,
    ) -> Result<Infallible, IosError> {
        let Opened { connection, device } = match place {
            Some(opened) => opened,
            None => place.insert(open(route, self.now).await?),
        };
        let identity = |device: &Device| (device.udid.clone(), device.is_simulator);
        if let Some(first) =
            self.ready.as_ref().filter(|it| identity(&it.device) != identity(device))
        {
            return Err(IosError::UnknownDevice(first.device.udid.clone()));
        }

        // The GPU goes last, so that no call holds its first samples up.
        let (mut listener, mut started_at) = (Listener::default(), (self.now)());
        if let Some(app) = &mut self.app {
            app.find(connection).await?;
            let channel = connection.open("sysmontap").await?;
            self.to_stop.push((channel, "stop"));
            app.start(connection, channel).await?;
            listener.watch_app(channel, app);
        }
        if let Some(graphics) = &mut self.graphics {
            let channel = connection.open("graphics.opengl").await?;
            self.to_stop.insert(0, (channel, "stopSampling"));
            started_at = (self.now)();
            graphics.start(connection, channel).await?;
            listener.watch_gpu(channel);
        }

        let mut early_loss = None::<Dropped>;
        loop {
            let zero = self.ready.as_ref().map(|ready| ready.at);
            let heard =
                listener.next(connection, zero, self.graphics.as_mut(), self.app.as_mut()).await?;
            let Heard { at, has_sample, mut records } = heard;
            if has_sample && self.ready.is_none() {
                self.begin(Ready {
                    at,
                    first_response: at.saturating_sub(started_at),
                    device: device.clone(),
                });
                records.extend(early_loss.take().map(Record::Dropped));
            }
            if has_sample && self.trouble.take().is_some() {
                let at = at.saturating_sub(zero.unwrap_or(at));
                let text =
                    format!("the device was back at {:.1} s, in a new epoch", at.as_secs_f64());
                records.push(Record::Note(Note { at, text }));
            }
            if self.ready.is_none() {
                // What comes before time zero is not in the recording, but a loss is still counted.
                for record in records {
                    if let Record::Dropped(loss) = record {
                        early_loss.get_or_insert(Dropped { count: 0, ..loss }).count += 1;
                    }
                }
            } else if !records.is_empty() {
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
