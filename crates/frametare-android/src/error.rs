use std::io;

/// Why an Android app cannot be recorded. Each says what to do.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum AndroidError {
    /// adb is not installed, and no server is listening at this address.
    #[error(
        "adb is not installed, and no adb server is at {0}; install Android's platform tools, and run `adb start-server`"
    )]
    NoAdb(String),
    /// No adb server is listening at this address.
    #[error("no adb server is at {0}; run `adb start-server`")]
    NoServer(String),
    /// A setting for the adb server's address is unusable. The fields are its name, its value, and
    /// what to give instead.
    #[error("{0} is {1:?}, which frametare cannot connect to; give {2}")]
    BadSetting(&'static str, String, &'static str),
    /// adb lists no device.
    #[error(
        "adb has no Android device; plug one in, and turn on USB debugging in its developer options"
    )]
    NoDevice,
    /// adb lists no device with the requested serial.
    #[error("adb has no device {wanted:?}; give --serial or ANDROID_SERIAL one of: {}", found.join(", "))]
    NoSuchDevice {
        /// The serial that was requested.
        wanted: String,
        /// The serials that adb lists.
        found: Vec<String>,
    },
    /// No serial was given, and adb lists the devices with these serials.
    #[error("adb has several devices; choose one with --serial: {}", .0.join(", "))]
    SeveralDevices(Vec<String>),
    /// The device has not allowed USB debugging from this computer.
    #[error("the device is unauthorised; unlock it, and allow USB debugging for this computer")]
    Unauthorised,
    /// adb lists the device as offline, or still connecting.
    #[error("the device is offline; plug it in again, or run `adb reconnect offline`")]
    Offline,
    /// adb lists the device in this state, in which it cannot be recorded.
    #[error("adb gives the device's state as {0:?}; see `adb devices`")]
    OtherState(String),
    /// This text is not a package name.
    #[error("{0:?} is no package's name; give one such as com.example.app")]
    BadPackage(String),
    /// This package is not installed.
    #[error("{0} is not installed on the device; `adb shell pm list packages` lists what is")]
    UnknownPackage(String),
    /// This package has no running process.
    #[error("{0} is not running; open it, or add --launch")]
    NotRunning(String),
    /// This package has no launcher activity, or no process appeared after it was launched.
    #[error("{0} did not start; open it by hand, and leave out --launch")]
    DidNotStart(String),
    /// No SurfaceFlinger layer has this text in its name.
    #[error(
        "the device has no layer with {0:?} in its name; `adb shell dumpsys SurfaceFlinger --list` lists them"
    )]
    NoSuchLayer(String),
    /// Communication with adb failed.
    #[error("adb failed: {0}; check the cable, and `adb devices`")]
    Io(#[from] io::Error),
}
