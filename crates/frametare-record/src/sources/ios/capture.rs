//! A capture from its first connection to its end, through any number of reconnects.

use std::{convert::Infallible, future, pin::pin, time::Duration};

use frametare_core::Event;
use tokio::{sync::Mutex, time::sleep};

use super::{
    app::App,
    conditions::{self, watch_battery, watch_thermal_state},
    connection::{Connection, close_if_open},
    context::CaptureContext,
    error::IosError,
    frame_check::FrameCheck,
    graphics::Graphics,
    kernel_frames::{wait_for_last_frames, watch_frames},
    listener::{Listener, Received},
    output::{Output, Ready, Update},
    transport::Connect,
};
use crate::{source::Request, sources::phone::FRAMES};

const RECONNECT_INTERVAL: Duration = Duration::from_millis(500);
/// The wait after the device has said why it sends no samples.
const REJECTED_INTERVAL: Duration = Duration::from_secs(30);

/// Captures until `stop` completes. Before the first sample, any error ends the capture. After that
/// it reconnects for as long as it takes, and fails only with [`IosError::RateNotSet`].
///
/// It makes further connections on `route`: for the thermal state, for frames, and for the app if its samples stop.
pub async fn capture(
    route: impl Connect,
    request: &Request,
    now: &dyn Fn() -> Duration,
    stop: impl Future<Output = ()>,
    deliver: &mut dyn FnMut(Update),
) -> Result<(), IosError> {
    let graphics = Graphics::new(request);
    let app = App::new(request);
    // Many devices lack these, which show as missing only if they were asked for by name.
    let named = conditions::METRICS
        .into_iter()
        .filter(|metric| request.metrics.contains(&metric.name.to_string()));
    let metrics =
        graphics.iter().flat_map(Graphics::metrics).chain(app.iter().flat_map(App::metrics));
    let frames = request.options.has(FRAMES.name).then(|| FrameCheck::new().into());
    let metrics = metrics.cloned().chain(named.map(Into::into)).map(Event::Metric);
    let output = Output::new(
        now,
        deliver,
        metrics.chain(frames.is_some().then(FrameCheck::first_event)).collect(),
    );
    let has_lockdown = route.has_lockdown();
    let context =
        CaptureContext { route: Mutex::new(route), has_lockdown, request, output, frames };
    let mut channels =
        Channels { graphics, app, main: None, monitor: None, thermal: None, kernel: None };
    let mut stop = pin!(async {
        stop.await;
        wait_for_last_frames(&context).await;
    });
    loop {
        let failure = tokio::select! {
            biased;
            () = &mut stop => None,
            Err(error) = channels.connect_and_listen(&context) => Some(error),
        };
        let Channels { main, monitor, thermal, kernel, .. } = &mut channels;
        tokio::join!(
            close_if_open(main),
            close_if_open(monitor),
            close_if_open(thermal),
            close_if_open(kernel)
        );
        match failure {
            None => return Ok(()),
            Some(error @ IosError::RateNotSet(_)) => return Err(error),
            Some(error) if context.output.time_zero().is_none() => return Err(error),
            Some(error) => context.output.note_error(&error),
        }
        tokio::select! {
            () = &mut stop => return Ok(()),
            () = sleep(RECONNECT_INTERVAL) => {}
        }
    }
}

/// The connections are stored here, so that sampling can be stopped after their tasks are dropped.
struct Channels<'a> {
    graphics: Option<Graphics>,
    app: Option<App>,
    main: Option<Connection<'a>>,
    /// The app's own connection, once its samples have stopped on the main one.
    monitor: Option<Connection<'a>>,
    thermal: Option<Connection<'a>>,
    kernel: Option<Connection<'a>>,
}

impl<'a> Channels<'a> {
    async fn connect_and_listen(
        &mut self,
        context: &CaptureContext<'a, impl Connect>,
    ) -> Result<Infallible, IosError> {
        let Self { graphics, app, main, monitor, thermal, kernel } = self;
        let CaptureContext { output, .. } = context;
        let connection = main.insert(context.open().await?);
        output.on_connected(&connection.device);
        // The GPU channel starts last, so that no other call delays its first samples.
        let mut listener = Listener::new(context);
        let mut started_at = connection.now();
        if let Some(app) = app.as_mut() {
            listener.watch_app(connection, app).await?;
        }
        if let Some(graphics) = graphics.as_mut() {
            let channel = connection.open("graphics.opengl").await?;
            started_at = connection.now();
            graphics.start(connection, channel).await?;
            listener.watch_gpu(channel);
        }

        // Returns when the app's samples have stopped, and the GPU's have not.
        let mut listen = async |mut app: Option<&mut App>| loop {
            let next = listener.next(connection, graphics.as_mut(), app.as_deref_mut());
            let Received { at, has_sample, has_lost_monitor, mut events } = next.await?;
            context
                .frames
                .as_ref()
                .inspect(|check| check.borrow_mut().take_rates(&mut events, output.elapsed()));
            if has_sample {
                let first_response = at.saturating_sub(started_at);
                output.on_sample(|| Ready {
                    at,
                    first_response,
                    device: connection.device.clone(),
                });
            }
            output.send(events);
            if has_lost_monitor {
                return Ok::<_, IosError>(());
            }
        };
        let sample = async {
            listen(app.as_mut()).await?;
            tokio::select! {
                biased;
                Err(error) = listen(None) => Err(error),
                never = watch_app_alone(context, app.as_mut(), monitor) => match never {},
            }
        };
        tokio::select! {
            biased;
            failed = sample => failed,
            never = watch_thermal_state(context, thermal) => match never {},
            never = watch_frames(context, kernel) => match never {},
            never = watch_battery(context) => match never {},
        }
    }
}

/// Samples the app on connections of its own, with a new one whenever the samples stop.
async fn watch_app_alone<'a>(
    context: &CaptureContext<'a, impl Connect>,
    app: Option<&mut App>,
    opened: &mut Option<Connection<'a>>,
) -> Infallible {
    let Some(app) = app else { return future::pending().await };
    let output = &context.output;
    loop {
        let watch = async {
            let connection = opened.insert(context.open().await?);
            let mut listener = Listener::new(context);
            listener.watch_app(connection, app).await?;
            loop {
                output.send(listener.next(connection, None, Some(&mut *app)).await?.events);
            }
        };
        let Err(error): Result<Infallible, IosError> = watch.await;
        let mut warnings = Vec::new();
        app.on_monitor_error(&error, output.elapsed(), &mut warnings);
        output.send(warnings);
        close_if_open(opened).await;
        let was_rejected = matches!(error, IosError::Notice { .. });
        sleep(if was_rejected { REJECTED_INTERVAL } else { RECONNECT_INTERVAL }).await;
    }
}
