//! A real adb server of our own, with simulated devices.

use std::{
    ffi::OsStr,
    fs,
    io::{self, BufRead, BufReader, Read, Write},
    net::{TcpListener, TcpStream},
    path::Path,
    process::{Command, Stdio},
};

use tempfile::TempDir;

use crate::{Running, wait_until};

/// It ends with the test, and so do its devices.
pub struct Adb {
    devices: Vec<(Running, String)>,
    _server: Running,
    port: u16,
    home: TempDir,
}

impl Adb {
    /// With no device yet.
    pub fn start() -> Self {
        let (port, home) = (
            TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port(),
            TempDir::new().unwrap(),
        );
        let mut server = Command::new("adb");
        server
            .args(["-L", &format!("tcp:{port}"), "server", "nodaemon"])
            .stdout(Stdio::null())
            .stderr(Stdio::null());
        // It is not to look for emulators, or for devices on the network.
        server
            .env("HOME", home.path())
            .env("ADB_LOCAL_TRANSPORT_MAX_PORT", "0")
            .env("ADB_EMU", "0")
            .env("ADB_MDNS", "0");
        let server = Running::start(&mut server);
        wait_until("the adb server", || status(port).is_ok_and(|it| &it == b"OKAY"));
        Self { devices: Vec::new(), _server: server, port, home }
    }

    /// Starts `simulator android` with these flags, and gives its serial once adb lists it.
    pub fn plug_in(&mut self, simulator: &Path, flags: &[&str]) -> String {
        let log = fs::File::options()
            .create(true)
            .append(true)
            .open(self.home.path().join("log"))
            .unwrap();
        let mut device = Running::start(
            Command::new(simulator)
                .args(["android", "--listen", "127.0.0.1:0"])
                .args(flags)
                .stdout(Stdio::piped())
                .stderr(log),
        );
        let ready =
            BufReader::new(device.0.stdout.as_mut().unwrap()).lines().next().unwrap().unwrap();
        let serial = ready.rsplit(' ').next().unwrap().to_owned();
        // For a device that never answers, this takes 10 s to give up.
        let _connecting =
            Running::start(self.command("adb").args(["connect", &serial]).stdout(Stdio::null()));
        let state = [("offline", "offline"), ("unauthorised", "unauthorized")]
            .into_iter()
            .find(|it| flags.contains(&it.0))
            .map_or("device", |it| it.1);
        wait_until("the device", || self.run(&["devices"]).contains(&format!("{serial}\t{state}")));
        self.devices.push((device, serial.clone()));
        serial
    }

    /// A command that will talk to this server.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command
            .env("ADB_SERVER_SOCKET", format!("tcp:127.0.0.1:{}", self.port))
            .env("HOME", self.home.path())
            .env_remove("ANDROID_SERIAL");
        command
    }

    /// What the real `adb` prints.
    pub fn run(&self, arguments: &[&str]) -> String {
        String::from_utf8(self.command("adb").args(arguments).output().unwrap().stdout).unwrap()
    }

    /// The commands that its devices have had. It fails if a shell would have made more of one.
    pub fn log(&self) -> String {
        let log = fs::read_to_string(self.home.path().join("log")).unwrap();
        assert!(!log.contains("error cannot run"), "{log}");
        log
    }
}

/// How the server on `port` answers a request for its version. A connection alone proves nothing:
/// a child that another test is starting can still hold the socket that chose the port.
fn status(port: u16) -> io::Result<[u8; 4]> {
    let mut server = TcpStream::connect(("127.0.0.1", port))?;
    server.write_all(b"000chost:version")?;
    let mut status = [0; 4];
    server.read_exact(&mut status)?;
    Ok(status)
}
