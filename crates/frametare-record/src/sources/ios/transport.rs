//! Connects to a device's Instruments service through usbmuxd, lockdown, and from iOS 17 a tunnel.

mod guard;

use std::net::SocketAddr;

use idevice::{
    Idevice, IdeviceError, ReadWrite,
    core_device_proxy::CoreDeviceProxy,
    lockdown::LockdownClient,
    pairing_file::PairingFile,
    rsd::RsdHandshake,
    tcp::handle::AdapterHandle,
    usbmuxd::{Connection, UsbmuxdAddr, UsbmuxdConnection, UsbmuxdDevice},
};
use tokio::net::TcpStream;

use self::guard::with_read_limit;
use super::{
    connection::{ByteStream, with_timeout},
    error::IosError,
};
use crate::sources::phone::PhoneInfo;

const LABEL: &str = "frametare";
const INSTRUMENTS: &str = "com.apple.instruments.remoteserver.DVTSecureSocketProxy";
const TUNNEL: &str = "com.apple.internal.devicecompute.CoreDeviceProxy";
const INSTRUMENTS_IN_TUNNEL: &str = "com.apple.instruments.dtservicehub";

/// A way to connect and reconnect to one device.
pub trait Connect {
    /// Opens a stream to the device's Instruments service.
    fn connect(
        &mut self,
    ) -> impl Future<Output = Result<(Box<dyn ByteStream>, PhoneInfo), IosError>>;

    /// Whether the device is reached through usbmuxd, which reading its battery needs.
    fn has_lockdown(&self) -> bool {
        false
    }
}

#[derive(Clone, Debug)]
pub enum Route {
    /// Through usbmuxd, at `USBMUXD_SOCKET_ADDRESS` if that is set. With no UDID, the only device.
    Usbmuxd(Option<String>),
    /// Through another tool's tunnel, given by the host and port of its service discovery.
    Rsd(String, u16),
}

/// A route, with the tunnel that all connections on it share. A phone may allow only one.
pub struct Transport {
    route: Route,
    tunnel: Option<Tunnel>,
}

/// It runs as a task of its own, until this and its last stream are dropped.
struct Tunnel {
    adapter: AdapterHandle,
    instruments_port: u16,
    device: PhoneInfo,
}

impl Tunnel {
    async fn connect(&mut self) -> Result<Box<dyn ByteStream>, IosError> {
        Ok(Box::new(step("the tunnel", self.adapter.connect(self.instruments_port)).await?))
    }
}

impl Connect for Transport {
    async fn connect(&mut self) -> Result<(Box<dyn ByteStream>, PhoneInfo), IosError> {
        if let Some(tunnel) = &mut self.tunnel {
            match tunnel.connect().await {
                Ok(stream) => return Ok((stream, tunnel.device.clone())),
                Err(_) => _ = tunnel.adapter.close().await,
            }
        }
        self.tunnel = None;
        let mut device = PhoneInfo::default();
        let stream = self.reach(&mut device).await?;
        // Reconnects must reach this same device, whichever others are plugged in.
        if let Route::Usbmuxd(udid) = &mut self.route {
            *udid = Some(device.id.clone());
        }
        Ok((stream, device))
    }

    fn has_lockdown(&self) -> bool {
        matches!(self.route, Route::Usbmuxd(_))
    }
}

impl Transport {
    pub fn new(route: Route) -> Self {
        Self { route, tunnel: None }
    }

    /// Connects, and fills in the properties of `device` that were read before any error.
    pub async fn reach(&mut self, device: &mut PhoneInfo) -> Result<Box<dyn ByteStream>, IosError> {
        match &self.route {
            Route::Usbmuxd(udid) => {
                through_usbmuxd(udid.as_deref(), device, &mut self.tunnel).await
            }
            Route::Rsd(host, port) => {
                let no_tunnel = |error| IosError::NoTunnel(format!("{host}:{port} ({error})"));
                let connect =
                    async { TcpStream::connect((&**host, *port)).await.map_err(no_tunnel) };
                let discovery = with_timeout("the tunnel", connect).await?;
                let mut address: SocketAddr = discovery.peer_addr()?;
                address.set_port(discover(discovery, device).await?);
                let stream = step("the tunnel", TcpStream::connect(address)).await?;
                stream.set_nodelay(true)?;
                Ok(Box::new(stream))
            }
        }
    }
}

