//! The entry points for a program that has no async runtime of its own.

use std::{
    panic::{self, AssertUnwindSafe},
    thread::{self, JoinHandle},
    time::Duration,
};

use tokio::sync::{mpsc, oneshot};

use crate::{
    Device, IosError, Route, Settings, Update, app, capture, connection::Connection, open,
    transport,
};

/// `idevice` parses by recursion, to any depth that fits an answer. Only what is used is memory.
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
        result.unwrap_or_else(|_| Err(stopped_short())).inspect_err(failed)
    };
    Ok(thread::Builder::new().name("ios".into()).stack_size(STACK_BYTES).spawn(run)?)
}

fn stopped_short() -> IosError {
    IosError::Garbled("the transport stopped at it".into())
}

enum Order {
    Open,
    Start(Settings),
}

/// A device on a thread of its own. No call but [`Source::stop`] waits for it.
pub struct Source {
    orders: mpsc::UnboundedSender<Order>,
    stop: oneshot::Sender<()>,
    thread: JoinHandle<Result<(), IosError>>,
}

impl Source {
    /// Does nothing yet. If it fails later, `failed` is called, and [`Source::stop`] gives the error.
    pub fn new(
        mut route: Route,
        now: impl Fn() -> Duration + Send + 'static,
        mut deliver: impl FnMut(Update) + Send + 'static,
        failed: impl FnOnce(&IosError) + Send + 'static,
    ) -> Result<Self, IosError> {
        let ((orders, mut inbox), (stop, mut stopped)) =
            (mpsc::unbounded_channel(), oneshot::channel());
        let work = async move || {
            let mut opened = None;
            while let Some(order) = inbox.recv().await {
                match order {
                    Order::Open => tokio::select! {
                        _ = &mut stopped => break,
                        it = open(&mut route, &now) => deliver(Update::Opened(opened.insert(it?).device.clone())),
                    },
                    Order::Start(settings) => {
                        let stop = async { _ = stopped.await };
                        return capture(route, opened, &settings, &now, stop, &mut deliver).await;
                    }
                }
            }
            Ok(())
        };
        Ok(Self { orders, stop, thread: spawn(work, failed)? })
    }

    /// Connects and starts nothing. [`Update::Opened`] follows.
    pub fn open(&self) {
        _ = self.orders.send(Order::Open);
    }

    /// Starts [`capture`]: on the open connection if there is one, and otherwise on a new one.
    pub fn start(&self, settings: Settings) {
        _ = self.orders.send(Order::Start(settings));
    }

    /// Stops the device's sampling, and waits 2 s at most for it to confirm.
    pub fn stop(self) -> Result<(), IosError> {
        drop((self.orders, self.stop));
        self.thread.join().unwrap_or_else(|_| Err(stopped_short()))
    }
}

/// A device, and what stops it from being recorded.
#[derive(Debug)]
pub struct Listed {
    /// As much as it would tell.
    pub device: Device,
    /// `None` if it is ready.
    pub obstacle: Option<IosError>,
}

/// Tries each device on the route as far as the Instruments service, and the app if one is named.
/// It starts no sampling.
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
            match try_out(&route, app.as_deref(), &mut device).await {
                Err(error) if device.udid.is_empty() => return Err(error),
                tried => listed.push(Listed { device, obstacle: tried.err() }),
            }
        }
        Ok(listed)
    };
    spawn(list, |_| {})?.join().unwrap_or_else(|_| Err(stopped_short()))
}

async fn try_out(route: &Route, app: Option<&str>, device: &mut Device) -> Result<(), IosError> {
    let mut connection = Connection::greet(route.reach(device).await?, &Duration::default).await?;
    device.is_simulator = connection.is_simulator;
    match app {
        Some(bundle) if app::find(&mut connection, bundle).await?.1.is_none() => {
            Err(IosError::AppNotRunning(bundle.into()))
        }
        _ => Ok(()),
    }
}
