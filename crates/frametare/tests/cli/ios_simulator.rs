//! A simulated iPhone of the test's own.

use std::{
    fs,
    io::{BufRead, BufReader},
    process::{Command, Stdio},
};

use tempfile::NamedTempFile;
use test_support::{Running, built};

use crate::support::{Folder, Outcome};

pub const APP: &str = "com.example.demo";

pub struct IosSimulator {
    _process: Running,
    log: NamedTempFile,
    pub address: String,
    pub rsd: Option<String>,
}

impl IosSimulator {
    pub fn start(flags: &[&str]) -> Self {
        let (log, mut command) =
            (NamedTempFile::new().unwrap(), Command::new(built("frametare-sim")));
        command.args(["ios", "--listen", "127.0.0.1:0"]).args(flags);
        let mut process =
            Running::start(command.stdout(Stdio::piped()).stderr(log.reopen().unwrap()));
        let ready =
            BufReader::new(process.0.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        let mut addresses = ready.split_once('=').unwrap().1.split(" --rsd ").map(str::to_owned);
        Self { _process: process, log, address: addresses.next().unwrap(), rsd: addresses.next() }
    }

    pub fn command(&self, folder: &Folder, arguments: &[&str]) -> Command {
        let mut command = folder.command(arguments);
        command.env("USBMUXD_SOCKET_ADDRESS", &self.address);
        command
    }

    pub fn run(&self, folder: &Folder, arguments: &[&str]) -> Outcome {
        Outcome::capture(&mut self.command(folder, arguments))
    }

    /// What it has been asked. It fails if a client has broken the protocol.
    pub fn log(&self) -> String {
        let log = fs::read_to_string(&self.log).unwrap();
        assert!(!log.contains("error "), "{log}");
        log
    }

    /// The calls that its graphics channel has had.
    pub fn graphics_calls(&self) -> Vec<String> {
        self.log()
            .lines()
            .filter_map(|line| Some(line.strip_prefix("call graphics.opengl ")?.into()))
            .collect()
    }
}
