//! A capture from its first connection to its end, through any number of reconnects.

use std::{convert::Infallible, future, pin::pin, time::Duration};

use frametare_core::Record;
use frametare_source::AnswerLog;
use tokio::{sync::Mutex, time::sleep};

use crate::{
    Connect, Device, IosError, Settings,
    app::App,
    conditions::{self, watch_battery, watch_thermal_state},
    connection::Connection,
    graphics::Graphics,
    listener::{Listener, Received},
    output::Output,
};

const RECONNECT_INTERVAL: Duration = Duration::from_millis(500);
/// The wait after the device has said why it sends no samples.
const REJECTED_INTERVAL: Duration = Duration::from_secs(30);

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
    pub(crate) connection: Connection<'a>,
    /// The connected device.
    pub device: Device,
}

impl Opened<'_> {
    /// Stops the sampling on a connection, if there is one, and closes it.
    pub(crate) async fn close(opened: &mut Option<Self>) {
        if let Some(opened) = opened.take() {
            opened.connection.close().await;
        }
    }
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
/// It makes further connections on `route`: for the thermal state, and for the app if its samples stop.
///
/// # Errors
///
/// Before the first sample, any error ends the capture. After that it reconnects for as long as it
/// takes, and fails only with [`IosError::RateNotSet`].
pub async fn capture<'a>(
    route: impl Connect,
    opened: Option<Opened<'a>>,
    settings: &Settings,
    now: &'a dyn Fn() -> Duration,
    stop: impl Future<Output = ()>,
    deliver: &mut dyn FnMut(Update),
) -> Result<(), IosError> {
    capture_with(route, opened, settings, &Extras::default(), now, stop, deliver).await
}

/// What only frametare's own routes offer.
#[derive(Default)]
pub(crate) struct Extras {
    /// Whether the device can be reached through usbmuxd, which the battery needs.
    pub has_lockdown: bool,
    pub answers: AnswerLog,
}

pub(crate) async fn capture_with<'a>(
    route: impl Connect,
    opened: Option<Opened<'a>>,
    settings: &'a Settings,
    extras: &'a Extras,
    now: &'a dyn Fn() -> Duration,
    stop: impl Future<Output = ()>,
    deliver: &'a mut dyn FnMut(Update),
) -> Result<(), IosError> {
    let graphics = Graphics::new(settings);
    let app = App::new(settings, extras.answers.clone());
    // Many devices lack these, which show as missing only if they were asked for by name.
    let named = conditions::METRICS
        .into_iter()
        .filter(|it| settings.metrics.contains(&it.name.to_string()));
    let metrics =
        graphics.iter().flat_map(Graphics::metrics).chain(app.iter().flat_map(App::metrics));
    let output = Output::new(now, deliver, metrics.cloned().chain(named.map(Into::into)));
    let shared = Shared { route: Mutex::new(route), settings, extras, now, output };
    let mut run = Run { graphics, app, main: opened, monitor: None, thermal: None };
    let mut stop = pin!(stop);
    loop {
        let failure = tokio::select! {
            biased;
            () = &mut stop => None,
            Err(error) = run.connect_and_listen(&shared) => Some(error),
        };
        let Run { main, monitor, thermal, .. } = &mut run;
        tokio::join!(Opened::close(main), Opened::close(monitor), Opened::close(thermal));
        match failure {
            None => return Ok(()),
            Some(error @ IosError::RateNotSet(_)) => return Err(error),
            Some(error) if shared.output.time_zero().is_none() => return Err(error),
            Some(error) => shared.output.note_error(&error),
        }
        tokio::select! {
            () = &mut stop => return Ok(()),
            () = sleep(RECONNECT_INTERVAL) => {}
        }
    }
}

/// What the tasks of one capture share.
pub(crate) struct Shared<'a, R> {
    route: Mutex<R>,
    pub settings: &'a Settings,
    pub extras: &'a Extras,
    now: &'a dyn Fn() -> Duration,
    pub output: Output<'a>,
}

