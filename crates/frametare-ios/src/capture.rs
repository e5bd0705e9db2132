//! A capture from its first connection to its end, through any number of reconnects.

use std::{convert::Infallible, pin::pin, time::Duration};

use frametare_core::{Dropped, Note, Record};
use tokio::time::{sleep, timeout};

use crate::{
    Connect, Device, IosError, Settings,
    app::App,
    connection::{Channel, Connection},
    graphics::Graphics,
    listener::{Listener, Received},
};

const RECONNECT_INTERVAL: Duration = Duration::from_millis(500);
/// How long the device gets to confirm that it has stopped.
const STOP_TIMEOUT: Duration = Duration::from_secs(2);

/// Reports that the first sample has arrived.
#[derive(Clone, Debug)]
pub struct Ready {
    /// When the sample arrived, on the caller's clock. The times of all records count from here.
    pub at: Duration,
    /// The time from the call that started sampling to the first sample.
    pub first_response: Duration,
    /// The device that sent the sample.
    pub device: Device,
}

/// A source's events, in the order that they occur. Only `Records` occurs more than once.
#[derive(Clone, Debug)]
pub enum Update {
    /// The connection that [`Source::open`](crate::Source::open) asked for is open.
    Opened(Device),
    /// The first sample has arrived.
    Ready(Ready),
    /// A batch of new records.
    Records(Vec<Record>),
}

/// A connection to a device's Instruments service, on which nothing has been started.
pub struct Opened<'a> {
    connection: Connection<'a>,
    /// The connected device.
    pub device: Device,
}

/// Connects to a device. `now` must be the clock that is later passed to [`capture`].
///
/// # Errors
///
/// If the device cannot be reached or is not ready, or the handshake fails or times out.
pub async fn open<'a>(
    route: &mut impl Connect,
    now: &'a dyn Fn() -> Duration,
) -> Result<Opened<'a>, IosError> {
    let (stream, device) = route.connect().await?;
    let connection = Connection::handshake(stream, now).await?;
    Ok(Opened { device: Device { is_simulator: connection.is_simulator, ..device }, connection })
}

/// Captures until `stop` completes, starting on `opened` if that is given.
///
/// # Errors
///
/// Before the first sample, any error ends the capture. After that it reconnects for as long as it
/// takes, and fails only with [`IosError::RateNotSet`].
pub async fn capture<'a>(
    mut route: impl Connect,
    mut opened: Option<Opened<'a>>,
    settings: &Settings,
    now: &'a dyn Fn() -> Duration,
    stop: impl Future<Output = ()>,
    deliver: &mut dyn FnMut(Update),
) -> Result<(), IosError> {
    let graphics = Graphics::new(settings);
    let app = App::new(settings);
    let mut run =
        Run { graphics, app, now, deliver, ready: None, noted_errors: None, to_stop: Vec::new() };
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
            Some(error) => run.note_error(&error),
        }
        tokio::select! {
            () = &mut stop => return Ok(()),
            () = sleep(RECONNECT_INTERVAL) => {}
        }
    }
}

struct Run<'a, 'b> {
    graphics: Option<Graphics>,
    app: Option<App>,
    now: &'a dyn Fn() -> Duration,
    deliver: &'b mut dyn FnMut(Update),
    ready: Option<Ready>,
    /// The errors noted since the last sample, so that each retry does not repeat them. `None`
    /// while samples arrive.
    noted_errors: Option<Vec<String>>,
    /// The open channels, each with the call that stops it.
    to_stop: Vec<(Channel, &'static str)>,
}

impl<'a> Run<'a, '_> {
    /// The connection is stored in `opened`, so that sampling can be stopped even if this future is
    /// dropped.
    async fn connect_and_listen(
        &mut self,
        route: &mut impl Connect,
        opened: &mut Option<Opened<'a>>,
    ) -> Result<Infallible, IosError> {
        let Opened { connection, device } = match opened {
            Some(opened) => opened,
            None => opened.insert(open(route, self.now).await?),
        };
        let identity = |device: &Device| (device.udid.clone(), device.is_simulator);
        if let Some(first) =
            self.ready.as_ref().filter(|ready| identity(&ready.device) != identity(device))
        {
            return Err(IosError::UnknownDevice(first.device.udid.clone()));
        }

        // The GPU channel starts last, so that no other call delays its first samples.
        let mut listener = Listener::default();
        let mut started_at = (self.now)();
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
            let time_zero = self.ready.as_ref().map(|ready| ready.at);
            let outcome = listener
                .next(connection, time_zero, self.graphics.as_mut(), self.app.as_mut())
                .await?;
            let Received { at, has_sample, mut records } = outcome;
            if has_sample && self.ready.is_none() {
                self.begin(Ready {
                    at,
                    first_response: at.saturating_sub(started_at),
                    device: device.clone(),
                });
                records.extend(early_loss.take().map(Record::Dropped));
            }
            if has_sample && self.noted_errors.take().is_some() {
                let at = at.saturating_sub(time_zero.unwrap_or(at));
                let text =
                    format!("the device was back at {:.1} s, in a new epoch", at.as_secs_f64());
                records.push(Record::Note(Note { at, text }));
            }
            if self.ready.is_none() {
                // Records from before time zero are not in the recording, but losses are still
                // counted.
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

    /// Errors are ignored: a disconnected device cannot be stopped.
    async fn stop_sampling(&mut self, mut connection: Connection<'_>) {
        let calls = self
            .to_stop
            .drain(..)
            .map(|(channel, selector)| connection.send(channel, selector, &[]));
        let calls: Vec<_> = calls.collect();
        let stop = async {
            connection.flush().await?;
            // Closing a socket with unread bytes resets it, and the device may then never read the
            // call.
            match calls.last() {
                Some(last) => connection.skip_to(*last).await,
                None => Ok(()),
            }
        };
        _ = timeout(STOP_TIMEOUT, stop).await;
    }

    fn note_error(&mut self, error: &IosError) {
        let Some(ready) = &self.ready else { return };
        let at = (self.now)().saturating_sub(ready.at);
        let message = error.to_string();
        let noted = self.noted_errors.get_or_insert_default();
        if !noted.contains(&message) && noted.len() < 8 {
            let text = format!("at {:.1} s, {message}", at.as_secs_f64());
            noted.push(message);
            (self.deliver)(Update::Records(vec![Record::Note(Note { at, text })]));
        }
    }
}
