//! What the tasks of one capture share: the way to the device, and the output.

use std::cell::RefCell;

use tokio::sync::Mutex;

use super::{
    connection::Connection, error::IosError, frame_check::FrameCheck, output::Output,
    transport::Connect,
};
use crate::{source::Request, sources::phone::PhoneInfo};

pub struct CaptureContext<'a, R> {
    pub route: Mutex<R>,
    pub has_lockdown: bool,
    pub request: &'a Request,
    pub output: Output<'a>,
    /// With `--frames kernel`.
    pub frames: Option<RefCell<FrameCheck>>,
}

impl<'a, R: Connect> CaptureContext<'a, R> {
    /// A new connection, to the device that gave the first sample.
    pub async fn open(&self) -> Result<Connection<'a>, IosError> {
        let mut route = self.route.lock().await;
        let opened = Connection::handshake(route.connect().await?, self.output.now).await?;
        let identity = |device: &PhoneInfo| (device.id.clone(), device.is_simulator);
        match self.output.ready.get().map(|ready| &ready.device) {
            Some(first) if identity(first) != identity(&opened.device) => {
                Err(IosError::UnknownDevice(first.id.clone()))
            }
            _ => Ok(opened),
        }
    }
}