/// Runs one exchange with a timeout, and converts its error.
pub async fn step<T, E: Into<IdeviceError>>(
    what: &str,
    work: impl Future<Output = Result<T, E>>,
) -> Result<T, IosError> {
    with_timeout(what, async { work.await.map_err(|error| convert_error(what, error.into())) })
        .await
}

pub fn convert_error(what: &str, error: IdeviceError) -> IosError {
    let name = if let IdeviceError::UnknownErrorType(name) = &error { name.as_str() } else { "" };
    match (&error, name.split(' ').next().unwrap_or_default()) {
        (IdeviceError::InvalidHostID, _)
        | (_, "PairingDialogResponsePending" | "UserDeniedPairing") => IosError::NotTrusted,
        (IdeviceError::DeviceLocked, _) | (_, "PasswordProtected") => IosError::Locked,
        (IdeviceError::DeveloperModeNotEnabled, _) => IosError::DeveloperModeOff,
        (_, "InvalidService") if what == INSTRUMENTS => IosError::NoDeveloperImage,
        (IdeviceError::Socket(cause), _) => {
            std::io::Error::new(cause.kind(), format!("{what}: {cause}")).into()
        }
        (IdeviceError::Plist(cause), _) => IosError::Garbled(format!("{what}: {cause}")),
        (IdeviceError::Usbmuxd(cause), _) => IosError::Broken(format!("{what}: {cause}")),
        _ => IosError::Refused { call: what.into(), reason: error.to_string() },
    }
}

async fn usbmuxd() -> Result<UsbmuxdConnection, IosError> {
    let address = UsbmuxdAddr::from_env_var().map_err(|_| IosError::BadAddress)?;
    let address_text = match &address {
        UsbmuxdAddr::TcpSocket(address) => address.to_string(),
        #[cfg(unix)]
        UsbmuxdAddr::UnixSocket(path) => path.clone(),
    };
    let socket = step("usbmuxd", address.to_socket())
        .await
        .map_err(|_| IosError::NoUsbmuxd(address_text))?;
    Ok(UsbmuxdConnection::new(with_read_limit(socket), 1))
}

/// Lists each device once. USB is preferred for a device that is also on Wi-Fi.
pub async fn attached() -> Result<Vec<UsbmuxdDevice>, IosError> {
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
    // A phone that is merely on the same Wi-Fi is not the one that was meant.
    if devices.iter().any(|device| device.connection_type == Connection::Usb) {
        devices.retain(|device| device.connection_type == Connection::Usb);
    }
    match (devices.len(), udid) {
        (0, None) => Err(IosError::NoDevice),
        (0, Some(udid)) => Err(IosError::UnknownDevice(udid.into())),
        (1, _) => Ok(devices.remove(0)),
        _ => Err(IosError::SeveralDevices(devices.into_iter().map(|device| device.udid).collect())),
    }
}

async fn open_port(device: &UsbmuxdDevice, port: u16) -> Result<Idevice, IosError> {
    step("usbmuxd", usbmuxd().await?.connect_to_device(device.device_id, port, LABEL)).await
}

fn socket_of(connection: Idevice) -> Result<Box<dyn ReadWrite>, IosError> {
    connection.get_socket().ok_or_else(|| IosError::Broken("it has no socket".into()))
}

/// A trusted session with a device's lockdown, which starts its services.
pub struct Lockdown {
    pub client: LockdownClient,
    attached: UsbmuxdDevice,
    pairing: PairingFile,
    pub major: u32,
    pub minor: u32,
}

/// `None` if the device does not give the value.
pub async fn value_of(
    client: &mut LockdownClient,
    key: &str,
    domain: Option<&str>,
) -> Result<Option<plist::Value>, IosError> {
    match step(key, client.get_value(Some(key), domain)).await {
        Err(IosError::Refused { .. }) => Ok(None),
        value => value.map(Some),
    }
}

