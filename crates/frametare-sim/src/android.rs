//! An Android device that a real adb server connects to.

mod adbd;
mod conditions;
mod dumpsys;
mod layers;
mod options;
mod script;
mod shell;

use std::{
    convert::Infallible,
    net::TcpListener,
    sync::{Arc, Mutex},
    thread,
};

use anyhow::{Context, Result};

pub use self::options::Options;
use self::script::Device;

/// Serves until it fails. `log` is called with each command, and `ready` with a line that says how
/// to connect.
/// Fails if it cannot listen at the address in `options`, or accepting a connection fails.
pub fn serve(options: Options, log: fn(&str), ready: impl FnOnce(&str)) -> Result<Infallible> {
    let listener = TcpListener::bind(options.listen).with_context(|| {
        format!("cannot listen at {}; choose another port with --listen", options.listen)
    })?;
    ready(&format!("ready: adb connect {}", listener.local_addr()?));
    let device = Arc::new(Mutex::new(Device::new(options, log)));
    loop {
        let (stream, _) = listener.accept()?;
        let device = device.clone();
        thread::spawn(move || adbd::serve(stream, &device));
    }
}