impl<'a, R: Connect> Shared<'a, R> {
    /// A new connection, to the device that gave the first sample.
    pub async fn open(&self) -> Result<Opened<'a>, IosError> {
        let opened = open(&mut *self.route.lock().await, self.now).await?;
        let identity = |device: &Device| (device.udid.clone(), device.is_simulator);
        match self.output.ready.get().map(|ready| &ready.device) {
            Some(first) if identity(first) != identity(&opened.device) => {
                Err(IosError::UnknownDevice(first.udid.clone()))
            }
            _ => Ok(opened),
        }
    }
}

/// The connections are stored here, so that sampling can be stopped after their tasks are dropped.
struct Run<'a> {
    graphics: Option<Graphics>,
    app: Option<App>,
    main: Option<Opened<'a>>,
    /// The app's own connection, once its samples have stopped on the main one.
    monitor: Option<Opened<'a>>,
    thermal: Option<Opened<'a>>,
}

impl<'a> Run<'a> {
    async fn connect_and_listen(
        &mut self,
        shared: &Shared<'a, impl Connect>,
    ) -> Result<Infallible, IosError> {
        let Self { graphics, app, main, monitor, thermal } = self;
        let Opened { connection, device } = match main {
            Some(opened) => opened,
            None => main.insert(shared.open().await?),
        };
        // The GPU channel starts last, so that no other call delays its first samples.
        let mut listener = Listener::new(shared.extras.answers.clone());
        let mut started_at = connection.now();
        if let Some(app) = app.as_mut() {
            app.find(connection).await?;
            listener.watch_app(app.start(connection).await?, app);
        }
        if let Some(graphics) = graphics.as_mut() {
            let channel = connection.open("graphics.opengl").await?;
            started_at = connection.now();
            graphics.start(connection, channel).await?;
            listener.watch_gpu(channel);
        }

        let output = &shared.output;
        // Returns when the app's samples have stopped, and the GPU's have not.
        let mut listen = async |mut app: Option<&mut App>| loop {
            let next = listener.next(
                connection,
                output.time_zero(),
                graphics.as_mut(),
                app.as_deref_mut(),
            );
            let Received { at, has_sample, has_lost_monitor, records } = next.await?;
            if has_sample {
                let first_response = at.saturating_sub(started_at);
                output.on_sample(|| Ready { at, first_response, device: device.clone() });
            }
            output.send(records);
            if has_lost_monitor {
                return Ok::<_, IosError>(());
            }
        };
        let sample = async {
            listen(app.as_mut()).await?;
            tokio::select! {
                biased;
                Err(error) = listen(None) => Err(error),
                never = watch_app_alone(shared, app.as_mut(), monitor) => match never {},
            }
        };
        tokio::select! {
            biased;
            failed = sample => failed,
            never = watch_thermal_state(shared, thermal) => match never {},
            never = watch_battery(shared) => match never {},
        }
    }
}

/// Samples the app on connections of its own, with a new one whenever the samples stop.
async fn watch_app_alone<'a>(
    shared: &Shared<'a, impl Connect>,
    app: Option<&mut App>,
    opened: &mut Option<Opened<'a>>,
) -> Infallible {
    let Some(app) = app else { return future::pending().await };
    let output = &shared.output;
    loop {
        let watch = async {
            let connection = &mut opened.insert(shared.open().await?).connection;
            let mut listener = Listener::new(shared.extras.answers.clone());
            app.find(connection).await?;
            listener.watch_app(app.start(connection).await?, app);
            loop {
                let next = listener.next(connection, output.time_zero(), None, Some(&mut *app));
                output.send(next.await?.records);
            }
        };
        let Err(error): Result<Infallible, IosError> = watch.await;
        let mut warnings = Vec::new();
        app.on_monitor_error(&error, output.elapsed(), &mut warnings);
        output.send(warnings);
        Opened::close(opened).await;
        let was_rejected = matches!(error, IosError::Notice { .. });
        sleep(if was_rejected { REJECTED_INTERVAL } else { RECONNECT_INTERVAL }).await;
    }
}
