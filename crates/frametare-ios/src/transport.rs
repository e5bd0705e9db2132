//! The way to a device's Instruments service: usbmuxd, lockdown, and from iOS 17 a tunnel.

mod guard;

use std::net::SocketAddr;

use idevice::{
    Idevice, IdeviceError, ReadWrite,
    core_device_proxy::CoreDeviceProxy,
    lockdown::LockdownClient,
    pairing_file::PairingFile,
    rsd::RsdHandshake,
    usbmuxd::{Connection, UsbmuxdAddr, UsbmuxdConnection, UsbmuxdDevice},
};
use serde::Serialize;
use tokio::net::TcpStream;

use self::guard::guarded;
use crate::{
    IosError,
    connection::{Stream, patiently},
};

const LABEL: &str = "frametare";
const INSTRUMENTS: &str = "com.apple.instruments.remoteserver.DVTSecureSocketProxy";
const TUNNEL: &str = "com.apple.internal.devicecompute.CoreDeviceProxy";
const INSTRUMENTS_IN_TUNNEL: &str = "com.apple.instruments.dtservicehub";

/// What is known of a device. Its owner's name for it is never read.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Device {
    /// Its identifier.
    pub udid: String,
    /// Such as `iPhone14,2`.
    pub model: Option<String>,
    /// Such as `17.4.1`.
    pub os_version: Option<String>,
    /// Whether it says that it is `frametare-sim`.
    pub is_simulator: bool,
}

/// A way to reach one device, again and again.
pub trait Connect {
    /// A stream to its Instruments service.
    fn connect(&mut self) -> impl Future<Output = Result<(Box<dyn Stream>, Device), IosError>>;
}

/// Which device, and through what.
#[derive(Clone, Debug)]
pub enum Route {
    /// Through usbmuxd, at `USBMUXD_SOCKET_ADDRESS` if that is set. With no UDID, the only device.
    Usbmuxd(Option<String>),
    /// Through another tool's tunnel, given by the host and port of its service discovery.
    Rsd(String, u16),
}

impl Connect for Route {
    async fn connect(&mut self) -> Result<(Box<dyn Stream>, Device), IosError> {
        let mut device = Device::default();
        let stream = self.reach(&mut device).await?;
        // From now on it is this device, whichever others are plugged in.
        if let Self::Usbmuxd(udid) = self {
            *udid = Some(device.udid.clone());
        }
        Ok((stream, device))
    }
}

impl Route {
    /// Fills in `device` as far as it gets.
    pub(crate) async fn reach(&self, device: &mut Device) -> Result<Box<dyn Stream>, IosError> {
        match self {
            Self::Usbmuxd(udid) => through_usbmuxd(choose(udid.as_deref()).await?, device).await,
            Self::Rsd(host, port) => {
                let no_tunnel = |error| IosError::NoTunnel(format!("{host}:{port} ({error})"));
                let connect =
                    async { TcpStream::connect((&**host, *port)).await.map_err(no_tunnel) };
                let discovery = patiently("the tunnel", connect).await?;
                let mut address: SocketAddr = discovery.peer_addr()?;
                address.set_port(discover(discovery, device).await?);
                let stream = step("the tunnel", TcpStream::connect(address)).await?;
                stream.set_nodelay(true)?;
                Ok(Box::new(stream))
            }
        }
    }
}

/// One exchange, with its time limit and its error in our words.
async fn step<T, E: Into<IdeviceError>>(
    what: &str,
    work: impl Future<Output = Result<T, E>>,
) -> Result<T, IosError> {
    patiently(what, async { work.await.map_err(|error| explain(what, error.into())) }).await
}

fn explain(what: &str, error: IdeviceError) -> IosError {
    let name = if let IdeviceError::UnknownErrorType(name) = &error { name.as_str() } else { "" };
    match (&error, name.split(' ').next().unwrap_or_default()) {
        (IdeviceError::InvalidHostID, _)
        | (_, "PairingDialogResponsePending" | "UserDeniedPairing") => IosError::NotTrusted,
        (IdeviceError::DeviceLocked, _) | (_, "PasswordProtected") => IosError::Locked,
        (IdeviceError::DeveloperModeNotEnabled, _) => IosError::DeveloperModeOff,
        (_, "InvalidService") if what == INSTRUMENTS => IosError::NoDeveloperImage,
        (IdeviceError::Socket(cause), _) => IosError::Broken(format!("{what}: {cause}")),
        (IdeviceError::Plist(cause), _) => IosError::Garbled(format!("{what}: {cause}")),
        (IdeviceError::Usbmuxd(cause), _) => IosError::Broken(format!("{what}: {cause}")),
        _ => IosError::Refused { call: what.into(), reason: error.to_string() },
    }
}

async fn usbmuxd() -> Result<UsbmuxdConnection, IosError> {
    let address = UsbmuxdAddr::from_env_var().map_err(|_| IosError::BadAddress)?;
    let place = match &address {
        UsbmuxdAddr::TcpSocket(address) => address.to_string(),
        #[cfg(unix)]
        UsbmuxdAddr::UnixSocket(path) => path.clone(),
    };
    let socket =
        step("usbmuxd", address.to_socket()).await.map_err(|_| IosError::NoUsbmuxd(place))?;
    Ok(UsbmuxdConnection::new(guarded(socket), 1))
}

