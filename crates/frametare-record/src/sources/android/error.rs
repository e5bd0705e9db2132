//! Why an Android app cannot be recorded.

use std::io;

/// Why an Android app cannot be recorded. Each says what to do.
#[derive(Debug, thiserror::Error)]
pub enum AndroidError {
    #[error(
        "adb is not installed, and no adb server is at {0}; install Android's platform tools, and run `adb start-server`"
    )]
    NoAdb(String),
    #[error("no adb server is at {0}; run `adb start-server`")]
    NoServer(String),
    #[error("{0} is {1:?}, which frametare cannot connect to; give {2}")]
    BadSetting(&'static str, String, &'static str),
    #[error(
        "adb has no Android device; plug one in, and turn on USB debugging in its developer options"
    )]
    NoDevice,
    #[error("adb has no device {wanted:?}; give --serial or ANDROID_SERIAL one of: {}", found.join(", "))]
    NoSuchDevice { wanted: String, found: Vec<String> },
    #[error("adb has several devices; choose one with --serial: {}", .0.join(", "))]
    SeveralDevices(Vec<String>),
    #[error("the device is unauthorised; unlock it, and allow USB debugging for this computer")]
    Unauthorised,
    #[error("the device is offline; plug it in again, or run `adb reconnect offline`")]
    Offline,
    #[error("adb gives the device's state as {0:?}; see `adb devices`")]
    OtherState(String),
    #[error("{0:?} is no package's name; give one such as com.example.app")]
    BadPackage(String),
    #[error("{0} is not installed on the device; `adb shell pm list packages` lists what is")]
    UnknownPackage(String),
    #[error("{0} is not running; open it, or add --launch")]
    NotRunning(String),
    #[error("{0} did not start; open it by hand, and leave out --launch")]
    DidNotStart(String),
    #[error(
        "the device has no layer with {0:?} in its name; `adb shell dumpsys SurfaceFlinger --list` lists them"
    )]
    NoSuchLayer(String),
    #[error("adb failed: {0}; check the cable, and `adb devices`")]
    Io(#[from] io::Error),
}
