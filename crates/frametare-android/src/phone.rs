//! Chooses a device, and finds the app on it.

use std::{
    env, io,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::Instant,
};

use crate::{AndroidError, Server, adb::quoted, command_log::CommandLog, parse};

const MODEL: &str = "ro.product.model";
const RELEASE: &str = "ro.build.version.release";
const SDK: &str = "ro.build.version.sdk";
const HARDWARE: &str = "ro.hardware";
/// Every property that is read.
pub(crate) const PROPERTIES: [&str; 4] = [MODEL, RELEASE, SDK, HARDWARE];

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
    /// Android's API level. `None` if it could not be read.
    pub(crate) sdk: Option<u32>,
    state: Arc<Mutex<State>>,
}

/// What the clones of a [`Phone`] share.
#[derive(Default)]
pub(crate) struct State {
    pub commands: CommandLog,
    /// Whose copy of the app is recorded, once that has been chosen.
    pub user: Option<User>,
    pub was_launched: bool,
}

#[derive(Clone, Copy)]
pub(crate) struct User {
    pub id: u32,
    /// Whether this is the user who is in front.
    pub is_current: bool,
}

/// Lists the server's devices. With `package`, it also checks that the app is running on each.
///
/// # Errors
///
/// If the server cannot list its devices. An error of one device goes into its
/// [`Listed::obstacle`].
pub fn devices(server: &Server, package: Option<&str>) -> Result<Vec<Listed>, AndroidError> {
    let listed = states(server)?.into_iter().map(|(serial, state)| {
        match Phone::open(server, &serial, &state, CommandLog::default()) {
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
        Self::choose_with(server, serial, CommandLog::default())
    }

    pub(crate) fn choose_with(
        server: &Server,
        serial: Option<String>,
        commands: CommandLog,
    ) -> Result<Self, AndroidError> {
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
        Self::open(server, serial, state, commands)
    }

    fn open(
        server: &Server,
        serial: &str,
        state: &str,
        commands: CommandLog,
    ) -> Result<Self, AndroidError> {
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
        let mut phone = Self {
            device: Device { serial: serial.into(), ..Device::default() },
            server: server.clone(),
            has_shell_v2,
            sdk: None,
            state: Arc::new(Mutex::new(State { commands, ..State::default() })),
        };
        let properties = phone.shell("getprop")?;
        let property = |name| parse::property(&properties, name);
        phone.device.model = property(MODEL).map(Into::into);
        phone.device.os_version = property(RELEASE).map(Into::into);
        phone.device.is_simulator = matches!(
            property(HARDWARE),
            Some("frametare-sim" | "ranchu" | "goldfish" | "cutf_cvm")
        );
        phone.sdk = property(SDK).and_then(|sdk| sdk.parse().ok());
        Ok(phone)
    }

    pub(crate) fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn shell(&self, command: &str) -> io::Result<String> {
        let started = Instant::now();
        let answer = self.server.shell(&self.device.serial, self.has_shell_v2, command);
        self.state().commands.add(command, started.elapsed(), answer.as_deref().ok());
        answer
    }

    fn current_user(&self) -> io::Result<u32> {
        Ok(self.shell("am get-current-user")?.trim().parse().unwrap_or(0))
    }

    pub(crate) fn choose_current_user(&self) -> io::Result<()> {
        let id = self.current_user()?;
        self.state().user = Some(User { id, is_current: true });
        Ok(())
    }

    /// The processes of one user's copy of the app, the main one first. Without that one, none.
    ///
    /// The user is the one in front, unless only another's copy is running. Once chosen, it stays.
    pub(crate) fn pids_of(&self, package: &str) -> io::Result<Vec<u32>> {
        // Before Android 8, `ps` lists everything with no flag.
        let command = if self.sdk.is_some_and(|sdk| sdk < 26) { "ps" } else { "ps -A" };
        let mut processes = parse::processes(&self.shell(command)?, package);
        let users = Vec::from_iter(processes.iter().filter(|it| it.is_main).map(|it| it.user));
        let chosen = self.state().user;
        let user = match (chosen, &users[..]) {
            (Some(user), _) => user,
            (None, []) => return Ok(Vec::new()),
            (None, [0]) => User { id: 0, is_current: true },
            (None, [first, ..]) => {
                let current = self.current_user()?;
                let is_current = users.contains(&current);
                User { id: if is_current { current } else { *first }, is_current }
            }
        };
        self.state().user = Some(user);
        processes.retain(|process| process.user == user.id && users.contains(&user.id));
        Ok(processes.into_iter().map(|process| process.pid).collect())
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
}