/// Each device once. One that is also on Wi-Fi is taken by its cable.
pub(crate) async fn attached() -> Result<Vec<UsbmuxdDevice>, IosError> {
    let mut devices = step("listing devices", usbmuxd().await?.get_devices()).await?;
    devices.sort_by_key(|device| (device.udid.clone(), device.connection_type != Connection::Usb));
    devices.dedup_by(|one, other| one.udid == other.udid);
    Ok(devices)
}

async fn choose(udid: Option<&str>) -> Result<UsbmuxdDevice, IosError> {
    let mut devices = attached().await?;
    // Some tools write a UDID without its hyphen.
    let plain = |udid: &str| udid.replace('-', "").to_lowercase();
    devices.retain(|device| udid.is_none_or(|udid| plain(udid) == plain(&device.udid)));
    if devices.len() > 1 {
        return Err(IosError::SeveralDevices(
            devices.into_iter().map(|device| device.udid).collect(),
        ));
    }
    devices
        .pop()
        .ok_or(udid.map_or(IosError::NoDevice, |udid| IosError::UnknownDevice(udid.into())))
}

async fn open_port(device: &UsbmuxdDevice, port: u16) -> Result<Idevice, IosError> {
    step("usbmuxd", usbmuxd().await?.connect_to_device(device.device_id, port, LABEL)).await
}

fn socket_of(connection: Idevice) -> Result<Box<dyn ReadWrite>, IosError> {
    connection.get_socket().ok_or_else(|| IosError::Broken("it has no socket".into()))
}

async fn through_usbmuxd(
    attached: UsbmuxdDevice,
    device: &mut Device,
) -> Result<Box<dyn Stream>, IosError> {
    device.udid.clone_from(&attached.udid);
    let mut lockdown =
        LockdownClient::new(open_port(&attached, LockdownClient::LOCKDOWND_PORT).await?);
    // These two are given even to a computer that is not trusted.
    for (key, fact) in
        [("ProductVersion", &mut device.os_version), ("ProductType", &mut device.model)]
    {
        *fact = match step(key, lockdown.get_value(Some(key), None)).await {
            Err(IosError::Refused { .. }) => None,
            value => value?.into_string(),
        };
    }
    let pairing =
        match step("the pairing record", usbmuxd().await?.get_pair_record(&attached.udid)).await {
            Err(IosError::Refused { .. }) => return Err(IosError::NotTrusted),
            pairing => pairing?,
        };
    step("starting a session", lockdown.start_session(&pairing)).await?;
    // The guard is under TLS now, and must be over it too.
    let mut lockdown =
        LockdownClient::new(Idevice::new(guarded(socket_of(lockdown.idevice)?), LABEL));

    let version = device.os_version.clone().unwrap_or_else(|| "of an unknown version".into());
    let mut numbers = version.split('.').map(|number| number.parse().unwrap_or(0_u32));
    let (major, minor) = (numbers.next().unwrap_or(0), numbers.next().unwrap_or(0));
    if major >= 16 {
        let status =
            lockdown.get_value(Some("DeveloperModeStatus"), Some("com.apple.security.mac.amfi"));
        match step("Developer Mode", status).await {
            Ok(plist::Value::Boolean(false)) => return Err(IosError::DeveloperModeOff),
            Ok(_) | Err(IosError::Refused { .. }) => {}
            Err(error) => return Err(error),
        }
    }
    // A missing tunnel and a missing image get the same answer, so the version decides first.
    match (major, minor) {
        (..14, _) => Err(IosError::Unsupported(version)),
        (14..17, _) => Ok(Box::new(socket_of(
            service(&mut lockdown, &attached, &pairing, INSTRUMENTS).await?,
        )?)),
        (17, ..4) => Err(IosError::NeedsTunnel(version)),
        _ => {
            through_tunnel(service(&mut lockdown, &attached, &pairing, TUNNEL).await?, device).await
        }
    }
}

async fn service(
    lockdown: &mut LockdownClient,
    attached: &UsbmuxdDevice,
    pairing: &PairingFile,
    name: &str,
) -> Result<Idevice, IosError> {
    let (port, has_tls) = step(name, lockdown.start_service(name)).await?;
    let mut connection = open_port(attached, port).await?;
    if has_tls {
        step("TLS", connection.start_session(pairing, false)).await?;
    }
    Ok(connection)
}

async fn through_tunnel(proxy: Idevice, device: &mut Device) -> Result<Box<dyn Stream>, IosError> {
    let proxy = step("the tunnel", CoreDeviceProxy::new(proxy)).await?;
    let discovery_port = proxy.tunnel_info().server_rsd_port;
    // The tunnel runs as a task of its own, until its last stream is dropped.
    let mut tunnel =
        step("the tunnel", async { proxy.create_software_tunnel() }).await?.to_async_handle();
    let port = discover(step("the tunnel", tunnel.connect(discovery_port)).await?, device).await?;
    Ok(Box::new(step("the tunnel", tunnel.connect(port)).await?))
}

/// Gives the port of the Instruments service.
async fn discover(stream: impl ReadWrite + 'static, device: &mut Device) -> Result<u16, IosError> {
    let found = step("service discovery", RsdHandshake::new(guarded(Box::new(stream)))).await?;
    let property = |name| found.properties.get(name)?.as_string().map(str::to_owned);
    if device.udid.is_empty() {
        device.udid = property("UniqueDeviceID").unwrap_or_default();
        (device.model, device.os_version) = (property("ProductType"), property("OSVersion"));
    }
    Ok(found.services.get(INSTRUMENTS_IN_TUNNEL).ok_or(IosError::NoDeveloperImage)?.port)
}
