//! Chooses a device, and finds the app on it.

use std::{
    env, io,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::Instant,
};

use super::{
    adb::{Server, quoted},
    command_log::CommandLog,
    error::AndroidError,
    parse::{self, AppUser, Process},
};
use crate::sources::phone::PhoneInfo;

pub const MAX_PROCESSES: usize = 32;

/// A connected device that runs shell commands.
#[derive(Clone)]
pub struct Phone {
    pub info: PhoneInfo,
    server: Server,
    has_shell_v2: bool,
    /// Android's API level. `None` if it could not be read.
    pub sdk: Option<u32>,
    state: Arc<Mutex<SharedState>>,
}

/// What the clones of a [`Phone`] share.
#[derive(Default)]
pub struct SharedState {
    pub commands: CommandLog,
    /// Whose copy of the app is recorded, once that has been chosen.
    pub user: Option<User>,
    /// If no process has the package's name: the main one's name, and the user id by which all are found.
    renamed: Option<(String, AppUser)>,
}

#[derive(Clone, Copy)]
pub struct User {
    pub id: u32,
    /// Whether this is the user who is in front.
    pub is_current: bool,
}

/// Lists the server's devices, each with what stops it from being recorded. With `package`, it
/// also checks that the app is running on each.
pub fn devices(
    package: Option<String>,
) -> Result<Vec<(PhoneInfo, Option<AndroidError>)>, AndroidError> {
    let server = Server::find()?;
    let listed = serials_and_states(server)?.into_iter().map(|(serial, state)| {
        match Phone::open(server, &serial, &state, CommandLog::default()) {
            Ok(phone) => {
                let obstacle =
                    package.as_ref().and_then(|package| phone.check_running(package).err());
                (phone.info, obstacle)
            }
            Err(error) => (PhoneInfo { id: serial, ..PhoneInfo::default() }, Some(error)),
        }
    });
    Ok(listed.collect())
}

fn serials_and_states(server: Server) -> io::Result<Vec<(String, String)>> {
    let list = server.ask("host:devices")?;
    let pairs = list.lines().filter_map(|line| line.split_once('\t'));
    Ok(pairs.map(|(serial, state)| (serial.into(), state.into())).collect())
}

impl Phone {
    /// Opens the device with this serial, or else the one that `ANDROID_SERIAL` names, or else the
    /// only one.
    pub fn choose(serial: Option<String>, commands: CommandLog) -> Result<Self, AndroidError> {
        let server = Server::find()?;
        let all = serials_and_states(server)?;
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
        server: Server,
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
        let features = server.ask(&format!("host-serial:{serial}:features"))?;
        let mut phone = Self {
            info: PhoneInfo { id: serial.into(), ..PhoneInfo::default() },
            server,
            has_shell_v2: features.split(',').any(|feature| feature == "shell_v2"),
            sdk: None,
            state: Arc::new(Mutex::new(SharedState { commands, ..SharedState::default() })),
        };
        let properties = phone.shell("getprop")?;
        let property = |name| parse::property(&properties, name);
        phone.info.model = property(parse::MODEL).map(Into::into);
        phone.info.os_version = property(parse::RELEASE).map(Into::into);
        phone.info.is_simulator = matches!(
            property(parse::HARDWARE),
            Some("frametare-sim" | "ranchu" | "goldfish" | "cutf_cvm")
        );
        phone.sdk = property(parse::SDK).and_then(|sdk| sdk.parse().ok());
        Ok(phone)
    }

    pub fn state(&self) -> MutexGuard<'_, SharedState> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn shell(&self, command: &str) -> io::Result<String> {
        let started = Instant::now();
        let answer = self.server.shell(&self.info.id, self.has_shell_v2, command);
        self.state().commands.add(command, started.elapsed(), answer.as_deref().ok());
        answer
    }

    fn current_user(&self) -> io::Result<u32> {
        Ok(self.shell("am get-current-user")?.trim().parse().unwrap_or(0))
    }

    pub fn choose_current_user(&self) -> io::Result<()> {
        let id = self.current_user()?;
        self.state().user = Some(User { id, is_current: true });
        Ok(())
    }

    /// The processes of one user's copy of the app, the main one first. Without that one, none.
    ///
    /// The user is the one in front, unless only another's copy is running. Once chosen, it stays.
    pub fn pids_of(&self, package: &str) -> io::Result<Vec<u32>> {
        let (main_name, app_user) = self.state().renamed.clone().unzip();
        let mut processes = self.processes(package, app_user.as_ref())?;
        let is_main = |process: &Process| process.name == main_name.as_deref().unwrap_or(package);
        processes.sort_by_key(|process| !is_main(process));
        let users = Vec::from_iter(
            processes.iter().filter(|process| is_main(process)).map(|process| process.user),
        );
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
        Ok(processes.into_iter().map(|process| process.pid).take(MAX_PROCESSES).collect())
    }

    fn processes(&self, package: &str, app_user: Option<&AppUser>) -> io::Result<Vec<Process>> {
        // Before Android 8, `ps` lists everything with no flag.
        let command = if self.sdk.is_some_and(|sdk| sdk < 26) { "ps" } else { "ps -A" };
        Ok(parse::processes(&self.shell(command)?, package, app_user))
    }

    /// Whether the app's main process is there. An app may give that any name, and it is then the one with a window.
    pub fn is_running(&self, package: &str) -> io::Result<bool> {
        if !self.pids_of(package)?.is_empty() {
            return Ok(true);
        }
        let Some(app_user) = AppUser::parse(&self.shell("pm list packages -U")?, package) else {
            return Ok(false);
        };
        let mut processes = self.processes(package, Some(&app_user))?;
        processes.truncate(MAX_PROCESSES);
        let has_window = |process: &&Process| {
            self.shell(&format!("dumpsys gfxinfo {}", process.pid))
                .is_ok_and(|dump| dump.contains("(visibility="))
        };
        // A game may have no window that hwui knows of. `package:something` is a helper's name.
        let is_no_helper = |process: &&Process| {
            !parse::is_named_for(&process.name, package)
                && process.name.contains('.')
                && !process.name.contains([':', '/'])
        };
        let is_just_started = processes.iter().any(|process| process.name == package);
        if !is_just_started
            && let Some(main) =
                processes.iter().find(has_window).or(processes.iter().find(is_no_helper))
        {
            self.state().renamed = Some((main.name.clone(), app_user));
        }
        Ok(!self.pids_of(package)?.is_empty())
    }

    pub fn check_running(&self, package: &str) -> Result<(), AndroidError> {
        // dumpsys would take it for a flag, or for a process id.
        if !package.starts_with(char::is_alphabetic) {
            return Err(AndroidError::BadPackage(package.into()));
        }
        if self.is_running(package)? {
            return Ok(());
        }
        if self.shell(&format!("pm path {}", quoted(package)))?.contains("package:") {
            return Err(AndroidError::NotRunning(package.into()));
        }
        Err(AndroidError::UnknownPackage(package.into()))
    }
}
