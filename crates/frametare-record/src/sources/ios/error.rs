//! Why an iPhone cannot be recorded.

use super::{archive::ArchiveError, dtx::DtxError};
use crate::source::SourceError;

/// Why a device cannot be recorded, with what to do about it.
#[derive(Debug, thiserror::Error)]
pub enum IosError {
    #[error(
        "USBMUXD_SOCKET_ADDRESS is no address; set it to a numeric IP:PORT, or on Linux and macOS a socket's path, or unset it"
    )]
    BadAddress,
    #[error(
        "cannot reach usbmuxd at {0}; on Linux install usbmuxd and plug the device in, and on Windows install Apple Devices or iTunes"
    )]
    NoUsbmuxd(String),
    #[error("no iPhone or iPad is connected; plug one in with a data cable, and unlock it")]
    NoDevice,
    #[error("device {0} is not connected; `frametare devices` lists those that are")]
    UnknownDevice(String),
    #[error("several devices are connected ({}); choose one with --udid", .0.join(", "))]
    SeveralDevices(Vec<String>),
    #[error(
        "the device does not trust this computer; unlock it, plug it in again and tap Trust (on Linux, then run `idevicepair pair`)"
    )]
    NotTrusted,
    #[error("the device is locked; unlock it, and set Auto-Lock to Never while recording")]
    Locked,
    #[error(
        "Developer Mode is off; `frametare prepare --ios` makes its switch appear in Settings > Privacy & Security > Developer Mode"
    )]
    DeveloperModeOff,
    #[error(
        "no developer disk image is mounted; run `frametare prepare --ios`, which is needed after each restart of the device"
    )]
    NoDeveloperImage,
    #[error(
        "Developer Mode is off, and its switch is now in Settings > Privacy & Security > Developer Mode; turn it on, let the device restart, and run this again"
    )]
    DeveloperModeShown,
    #[error(
        "cannot read the developer image at {0}; copy it from a Mac with Xcode, and name its folder with --image. frametare downloads no image"
    )]
    NoImageFiles(String),
    #[error(
        "the device did not mount the developer image ({0}); check that the image is for this version of iOS, and is whole"
    )]
    ImageRefused(String),
    #[error(
        "Apple gave no ticket for the developer image ({0}); check the network, and that the image is not older than the device"
    )]
    NoTicket(String),
    #[error(
        "iOS {0} needs a tunnel from another tool; update to 17.4 or later, or start one and give its address with --rsd HOST:PORT"
    )]
    NeedsTunnel(String),
    #[error("iOS {0} is not supported; use a device with iOS 14 or later")]
    Unsupported(String),
    #[error("cannot reach the tunnel at {0}; check that it is running, and its address")]
    NoTunnel(String),
    #[error("{0} is not running; open it on the device, and check its bundle identifier")]
    AppNotRunning(String),
    #[error("the device did not start {0} ({1}); unlock it, and check that the app is installed")]
    NotLaunched(String, String),
    #[error(
        "the device did not set its sampling rate ({0}), so it was not started; restart the device, or record at its default rate with --interval 2s"
    )]
    RateNotSet(String),
    #[error(
        "the device refused {call} ({reason}); restart it, and mount the developer image again"
    )]
    Refused { call: String, reason: String },
    #[error("the device gave no answer to {0} within 8 s; unlock it, or plug it in again")]
    NoAnswer(String),
    #[error("the device sent no {0} samples for 8 s; unlock it, or plug it in again")]
    Silent(&'static str),
    #[error(
        "the device sends no {samples} samples, and says {notice:?}; leave them out with --metrics, and report this with a file from `frametare qualify --save`"
    )]
    Notice { samples: &'static str, notice: String },
    #[error("the connection to the device broke; check the cable")]
    Disconnected,
    #[error("the connection to the device broke ({0}); check the cable")]
    Broken(String),
    #[error(
        "the device sent what cannot be read ({0}); plug it in again, and report this if it stays"
    )]
    Garbled(String),
}

impl From<IosError> for SourceError {
    fn from(error: IosError) -> Self {
        match error {
            IosError::NoImageFiles(_) => Self::Usage(error.to_string()),
            _ => Self::failed(error),
        }
    }
}

impl From<std::io::Error> for IosError {
    fn from(error: std::io::Error) -> Self {
        use std::io::ErrorKind::*;
        // A pulled cable shows as any of these, with the words of whichever layer noticed it.
        match error.kind() {
            UnexpectedEof | BrokenPipe | ConnectionReset | ConnectionAborted | NotConnected
            | NetworkUnreachable => Self::Disconnected,
            _ => Self::Broken(error.to_string()),
        }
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
