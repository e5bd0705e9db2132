use crate::{archive::ArchiveError, dtx::DtxError};

/// Why a device cannot be recorded, with what to do about it.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum IosError {
    /// `USBMUXD_SOCKET_ADDRESS` could not be parsed.
    #[error(
        "USBMUXD_SOCKET_ADDRESS is no address; set it to a numeric IP:PORT, or on Linux and macOS a socket's path, or unset it"
    )]
    BadAddress,
    /// usbmuxd could not be reached at this address.
    #[error(
        "cannot reach usbmuxd at {0}; on Linux install usbmuxd and plug the device in, and on Windows install Apple Devices or iTunes"
    )]
    NoUsbmuxd(String),
    /// No device is connected.
    #[error("no iPhone or iPad is connected; plug one in with a data cable, and unlock it")]
    NoDevice,
    /// The device with this UDID is not connected.
    #[error("device {0} is not connected; `frametare devices` lists those that are")]
    UnknownDevice(String),
    /// No UDID was given, and the devices with these UDIDs are connected.
    #[error("several devices are connected ({}); choose one with --udid", .0.join(", "))]
    SeveralDevices(Vec<String>),
    /// The device is not paired with this computer.
    #[error(
        "the device does not trust this computer; unlock it, plug it in again and tap Trust (on Linux, then run `idevicepair pair`)"
    )]
    NotTrusted,
    /// The device is locked.
    #[error("the device is locked; unlock it, and set Auto-Lock to Never while recording")]
    Locked,
    /// The device's Developer Mode is off.
    #[error(
        "Developer Mode is off; `frametare prepare --ios` makes its switch appear in Settings > Privacy & Security > Developer Mode"
    )]
    DeveloperModeOff,
    /// The device offers no Instruments service, because no developer disk image is mounted.
    #[error(
        "no developer disk image is mounted; run `frametare prepare --ios`, which is needed after each restart of the device"
    )]
    NoDeveloperImage,
    /// Developer Mode is off, and its switch has been made visible.
    #[error(
        "Developer Mode is off, and its switch is now in Settings > Privacy & Security > Developer Mode; turn it on, let the device restart, and run this again"
    )]
    DeveloperModeShown,
    /// The developer image's files are missing or unusable. The text has a path and the cause.
    #[error(
        "cannot read the developer image at {0}; copy it from a Mac with Xcode, and name its folder with --image. frametare downloads no image"
    )]
    NoImageFiles(String),
    /// The device did not mount the developer image, for this reason.
    #[error(
        "the device did not mount the developer image ({0}); check that the image is for this version of iOS, and is whole"
    )]
    ImageRefused(String),
    /// No ticket for the developer image came from Apple, for this reason.
    #[error(
        "Apple gave no ticket for the developer image ({0}); check the network, and that the image is not older than the device"
    )]
    NoTicket(String),
    /// This version of iOS, from 17.0 to 17.3, needs another tool's tunnel.
    #[error(
        "iOS {0} needs a tunnel from another tool; update to 17.4 or later, or start one and give its address with --rsd HOST:PORT"
    )]
    NeedsTunnel(String),
    /// This version of iOS is older than 14, or unknown.
    #[error("iOS {0} is not supported; use a device with iOS 14 or later")]
    Unsupported(String),
    /// The tunnel could not be reached. The text has its address and the reason.
    #[error("cannot reach the tunnel at {0}; check that it is running, and its address")]
    NoTunnel(String),
    /// The app with this bundle identifier is not running.
    #[error("{0} is not running; open it on the device, and check its bundle identifier")]
    AppNotRunning(String),
    /// The app could not be launched. The fields are its bundle identifier and the reason.
    #[error("the device did not start {0} ({1}); unlock it, and check that the app is installed")]
    NotLaunched(String, String),
    /// The device did not accept the sampling rate, for this reason.
    #[error(
        "the device did not set its sampling rate ({0}), so it was not started; restart the device, or record at its default rate with --interval 2s"
    )]
    RateNotSet(String),
    /// The device answered a call with an error.
    #[error(
        "the device refused {call} ({reason}); restart it, and mount the developer image again"
    )]
    Refused {
        /// The selector or the step that was refused.
        call: String,
        /// The device's description of the error.
        reason: String,
    },
    /// This call or step timed out.
    #[error("the device gave no answer to {0} within 8 s; unlock it, or plug it in again")]
    NoAnswer(String),
    /// Samples of this kind stopped arriving.
    #[error("the device sent no {0} samples for 8 s; unlock it, or plug it in again")]
    Silent(&'static str),
    /// Samples do not arrive, and the device has said why.
    #[error(
        "the device sends no {samples} samples, and says {notice:?}; leave them out with --metrics, and report this with a file from `frametare qualify --save`"
    )]
    Notice {
        /// The kind of samples.
        samples: &'static str,
        /// The device's own words.
        notice: String,
    },
    /// The connection failed or was closed, for this reason.
    #[error("the connection to the device broke ({0}); check the cable")]
    Broken(String),
    /// The device sent data that could not be decoded, for this reason.
    #[error(
        "the device sent what cannot be read ({0}); plug it in again, and report this if it stays"
    )]
    Garbled(String),
}

impl From<std::io::Error> for IosError {
    fn from(error: std::io::Error) -> Self {
        Self::Broken(error.to_string())
    }
}

impl From<DtxError> for IosError {
    fn from(error: DtxError) -> Self {
        Self::Garbled(error.to_string())
    }
}

impl From<ArchiveError> for IosError {
    fn from(error: ArchiveError) -> Self {
        Self::Garbled(error.to_string())
    }
}
