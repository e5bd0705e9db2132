//! Chooses a device, and finds the app on it.

use std::{env, io, thread, time::Duration};

use crate::{AndroidError, Server, adb::quoted, parse};

/// What a device says of itself.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
#[allow(missing_docs)]
pub struct Device {
    pub serial: String,
    pub model: Option<String>,
    pub os_version: Option<String>,
    /// Our simulator, or an emulator.
    pub is_simulator: bool,
}

/// A device, and what stops it from being recorded.
#[derive(Debug)]
pub struct Listed {
    /// As much as it would tell.
    pub device: Device,
    /// `None` if it is ready.
    pub obstacle: Option<AndroidError>,
}

/// A device that answers.
#[derive(Clone)]
pub struct Phone {
    /// Which.
    pub device: Device,
    server: Server,
    has_shell_v2: bool,
    /// Android 8 changed `ps`, which until then listed everything with no flag.
    ps: &'static str,
}

/// Every device of the server. With `package`, each is also tried for that app.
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
    /// The one with this serial, or else `ANDROID_SERIAL`'s, or else the only one.
    pub fn choose(server: &Server, serial: Option<String>) -> Result<Self, AndroidError> {
        let (all, wanted) = (
            states(server)?,
            serial.or(env::var("ANDROID_SERIAL").ok()).filter(|it| !it.is_empty()),
        );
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
            .any(|it| it == "shell_v2");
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
        let is_old = property("ro.build.version.sdk")
            .and_then(|it| it.parse::<u32>().ok())
            .is_some_and(|sdk| sdk < 26);
        Ok(Self {
            device,
            server: server.clone(),
            has_shell_v2,
            ps: if is_old { "ps" } else { "ps -A" },
        })
    }

    pub(crate) fn shell(&self, command: &str) -> io::Result<String> {
        self.server.shell(&self.device.serial, self.has_shell_v2, command)
    }

    pub(crate) fn pids_of(&self, package: &str) -> io::Result<Vec<u32>> {
        Ok(parse::pids(&self.shell(self.ps)?, package))
    }

    /// Succeeds if the app is running.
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
