//! The entry points for a program that has no async runtime of its own.

use std::{
    panic::{self, AssertUnwindSafe},
    thread::{self, JoinHandle},
    time::Duration,
};

use frametare_source::AnswerLog;
use tokio::sync::{mpsc, oneshot};

use crate::{
    Device, IosError, Route, Settings, Update,
    app::pid_of,
    capture::{Extras, capture_with},
    conditions::EnergyGauge,
    connection::Connection,
    open, transport,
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
pub(crate) fn block_on<T: Send + 'static>(
    work: impl AsyncFnOnce() -> Result<T, IosError> + Send + 'static,
) -> Result<T, IosError> {
    spawn(work, |_| {})?.join().unwrap_or_else(|_| Err(panic_error()))
}

fn panic_error() -> IosError {
    IosError::Garbled("the transport stopped at it".into())
}

enum Command {
    Open,
    Start(Settings, AnswerLog),
}

/// Captures from a device on a thread of its own. Only [`Source::stop`] blocks.
pub struct Source {
    commands: mpsc::UnboundedSender<Command>,
    stop: oneshot::Sender<()>,
    thread: JoinHandle<Result<(), IosError>>,
}

impl Source {
    /// Starts the thread, without connecting. If the thread fails later, it calls `failed`, and
    /// [`Source::stop`] returns the error.
    ///
    /// # Errors
    ///
    /// If the thread or its async runtime cannot be created.
    pub fn new(
        mut route: Route,
        now: impl Fn() -> Duration + Send + 'static,
        mut deliver: impl FnMut(Update) + Send + 'static,
        failed: impl FnOnce(&IosError) + Send + 'static,
    ) -> Result<Self, IosError> {
        let (commands, mut inbox) = mpsc::unbounded_channel();
        let (stop, mut stopped) = oneshot::channel();
        let work = async move || {
            let mut opened = None;
            while let Some(command) = inbox.recv().await {
                match command {
                    Command::Open => tokio::select! {
                        _ = &mut stopped => break,
                        result = open(&mut route, &now) => deliver(Update::Opened(opened.insert(result?).device.clone())),
                    },
                    Command::Start(settings, answers) => {
                        let extras =
                            Extras { has_lockdown: matches!(route, Route::Usbmuxd(_)), answers };
                        let stop = async { _ = stopped.await };
                        return capture_with(
                            route,
                            opened,
                            &settings,
                            &extras,
                            &now,
                            stop,
                            &mut deliver,
                        )
                        .await;
                    }
                }
            }
            Ok(())
        };
        Ok(Self { commands, stop, thread: spawn(work, failed)? })
    }

    /// Connects without starting to sample. [`Update::Opened`] follows.
    pub fn open(&self) {
        _ = self.commands.send(Command::Open);
    }

    /// Starts [`capture`](crate::capture()): on the open connection if there is one, and otherwise on a new one.
    pub fn start(&self, settings: Settings) {
        self.start_keeping(settings, AnswerLog::default());
    }

    pub(crate) fn start_keeping(&self, settings: Settings, answers: AnswerLog) {
        _ = self.commands.send(Command::Start(settings, answers));
    }

    /// Stops the device's sampling, and waits at most 2 s for it to confirm.
    ///
    /// # Errors
    ///
    /// The error that ended the thread early, if there was one.
    pub fn stop(self) -> Result<(), IosError> {
        drop((self.commands, self.stop));
        self.thread.join().unwrap_or_else(|_| Err(panic_error()))
    }
}

/// A device that [`devices`] found, and whether it can be recorded.
#[derive(Debug)]
pub struct Listed {
    /// The properties that could be read from the device.
    pub device: Device,
    /// Why the device cannot be recorded. `None` if it is ready.
    pub obstacle: Option<IosError>,
}

/// Connects to the Instruments service of each device on the route, and looks for `app` if that is
/// given. It starts no sampling.
///
/// # Errors
///
/// If usbmuxd or the tunnel cannot be reached, or an error occurs before a device's UDID is known.
/// Other errors go into [`Listed::obstacle`].
pub fn devices(route: Route, app: Option<String>) -> Result<Vec<Listed>, IosError> {
    let list = async move || {
        let routes = match route {
            Route::Usbmuxd(None) => {
                let attached = transport::attached().await?.into_iter();
                attached.map(|device| Route::Usbmuxd(Some(device.udid))).collect()
            }
            one => vec![one],
        };
        let mut listed = Vec::new();
        for route in routes {
            let mut device = Device::default();
            match check_device(&route, app.as_deref(), &mut device).await {
                Err(error) if device.udid.is_empty() => return Err(error),
                tried => listed.push(Listed { device, obstacle: tried.err() }),
            }
        }
        Ok(listed)
    };
    block_on(list)
}

async fn check_device(
    route: &Route,
    app: Option<&str>,
    device: &mut Device,
) -> Result<(), IosError> {
    let mut connection =
        Connection::handshake(route.reach(device).await?, &Duration::default).await?;
    device.is_simulator = connection.is_simulator;
    let Some(bundle) = app else { return Ok(()) };
    let control = connection.open("processcontrol").await?;
    let pid = pid_of(&mut connection, control, bundle).await?;
    pid.map(drop).ok_or_else(|| IosError::AppNotRunning(bundle.into()))
}

/// The device's thermal state now. `None` if it gives none.
pub(crate) fn thermal_state(
    mut route: Route,
    app: Option<String>,
) -> Result<Option<f64>, IosError> {
    block_on(async move || {
        let mut connection = open(&mut route, &Duration::default).await?.connection;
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
