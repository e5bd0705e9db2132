//! The script that drives a desktop app through one run.

use std::{
    env,
    ffi::OsString,
    fs::File,
    path::{self, Path},
    process::Command,
    time::Instant,
};

use frametare_record::RECORDING_VARIABLE;

use crate::{args::BenchArgs, driven::Driver, group::Group, output};

pub struct Script<'a> {
    args: &'a BenchArgs,
    recording: &'a Path,
    log: &'a File,
    state: State,
    driver: Driver,
}

enum State {
    WaitingForApp { since: Instant },
    Running { script: Group, since: Instant },
    Ended,
}

impl<'a> Script<'a> {
    pub fn new(args: &'a BenchArgs, recording: &'a Path, log: &'a File) -> Result<Self, String> {
        let driver = Driver::new().map_err(|error| {
            format!(
                "there is no temporary folder for its script ({error}); set TMPDIR to a local one"
            )
        })?;
        Ok(Self {
            args,
            recording,
            log,
            state: State::WaitingForApp { since: Instant::now() },
            driver,
        })
    }

    /// For the recorder's `--driven-through`.
    pub fn folder(&self) -> &Path {
        self.driver.folder()
    }

    /// Starts the script once the app is up, and ends the recording with it. Fails if the script does.
    pub fn poll(&mut self) -> Result<(), String> {
        let State::WaitingForApp { since } = self.state else { return self.has_ended().map(drop) };
        if !self.driver.is_app_up() {
            // The file is made just before the app starts, and takes markers from then on.
            if since.elapsed() < self.args.script_wait || !self.recording.exists() {
                return Ok(());
            }
            let wait = humantime::format_duration(self.args.script_wait);
            output::warn(&[format!(
                "no frame of the app was seen in {wait}, so the script starts now; --script-wait sets that time"
            )]);
        }
        self.state = State::Running { script: self.start()?, since: Instant::now() };
        Ok(())
    }

    /// Whether it has run to its end, or for all of `--duration`. Fails if the script does.
    pub fn has_ended(&mut self) -> Result<bool, String> {
        let State::Running { script, since } = &mut self.state else {
            return Ok(matches!(self.state, State::Ended));
        };
        match script.status() {
            Some(status) if !status.success() => {
                return Err(format!("the script failed ({status})"));
            }
            None if self.args.duration.is_none_or(|limit| since.elapsed() < limit) => {
                return Ok(false);
            }
            _ => {}
        }
        self.driver
            .end_recording()
            .map_err(|error| format!("its recording cannot be ended: {error}"))?;
        // This stops whatever the script left running.
        self.state = State::Ended;
        Ok(true)
    }

    fn start(&self) -> Result<Group, String> {
        let (program, arguments) = (&self.args.script[0], &self.args.script[1..]);
        let mut command = Command::new(program);
        command
            .args(arguments)
            .env(RECORDING_VARIABLE, path::absolute(self.recording).unwrap_or_default());
        command.envs(path_with_frametare().map(|path| ("PATH", path)));
        Group::start(command, self.log).map_err(|error| {
            format!("the script {} cannot be started ({error}); check its name and that it is executable", program.display())
        })
    }
}

/// So that `frametare mark` works where frametare was run by its path.
fn path_with_frametare() -> Option<OsString> {
    let own_folder = env::current_exe().ok()?.parent()?.to_owned();
    env::join_paths(env::split_paths(&env::var_os("PATH")?).chain([own_folder])).ok()
}
