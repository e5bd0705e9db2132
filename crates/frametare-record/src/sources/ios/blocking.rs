//! Runs the async code on threads of its own, since the recorder has no async runtime.

use std::{
    panic::{self, AssertUnwindSafe},
    sync::mpsc::{self, Receiver},
    thread::{self, JoinHandle},
    time::Duration,
};

use serde_json::json;
use tokio::sync::oneshot;

use super::{
    app::pid_of,
    capture::capture,
    conditions::EnergyGauge,
    connection::Connection,
    error::IosError,
    output::Update,
    transport::{self, Connect, Route, Transport},
};
use crate::{
    source::{AnswerLog, Capture, End, Message, Notice, Request, Sink, Timeline},
    sources::phone::PhoneInfo,
};

/// `idevice` parses recursively, to any depth that fits in a reply. Untouched stack pages use no
/// RAM.
const STACK_BYTES: usize = 64 << 20;

fn spawn<T: Send + 'static>(
    work: impl AsyncFnOnce() -> Result<T, IosError> + Send + 'static,
    failed: impl FnOnce(&IosError) + Send + 'static,
) -> Result<JoinHandle<Result<T, IosError>>, IosError> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let run = move || {
        // `idevice` unwraps on some bad input, such as a pairing record whose key does not fit.
        let result = panic::catch_unwind(AssertUnwindSafe(|| runtime.block_on(work())));
        runtime.shutdown_background();
        result.unwrap_or_else(|_| Err(panic_error())).inspect_err(failed)
    };
    Ok(thread::Builder::new().name("ios".into()).stack_size(STACK_BYTES).spawn(run)?)
}

/// Runs `work` to its end, on such a thread.
pub fn block_on<T: Send + 'static>(
    work: impl AsyncFnOnce() -> Result<T, IosError> + Send + 'static,
) -> Result<T, IosError> {
    join(spawn(work, |_| {})?)
}

fn join<T>(thread: JoinHandle<Result<T, IosError>>) -> Result<T, IosError> {
    thread.join().unwrap_or_else(|_| Err(panic_error()))
}

fn panic_error() -> IosError {
    IosError::Garbled("the transport stopped at it".into())
}

/// A [`capture`] on a thread of its own.
pub struct IosCapture {
    stop: Option<oneshot::Sender<()>>,
    thread: Option<JoinHandle<Result<(), IosError>>>,
}

impl IosCapture {
    /// Events and a failure go to `sink`, and the other updates to the receiver.
    pub fn start(
        route: Route,
        request: Request,
        timeline: Timeline,
        sink: Sink,
    ) -> Result<(Self, Receiver<Update>), IosError> {
        let (stop, stopped) = oneshot::channel();
        let (announce, announcements) = mpsc::channel();
        let failure_sink = sink.clone();
        let work = async move || {
            let deliver = &mut |update| match update {
                Update::Events(events) => sink.events(events),
                Update::Connected(ref phone) => {
                    let facts = json!({ "model": phone.model, "os_version": phone.os_version });
                    request.answers.add("device", || Some(facts));
                    _ = announce.send(update);
                }
                Update::Ready(_) => _ = announce.send(update),
            };
            capture(
                Transport::new(route),
                &request,
                &|| timeline.now(),
                async { _ = stopped.await },
                deliver,
            )
            .await
        };
        let thread = spawn(work, move |error| {
            failure_sink.send(Message::End(End::SourceFailed(error.to_string())));
        })?;
        Ok((Self { stop: Some(stop), thread: Some(thread) }, announcements))
    }

    /// Stops the device's sampling, and waits at most 2 s for it to confirm.
    pub fn stop(&mut self) -> Result<(), IosError> {
        self.stop = None;
        self.thread.take().map_or(Ok(()), join)
    }
}

/// A failure has been sent already, as the recording's end.
impl Capture for IosCapture {
    fn flush(&mut self, _: &End) -> Result<(), String> {
        _ = self.stop();
        Ok(())
    }

    fn close(&mut self, _: Option<&End>, _: &mut dyn FnMut(Notice)) {
        _ = self.stop();
    }
}

/// Lists the devices on the route, each with what stops it from being recorded. It connects to
/// Instruments, and looks for `app` if that is given, but starts no sampling.
pub fn devices(
    route: Route,
    app: Option<String>,
) -> Result<Vec<(PhoneInfo, Option<IosError>)>, IosError> {
    block_on(async move || {
        let routes = match route {
            Route::Usbmuxd(None) => {
                let attached = transport::attached().await?.into_iter();
                attached.map(|device| Route::Usbmuxd(Some(device.udid))).collect()
            }
            one => vec![one],
        };
        let mut listed = Vec::new();
        for route in routes {
            let mut device = PhoneInfo::default();
            match check_device(route, app.as_deref(), &mut device).await {
                Err(error) if device.id.is_empty() => return Err(error),
                tried => listed.push((device, tried.err())),
            }
        }
        Ok(listed)
    })
}

async fn check_device(
    route: Route,
    app: Option<&str>,
    device: &mut PhoneInfo,
) -> Result<(), IosError> {
    let stream = Transport::new(route).reach(device).await?;
    let mut connection =
        Connection::handshake((stream, device.clone()), &Duration::default).await?;
    device.is_simulator = connection.device.is_simulator;
    let Some(bundle) = app else { return Ok(()) };
    let control = connection.open("processcontrol").await?;
    let pid = pid_of(&mut connection, control, bundle).await?;
    pid.map(drop).ok_or_else(|| IosError::AppNotRunning(bundle.into()))
}

/// The device's thermal state now. `None` if it gives none.
pub fn thermal_state(route: Route, app: Option<String>) -> Result<Option<f64>, IosError> {
    block_on(async move || {
        let mut connection =
            Connection::handshake(Transport::new(route).connect().await?, &Duration::default)
                .await?;
        let read = async {
            let mut gauge = EnergyGauge::open(&mut connection).await?;
            let answers = AnswerLog::default();
            // The gauge may have nothing to say just after it starts.
            gauge.read(&mut connection, app.as_deref(), &answers).await?;
            tokio::time::sleep(Duration::from_millis(500)).await;
            gauge.read(&mut connection, app.as_deref(), &answers).await
        };
        let state = read.await;
        connection.close().await;
        match state {
            Err(IosError::Refused { .. }) => Ok(None),
            state => state,
        }
    })
}
