//! Chooses a device, and finds the app on it.

use std::{env, io, thread, time::Duration};

use crate::{AndroidError, Server, adb::quoted, parse};

/// A device's properties.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Device {
    /// The serial that adb knows the device by.
    pub serial: String,
    /// The `ro.product.model` property. `None` if it could not be read.
    pub model: Option<String>,
    /// The Android version, from `ro.build.version.release`. `None` if it could not be read.
    pub os_version: Option<String>,
    /// Whether the device is `frametare-sim` or an emulator.
    pub is_simulator: bool,
}

/// A device that [`devices`] found, and whether it can be recorded.
#[derive(Debug)]
pub struct Listed {
    /// The properties that could be read from the device.
    pub device: Device,
    /// Why the device cannot be recorded. `None` if it is ready.
    pub obstacle: Option<AndroidError>,
}

/// A connected device that runs shell commands.
#[derive(Clone)]
pub struct Phone {
    /// The device's properties.
    pub device: Device,
    server: Server,
    has_shell_v2: bool,
    /// Android 8 changed `ps_command`, which until then listed everything with no flag.
    ps_command: &'static str,
}

/// Lists the server's devices. With `package`, it also checks that the app is running on each.
///
/// # Errors
///
/// If the server cannot list its devices. An error of one device goes into its
/// [`Listed::obstacle`].
pub fn devices(server: &Server, package: Option<&str>) -> Result<Vec<Listed>, AndroidError> {
    let listed = states(server)?.into_iter().map(|(serial, state)| {
        match Phone::open(server, &serial, &state) {
            Ok(phone) => Listed {
                obstacle: package.and_then(|package| phone.find(package).err()),
                device: phone.device,
            },
            Err(error) => {
                Listed { device: Device { serial, ..Device::default() }, obstacle: Some(error) }
            }
        }
    });
    Ok(listed.collect())
}

fn states(server: &Server) -> io::Result<Vec<(String, String)>> {
    let list = server.ask("host:devices")?;
    Ok(list
        .lines()
        .filter_map(|line| line.split_once('\t'))
        .map(|(serial, state)| (serial.into(), state.into()))
        .collect())
}

impl Phone {
    /// Opens the device with this serial, or else the one that `ANDROID_SERIAL` names, or else the
    /// only one.
    ///
    /// # Errors
    ///
    /// If no device or several match, the device is unauthorised or offline, or adb fails.
    pub fn choose(server: &Server, serial: Option<String>) -> Result<Self, AndroidError> {
        let all = states(server)?;
        let wanted = serial.or(env::var("ANDROID_SERIAL").ok()).filter(|serial| !serial.is_empty());
        let found = || all.iter().map(|(serial, _)| serial.clone()).collect();
        let (serial, state) = match (&all[..], wanted) {
            ([], _) => return Err(AndroidError::NoDevice),
            (_, Some(wanted)) => all
                .iter()
                .find(|(serial, _)| *serial == wanted)
                .ok_or_else(|| AndroidError::NoSuchDevice { wanted, found: found() })?,
            ([only], None) => only,
            (_, None) => return Err(AndroidError::SeveralDevices(found())),
        };
        Self::open(server, serial, state)
    }

    fn open(server: &Server, serial: &str, state: &str) -> Result<Self, AndroidError> {
        match state {
            "device" => {}
            "unauthorized" | "authorizing" => return Err(AndroidError::Unauthorised),
            "offline" | "connecting" => return Err(AndroidError::Offline),
            other => return Err(AndroidError::OtherState(other.into())),
        }
        let has_shell_v2 = server
            .ask(&format!("host-serial:{serial}:features"))?
            .split(',')
            .any(|feature| feature == "shell_v2");
        let properties = server.shell(serial, has_shell_v2, "getprop")?;
        let property = |name| parse::property(&properties, name);
        let device = Device {
            serial: serial.into(),
            model: property("ro.product.model").map(Into::into),
            os_version: property("ro.build.version.release").map(Into::into),
            is_simulator: matches!(
                property("ro.hardware"),
                Some("frametare-sim" | "ranchu" | "goldfish" | "cutf_cvm")
            ),
        };
        let is_before_android_8 = property("ro.build.version.sdk")
            .and_then(|sdk| sdk.parse::<u32>().ok())
            .is_some_and(|sdk| sdk < 26);
        Ok(Self {
            device,
            server: server.clone(),
            has_shell_v2,
            ps_command: if is_before_android_8 { "ps" } else { "ps -A" },
        })
    }

    pub(crate) fn shell(&self, command: &str) -> io::Result<String> {
        self.server.shell(&self.device.serial, self.has_shell_v2, command)
    }

    pub(crate) fn pids_of(&self, package: &str) -> io::Result<Vec<u32>> {
        Ok(parse::pids(&self.shell(self.ps_command)?, package))
    }

    /// Checks that the app is running.
    ///
    /// # Errors
    ///
    /// If `package` is malformed, not installed or not running, or adb fails.
    pub fn find(&self, package: &str) -> Result<(), AndroidError> {
        // dumpsys would take it for a flag, or for a process id.
        if !package.starts_with(char::is_alphabetic) {
            return Err(AndroidError::BadPackage(package.into()));
        }
        if !self.pids_of(package)?.is_empty() {
            return Ok(());
        }
        let is_installed =
            self.shell(&format!("pm path {}", quoted(package)))?.contains("package:");
        Err((if is_installed { AndroidError::NotRunning } else { AndroidError::UnknownPackage })(
            package.into(),
        ))
    }

    /// Ends the app if it is running, and starts it.
    ///
    /// # Errors
    ///
    /// If `package` is malformed or not installed, it has no launcher activity, no process appears
    /// within about 8 s, or adb fails.
    pub fn launch(&self, package: &str) -> Result<(), AndroidError> {
        if let Err(error) = self.find(package)
            && !matches!(error, AndroidError::NotRunning(_))
        {
            return Err(error);
        }
        let name = quoted(package);
        let resolved = self.shell(&format!(
            "cmd package resolve-activity --brief -c android.intent.category.LAUNCHER {name}"
        ))?;
        let activity = resolved.lines().map(str::trim).rfind(|line| line.contains('/'));
        let activity = activity.ok_or_else(|| AndroidError::DidNotStart(package.into()))?;
        self.shell(&format!("am force-stop {name}; am start -n {}", quoted(activity)))?;
        for _ in 0..40 {
            if !self.pids_of(package)?.is_empty() {
                return Ok(());
            }
            thread::sleep(Duration::from_millis(200));
        }
        Err(AndroidError::DidNotStart(package.into()))
    }
}