impl Lockdown {
    /// Connects, and fills in the properties of `device` that were read before any error.
    pub async fn open(udid: Option<&str>, device: &mut PhoneInfo) -> Result<Self, IosError> {
        let attached = choose(udid).await?;
        device.id.clone_from(&attached.udid);
        let mut client =
            LockdownClient::new(open_port(&attached, LockdownClient::LOCKDOWND_PORT).await?);
        // The device reports these two even to a computer that it does not trust.
        for (key, property) in
            [("ProductVersion", &mut device.os_version), ("ProductType", &mut device.model)]
        {
            *property = value_of(&mut client, key, None).await?.and_then(plist::Value::into_string);
        }
        let pairing =
            step("the pairing record", usbmuxd().await?.get_pair_record(&attached.udid)).await;
        let pairing = match pairing {
            Err(IosError::Refused { .. }) => return Err(IosError::NotTrusted),
            pairing => pairing?,
        };
        step("starting a session", client.start_session(&pairing)).await?;
        let client = LockdownClient::new(limited(client.idevice)?);

        let version = device.os_version.as_deref().unwrap_or("of an unknown version");
        let mut numbers = version.split('.').map(|number| number.parse().unwrap_or(0_u32));
        let major = numbers.next().unwrap_or(0);
        if major < 14 {
            return Err(IosError::Unsupported(version.into()));
        }
        Ok(Self { client, attached, pairing, major, minor: numbers.next().unwrap_or(0) })
    }

    pub async fn is_developer_mode_off(&mut self) -> Result<bool, IosError> {
        let domain = Some("com.apple.security.mac.amfi");
        Ok(self.major >= 16
            && value_of(&mut self.client, "DeveloperModeStatus", domain).await?
                == Some(false.into()))
    }

    async fn service(&mut self, name: &str) -> Result<Idevice, IosError> {
        let (port, has_tls) = step(name, self.client.start_service(name)).await?;
        let mut connection = open_port(&self.attached, port).await?;
        if has_tls {
            step("TLS", connection.start_session(&self.pairing, false)).await?;
        }
        Ok(connection)
    }

    /// Starts a service that answers in property lists.
    pub async fn plist_service(&mut self, name: &str) -> Result<Idevice, IosError> {
        limited(self.service(name).await?)
    }
}

/// Once TLS has started the read limit is below it, and the decrypted stream needs one too.
fn limited(connection: Idevice) -> Result<Idevice, IosError> {
    Ok(Idevice::new(with_read_limit(socket_of(connection)?), LABEL))
}

async fn through_usbmuxd(
    udid: Option<&str>,
    device: &mut PhoneInfo,
    tunnel: &mut Option<Tunnel>,
) -> Result<Box<dyn ByteStream>, IosError> {
    let mut lockdown = Lockdown::open(udid, device).await?;
    if lockdown.is_developer_mode_off().await? {
        return Err(IosError::DeveloperModeOff);
    }
    // A missing tunnel and a missing image get the same answer, so the version decides first.
    match (lockdown.major, lockdown.minor) {
        (..17, _) => Ok(Box::new(socket_of(lockdown.service(INSTRUMENTS).await?)?)),
        (17, ..4) => Err(IosError::NeedsTunnel(device.os_version.clone().unwrap_or_default())),
        _ => {
            tunnel
                .insert(open_tunnel(lockdown.service(TUNNEL).await?, device).await?)
                .connect()
                .await
        }
    }
}

async fn open_tunnel(proxy: Idevice, device: &mut PhoneInfo) -> Result<Tunnel, IosError> {
    let proxy = step("the tunnel", CoreDeviceProxy::new(proxy)).await?;
    let discovery_port = proxy.tunnel_info().server_rsd_port;
    let mut adapter =
        step("the tunnel", async { proxy.create_software_tunnel() }).await?.to_async_handle();
    let instruments_port =
        discover(step("the tunnel", adapter.connect(discovery_port)).await?, device).await?;
    Ok(Tunnel { adapter, instruments_port, device: device.clone() })
}

/// Runs service discovery, and returns the port of the Instruments service.
async fn discover(
    stream: impl ReadWrite + 'static,
    device: &mut PhoneInfo,
) -> Result<u16, IosError> {
    let found =
        step("service discovery", RsdHandshake::new(with_read_limit(Box::new(stream)))).await?;
    let property = |name| found.properties.get(name)?.as_string().map(str::to_owned);
    if device.id.is_empty() {
        device.id = property("UniqueDeviceID").unwrap_or_default();
        device.model = property("ProductType");
        device.os_version = property("OSVersion");
    }
    Ok(found.services.get(INSTRUMENTS_IN_TUNNEL).ok_or(IosError::NoDeveloperImage)?.port)
}
